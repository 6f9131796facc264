"""Clusterings to choose among: small groups, put together in several ways."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.linalg import eigh
from sklearn.preprocessing import normalize

from .._numeric import average_linkage, kmeans, merge, normalized_cut, relative_linkage
from .known import diffuse, majority
from .neighborhoods import Neighborhoods, small_groups

_GROUPS_PER_CLUSTER = 3  # with fewer, the merging has no choice to make
_RULES = average_linkage, normalized_cut, relative_linkage  # from even sizes to uneven ones
_COPIES = 4  # k-means takes no weights, so a group of the mean size stands this many times


def propose(
    space: Neighborhoods, k: int, known: np.ndarray | None, restarts: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Two graphs' groups, merged by each rule and clustered spectrally; and k-means.

    ``known`` labels add the same merges with their classes kept apart, and their own spread.
    """
    for graph in space.pooled, space.judge:
        groups = small_groups(graph, _GROUPS_PER_CLUSTER * k, rng)
        links = space.links(graph, groups)
        for tags in [None] if known is None else [None, majority(known, groups)]:
            for rule in _RULES:
                yield merge(links, rule, tags).cut(k)[groups]
        yield _spectral(links, groups, k, restarts, rng)
    yield _kmeans(space.points, k, restarts, rng)
    if known is not None and len(np.unique(known[known >= 0])) == k:
        yield diffuse(space.pooled, known, k)


def _spectral(
    links: np.ndarray, groups: np.ndarray, k: int, restarts: int, rng: np.random.Generator
) -> np.ndarray:
    """Spectral clustering (Ng et al. 2002). The groups are few, so their eigenproblem is dense."""
    n_groups, scale = len(links), links.sum(axis=1) ** -0.5
    _, vectors = eigh(links * scale * scale[:, None], subset_by_index=(n_groups - k, n_groups - 1))
    copies = np.ceil(_COPIES * np.bincount(groups) * n_groups / len(groups)).astype(int)
    rows = np.repeat(np.arange(n_groups), copies)
    return _kmeans(normalize(vectors)[rows], k, restarts, rng)[np.searchsorted(rows, groups)]


def _kmeans(x: np.ndarray, k: int, restarts: int, rng: np.random.Generator) -> np.ndarray:
    return kmeans(torch.from_numpy(x.astype(np.float32)), k, restarts, rng)[1].numpy()
