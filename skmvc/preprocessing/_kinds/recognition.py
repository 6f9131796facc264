"""Recognising a view's kind from its values.

The hard choice is between counts, whose row totals are sequencing depth and must be removed, and
amounts, whose totals are what was measured. ``Depth`` holds the statistics that decide it.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.isotonic import isotonic_regression
from sklearn.preprocessing import normalize

from ..._data import View, stack_rows
from ..._numerics.separation import TOUCHING_MARGIN
from .._matrices import (
    as_floats,
    column_moments,
    dense,
    reciprocal,
    row_totals,
    varying_columns,
    with_stored,
)
from .base import Kind
from .counts import Counts
from .documents import Documents
from .image import Image
from .plain import (
    Embedding,
    NonNegative,
    Plain,
    Series,
    are_flags,
    has_channel_units,
    has_groups,
    need_second_root,
    shifts_above_zero,
)
from .table import Table
from .text import Peaks, Text

_PROBED_ROWS = 500  # every statistic below is a share or a median, and needs no more
_OUTLYING_ROWS = 0.05  # this share of the rows, those with the largest values, is ignored

# Bags of words, genes or peaks: many columns, of which a row uses few.
_BAG_WIDTH = 32
_BAG_ZEROS = 0.5
_MAX_AMOUNTS_WIDTH = 1000  # nobody records amounts of more things than this
# A view is a bag if its mostly zero, many-valued columns exceed this ratio to its 0/1 columns.
_BETWEEN = 0.25
_SIZE_EFFECT = 0.5  # the share of variance between rows from which a row's size is information
# A document repeats its commonest word a few times, and a cell has two copies of a locus, but
# dozens of its commonest transcript. Between these bounds, it could be either.
_MOST_REPEATS_OF_A_WORD, _FEWEST_OF_A_GENE = 10, 20
_CELL_DEPTH = 500  # a cell has more open peaks than this, and most documents fewer words

# Dense counts: whole numbers with no ceiling, which rise and fall together.
_MIN_COUNTS_WIDTH = 5
_MIN_PANEL_WIDTH = 10  # fewer columns are more often amounts than antibodies
_AT_CEILING = 0.005  # scores and pixels pile up at their maximum, and counts do not
_MIN_COMMON_FACTOR = 0.1  # the median correlation of a column with the others, in logarithms
_DEPTH_SPREAD = 0.2  # of log depth: sequencing varies by more, and the size of things by less
# Estimated counts and intensities have fractions, but are many and larger than logarithms are.
_MIN_ASSAY_WIDTH, _MIN_ASSAY_VALUE = 100, 20

_MIN_EMBEDDING_WIDTH = 8  # fewer columns may fall in order by chance
_FALLING = 0.95  # the share of the variation in spread that a falling curve explains
# The least rank correlation of column order with falling spread. The last ones are nearly equal.
_IN_ORDER = 0.7
_MAX_SPREAD_RATIO = 100  # columns further apart than this are in different units

_POISSON_DISPERSION = 0.85  # counts vary at least as a Poisson variable does: 1, less some slack
_ABOVE_NOISE = 1.5  # times the Marchenko-Pastur edge, which small samples overshoot


class Guess(NamedTuple):
    """The likeliest kind. If the choice was close, also its rival, and why that may be right."""

    kind: type[Kind]
    rival: type[Kind] | None = None
    reason: str = ""


def recognize_kind(view: View) -> Guess:
    """Guess the kind from the view's shape, its column types and a sample of its rows."""
    if view.types:
        return Guess(Documents if set(view.types) <= {"text", "encoding"} else Table)
    if view.source is not None:
        return Guess(Image if len(view.sample_shape) > 1 else Embedding)
    if len(view.sample_shape) > 1:
        return Guess(Series if has_channel_units(view) else Image)
    x = _ordinary_part(view)
    if not x.nnz:
        return Guess(Plain)
    if _mixes_flags_and_numbers(x):
        return Guess(Table)
    if x.shape[1] >= _BAG_WIDTH and np.sum(~np.isnan(x.data)) < _BAG_ZEROS * _known_cells(x):
        return _recognize_bag(x, is_square=view.width == len(view))
    x = x.toarray()
    if np.nanmin(x) < 0:
        return Guess(_recognize_signed(x))
    guess = _recognize_dense_counts(x)
    if guess.kind is Counts and _only_sizes_separate_groups(x, view):
        return Guess(NonNegative, Counts, "its rows fall into groups by size, which may be depth")
    return guess


