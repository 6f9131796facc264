"""Agglomerative clustering of small groups, by the weight of the edges between them.

SciPy's ``linkage`` updates distances from sizes alone. These rules also use the weight within each
group, and some merges can be put off.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_EPSILON = np.finfo(float).eps
_PENALTY = 1e6  # more than any affinity, yet small enough to keep their order in float64


class Groups(NamedTuple):
    volume: np.ndarray  # the weight of all their edges
    inner: np.ndarray  # and of those that stay within them


Rule = Callable[[np.ndarray, Groups, Groups], np.ndarray]  # the highest affinity merges first


def average_linkage(between: np.ndarray, a: Groups, b: Groups) -> np.ndarray:
    """Divide the weight between two groups by that of chance. This favours even sizes."""
    return between / (a.volume * b.volume)


def relative_linkage(between: np.ndarray, a: Groups, b: Groups) -> np.ndarray:
    """Divide the weight between two groups by that within. Isolated groups merge last."""
    return between / np.sqrt(a.inner * b.inner)


class Merges(NamedTuple):
    pairs: np.ndarray  # (n_groups - 1, 2), in order; the second joins the first
    affinities: np.ndarray

    def cut(self, n_clusters: int) -> np.ndarray:
        """Give each group's cluster, from 0, when the merging stops at ``n_clusters``."""
        owner = np.arange(len(self.pairs) + 1)
        for a, b in self.pairs[: max(len(owner) - n_clusters, 0)]:
            owner[owner == b] = a
        return np.unique(owner, return_inverse=True)[1]


def merge(weights: np.ndarray, rule: Rule, tags: np.ndarray | None = None) -> Merges:
    """Merge the pair of highest affinity until one group is left.

    Groups with different ``tags`` merge only when no others can. The tag -1 goes with any.
    """
    weights, n = weights / max(weights.sum(), _EPSILON), len(weights)
    volume, inner = weights.sum(axis=1) + _EPSILON, weights.diagonal() + _EPSILON
    tags, gone = np.full(n, -1) if tags is None else tags.copy(), np.zeros(n, dtype=bool)

    def affinities(a: int) -> np.ndarray:
        row = rule(weights[a], Groups(volume[a], inner[a]), Groups(volume, inner))
        row = np.minimum(row, _PENALTY / 2)
        row[(tags != tags[a]) & (tags >= 0) & (tags[a] >= 0)] -= _PENALTY
        row[gone] = row[a] = -np.inf
        return row

    table, pairs = np.array([affinities(a) for a in range(n)]), []
    levels = []
    best = table.max(axis=1)  # of each row, so that a step need not search the whole table
    for _ in range(n - 1):
        first = int(best.argmax())
        a, b = sorted((first, int(table[first].argmax())))
        pairs.append((a, b))
        is_penalized = min(tags[a], tags[b]) >= 0 and tags[a] != tags[b]
        levels.append(table[a, b] + _PENALTY if is_penalized else table[a, b])
        inner[a] += inner[b] + 2 * weights[a, b]
        volume[a] += volume[b]
        weights[a] = weights[:, a] = weights[a] + weights[b]
        tags[a], gone[b] = max(tags[a], tags[b]), True
        stale = ~gone & ((table[:, a] == best) | (table[:, b] == best))
        table[a] = table[:, a] = affinities(a)
        table[b] = table[:, b] = best[b] = -np.inf
        stale[a] = True
        best = np.maximum(best, table[a])
        best[stale] = table[stale].max(axis=1)
    return Merges(np.array(pairs, dtype=int).reshape(-1, 2), np.array(levels))
