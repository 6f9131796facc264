"""Small groups within the clusters, the tree that merges them, and placing rows in them."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np

from .._numeric import Merges, Probe, Summary, average_linkage, merge
from .neighborhoods import Neighborhoods, small_groups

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
        cls, views: list[Summary], weights: np.ndarray, groups: np.ndarray, labels: np.ndarray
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
            weight * Probe(view).linear_map(leaves, len(parts))[:, kept]
            for view, weight in zip(views, weights, strict=True)
        ]
        return cls(clusters[kept], maps)

    def scores(self, views: list[Summary], labels: np.ndarray | None = None) -> np.ndarray:
        """Each row's log-likelihood in each leaf; -inf outside its cluster, if that is given."""
        scores = np.zeros((len(views[0].present), len(self.clusters)), views[0].x.dtype)
        for view, linear in zip(views, self.maps, strict=True):
            linear = linear.astype(scores.dtype)
            rows = slice(None) if view.present.all() else view.present
            scores[rows] += view.x @ linear[:-1] + linear[-1]
        if labels is not None:
            scores[labels[:, None] != self.clusters] = -np.inf
        return scores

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
        cls, space: Neighborhoods, leaves: Leaves, views: list[Summary], labels: np.ndarray, k: int
    ) -> Self:
        """From the landmarks' ``views`` and final ``labels``."""
        used, own = np.unique(leaves.scores(views, labels).argmax(axis=1), return_inverse=True)
        leaves = leaves.take(used).covering(k)
        links = np.pad(space.links(space.pooled, own), (0, len(leaves.clusters) - len(used)))
        return cls(leaves, merge(links, average_linkage, leaves.clusters))

    @property
    def linkage(self) -> np.ndarray:
        """In SciPy's form. A height is 1 / (1 + links over those of chance), but never falls."""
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


def fine_groups(space: Neighborhoods, k: int, rng: np.random.Generator) -> np.ndarray:
    wanted = min(max(_LEAVES, _LEAVES_PER_CLUSTER * k), len(space) // _ROWS_PER_LEAF)
    return small_groups(space.pooled, wanted, rng)
