"""How a model of format version 3 estimates the shift of a new batch.

Saved models run through this code, so what it computes never changes.
"""

import numpy as np
from scipy.special import softmax

from .._numerics.kmeans import center_costs
from ..preprocessing._batches.harmony import Harmony
from ..preprocessing._batches.offsets import Offsets

_SAME_CLUSTERS = 0.75  # a batch with a higher overlap is shifted by its mean, and others by ICP
_OWN_CLUSTERS = 0.1  # a batch with a lower overlap is not shifted far
_MAX_GROWTH = 2  # "far" is this many times the longest shift of the fit
_STANDARD_ERRORS = 3
_ICP_STEPS = 5
_EFFECT_VARIANCES = np.r_[0, np.logspace(-3, 2, 11)]  # multiples of the rows' mean variance
_COMPOSITION_VARIANCES = np.r_[0, np.logspace(-2, 0, 5)]  # multiples of that between clusters
_TINY = 1e-9


class Version3Offsets(Offsets):
    """Offsets that shift a new batch by its shrunken mean, or by iterated closest points (ICP)."""

    def estimate_shift(self, x: np.ndarray, reference: Harmony) -> np.ndarray:
        """Estimate the shift of a new batch whose rows are ``x``."""
        overlap = self._overlap(x)
        rotated = (x - self.center) @ self.axes
        if overlap > _SAME_CLUSTERS:
            between = np.maximum(self.variances - np.median(self.variances), 0)
            compositions = [multiple * between for multiple in _COMPOSITION_VARIANCES]
            shift = self._shrink(rotated.mean(axis=0), len(x), compositions)
        else:
            shift = np.zeros(x.shape[1])
            for _ in range(_ICP_STEPS):
                moved = rotated - shift
                nearest = center_costs(moved, reference.means).argmin(axis=1)
                step = np.mean(moved - reference.means[nearest], axis=0)
                shift += self._shrink(step, len(x), [np.zeros_like(step)])
        if overlap <= _OWN_CLUSTERS and np.linalg.norm(shift) > _MAX_GROWTH * self.longest:
            return np.zeros_like(shift)
        return shift @ self.axes.T

    def _overlap(self, x: np.ndarray) -> float:
        """Regress the batch's covariance on that of the fit, each less its spherical part."""
        n_rows, n_dims = x.shape
        residuals = x - x.mean(axis=0)
        own, rest = residuals.T @ residuals / n_rows, (self.axes * self.variances) @ self.axes.T
        squares, trace = np.vdot(rest, rest), np.trace(rest)
        shared = np.vdot(own, rest) - np.trace(own) * trace / n_dims
        structure = max(squares - trace**2 / n_dims - (trace**2 + squares) / self.n_rows, 0)
        error = _STANDARD_ERRORS * 2 * trace**2 / n_dims / np.sqrt(n_rows * self.n_rows)
        return float(np.clip((shared + error) / (structure + error), 0, 1)) if error else 1.0

    def _shrink(
        self, difference: np.ndarray, n_rows: int, compositions: list[np.ndarray]
    ) -> np.ndarray:
        """Compute the posterior mean of the effect in a sum of effect, composition and noise."""
        effects = np.repeat(_EFFECT_VARIANCES * self.variances.mean(), len(compositions))[:, None]
        others = np.tile(compositions, (len(_EFFECT_VARIANCES), 1)) + self.variances / n_rows
        totals = effects + others
        likelihoods = -0.5 * np.sum(np.log(totals) + difference**2 / totals, axis=1)
        posterior = softmax(likelihoods + np.log(softmax(likelihoods) + _TINY))
        return difference * (posterior @ (effects / totals))
