"""k-means, which a fit runs dozens of times on small samples.

On those, scikit-learn's is slower, and it warns of repeated rows.
"""

import math

import numpy as np
from scipy import sparse

_TOLERANCE = 0.002  # a run ends when no more than this share of the rows moves
_MAX_ITERATIONS = 300  # scikit-learn's guard against a cycle


def kmeans(
    x: np.ndarray,
    n_clusters: int,
    restarts: int,
    rng: np.random.Generator,
    converge: bool = False,
    previous: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Give the float32 centroids and the labels of the best of several runs from k-means++.

    One more run starts from the means of the ``previous`` labels, if there are any.
    """
    origin, tol = x.mean(axis=0, dtype=np.float64), 0 if converge else _TOLERANCE
    x = (x - origin).astype(np.float32)
    starts = list(_seed(x, n_clusters, restarts, rng))
    if previous is not None:
        is_used = np.bincount(previous, minlength=n_clusters)[:, None] > 0
        starts.append(np.where(is_used, group_means(x, previous, n_clusters), starts[0]))
    _, centers, labels = min((_lloyd(x, start, tol) for start in starts), key=lambda run: run[0])
    return (centers + origin).astype(np.float32), labels


def center_costs(x: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Give ``|x - center|**2 - |x|**2``, of shape (n_rows, n_centers).

    That ranks the centres for each row as the squared distance does, and is quicker.
    """
    costs = x @ (-2 * centers.T)
    costs += np.einsum("kd,kd->k", centers, centers)
    return costs


def group_means(x: np.ndarray, labels: np.ndarray, n_labels: int | None = None) -> np.ndarray:
    """Give the mean row of each label, and zeros for a label that no row has."""
    sizes, n_rows = np.bincount(labels, minlength=n_labels or 0), len(labels)
    ones = np.ones(n_rows, np.float32)
    members = sparse.csc_array((ones, labels, np.arange(n_rows + 1)), (len(sizes), n_rows))
    return members @ x / np.maximum(sizes, 1, dtype=np.float32)[:, None]


def _lloyd(x: np.ndarray, centers: np.ndarray, tol: float) -> tuple[float, np.ndarray, np.ndarray]:
    """Run Lloyd's algorithm, and give its cost, centroids and labels.

    Only the rows that move update the sums. An empty cluster keeps its centre.
    """
    k = len(centers)
    one_hot = np.eye(k + 1, k, dtype=x.dtype)  # the last row is for the label -1
    labels, sums = np.full(len(x), -1), np.zeros(centers.shape)
    for _ in range(_MAX_ITERATIONS):
        costs = center_costs(x, centers)
        labels, before = costs.argmin(axis=1), labels
        moved = np.flatnonzero(labels != before)
        sums += (one_hot[labels[moved]] - one_hot[before[moved]]).T @ x[moved]
        sizes = np.bincount(labels, minlength=k)[:, None]
        centers = np.divide(sums, sizes, out=centers.copy(), where=sizes > 0)
        if len(moved) <= tol * len(x):
            break
    return costs[np.arange(len(x)), labels].sum(dtype=float), centers, labels


def _seed(x: np.ndarray, n_clusters: int, restarts: int, rng: np.random.Generator) -> np.ndarray:
    """Run greedy k-means++ for all restarts at once; (restarts, n_clusters, n_features)."""
    trials, runs = 2 + int(math.log(n_clusters)), np.arange(restarts)  # as in scikit-learn
    lengths, columns = np.einsum("nd,nd->n", x, x), np.ascontiguousarray(-2 * x.T)
    chances = np.ones((restarts, len(x)), x.dtype)
    nearest, chosen = np.full_like(chances, np.inf), []
    for draws in rng.random((n_clusters, restarts, trials), x.dtype):
        cumulative = zip(chances.cumsum(axis=1), draws, strict=True)
        rows = np.concatenate([sums.searchsorted(draw * sums[-1]) for sums, draw in cumulative])
        distances = x[rows] @ columns
        distances += lengths
        distances += lengths[rows, None]
        distances = np.minimum(distances.reshape(restarts, trials, -1), nearest[:, None])
        best = distances.sum(axis=2).argmin(axis=1)
        chances = nearest = np.maximum(distances[runs, best], 0)
        chosen.append(rows[runs * trials + best])
    return x[np.transpose(chosen)]
