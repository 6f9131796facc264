"""Converting the many containers of data to three: pandas, CSR matrices, and arrays that slice."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from scipy import sparse

from .photos import ChannelsFirst, are_photos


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
        n_rows = max(1, self.source.chunks[0][0])
        return self[:n_rows].nnz * self.shape[0] / n_rows

    def __getitem__(self, rows: slice) -> sparse.csr_array:
        part = self.source[rows]
        return sparse.csr_array(part.compute() if _is_dask(part) else part)


def as_container(name: str, data: Any) -> Any:
    """Convert the data of the view ``name``, without loading what is on disk."""
    data = to_pandas(data)
    if is_pandas(data):
        return data
    if isinstance(data, torch.Tensor):
        data = _from_torch(data)
    if sparse.issparse(data):
        return sparse.csr_array(data)
    if hasattr(data, "to_memory") and hasattr(data, "format"):  # the matrix of a backed AnnData
        # Any row of a CSC matrix takes a pass over the whole file, so that one is loaded.
        return LazySparse(data) if data.format == "csr" else sparse.csr_array(data.to_memory())
    if _is_dask(data):
        return _from_dask(data)
    if isinstance(data, np.ma.MaskedArray):
        return masked_as_nan(data)
    if isinstance(data, np.matrix) or hasattr(data, "to_numpy") or not hasattr(data, "shape"):
        data = _as_array(name, data)
    if not data.shape or hasattr(data, "map_partitions"):
        raise ValueError(
            f"View {name!r} must be an array or frame with a row per sample. If it is a lazy frame "
            "or a query, collect or compute it first."
        )
    return data


def masked_as_nan(array: np.ndarray) -> np.ndarray:
    """Convert a masked array to floats, with NaN where it is masked."""
    return np.ma.filled(array.astype(np.float64), np.nan)


def is_pandas(data: Any) -> bool:
    return isinstance(data, pd.DataFrame | pd.Series)


def is_arrow(data: Any) -> bool:
    """Tell whether this is a table or a column of Arrow, or of a library such as polars."""
    if isinstance(data, pa.Array):
        return True
    return hasattr(data, "__arrow_c_stream__") and not is_pandas(data)


def to_pandas(data: Any) -> Any:
    """Convert a table or a column of Arrow or polars. Return anything else as it is.

    The index of the result only numbers the rows, and must not be taken for sample ids.
    """
    if not is_arrow(data):
        return data
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return _with_plain_type(data).to_pandas()
    if hasattr(data, "to_pandas") and not isinstance(data, pa.Table | pa.RecordBatch):
        return data.to_pandas()
    table = pa.table(data)
    columns = [_with_plain_type(column) for column in table.columns]
    return pa.table(columns, table.column_names).to_pandas()


def _with_plain_type(column: Any) -> Any:
    """Cast Arrow's UUIDs and string views to the older types, which pandas converts."""
    kind = column.type
    if getattr(kind, "extension_name", None) == "arrow.uuid":
        return pa.array([key and str(key) for key in column.to_pylist()], pa.string())
    if pa.types.is_dictionary(kind):
        is_view = pa.types.is_string_view(kind.value_type)
        values = pa.large_string() if is_view else kind.value_type
        return column.cast(pa.dictionary(pa.int32(), values, kind.ordered))
    return column


def series_values(series: pd.Series) -> np.ndarray:
    """Convert a series to an array whose missing values are NaN, NaT or None."""
    if isinstance(series.dtype, pd.DatetimeTZDtype):
        series = series.dt.tz_convert(None)
    is_null = series.isna().to_numpy()
    if not is_null.any():
        return series.to_numpy()
    # Without its nulls a series keeps its type: integers stay whole, and booleans boolean.
    known = series[~is_null].to_numpy()
    if known.dtype.kind in "fmM":
        values = np.full(len(series), np.nan if known.dtype.kind == "f" else "NaT", known.dtype)
    else:
        values = np.full(len(series), None)
    values[~is_null] = known
    return values


