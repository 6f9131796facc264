"""Sparse neighbour graphs and their spectral embeddings."""

import numpy as np
import torch
from scipy import sparse


def nearest_neighbors(x: np.ndarray, k: int, device: torch.device) -> np.ndarray:
    """Each row's ``k`` nearest other rows (or all there are), nearest first."""
    points = torch.as_tensor(x, dtype=torch.float32, device=device)
    lengths = points.square().sum(dim=1)
    found = []
    for start in range(0, len(x), 256):
        distances = torch.addmm(lengths, points[start : start + 256], points.T, alpha=-2)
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
    return graph @ x / np.maximum(graph.sum(axis=1), 1e-12)[:, None]


def spectral_embedding(
    graph: sparse.csr_array, n_dims: int, rng: np.random.Generator
) -> np.ndarray:
    """The leading eigenvectors of the normalised graph.

    Well-separated clusters share one eigenvalue, and Lanczos solvers miss such repeats. So this
    iterates on a whole block, with a Chebyshev polynomial that damps the unwanted eigenvalues.
    """
    scale = np.maximum(graph.sum(axis=1), 1e-12) ** -0.5
    matrix = sparse.csr_array(graph * scale * scale[:, None], dtype=np.float32)
    size = min(len(scale), n_dims + max(6, n_dims // 4))
    basis = rng.standard_normal((len(scale), size), dtype=np.float32)
    cutoff = 0.3
    for _ in range(4):
        middle, radius = (cutoff - 1) / 2, (cutoff + 1) / 2
        previous, basis = basis, (matrix @ basis - middle * basis) / radius
        for _ in range(6):
            previous, basis = basis, (matrix @ basis - middle * basis) * (2 / radius) - previous
        basis = np.linalg.qr(basis)[0]
        values, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
        basis, cutoff = basis @ rotation, float(np.clip(values[0], 0, 0.95))
    return basis[:, -n_dims:]