def _recognize_signed(x: np.ndarray) -> type[Kind]:
    """Tell apart components, measurements, and amounts that noise has taken below zero."""
    if _are_components(x):
        return Embedding
    are_skewed = need_second_root(x + shifts_above_zero(x))
    return NonNegative if np.mean(are_skewed) > 1 / 2 else Plain


def _only_sizes_separate_groups(x: np.ndarray, view: View) -> bool:
    """Tell whether the rows of a narrow view have separated groups that a common depth removes."""
    if x.shape[1] >= _MIN_ASSAY_WIDTH or not has_groups(np.sqrt(x)):
        return False
    return not has_groups(dense(Counts.fit(x, view)(x, np.float64)), TOUCHING_MARGIN)


def _ordinary_part(view: View) -> sparse.csr_array:
    """Sample some rows, without outliers, empty rows, or constant or empty columns."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(view.present))[:_PROBED_ROWS]
    blocks = view.take(np.sort(rows)).blocks()
    x = stack_rows([as_floats(block, as_sparse=True) for _, block in blocks])
    largest = with_stored(x, np.nan_to_num(np.abs(x.data))).max(axis=1).toarray().ravel()
    if not largest.any():
        return x[:, :0]
    x = x[(largest > 0) & (largest <= np.quantile(largest[largest > 0], 1 - _OUTLYING_ROWS))]
    is_negative = with_stored(x, x.data < 0).sum(axis=1) > 0
    if is_negative.mean() <= _OUTLYING_ROWS:
        x = x[~is_negative]
    return x[:, varying_columns(x) & (column_moments(x)[1] > 0)]


def _known_cells(x: sparse.csr_array) -> int:
    return x.shape[0] * x.shape[1] - int(np.isnan(x.data).sum())


def _mixes_flags_and_numbers(x: sparse.csr_array) -> bool:
    """Tell whether 0/1 columns stand beside columns of numbers, as in a table.

    Rare words and genes are 0 or 1 as well, but then many columns lie between those two sorts.
    """
    if x.shape[1] > _MAX_AMOUNTS_WIDTH:
        return False
    values = x.toarray()
    flags = are_flags(values)
    numbers = values[:, ~flags]
    n_between = np.sum(np.mean(numbers == 0, axis=0) > _BAG_ZEROS)
    if x.shape[1] >= _BAG_WIDTH and n_between > max(1, _BETWEEN * flags.sum()):
        return False
    return bool(flags.any() and np.count_nonzero(numbers) > (1 - _BAG_ZEROS) * numbers.size)


def _recognize_bag(x: sparse.csr_array, is_square: bool) -> Guess:
    """Tell apart the kinds of wide view that are mostly zeros.

    A square view holds links between the samples, which are weighted as words are.
    """
    depth = np.median(row_totals(x, np.abs(column_moments(x)[0])))
    x.data = np.nan_to_num(x.data)
    x.eliminate_zeros()
    values, frequencies = np.unique(x.data, return_counts=True)
    # Where a count is usually 0, it is next most often 1. Amounts are not.
    counted = values[frequencies.argmax()] == values[0] == 1 and not np.any(values % 1)
    repeats = np.median(x.max(axis=1).toarray())
    if counted and repeats >= _FEWEST_OF_A_GENE:
        return Guess(Counts)
    if counted and repeats > _MOST_REPEATS_OF_A_WORD:
        return Guess(Counts, Text, "its counts are low enough to be those of words")
    if counted and depth >= _CELL_DEPTH and not is_square:
        return Guess(Peaks)
    if counted or x.shape[1] > _MAX_AMOUNTS_WIDTH or not _rows_differ_in_size(x):
        return Guess(Text)
    return Guess(NonNegative if values[0] > 0 else Plain)


def _rows_differ_in_size(x: sparse.csr_array) -> bool:
    """Tell whether some rows' values are all larger than others', unless rows were normalised.

    That marks amounts. A long document has more words, and not larger counts of each, while a heavy
    spender pays more for each thing.
    """
    x = abs(x[np.diff(x.indptr) > 0])
    if any(np.ptp(norm) < 0.01 * norm.mean() for norm in (x.sum(axis=1), (x * x).sum(axis=1))):
        return False
    logs, counts = np.log(x.data), np.diff(x.indptr)
    within = logs - np.repeat(with_stored(x, logs).sum(axis=1) / counts, counts)
    return bool(within @ within < (1 - _SIZE_EFFECT) * logs.var() * (x.nnz - len(counts)))


def _recognize_dense_counts(x: np.ndarray) -> Guess:
    """Tell counts of varying depth from other non-negative values that are seldom zero."""
    known = x[~np.isnan(x)]
    capped = np.sum(known == known.max()) > max(1, _AT_CEILING * len(known))
    is_whole = not np.any(known % 1)
    is_assay = x.shape[1] >= _MIN_ASSAY_WIDTH and np.median(known) > _MIN_ASSAY_VALUE
    if x.shape[1] < _MIN_COUNTS_WIDTH or capped or not (is_whole or is_assay):
        return Guess(NonNegative)
    depth = Depth.of(x)
    if (
        depth.common_factor < _MIN_COMMON_FACTOR
        or min(depth.spread, depth.spread_of_totals) < _DEPTH_SPREAD / 2
        or depth.is_steadier_than_counts
    ):
        return Guess(NonNegative)
    if depth.spread < _DEPTH_SPREAD:
        return Guess(NonNegative, Counts, "its columns rise and fall together, as with depth")
    if x.shape[1] < _MIN_PANEL_WIDTH:
        return Guess(NonNegative, Counts, "its few columns rise and fall together, as with depth")
    if not depth.is_the_only_factor:
        return Guess(Counts) if is_whole else Guess(Counts, NonNegative, "it has fractions")
    if x.shape[1] < _MIN_ASSAY_WIDTH:
        return Guess(NonNegative, Counts, "its rows differ only in size, which may be depth")
    return Guess(Counts, NonNegative, "its rows differ mainly in size, which that removes")


def _are_components(x: np.ndarray) -> bool:
    """Tell whether the columns are centred and fall gently in spread, as a PCA's do."""
    mean, spread = column_moments(x)
    if len(spread) < _MIN_EMBEDDING_WIDTH or not spread.all():
        return False
    logs = np.log(spread)
    return bool(
        np.corrcoef(np.argsort(-spread), np.arange(len(spread)))[0, 1] > _IN_ORDER
        and np.var(logs - isotonic_regression(logs, increasing=False)) < (1 - _FALLING) * logs.var()
        and np.median(np.abs(mean) / spread) < 1
        and np.quantile(spread, 0.9) < _MAX_SPREAD_RATIO * np.quantile(spread, 0.1)
    )


