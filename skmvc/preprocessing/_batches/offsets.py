"""The first step of batch correction: one shift for each batch.

Harmony can join only batches that already overlap, so this step comes before it. Centring each
batch would be enough if all batches held the same clusters in the same proportions. They often do
not, so the shifts come from a mixture in which each batch has proportions of its own.

One case is left open by any likelihood: a batch that holds a single class of its own fits as well
when it is shifted onto another class. The batch's covariance, which no shift changes, settles
that. See ``covariance_overlap``.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..._numerics.kmeans import group_means
from .harmony import Harmony
from .levels import rows_by_code, sample_levels_evenly
from .mixture import fit_shifted_mixture, regress, soft_assign

# The mixture is fitted to a sample of the rows, along its leading principal axes.
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_LEVEL = 2000, 20
_MIXTURE_DIMS = 16

# A batch whose covariance overlap is under this share of the highest may hold other classes. It is
# shifted only if its shift is at most _MAX_GROWTH times the longest among the typical batches.
_TYPICAL_OVERLAP = 0.5
_MAX_GROWTH = 2

_STANDARD_ERRORS = 3
_BACKFITTING_SWEEPS = 20
_NEW_BATCH_STEPS = 10
_RANK_TOLERANCE = 1e-6  # of the largest variance
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Offsets:
    """The shift of each level, and the covariance of the rows within levels.

    The levels of all batch columns are numbered together, here and in ``Harmony``. ``codes`` has
    shape (n_rows, n_columns), and holds each row's level in each column.
    """

    shifts: np.ndarray  # (n_levels, n_dims)
    center: np.ndarray  # the mean of the shifted rows
    axes: np.ndarray  # (n_dims, n_dims): the principal axes within batches, as columns
    variances: np.ndarray  # along those axes
    n_rows: int
    longest: float  # the length of the longest shift of the fit

    @classmethod
    def fit(
        cls, x: np.ndarray, codes: np.ndarray, rng: np.random.Generator
    ) -> tuple[Self, np.ndarray]:
        """Fit the shifts, and return them with each level's ``covariance_overlap``.

        Several batch columns are fitted in turn, each to the rows less the other columns' shifts.
        """
        x = x.astype(np.float64)
        shifts, residuals = _fit_additive_means(x, codes)
        overlaps = np.empty(len(shifts))
        for c, column in enumerate(codes.T):
            levels, own_codes = np.unique(column, return_inverse=True)
            other_shifts = shifts[np.delete(codes, c, axis=1)].sum(axis=1)
            shifts[levels], overlaps[levels] = _fit_column(x - other_shifts, own_codes, rng)

        variances, axes = np.linalg.eigh(residuals.T @ residuals / len(x))
        variances = np.maximum(variances, _RANK_TOLERANCE * max(variances[-1], _RANK_TOLERANCE))
        center = x.mean(axis=0) - np.bincount(codes.ravel()) @ shifts / len(x)
        longest = float(np.linalg.norm(shifts, axis=1).max())
        return cls(shifts, center, axes, variances, len(x), longest), overlaps

    def with_level(self, x: np.ndarray, reference: Harmony) -> Self:
        """Return a copy with one more level, the last, whose rows are ``x``."""
        return replace(self, shifts=np.vstack([self.shifts, self.estimate_shift(x, reference)]))

    def estimate_shift(self, x: np.ndarray, reference: Harmony) -> np.ndarray:
        """Estimate the shift of a new batch whose rows are ``x``.

        The rows of the fit are not kept, so Harmony's clusters stand for them. As in the fit, EM
        starts both from no shift and from the batch's mean, and the higher evidence wins.
        """
        residuals = x - x.mean(axis=0)
        scatter = self.n_rows * (self.axes * self.variances) @ self.axes.T
        overlap = covariance_overlap(residuals.T @ residuals, len(x), scatter, self.n_rows)
        max_length = np.inf if overlap >= _TYPICAL_OVERLAP else _MAX_GROWTH * self.longest

        spreads = np.sqrt(reference.variances)
        whitened, means = (x - self.center) @ self.axes / spreads, reference.means / spreads
        best, best_evidence = np.zeros(x.shape[1]), -np.inf
        for start in np.zeros(x.shape[1]), whitened.mean(axis=0):
            whitened_shift, evidence = _fit_new_shift(whitened, means, reference.sizes, start)
            shift = (whitened_shift * spreads) @ self.axes.T
            if evidence > best_evidence and np.linalg.norm(shift) <= max_length:
                best, best_evidence = shift, evidence
        return best

    @property
    def effect_variances(self) -> np.ndarray:
        """The mean square of each level's shift."""
        return np.mean(self.shifts**2, axis=1)

    def effect(self, codes: np.ndarray) -> np.ndarray:
        """Compute what to subtract from each row. The code -1 stands for no shift."""
        return self._shifts_and_zero[codes].sum(axis=1)

    @cached_property
    def _shifts_and_zero(self) -> np.ndarray:
        """The shifts with a last row of zeros, which the code -1 indexes."""
        return np.pad(self.shifts, [(0, 1), (0, 0)])


