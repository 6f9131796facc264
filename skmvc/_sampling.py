"""Choosing the samples that stand for all of them."""

import numpy as np

from ._probes import Summary


def sample_rows(
    present: np.ndarray, size: int, rng: np.random.Generator, labels: np.ndarray | None = None
) -> np.ndarray:
    """Random rows in order, with some of each view and each given label, however rare."""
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
        reserved[np.flatnonzero(group)[: max(1, size // (2 * len(groups)))]] = True
    return np.sort(order[np.argsort(~reserved, kind="stable")[: max(size, reserved.sum())]])


def distinct_rows(
    views: list[Summary], size: int, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to ``size`` rows, shuffled and without repeats: a copy is a perfect neighbour in every
    view, and would vouch for its original. Data with few distinct rows keeps its repeats, which
    are then all that shows where it is dense."""
    signature = np.zeros(len(views[0].present))
    for view in views:
        signature[view.present] += (
            np.sum(view.x * rng.random(view.x.shape[1]), axis=1) + rng.random()
        )
    _, rows = np.unique(signature, return_index=True)
    if len(rows) < 10 * n_clusters:
        rows = np.arange(len(signature))
    present = np.column_stack([view.present[rows] for view in views])
    return rng.permutation(rows[sample_rows(present, size, rng)])
