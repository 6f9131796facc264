"""Sparse neighbour graphs and their spectral embeddings."""

import numpy as np
import torch
from scipy import sparse

_QUERY_ROWS = 256  # distances are held for this many rows at a time, so memory is linear
_MIN_DEGREE = 1e-12  # an isolated sample must not divide by zero

# Spare vectors widen the gap to the unwanted eigenvalues, which sets the rate of convergence.
_MIN_SPARE_VECTORS = 6
_WANTED_PER_SPARE_VECTOR = 4
# A higher degree converges faster, but in float32 the block loses rank between orthogonalisations.
_FILTER_DEGREE = 7
_FILTER_PASSES = 4  # the vectors only feed k-means, which needs no more accuracy
# The filter damps eigenvalues from -1 to a cutoff: a guess at first, then the lowest Ritz value,
# kept short of 1 so that the wanted ones still grow.
_FIRST_CUTOFF = 0.3
_MAX_CUTOFF = 0.95


def nearest_neighbors(x: np.ndarray, k: int, device: torch.device) -> np.ndarray:
    """Each row's ``k`` nearest other rows (or all there are), nearest first."""
    points = torch.as_tensor(x, dtype=torch.float32, device=device)
    lengths = points.square().sum(dim=1)
    found = []
    for start in range(0, len(x), _QUERY_ROWS):
        distances = torch.addmm(lengths, points[start : start + _QUERY_ROWS], points.T, alpha=-2)
        distances.diagonal(start).fill_(torch.inf)
        found.append(distances.topk(min(k, len(x) - 1), largest=False).indices)
    return torch.cat(found).cpu().numpy()


def neighbor_graph(neighbors: np.ndarray, present: np.ndarray, decay: float) -> sparse.csr_array:
    """Link the ``present`` samples both ways, weighting the r-th neighbour by 1 / (r + decay)."""
    samples = np.flatnonzero(present)
    weights = 1 / (np.arange(neighbors.shape[1], dtype=np.float32) + decay)
    links = np.repeat(samples, len(weights)), samples[neighbors].ravel()
    values = np.tile(weights / weights.sum() / 2, len(samples))
    graph = sparse.csr_array((values, links), shape=(len(present), len(present)))
    return sparse.csr_array(graph + graph.T)


def smooth(graph: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    """Replace each row by the mean of its neighbours."""
    return graph @ x / np.maximum(graph.sum(axis=1), _MIN_DEGREE)[:, None]


def spectral_embedding(
    graph: sparse.csr_array, n_dims: int, rng: np.random.Generator
) -> np.ndarray:
    """The leading eigenvectors of the symmetrically normalised adjacency matrix.

    Well-separated clusters share one eigenvalue, and Lanczos solvers miss such repeats. So this
    is Chebyshev-filtered subspace iteration, which works on a whole block.
    """
    scale = np.maximum(graph.sum(axis=1), _MIN_DEGREE) ** -0.5
    matrix = sparse.csr_array(graph * scale * scale[:, None], dtype=np.float32)
    size = min(len(scale), n_dims + max(_MIN_SPARE_VECTORS, n_dims // _WANTED_PER_SPARE_VECTOR))
    basis = rng.standard_normal((len(scale), size), dtype=np.float32)
    cutoff = _FIRST_CUTOFF
    for _ in range(_FILTER_PASSES):
        middle, radius = (cutoff - 1) / 2, (cutoff + 1) / 2
        previous, basis = basis, (matrix @ basis - middle * basis) / radius
        for _ in range(_FILTER_DEGREE - 1):
            previous, basis = basis, (matrix @ basis - middle * basis) * (2 / radius) - previous
        basis = np.linalg.qr(basis)[0]
        values, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
        basis, cutoff = basis @ rotation, float(np.clip(values[0], 0, _MAX_CUTOFF))
    return basis[:, -n_dims:]
