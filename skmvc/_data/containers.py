"""Bringing the many containers down to a few: frames, CSR matrices, and arrays that slice."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse

from .arrow import with_plain_types
from .frames import from_arrow_stream, is_frame
from .photos import are_photos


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
