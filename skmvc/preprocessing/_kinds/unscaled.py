"""The two scalings that are never guessed: none at all, and the paper's [0, 1]."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from ..._data import View
from .._matrices import as_floats, by_column, dense, mostly_zero, reciprocal, stored
from .base import Form, Kind


@dataclass(frozen=True, eq=False)
class Unscaled(Kind):
    """The values as they are."""

    name: ClassVar[str | None] = None
    forms: ClassVar[set[Form]] = {"numbers", "images", "encodings"}
    keeps_scale = True

    is_sparse: bool

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        return cls(mostly_zero(rows))

    def __call__(self, block: Any, dtype: DTypeLike) -> Any:
        return as_floats(block, dtype, self.is_sparse)

    def width(self, shape: tuple[int, ...]) -> int | None:
        return math.prod(shape)


@dataclass(frozen=True, eq=False)
class UnitRange(Kind):
    """Each column, or all pixels together, mapped to [0, 1], unless the view lies there already."""

    name: ClassVar[str | None] = "unit"
    forms: ClassVar[set[Form]] = {"numbers", "images", "encodings"}
    keeps_scale = True

    low: np.ndarray
    weights: np.ndarray
    is_sparse: bool

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        x = as_floats(rows, as_sparse=mostly_zero(rows))
        if isinstance(x, np.ndarray):
            limits = np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)
        else:
            limits = x.nanmin(axis=0), x.nanmax(axis=0)
        low, high = (np.nan_to_num(dense(limit).ravel()) for limit in limits)
        if low.min() >= 0 and high.max() <= 1:
            low[:], high[:] = 0, 1
        elif len(view.sample_shape) > 1:
            low[:], high[:] = low.min(), high.max()
        weights = reciprocal(high - low)
        return cls(low, weights, mostly_zero(rows) and not np.any(low * weights))

    def __call__(self, block: Any, dtype: DTypeLike) -> Any:
        x = as_floats(block, dtype, self.is_sparse)
        values = stored(x)
        values -= by_column(x, self.low)
        values *= by_column(x, self.weights)
        return x

    def width(self, shape: tuple[int, ...]) -> int | None:
        width = math.prod(shape)
        return width if self.low.shape == self.weights.shape == (width,) else None
