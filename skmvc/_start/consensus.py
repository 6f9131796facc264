"""The consensus start: cluster several joint embeddings, and keep what the views best agree on."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from .._numeric import (
    Summary,
    held_out_labels,
    kmeans,
    likeliest,
    nearest_neighbors,
    neighbor_graph,
    shared_information,
    smooth,
    spectral_embedding,
)
from .._settings import Settings

_CLOSE = 10
_FAR = 60


def consensus_labels(
    views: list[Summary],
    related: bool,
    n_clusters: int,
    settings: Settings,
    rng: np.random.Generator,
) -> np.ndarray:
    """Cluster the samples. Unless the views are ``related``, their agreement tells nothing."""
    k, n_samples = n_clusters, len(views[0].present)
    if k == 1 or n_samples <= k:
        return np.arange(n_samples) % k

    def cluster(embedding: np.ndarray) -> np.ndarray:
        points = torch.tensor(embedding.astype(np.float32), device=settings.device)
        _, labels = kmeans(points, k, settings.kmeans_restarts, rng)
        return _polish(views, labels.cpu().numpy(), k)

    candidates = map(cluster, _embeddings(views, k, settings.device, rng))
    return _choose(list(candidates), views, k) if related else next(candidates)


def _choose(candidates: list[np.ndarray], views: list[Summary], n_clusters: int) -> np.ndarray:
    """The clustering of which the views, each on its own, give the most similar accounts.

    Those within about a standard error of the best are tied, and the most typical of them wins.
    Small clusters hold little information, so halving a large one can match them: the winner gives
    way to a rival with far more, once each is weighted by the share of its entropy that is agreed.
    """
    merit = np.array(
        [shared_information(held_out_labels(views, c, n_clusters)) for c in candidates]
    )
    tied = np.flatnonzero(merit >= merit.max() - 0.5 / len(candidates[0]) ** 0.5)
    best = max(tied, key=lambda i: sum(adjusted_rand_score(candidates[i], c) for c in candidates))
    weighted = merit**2 / np.maximum([entropy(np.bincount(c)) for c in candidates], 1e-12)
    return candidates[weighted.argmax() if weighted.max() > 1.5 * weighted[best] else best]


def _embeddings(
    views: list[Summary], k: int, device: torch.device, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Ways to see all views at once, the most reliable first. None is best on all data."""
    everyone = np.ones(len(views[0].present), dtype=bool)
    reach = int(np.clip(len(everyone) / k / 2, _CLOSE, _FAR))
    neighbors = [(nearest_neighbors(v.normalized.x, reach, device), v.present) for v in views]

    def own_graph(reach: int) -> sparse.csr_array:
        return sum(neighbor_graph(i[:, :reach], rows, 10) for i, rows in neighbors) / len(views)

    own = own_graph(reach)
    parts = [_complete(view.normalized, own) for view in views]
    joined = np.hstack(parts)
    shared = Summary(_shared_components(parts, 2 * k), everyone).normalized.x
    joined_neighbors = nearest_neighbors(joined, reach, device)
    joined_graph = neighbor_graph(joined_neighbors, everyone, 3)
    shared_graph = neighbor_graph(nearest_neighbors(shared, reach, device), everyone, 3)

    for graph in (own + joined_graph + shared_graph, own, shared_graph):
        yield normalize(spectral_embedding(graph, k, rng))
    # Few neighbours and rows left at their length let small clusters stand out.
    close = own_graph(_CLOSE) + neighbor_graph(joined_neighbors[:, :_CLOSE], everyone, 10)
    yield spectral_embedding(close, k, rng)
    yield Summary(_principal_components(smooth(own, joined), k), everyone).normalized.x
    yield shared
    yield _shared_components([_complete(view.standardized(), own) for view in views], k)


def _polish(views: list[Summary], labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Move each sample to the cluster where the views, fitted to the other samples, put it."""
    for _ in range(5):
        moved = likeliest(views, labels, n_clusters)
        if np.array_equal(moved, labels) or len(np.unique(moved)) < len(np.unique(labels)):
            break
        labels = moved
    return labels


def _complete(view: Summary, graph: sparse.csr_array) -> np.ndarray:
    """Estimate a missing view from the sample's neighbours in the views that it has."""
    x = np.tile(view.x.mean(axis=0), (len(view.present), 1))
    x[view.present] = view.x
    known = view.present.copy()
    while (reached := ~known & (graph @ known > 0)).any():
        x[reached] = smooth(graph[reached][:, known], x[known])
        known |= reached
    return x


def _principal_components(x: np.ndarray, n_dims: int) -> np.ndarray:
    x = x - x.mean(axis=0)
    return x @ np.linalg.eigh(x.T @ x)[1][:, ::-1][:, :n_dims]


def _shared_components(views: list[np.ndarray], n_dims: int) -> np.ndarray:
    """Regularised multi-view CCA. Each view's columns are uncorrelated, so whitening is a ratio."""
    whitened = [x / np.sqrt(x.var(axis=0) + x.var() + 1e-30) for x in views]
    return _principal_components(np.hstack(whitened), n_dims)
