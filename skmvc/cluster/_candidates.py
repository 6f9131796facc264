"""Clusterings to choose among. No one method suits all data, so they are of three families.

Graphs follow clusters of any shape and size. k-means does better where classes overlap, and the
tightest groups are mere scraps. Mixtures follow the tilted clusters of narrow tables.

Moving single samples to the cluster where the other samples put them.

Labels that the user knows: an array of cluster numbers, with -1 for the other samples.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from sklearn.preprocessing import normalize

from .._numerics.kmeans import center_costs, kmeans
from .._numerics.matching import contingency
from .._numerics.mixtures import Mixture
from .._runtime import at_once, in_threads, independent
from ._graphs import neighbor_votes, smooth
from ._linkage import average_linkage, merge, relative_linkage
from ._neighborhoods import Neighborhoods, canonical_variates, principal_components, unit_rows

_LINKAGES = average_linkage, relative_linkage
_SAMPLE, _SAMPLE_PER_CLUSTER = 1500, 50  # enough to place the centroids
_RESTARTED_CLUSTERS = 100  # with many clusters every run errs somewhere, and restarts gain little

_MORE_RESTARTS = 4  # times as many for regions, since there is no other candidate
_EM_STEPS = 1000  # far more than it takes
_ROUNDS = 4  # later ones move few samples
_MIXTURE_WEIGHT = 0.3  # with a full say, it would make every candidate a mixture
_STRAY_NEIGHBORS = 0.02  # the chance that neighbours say nothing, which bounds the graph's vote

_DIFFUSION_STEPS = 20  # enough to cross a cluster of a few hundred rows


def propose(
    space: Neighborhoods, k: int, restarts: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """The candidates.

    Refinement would undo what the mixtures find, and cut the tips off a curved cluster, so those
    and one merge go without it.
    """
    if space.neighbor_source is not None:
        return _propose_regions(space, k, restarts, rng)
    restarts = min(restarts, max(_RESTARTED_CLUSTERS // k, 1))
    x, weights, rngs = space.positions, space.weights, independent(rng, 6)
    directions = np.hstack([d * w**0.5 for d, w in zip(space.directions, weights, strict=True)])

    def from_graph(is_fused: bool) -> list[np.ndarray]:
        groups, affinities = _over_clustering(space, is_fused)
        spectral = normalize(spectral_embedding(affinities, k))[groups]
        merges = [merge(affinities, rule).cut(k)[groups] for rule in _LINKAGES]
        return [*merges, k_means(spectral, k, restarts, rngs[is_fused])]

    def from_rows(embed: Callable[[], np.ndarray], rng: np.random.Generator) -> np.ndarray:
        return k_means(embed(), k, restarts, rng)

    embeddings = [
        lambda: normalize(x[:, : max(2 * k, 10)], axis=0),
        lambda: unit_rows(principal_components(smooth(space.summed, x), k)),
        lambda: smooth(space.summed, principal_components(directions, x.shape[1])),
        lambda: normalize(canonical_variates(space.directions, weights, k)),
    ]
    fused, summed, whitened, leading, *others = at_once(
        partial(from_graph, is_fused=True),
        partial(from_graph, is_fused=False),
        *(partial(from_rows, *job) for job in zip(embeddings, rngs[2:], strict=True)),
    )
    merged, mixture = fused[0], Mixture(x, k, "tied")

    def tied_then_full() -> list[np.ndarray]:
        return [tied := mixture.fit_predict(merged), Mixture(x, k, "full").fit_predict(tied)]

    mixed, *found = at_once(
        tied_then_full,
        *(partial(refine, space, labels, k) for labels in [*summed, *fused, leading, *others]),
        *(partial(mixture.fit_predict, labels) for labels in (leading, whitened)),
    )
    return [*found, merged, *mixed]


def _propose_regions(
    space: Neighborhoods, k: int, restarts: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Propose clusters around centroids, for views that are mostly their neighbours' means.

    Nearby samples then have nearly equal components. A graph of those only retraces the map or the
    links, and shows any patch as a tight cluster, so no graph takes part. With coordinates, a
    Gaussian mixture follows regions of unequal size.
    """
    x = region_rows(space)
    labels = kmeans(x, k, _MORE_RESTARTS * restarts, rng)[1]
    if space.neighbor_source == "coords":
        mixed = Mixture(x, k, "tied").fit_predict(labels, _EM_STEPS)
        labels = mixed if len(np.unique(mixed)) >= len(np.unique(labels)) else labels
    return [labels]


