"""What a kind of view must say about itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Weighting = tuple[np.ndarray, np.ndarray | None]  # each feature's weight, and its bounds if any


@dataclass(frozen=True)
class Kind:
    """How views of one kind become features. Saved models refer to it by ``name``."""

    name: str
    transform: Callable[[Any], Any]  # raw rows to a new float64 matrix of features
    weigh: Callable[[Any, tuple[int, ...]], Weighting]  # from features, and a sample's raw shape
    width: Callable[[tuple[int, ...]], int] = math.prod  # of the features, from that shape
    is_sparse: bool = False  # whether ``transform`` gives a sparse matrix
    unit_rows: bool = False  # whether weighted rows are L2-normalised
