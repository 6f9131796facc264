"""Choosing the number of clusters, by the ``predictability`` of a few quick candidates for each."""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.metrics import pairwise_distances, silhouette_score
from sklearn.preprocessing import normalize

from .._numerics.kmeans import group_means, kmeans
from .._runtime import in_threads
from ..preprocessing._components import Components
from ._candidates import (
    refine,
    region_rows,
    sampled_kmeans,
    smoothed_components,
    spectral_embedding,
)
from ._graphs import over_cluster
from ._groups import has_valleys_within, within_groups
from ._lda import ShrinkageLDA
from ._linkage import average_linkage, merge
from ._neighborhoods import Neighborhoods, centered_directions, principal_components
from ._scores import predictability
from ._valleys import LEVEL, STRICT_LEVEL
from ._view_selection import ViewSelection

# The graph's candidates cannot split a community, so there are many communities. Each still needs
# enough rows for reliable edge weights.
_COMMUNITIES, _ROWS_PER_COMMUNITY = 128, 5
_STEP = 1.2  # the ratio of one number that is tried to the one before
_HOPELESS = 0.5  # larger numbers are not tried once the score is below this share of the best
_FINALISTS = 5  # refining the candidates of every number would take too long
_MAX_COARSER_LEVEL, _CLEARLY_LOWER = 12, 0.95
_FAR_SHARE = 0.1  # of a Gaussian's rows
_SILHOUETTE_ROWS = 2000  # its cost is quadratic in them


class Choice(NamedTuple):
    """The chosen number, and the score of each that was tried, from 0 to 1."""

    n_clusters: int
    scores: dict[int, float]


def choose_n_clusters(selection: ViewSelection, rng: np.random.Generator) -> Choice:
    """Count the separated groups if each is a single cloud, and else take the best score.

    Data without separated groups is one group, so a single cloud gives 1.
    """
    graphs = selection.graphs
    if _groups_are_clouds(selection, rng):
        return Choice(graphs.n_groups, _scores_of_groups(selection))
    scores = _Search(selection, rng).run()
    best = max(scores, key=scores.__getitem__, default=1)
    if best < graphs.n_groups:  # fewer clusters would mix separated groups
        return Choice(graphs.n_groups, _scores_of_groups(selection))
    if graphs.neighbor_source is not None and best > 2:
        return _best_silhouette(graphs, best, rng)
    return Choice(best, scores)


def _groups_are_clouds(selection: ViewSelection, rng: np.random.Generator) -> bool:
    """Tell whether the groups have no valleys, and hold either noise or a Gaussian shape.

    Classes that overlap have no valleys either, but they make the shape skewed or flat.
    """
    x, groups = selection.graphs.dithered, selection.graphs.groups
    if has_valleys_within(x, groups, rng, LEVEL):
        return False
    level = LEVEL if selection.graphs.n_groups == 1 else STRICT_LEVEL
    return selection.is_noise or _normality_pvalue(within_groups(x, groups)) >= level


def _scores_of_groups(selection: ViewSelection) -> dict[int, float]:
    """Score the separated groups, and the coarser levels that merging them gives.

    A level that scores nearly as well still joins separated groups. It is no real alternative, and
    is left out.
    """
    graphs = selection.graphs
    if graphs.n_groups == 1:
        return {}
    known = np.flatnonzero(graphs.groups >= 0)
    groups, views = graphs.groups[known], [view.take(known) for view in selection.dithered]
    score = _Scorer(views, graphs.weights)
    tree = linkage(group_means(graphs.positions[known], groups), "average")
    levels = range(2, min(graphs.n_groups, _MAX_COARSER_LEVEL))
    coarser = {k: score(cut_tree(tree, k).ravel()[groups], k) for k in levels}
    best = score(groups, graphs.n_groups)
    return {k: s for k, s in coarser.items() if s < _CLEARLY_LOWER * best} | {graphs.n_groups: best}


class _Scorer:
    """The ``predictability`` of any labels, by leave-one-out LDA of each view."""

    def __init__(self, views: list[Components], weights: np.ndarray) -> None:
        self.classifiers, self.weights = list(map(ShrinkageLDA, views)), weights
        self.present = np.array([view.present for view in views])

    def __call__(self, labels: np.ndarray, k: int) -> float:
        scores = np.stack([lda.held_out_scores(labels, k) for lda in self.classifiers])
        return predictability(scores, self.present, self.weights, labels)