def covariance_overlap(own: np.ndarray, n_own: int, rest: np.ndarray, n_rest: int) -> float:
    """Measure how much of the other rows' structure a batch shows, from two scatter matrices.

    Both are scaled to a trace of 1, and their spherical parts are removed. The result is the slope
    of the batch's matrix on that of the rest, between 0 and 1. It is near 1 for the same classes,
    and near 0 for a single class or for other ones. Its sampling error is added to both sides of
    the ratio, so it tends to 1 where the other rows have no more structure than chance gives.
    """
    if min(np.trace(own), np.trace(rest)) < _TINY:
        return 1.0
    own, rest, n_dims = own / np.trace(own), rest / np.trace(rest), len(own)
    squares = np.vdot(rest, rest)
    shared = np.vdot(own, rest) - 1 / n_dims
    structure = max(squares - 1 / n_dims - (1 + squares) / n_rest, 0)
    error = _STANDARD_ERRORS * 2 / n_dims / np.sqrt(n_own * n_rest)
    return float(np.clip((shared + error) / (structure + error), 0, 1))


def _fit_additive_means(x: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Regress the rows on all batch columns by backfitting: each level's term, and residuals."""
    n_levels = codes.max() + 1
    means, residuals = np.zeros((n_levels, x.shape[1])), x - x.mean(axis=0)
    for _ in range(_BACKFITTING_SWEEPS if codes.shape[1] > 1 else 1):
        for column in codes.T:
            step = group_means(residuals, column, n_levels)
            means += step
            residuals -= step[column]
    return means, residuals


def _fit_column(
    x: np.ndarray, codes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the shifts and the ``covariance_overlap`` of one column's levels."""
    sizes = np.bincount(codes)
    sample = sample_levels_evenly(
        codes, max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_LEVEL * len(sizes)), rng
    )
    x = x - x[sample].mean(axis=0)
    _, axes = np.linalg.eigh(x[sample].T @ x[sample])
    leading = x @ axes[:, -_MIXTURE_DIMS:]

    # Any two clusters differ by some shift, so a shift that joins a single pair saves one mean and
    # costs about as much. Break that tie by the covariances: a shift costs as much as a mean if a
    # batch has nothing in common with the rest, and half as much if all batches vary alike.
    overlaps = _covariance_overlaps(x[sample], codes[sample])
    mixture = fit_shifted_mixture(leading[sample], codes[sample], 1 - overlaps.min() / 2, rng)

    memberships, _ = mixture.expect(leading, codes)
    regression = regress(x, codes, memberships, mixture.shift_variances)
    shifts = _drop_implausible_shifts(regression.shifts, sizes, overlaps)
    return shifts, overlaps


def _covariance_overlaps(x: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Compute each level's ``covariance_overlap`` with all the other levels."""
    residuals = x - group_means(x, codes)[codes]
    scatter = residuals.T @ residuals
    overlaps = []
    for _, rows in rows_by_code(codes):
        own = residuals[rows].T @ residuals[rows]
        overlaps.append(covariance_overlap(own, len(rows), scatter - own, len(x) - len(rows)))
    return np.array(overlaps)


def _drop_implausible_shifts(
    shifts: np.ndarray, sizes: np.ndarray, overlaps: np.ndarray
) -> np.ndarray:
    """Centre the shifts on the typical batches, and zero those that are far longer than theirs.

    It takes two typical batches to show how long a shift usually is. With fewer, all shifts stay.
    """
    is_typical = overlaps >= _TYPICAL_OVERLAP * overlaps.max()
    if is_typical.sum() < 2:
        is_typical[:] = True
    shifts = shifts - np.average(shifts[is_typical], axis=0, weights=sizes[is_typical])
    lengths = np.linalg.norm(shifts, axis=1)
    shifts[lengths > _MAX_GROWTH * lengths[is_typical].max()] = 0
    return shifts


def _fit_new_shift(
    x: np.ndarray, means: np.ndarray, sizes: np.ndarray, shift: np.ndarray
) -> tuple[np.ndarray, float]:
    """Fit one batch's shift and proportions to fixed Gaussians of unit variance, by EM.

    Returns the shift and its log evidence. With one batch, the estimated prior of the shift has a
    closed form, which is the positive-part James-Stein estimator.
    """
    n_rows, n_dims = x.shape
    pooled = (sizes + _TINY) / sizes.sum()
    proportions = pooled
    for _ in range(_NEW_BATCH_STEPS):
        memberships, log_likelihood = soft_assign(x - shift, means, np.log(proportions))
        counts = memberships.sum(axis=0)
        proportions = (counts + len(means) * pooled) / (n_rows + len(means))
        difference = x.mean(axis=0) - counts @ means / n_rows
        signal_to_noise = max(n_rows * np.mean(difference**2), 1)
        shift = (1 - 1 / signal_to_noise) * difference
    return shift, log_likelihood - n_dims / 2 * np.log(signal_to_noise)
