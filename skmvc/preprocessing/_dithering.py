"""Dithering: noise that fills the steps between discrete values.

Flags, categories and low counts lie on a lattice, whose points would pass for clusters. Continuous
features have almost no steps, and get almost no noise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._data import View
from .._numerics.separation import step_deviations
from ._matrices import column_moments, dense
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
        x = scaler.kind(read_sample(few, rng), np.float64)
        x = x if scaler.support is None else x[:, scaler.support]
        x = dense(x) if x.shape[1] <= _ROWS else x
        axes = scaler.components * scaler.gain

        def projected(deviations: np.ndarray) -> np.ndarray:
            return np.asarray(np.linalg.qr(deviations[:, None] * axes, mode="r"), np.float32)

        deviations = step_deviations(x)
        mild = np.minimum(deviations, column_moments(x)[1])
        is_coarse = x.shape[1] <= _ROWS and all(len(np.unique(c)) <= _FEW_VALUES for c in x.T)
        return cls(projected(deviations), projected(mild), x.shape[1] > _MAX_MILD_WIDTH, is_coarse)


def draw_noise(matrix: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the noise for so many rows, from one of a ``Dithering``'s matrices."""
    matrix = matrix[matrix.any(axis=1)]  # continuous features have no steps to fill
    return rng.standard_normal((n_rows, len(matrix)), np.float32) @ matrix
