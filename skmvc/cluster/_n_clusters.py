"""Choosing K, by the validity of a few quick candidates at each number."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import pairwise_distances, silhouette_score
from sklearn.preprocessing import normalize

from .._numerics.kmeans import group_means, kmeans
from .._runtime import in_threads
from ._candidates import k_means, refine, region_rows, spectral_embedding
from ._graphs import over_cluster, smooth
from ._linkage import average_linkage, merge
from ._neighborhoods import Neighborhoods, principal_components, unit_rows
from ._validity import Indices, certainties, shares
from ._valleys import LEVEL, find_valleys
from ._view_weights import ViewSelection

# As at one K, but information rises with K whatever the data, and agreement says more.
WEIGHTS = Indices(agreement=0.5, certainty=2, modularity=1, assortativity=0.5, information=0)
_PARSIMONY = 0.05  # scores are divided by K to this power, since modularity levels off
# A cut cannot part what a group holds, so there are many, but of enough rows to link reliably.
_GROUPS, _ROWS_PER_GROUP = 128, 5
_FAR, _LINKED_ROWS = 1.5, 2000  # a ratio of gaps; and linkage is quadratic in the rows
_FINALISTS = 5  # refining the candidates of every number would take too long
_STEP = 1.2  # from one number that is tried to the next


class Choice(NamedTuple):
    n_clusters: int
    scores: dict[int, float]  # of the best few numbers, from 0 to 1


def choose_n_clusters(selection: ViewSelection, rng: np.random.Generator) -> Choice:
    """The number with the best score, or 1 if there is neither a valley nor a shape to follow."""
    space = selection.space
    n_far = _count_far_clusters(space.dithered[:_LINKED_ROWS])
    has_valleys = n_far > 1 or find_valleys(space.dithered, rng, LEVEL).pvalue < LEVEL
    if not has_valleys and (selection.is_noise or _normality_pvalue(space.dithered) >= LEVEL):
        return Choice(1, {})
    scores = {k: _refined_score(space, found, k) for k, found in _finalists(space, rng).items()}
    if n_far > max(scores, key=scores.__getitem__, default=1):
        scores[n_far] = 1.0
    best = max(scores, key=scores.__getitem__, default=1)
    if space.neighbor_source is not None and best > 2:
        return _best_silhouette(space, best, rng)
    return Choice(best, dict(sorted(scores.items())))


def _best_silhouette(space: Neighborhoods, most: int, rng: np.random.Generator) -> Choice:
    """Count regions. The usual choice counts patches too, so it is only the ``most``."""
    x = region_rows(space)[:_LINKED_ROWS].astype(np.float32)  # landmarks are shuffled
    distances, scores = pairwise_distances(x), {}
    for k in range(2, most + 1):
        labels = kmeans(x, k, 5, rng)[1]
        scores[k] = max(float(silhouette_score(distances, labels, metric="precomputed")), 0)
    return Choice(max(scores, key=scores.__getitem__), scores)


def _count_far_clusters(x: np.ndarray) -> int:
    """The most clusters that lie much further apart than any gap within them, by single linkage.

    A graph cannot show those that have fewer rows than each row has neighbours.
    """
    if len(x) < 2 * _ROWS_PER_GROUP:
        return 1
    tree = linkage(x, "single")
    for step in np.flatnonzero(tree[1:, 2] > _FAR * tree[:-1, 2]):
        sizes = np.bincount(fcluster(tree, tree[step, 2], "distance"))[1:]
        if np.median(sizes) >= _ROWS_PER_GROUP:
            return int(np.sum(2 * sizes > _ROWS_PER_GROUP))  # the rest are outliers
    return 1


def _finalists(space: Neighborhoods, rng: np.random.Generator) -> dict[int, list[np.ndarray]]:
    """The best few numbers, with their candidates.

    Ever larger numbers are tried until none can win, and then those beside the best.
    """
    wanted = min(_GROUPS, len(space) // _ROWS_PER_GROUP)
    groups = [over_cluster(graph, wanted, rng) for graph in (space.summed, space.fused)]
    affinities = [*map(space.affinities, (space.summed, space.fused), groups)]
    trees = [merge(weights, average_linkage) for weights in affinities]
    most = min(*map(len, affinities), len(space) // _ROWS_PER_GROUP)
    if most < 2:
        return {}
    embedding = spectral_embedding(affinities[1], most)[groups[1]]
    smoothed = principal_components(smooth(space.summed, space.positions), most)
    cluster, scores, candidates = partial(k_means, restarts=2, rng=rng), {}, {}

    def measure(k: int) -> float:
        """Record the score, and return the bound that the graph's two indices set on it."""
        found = [tree.cut(k)[own] for tree, own in zip(trees, groups, strict=True)]
        found += [cluster(normalize(embedding[:, :k]), k), cluster(unit_rows(smoothed[:, :k]), k)]
        factors = _factors(space, found, certainties(space, found, k), k)
        scores[k], candidates[k] = float(factors.prod()), found[1:]
        return factors[2:].prod()

    k = 2
    while k <= most and measure(k) >= max(scores.values()):
        k = max(k + 1, round(_STEP * k))
    while True:
        *others, best = sorted(scores, key=scores.__getitem__)[-_FINALISTS:]
        if not (untried := {max(best - 1, 2), min(best + 1, most)} - scores.keys()):
            return {k: candidates[k] for k in sorted([*others, best])}
        measure(min(untried))


def _factors(
    space: Neighborhoods, candidates: list[np.ndarray], sure: list[np.ndarray], k: int
) -> np.ndarray:
    """Of the score: agreement, certainty, modularity, assortativity and parsimony."""
    means = np.maximum(shares(space, candidates, sure, k).mean(axis=0), 0)
    return np.append(means ** WEIGHTS[:-1], k**-_PARSIMONY)


def _refined_score(space: Neighborhoods, candidates: list[np.ndarray], k: int) -> float:
    """Refinement makes any clusters surer, so certainty counts double.

    The least certain cluster counts too, since one needless split hardly lowers a mean over many.
    """
    candidates = [*in_threads(lambda labels: refine(space, labels, k), candidates)]
    sure = certainties(space, candidates, k)
    least = [
        group_means(own[:, None], labels)[np.unique(labels)].min()
        for own, labels in zip(sure, candidates, strict=True)
    ]
    factors = _factors(space, candidates, sure, k)
    return float(factors.prod() * factors[1] * np.sqrt(np.mean(least)))


def _normality_pvalue(x: np.ndarray) -> float:
    """Mardia's (1970) tests of skewness and kurtosis, on the leading components."""
    n = len(x)
    x = x[:, : max(int(np.sqrt(n) / 2), 1)].astype(np.float64)
    basis, lengths, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    z = basis[:, lengths > lengths[0] / n] * np.sqrt(n)
    if not (d := z.shape[1]):
        return 1.0
    skewness = np.sum(np.einsum("ni,nj,nk->ijk", z, z, z, optimize=True) ** 2) / (6 * n)
    kurtosis = np.mean(np.sum(z**2, axis=1) ** 2) - d * (d + 2) * (n - 1) / (n + 1)
    skewed = stats.chi2.sf(skewness, d * (d + 1) * (d + 2) / 6)
    flat = stats.norm.cdf(kurtosis / np.sqrt(8 * d * (d + 2) / n))
    return 2 * float(min(skewed, flat))
