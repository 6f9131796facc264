"""Converting the many containers to a few: frames, CSR matrices, and arrays that slice."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import torch
from narwhals import dependencies
from scipy import sparse

from .photos import are_photos


def with_plain_types(data: Any) -> Any:
    """An Arrow table or column without string views and extension types. Others pass through."""
    if dependencies.is_pyarrow_chunked_array(data):
        return _plain_column(data)
    if not dependencies.is_pyarrow_table(data):
        return data
    return type(data).from_arrays(list(map(_plain_column, data.columns)), data.column_names)


def _plain_column(column: Any) -> Any:
    pa, kind = import_module("pyarrow"), column.type
    if getattr(kind, "extension_name", None) == "arrow.uuid":
        return pa.chunked_array([[key and str(key) for key in column.to_pylist()]], pa.string())
    if str(kind) in ("string_view", "binary_view"):
        return column.cast(pa.large_string() if str(kind) == "string_view" else pa.large_binary())
    if pa.types.is_dictionary(kind) and str(kind.value_type) == "string_view":
        return column.cast(pa.dictionary(pa.int32(), pa.large_string(), kind.ordered))
    return column


def is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def is_series(data: Any) -> bool:
    return dependencies.is_into_series(data)


def is_frame(data: Any) -> bool:
    """Whether this is a table or a series."""
    if isinstance(data, np.ndarray):  # asked for every block, and narwhals is slow to say no
        return False
    return dependencies.is_into_dataframe(data) or is_series(data)


def frame_shape(frame: Any) -> tuple[int, ...]:
    return (len(frame),) if is_series(frame) else frame.shape


def column_labels(data: Any) -> list[Any] | None:
    """The labels of a table's columns, which in pandas need not be text."""
    if not dependencies.is_into_dataframe(data):
        return None
    return list(data.columns) if is_pandas(data) else nw.from_native(data).columns


def take_rows(frame: Any, rows: np.ndarray) -> Any:
    if is_pandas(frame):
        return frame.iloc[rows]
    return nw.from_native(frame, allow_series=True)[rows].to_native()


def take_columns(frame: Any, positions: np.ndarray) -> Any:
    if is_pandas(frame):
        return frame.iloc[:, positions]
    return nw.from_native(frame)[:, positions.tolist()].to_native()


def add_null_columns(frame: Any, columns: tuple[str, ...]) -> Any:
    """A table with exactly these columns, of which those that ``frame`` lacks are null."""
    labels = {str(label): label for label in column_labels(frame) or ()}
    if is_pandas(frame):
        return frame.reindex(columns=[labels.get(column, column) for column in columns])
    nulls = [nw.lit(None, nw.Float64).alias(column) for column in columns if column not in labels]
    return nw.from_native(frame).with_columns(nulls).select(columns).to_native()


def split_column(frame: Any, label: Any) -> tuple[Any, Any]:
    """One column of a table, and the table without it."""
    if is_pandas(frame):
        return frame[label], frame.drop(columns=label)
    return frame[label], nw.from_native(frame).drop(label).to_native()


def iter_series(frame: Any) -> Iterator[nw.Series]:
    if is_series(frame):
        yield nw.from_native(frame, series_only=True)
    elif is_pandas(frame):
        yield from (nw.from_native(series, series_only=True) for _, series in frame.items())
    else:
        yield from nw.from_native(frame).iter_columns()


def series_values(series: nw.Series) -> np.ndarray:
    """A series as an array in which a null is NaN, NaT or None, whatever the library's own."""
    null = series.is_null().to_numpy()
    if not null.any():
        return series.to_numpy()
    # Without its nulls a series keeps its type: integers stay whole, and booleans boolean.
    known = series.filter(~series.is_null()).to_numpy()
    gap = {"f": np.nan, "M": "NaT", "m": "NaT"}.get(known.dtype.kind)
    values = np.full((len(null), *known.shape[1:]), gap, object if gap is None else known.dtype)
    values[~null] = known
    return values


def as_numbers(frame: Any) -> np.ndarray | None:
    """A table of integers and floats as one array, with NaN for nulls; None for any other."""
    if not is_pandas(frame):
        table = nw.from_native(frame)
        is_numeric = all(d.is_integer() or d.is_float() for d in set(table.schema.values()))
        return table.to_numpy() if is_numeric else None
    dtypes = set(frame.dtypes)
    if not all(dtype.kind in "iuf" for dtype in dtypes):
        return None
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy()  # which need not copy
    return frame.to_numpy(np.float64, na_value=np.nan)


def is_categorical(series: nw.Series) -> bool:
    return series.dtype in (nw.Categorical, nw.Enum)


def from_arrow_stream(data: Any) -> Any:
    """An Arrow table from a record batch, or from anything else that streams Arrow data."""
    return nw.from_arrow(data, backend="pyarrow").to_native()


