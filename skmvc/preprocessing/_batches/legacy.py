"""The correction that files of format version 2 hold. It maps batches, but cannot be fitted.

Saved models run through this code, so what it computes never changes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from .levels import MIN_BATCH_ROWS, batch_columns, query_rows, split_levels

_SOFTNESS, _DIVERSITY, _RIDGE = 0.1, 2.0, 1.0
_ROUNDS, _BALANCING_STEPS = 10, 3
_WHOLE = 0.8  # a new batch that spans this share of the centres' variance has all the clusters
_CLEARLY_BETTER = 0.85  # of another fit's squared error
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class LegacyCorrection:
    """Where each batch's part of each cluster lies, and how far that is from the cluster."""

    names: list[str]
    centers: np.ndarray  # (n_clusters, n_dims), corrected
    sizes: np.ndarray  # (n_batches, n_clusters)
    shifts: np.ndarray  # (n_batches, n_clusters, n_dims)

    def extended(self, batch: np.ndarray, read: Callable[[np.ndarray], np.ndarray]) -> Self:
        """With the new batches that are large enough. ``read`` gives the components of rows."""
        extended = self
        for name, rows in _split(batch):
            if name not in self.names and len(rows) >= MIN_BATCH_ROWS:
                extended = extended._with_batch(name, read(query_rows(rows)))
        return extended

    def fits(self, n_dims: int) -> bool:
        """Whether the parts agree with each other, and with components of this width."""
        return self.shifts.shape == (len(self.names), len(self.centers), n_dims)

    def unknown(self, batch: np.ndarray) -> list[str]:
        return [name for name, _ in _split(batch) if name not in self.names]

    def effect(self, x: np.ndarray, batch: np.ndarray) -> np.ndarray:
        """What to subtract from the components ``x``."""
        effect = np.zeros_like(x)
        for name, rows in _split(batch):
            if name in self.names:
                effect[rows] = self._effect(x[rows], self.names.index(name))
        return effect

    def _with_batch(self, name: str, x: np.ndarray) -> Self:
        """With one more batch, the last, whose rows are ``x``. The others stay where they are."""
        x = x.astype(np.float32)
        usual = self.sizes.sum(axis=0) / self.sizes.sum()
        offset = _offset(x, self.centers)
        reached = self.centers[_nearest(x - offset, self.centers)].var(axis=0).sum()
        # Balancing would spread a batch of a few clusters over all of them.
        is_whole = reached > _WHOLE * usual @ np.sum((self.centers - usual @ self.centers) ** 2, 1)
        corrected, factors = x - offset, np.ones(len(usual), dtype=np.float32)
        for _ in range(_ROUNDS if is_whole else 1):
            kernel = _kernel(corrected, self.centers)
            for _ in range(_BALANCING_STEPS if is_whole else 1):
                memberships = normalize(kernel * factors, "l1")
                factors = _rebalanced(factors, usual * len(x), memberships.sum(axis=0))
            sizes = memberships.sum(axis=0)
            shifts = _shrunk(memberships.T @ x - sizes[:, None] * self.centers, sizes)
            corrected = x - memberships @ shifts
        return replace(
            self,
            names=[*self.names, name],
            sizes=np.vstack([self.sizes, sizes]),
            shifts=np.vstack([self.shifts, shifts[None]]),
        )

    def _effect(self, x: np.ndarray, batch: int) -> np.ndarray:
        """What to subtract from rows of one batch, by the parts of clusters that they lie near."""
        shifts, sizes = self.shifts[batch].astype(x.dtype), self.sizes[batch]
        origin = (sizes @ shifts / max(sizes.sum(), _TINY)).astype(x.dtype)
        cosines = normalize(x - origin) @ normalize(self.centers + shifts - origin).T
        prior = np.log(sizes + _TINY).astype(x.dtype)
        return softmax(2 * cosines / _SOFTNESS + prior, axis=1) @ shifts


def _split(batch: np.ndarray) -> list[tuple[str, np.ndarray]]:
    [labels] = batch_columns(batch, [""])
    return split_levels(labels)


def _offset(x: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """The one shift that brings a batch's rows nearest to the centres.

    The batch's mean is that only if it has all the clusters in their usual shares. A batch of one
    cluster fits any other as well, so unless the mean leads to a better fit, no shift is the start.
    """
    fits = []
    for offset in np.zeros_like(x[0]), x.mean(axis=0):
        for _ in range(_ROUNDS):
            residuals = x - centers[_nearest(x - offset, centers)]
            offset = residuals.mean(axis=0)
        fits.append((residuals.var(axis=0).sum(), offset))
    (near_cost, near), (far_cost, far) = sorted(fits, key=lambda fit: np.linalg.norm(fit[1]))
    return far if far_cost < _CLEARLY_BETTER * near_cost else near


def _nearest(x: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return np.argmin(np.sum(centers**2, axis=1) - 2 * x @ centers.T, axis=1)


def _kernel(x: np.ndarray, centers: np.ndarray) -> np.ndarray:
    cosines = _unit(x) @ _unit(centers).T
    cosines -= 1
    cosines *= 2 / _SOFTNESS
    return np.exp(cosines, out=cosines)


def _unit(x: np.ndarray) -> np.ndarray:
    """scikit-learn's ``normalize`` takes longer to check a small batch than to scale it."""
    return x / np.maximum(np.sqrt(np.einsum("ij,ij->i", x, x)), _TINY)[:, None]


def _rebalanced(factors: np.ndarray, expected: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """A step towards Harmony's (expected / observed) ** theta, damped so as not to oscillate."""
    wanted = ((expected + 1) / (observed + 1)) ** _DIVERSITY
    return (factors**_DIVERSITY * wanted) ** (1 / (1 + _DIVERSITY))


def _shrunk(excess: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each part's mean ``excess``, drawn to its batch's usual one where the part has few rows."""
    usual = excess.sum(axis=-2, keepdims=True) / (sizes.sum(axis=-1)[..., None, None] + _TINY)
    return (excess + _RIDGE * usual) / (sizes[..., None] + _RIDGE)
