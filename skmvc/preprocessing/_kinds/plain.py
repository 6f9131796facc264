"""Numbers that are scaled column by column: plain and non-negative features, and embeddings.

Series of several channels, each in a unit of its own.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from ..._data import View, affordable_rows, read_numbers
from .._matrices import (
    as_floats,
    by_column,
    column_moments,
    inner_range,
    mostly_zero,
    reciprocal,
    signed_root,
    stored,
    thinned,
    winsorize,
)
from .base import Form, Kind
from .missing_codes import find_sentinels

_ROWS_FOR_SPREAD = 3000  # a spread is then known to about 1%
# Wider views of mostly zeros stay sparse, at the price of not being clipped.
_MAX_DENSE_WIDTH = 2000
# A flag is a category of two levels, so it is spaced as one-hot rows are. Standardised, a rare
# flag would outweigh every number.
_FLAG_GAP = math.sqrt(2)
# Many columns of similar spread share a unit, as genes, bins and neurons do. There a spread says
# how much a column holds, and standardising would lift the noise of the flat ones.
_MIN_SHARED_WIDTH, _MAX_SHARED_RATIO = 40, 6.5  # of the upper and lower deciles of the spreads
_SKEW = 0.25  # a second root must take off this much skewness, which is beyond chance
_MAX_SHARED_SPREAD = 3  # times the median, so that a stray column in another unit cannot take over

_ROWS = 20, 200
_OTHER_UNIT = 10  # the ratio of two channels' ranges; the rows of a picture differ by less


@dataclass(frozen=True, eq=False)
class Plain(Kind):
    """Measurements in any units: winsorised, and standardised unless they share a unit."""

    name: ClassVar[str | None] = "plain"
    forms: ClassVar[set[Form]] = {"numbers", "images", "encodings"}

    weights: np.ndarray
    bounds: np.ndarray | None = None
    rooted: np.ndarray | None = None  # how many times each column's square root is taken
    sentinels: np.ndarray | None = None  # each column's code for a gap; NaN where it has none
    is_sparse: bool = False

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        if view.width > _MAX_DENSE_WIDTH and mostly_zero(rows):
            x = as_floats(rows, stay_sparse=True)
            rooted = cls.choose_roots(x)
            _take_roots(x, rooted)
            weights = cls.weigh(column_moments(x)[1], view.sample_shape)
            return cls(weights, rooted=rooted, is_sparse=True)
        return cls.fit_dense(as_floats(thinned(rows, _ROWS_FOR_SPREAD)), view.sample_shape)

    @classmethod
    def fit_dense(cls, x: np.ndarray, shape: tuple[int, ...]) -> Self:
        """Fit to a float matrix, which is overwritten."""
        sentinels = find_sentinels(x)
        _blank(x, sentinels)
        rooted = cls.choose_roots(x)
        _take_roots(x, rooted)
        bounds, spread = winsorize(x)
        flags = are_flags(x) & (spread > 0)
        spread[flags] = (np.nanmax(x[:, flags], 0) - np.nanmin(x[:, flags], 0)) / _FLAG_GAP
        return cls(cls.weigh(spread, shape), bounds, rooted, sentinels)

    @staticmethod
    def choose_roots(x: Any) -> np.ndarray | None:
        return None

    @staticmethod
    def weigh(spread: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        if len(shape) > 1:  # pixels
            return reciprocal(np.full_like(spread, np.linalg.norm(spread)))
        return _in_one_unit(spread) if _share_a_unit(spread[spread > 0]) else reciprocal(spread)

    @property
    def gap_codes(self) -> dict[int, float]:
        """The columns in which a code is read as a gap, and their codes."""
        codes = [] if self.sentinels is None else self.sentinels.tolist()
        return {column: code for column, code in enumerate(codes) if not math.isnan(code)}

    def __call__(self, block: Any, dtype: DTypeLike) -> Any:
        x = as_floats(block, dtype, self.is_sparse)
        _blank(x, self.sentinels)
        _take_roots(x, self.rooted)
        values = stored(x)
        if self.bounds is not None:
            low, high = (by_column(x, bound) for bound in self.bounds)
            np.minimum(np.maximum(values, low, out=values), high, out=values)  # np.clip is slower
        values *= by_column(x, self.weights)
        return x

    def width(self, shape: tuple[int, ...]) -> int | None:
        width = math.prod(shape)
        bounds: Any = [] if self.bounds is None else self.bounds
        arrays = [self.weights, self.rooted, self.sentinels, *bounds]
        return width if all(a is None or a.shape == (width,) for a in arrays) else None


class NonNegative(Plain):
    """Amounts and histograms, which vary more where they are large: roots, then as plain."""

    name: ClassVar[str | None] = "nonnegative"
    forms: ClassVar[set[Form]] = {"numbers"}

    @staticmethod
    def choose_roots(x: Any) -> np.ndarray | None:
        twice = x.shape[1] < _MIN_SHARED_WIDTH and np.mean(need_second_root(x)) > 1 / 2
        return np.full(x.shape[1], 1 + twice)


class Embedding(Plain):
    """Coordinates in one unit, such as principal components, which are never standardised."""

    name: ClassVar[str | None] = "embedding"
    forms: ClassVar[set[Form]] = {"numbers", "encodings"}

    @staticmethod
    def weigh(spread: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return _in_one_unit(spread) if spread.any() else spread


def need_second_root(x: np.ndarray) -> np.ndarray:
    """Which columns are positive, and so skewed that a fourth root is more even than a square root.

    Incomes and spending are. A logarithm would do too, but for a zero among new samples.
    """
    roots = np.sqrt(np.abs(x))
    return (inner_range(x)[0] > 0) & (_skewness(roots) > np.abs(_skewness(np.sqrt(roots))) + _SKEW)


def _skewness(x: np.ndarray) -> np.ndarray:
    mean, spread = column_moments(x)
    return column_moments(((x - mean) * reciprocal(spread)) ** 3)[0]


def are_flags(x: np.ndarray) -> np.ndarray:
    """Which columns hold at most two values."""
    low, high = np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)
    return ~np.any((low < x) & (x < high), axis=0)


def _share_a_unit(spread: np.ndarray) -> bool:
    if len(spread) < _MIN_SHARED_WIDTH:
        return False
    low, high = np.quantile(spread, [0.1, 0.9])
    return bool(high < _MAX_SHARED_RATIO * low)


def _in_one_unit(spread: np.ndarray) -> np.ndarray:
    """Weights that keep the ratios of the spreads, and bring the median one to 1."""
    return (spread > 0) / np.maximum(np.median(spread[spread > 0]), spread / _MAX_SHARED_SPREAD)


def _blank(x: Any, sentinels: np.ndarray | None) -> None:
    if sentinels is not None:
        stored(x)[stored(x) == by_column(x, sentinels)] = np.nan


def _take_roots(x: Any, rooted: np.ndarray | None) -> None:
    if rooted is None:
        return
    values = stored(x)
    for times in range(min(int(rooted.max(initial=0)), 2)):
        if np.all(rooted > times):
            signed_root(values)
        else:
            np.copyto(values, signed_root(values.copy()), where=by_column(x, rooted) > times)


class Series(Plain):
    """Samples of shape (time, channel) or (channel, time), with each channel standardised.

    The shorter axis is taken for the channels.
    """

    name: ClassVar[str | None] = "series"
    forms: ClassVar[set[Form]] = {"numbers", "images"}
    flattens_images = True

    @staticmethod
    def weigh(spread: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        times = tuple(np.delete(np.arange(len(shape)), np.argmin(shape)))
        variances = np.mean(spread.reshape(shape) ** 2, axis=times, keepdims=True)
        return reciprocal(np.broadcast_to(np.sqrt(variances), shape).ravel())


def has_channel_units(view: View) -> bool:
    """Whether a view in the shape of grey images has channels whose ranges are far apart."""
    shape, rows = view.sample_shape, np.flatnonzero(view.present)
    if len(shape) != 2 or shape[0] == shape[1]:
        return False
    rows = rows[:: max(1, len(rows) // affordable_rows(view, *_ROWS))]
    x = read_numbers(view.take(rows)).reshape(-1, *shape)
    channels = np.moveaxis(x, 1 + np.argmin(shape), 0).reshape(min(shape), -1)
    channels = channels[~np.isnan(channels).all(axis=1)]
    low, lower, upper, high = np.nanquantile(channels, [0.01, 0.25, 0.75, 0.99], axis=1)
    low, high = low[lower < upper], high[lower < upper]  # a picture's margins hardly vary
    return len(low) > 1 and bool(
        low.max() > high.min() or np.max(high - low) > _OTHER_UNIT * np.min(high - low)
    )
