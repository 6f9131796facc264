"""Numbers that are scaled column by column: measurements, amounts, embeddings and series."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from ..._data import View, affordable_rows, read_numbers
from ..._numerics.kmeans import group_means
from ..._numerics.separation import MIN_MARGIN, separated_groups, step_deviations
from .._matrices import (
    as_floats,
    by_column,
    clip_outliers,
    column_moments,
    inner_range,
    mostly_zero,
    reciprocal,
    rounded_outward,
    signed_root,
    stored,
    thinned,
)
from .base import Form, Kind
from .missing_codes import codes_by_column, find_codes

_ROWS_FOR_SPREAD = 3000  # a spread is then known to about 1%
# Wider views of mostly zeros stay sparse, at the price of not being clipped.
_MAX_DENSE_WIDTH = 2000
# A flag is a category of two levels, so they lie as far apart as one-hot rows do. Standardised, a
# rare flag would outweigh every number.
_FLAG_DISTANCE = math.sqrt(2)
# Many columns of similar spread share a unit, as genes, bins and neurons do. There a spread says
# how much a column holds, and standardising would magnify the noise of the flat ones.
_MIN_SHARED_WIDTH = 40
_MAX_SHARED_RATIO = 6.5  # of the upper and lower deciles of the spreads
_MAX_SHARED_SPREAD = 3  # times the median, so that a stray column in another unit cannot take over
_MAX_MAGNIFICATION = 5  # of a column that separates groups, which would else hide all the others
_MIN_SKEWNESS_GAIN = 0.25  # of a second root; that is beyond chance

_CHANNEL_ROWS = 20, 200  # the fewest and the most samples that are looked at
_OTHER_UNIT = 10  # the ratio of two channels' ranges; the rows of a picture differ by less


@dataclass(frozen=True, eq=False)
class Plain(Kind):
    """Measurements in any units, with outliers clipped, standardised unless they share a unit.

    If the rows fall into separated groups, a column is divided by its spread within those. Its
    total spread would shrink the very columns that tell the groups apart.
    """

    name: ClassVar[str | None] = "plain"
    forms: ClassVar[set[Form]] = {"numbers", "images", "encodings"}

    weights: np.ndarray
    bounds: np.ndarray | None = None
    rooted: np.ndarray | None = None  # how many times each column's square root is taken
    sentinels: np.ndarray | None = None  # the codes for missing values; see ``Suspects``
    is_sparse: bool = False
    shifts: np.ndarray | None = None  # added to the columns before their roots are taken
    kept_codes: np.ndarray | None = None  # values that may be codes, but are taken as they are

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        if view.width > _MAX_DENSE_WIDTH and mostly_zero(rows):
            x = as_floats(rows, as_sparse=True)
            rooted = cls.choose_roots(x)
            _take_roots(x, rooted)
            weights = cls.weigh(column_moments(x)[1], view.sample_shape)
            return cls(weights, rooted=rooted, is_sparse=True)
        return cls.fit_dense(as_floats(thinned(rows, _ROWS_FOR_SPREAD)), view.sample_shape)

    @classmethod
    def fit_dense(cls, x: np.ndarray, shape: tuple[int, ...]) -> Self:
        """Fit to a float matrix, which is overwritten."""
        codes, kept_codes = find_codes(x)
        _erase_codes(x, codes)
        shifts = cls.choose_shifts(x)
        if shifts is not None:
            x += shifts
        rooted = cls.choose_roots(x)
        _take_roots(x, rooted)
        bounds, spread = clip_outliers(x)

        is_flag = are_flags(x) & (spread > 0)
        spread[is_flag] = (
            np.nanmax(x[:, is_flag], 0) - np.nanmin(x[:, is_flag], 0)
        ) / _FLAG_DISTANCE
        weights = cls.weigh(spread, shape)
        if len(shape) == 1 and not _share_a_unit(spread[spread > 0]):
            within = _spread_within_groups(x)
            if within is not None:
                within = np.maximum(within, spread / _MAX_MAGNIFICATION)
                weights = reciprocal(np.where(is_flag, spread, within))
        return cls(weights, bounds, rooted, codes, shifts=shifts, kept_codes=kept_codes)

    @staticmethod
    def choose_shifts(x: np.ndarray) -> np.ndarray | None:
        """Give the number to add to each column, or None."""
        return None

    @staticmethod
    def choose_roots(x: Any) -> np.ndarray | None:
        """Give how many times to take each column's square root, or None."""
        return None

    @staticmethod
    def weigh(spread: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Give the factor for each column, from its standard deviation."""
        if len(shape) > 1:  # pixels
            return reciprocal(np.full_like(spread, np.linalg.norm(spread)))
        return _in_one_unit(spread) if _share_a_unit(spread[spread > 0]) else reciprocal(spread)

    @property
    def missing_codes(self) -> dict[int, list[float]]:
        return codes_by_column(self.sentinels)

    @property
    def possible_codes(self) -> dict[int, list[float]]:
        return codes_by_column(self.kept_codes)

    def __call__(self, block: Any, dtype: DTypeLike) -> Any:
        x = as_floats(block, dtype, self.is_sparse)
        _erase_codes(x, self.sentinels)
        values = stored(x)
        if self.shifts is not None:
            values += by_column(x, self.shifts)
        _take_roots(x, self.rooted)
        if self.bounds is not None:
            low, high = (by_column(x, bound) for bound in self.bounds)
            np.minimum(np.maximum(values, low, out=values), high, out=values)  # np.clip is slower
        values *= by_column(x, self.weights)
        return x

    def width(self, shape: tuple[int, ...]) -> int | None:
        width = math.prod(shape)
        vectors = self.weights, self.rooted, self.shifts
        matrices = self.bounds, self.sentinels, self.kept_codes
        shapes = {vector.shape for vector in vectors if vector is not None}
        shapes |= {np.atleast_2d(matrix).shape[1:] for matrix in matrices if matrix is not None}
        return width if shapes == {(width,)} else None


class NonNegative(Plain):
    """Amounts and histograms, which vary more where they are large: roots, then as plain.

    Noise may take amounts a little below zero, as in compensated flow cytometry. Such a column is
    first shifted, since a root would split the values on either side of zero into two modes.
    """

    name: ClassVar[str | None] = "nonnegative"
    forms: ClassVar[set[Form]] = {"numbers"}

    @staticmethod
    def choose_shifts(x: np.ndarray) -> np.ndarray | None:
        shifts = shifts_above_zero(x)
        return shifts if shifts.any() else None

    @staticmethod
    def choose_roots(x: Any) -> np.ndarray | None:
        is_narrow = x.shape[1] < _MIN_SHARED_WIDTH
        return np.full(x.shape[1], 2 if is_narrow and np.mean(need_second_root(x)) > 1 / 2 else 1)


class Embedding(Plain):
    """Coordinates in one unit, such as principal components, which keep their relative sizes.

    As in ``Plain``, separated groups overrule that where the columns are few or differ widely.
    """

    name: ClassVar[str | None] = "embedding"
    forms: ClassVar[set[Form]] = {"numbers", "encodings"}

    @staticmethod
    def weigh(spread: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return _in_one_unit(spread) if spread.any() else spread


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


def has_groups(x: np.ndarray, min_margin: float = MIN_MARGIN) -> bool:
    """Tell whether the rows of features fall into separated groups."""
    return bool(_find_groups(x, min_margin)[1].max(initial=0) > 0)


def _find_groups(x: np.ndarray, min_margin: float = MIN_MARGIN) -> tuple[np.ndarray, np.ndarray]:
    """Give the distinct rows that have no missing value, dithered, and their separated groups."""
    rng = np.random.default_rng(0)
    x = np.unique(x[~np.isnan(x).any(axis=1)], axis=0)
    noise = step_deviations(x) * rng.standard_normal(x.shape)
    return x + noise, separated_groups(x, noise, rng, min_margin)


def _spread_within_groups(x: np.ndarray) -> np.ndarray | None:
    """Give each column's standard deviation within the separated groups; None without any."""
    x, groups = _find_groups(x)
    if groups.max(initial=0) < 1:
        return None
    x, groups = x[groups >= 0], groups[groups >= 0]
    return column_moments(x - group_means(x, groups)[groups])[1]


def shifts_above_zero(x: np.ndarray) -> np.ndarray:
    """Give shifts that put each column as far above zero as it was below, outliers aside."""
    lows = np.minimum(inner_range(x)[0], 0)
    return -2 * rounded_outward(lows, 0 * lows)[0]


def need_second_root(x: np.ndarray) -> np.ndarray:
    """Mark the positive columns that a fourth root makes more symmetric than a square root does.

    Incomes and spending are such. A logarithm would do too, but for a zero among new samples.
    """
    roots = np.sqrt(np.abs(x))
    gain = _skewness(roots) - np.abs(_skewness(np.sqrt(roots)))
    return (inner_range(x)[0] > 0) & (gain > _MIN_SKEWNESS_GAIN)


def _skewness(x: np.ndarray) -> np.ndarray:
    mean, spread = column_moments(x)
    return column_moments(((x - mean) * reciprocal(spread)) ** 3)[0]


def are_flags(x: np.ndarray) -> np.ndarray:
    """Mark the columns that hold at most two values."""
    low, high = np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)
    return ~np.any((low < x) & (x < high), axis=0)


