"""The candidate clusterings. No one method suits all data, so they come from three families.

Graphs follow clusters of any shape and size. k-means does better where classes overlap, and the
tightest groups are only fragments of them. Gaussian mixtures follow the tilted clusters of narrow
tables. Most candidates are then refined, sample by sample.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from sklearn.preprocessing import normalize

from .._data import NO_LABEL
from .._numerics.kmeans import center_costs, kmeans
from .._numerics.matching import contingency
from .._numerics.mixtures import Mixture
from .._runtime import at_once, in_threads, independent
from ._graphs import neighbor_votes, smooth
from ._linkage import average_linkage, merge, relative_linkage
from ._neighborhoods import (
    Neighborhoods,
    canonical_variates,
    centered_directions,
    principal_components,
)

_LINKAGES = average_linkage, relative_linkage
_KMEANS_ROWS, _KMEANS_ROWS_PER_CLUSTER = 1500, 50  # enough to place the centroids
# With many clusters every run of k-means errs somewhere, and restarts gain little.
_MAX_RESTARTS_TIMES_CLUSTERS = 100

# Beyond this, the other candidates would take minutes, as their cost grows with the square of K.
_MANY_CLUSTERS = 250

_REGION_RESTARTS = 4  # times the usual number, since regions have no other candidate
_REGION_EM_STEPS = 1000  # far more than it takes

_REFINEMENT_ROUNDS = 4  # later ones move few samples
_MIXTURE_WEIGHT = 0.3  # with a weight of 1, refinement would turn every candidate into a mixture
_STRAY_NEIGHBORS = 0.02  # the chance that a sample's neighbours are random, which bounds their vote

_DIFFUSION_STEPS = 20  # enough to cross a cluster of a few hundred rows


def propose(
    graphs: Neighborhoods, k: int, restarts: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Give the candidates, each as labels from 0 to ``k - 1``.

    Refinement would undo what the mixtures find, so those are not refined. It would also cut the
    tips off a curved cluster, so one merge of the fused graph is given both with and without it.
    """
    if graphs.neighbor_source is not None:
        return _propose_regions(graphs, k, restarts, rng)
    if k > _MANY_CLUSTERS:
        communities, affinities = _over_clustering(graphs, is_fused=True)
        return at_once(
            lambda: sampled_kmeans(graphs.positions, k, 1, rng),
            lambda: refine(graphs, merge(affinities, average_linkage).cut(k)[communities], k),
        )
    restarts = min(restarts, max(_MAX_RESTARTS_TIMES_CLUSTERS // k, 1))
    x, weights, rngs = graphs.positions, graphs.weights, independent(rng, 6)
    directions = np.hstack([d * w**0.5 for d, w in zip(graphs.directions, weights, strict=True)])

    def from_graph(is_fused: bool, rng: np.random.Generator) -> list[np.ndarray]:
        communities, affinities = _over_clustering(graphs, is_fused)
        merges = [merge(affinities, rule).cut(k)[communities] for rule in _LINKAGES]
        spectral = normalize(spectral_embedding(affinities, k))[communities]
        return [*merges, sampled_kmeans(spectral, k, restarts, rng)]

    def from_rows(embed: Callable[[], np.ndarray], rng: np.random.Generator) -> np.ndarray:
        return sampled_kmeans(embed(), k, restarts, rng)

    def smoothed_directions() -> np.ndarray:
        return smooth(graphs.summed, principal_components(directions, x.shape[1]))

    fused, summed, whitened, leading, by_direction, canonical = at_once(
        partial(from_graph, True, rngs[0]),
        partial(from_graph, False, rngs[1]),
        partial(from_rows, lambda: normalize(x[:, : max(2 * k, 10)], axis=0), rngs[2]),
        partial(from_rows, lambda: centered_directions(smoothed_components(graphs, k)), rngs[3]),
        partial(from_rows, smoothed_directions, rngs[4]),
        partial(
            from_rows, lambda: normalize(canonical_variates(graphs.directions, weights, k)), rngs[5]
        ),
    )
    unrefined, mixture = fused[0], Mixture(x, k, "tied")
    rough = [*summed, *fused, leading, by_direction, canonical, *_keeping_groups_apart(graphs, k)]

    def tied_then_full() -> list[np.ndarray]:
        tied = mixture.fit_predict(unrefined)
        return [tied, Mixture(x, k, "full").fit_predict(tied)]

    mixtures, *others = at_once(
        tied_then_full,
        *(partial(refine, graphs, labels, k) for labels in rough),
        *(partial(mixture.fit_predict, labels) for labels in (leading, whitened)),
    )
    return [*others, unrefined, *mixtures]


def smoothed_components(graphs: Neighborhoods, n_dims: int) -> np.ndarray:
    """Give the principal components of the positions, each averaged over its neighbours."""
    return principal_components(smooth(graphs.summed, graphs.positions), n_dims)


def _keeping_groups_apart(graphs: Neighborhoods, k: int) -> list[np.ndarray]:
    """Merge the communities without mixing separated groups, if there are ``k`` or fewer.

    A group with fewer rows than each row has neighbours is no community, so the communities are
    first cut along the groups.
    """
    if not 1 < graphs.n_groups <= k:
        return []
    pairs = graphs.fused_communities * (graphs.n_groups + 1) + graphs.groups + 1
    pieces = np.unique(pairs, return_inverse=True)[1]
    affinities, tags = graphs.affinities(graphs.fused, pieces), majority(graphs.groups, pieces)
    return [merge(affinities, rule, tags).cut(k)[pieces] for rule in _LINKAGES]


def _propose_regions(
    graphs: Neighborhoods, k: int, restarts: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Propose clusters around centroids, for views that are mostly their neighbours' means.

    Nearby samples then have nearly equal components. A graph of those only retraces the map or the
    links, and shows any patch as a tight cluster, so no graph takes part. With coordinates, a
    Gaussian mixture follows regions of unequal size.
    """
    x = region_rows(graphs)
    labels = kmeans(x, k, _REGION_RESTARTS * restarts, rng)[1]
    if graphs.neighbor_source == "coords":
        mixed = Mixture(x, k, "tied").fit_predict(labels, _REGION_EM_STEPS)
        labels = mixed if len(np.unique(mixed)) >= len(np.unique(labels)) else labels
    return [labels]


def region_rows(graphs: Neighborhoods) -> np.ndarray:
    """Give the coordinates in which regions are sought.

    On a graph, a row's length only reflects how few links it has, so its direction is taken.
    """
    return (
        centered_directions(graphs.positions)
        if graphs.neighbor_source == "graph"
        else graphs.positions
    )


def propose_around(graphs: Neighborhoods, k: int, known: np.ndarray) -> list[np.ndarray]:
    """Give candidates that follow the ``known`` labels, which are -1 for most samples.

    They are the merges of communities with the known classes kept apart, and label propagation.
    """
    found = [
        merge(affinities, rule, majority(known, communities)).cut(k)[communities]
        for communities, affinities in (_over_clustering(graphs, fused) for fused in (False, True))
        for rule in _LINKAGES
    ]
    if len(np.unique(known[known != NO_LABEL])) == k:
        found.append(propagate_labels(graphs.fused, known, k))
    return list(in_threads(lambda labels: refine(graphs, labels, k), found))


def _over_clustering(graphs: Neighborhoods, is_fused: bool) -> tuple[np.ndarray, np.ndarray]:
    """Give the small communities of the fused graph or the summed one, and their affinities."""
    communities = graphs.fused_communities if is_fused else graphs.summed_communities
    return communities, graphs.affinities(graphs.fused if is_fused else graphs.summed, communities)


def sampled_kmeans(x: np.ndarray, k: int, restarts: int, rng: np.random.Generator) -> np.ndarray:
    """Fit k-means to the first landmarks, which are a random sample, and label all of them."""
    centers, _ = kmeans(x[: max(_KMEANS_ROWS, _KMEANS_ROWS_PER_CLUSTER * k)], k, restarts, rng)
    return center_costs(x, centers).argmin(axis=1)


def spectral_embedding(affinities: np.ndarray, k: int) -> np.ndarray:
    """Embed communities as Ng et al. (2002) embed rows. They are few, so the problem is dense."""
    n_nodes, scale = len(affinities), affinities.sum(axis=1) ** -0.5
    normalized = affinities * scale * scale[:, None]
    return eigh(normalized, subset_by_index=(n_nodes - k, n_nodes - 1))[1][:, ::-1]


def refine(graphs: Neighborhoods, labels: np.ndarray, k: int) -> np.ndarray:
    """Reassign every sample by the product of each view's LDA and of its neighbours' vote.

    LDA sees the whole of a cluster, and the neighbours follow one that is curved. Both use a row's
    direction, which means little near the centre, where a very large cluster lies. If there is no
    other view to make up for that, a mixture of the rows' positions votes too. No cluster is
    emptied.
    """
    mixture = Mixture(graphs.dithered, k, "tied") if len(graphs.views) == 1 else None
    for _ in range(_REFINEMENT_ROUNDS):
        sizes = np.bincount(labels, minlength=k)
        shares = np.maximum(sizes, 1).astype(np.float32) / len(labels)
        votes = np.log(neighbor_votes(graphs.fused, labels, k) + _STRAY_NEIGHBORS * shares)
        votes += graphs.held_out_scores(labels, k).sum(axis=0)
        if mixture is not None:
            votes += _MIXTURE_WEIGHT * mixture.log_joint(labels)
        moved = votes.argmax(axis=1)
        if np.array_equal(moved, labels) or not np.bincount(moved, minlength=k)[sizes > 0].all():
            break
        labels = moved
    return labels


def majority(known: np.ndarray, communities: np.ndarray) -> np.ndarray:
    """Give each community's commonest known label, or -1 if it has none."""
    counts = contingency(communities, known, communities.max() + 1, known.max() + 1)
    return np.where(counts.any(axis=1), counts.argmax(axis=1), NO_LABEL)


def propagate_labels(graph: sparse.csr_array, known: np.ndarray, k: int) -> np.ndarray:
    """Spread the known labels by random walks. A class counts by its excess over its own mean."""
    seeds = (known[:, None] == np.arange(k)).astype(np.float32)
    reached = seeds
    for _ in range(_DIFFUSION_STEPS):
        reached = smooth(graph, reached) + seeds
    reached = smooth(graph, reached - seeds)
    return np.argmax(reached - reached.mean(axis=0), axis=1)
