"""Separated groups: the part of the answer that is obvious before any clustering.

Each view is searched by itself, so no other view can hide its groups. The views' groups are then
intersected. They decide which views are kept, and they are the clusters if nothing divides them
further and their number is the one that was asked for.

Throughout, a labelling by group has -1 for a row whose group is not known. Where there are no
separated groups, all rows are in group 0.
"""

import numpy as np

from .._data import NO_LABEL
from .._numerics.kmeans import group_means
from .._numerics.matching import contingency
from .._numerics.separation import MIN_GROUP, TOUCHING_MARGIN, separated_groups
from .._runtime import in_threads, independent
from ..preprocessing._dithering import draw_noise
from ..preprocessing._prepared import PreparedView
from ._landmarks import row_signatures
from ._valleys import STRICT_LEVEL, find_valleys

_FEW_ROWS = 150


def view_groups(view: PreparedView, rng: np.random.Generator) -> np.ndarray:
    """Label each sample by its separated group in this view.

    Copies of a row count once. A bag of words has no groups, and nor has a view that is mostly its
    neighbours' means. Any few near copies, or any patch of neighbours, would pass for one.
    """
    groups = np.where(view.components.present, 0, NO_LABEL)
    if view.is_neighbor_dominated or view.is_bag:
        return groups
    signatures = row_signatures([view.uncorrected], rng)[view.components.present]
    _, distinct, copies = np.unique(signatures, return_index=True, return_inverse=True)
    x = view.components.x[distinct]
    noise = draw_noise(view.dithering.full, len(x), rng) if view.dithering else np.zeros_like(x)
    groups[view.components.present] = separated_groups(x, noise, rng)[copies]
    return groups


def intersect_groups(labellings: list[np.ndarray]) -> np.ndarray:
    """Make a group of each combination of groups that at least ``MIN_GROUP`` rows have.

    A row whose group is not known in one labelling still gets a combination, if only one fits it.
    """
    divided = [labels for labels in labellings if labels.max() > 0]
    groups = divided[0] if divided else np.zeros_like(labellings[0])
    for labels in divided[1:]:
        groups = _intersect_two(groups, labels)
    return groups


def _intersect_two(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    n_first, n_second = first.max() + 1, second.max() + 1
    is_known = first != NO_LABEL
    occurs = contingency(first[is_known], second[is_known], n_first, n_second) >= MIN_GROUP
    # The last row and column of these tables are indexed by the label -1.
    is_group = np.pad(occurs, (0, 1))
    is_group[:-1, -1] = ~occurs.any(axis=1)
    is_group[-1, :-1] = ~occurs.any(axis=0)
    numbers = np.full(is_group.shape, NO_LABEL)
    numbers[is_group] = np.arange(is_group.sum())
    for table in numbers, numbers.T:
        n_combinations = np.sum(table[:-1] != NO_LABEL, axis=1)
        table[:-1, -1] = np.where(n_combinations == 1, table[:-1].max(axis=1), NO_LABEL)
    combined = numbers[first, second]
    kept = np.flatnonzero(np.bincount(combined + 1)[1:] >= MIN_GROUP)
    if len(kept) < max(n_first, n_second):  # the two labellings share too few rows
        return first if n_first >= n_second else second
    return np.where(np.isin(combined, kept), np.searchsorted(kept, combined), NO_LABEL)


def has_valleys_within(
    x: np.ndarray, groups: np.ndarray, rng: np.random.Generator, level: float = STRICT_LEVEL
) -> bool:
    """Tell whether any group has clusters within it.

    The test of valleys needs many rows. A small group beside others is therefore also searched
    for groups with a narrower margin.
    """
    rngs = independent(rng, groups.max() + 1)

    def is_divided(group: int) -> bool:
        rows = x[groups == group]
        is_small = groups.max() > 0 and len(rows) < _FEW_ROWS
        if is_small and separated_groups(rows, 0 * rows, rngs[group], TOUCHING_MARGIN).max() > 0:
            return True
        return find_valleys(rows, rngs[group], level).pvalue < level

    return any(list(in_threads(is_divided, range(len(rngs)))))


def within_groups(x: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Subtract each group's mean from its rows, and drop the rows whose group is not known."""
    x, groups = x[groups != NO_LABEL], groups[groups != NO_LABEL]
    return x - group_means(x, groups)[groups]
