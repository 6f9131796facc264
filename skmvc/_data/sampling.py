"""Choosing the samples that stand for all of them."""

import numpy as np

_RESERVED_PART = 2  # one row in this many may be reserved for rare groups; the rest stay uniform


def sample_rows(
    present: np.ndarray, size: int, rng: np.random.Generator, labels: np.ndarray | None = None
) -> np.ndarray:
    """A sorted random sample of rows, with a quota for each view and label, however rare."""
    if len(present) <= size:
        return np.arange(len(present))
    order = rng.permutation(len(present))
    present = present[order]
    groups = [*present.T, *(present & (present.sum(axis=1) > 1)[:, None]).T]
    if labels is not None:
        labels = labels[order]
        groups += [labels == label for label in range(labels.max() + 1)]
    reserved = np.zeros(len(order), dtype=bool)
    for group in groups:
        reserved[np.flatnonzero(group)[: max(1, size // (_RESERVED_PART * len(groups)))]] = True
    return np.sort(order[np.argsort(~reserved, kind="stable")[: max(size, reserved.sum())]])
