"""Putting views together as samples: by position, by id, or from a MuData."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .ids import join_ids, shared_ids, split_ids
from .samples import Samples, absent_view, default_names
from .storage import View, is_frame, is_pandas


def pair_by_position(views: Any, mask: Any = None) -> Samples:
    named = _by_name(views)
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
    if mask is not None:
        listed = list(map(View.keep, listed, _check_mask(mask, list(named), ids, n_samples).T))
    return Samples(tuple(listed), ids, named=isinstance(views, Mapping))


def pair_by_id(views: Any, how: str, on: str | None) -> Samples:
    parts = {name: split_ids(name, data, on) for name, data in _by_name(views).items()}
    return _joined(parts, how)


def from_mudata(mdata: Any, views: Sequence[str] | None = None) -> Samples:
    choices = {}
    for name, modality in mdata.mod.items():
        stores = {"layers": modality.layers, "obsm": modality.obsm}
        choices[name] = (modality, "X", None)
        choices |= {
            f"{name}:{key}": (modality, store, key) for store in stores for key in stores[store]
        }
    parts, features = {}, []
    for name in mdata.mod if views is None else views:
        if name not in choices:
            raise ValueError(f"The MuData has no {name!r}. Choose from {list(choices)}.")
        modality, store, key = choices[name]
        data = modality.X if key is None else getattr(modality, store)[key]
        parts[name] = (list(modality.obs_names), data)
        features.append(None if store == "obsm" else tuple(modality.var_names))
    joined = _joined(parts, "outer", order=list(mdata.obs_names))
    named = [
        replace(view, columns=columns or view.columns)
        for view, columns in zip(joined.views, features, strict=True)
    ]
    return joined.with_views(named)


def _joined(
    parts: dict[str, tuple[list[Any], Any]], how: str, order: list[Any] | None = None
) -> Samples:
    ids, rows = join_ids({name: keys for name, (keys, _) in parts.items()}, how, order)
    views = [View.wrap(name, data) for name, (_, data) in parts.items()]
    return Samples(tuple(replace(v, rows=r) for v, r in zip(views, rows, strict=True)), ids)


def _by_name(views: Any) -> dict[str, Any]:
    if isinstance(views, list | tuple):
        return dict(zip(default_names(len(views)), views, strict=True))
    if not isinstance(views, Mapping):
        raise TypeError(f"Views takes a list, tuple or dict of views; got {type(views).__name__}.")
    named = {str(name): data for name, data in views.items()}
    if len(named) < len(views):
        raise ValueError(f"The views' names must differ as text; got {list(views)}.")
    return named


def _check_mask(mask: Any, names: list[str], ids: np.ndarray | None, n_samples: int) -> np.ndarray:
    if is_frame(mask) and sorted(map(str, mask.columns)) == sorted(names):
        mask = mask[sorted(mask.columns, key=lambda column: names.index(str(column)))]
    if is_pandas(mask) and ids is not None and list(mask.index) != list(ids):
        raise ValueError("The mask and the views have different indexes. Reindex the mask.")
    values = np.asarray(mask)
    if values.shape != (n_samples, len(names)) or not np.isin(values, [0, 1]).all():
        raise ValueError(
            f"mask must be booleans of shape {(n_samples, len(names))}, True where a sample has "
            f"the view; got {values.dtype} of shape {values.shape}."
        )
    return values.astype(bool)
