"""Reading ``coords=`` and ``graph=``: where the samples lie, and which of them are linked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .containers import as_numbers, column_labels, is_pandas
from .labels import id_texts, rows_by_id
from .samples import Adjacency, Samples
from .tables import has_values

# Each table, and the samples' rows in it; None if it should be in their order.
Parts = Sequence[tuple[Any, np.ndarray | None]]


class Holder(NamedTuple):
    """An object with ``obsm`` and ``obsp``, and each sample's row in it, or -1."""

    data: Any
    rows: np.ndarray


def with_places(samples: Samples, coords: Any, graph: Any, holders: list[Holder]) -> Samples:
    """A name is looked up in the ``holders``, and a pandas frame is aligned by sample id."""
    if coords is not None:
        parts = _parts("coords", coords, "obsm", holders, samples)
        samples = replace(samples, coords=_coordinates(parts, samples))
    if graph is not None:
        parts = _parts("graph", graph, "obsp", holders, samples)
        samples = replace(samples, graph=_adjacency(parts, samples))
    return samples


def check_joinable(coords: Any, graph: Any) -> None:
    for name, given in ("coords", coords), ("graph", graph):
        if not (given is None or isinstance(given, str) or is_pandas(given)):
            raise ValueError(
                f"A join reorders the samples, so {name} must be a pandas DataFrame indexed by "
                f"sample id, or name an entry of an AnnData; got {type(given).__name__}."
            )


def _parts(name: str, given: Any, store: str, holders: list[Holder], samples: Samples) -> Parts:
    if not isinstance(given, str):
        if is_pandas(given) and samples.ids is not None:
            return [(given, rows_by_id(name, given.index, samples.ids))]
        return [(given, None)]
    stores = [(getattr(holder.data, store), holder.rows) for holder in holders]
    if found := [(entries[given], rows) for entries, rows in stores if given in entries]:
        return found
    keys = sorted({key for entries, _ in stores for key in entries})
    raise ValueError(
        f"{name}={given!r} is not an entry of any view's {store}. "
        + (f"Choose from {keys}, or pass" if keys else "Pass")
        + " the array itself."
    )


def _coordinates(parts: Parts, samples: Samples) -> np.ndarray:
    merged = None
    for given, rows in parts:
        x = _numbers("coords", given)
        x = x.toarray() if sparse.issparse(x) else x
        if x.ndim != 2 or x.shape[1] not in (2, 3) or (rows is None and len(x) != len(samples)):
            raise ValueError(
                f"coords needs 2 or 3 numbers for each of the {len(samples)} samples, a row for "
                f"each; got shape {x.shape}."
            )
        x = x.astype(np.float64)
        x = x if rows is None else np.where(rows[:, None] < 0, np.nan, x[rows])
        if merged is not None:
            if x.shape != merged.shape or np.any(np.abs(x - merged) > 1e-6 * np.abs(x)):
                raise ValueError("The views disagree on coords. Pass the positions themselves.")
            x = np.where(np.isnan(merged), x, merged)
        merged = x
    assert merged is not None
    gaps = np.flatnonzero(~np.isfinite(merged).all(axis=1))
    # A blank line of a table has no place either, and needs none.
    gaps = gaps[np.any([has_values(view) for view in samples[gaps].views], axis=0)]
    if len(gaps):
        raise ValueError(
            f"coords is missing (NaN) or infinite for {len(gaps)} sample(s): "
            f"{samples.describe(gaps)}. Give them a position, or drop them."
        )
    return merged


def _adjacency(parts: Parts, samples: Samples) -> Adjacency:
    """The union of the graphs. A sample that a graph lacks has no links in it."""
    graphs = []
    for given, rows in parts:
        matrix = _numbers("graph", _in_order_of_index(given))
        n_nodes = len(samples) if rows is None or not matrix.ndim else matrix.shape[0]
        if matrix.shape != (n_nodes, n_nodes):
            raise ValueError(
                f"graph must be an adjacency matrix of shape {(n_nodes, n_nodes)}, with a row and "
                f"a column for each sample; got shape {matrix.shape}. From a list of edges, make "
                "one with scipy.sparse.coo_array((weights, (sources, targets)), shape=(n, n))."
            )
        matrix = matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix
        matrix = sparse.csr_array(matrix, copy=True)
        if n_wrong := np.count_nonzero(~np.isfinite(matrix.data) | (matrix.data < 0)):
            raise ValueError(
                f"graph has {n_wrong} negative, missing (NaN) or infinite weight(s). A weight is a "
                "link's strength, and 0 stands for no link."
            )
        if rows is not None:
            matrix.resize((n_nodes + 1, n_nodes + 1))  # which the row -1 picks
            matrix = matrix[rows][:, rows]
        graphs.append(matrix)
    return Adjacency(reduce(sparse.csr_array.maximum, graphs), np.arange(len(samples)))


def _in_order_of_index(graph: Any) -> Any:
    """A frame whose columns name the same samples as its rows, but in another order."""
    if not is_pandas(graph) or graph.ndim != 2:
        return graph
    rows, columns = id_texts(graph.index), {k: j for j, k in enumerate(id_texts(graph.columns))}
    is_same = len(columns) == graph.shape[1] and sorted(rows) == sorted(columns)
    return graph.iloc[:, [columns[key] for key in rows]] if is_same else graph


def _numbers(name: str, given: Any) -> Any:
    """An array or a sparse matrix of real numbers."""
    if is_pandas(given) and hasattr(given, "sparse"):
        given = given.sparse.to_coo()
    elif column_labels(given) is not None and (numbers := as_numbers(given)) is not None:
        given = numbers
    elif isinstance(given, np.ma.MaskedArray):
        given = np.ma.filled(given.astype(np.float64), np.nan)
    try:
        values = given if sparse.issparse(given) else np.asarray(given)
        values = values.astype(np.float64) if values.dtype == object else values
    except (TypeError, ValueError):
        values = None
    if values is None or values.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be a matrix of numbers, or the name of an entry of an AnnData; got "
            f"{type(given).__name__} with other values. Pass only the columns of numbers."
        )
    return values
