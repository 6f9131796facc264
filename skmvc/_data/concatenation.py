"""Stacking the samples of several ``Views``."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .adjacency import Adjacency
from .batches import named_batches, with_batch
from .frames import is_frame, is_pandas
from .samples import Samples, absent_view
from .storage import View


def concatenate(parts: list[Samples]) -> Samples:
    """Stack the samples of the parts, matching their views by name."""
    for field in ("batch", "coords", "graph"):
        if len({getattr(part, field) is None for part in parts}) > 1:
            raise ValueError(f"Only some of the Views have {field}=. Give it to all, or to none.")
    names = dict.fromkeys(name for part in parts for name in part.names)
    views = [_stack_view([_view_or_absent(part, name) for part in parts]) for name in names]
    samples = replace(
        parts[0],
        views=tuple(views),
        ids=_stack_ids(parts),
        named=any(part.named for part in parts),
        coords=_stack_coordinates([part.coords for part in parts if part.coords is not None]),
        graph=_stack_graphs([part.graph for part in parts if part.graph is not None]),
    )
    batches = [named_batches(part.batch) for part in parts if part.batch is not None]
    return with_batch(samples, _stack_batches(batches))


def _view_or_absent(samples: Samples, name: str) -> View:
    if name not in samples.names:
        return absent_view(name, len(samples))
    return samples.views[samples.names.index(name)]


def _stack_view(parts: list[View]) -> View:
    """Stack the parts of one view. Slices of the same data are stacked without loading them."""
    rows = np.concatenate([part.rows for part in parts])
    filled = [part for part in parts if part.present.any()] or parts[:1]
    first = filled[0]
    if all(part.data is first.data and part.subset is first.subset for part in filled):
        return replace(first, rows=rows)
    blocks = [_with_columns_of(first, part).read() for part in filled]
    stacked = replace(first, data=_stack_blocks(blocks), subset=None, index=None)
    return stacked.spread_over(rows >= 0)


def _with_columns_of(first: View, view: View) -> View:
    """Put the columns of ``view`` in the order that ``first`` has them."""
    if first.columns and view.columns and view.columns != first.columns:
        position = {column: j for j, column in enumerate(view.columns)}
        if sorted(position) != sorted(first.columns) or len(position) < view.width:
            differing = sorted(set(first.columns).symmetric_difference(position))
            raise ValueError(
                f"The parts of view {view.name!r} have different or repeated columns, such as "
                f"{differing[:5]}. Keep the columns that they share, each with a name of its own."
            )
        view = view.select(np.array([position[column] for column in first.columns]))
    if view.sample_shape != first.sample_shape:
        raise ValueError(
            f"The parts of view {view.name!r} have samples of the shapes {first.sample_shape} and "
            f"{view.sample_shape}. Give them the same features."
        )
    return view


def _stack_blocks(blocks: list[Any]) -> Any:
    if any(map(sparse.issparse, blocks)):
        return sparse.csr_array(sparse.vstack([sparse.csr_array(block) for block in blocks]))
    if not any(map(is_frame, blocks)):
        return np.concatenate(blocks)
    frames = [b.to_pandas() if is_frame(b) and not is_pandas(b) else b for b in blocks]
    labels = pd.DataFrame(next(filter(is_pandas, frames))).columns
    tables = [pd.DataFrame(frame).set_axis(range(len(labels)), axis=1) for frame in frames]
    stacked = pd.concat(tables, ignore_index=True)
    for j in stacked:
        # pandas drops the categorical dtype of parts that have different categories.
        if all(table[j].dtype == "category" for table in tables):
            stacked[j] = stacked[j].astype("category")
    stacked = stacked.set_axis(labels, axis=1)
    return stacked if len(getattr(blocks[0], "shape", ())) == 2 else stacked.iloc[:, 0]


def _stack_ids(parts: list[Samples]) -> np.ndarray | None:
    """Stack the ids, unless a part has none or they are only row numbers that would repeat."""
    ids = [part.ids for part in parts if part.ids is not None]
    if len(ids) < len(parts):
        return None
    index = pd.Index(np.concatenate(ids))
    return None if index.has_duplicates and index.inferred_type == "integer" else index.to_numpy()


def _stack_batches(batches: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray] | None:
    if not batches:
        return None
    if any(batch.keys() != batches[0].keys() for batch in batches):
        raise ValueError("The Views have different batch columns. Give them the same ones.")
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _stack_coordinates(coordinates: list[np.ndarray]) -> np.ndarray | None:
    if len({part.shape[1] for part in coordinates}) > 1:
        raise ValueError("Some of the Views have 2 coords and others 3. Give them the same number.")
    return np.concatenate(coordinates) if coordinates else None


def _stack_graphs(graphs: list[Adjacency]) -> Adjacency | None:
    """Stack the graphs. Only slices of the same graph have links between them."""
    if not graphs:
        return None
    if all(graph.matrix is graphs[0].matrix for graph in graphs):
        return Adjacency(graphs[0].matrix, np.concatenate([graph.nodes for graph in graphs]))
    matrix = sparse.csr_array(sparse.block_diag([graph.read() for graph in graphs]))
    return Adjacency(matrix, np.arange(matrix.shape[0]))
