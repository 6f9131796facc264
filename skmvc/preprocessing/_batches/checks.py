"""Warnings on batches: those that are not corrected, and those that look like clusters."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..._data import Samples, View, named_batches
from .._view_transform import Preprocessor
from .levels import MIN_BATCH_ROWS, level_name, split_levels

_STRAYS = 0.1  # a smaller share of both a batch and a cluster does not link the two
_ERASED = 0.5  # of the variance along a view's first component
_SHOWN = 5


def small_batch_warnings(
    preprocessors: Iterable[Preprocessor], views: Iterable[View], batch: np.ndarray
) -> list[str]:
    """Give a warning if any batches have too few rows to be corrected."""
    small = {}
    for preprocessor, view in zip(preprocessors, views, strict=True):
        own, correction = batch[view.present], preprocessor.correction
        if correction is None and all(len(np.unique(c)) < 2 for c in named_batches(batch).values()):
            continue
        uncorrected = correction.unknown(own) if correction else list(_levels(own))
        if uncorrected:
            small[view.name] = uncorrected
    names = list(dict.fromkeys(name for names in small.values() for name in names))
    warning = (
        f"In view(s) {list(small)}, {len(names)} batch(es) were not corrected, such as "
        f"{names[:_SHOWN]}: that takes at least two batches of {MIN_BATCH_ROWS} rows or more. "
        "Merge small batches, or pass a batch's rows together."
    )
    return [warning] if small else []


def confounding_warnings(batch: np.ndarray, labels: np.ndarray) -> list[str]:
    """Give a warning if any batches share no cluster with the rest, hiding their effect."""
    pairs = []
    for column, values in named_batches(batch).items():
        large = [level for level in split_levels(values) if len(level[1]) >= MIN_BATCH_ROWS]
        if len(large) < 2:
            continue
        counts = np.array([np.bincount(labels[r], minlength=labels.max() + 1) for _, r in large])
        names = np.array([level_name(column, name) for name, _ in large])
        pairs += [
            f"batch(es) {names[batches].tolist()[:_SHOWN]} and cluster(s) {clusters.tolist()}"
            for batches, clusters in _isolated(counts)
        ]
    warning = (
        f"The batches cannot be told from the clusters: {'; '.join(pairs[:_SHOWN])} occur only "
        "with each other. Such a cluster may be real, or a batch's effect. Check its features, or "
        "add samples that link the batches."
    )
    return [warning] if pairs else []


def erasure_warnings(preprocessors: list[Preprocessor], samples: Samples) -> list[str]:
    """Give a warning, for a fit without clusters, if correction removed the main pattern."""
    assert samples.batch is not None
    erased = []
    for preprocessor, view in zip(preprocessors, samples.views, strict=True):
        before, after = (
            preprocessor.own_components(view, batch).x[:, 0] for batch in (None, samples.batch)
        )
        if len(before) and after.var() < (1 - _ERASED) * before.var():
            erased.append(view.name)
    warning = (
        "The batches cannot be told from the clusters: removing the effect of batches "
        f"{list(_levels(samples.batch))[:_SHOWN]} took the main pattern out of view(s) {erased}, "
        "and left no clusters. Fit without batch=, and compare."
    )
    return [warning] if erased else []


def _levels(batch: np.ndarray) -> Iterable[str]:
    for column, labels in named_batches(batch).items():
        yield from (level_name(column, name) for name, _ in split_levels(labels))


def _isolated(counts: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Find the sets of batches and clusters that occur only with each other.

    ``counts`` has the shape (n_batches, n_clusters). A set that holds most rows is not listed.
    """
    smaller = np.minimum(counts.sum(axis=0), counts.sum(axis=1, keepdims=True))
    links = sparse.csr_array(counts > _STRAYS * smaller)
    _, groups = connected_components(sparse.bmat([[None, links], [links.T, None]]))
    of_batch, of_cluster = np.split(groups, [len(counts)])
    sizes = np.bincount(of_batch, counts.sum(axis=1))
    return [
        (np.flatnonzero(of_batch == group), np.flatnonzero(of_cluster == group))
        for group in np.intersect1d(of_batch, of_cluster)
        if sizes[group] <= sizes.sum() / 2
    ]
