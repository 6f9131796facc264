"""The landmarks in every form that the clustering needs: graphs, coordinates and classifiers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from .._numerics.kmeans import group_means
from ..preprocessing._components import Components
from ..preprocessing._view_transform import N_COMPONENTS
from ._graphs import edge_weights, impute, neighbor_graph, over_cluster
from ._lda import ShrinkageLDA

_COMMUNITIES_PER_CLUSTER = 3  # with fewer, merging them has no choice to make
_DISCRIMINANTS = 20  # kept for each view; the weights of later ones are near zero
# Edges by distance alone have this weight. They order the merges of communities that do not touch.
_FAINT = 1e-4
_MAX_EXACT_WIDTH = 500  # beyond it, as with many views, a randomised SVD is quicker
_MIN_TAPERED_RANK = 14  # even two clusters may differ along a component this late


class GraphView(NamedTuple):
    """One view of the landmarks, with its nearest-neighbour graph."""

    components: Components
    tapered: Components  # see ``taper``
    dithered: Components  # tapered too, after noise has filled the steps of discrete features
    graph: sparse.csr_array

    @classmethod
    def build(
        cls, view: Components, dithered: Components, n_clusters: int, rng: np.random.Generator
    ) -> Self:
        tapered = taper(view, n_clusters)
        noisy = tapered if dithered is view else taper(dithered, n_clusters)
        leading = replace(view, x=view.x[:, :N_COMPONENTS]).standardized()
        return cls(leading, tapered, noisy, neighbor_graph(tapered, rng))

    def take(self, rows: np.ndarray) -> Self:
        """Choose some samples."""
        components, tapered, dithered = (part.take(rows) for part in self[:3])
        return type(self)(components, tapered, dithered, self.graph[rows][:, rows])


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """Two graphs of the same samples, since no one graph suits all data.

    ``summed`` adds up the views' graphs, and so is best at clusters that all views show. A graph of
    the concatenated views finds clusters that any one view shows; for it, each view keeps only the
    directions that tell the summed graph's communities apart. ``fused`` is the mean of those two.
    """

    weights: np.ndarray  # of the views, with a mean of 1
    views: list[Components]
    classifiers: list[ShrinkageLDA]  # of each view's normalised rows
    summed: sparse.csr_array
    fused: sparse.csr_array
    summed_communities: np.ndarray  # an over-clustering of the summed graph
    directions: list[np.ndarray]  # each view's tapered, normalised rows, imputed where missing
    positions: np.ndarray  # principal components of the tapered views side by side
    dithered: np.ndarray  # the same, of the dithered views
    discriminants: np.ndarray  # the coordinates of the concatenated graph
    groups: np.ndarray  # each sample's separated group; see ``_groups``
    neighbor_source: str | None  # "coords" or "graph", if neighbours' means dominate a view
    min_communities: int
    seed: int

    @classmethod
    def build(
        cls,
        views: list[GraphView],
        weights: np.ndarray,
        *,
        groups: np.ndarray,
        are_related: bool,
        neighbor_source: str | None,
        n_clusters: int,
        rng: np.random.Generator,
    ) -> Self:
        """Combine the views. Unrelated ones share no neighbours, so their graphs are not summed."""
        weights = weights / weights.mean()
        shares = (weights / len(views)).astype(np.float32)
        summed = sum(view.graph * share for view, share in zip(views, shares, strict=True))

        def side_by_side(parts: Iterable[Components]) -> np.ndarray:
            pairs = zip(parts, np.sqrt(shares), strict=True)
            return np.hstack([impute(part, summed) * factor for part, factor in pairs])

        n_dims = max(N_COMPONENTS, n_clusters)
        positions = principal_components(side_by_side(view.tapered for view in views), n_dims)
        dithered = positions
        if any(view.dithered is not view.tapered for view in views):
            dithered = principal_components(side_by_side(view.dithered for view in views), n_dims)
        directions = [impute(view.tapered.normalized, summed) for view in views]
        if not are_related:
            summed = neighbor_graph(Components.of(positions), rng)

        classifiers = [ShrinkageLDA(view.components.normalized) for view in views]
        min_communities = _COMMUNITIES_PER_CLUSTER * n_clusters
        communities = over_cluster(summed, min_communities, rng)
        projected = (lda.transform(communities, _DISCRIMINANTS) for lda in classifiers)
        discriminants = Components.of(side_by_side(projected))
        return cls(
            weights=weights,
            views=[view.components for view in views],
            classifiers=classifiers,
            summed=summed,
            fused=(summed + neighbor_graph(discriminants, rng)) / 2,
            summed_communities=communities,
            directions=directions,
            positions=positions,
            dithered=dithered,
            discriminants=discriminants.normalized.x,
            groups=groups,
            neighbor_source=neighbor_source,
            min_communities=min_communities,
            seed=int(rng.integers(2**31)),
        )

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def n_groups(self) -> int:
        """The number of separated groups, which is 1 if there are none."""
        return max(int(self.groups.max()) + 1, 1)

    @cached_property
    def fused_communities(self) -> np.ndarray:
        """Over-cluster the fused graph. That is put off, so that it can run beside other work."""
        return over_cluster(self.fused, self.min_communities, np.random.default_rng(self.seed))

    def held_out_scores(self, labels: np.ndarray, k: int) -> np.ndarray:
        """Give each view's weighted log-likelihoods, with each sample left out of its own fit.

        Their shape is (n_views, n_samples, k), and they are 0 where a view is missing.
        """
        pairs = zip(self.classifiers, self.weights.tolist(), strict=True)
        return np.stack([weight * lda.held_out_scores(labels, k) for lda, weight in pairs])

    def affinities(self, graph: sparse.csr_array, communities: np.ndarray) -> np.ndarray:
        """Sum a graph's edge weights between communities, and add faint ones by their distance."""
        centers, sizes = group_means(self.discriminants, communities), np.bincount(communities)
        lengths = np.sum(centers**2, axis=1)
        nearness = 1 / (1 + np.maximum(lengths[:, None] + lengths - 2 * centers @ centers.T, 0))
        faint = _FAINT * nearness**4 * np.outer(sizes, sizes) / len(self)
        return edge_weights(graph, communities) + faint


