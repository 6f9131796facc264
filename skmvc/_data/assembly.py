"""Putting views together as samples: by position, by id, from a MuData, or one after another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime import warn
from .containers import is_anndata, is_pandas, main_matrix, to_pandas
from .labels import (
    batch_column_names,
    join_ids,
    merge_batches,
    named_batches,
    shared_ids,
    with_batch,
)
from .samples import Adjacency, Samples, absent_view, default_names
from .spatial import Aligned, with_coords, with_graph
from .storage import View
from .tables import check_separator

_FEATURE_TYPES = "feature_types"  # the column of ``var`` in which 10x Genomics names each assay
_STORES = ("layers", "obsm")


def pair_by_position(
    views: Any, mask: Any = None, batch: Any = None, coords: Any = None, graph: Any = None
) -> Samples:
    """Pair the rows of views that list the same samples. See ``Views`` for the arguments."""
    named = _by_name(views)
    given = {name: _wrap(name, data) for name, data in named.items() if data is not None}
    if not given:
        raise ValueError("There are no views. Pass at least one array or frame.")
    ids = shared_ids(list(given.values()))
    lengths = {name: len(view) for name, view in given.items()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name!r} has {length}" for name, length in lengths.items())
        raise ValueError(
            f"Every view needs one row per sample, but the row counts differ: {counts}. "
            "Transpose a view that is features by samples; give a sample that lacks a view "
            "a row of NaN, or use Views.join."
        )
    n_samples = max(lengths.values())
    listed = tuple(given.get(name, absent_view(name, n_samples)) for name in named)
    samples = Samples(listed, ids, named=isinstance(views, Mapping))
    annotated = _annotated_views(named, samples)
    samples = _add_batch(samples, batch, annotated, is_joined=False)
    if mask is not None:
        samples = with_mask(samples, mask)
    return _annotate(samples, coords, graph, list(annotated.values()))


def pair_by_id(
    views: Any, how: str, on: str | None, batch: Any, coords: Any, graph: Any
) -> Samples:
    """Pair the rows of views by their sample ids. See ``Views.join`` for the arguments."""
    for argument, given in (("coords", coords), ("graph", graph)):
        if not (given is None or isinstance(given, str) or is_pandas(given)):
            raise ValueError(
                f"A join reorders the samples, so {argument} must be a pandas DataFrame indexed by "
                f"sample id, or name an entry of an AnnData; got {type(given).__name__}."
            )
    named = _by_name(views)
    samples = _join([_indexed_by(_wrap(name, data), on) for name, data in named.items()], how)
    samples = replace(samples, named=isinstance(views, Mapping))
    annotated = _annotated_views(named, samples)
    samples = _add_batch(samples, batch, annotated, is_joined=True)
    return _annotate(samples, coords, graph, list(annotated.values()))


def with_mask(samples: Samples, mask: Any) -> Samples:
    """Mark a view as missing wherever ``mask``, of shape (n_samples, n_views), is False."""
    if is_pandas(mask) and samples.ids is not None and list(mask.index) != list(samples.ids):
        raise ValueError("The mask and the views have different indexes. Reindex the mask.")
    mask = to_pandas(mask)
    if isinstance(mask, pd.DataFrame) and sorted(map(str, mask.columns)) == sorted(samples.names):
        mask = mask.rename(columns=str)[samples.names]
    values, shape = np.asarray(mask), (len(samples), len(samples.views))
    if values.shape != shape or not np.isin(values, [0, 1]).all():
        raise ValueError(
            f"mask must be booleans of shape {shape}, True where a sample has the view; got "
            f"{values.dtype} of shape {values.shape}."
        )
    return samples.with_views(map(View.keep, samples.views, values.astype(bool).T))


def _by_name(views: Any) -> dict[str, Any]:
    if isinstance(views, list | tuple):
        views = dict(zip(default_names(len(views)), views, strict=True))
    if not isinstance(views, Mapping):
        raise TypeError(f"Views takes a list, tuple or dict of views; got {type(views).__name__}.")
    named = {str(name): data for name, data in views.items()}
    if len(named) < len(views):
        raise ValueError(f"The views' names must differ as text; got {list(views)}.")
    return named


def _wrap(name: str, data: Any) -> View:
    assays = list(modality_columns(data))
    if assays:
        warn(
            f"View {name!r} mixes the {_FEATURE_TYPES} {assays}, which need different scaling. "
            "Make a view of each, as in "
            f"adata[:, adata.var[{_FEATURE_TYPES!r}] == {assays[0]!r}].",
            stacklevel=2,
        )
    view = View.wrap(name, data)
    check_separator(view)
    return view


def _indexed_by(view: View, on: str | None) -> View:
    """Make the column ``on`` the index of a view, unless its index holds those ids already."""
    if on is not None and isinstance(view.data, pd.DataFrame) and on in view.data.columns:
        return View.wrap(view.name, view.data.set_index(on))
    if view.index is None or on not in (None, view.index.name):
        raise ValueError(
            f"View {view.name!r} has no sample ids to join on. Pass pandas frames indexed by id, "
            f"or frames that all have the id column named by on= (got on={on!r})."
        )
    return view


def _join(views: list[View], how: str, order: pd.Index | None = None) -> Samples:
    ids, rows = join_ids({view.name: view.index for view in views}, how, order)
    joined = (replace(view, rows=own) for view, own in zip(views, rows, strict=True))
    return Samples(tuple(joined), ids)


def _annotated_views(named: dict[str, Any], samples: Samples) -> dict[str, Aligned]:
    """Return the views that were given as AnnData objects, by name."""
    views = [view for view in samples.views if is_anndata(named[view.name])]
    return {view.name: Aligned(named[view.name], view.rows) for view in views}


def _annotate(samples: Samples, coords: Any, graph: Any, annotated: list[Aligned]) -> Samples:
    samples = with_graph(with_coords(samples, coords, annotated), graph, annotated)
    return replace(samples, annotations=_obs_tables(annotated))


def _obs_tables(annotated: list[Aligned]) -> tuple[View, ...]:
    tables = [(data.obs, rows) for data, rows in annotated if rows is not None]
    return tuple(View("obs", obs, rows) for obs, rows in tables if is_pandas(obs))


def _add_batch(
    samples: Samples, batch: Any, annotated: dict[str, Aligned], *, is_joined: bool
) -> Samples:
    """Give the samples their batches: the labels in ``batch``, or the columns that it names."""
    if batch is None:
        return samples
    tables = {v.name: v.data for v in samples.views if isinstance(v.data, pd.DataFrame)}
    tables |= {name: adata.obs for name, (adata, _) in annotated.items()}
    available = {label for table in tables.values() for label in table.columns}
    columns = batch_column_names(batch, None if is_joined else len(samples), available)
    if not columns:
        if is_joined and not is_pandas(batch):
            raise ValueError(
                "A join reorders the samples, so batch must be a pandas Series or DataFrame "
                f"indexed by sample id, or name columns; got {type(batch).__name__}."
            )
        return with_batch(samples, batch)

    rows, labels = {view.name: view.rows for view in samples.views}, {}
    for column in columns:
        parts = {name: table[column] for name, table in tables.items() if column in table.columns}
        if not parts:
            raise ValueError(
                f"batch={column!r} is not a column of any of the views {samples.names}. Name a "
                "column of a frame or of an AnnData's obs, or pass a label for each sample."
            )
        labels[column] = merge_batches(column, parts, rows, samples)
    return with_batch(_without_columns(samples, columns), labels)


def _without_columns(samples: Samples, columns: list[str]) -> Samples:
    """Remove these columns from the frames, and any frame that had no others."""
    views, emptied = [], []
    for view in samples.views:
        if isinstance(view.data, pd.DataFrame) and view.data.columns.isin(columns).any():
            view = view.select(np.flatnonzero(~view.data.columns.isin(columns)))
            if not view.width:
                emptied.append(view)
                continue
        views.append(view)
    return samples.with_views(views or emptied)  # with no other view, a fit refuses an empty one


def modality_columns(data: Any) -> dict[str, np.ndarray]:
    """Return the positions of each assay's features, if an AnnData holds several assays."""
    if not is_anndata(data) or _FEATURE_TYPES not in data.var:
        return {}
    types = np.array([str(name) for name in data.var[_FEATURE_TYPES]])
    groups = {name: np.flatnonzero(types == name) for name in dict.fromkeys(types.tolist())}
    return groups if len(groups) > 1 else {}