def numeric_matrix(frame: pd.DataFrame) -> np.ndarray | None:
    """Convert a frame of integers and floats to an array, with NaN for nulls; else return None."""
    dtypes = set(frame.dtypes)
    if not all(dtype.kind in "iuf" for dtype in dtypes):
        return None
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy()  # this need not copy
    return frame.to_numpy(np.float64, na_value=np.nan)


def is_in_hdf5_file(data: Any) -> bool:
    """Tell whether this is a dataset of h5py, or the matrix of a backed AnnData."""
    source = data.source if isinstance(data, LazySparse | ChannelsFirst) else data
    return type(source).__module__.partition(".")[0] in ("h5py", "anndata")


def is_anndata(data: Any) -> bool:
    return hasattr(data, "var_names") and not hasattr(data, "mod")


def is_mudata(data: Any) -> bool:
    return hasattr(data, "mod") and hasattr(data, "obs_names")


def main_matrix(adata: Any) -> Any:
    """Return an AnnData's ``X``, or None if it has no values there."""
    try:
        return adata.X if min(adata.shape) else None
    except KeyError:  # raised by a backed AnnData without X
        return None


def _as_array(name: str, data: Any) -> np.ndarray:
    is_sequence = isinstance(data, list | tuple)
    if is_sequence and not _are_rows_of_one_array(data) and are_photos(data):
        return np.fromiter(data, object, len(data))  # np.array would decode PIL images
    try:
        # Strings are kept as objects. NumPy would convert the numbers beside them to strings too,
        # and give every string the room of the longest.
        if is_sequence and any(isinstance(item, str) for item in data):
            return np.array(data, dtype=object)
        array = np.asarray(data)
        return np.array(data, dtype=object) if array.dtype.kind == "U" else array
    except ValueError as error:
        raise ValueError(
            f"View {name!r} has rows of unequal length. Give every sample the same features, with "
            "NaN for a missing value. If the rows are the views of a single sample, give each the "
            "shape (1, n_features), as with view.reshape(1, -1)."
        ) from error


def _are_rows_of_one_array(items: list[Any] | tuple[Any, ...]) -> bool:
    if all(isinstance(item, np.ndarray) for item in items):
        return len({item.shape for item in items}) <= 1
    return isinstance(items[0], list | tuple)


def _is_dask(data: Any) -> bool:
    return hasattr(data, "map_blocks") and hasattr(data, "numblocks")


def _from_dask(data: Any) -> Any:
    if np.isnan(data.shape).any():  # the length is unknown after a filter
        data = data.copy().compute_chunk_sizes()
    # Dask records NumPy as the type of chunks that it cannot slice, so look at a chunk itself.
    first_chunk = data.blocks[(0,) * data.ndim].compute()
    if isinstance(first_chunk, np.ma.MaskedArray):
        return data.map_blocks(masked_as_nan, meta=np.empty((0,) * data.ndim))
    if data.ndim != 2 or not hasattr(first_chunk, "tocsr"):
        return data
    return LazySparse(data.map_blocks(_as_csr, meta=sparse.csr_matrix((0, 0), dtype=data.dtype)))


def _as_csr(chunk: Any) -> sparse.csr_matrix:
    return sparse.csr_matrix(chunk.tocsr())  # the one sparse type that Dask can slice and stack


def _from_torch(tensor: torch.Tensor) -> Any:
    tensor = tensor.detach().cpu()
    if tensor.dtype == torch.bfloat16:  # NumPy has no such type
        tensor = tensor.float()
    if tensor.layout == torch.strided:
        return tensor.numpy()
    entries = tensor.to_sparse_coo().coalesce()
    positions = tuple(entries.indices().numpy())
    return sparse.coo_array((entries.values().numpy(), positions), shape=tuple(tensor.shape))
