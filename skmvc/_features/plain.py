"""Plain features, ready-made components and raw pixels: winsorised and standardised."""

import numpy as np

from .kind import Kind, Weighting
from .matrices import as_floats, reciprocal, winsorize


def standardize(x: np.ndarray, shape: tuple[int, ...]) -> Weighting:
    bounds, spread = winsorize(x)
    if len(shape) > 1:  # pixels share a unit
        spread[:] = np.linalg.norm(spread)
    elif _are_components(spread[spread > 0]):
        spread = np.sqrt(spread)
    return reciprocal(spread), bounds


def _are_components(spread: np.ndarray) -> bool:
    """Whether columns come in falling spread, like a PCA's: standardising would bury the first."""
    ranks = np.argsort(-spread)
    return len(ranks) >= 8 and np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] > 0.95


PLAIN = Kind("plain", as_floats, standardize)
