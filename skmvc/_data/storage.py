"""One view: a lazy choice of rows and columns from a container, read whole or in blocks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .cells import WORDS
from .containers import (
    LazySparse,
    add_null_columns,
    as_container,
    column_labels,
    frame_shape,
    is_anndata,
    is_frame,
    is_pandas,
    main_matrix,
    take_columns,
    take_rows,
)

_BLOCK_CELLS = 2**21  # 16 MB in float64: little memory, yet enough to outweigh a read's overhead
_MIN_BLOCK_ROWS = 64  # or a very wide view would be read a row at a time
_MIN_SPARSE_ROW_CELLS = 128  # however empty a row is, its projection will be about this wide

_MAX_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class View:
    """A named array, frame, sparse matrix or on-disk array, and a lazy selection from it.

    ``rows[i]`` is the row of ``data`` that describes sample ``i``, or -1 where the sample lacks
    this view. ``subset`` picks columns of ``data``, with -1 for a column of gaps, and ``columns``
    names the ones picked. A table that is not all numbers has ``types``: "number", "date",
    "category", "text" or "photo" for each column.

    Once its texts or photos are encoded, a view keeps them as its ``source``, with a sample for
    each row of ``data``. In a table, the columns that were added have the type "encoding".
    """

    name: str
    data: Any
    rows: np.ndarray
    columns: tuple[str, ...] | None = None
    subset: np.ndarray | None = None
    types: tuple[str, ...] | None = None
    dropped: tuple[int, ...] = ()  # where the id columns were, among the columns as given
    index: Any = None  # the pandas index that the data came with
    means: "View | None" = None  # of each sample's neighbours, once a model has computed them
    source: "View | None" = None
    prepared: Any = None  # what a ViewPreprocessor knows of the components that it put in ``data``

    @classmethod
    def wrap(cls, name: str, data: Any) -> Self:
        if is_anndata(data):
            matrix = main_matrix(data)
            if matrix is None:
                raise ValueError(
                    f"View {name!r} is an AnnData with no values in X. Pass an entry of its layers "
                    "or obsm, or leave it out."
                )
            columns = tuple(map(str, data.var_names))
            return replace(cls.wrap(name, matrix), columns=columns, index=data.obs_names)
        data = as_container(name, data)
        labels = column_labels(data)
        return cls(
            name,
            data,
            np.arange(_shape(data)[0]),
            None if labels is None else tuple(map(str, labels)),
            index=data.index if is_pandas(data) else None,
        )

    @property
    def present(self) -> np.ndarray:
        return self.rows >= 0

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.data) or isinstance(self.data, LazySparse)

    @property
    def sample_shape(self) -> tuple[int, ...]:
        return _shape(self.data)[1:] if self.subset is None else self.subset.shape

    @property
    def width(self) -> int:
        return math.prod(self.sample_shape)

    @property
    def as_given(self) -> "View":
        """The same samples, before any encoding."""
        if self.source is None:
            return self
        return replace(self.source, rows=np.append(self.source.rows, -1)[self.rows])

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, samples: Any) -> Self:
        means = None if self.means is None else self.means.take(samples)
        return replace(self, rows=self.rows[samples], means=means)

    def with_means(self, means: np.ndarray) -> Self:
        return replace(self, means=View(self.name, means, np.arange(len(means))))

    def keep(self, present: np.ndarray) -> Self:
        """Mark every other sample as missing."""
        return replace(self, rows=np.where(present, self.rows, -1))

    def spread_over(self, present: np.ndarray) -> Self:
        """Hand the rows, in order, to the samples that are ``present``."""
        return replace(self, rows=np.where(present, np.cumsum(present) - 1, -1))

    def select(self, positions: np.ndarray) -> Self:
        """Pick columns."""
        columns = self.columns and tuple(self.columns[i] for i in positions)
        if is_frame(self.data):
            return replace(self, data=take_columns(self.data, positions), columns=columns)
        types = self.types and tuple(self.types[i] for i in positions)
        subset = positions if self.subset is None else self.subset[positions]
        return replace(self, subset=subset, columns=columns, types=types)

    def widen(self, columns: tuple[str, ...], types: tuple[str, ...] | None = None) -> Self:
        """The view with these columns, which include its own. The others hold only gaps."""
        if is_frame(self.data):
            return replace(self, data=add_null_columns(self.data, columns), columns=columns)
        own = np.arange(self.width) if self.subset is None else self.subset
        position = dict(zip(self.columns or (), own, strict=True))
        subset = np.array([position.get(column, -1) for column in columns])
        return replace(self, subset=subset, columns=columns, types=types)

    def read(self) -> Any:
        """Load the samples that are present, as a frame, a sparse matrix or a NumPy array."""
        rows = self.rows[self.present]
        if is_frame(self.data):
            return take_rows(self.data, rows)
        if _is_run(rows):
            block = self.data[int(rows[0]) : int(rows[-1]) + 1]
        elif isinstance(self.data, np.ndarray) or sparse.issparse(self.data):
            block = self.data[rows]
        else:
            block = _read_from_disk(self.data, rows)
        block = block if sparse.issparse(block) else np.asarray(block)
        return block if self.subset is None else _pick(block, self.subset, self.types)

    def blocks(self, *, dense: bool = False) -> Iterator[tuple[np.ndarray, Any]]:
        """Load the samples that are present a few megabytes at a time, with their positions."""
        return ((chosen, self.take(chosen).read()) for chosen in self.block_positions(dense=dense))

    def block_positions(self, *, dense: bool = False) -> list[np.ndarray]:
        """The samples of each block.

        Sparse blocks are sized by their stored values, unless the caller will make them ``dense``.
        """
        samples = np.flatnonzero(self.present)
        cells = max(self.width, _row_cells(self.data)) if dense else _row_cells(self.data)
        if self.subset is not None:
            cells += int(np.count_nonzero(self.subset < 0))
        size = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // cells)
        return [samples[start : start + size] for start in range(0, len(samples), size)]


def stack_rows(blocks: list[Any]) -> Any:
    if sparse.issparse(blocks[0]):
        return sparse.csr_array(sparse.vstack(blocks))
    return np.concatenate(blocks)


def _shape(data: Any) -> tuple[int, ...]:
    return tuple(map(int, frame_shape(data) if is_frame(data) else data.shape))


def _is_run(positions: np.ndarray) -> bool:
    return bool(len(positions) and np.all(np.diff(positions) == 1))


def _row_cells(data: Any) -> int:
    """How many values a row takes in memory, on average."""
    n_rows, *sample_shape = _shape(data)
    width = max(1, math.prod(sample_shape))
    if not sparse.issparse(data) and not isinstance(data, LazySparse):
        return width
    return min(width, max(_MIN_SPARSE_ROW_CELLS, int(data.nnz / max(1, n_rows))))


def _read_from_disk(data: Any, rows: np.ndarray) -> Any:
    """Gather rows of an HDF5, zarr or Dask array, which are quick only at sorted slices."""
    if not len(rows):
        return data[:0]
    wanted, inverse = np.unique(rows, return_inverse=True)
    span = max(1, _BLOCK_CELLS // _row_cells(data))
    groups = np.split(wanted, np.flatnonzero(np.diff(wanted // span)) + 1)
    parts = []
    for group in groups:
        part = data[int(group[0]) : int(group[-1]) + 1]
        part = sparse.csr_array(part) if sparse.issparse(part) else np.asarray(part)
        parts.append(part[group - group[0]])
    return stack_rows(parts)[inverse]


def _pick(block: Any, subset: np.ndarray, types: tuple[str, ...] | None) -> Any:
    absent = subset < 0
    if not absent.any():
        return block[:, subset[0] : subset[-1] + 1] if _is_run(subset) else block[:, subset]
    dtype = np.result_type(block.dtype, np.float32)
    if sparse.issparse(block):
        gaps = sparse.csr_array(np.full((block.shape[0], 1), np.nan, dtype))
        return sparse.csr_array(sparse.hstack([block, gaps], format="csr", dtype=dtype))[:, subset]
    block = block[:, subset].astype(dtype, copy=False)
    block[:, absent] = np.nan
    if types:
        block[:, absent & np.isin(types, WORDS)] = None
    return block


class Magnitudes(NamedTuple):
    """An entry for each row."""

    sizes: np.ndarray  # the mean absolute value of the cells that are not zero; 0 without any
    n_values: np.ndarray  # the number of those cells
    n_fractions: np.ndarray  # of those that are not whole numbers
    n_negative: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> "Magnitudes":
        """From a matrix with NaN in its gaps."""
        x = np.where(np.isnan(x), 0, x)
        n_values = np.count_nonzero(x, axis=1)
        sizes = np.abs(x).sum(axis=1, dtype=np.float64) / np.maximum(n_values, 1)
        return cls(sizes, n_values, np.count_nonzero(x != np.rint(x), 1), np.sum(x < 0, axis=1))


def number_columns(view: View) -> np.ndarray:
    """The positions of the columns that hold numbers. Dates are not among them."""
    return np.flatnonzero(np.equal(view.types, "number")) if view.types else np.arange(view.width)


def affordable_rows(view: View, least: int, most: int) -> int:
    """How many rows to look at, so that a wide view costs little more than a narrow one."""
    return int(np.clip(_MAX_CELLS // max(view.width, 1), least, most))


def read_numbers(view: View, by_column: bool = True) -> np.ndarray:
    """The numbers in the rows that are present, as a matrix of floats that must not be changed.

    Unless it is wanted ``by_column``, a sparse row's stored values are moved to its start.
    """
    block = view.read()
    if view.types:
        return block[:, number_columns(view)].astype(np.float64)
    if sparse.issparse(block):
        block = block.toarray() if by_column else _packed(block)
    block = block.reshape(len(block), -1)
    return block if block.dtype in (np.float32, np.float64) else block.astype(np.float64)


def _packed(block: Any) -> np.ndarray:
    block = sparse.csr_array(block, copy=True)
    block.sum_duplicates()
    lengths = np.diff(block.indptr)
    packed = np.zeros((len(lengths), max(lengths.max(), 1)), block.dtype)
    packed[np.arange(packed.shape[1]) < lengths[:, None]] = block.data
    return packed
