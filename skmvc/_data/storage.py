"""One view: a lazy choice of rows and columns from a container, read whole or in blocks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from .cells import is_missing
from .columns import STRING_TYPES, ColumnDetails, iter_columns
from .containers import LazySparse, as_container, is_anndata, is_pandas, main_matrix

_BLOCK_CELLS = 2**21  # 16 MB in float64: little memory, yet enough to outweigh a read's overhead
_MIN_BLOCK_ROWS = 64  # or a very wide view would be read a row at a time
_MIN_SPARSE_ROW_CELLS = 128  # however empty a row is, its projection will be about this wide
_MAX_INSPECTED_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class View:
    """A named array, frame, sparse matrix or on-disk array, and a lazy selection from it.

    Attributes
    ----------
    rows : ndarray of shape (n_samples,)
        Each sample's row of ``data``, or -1 where the sample lacks this view.
    columns : tuple of str or None
        The names of the selected columns.
    subset : ndarray or None
        The selected columns of ``data``, with -1 for a column of missing values. None selects all.
    types : tuple of str or None
        For a table that is not all numbers, each column's type: "number", "date", "category",
        "text" or "photo". The columns that a pretrained encoder adds have the type "encoding".
    dropped : tuple of int
        The positions of the id columns that were left out, among the columns as given.
    index : pandas.Index or None
        The sample ids that ``data`` came with.
    means : View or None
        The mean of each sample's neighbours, once a model has computed it.
    source : View or None
        The texts or photos that ``data`` encodes, with a sample for each row of ``data``.
    details : tuple of ColumnDetails or None
        One for each column of a table that has ``types``, until it is encoded.
    prepared : object or None
        What a ``ViewPreprocessor`` knows of the components that it put in ``data``.
    """

    name: str
    data: Any
    rows: np.ndarray
    columns: tuple[str, ...] | None = None
    subset: np.ndarray | None = None
    types: tuple[str, ...] | None = None
    dropped: tuple[int, ...] = ()
    index: Any = None
    means: "View | None" = None
    source: "View | None" = None
    details: tuple[ColumnDetails, ...] | None = None
    prepared: Any = None

    @classmethod
    def wrap(cls, name: str, data: Any) -> Self:
        """Make a view of all the rows and columns of any container."""
        if is_anndata(data):
            matrix = main_matrix(data)
            if matrix is None:
                raise ValueError(
                    f"View {name!r} is an AnnData with no values in X. Pass an entry of its layers "
                    "or obsm, or leave it out."
                )
            columns = tuple(map(str, data.var_names))
            return replace(cls.wrap(name, matrix), columns=columns, index=data.obs_names)
        index = data.index if is_pandas(data) else None
        data = as_container(name, data)
        labels = tuple(map(str, data.columns)) if isinstance(data, pd.DataFrame) else None
        return cls(name, data, np.arange(int(data.shape[0])), labels, index=index)

    @property
    def present(self) -> np.ndarray:
        """A mask of the samples that have this view."""
        return self.rows >= 0

    @property
    def is_sparse(self) -> bool:
        return _is_sparse(self.data)

    @property
    def sample_shape(self) -> tuple[int, ...]:
        return tuple(map(int, self.data.shape[1:])) if self.subset is None else self.subset.shape

    @property
    def width(self) -> int:
        """The number of values in one sample."""
        return math.prod(self.sample_shape)

    @property
    def as_given(self) -> "View":
        """The same samples, before any encoding."""
        if self.source is None:
            return self
        source_rows = np.append(self.source.rows, [-1])  # a missing view's -1 picks the last entry
        return replace(self.source, rows=source_rows[self.rows])

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, samples: Any) -> Self:
        """Choose samples by a slice, a mask or their positions."""
        means = None if self.means is None else self.means.take(samples)
        return replace(self, rows=self.rows[samples], means=means)

    def with_means(self, means: np.ndarray) -> Self:
        return replace(self, means=View(self.name, means, np.arange(len(means))))

    def keep(self, present: np.ndarray) -> Self:
        """Mark the view as missing for every sample outside the mask ``present``."""
        return replace(self, rows=np.where(present, self.rows, -1))

    def spread_over(self, present: np.ndarray) -> Self:
        """Assign the rows of ``data``, in order, to the samples in the mask ``present``."""
        return replace(self, rows=np.where(present, np.cumsum(present) - 1, -1))

    def select(self, positions: np.ndarray) -> Self:
        """Choose columns by their positions."""
        columns = self.columns and tuple(self.columns[j] for j in positions)
        if is_pandas(self.data):
            return replace(self, data=self.data.iloc[:, positions], columns=columns)
        return replace(
            self,
            subset=positions if self.subset is None else self.subset[positions],
            columns=columns,
            types=self.types and tuple(self.types[j] for j in positions),
            details=self.details and tuple(self.details[j] for j in positions),
        )

    def widen(self, columns: tuple[str, ...], types: tuple[str, ...] | None = None) -> Self:
        """Give the view these columns, which include its own. The new ones hold missing values."""
        if is_pandas(self.data):
            labels = {str(label): label for label in self.data.columns}
            data = self.data.reindex(columns=[labels.get(column, column) for column in columns])
            return replace(self, data=data, columns=columns)
        own = np.arange(self.width) if self.subset is None else self.subset
        position = dict(zip(self.columns or (), own, strict=True))
        subset = np.array([position.get(column, -1) for column in columns])
        details = self.details
        if details is not None:
            by_name = dict(zip(self.columns or (), details, strict=True))
            details = tuple(by_name.get(column, ColumnDetails()) for column in columns)
        return replace(self, subset=subset, columns=columns, types=types, details=details)

    def read(self) -> Any:
        """Load the samples that are present, as a frame, a sparse matrix or a NumPy array."""
        rows = self.rows[self.present]
        if is_pandas(self.data):
            return self.data.iloc[rows]
        if _are_consecutive(rows):
            block = self.data[int(rows[0]) : int(rows[-1]) + 1]
        elif isinstance(self.data, np.ndarray) or sparse.issparse(self.data):
            block = self.data[rows]
        else:
            block = _read_from_disk(self.data, rows)
        block = block if sparse.issparse(block) else np.asarray(block)
        return block if self.subset is None else _take_columns(block, self.subset, self.types)

    def blocks(self, *, dense: bool = False) -> Iterator[tuple[np.ndarray, Any]]:
        """Load the samples that are present a few megabytes at a time, with their positions."""
        for positions in self.block_positions(dense=dense):
            yield positions, self.take(positions).read()

    def block_positions(self, *, dense: bool = False) -> list[np.ndarray]:
        """Split the positions of the samples that are present into blocks of a few megabytes.

        Sparse blocks are sized by their stored values, unless the caller will make them ``dense``.
        """
        samples = np.flatnonzero(self.present)
        cells = max(self.width, _cells_per_row(self.data)) if dense else _cells_per_row(self.data)
        if self.subset is not None:
            cells += int(np.count_nonzero(self.subset < 0))
        size = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // cells)
        return [samples[start : start + size] for start in range(0, len(samples), size)]


def stack_rows(blocks: list[Any]) -> Any:
    """Concatenate blocks that are all dense, or all sparse."""
    if sparse.issparse(blocks[0]):
        return sparse.csr_array(sparse.vstack(blocks))
    return np.concatenate(blocks)


def _is_sparse(data: Any) -> bool:
    return sparse.issparse(data) or isinstance(data, LazySparse)


def _are_consecutive(positions: np.ndarray) -> bool:
    return bool(len(positions) and np.all(np.diff(positions) == 1))


def _cells_per_row(data: Any) -> int:
    """Return the number of values that an average row takes in memory."""
    width = max(1, int(math.prod(data.shape[1:])))
    if not _is_sparse(data):
        return width
    return min(width, max(_MIN_SPARSE_ROW_CELLS, int(data.nnz / max(1, data.shape[0]))))


def _read_from_disk(data: Any, rows: np.ndarray) -> Any:
    """Gather rows of an HDF5, zarr or Dask array, which are fast only at sorted slices."""
    if not len(rows):
        return data[:0]
    wanted, inverse = np.unique(rows, return_inverse=True)
    span = max(1, _BLOCK_CELLS // _cells_per_row(data))
    groups = np.split(wanted, np.flatnonzero(np.diff(wanted // span)) + 1)
    parts = []
    for group in groups:
        part = data[int(group[0]) : int(group[-1]) + 1]
        part = sparse.csr_array(part) if sparse.issparse(part) else np.asarray(part)
        parts.append(part[group - group[0]])
    return stack_rows(parts)[inverse]


def _take_columns(block: Any, subset: np.ndarray, types: tuple[str, ...] | None) -> Any:
    """Choose the columns ``subset`` of a block, with missing values for the position -1."""
    absent = subset < 0
    if not absent.any():
        is_slice = _are_consecutive(subset)
        return block[:, subset[0] : subset[-1] + 1] if is_slice else block[:, subset]
    dtype = np.result_type(block.dtype, np.float32)
    if sparse.issparse(block):
        last = sparse.csr_array(np.full((block.shape[0], 1), np.nan, dtype))  # which -1 indexes
        return sparse.csr_array(sparse.hstack([block, last], format="csr", dtype=dtype))[:, subset]
    block = block[:, subset].astype(dtype, copy=False)
    block[:, absent] = np.nan
    if types:
        block[:, absent & np.isin(types, STRING_TYPES)] = None
    return block


def has_values(view: View) -> np.ndarray:
    """Return a mask of the samples that have the view, and at least one value in it."""
    present = view.present
    for positions, block in view.blocks():
        present[positions] = ~empty_rows(block)
    return present


def empty_rows(block: Any) -> np.ndarray:
    """Return a mask of the rows of a frame, sparse matrix or array whose values are all missing."""
    if sparse.issparse(block):
        nans_before = np.concatenate([[0], np.cumsum(np.isnan(block.data))])
        return np.diff(nans_before[block.indptr]) == block.shape[1]
    if not is_pandas(block):
        block = block.reshape(len(block), -1)
        if block.dtype.kind == "f" and block.shape[1]:
            empty = np.isnan(block[:, 0])
            empty[empty] = np.isnan(block[empty]).all(axis=1)
            return empty
    empty = np.ones(len(block), dtype=bool)
    for column in iter_columns("", block, None):
        cells = column.values[empty]
        is_numeric = cells.dtype.kind in "biufmM"
        empty[empty] = np.isnan(cells) if is_numeric else [is_missing(cell) for cell in cells]
        if not empty.any():  # usually after the first few columns
            break
    return empty


class Magnitudes(NamedTuple):
    """The size, sign and wholeness of the non-zero values in each row, as arrays (n_rows,)."""

    sizes: np.ndarray  # their mean absolute value, or 0 if there are none
    n_values: np.ndarray
    n_fractions: np.ndarray  # how many are not whole numbers
    n_negative: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> "Magnitudes":
        """Measure the rows of a matrix, ignoring NaN."""
        x = np.where(np.isnan(x), 0, x)
        n_values = np.count_nonzero(x, axis=1)
        sizes = np.abs(x).sum(axis=1, dtype=np.float64) / np.maximum(n_values, 1)
        n_fractions = np.count_nonzero(x != np.rint(x), axis=1)
        return cls(sizes, n_values, n_fractions, np.sum(x < 0, axis=1))


def number_columns(view: View) -> np.ndarray:
    """Return the positions of the columns that hold numbers. Dates are not among them."""
    return np.flatnonzero(np.equal(view.types, "number")) if view.types else np.arange(view.width)


def affordable_rows(view: View, least: int, most: int) -> int:
    """Return how many rows to inspect, so that a wide view costs little more than a narrow one."""
    return int(np.clip(_MAX_INSPECTED_CELLS // max(view.width, 1), least, most))


def read_numbers(view: View, by_column: bool = True) -> np.ndarray:
    """Load the numbers of the samples that are present, as floats that must not be changed.

    Without ``by_column``, the stored values of each sparse row are packed at its start, so that the
    result is only as wide as the fullest row.
    """
    block = view.read()
    if view.types:
        return block[:, number_columns(view)].astype(np.float64)
    if sparse.issparse(block):
        block = block.toarray() if by_column else _pack_rows(block)
    block = block.reshape(len(block), -1)
    return block if block.dtype in (np.float32, np.float64) else block.astype(np.float64)


def _pack_rows(block: Any) -> np.ndarray:
    block = sparse.csr_array(block, copy=True)
    block.sum_duplicates()
    lengths = np.diff(block.indptr)
    packed = np.zeros((len(lengths), max(lengths.max(), 1)), block.dtype)
    packed[np.arange(packed.shape[1]) < lengths[:, None]] = block.data
    return packed
