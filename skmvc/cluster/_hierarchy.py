"""An over-clustering within the clusters, the tree that merges them, and placing rows in them."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np

from ..preprocessing._components import Components
from ._graphs import over_cluster
from ._lda import ShrinkageLDA
from ._linkage import Merges, average_linkage, merge
from ._neighborhoods import Neighborhoods

# Enough leaves to go well below K, but not so many that they hold only a few rows each.
_LEAVES, _LEAVES_PER_CLUSTER, _ROWS_PER_LEAF = 64, 3, 5
_MIN_LEAF = 3  # smaller scraps are where a cluster's edge cuts a group
_STEP = 1e-9  # heights rise strictly, or SciPy could not cut between two equal ones


@dataclass(frozen=True, eq=False)
class Leaves:
    """A linear discriminant among the leaves, which follows a cluster of any shape piecewise."""

    clusters: np.ndarray  # the cluster of each leaf
    maps: list[np.ndarray]  # for each view, (n_components + 1, n_leaves), intercept last

    @classmethod
    def fit(
        cls, views: list[Components], weights: np.ndarray, groups: np.ndarray, labels: np.ndarray
    ) -> Self:
        """A leaf for each cluster's part of each group."""
        width = groups.max() + 1
        parts, leaves, sizes = np.unique(
            labels * width + groups, return_inverse=True, return_counts=True
        )
        clusters, largest = parts // width, np.zeros(labels.max() + 1, dtype=int)
        np.maximum.at(largest, clusters, sizes)
        kept = sizes >= np.minimum(_MIN_LEAF, largest[clusters])
        maps = [
            weight * ShrinkageLDA(view).linear_map(leaves, len(parts))[:, kept]
            for view, weight in zip(views, weights, strict=True)
        ]
        return cls(clusters[kept], maps)

    def predict(self, views: list[Components]) -> np.ndarray:
        """Give each row the cluster of its likeliest leaf."""
        pairs = zip(map(_with_intercept, views), self.maps, strict=True)
        scores = sum(x @ linear.astype(x.dtype) for x, linear in pairs)
        return self.clusters[np.argmax(scores, axis=1)]

    def scores_within(self, views: list[Components], labels: np.ndarray) -> np.ndarray:
        """Each row's log-likelihoods in the leaves of its cluster, and then -inf."""
        widest = np.bincount(self.clusters).max()
        scores = np.full((len(labels), widest), -np.inf, views[0].x.dtype)
        padded = [_with_intercept(view) for view in views]
        for cluster in np.unique(labels):
            rows, leaves = np.flatnonzero(labels == cluster), self.clusters == cluster
            maps = (linear[:, leaves].astype(scores.dtype) for linear in self.maps)
            pairs = zip(padded, maps, strict=True)
            scores[rows, : leaves.sum()] = sum(x[rows] @ linear for x, linear in pairs)
        return scores

    def nth(self, labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The leaves that these columns of ``scores_within`` stand for."""
        order = np.argsort(self.clusters, kind="stable")
        return order[np.searchsorted(self.clusters[order], labels) + columns]

    def place(self, views: list[Components], labels: np.ndarray) -> np.ndarray:
        """Each row's leaf, among those of its cluster."""
        return self.nth(labels, self.scores_within(views, labels).argmax(axis=1))

    def take(self, leaves: np.ndarray) -> Self:
        return type(self)(self.clusters[leaves], [linear[:, leaves] for linear in self.maps])

    def covering(self, n_clusters: int) -> Self:
        """With one leaf for each cluster that had none."""
        bare = np.setdiff1d(np.arange(n_clusters), self.clusters)
        maps = [np.pad(linear, [(0, 0), (0, len(bare))]) for linear in self.maps]
        return type(self)(np.r_[self.clusters, bare], maps)


@dataclass(frozen=True, eq=False)
class Tree:
    """The leaves merge within their clusters first, so the clusters are one level of it."""

    leaves: Leaves
    merges: Merges

    @classmethod
    def grow(
        cls,
        space: Neighborhoods,
        leaves: Leaves,
        views: list[Components],
        labels: np.ndarray,
        k: int,
    ) -> Self:
        """From the landmarks' ``views`` and final ``labels``."""
        used, own = np.unique(leaves.place(views, labels), return_inverse=True)
        leaves = leaves.take(used).covering(k)
        weights = np.pad(space.affinities(space.fused, own), (0, len(leaves.clusters) - len(used)))
        return cls(leaves, merge(weights, average_linkage, leaves.clusters))

    @property
    def linkage(self) -> np.ndarray:
        """In SciPy's form. A height is 1 / (1 + edge weight over chance), but never falls."""
        n_leaves = len(self.leaves.clusters)
        nodes, sizes = np.arange(n_leaves), np.ones(n_leaves)
        heights = np.maximum.accumulate(1 / (1 + np.maximum(self.merges.affinities, 0)))
        linkage = np.empty((n_leaves - 1, 4))
        for step, (a, b) in enumerate(self.merges.pairs):
            sizes[a] += sizes[b]
            linkage[step] = *sorted(nodes[[a, b]]), heights[step] + step * _STEP, sizes[a]
            nodes[a] = n_leaves + step
        return linkage

    def cut(self, k: int) -> np.ndarray:
        """Each leaf's label at the level of ``k`` clusters.

        Below the fitted level, each cluster's number stays with one of its parts.
        """
        n_leaves = len(self.leaves.clusters)
        if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= k <= n_leaves:
            raise ValueError(
                f"k must be an integer from 1 to {n_leaves}, the number of leaves; got {k!r}. For "
                "a finer level, fit with a larger n_clusters."
            )
        parts, clusters = self.merges.cut(k), self.leaves.clusters
        heirs = parts[np.unique(clusters, return_index=True)[1]]
        order = list(dict.fromkeys([*heirs, *range(k)]))
        return np.argsort(order)[parts]


def _with_intercept(view: Components) -> np.ndarray:
    """The components and a 1, or all zeros where the view is missing and so has no say."""
    return np.c_[view.padded(), view.present]


def fine_groups(space: Neighborhoods, k: int, rng: np.random.Generator) -> np.ndarray:
    wanted = min(max(_LEAVES, _LEAVES_PER_CLUSTER * k), len(space) // _ROWS_PER_LEAF)
    found = space.fused_groups
    return found if found.max() + 1 >= wanted else over_cluster(space.fused, wanted, rng)
