"""The tree of clusters. Its leaves are small groups of samples, and the clusters are one level."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np

from ..preprocessing._components import Components
from ._graphs import over_cluster
from ._lda import ShrinkageLDA, with_intercept
from ._linkage import Merges, average_linkage, merge
from ._neighborhoods import Neighborhoods

# Enough leaves to cut the tree into many more than K clusters, but not so many that they are tiny.
_LEAVES, _LEAVES_PER_CLUSTER, _ROWS_PER_LEAF = 64, 3, 5
_MIN_LEAF = 3  # smaller pieces arise where a cluster's boundary cuts a community
_STEP = 1e-9  # heights rise strictly, or SciPy could not cut between two equal ones
_LEAST_AFFINITY = 1e-12  # of an empty cluster, which has no edges


def fine_communities(graphs: Neighborhoods, k: int, rng: np.random.Generator) -> np.ndarray:
    """Divide the landmarks into small communities, from which the leaves are cut."""
    wanted = min(max(_LEAVES, _LEAVES_PER_CLUSTER * k), len(graphs) // _ROWS_PER_LEAF)
    found = graphs.fused_communities
    return found if found.max() + 1 >= wanted else over_cluster(graphs.fused, wanted, rng)


@dataclass(frozen=True, eq=False)
class Leaves:
    """A linear discriminant among the leaves, which follows a cluster of any shape piecewise."""

    clusters: np.ndarray  # the cluster of each leaf
    maps: list[np.ndarray]  # for each view, (n_components + 1, n_leaves), intercept last

    @classmethod
    def fit(
        cls,
        views: list[Components],
        weights: np.ndarray,
        communities: np.ndarray,
        labels: np.ndarray,
    ) -> Self:
        """Make a leaf of each cluster's part of each community."""
        width = communities.max() + 1
        parts, leaves, sizes = np.unique(
            labels * width + communities, return_inverse=True, return_counts=True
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
        pairs = zip(map(with_intercept, views), self.maps, strict=True)
        scores = sum(x @ linear.astype(x.dtype) for x, linear in pairs)
        return self.clusters[np.argmax(scores, axis=1)]

    def scores_within(self, views: list[Components], labels: np.ndarray) -> np.ndarray:
        """Give each row's log-likelihoods in the leaves of its own cluster, padded with -inf."""
        widest = np.bincount(self.clusters).max()
        scores = np.full((len(labels), widest), -np.inf, views[0].x.dtype)
        padded = [with_intercept(view) for view in views]
        for cluster in np.unique(labels):
            rows, leaves = np.flatnonzero(labels == cluster), self.clusters == cluster
            maps = (linear[:, leaves].astype(scores.dtype) for linear in self.maps)
            pairs = zip(padded, maps, strict=True)
            scores[rows, : leaves.sum()] = sum(x[rows] @ linear for x, linear in pairs)
        return scores

    def nth(self, labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Give the leaves that these columns of ``scores_within`` stand for."""
        order = np.argsort(self.clusters, kind="stable")
        return order[np.searchsorted(self.clusters[order], labels) + columns]

    def place(self, views: list[Components], labels: np.ndarray) -> np.ndarray:
        """Give each row's likeliest leaf among those of its cluster."""
        return self.nth(labels, self.scores_within(views, labels).argmax(axis=1))

    def take(self, leaves: np.ndarray) -> Self:
        """Choose some leaves."""
        return type(self)(self.clusters[leaves], [linear[:, leaves] for linear in self.maps])

    def covering(self, n_clusters: int) -> Self:
        """Add a leaf for each cluster that has none."""
        bare = np.setdiff1d(np.arange(n_clusters), self.clusters)
        maps = [np.pad(linear, [(0, 0), (0, len(bare))]) for linear in self.maps]
        return type(self)(np.r_[self.clusters, bare], maps)


@dataclass(frozen=True, eq=False)
class Tree:
    """The leaves merge within their clusters first, so the clusters are one level of the tree."""

    leaves: Leaves
    merges: Merges
    heights: np.ndarray  # of the merges; they never fall

    @classmethod
    def grow(
        cls,
        graphs: Neighborhoods,
        leaves: Leaves,
        views: list[Components],
        labels: np.ndarray,
        k: int,
    ) -> Self:
        """Merge the leaves by average linkage, given the landmarks' views and final labels."""
        used, own = np.unique(leaves.place(views, labels), return_inverse=True)
        leaves = leaves.take(used).covering(k)
        weights = np.pad(
            graphs.affinities(graphs.fused, own), (0, len(leaves.clusters) - len(used))
        )
        return cls.of(leaves, merge(weights, average_linkage, leaves.clusters))

    @classmethod
    def of(cls, leaves: Leaves, merges: Merges) -> Self:
        """Give each merge the height ``log(1 + 1 / affinity)``.

        The affinity is the weight of the edges between two branches, over that by chance. One
        cluster may be looser than two others are apart. The merges within clusters are then scaled
        down, so that the heights above them still show which clusters are near.
        """
        heights = np.log1p(1 / np.maximum(merges.affinities, _LEAST_AFFINITY))
        n_within = len(leaves.clusters) - len(np.unique(leaves.clusters))
        within, between = heights[:n_within], heights[n_within:]
        if len(within) and len(between):
            within *= min(between[0] / within.max(), 1)
        return cls(leaves, merges, np.maximum.accumulate(heights))

    @property
    def linkage(self) -> np.ndarray:
        """The tree in SciPy's form, of shape (n_leaves - 1, 4)."""
        n_leaves = len(self.leaves.clusters)
        nodes, sizes = np.arange(n_leaves), np.ones(n_leaves)
        linkage = np.empty((n_leaves - 1, 4))
        for step, (a, b) in enumerate(self.merges.pairs):
            sizes[a] += sizes[b]
            linkage[step] = *sorted(nodes[[a, b]]), self.heights[step] + step * _STEP, sizes[a]
            nodes[a] = n_leaves + step
        return linkage

    def cut(self, k: int) -> np.ndarray:
        """Give each leaf's label at the level of ``k`` clusters.

        If ``k`` is more than the fitted number, each cluster's label stays with one of its parts.
        """
        n_leaves = len(self.leaves.clusters)
        if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= k <= n_leaves:
            raise ValueError(
                f"k must be an integer from 1 to {n_leaves}, the number of leaves; got {k!r}. For "
                "a finer level, fit with a larger n_clusters."
            )
        parts = self.merges.cut(k)
        first_leaves = np.unique(self.leaves.clusters, return_index=True)[1]
        order = list(dict.fromkeys([*parts[first_leaves], *range(k)]))
        return np.argsort(order)[parts]
