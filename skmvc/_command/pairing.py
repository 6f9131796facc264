"""Pairing the rows of several files: by their ids, or else by their order."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._data import ColumnRoles, Views, is_anndata, is_id_name, spell, unwrap, wrap
from .dialect import Source
from .reshaping import FILE


@dataclass(frozen=True, eq=False)
class Paired:
    """The views of all files, with what the output needs to name their samples."""

    views: Views
    ids: pd.Index  # which has a name; the rows' numbers, if the files have no ids
    files: pd.Series | None = None  # each sample's file, if files were stacked
    notes: Sequence[str] = ()  # for the summary


def is_view(source: Source, roles: ColumnRoles) -> bool:
    """Tell whether a source has features. A table may hold nothing but ids and batches."""
    return not source.is_table or any(name not in roles.batch for name in source.data)


def pair(sources: list[Source], roles: ColumnRoles, origins: pd.DataFrame | None) -> Paired:
    """Pair the sources. ``origins`` is the table that ``stack_files`` gives."""
    if not any(is_view(source, roles) for source in sources):
        raise ValueError("No column is left to cluster, besides those of --id, --batch and --drop.")
    used = [source for source in sources if source.data.shape[1:] != (0,)]
    lacking = [source for source in used if source.ids is None]
    if lacking and roles.id is None and any(source.is_photos for source in used):
        raise ValueError(
            f"The photos cannot be paired with the rows of {lacking[0].path}. Name the column that "
            "holds their files' names with --id."
        )
    if lacking and roles.id is not None and len(lacking) < len(used):
        raise ValueError(
            f"{lacking[0].path} has no column {roles.id!r}, so its rows cannot be joined to the "
            "others. Give the id column the same name in every file."
        )
    paired = _by_order(used, roles) if lacking else _by_id(used, roles)
    if origins is not None:
        origins = origins.reindex(paired.ids)
        ids = np.where(origins["id"].isna(), paired.ids, origins["id"])
        paired = replace(
            paired, ids=pd.Index(ids, object, name=paired.ids.name), files=origins[FILE]
        )
    views = wrap(replace(unwrap(paired.views), shows_rows=False))
    return replace(paired, views=views, notes=[note for source in sources for note in source.notes])


def _by_id(sources: list[Source], roles: ColumnRoles) -> Paired:
    indexed = {source.name: _indexed(source, _ids(source, sources)) for source in sources}
    views = Views.join(indexed, how="outer", batch=roles.batch or None)
    if len(views.names) > 1 and not views.mask.all():
        counts = zip(views.names, views.mask.sum(axis=0), strict=True)
        warnings.warn(
            f"Of the {len(views):,} ids, {', '.join(f'{name!r} has {n:,}' for name, n in counts)}. "
            "Each sample is clustered by the views that it has. If you expected more to match, "
            "check that the ids are written alike.",
            stacklevel=1,
        )
    name = roles.id or getattr(sources[0].ids, "name", None) or "id"
    return Paired(views, pd.Index(views.ids, object, name=name))


def _ids(source: Source, sources: list[Source]) -> pd.Index:
    """Give a source's ids. Photos are named as the others name them, with or without an ending."""
    if not source.is_photos:
        return source.ids
    photos, others = source.data, [other.ids for other in sources if not other.is_photos]
    forms: list[Callable[[Path], str]] = [Path.as_posix, lambda p: p.name, lambda p: p.stem]
    choices = [[form(Path(name)) for name in photos.index] for form in forms]
    choices.append([Path(path).as_posix() for path in photos])
    # Leading zeros are ignored here, so that the join can point out those that differ.
    known = {key.lstrip("0") for ids in others if ids is not None for key in ids}
    best = max(choices, key=lambda ids: len(known.intersection(key.lstrip("0") for key in ids)))
    return pd.Index(best, object, name=photos.index.name)


def _by_order(sources: list[Source], roles: ColumnRoles) -> Paired:
    n_rows = max(map(_filled_length, sources))
    if any(source.data.shape[0] < n_rows for source in sources):
        lengths = {source.path: _filled_length(source) for source in sources}
        raise ValueError(
            "The files' rows cannot be paired by their order: "
            f"{', '.join(f'{path} has {n:,}' for path, n in lengths.items())}. Name the column "
            "that says which sample each row is with --id."
        )
    _check_order(sources)
    ids = pd.RangeIndex(1, n_rows + 1, name="row")
    data = {source.name: _indexed(source, ids) for source in sources}
    present = [
        np.ones(n_rows, bool) if source.present is None else source.present
        for source in sources
        if is_view(source, roles)
    ]
    views = Views(data, mask=np.column_stack(present), batch=roles.batch or None)
    return Paired(views, ids)


def _indexed(source: Source, ids: Any) -> Any:
    if is_anndata(source.data):
        source.data.obs_names = ids.astype(str)
    if not (source.is_table or source.is_photos):
        return source.data
    rows = source.data.iloc[: len(ids)].copy(deep=False)
    rows.index = ids
    return rows


def _filled_length(source: Source) -> int:
    """Count the rows, without the empty rows that spreadsheets leave below a table."""
    if not source.is_table:
        return source.data.shape[0]
    return int(np.max(np.flatnonzero(source.data.notna().any(axis=1)) + 1, initial=0))


def _check_order(sources: list[Source]) -> None:
    """Refuse to pair rows by their order where the files' own ids say otherwise."""
    keys = [(source, *key) for source in sources for key in _possible_ids(source)]
    for (source, name, ids), (other, _, others) in combinations(keys, 2):
        is_shared = 2 * len(set(ids).intersection(others)) > len(ids)
        if source.path != other.path and is_shared and ids != others:
            raise ValueError(
                f"{source.path} and {other.path} seem to list their samples in different orders. "
                f"Join them with --id {name or 'and the name of their id column'}."
            )


def _possible_ids(source: Source) -> list[tuple[str | None, list[str]]]:
    if source.ids is not None:
        return [(source.ids.name, list(source.ids))]
    columns = source.data.items() if source.is_table else ()
    named = ((name, c.dropna()) for name, c in columns if c.dtype.kind == "O" or is_id_name(name))
    return [(name, list(map(spell, column))) for name, column in named if column.is_unique]
