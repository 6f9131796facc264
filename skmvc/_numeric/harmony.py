"""Batch correction by Harmony (Korsunsky et al. 2019), as a map that takes each row by itself.

Harmony alternates between a soft k-means that favours clusters in which the batches mix, and
moving each batch's part of each cluster onto the rest. New batches are moved onto the clusters of
the fit, as in Symphony (Kang et al. 2021).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.special import softmax
from sklearn.preprocessing import normalize

from .graphs import group_means, members
from .k_means import kmeans

# Harmony's published defaults.
_MAX_CLUSTERS = 100
_ROWS_PER_CLUSTER = 30
_SOFTNESS = 0.1  # sigma
_DIVERSITY = 2.0  # theta
_RIDGE = 1.0  # lambda
_ROUNDS = 10

_BALANCING_STEPS = 3  # the factors carry over from round to round, so few are needed in each
_ROWS_FOR_SEEDS = 3000
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Harmony:
    """Where each batch's part of each cluster lies, and how far that is from the cluster."""

    centers: np.ndarray  # (n_clusters, n_dims), corrected
    sizes: np.ndarray  # (n_batches, n_clusters)
    shifts: np.ndarray  # (n_batches, n_clusters, n_dims)

    @classmethod
    def fit(cls, x: np.ndarray, batches: np.ndarray, rng: np.random.Generator) -> Self:
        """Fit to centred rows, whose ``batches`` are numbered from 0."""
        x = x.astype(np.float32)
        n_clusters = int(np.clip(len(x) // _ROWS_PER_CLUSTER, 1, _MAX_CLUSTERS))
        corrected = x - group_means(x, batches)[batches]
        few = normalize(corrected[rng.permutation(len(x))[:_ROWS_FOR_SEEDS]])
        centers = kmeans(torch.from_numpy(few), n_clusters, 1, rng)[0].numpy()
        factors = np.ones((batches.max() + 1, n_clusters), dtype=np.float32)
        for _ in range(_ROUNDS):
            memberships = _mix(_kernel(corrected, centers), batches, factors)
            sizes, sums = _tally(x, memberships, batches)
            centers, shifts = _regress(sizes, sums)
            corrected = x - _spread(shifts, memberships, batches)
        return cls(centers, sizes, shifts)

    def extended(self, x: np.ndarray) -> Self:
        """With one more batch, the last, whose rows are ``x``. The others stay where they are."""
        x = x.astype(np.float32)
        usual = self.sizes.sum(axis=0) / self.sizes.sum() * len(x)
        corrected, factors = x - x.mean(axis=0), np.ones(len(usual), dtype=np.float32)
        for _ in range(_ROUNDS):
            kernel = _kernel(corrected, self.centers)
            for _ in range(_BALANCING_STEPS):
                memberships = normalize(kernel * factors, "l1")
                factors = _rebalanced(factors, usual, memberships.sum(axis=0))
            sizes = memberships.sum(axis=0)
            shifts = _shrunk(memberships.T @ x - sizes[:, None] * self.centers, sizes)
            corrected = x - memberships @ shifts
        return type(self)(
            self.centers, np.vstack([self.sizes, sizes]), np.vstack([self.shifts, shifts[None]])
        )

    def effect(self, x: np.ndarray, batch: int) -> np.ndarray:
        """What to subtract from rows of one batch, by the parts of clusters that they lie near."""
        shifts, sizes = self.shifts[batch].astype(x.dtype), self.sizes[batch]
        origin = (sizes @ shifts / max(sizes.sum(), _TINY)).astype(x.dtype)
        cosines = normalize(x - origin) @ normalize(self.centers + shifts - origin).T
        prior = np.log(sizes + _TINY).astype(x.dtype)
        return softmax(2 * cosines / _SOFTNESS + prior, axis=1) @ shifts


def _kernel(x: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return np.exp((normalize(x) @ normalize(centers).T - 1) * np.float32(2 / _SOFTNESS))


def _mix(kernel: np.ndarray, batches: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Soft assignments under the diversity penalty, whose ``factors`` are updated in place."""
    rows = members(batches)
    for _ in range(_BALANCING_STEPS):
        memberships = kernel * factors[batches]
        memberships /= memberships.sum(axis=1, keepdims=True)
        observed = rows @ memberships
        expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / len(batches)
        factors[:] = _rebalanced(factors, expected, observed)
    return memberships


def _rebalanced(factors: np.ndarray, expected: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """A step towards Harmony's (expected / observed) ** theta, damped so as not to oscillate."""
    wanted = ((expected + 1) / (observed + 1)) ** _DIVERSITY
    return (factors**_DIVERSITY * wanted) ** (1 / (1 + _DIVERSITY))


def _tally(
    x: np.ndarray, memberships: np.ndarray, batches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The size, and the sum of the rows, of each batch's part of each cluster."""
    parts = [memberships[rows].T @ x[rows] for rows in _rows_by_batch(batches)]
    return members(batches) @ memberships, np.stack(parts)


def _regress(sizes: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's ridge regression on the batch, in closed form: its intercept and effects.

    A cluster that one batch alone has is its own intercept, and so stays where it is.
    """
    centers = sums.sum(axis=0) / (sizes.sum(axis=0)[:, None] + _TINY)
    return centers, _shrunk(sums - sizes[..., None] * centers, sizes)


def _shrunk(excess: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each part's mean ``excess``, drawn to its batch's usual one where the part has few rows."""
    usual = excess.sum(axis=-2, keepdims=True) / (sizes.sum(axis=-1)[..., None, None] + _TINY)
    return (excess + _RIDGE * usual) / (sizes[..., None] + _RIDGE)


def _spread(shifts: np.ndarray, memberships: np.ndarray, batches: np.ndarray) -> np.ndarray:
    effects = np.empty((len(batches), shifts.shape[2]), dtype=np.float32)
    for own, rows in zip(shifts, _rows_by_batch(batches), strict=True):
        effects[rows] = memberships[rows] @ own
    return effects


def _rows_by_batch(batches: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(batches, kind="stable"), np.cumsum(np.bincount(batches))[:-1])
