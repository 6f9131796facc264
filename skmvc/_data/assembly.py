"""Putting views together as samples: by position or by id."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .containers import is_anndata
from .frames import column_labels, is_pandas, split_column, take_columns
from .ids import join_ids, shared_ids, split_ids
from .labels import merge_batches, with_batch
from .misreads import check_separator
from .samples import Samples, absent_view, default_names
from .storage import View


def pair_by_position(views: Any, mask: Any = None, batch: Any = None) -> Samples:
    named, batches = _split_batch(_by_name(views), batch)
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
    if mask is None:
        return samples
    present = _check_mask(mask, list(named), ids, n_samples)
    return samples.with_views(map(View.keep, listed, present.T))


def pair_by_id(views: Any, how: str, on: str | None, batch: Any = None) -> Samples:
    named, batches = _split_batch(_by_name(views), batch)
    parts = {name: split_ids(name, data, on) for name, data in named.items()}
    ids = {name: keys for name, (keys, _) in parts.items()}
    samples = join_views([view for _, view in parts.values()], ids, how)
    if batch is not None and not batches and not is_pandas(batch):
        raise ValueError(
            "A join reorders the samples, so batch must be a pandas Series indexed by sample id, "
            f"or the name of a column; got {type(batch).__name__}."
        )
    return _add_batch(samples, batch, batches)


def join_views(
    views: list[View], ids: dict[str, list[Any]], how: str, order: list[Any] | None = None
) -> Samples:
    joined, rows = join_ids(ids, how, order)
    return Samples(tuple(replace(v, rows=r) for v, r in zip(views, rows, strict=True)), joined)


def _split_batch(named: dict[str, Any], batch: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The views without the column that ``batch`` may name, and that column of each."""
    if not isinstance(batch, str):
        return named, {}
    rest, batches = dict(named), {}
    for name, data in named.items():
        if is_anndata(data) and batch in data.obs:
            batches[name] = data.obs[batch]
        elif batch in (column_labels(data) or ()):
            batches[name], rest[name] = split_column(data, batch)
    if not batches:
        raise ValueError(
            f"batch={batch!r} is not a column of any of the views {list(named)}. Name a column "
            "of a frame or of an AnnData's obs, or pass a label for each sample."
        )
    return rest, batches


def _add_batch(samples: Samples, batch: Any, batches: dict[str, Any]) -> Samples:
    if not batches:
        return with_batch(samples, batch)
    rows = {view.name: view.rows for view in samples.views}
    samples = with_batch(samples, merge_batches(batch, batches, rows, samples))
    # A table of nothing but the batches is no view.
    views = [view for view in samples.views if view.width or view.name not in batches]
    return samples.with_views(views or samples.views)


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
