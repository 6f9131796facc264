"""How coarse a view's values are, and the noise that would smooth their steps away."""

import numpy as np

from .._data import View
from ._matrices import dense
from ._projection import Scaler, read_sample

_ROWS = 1000
_MAX_WIDTH = 1000  # a component of more features has no steps left
_MAX_DITHERED_WIDTH = 64
_FEW_VALUES = 12  # as in a flag, a rating from 0 to 10 with gaps, or a month
_BLUR = 0.5  # of a step: two Gaussians of this deviation, a step apart, have one mode


def blur(scaler: Scaler, view: View, rng: np.random.Generator) -> np.ndarray:
    """Draw noise to add to the components of the rows that are present.

    Low counts and categories lie on a lattice, whose points would pass for clusters. Features that
    are continuous have almost no step, and get almost no noise.
    """
    n_rows = int(view.present.sum())
    matrix = dithering_matrix(scaler, view, _MAX_WIDTH)
    if matrix is None:
        return np.zeros((n_rows, *scaler.shape))
    return rng.standard_normal((n_rows, len(matrix))) @ matrix


def dithering_matrix(
    scaler: Scaler, view: View, max_width: int = _MAX_DITHERED_WIDTH
) -> np.ndarray | None:
    """Give the matrix that turns standard normal rows into that noise; None for a wide view."""
    axes = scaler.components
    if axes is None or len(axes) > max_width or view.present.sum() < 2:
        return None
    x = _features(scaler, view, np.random.default_rng(0))
    deviations = np.array([_deviation(column[~np.isnan(column)]) for column in x.T])
    return np.asarray(np.linalg.qr(deviations[:, None] * axes * scaler.gain, mode="r"), np.float32)


def is_coarse(scaler: Scaler, view: View) -> bool:
    """Whether every feature has only a few values, so that rows can be equal by chance."""
    if scaler.components is None or len(scaler.components) > _MAX_WIDTH:
        return False
    features = _features(scaler, view, np.random.default_rng(0))
    return all(len(np.unique(column)) <= _FEW_VALUES for column in features.T)


def _features(scaler: Scaler, view: View, rng: np.random.Generator) -> np.ndarray:
    """Those of some rows, before they are projected."""
    few = view.take(rng.permutation(np.flatnonzero(view.present))[:_ROWS])
    x = scaler.kind(read_sample(few, rng), np.float64)
    return dense(x if scaler.support is None else x[:, scaler.support])


def _deviation(values: np.ndarray) -> float:
    """By the typical step to the nearest other value; a rare value must not swamp its feature."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 2:
        return 0.0
    gaps = np.r_[np.inf, np.diff(levels), np.inf]
    steps = np.minimum(gaps[:-1], gaps[1:]) * (counts > 1)
    return min(_BLUR * np.average(steps**2, weights=counts) ** 0.5, values.std())
