"""Putting views together as samples: by position or by id."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime import warn
from .containers import (
    column_labels,
    is_anndata,
    is_frame,
    is_pandas,
    main_matrix,
    split_column,
    take_columns,
)
from .labels import (
    column_names,
    join_ids,
    merge_batches,
    named_batches,
    shared_ids,
    split_ids,
    with_batch,
)
from .samples import Adjacency, Samples, absent_view, default_names
from .spatial import Holder, check_joinable, with_places
from .storage import View
from .tables import check_separator

Batches = dict[str, dict[str, Any]]  # for each batch column, its labels in each view that has it

_STORES = ("layers", "obsm")

_COLUMN = "feature_types"


def pair_by_position(
    views: Any, mask: Any = None, batch: Any = None, coords: Any = None, graph: Any = None
) -> Samples:
    named = _by_name(views)
    named, batches = _split_batch(named, _batch_columns(named, batch, is_joined=False))
    given = [View.wrap(name, data) for name, data in named.items() if data is not None]
    if not given:
        raise ValueError("There are no views. Pass at least one array or frame.")
    ids = shared_ids(given)
    n_samples = len(given[0])
    if any(len(view) != n_samples for view in given):
        counts = ", ".join(f"{view.name!r} has {len(view)}" for view in given)
        raise ValueError(
            f"Every view needs one row per sample, but the row counts differ: {counts}. "
            "Transpose a view that is features by samples; give a sample that lacks a view "
            "a row of NaN, or use Views.join."
        )
    found = {view.name: view for view in given}
    listed = [found.get(name, absent_view(name, n_samples)) for name in named]
    samples = _add_batch(Samples(tuple(listed), ids, isinstance(views, Mapping)), batch, batches)
    if mask is not None:
        samples = with_mask(samples, mask)
    return with_places(samples, coords, graph, _holders(named, given))


def pair_by_id(
    views: Any, how: str, on: str | None, batch: Any, coords: Any, graph: Any
) -> Samples:
    check_joinable(coords, graph)
    named = _by_name(views)
    named, batches = _split_batch(named, _batch_columns(named, batch, is_joined=True))
    parts = {name: split_ids(name, data, on) for name, data in named.items()}
    ids = {name: keys for name, (keys, _) in parts.items()}
    samples = join_views([view for _, view in parts.values()], ids, how)
    if batch is not None and not batches and not is_pandas(batch):
        raise ValueError(
            "A join reorders the samples, so batch must be a pandas Series or DataFrame indexed by "
            f"sample id, or name columns; got {type(batch).__name__}."
        )
    holders = _holders(named, samples.views)
    return with_places(_add_batch(samples, batch, batches), coords, graph, holders)


def with_mask(samples: Samples, mask: Any) -> Samples:
    """Mark a view as missing wherever ``mask``, of shape (n_samples, n_views), is False."""
    present = _check_mask(mask, samples.names, samples.ids, len(samples))
    return samples.with_views(map(View.keep, samples.views, present.T))


def join_views(
    views: list[View], ids: dict[str, list[Any]], how: str, order: list[Any] | None = None
) -> Samples:
    joined, rows = join_ids(ids, how, order)
    return Samples(tuple(replace(v, rows=r) for v, r in zip(views, rows, strict=True)), joined)


def _holders(named: dict[str, Any], views: Iterable[View]) -> list[Holder]:
    return [Holder(named[view.name], view.rows) for view in views if is_anndata(named[view.name])]


def _split_batch(named: dict[str, Any], columns: list[str]) -> tuple[dict[str, Any], Batches]:
    """The views without the batch columns, and each of those in each view that has it."""
    rest: dict[str, Any] = dict(named)
    batches: Batches = {column: {} for column in columns}
    for column, found in batches.items():
        for name, data in rest.items():
            if is_anndata(data) and column in data.obs:
                found[name] = data.obs[column]
            elif column in (column_labels(data) or ()):
                found[name], rest[name] = split_column(data, column)
        if not found:
            raise ValueError(
                f"batch={column!r} is not a column of any of the views {list(named)}. Name a "
                "column of a frame or of an AnnData's obs, or pass a label for each sample."
            )
    return rest, batches


def _batch_columns(named: dict[str, Any], batch: Any, is_joined: bool) -> list[str]:
    if not isinstance(batch, str | list | tuple):
        return []
    tables = [data.obs if is_anndata(data) else data for data in named.values()]
    tables = [table for table in tables if column_labels(table) is not None]
    available = {label for table in tables for label in column_labels(table) or ()}
    return column_names(batch, None if is_joined else len(tables[0]) if tables else 0, available)


def _add_batch(samples: Samples, batch: Any, batches: Batches) -> Samples:
    if not batches:
        return with_batch(samples, batch)
    rows = {view.name: view.rows for view in samples.views}
    merged = {name: merge_batches(name, parts, rows, samples) for name, parts in batches.items()}
    # A table of nothing but the batches is no view.
    holders = {name for parts in batches.values() for name in parts}
    views = [view for view in samples.views if view.width or view.name not in holders]
    return with_batch(samples.with_views(views or samples.views), merged)


def _by_name(views: Any) -> dict[str, Any]:
    if isinstance(views, list | tuple):
        views = dict(zip(default_names(len(views)), views, strict=True))
    if not isinstance(views, Mapping):
        raise TypeError(f"Views takes a list, tuple or dict of views; got {type(views).__name__}.")
    named = {str(name): data for name, data in views.items()}
    if len(named) < len(views):
        raise ValueError(f"The views' names must differ as text; got {list(views)}.")
    for name, data in named.items():
        check_separator(name, data)
        warn_of_modalities(name, data)
    return named


def _check_mask(mask: Any, names: list[str], ids: np.ndarray | None, n_samples: int) -> np.ndarray:
    labels = list(map(str, column_labels(mask) or ()))
    if sorted(labels) == sorted(names):
        mask = take_columns(mask, np.array([labels.index(name) for name in names]))
    if is_pandas(mask) and ids is not None and list(mask.index) != list(ids):
        raise ValueError("The mask and the views have different indexes. Reindex the mask.")
    values = np.asarray(mask)
    if values.shape != (n_samples, len(names)) or not np.isin(values, [0, 1]).all():
        raise ValueError(
            f"mask must be booleans of shape {(n_samples, len(names))}, True where a sample has "
            f"the view; got {values.dtype} of shape {values.shape}."
        )
    return values.astype(bool)


def from_mudata(
    mdata: Any,
    views: str | Sequence[str] | None = None,
    batch: Any = None,
    coords: Any = None,
    graph: Any = None,
) -> Samples:
    names = _filled(mdata) if views is None else [views] if isinstance(views, str) else views
    if not len(names):
        raise ValueError(f"There are no views. Give from_mudata some of {list(_choices(mdata))}.")
    chosen = [_view(mdata, name) for name in names]
    ids = {view.name: list(view.index) for view in chosen}
    samples = join_views(chosen, ids, "outer", order=list(mdata.obs_names))
    columns = column_names(batch, len(samples), set(_obs_columns(mdata)))
    samples = with_batch(samples, {name: _batch(mdata, name, samples) for name in columns} or batch)
    samples = with_places(samples, coords, None, _mudata_holders(mdata, coords, "obsm"))
    return with_places(samples, None, graph, _mudata_holders(mdata, graph, "obsp"))


def _mudata_holders(mdata: Any, key: Any, store: str) -> list[Holder]:
    """The MuData itself if it has the entry, and else it and its modalities."""
    if not isinstance(key, str):
        return []
    holders = [mdata] if key in getattr(mdata, store) else [mdata, *mdata.mod.values()]
    return [Holder(data, data.obs_names.get_indexer(mdata.obs_names)) for data in holders]


def _filled(mdata: Any) -> list[str]:
    empty = [name for name, modality in mdata.mod.items() if main_matrix(modality) is None]
    if empty:
        warn(
            f"The modalities {empty} have no values in X, and are left out. Choose the views with "
            "Views.from_mudata(mdata, views=[...]).",
            UserWarning,
            stacklevel=2,
        )
    return [name for name in mdata.mod if name not in empty]


def _choices(mdata: Any) -> dict[str, list[tuple[Any, str, str | None]]]:
    """What each name may stand for: a modality, a store of it and a key there."""
    choices: dict[str, list[tuple[Any, str, str | None]]] = {}
    for name, modality in mdata.mod.items():
        choices[name] = [(modality, "X", None)]
        for store in _STORES:
            for key in getattr(modality, store):
                for spelling in (f"{name}:{key}", f"{name}:{store}:{key}"):
                    choices.setdefault(spelling, []).append((modality, store, key))
    return choices


def _view(mdata: Any, name: str) -> View:
    choices = _choices(mdata)
    if name not in choices:
        raise ValueError(f"The MuData has no {name!r}. Give from_mudata some of {list(choices)}.")
    modality, store, key = choices[name][-1]
    if len(choices[name]) > 1:
        spellings = " or ".join(repr(f"{name.removesuffix(key or '')}{s}:{key}") for s in _STORES)
        warn(
            f"View {name!r} is both a layer and an entry of obsm, and is taken from obsm. Write "
            f"{spellings} to choose.",
            UserWarning,
            stacklevel=2,
        )
    if key is None:
        if main_matrix(modality) is None:
            raise ValueError(
                f"Modality {name!r} has no values in X. Give from_mudata others of {list(choices)}."
            )
        return View.wrap(name, modality)
    view = View.wrap(name, getattr(modality, store)[key])
    columns = tuple(map(str, modality.var_names)) if store == "layers" else view.columns
    return replace(view, columns=columns, index=modality.obs_names)


def _obs_columns(mdata: Any) -> list[str]:
    tables = [mdata.obs, *(modality.obs for modality in mdata.mod.values())]
    return list(dict.fromkeys(label for table in tables for label in table))


def _batch(mdata: Any, column: str, samples: Samples) -> Any:
    """The column of ``mdata.obs``, or else that of the modalities, which may each lack cells."""
    if column in mdata.obs:
        return mdata.obs[column]
    found = {
        name: modality.obs[key]
        for name, modality in mdata.mod.items()
        if (key := column.removeprefix(f"{name}:")) in modality.obs
    }
    if not found:
        raise ValueError(
            f"batch={column!r} is not a column of mdata.obs or of a modality's obs. Choose from "
            f"{_obs_columns(mdata)}."
        )
    ids = {name: list(series.index) for name, series in found.items()}
    _, rows = join_ids(ids, "outer", list(mdata.obs_names))
    return merge_batches(column, found, dict(zip(found, rows, strict=True)), samples)


def modality_columns(data: Any) -> dict[str, np.ndarray]:
    """The positions of each assay's features; nothing unless there are several."""
    if not is_anndata(data) or _COLUMN not in data.var:
        return {}
    types = np.array([str(name) for name in data.var[_COLUMN]])
    groups = {name: np.flatnonzero(types == name) for name in dict.fromkeys(types.tolist())}
    return groups if len(groups) > 1 else {}


def split_modalities(data: Any) -> dict[str, np.ndarray]:
    """As ``modality_columns``, with a warning that says what was done."""
    groups = modality_columns(data)
    if groups:
        warn(
            f"X has the {_COLUMN} {list(groups)}, and each becomes a view. To leave one out, such "
            "as hashtags, give it 0 in view_weights; to choose other views, set views=.",
            UserWarning,
            stacklevel=2,
        )
    return groups


def warn_of_modalities(name: str, data: Any) -> None:
    if groups := modality_columns(data):
        warn(
            f"View {name!r} mixes the {_COLUMN} {list(groups)}, which need different scaling. Make "
            f"a view of each, as in adata[:, adata.var[{_COLUMN!r}] == {next(iter(groups))!r}].",
            UserWarning,
            stacklevel=2,
        )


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
