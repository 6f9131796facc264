"""Non-negative features, such as counts and histograms: square roots, standardised."""

from typing import Any

import numpy as np

from .kind import Kind
from .matrices import as_floats, signed_root
from .plain import standardize


def _transform(block: Any) -> np.ndarray:
    return signed_root(as_floats(block))


ROOT = Kind("root", _transform, standardize)
