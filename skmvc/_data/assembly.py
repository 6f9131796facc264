"""Putting views together as samples: by position or by id."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .batches import column_names, with_batch
from .containers import is_anndata
from .frames import column_labels, is_pandas, split_column, take_columns
from .ids import join_ids, shared_ids, split_ids
from .labels import merge_batches
from .misreads import check_separator
from .modalities import warn_of_modalities
from .places import Holder, check_joinable, with_places
from .samples import Samples, absent_view, default_names
from .storage import View

Batches = dict[str, dict[str, Any]]  # for each batch column, its labels in each view that has it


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
