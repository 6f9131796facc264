"""The kinds there are, and telling a view's kind from its values."""

import numpy as np

from .._data import View
from .image import IMAGE
from .kind import Kind
from .matrices import inner_range, mostly_zero
from .plain import PLAIN
from .root import ROOT
from .text import TEXT

KINDS = {kind.name: kind for kind in (PLAIN, ROOT, TEXT, IMAGE)}

_MIN_TEXT_WIDTH = 32


def recognize_kind(x: np.ndarray, view: View, projection_dim: int | None) -> Kind:
    if len(view.sample_shape) > 1:
        return PLAIN if projection_dim is None else IMAGE
    low, high = inner_range(x)
    varying = x[:, (low < high) | (low == 0) & x.any(axis=0)]
    if varying.shape[1] >= _MIN_TEXT_WIDTH and mostly_zero(varying):
        return TEXT
    return ROOT if np.all(low[low < high] >= 0) else PLAIN