def from_mudata(
    mdata: Any,
    views: str | Sequence[str] | None = None,
    batch: Any = None,
    coords: Any = None,
    graph: Any = None,
) -> Samples:
    """Take samples from a MuData object. See ``Views.from_mudata`` for the arguments."""
    if views is None:
        views = _modalities_with_values(mdata)
    names = [views] if isinstance(views, str) else views
    if not len(names):
        raise ValueError(f"There are no views. Give from_mudata some of {list(_entries(mdata))}.")
    samples = _join([_mudata_view(mdata, name) for name in names], "outer", mdata.obs_names)

    columns = batch_column_names(batch, len(samples), set(_obs_columns(mdata)))
    if columns:
        batch = {column: _mudata_batch(mdata, column, samples) for column in columns}
    samples = with_batch(samples, batch)

    whole = [Aligned(mdata, np.arange(len(samples)))]
    everything = whole + [
        Aligned(adata, adata.obs_names.get_indexer(mdata.obs_names))
        for adata in mdata.mod.values()
        if adata.obs_names.is_unique
    ]
    has_coords = isinstance(coords, str) and coords in mdata.obsm
    has_graph = isinstance(graph, str) and graph in mdata.obsp
    samples = with_coords(samples, coords, whole if has_coords else everything)
    samples = with_graph(samples, graph, whole if has_graph else everything)
    return replace(samples, annotations=_obs_tables(everything))