@dataclass(frozen=True, eq=False)
class LazySparse:
    """A sparse matrix that is not in memory: a backed AnnData's, or Dask's with sparse chunks."""

    source: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    @property
    def dtype(self) -> np.dtype:
        return self.source.dtype

    @cached_property
    def nnz(self) -> float:
        """The number of stored values. For Dask, an estimate from the first chunk of rows."""
        if not _is_dask(self.source):
            return self.source.group["data"].shape[0]
        rows = max(1, self.source.chunks[0][0])
        return self[:rows].nnz * self.shape[0] / rows

    def __getitem__(self, rows: slice) -> sparse.csr_array:
        part = self.source[rows]
        return sparse.csr_array(part.compute() if _is_dask(part) else part)


def as_container(name: str, data: Any) -> Any:
    if isinstance(data, torch.Tensor):
        data = _from_torch(data)
    if is_frame(data):
        return with_plain_types(data)
    if sparse.issparse(data):
        return sparse.csr_array(data)
    if hasattr(data, "to_memory") and hasattr(data, "format"):
        # Rows of a CSC file cannot be had without reading all of it, so that is done once.
        return LazySparse(data) if data.format == "csr" else sparse.csr_array(data.to_memory())
    if _is_dask(data):
        return _from_dask(data)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        return with_plain_types(from_arrow_stream(data))
    if isinstance(data, np.ma.MaskedArray):
        return _unmasked(data)
    if isinstance(data, np.matrix) or hasattr(data, "to_numpy") or not hasattr(data, "shape"):
        data = _as_array(name, data)
    if not data.shape or hasattr(data, "map_partitions"):
        raise ValueError(
            f"View {name!r} must be an array or frame with a row per sample. If it is a lazy frame "
            "or a query, collect or compute it first."
        )
    return data


def is_anndata(data: Any) -> bool:
    return hasattr(data, "var_names") and not hasattr(data, "mod")


def main_matrix(adata: Any) -> Any:
    """An AnnData's ``X``, or None if it has no values there."""
    try:
        return adata.X if min(adata.shape) else None
    except KeyError:  # how a backed one says so
        return None


def _as_array(name: str, data: Any) -> np.ndarray:
    if isinstance(data, list | tuple) and not _is_stack(data) and are_photos(data):
        return np.fromiter(data, object, len(data))  # np.array would decode PIL images
    try:
        # As objects first: NumPy would spell the numbers beside a string as strings, and give
        # every string the room of the longest.
        if isinstance(data, list | tuple) and any(isinstance(item, str) for item in data):
            return np.array(data, dtype=object)
        array = np.asarray(data)
        return np.array(data, dtype=object) if array.dtype.kind == "U" else array
    except ValueError as error:
        raise ValueError(
            f"View {name!r} has rows of unequal length. Give every sample the same features, with "
            "NaN for a missing value. If the rows are the views of a single sample, give each the "
            "shape (1, n_features), as with view.reshape(1, -1)."
        ) from error


def _is_stack(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether the items are rows of one array."""
    if all(isinstance(item, np.ndarray) for item in items):
        return len({item.shape for item in items}) <= 1
    return isinstance(items[0], list | tuple)


def _is_dask(data: Any) -> bool:
    return hasattr(data, "map_blocks") and hasattr(data, "numblocks")


def _from_dask(data: Any) -> Any:
    if np.isnan(data.shape).any():  # as after a filter, or from a frame
        data = data.copy().compute_chunk_sizes()
    # Dask's own record of its chunks' type says NumPy for the formats that it cannot slice.
    first = data.blocks[(0,) * data.ndim].compute()
    if isinstance(first, np.ma.MaskedArray):
        return data.map_blocks(_unmasked, meta=np.empty((0,) * data.ndim))
    if data.ndim != 2 or not hasattr(first, "tocsr"):
        return data
    return LazySparse(data.map_blocks(_as_csr, meta=sparse.csr_matrix((0, 0), dtype=data.dtype)))


def _unmasked(array: np.ndarray) -> np.ndarray:
    return np.ma.filled(array.astype(np.float64), np.nan)


def _as_csr(chunk: Any) -> sparse.csr_matrix:
    return sparse.csr_matrix(chunk.tocsr())  # the one sparse type that Dask can slice and stack


def _from_torch(tensor: torch.Tensor) -> Any:
    tensor = tensor.detach().cpu()
    if tensor.dtype == torch.bfloat16:  # which NumPy lacks
        tensor = tensor.float()
    if tensor.layout == torch.strided:
        return tensor.numpy()
    entries = tensor.to_sparse_coo().coalesce()
    where = tuple(entries.indices().numpy())
    return sparse.coo_array((entries.values().numpy(), where), shape=tuple(tensor.shape))