def has_channel_units(view: View) -> bool:
    """Tell whether a view in the shape of grey images has channels whose ranges are far apart."""
    shape, rows = view.sample_shape, np.flatnonzero(view.present)
    if len(shape) != 2 or shape[0] == shape[1]:
        return False
    rows = rows[:: max(1, len(rows) // affordable_rows(view, *_CHANNEL_ROWS))]
    x = read_numbers(view.take(rows)).reshape(-1, *shape)
    channels = np.moveaxis(x, 1 + np.argmin(shape), 0).reshape(min(shape), -1)
    channels = channels[~np.isnan(channels).all(axis=1)]
    low, lower, upper, high = np.nanquantile(channels, [0.01, 0.25, 0.75, 0.99], axis=1)
    low, high = low[lower < upper], high[lower < upper]  # a picture's margins hardly vary
    return len(low) > 1 and bool(
        low.max() > high.min() or np.max(high - low) > _OTHER_UNIT * np.min(high - low)
    )


def _share_a_unit(spread: np.ndarray) -> bool:
    if len(spread) < _MIN_SHARED_WIDTH:
        return False
    low, high = np.quantile(spread, [0.1, 0.9])
    return bool(high < _MAX_SHARED_RATIO * low)


def _in_one_unit(spread: np.ndarray) -> np.ndarray:
    """Give weights that divide all columns by the median standard deviation.

    A column wider than ``_MAX_SHARED_SPREAD`` times the median is scaled down to that limit.
    """
    return (spread > 0) / np.maximum(np.median(spread[spread > 0]), spread / _MAX_SHARED_SPREAD)


def _erase_codes(x: Any, codes: np.ndarray | None) -> None:
    for code in () if codes is None else np.atleast_2d(codes):
        stored(x)[stored(x) == by_column(x, code)] = np.nan


def _take_roots(x: Any, rooted: np.ndarray | None) -> None:
    if rooted is None:
        return
    values = stored(x)
    for times in range(min(int(rooted.max(initial=0)), 2)):
        if np.all(rooted > times):
            signed_root(values)
        else:
            np.copyto(values, signed_root(values.copy()), where=by_column(x, rooted) > times)