def _modalities_with_values(mdata: Any) -> list[str]:
    empty = [name for name, modality in mdata.mod.items() if main_matrix(modality) is None]
    if empty:
        warn(
            f"The modalities {empty} have no values in X, and are left out. Choose the views with "
            "Views.from_mudata(mdata, views=[...]).",
            stacklevel=2,
        )
    return [name for name in mdata.mod if name not in empty]


def _entries(mdata: Any) -> dict[str, list[tuple[Any, str, str]]]:
    """Map each name that a view may have to its meanings: a modality, its store, and a key."""
    entries: dict[str, list[tuple[Any, str, str]]] = {}
    for name, modality in mdata.mod.items():
        entries[name] = [(modality, "X", "")]
        for store in _STORES:
            for key in getattr(modality, store):
                for spelling in (f"{name}:{key}", f"{name}:{store}:{key}"):
                    entries.setdefault(spelling, []).append((modality, store, key))
    return entries


def _mudata_view(mdata: Any, name: str) -> View:
    entries = _entries(mdata)
    if name not in entries:
        raise ValueError(f"The MuData has no {name!r}. Give from_mudata some of {list(entries)}.")
    modality, store, key = entries[name][-1]
    if len(entries[name]) > 1:
        spellings = " or ".join(repr(f"{name.removesuffix(key)}{s}:{key}") for s in _STORES)
        warn(
            f"View {name!r} is both a layer and an entry of obsm, and is taken from obsm. Write "
            f"{spellings} to choose.",
            stacklevel=2,
        )
    if store == "X":
        if main_matrix(modality) is None:
            raise ValueError(
                f"Modality {name!r} has no values in X. Give from_mudata others of {list(entries)}."
            )
        return View.wrap(name, modality)
    view = View.wrap(name, getattr(modality, store)[key])
    columns = tuple(map(str, modality.var_names)) if store == "layers" else view.columns
    return replace(view, columns=columns, index=modality.obs_names)


def _obs_columns(mdata: Any) -> list[str]:
    tables = [mdata.obs] + [modality.obs for modality in mdata.mod.values()]
    return list(dict.fromkeys(label for table in tables for label in table))


def _mudata_batch(mdata: Any, column: str, samples: Samples) -> Any:
    """Return a column of ``mdata.obs``, or else of the modalities, which may each lack cells."""
    if column in mdata.obs:
        return mdata.obs[column]
    parts = {}
    for name, modality in mdata.mod.items():
        own_column = column.removeprefix(f"{name}:")
        if own_column in modality.obs:
            parts[name] = modality.obs[own_column]
    if not parts:
        raise ValueError(
            f"batch={column!r} is not a column of mdata.obs or of a modality's obs. Choose from "
            f"{_obs_columns(mdata)}."
        )
    ids = {name: series.index for name, series in parts.items()}
    _, rows = join_ids(ids, "outer", mdata.obs_names)
    return merge_batches(column, parts, dict(zip(parts, rows, strict=True)), samples)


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
        annotations=_stack_annotations(parts),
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
    stacked = replace(first, data=stack_blocks(blocks), subset=None, index=None)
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


def stack_blocks(blocks: list[Any]) -> Any:
    """Stack the rows of sparse matrices, arrays or frames, pairing their columns by position."""
    if any(map(sparse.issparse, blocks)):
        return sparse.csr_array(sparse.vstack([sparse.csr_array(block) for block in blocks]))
    if not any(map(is_pandas, blocks)):
        return np.concatenate(blocks)
    labels = pd.DataFrame(next(filter(is_pandas, blocks))).columns
    tables = [pd.DataFrame(block).set_axis(range(len(labels)), axis=1) for block in blocks]
    stacked = pd.concat(tables, ignore_index=True)
    for j in stacked:
        # pandas drops the categorical dtype of parts that have different categories.
        if all(table[j].dtype == "category" for table in tables):
            stacked[j] = stacked[j].astype("category")
    stacked = stacked.set_axis(labels, axis=1)
    return stacked if blocks[0].ndim == 2 else stacked.iloc[:, 0]


def _stack_ids(parts: list[Samples]) -> np.ndarray | None:
    """Stack the ids, unless a part has none or they are integers that would repeat."""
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


def _stack_annotations(parts: list[Samples]) -> tuple[View, ...]:
    if not any(part.annotations for part in parts):
        return ()
    tables = [
        part.obs() if part.annotations else pd.DataFrame(index=range(len(part))) for part in parts
    ]
    return (View.wrap("obs", pd.concat(tables, ignore_index=True)),)
