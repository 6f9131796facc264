"""The steps of the consensus clustering, in order. Start reading this package here."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .._data import NO_LABEL
from .._numerics.matching import match_numbers
from .._runtime import in_threads, independent
from ..preprocessing._components import Components
from ..preprocessing._prepared import PreparedView
from ._consensus import best_clustering
from ._groups import intersect_groups, view_groups
from ._hierarchy import Leaves, Tree, fine_communities
from ._landmarks import choose_landmarks
from ._n_clusters import choose_n_clusters
from ._neighborhoods import Neighborhoods
from ._view_selection import ViewSelection, select_views

KMEANS_RESTARTS = 5  # of each k-means, by default


class FirstLabels(NamedTuple):
    """A label for each of a problem's rows."""

    labels: np.ndarray
    is_known: np.ndarray  # which labels were given, and must stay
    consensus: np.ndarray  # for each landmark, how far the candidate clusterings agree on it


@dataclass(frozen=True, eq=False)
class ClusteringProblem:
    """Prepared views with their weights, their neighbour graphs, and the number of clusters.

    The graphs are built on a sample of the rows, the *landmarks*. One problem can be solved several
    times, with different seeds.
    """

    n_clusters: int
    view_weights: np.ndarray  # of all views; 0 for one that is left out
    rows: np.ndarray  # the positions of the given rows that have a view in use
    components: list[Components]  # of the views in use, on those rows
    landmarks: np.ndarray  # positions among those rows
    graphs: Neighborhoods
    warnings: Sequence[str]
    restarts: int
    seed: int
    n_clusters_scores: dict[int, float]  # of the numbers that were tried, if the number was chosen

    @classmethod
    def build(
        cls,
        views: list[PreparedView],
        n_clusters: int | None,
        weights: np.ndarray | None,
        rng: np.random.Generator,
        *,
        strata: np.ndarray,
        min_clusters: int = 1,
        restarts: int = KMEANS_RESTARTS,
    ) -> Self:
        """Weigh the views unless ``weights`` are given, and build their graphs.

        If ``n_clusters`` is None, it is chosen first, and all else is as if it had been given. Each
        of the ``strata`` other than -1 gets its share of the landmarks.
        """
        groups = _find_groups(views, weights, rng)
        joint = intersect_groups(groups)
        if joint.max() > 0:  # however small a group is, it must be among the landmarks
            is_free = (strata == NO_LABEL) & (joint != NO_LABEL)
            strata = np.where(is_free, strata.max() + 1 + joint, strata)

        def select(k: int | None, rng: np.random.Generator) -> tuple[np.ndarray, ViewSelection]:
            uncorrected = [view.uncorrected for view in views]
            is_coarse = all(view.dithering and view.dithering.is_coarse for view in views)
            landmarks = choose_landmarks(uncorrected, k or 1, strata, is_coarse, rng)
            chosen = [view.take(landmarks) for view in views]
            own_groups = [labels[landmarks] for labels in groups]
            selection = select_views(chosen, own_groups, k, weights, rng)
            return landmarks[selection.rows], selection

        scores: dict[int, float] = {}
        if n_clusters is None:
            own_rng = deepcopy(rng)
            n_clusters, scores = choose_n_clusters(select(None, own_rng)[1], own_rng)
            n_clusters = max(n_clusters, min_clusters)
        landmarks, selection = select(n_clusters, rng)

        used = [views[v].components for v in np.flatnonzero(selection.weights)]
        rows = np.flatnonzero(np.any([view.present for view in used], axis=0))
        return cls(
            n_clusters=n_clusters,
            view_weights=selection.weights,
            rows=rows,
            components=[view.take(rows) for view in used],
            landmarks=np.searchsorted(rows, landmarks),
            graphs=selection.graphs,
            warnings=selection.warnings,
            restarts=restarts,
            seed=int(rng.integers(2**31)),
            n_clusters_scores=scores,
        )

    @property
    def used(self) -> np.ndarray:
        """Which views are in use."""
        return self.view_weights > 0

    @property
    def weights(self) -> np.ndarray:
        """The weights of the views in use, with a mean of 1."""
        weights = self.view_weights[self.used]
        return weights / weights.mean()

    @property
    def landmark_components(self) -> list[Components]:
        return [view.take(self.landmarks) for view in self.components]

    def fine_communities(self, rng: np.random.Generator) -> np.ndarray:
        """Divide the landmarks into small groups, from which the leaves of the tree are cut."""
        return fine_communities(self.graphs, self.n_clusters, rng)

    def with_equal_weights(self) -> Self:
        """Let all views in use count equally from here on."""
        return replace(self, view_weights=self.used.astype(float))

    def cluster(self, known: np.ndarray, restart: int = 0) -> FirstLabels:
        """Cluster the landmarks by consensus, and extend their labels to the other rows.

        ``known`` holds cluster numbers that steer the result and stay in it, and -1 elsewhere.
        Each ``restart`` has its own random numbers.
        """
        rng = np.random.default_rng([self.seed, restart])
        steering = known[self.landmarks]
        has_known = steering.max() != NO_LABEL
        found, consensus = best_clustering(
            self.graphs, self.n_clusters, steering if has_known else None, self.restarts, rng
        )
        if has_known:
            is_found = found != NO_LABEL
            found = found.copy()
            found[is_found] = match_numbers(found[is_found], steering[is_found], self.n_clusters)
        labels = np.full(len(known), NO_LABEL)
        labels[self.landmarks] = found
        is_known = known != NO_LABEL
        return FirstLabels(self._fill_in(np.where(is_known, known, labels)), is_known, consensus)

    def complete(self, labels: np.ndarray) -> FirstLabels:
        """Take the ``labels`` of another method, and fill in those that are -1."""
        is_known = np.zeros(len(labels), dtype=bool)
        return FirstLabels(self._fill_in(labels), is_known, np.ones(len(self.landmarks)))

    def grow_tree(self, labels: np.ndarray, communities: np.ndarray) -> Tree:
        """Build the hierarchy around the rows' final ``labels``, from the ``fine_communities``."""
        components, own = self.landmark_components, labels[self.landmarks]
        leaves = Leaves.fit(components, self.weights, communities, own)
        return Tree.grow(self.graphs, leaves, components, own, self.n_clusters)

    def _fill_in(self, labels: np.ndarray) -> np.ndarray:
        """Replace each -1 by the label of the likeliest small group of labelled landmarks."""
        unlabelled = np.flatnonzero(labels == NO_LABEL)
        if not len(unlabelled):
            return labels
        is_labelled = labels[self.landmarks] != NO_LABEL
        examples = self.landmarks[is_labelled]
        leaves = Leaves.fit(
            [view.take(examples) for view in self.components],
            self.weights,
            self.graphs.fused_communities[is_labelled],
            labels[examples],
        )
        filled = labels.copy()
        filled[unlabelled] = leaves.predict([view.take(unlabelled) for view in self.components])
        return filled


def _find_groups(
    views: list[PreparedView], weights: np.ndarray | None, rng: np.random.Generator
) -> list[np.ndarray]:
    """Find each view's separated groups. A view that was given the weight 0 has none."""
    rngs = independent(rng, len(views))

    def search(v: int) -> np.ndarray:
        if weights is not None and weights[v] == 0:
            return np.zeros(len(views[v].components.present), dtype=int)
        return view_groups(views[v], rngs[v])

    return list(in_threads(search, range(len(views))))
