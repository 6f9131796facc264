"""One view and the container behind it: the only file that knows how rows are stored."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse

_BLOCK_CELLS = 2**21  # 16 MB in float64: little memory, yet enough to outweigh a read's overhead
_MIN_BLOCK_ROWS = 64  # or a very wide sparse view would be read a row at a time


@dataclass(frozen=True, eq=False)
class View:
    """A named array, frame, sparse matrix or on-disk array, and a lazy selection from it.

    ``rows[i]`` is the row of ``data`` that describes sample ``i``, or -1 where the sample lacks
    this view. ``subset`` picks columns of ``data``, and ``columns`` names the ones picked. A table
    that is not all numbers has ``types``: "number", "date", "category" or "text" for each column.
    """

    name: str
    data: Any
    rows: np.ndarray
    columns: tuple[str, ...] | None = None
    subset: np.ndarray | None = None
    types: tuple[str, ...] | None = None

    @classmethod
    def wrap(cls, name: str, data: Any) -> Self:
        if isinstance(data, torch.Tensor):
            data = _from_torch(data)
        if sparse.issparse(data):
            data = sparse.csr_array(data)
        elif isinstance(data, np.ma.MaskedArray):
            data = np.ma.filled(data.astype(np.float64), np.nan)
        elif isinstance(data, np.matrix) or not hasattr(data, "shape"):
            try:
                data = np.asarray(data)
            except ValueError as error:
                raise ValueError(f"View {name!r} has rows of unequal length. Pad them.") from error
        if not data.shape:
            raise ValueError(f"View {name!r} must be an array or frame with a row per sample.")
        return cls(name, data, np.arange(data.shape[0]), column_names(data))

    @property
    def present(self) -> np.ndarray:
        return self.rows >= 0

    @property
    def index(self) -> np.ndarray | None:
        return self.data.index.to_numpy() if is_pandas(self.data) else None

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.data)

    @property
    def sample_shape(self) -> tuple[int, ...]:
        return tuple(map(int, self.data.shape[1:])) if self.subset is None else self.subset.shape

    @property
    def width(self) -> int:
        return math.prod(self.sample_shape)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, samples: Any) -> Self:
        return replace(self, rows=self.rows[samples])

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
            picked = positions.tolist()
            data = self.data.iloc[:, picked] if is_pandas(self.data) else self.data[:, picked]
            return replace(self, data=data, columns=columns)
        subset = positions if self.subset is None else self.subset[positions]
        return replace(self, subset=subset, columns=columns)

    def read(self) -> Any:
        """Load the samples that are present, as a frame, a sparse matrix or a NumPy array."""
        rows = self.rows[self.present]
        if is_frame(self.data):
            return self.data.iloc[rows] if is_pandas(self.data) else self.data[rows]
        if len(rows) and np.all(np.diff(rows) == 1):
            block = self.data[rows[0] : rows[-1] + 1]
        elif isinstance(self.data, np.ndarray) or self.is_sparse:
            block = self.data[rows]
        else:
            block = _read_from_disk(self.data, rows)
        block = block if sparse.issparse(block) else np.asarray(block)
        return block if self.subset is None else block[:, self.subset]

    def blocks(self) -> Iterator[tuple[np.ndarray, Any]]:
        """Load the samples that are present a few megabytes at a time, with their positions."""
        samples = np.flatnonzero(self.present)
        size = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // max(1, self.width))
        for start in range(0, len(samples), size):
            chosen = samples[start : start + size]
            yield chosen, self.take(chosen).read()


def _read_from_disk(data: Any, rows: np.ndarray) -> Any:
    """Gather rows of an HDF5, zarr or Dask array, which are quick only at sorted slices."""
    if not len(rows):
        return data[:0]
    wanted, inverse = np.unique(rows, return_inverse=True)
    span = max(1, _BLOCK_CELLS // max(1, math.prod(data.shape[1:])))
    groups = np.split(wanted, np.flatnonzero(np.diff(wanted // span)) + 1)
    parts = []
    for group in groups:
        part = data[int(group[0]) : int(group[-1]) + 1]
        part = sparse.csr_array(part) if sparse.issparse(part) else np.asarray(part)
        parts.append(part[group - group[0]])
    return stack_rows(parts)[inverse]


def _from_torch(tensor: torch.Tensor) -> Any:
    tensor = tensor.detach().cpu()
    if tensor.dtype == torch.bfloat16:  # which NumPy lacks
        tensor = tensor.float()
    if tensor.layout == torch.strided:
        return tensor.numpy()
    entries = tensor.to_sparse_coo().coalesce()
    where = tuple(entries.indices().numpy())
    return sparse.coo_array((entries.values().numpy(), where), shape=tuple(tensor.shape))


def stack_rows(blocks: list[Any]) -> Any:
    if sparse.issparse(blocks[0]):
        return sparse.csr_array(sparse.vstack(blocks))
    return np.concatenate(blocks)


def is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def is_frame(data: Any) -> bool:
    """Whether this is a pandas or polars DataFrame or Series."""
    return hasattr(data, "to_numpy")


def column_names(data: Any) -> tuple[str, ...] | None:
    return tuple(map(str, data.columns)) if hasattr(data, "columns") else None