class _Search:
    """A search over the number of clusters, with three candidate clusterings for each."""

    def __init__(self, selection: ViewSelection, rng: np.random.Generator) -> None:
        self.graphs, self.rng = selection.graphs, rng
        self._score = _Scorer(selection.dithered, self.graphs.weights)
        affordable = len(self.graphs) // _ROWS_PER_COMMUNITY
        self.communities = over_cluster(self.graphs.fused, min(_COMMUNITIES, affordable), rng)
        affinities = self.graphs.affinities(self.graphs.fused, self.communities)
        self.most = min(len(affinities), affordable)
        self.merges = merge(affinities, average_linkage)
        self.spectral = spectral_embedding(affinities, max(self.most, 1))[self.communities]
        self.smoothed = smoothed_components(self.graphs, self.most)
        self.candidates: dict[int, list[np.ndarray]] = {}
        self.scores: dict[int, float] = {}

    def run(self) -> dict[int, float]:
        """Give the score of each number that is tried. The best few are refined and rescored.

        Ever larger numbers are tried until they are hopeless, and then those beside the best.
        """
        k = 2
        while k <= self.most and self._try(k) >= _HOPELESS * max(self.scores.values()):
            k = max(k + 1, round(_STEP * k))
        while self.scores:
            best = max(self.scores, key=self.scores.__getitem__)
            untried = {max(best - 1, 2), min(best + 1, self.most)} - self.scores.keys()
            if not untried:
                break
            self._try(min(untried))
        finalists = sorted(self.scores, key=self.scores.__getitem__)[-_FINALISTS:]
        refined = {k: self._refined_score(k) for k in finalists}
        return dict(sorted((self.scores | refined).items()))

    def _try(self, k: int) -> float:
        self.candidates[k] = [
            self.merges.cut(k)[self.communities],
            sampled_kmeans(normalize(self.spectral[:, :k]), k, 2, self.rng),
            sampled_kmeans(centered_directions(self.smoothed[:, :k]), k, 2, self.rng),
        ]
        scores = in_threads(lambda labels: self._score(labels, k), self.candidates[k])
        self.scores[k] = float(np.mean(list(scores)))
        return self.scores[k]

    def _refined_score(self, k: int) -> float:
        def refined(labels: np.ndarray) -> float:
            return self._score(refine(self.graphs, labels, k), k)

        return float(np.mean(list(in_threads(refined, self.candidates[k]))))


def _best_silhouette(graphs: Neighborhoods, most: int, rng: np.random.Generator) -> Choice:
    """Choose the number of regions, from 2 to ``most``, by the silhouette of k-means.

    On smoothed views, ``predictability`` also counts the patches within a region, so its choice
    serves only as the upper bound.
    """
    x = region_rows(graphs)[:_SILHOUETTE_ROWS].astype(np.float32)  # landmarks are shuffled
    distances, scores = pairwise_distances(x), {}
    for k in range(2, most + 1):
        labels = kmeans(x, k, 5, rng)[1]
        scores[k] = max(float(silhouette_score(distances, labels, metric="precomputed")), 0)
    return Choice(max(scores, key=scores.__getitem__), scores)


def _normality_pvalue(x: np.ndarray) -> float:
    """Test the leading components for skewness, and for a flat shape (Mardia 1970)."""
    n = len(x)
    x = principal_components(x.astype(np.float64), max(int(np.sqrt(n) / 2), 1))
    spreads = x.std(axis=0)
    is_varying = spreads > spreads[0] / n
    z, d = x[:, is_varying] / spreads[is_varying], int(is_varying.sum())
    if d == 0:
        return 1.0
    squared_lengths = np.sum(z**2, axis=1)
    kurtosis = np.mean(squared_lengths**2) - d * (d + 2) * (n - 1) / (n + 1)
    # Heavy tails, however symmetric, would pass for skewness. So far rows are drawn in.
    z *= np.sqrt(np.minimum(stats.chi2.isf(_FAR_SHARE, d) / (squared_lengths + 1e-12), 1))[:, None]
    skewness = np.sum(np.einsum("ni,nj,nk->ijk", z, z, z, optimize=True) ** 2) / (6 * n)
    skewed = stats.chi2.sf(skewness, d * (d + 1) * (d + 2) / 6)
    flat = stats.norm.cdf(kurtosis / np.sqrt(8 * d * (d + 2) / n))
    return 2 * float(min(skewed, flat))
