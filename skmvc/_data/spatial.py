"""Reading ``coords=`` and ``graph=``: where the samples lie, and which of them are linked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .containers import is_pandas, masked_as_nan, numeric_matrix, to_pandas
from .labels import id_texts, rows_by_id, rows_with_values
from .samples import Adjacency, Samples


class Aligned(NamedTuple):
    """A table or an AnnData, and each sample's row in it, or -1. None stands for the same order."""

    data: Any
    rows: np.ndarray | None


def with_coords(samples: Samples, coords: Any, annotated: Sequence[Aligned]) -> Samples:
    """Give the samples positions. A name is looked up in the ``obsm`` of the ``annotated``."""
    if coords is None:
        return samples
    tables = _find("coords", coords, "obsm", annotated, samples)
    merged = reduce(_merge_coordinates, [_read_coordinates(t, len(samples)) for t in tables])
    unplaced = rows_with_values(samples, np.flatnonzero(~np.isfinite(merged).all(axis=1)))
    if len(unplaced):
        raise ValueError(
            f"coords is missing (NaN) or infinite for {len(unplaced)} sample(s): "
            f"{samples.describe(unplaced)}. Give them a position, or drop them."
        )
    return replace(samples, coords=merged)


def with_graph(samples: Samples, graph: Any, annotated: Sequence[Aligned]) -> Samples:
    """Give the samples links. A name is looked up in the ``obsp`` of the ``annotated``.

    Several graphs of that name are united. A sample that a graph lacks has no links in it.
    """
    if graph is None:
        return samples
    tables = _find("graph", graph, "obsp", annotated, samples)
    union = reduce(sparse.csr_array.maximum, [_read_graph(t, len(samples)) for t in tables])
    return replace(samples, graph=Adjacency(union, np.arange(len(samples))))


def _find(
    argument: str, given: Any, store: str, annotated: Sequence[Aligned], samples: Samples
) -> list[Aligned]:
    """Return the given table, aligned by sample id if it can be, or the tables that it names."""
    if is_pandas(given) and samples.ids is not None:
        return [Aligned(given, rows_by_id(argument, given.index, samples.ids))]
    if not isinstance(given, str):
        return [Aligned(given, None)]
    stores = [(getattr(data, store), rows) for data, rows in annotated]
    found = [Aligned(entries[given], rows) for entries, rows in stores if given in entries]
    if not found:
        keys = sorted({key for entries, _ in stores for key in entries})
        fix = f"Choose from {keys}, or pass the array itself." if keys else "Pass the array itself."
        raise ValueError(f"{argument}={given!r} is not an entry of any view's {store}. {fix}")
    return found


def _read_coordinates(table: Aligned, n_samples: int) -> np.ndarray:
    """Return an array (n_samples, 2 or 3), with NaN for the samples that the table lacks."""
    x = _as_numbers("coords", table.data)
    x = x.toarray() if sparse.issparse(x) else x
    if x.ndim != 2 or x.shape[1] not in (2, 3) or (table.rows is None and len(x) != n_samples):
        raise ValueError(
            f"coords needs 2 or 3 numbers for each of the {n_samples} samples, a row for each; got "
            f"shape {x.shape}."
        )
    x = x.astype(np.float64)
    return x if table.rows is None else np.where(table.rows[:, None] < 0, np.nan, x[table.rows])


def _merge_coordinates(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if first.shape != second.shape or np.any(np.abs(second - first) > 1e-6 * np.abs(second)):
        raise ValueError("The views disagree on coords. Pass the positions themselves.")
    return np.where(np.isnan(first), second, first)


def _read_graph(table: Aligned, n_samples: int) -> sparse.csr_array:
    """Return an adjacency matrix (n_samples, n_samples) in the order of the samples."""
    matrix = _as_numbers("graph", _with_columns_as_rows(table.data))
    n_nodes = n_samples if table.rows is None or not matrix.ndim else matrix.shape[0]
    if matrix.shape != (n_nodes, n_nodes):
        raise ValueError(
            f"graph must be an adjacency matrix of shape {(n_nodes, n_nodes)}, with a row and "
            f"a column for each sample; got shape {matrix.shape}. From a list of edges, make "
            "one with scipy.sparse.coo_array((weights, (sources, targets)), shape=(n, n))."
        )
    matrix = matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix
    matrix = sparse.csr_array(matrix, copy=True)
    n_invalid = np.count_nonzero(~np.isfinite(matrix.data) | (matrix.data < 0))
    if n_invalid:
        raise ValueError(
            f"graph has {n_invalid} negative, missing (NaN) or infinite weight(s). A weight is a "
            "link's strength, and 0 stands for no link."
        )
    if table.rows is None:
        return matrix
    matrix.resize((n_nodes + 1, n_nodes + 1))  # the row -1 indexes this last node, without links
    return matrix[table.rows][:, table.rows]


def _with_columns_as_rows(graph: Any) -> Any:
    """Put a DataFrame's columns in the order of its rows, if both name the same samples."""
    if not isinstance(graph, pd.DataFrame):
        return graph
    rows = id_texts(graph.index)
    position = {key: j for j, key in enumerate(id_texts(graph.columns))}
    is_same = len(position) == graph.shape[1] and sorted(rows) == sorted(position)
    return graph.iloc[:, [position[key] for key in rows]] if is_same else graph


def _as_numbers(argument: str, given: Any) -> Any:
    """Convert any container to an array or a sparse matrix of real numbers."""
    data = to_pandas(given)
    if is_pandas(data) and hasattr(data, "sparse"):
        data = data.sparse.to_coo()
    elif isinstance(data, pd.DataFrame):
        numbers = numeric_matrix(data)
        data = data if numbers is None else numbers
    elif isinstance(data, np.ma.MaskedArray):
        data = masked_as_nan(data)
    try:
        values = data if sparse.issparse(data) else np.asarray(data)
        values = values.astype(np.float64) if values.dtype == object else values
    except (TypeError, ValueError):
        values = None
    if values is None or values.dtype.kind not in "biuf":
        raise ValueError(
            f"{argument} must be a matrix of numbers, or the name of an entry of an AnnData; got "
            f"{type(given).__name__} with other values. Pass only the columns of numbers."
        )
    return values
