"""Dithering: noise that fills the steps between discrete values.

Flags, categories and low counts lie on a lattice, whose points would pass for clusters. Continuous
features have almost no steps, and get almost no noise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._data import View
from .._numerics.separation import step_deviations
from ._kinds.documents import Documents
from ._matrices import column_moments, dense, reciprocal
from ._projection import Scaler, read_sample

_ROWS = 1000
_MAX_MILD_WIDTH = 64  # in a wider view, no single feature's steps can shape a cluster
_FEW_VALUES = 12  # as in a flag, a month, or a rating from 0 to 10 with missing values


@dataclass(frozen=True, eq=False)
class Dithering:
    """The noise for one view, as matrices that map standard normal rows to its components."""

    full: np.ndarray  # fills every step, so that rows do not stand apart by one rare feature
    mild: np.ndarray  # is never wider than the feature itself, so a rare flag still counts
    is_wide: bool  # whether the view has so many features that the mild noise is negligible
    is_coarse: bool  # whether every feature has so few values that rows can be equal by chance

    @classmethod
    def fit(cls, scaler: Scaler, view: View) -> Self | None:
        """Measure the steps of the scaler's features; None if it does not project them."""
        if scaler.components is None or not view.present.any():
            return None
        rng = np.random.default_rng(0)
        few = view.take(rng.permutation(np.flatnonzero(view.present))[:_ROWS])
        rows = read_sample(few, rng)
        support = slice(None) if scaler.support is None else scaler.support
        x = scaler.kind(rows, np.float64)[:, support]
        x = dense(x) if x.shape[1] <= _ROWS else x
        axes = scaler.components * scaler.gain
        deviations = step_deviations(x)
        if isinstance(scaler.kind, Documents):  # its steps are words, which the topics have mixed
            shuffled = scaler.kind.with_shuffled_words(rows, rng)[:, support]
            mild = _noise_of_words(x @ axes, shuffled @ axes)
        else:
            mild = _root(np.minimum(deviations, column_moments(x)[1])[:, None] * axes)
        is_coarse = x.shape[1] <= _ROWS and all(len(np.unique(c)) <= _FEW_VALUES for c in x.T)
        return cls(_root(deviations[:, None] * axes), mild, x.shape[1] > _MAX_MILD_WIDTH, is_coarse)


def _noise_of_words(components: np.ndarray, shuffled: np.ndarray) -> np.ndarray:
    """Give noise like that of texts with shuffled words, which fills the step of any one word.

    Along each component it shrinks to the share of the variance that chance explains. The rest
    comes from words that occur together, which make real topics.
    """
    share = np.minimum(shuffled.var(axis=0) * reciprocal(components.var(axis=0)), 1)
    return _root(share * (shuffled - shuffled.mean(axis=0)) / np.sqrt(len(shuffled)))


def _root(matrix: np.ndarray) -> np.ndarray:
    """Give a small matrix that makes noise of the same covariance as this one does."""
    return np.asarray(np.linalg.qr(matrix, mode="r"), np.float32)


def draw_noise(matrix: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the noise for so many rows, from one of a ``Dithering``'s matrices."""
    matrix = matrix[matrix.any(axis=1)]  # continuous features have no steps to fill
    return rng.standard_normal((n_rows, len(matrix)), np.float32) @ matrix