def principal_components(x: np.ndarray, n_dims: int) -> np.ndarray:
    """Give the rows' scores on at most ``n_dims`` principal axes, the widest first."""
    x = x - x.mean(axis=0)
    if x.shape[1] > _MAX_EXACT_WIDTH and 4 * n_dims < min(x.shape):
        left, lengths, _ = randomized_svd(x, n_dims, n_iter=2, random_state=0)
        return left * lengths
    axes = np.linalg.eigh((x.T @ x).astype(np.float64))[1][:, ::-1]
    return x @ axes[:, :n_dims].astype(x.dtype)


def taper(view: Components, n_clusters: int) -> Components:
    """Keep the first ``N_COMPONENTS`` principal components, and shrink them smoothly by rank.

    Component j is divided by ``hypot(1, j / r)``, where r is about twice the number of clusters. K
    centres span fewer than K dimensions, so later components hold mostly noise and tiny groups. A
    hard cut at r could lose a rare cluster altogether.
    """
    x = principal_components(view.x, N_COMPONENTS) if len(view.x) else view.x
    ranks = np.arange(x.shape[1], dtype=x.dtype) / max(2 * n_clusters, _MIN_TAPERED_RANK)
    return replace(view, x=x / np.hypot(1, ranks)).standardized()


def canonical_variates(views: list[np.ndarray], weights: np.ndarray, n_dims: int) -> np.ndarray:
    """Find what the views have in common, by generalised CCA (Carroll 1968) with a ridge.

    The ridge is a view's mean variance, so only components that stand out are fully whitened.
    """
    whitened = []
    for x, weight in zip(views, weights.tolist(), strict=True):
        x = principal_components(x, x.shape[1])
        variances = x.var(axis=0)
        whitened.append(x * np.sqrt(weight / (variances + (variances.mean() or 1))))
    return principal_components(np.hstack(whitened), n_dims)


def centered_directions(x: np.ndarray) -> np.ndarray:
    """Centre the rows, and bring them near unit length as ``Components.normalized`` does."""
    return Components.of(x).normalized.x