@dataclass(frozen=True, eq=False)
class Depth:
    """Statistics on whether dense, non-negative rows differ by a common factor, their depth."""

    x: np.ndarray
    logs: np.ndarray  # centred, with the row's mean for a missing value
    values: np.ndarray  # each row's mean of those, which estimates its log depth

    @classmethod
    def of(cls, x: np.ndarray) -> Self:
        logs = np.log1p(x)
        logs -= column_moments(logs)[0]
        values = row_totals(logs, np.ones(x.shape[1])) / x.shape[1]
        return cls(x, np.where(np.isnan(logs), values[:, None], logs), values)

    @property
    def spread(self) -> float:
        """The standard deviation of log depth, corrected for how ``log1p`` damps small counts."""
        means = column_moments(self.x)[0]
        return float(self.values.std() / np.mean(means / (1 + means)))

    @property
    def spread_of_totals(self) -> float:
        return float(np.log1p(self._totals).std())

    @property
    def common_factor(self) -> float:
        """The median correlation of a column with the sum of the others."""
        logs = np.where(np.isnan(self.x), 0, self.logs)
        rest = logs.sum(axis=1, keepdims=True) - logs
        return float(np.median(np.sum(normalize(logs.T) * normalize(rest.T), axis=1)))

    @property
    def is_steadier_than_counts(self) -> bool:
        """Whether the values vary less than Poisson counts would, by Pearson residuals."""
        means = column_moments(self.x)[0]
        shares = means / means.sum()
        expected = np.outer(self._totals, shares)
        residuals = (self.x - expected) ** 2 * reciprocal(expected * (1 - shares))
        return bool(np.median(column_moments(residuals)[0]) < _POISSON_DISPERSION)

    @property
    def is_the_only_factor(self) -> bool:
        """Whether the columns are uncorrelated once depth is regressed out."""
        axis = normalize([self.values - self.values.mean()]).T
        rest = np.where(np.isnan(self.x), 0, self.logs - axis @ (axis.T @ self.logs))
        rest = normalize(rest, axis=0)
        n_rows, width = rest.shape
        largest = np.linalg.eigvalsh(rest @ rest.T if n_rows < width else rest.T @ rest)[-1]
        return bool(largest < _ABOVE_NOISE * (1 + np.sqrt(width / n_rows)) ** 2)

    @property
    def _totals(self) -> np.ndarray:
        return row_totals(self.x, column_moments(self.x)[0])