def region_rows(space: Neighborhoods) -> np.ndarray:
    """Give the coordinates in which regions are sought.

    On a graph, a row's length only says how few links it has, so its direction is taken.
    """
    return unit_rows(space.positions) if space.neighbor_source == "graph" else space.positions


def propose_around(space: Neighborhoods, k: int, known: np.ndarray) -> list[np.ndarray]:
    """The same merges with the ``known`` classes kept apart, and label propagation."""
    found = [
        merge(affinities, rule, majority(known, groups)).cut(k)[groups]
        for groups, affinities in (_over_clustering(space, False), _over_clustering(space, True))
        for rule in _LINKAGES
    ]
    if len(np.unique(known[known >= 0])) == k:
        found.append(diffuse(space.fused, known, k))
    return [*in_threads(lambda labels: refine(space, labels, k), found)]


def _over_clustering(space: Neighborhoods, is_fused: bool) -> tuple[np.ndarray, np.ndarray]:
    """The small communities of the fused graph or the summed one, and their affinities."""
    groups = space.fused_groups if is_fused else space.summed_groups
    return groups, space.affinities(space.fused if is_fused else space.summed, groups)


def k_means(x: np.ndarray, k: int, restarts: int, rng: np.random.Generator) -> np.ndarray:
    """Fitted to the first rows alone, which are a random sample. Refinement sees all of them."""
    centers, _ = kmeans(x[: max(_SAMPLE, _SAMPLE_PER_CLUSTER * k)], k, restarts, rng)
    return center_costs(x, centers).argmin(axis=1)


def spectral_embedding(affinities: np.ndarray, k: int) -> np.ndarray:
    """That of Ng et al. (2002), but of groups, which are few enough for a dense eigenproblem."""
    n_groups, scale = len(affinities), affinities.sum(axis=1) ** -0.5
    normalized = affinities * scale * scale[:, None]
    return eigh(normalized, subset_by_index=(n_groups - k, n_groups - 1))[1][:, ::-1]


def refine(space: Neighborhoods, labels: np.ndarray, k: int) -> np.ndarray:
    """Reassign every sample by the product of each view's LDA and of its neighbours' vote.

    LDA sees the whole of a cluster, and the neighbours follow one that is curved. Both go by a
    row's direction, which means little near the centre, where a very large cluster lies. If there
    is no other view to make up for that, a mixture of the rows' positions has a say too. No cluster
    is emptied.
    """
    mixture = Mixture(space.dithered, k, "tied") if len(space.views) == 1 else None
    for _ in range(_ROUNDS):
        sizes = np.bincount(labels, minlength=k)
        shares = np.maximum(sizes, 1).astype(np.float32) / len(labels)
        votes = np.log(neighbor_votes(space.fused, labels, k) + _STRAY_NEIGHBORS * shares)
        votes += space.held_out_scores(labels, k).sum(axis=0)
        if mixture is not None:
            votes += _MIXTURE_WEIGHT * mixture.log_joint(labels)
        moved = votes.argmax(axis=1)
        if np.array_equal(moved, labels) or not np.bincount(moved, minlength=k)[sizes > 0].all():
            break
        labels = moved
    return labels


def majority(known: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each group's commonest known label, or -1."""
    counts = contingency(groups, known, groups.max() + 1, known.max() + 1)
    return np.where(counts.any(axis=1), counts.argmax(axis=1), -1)


def diffuse(graph: sparse.csr_array, known: np.ndarray, k: int) -> np.ndarray:
    """Spread the labels by random walks, each class counting by how far it exceeds its own mean."""
    seeds = (known[:, None] == np.arange(k)).astype(np.float32)
    reached = seeds
    for _ in range(_DIFFUSION_STEPS):
        reached = smooth(graph, reached) + seeds
    reached = smooth(graph, reached - seeds)
    return np.argmax(reached - reached.mean(axis=0), axis=1)
