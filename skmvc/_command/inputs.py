"""From files to the estimator's input: as the flags say, or as a model's own files were read."""

import warnings
from argparse import Namespace
from collections import defaultdict
from dataclasses import replace
from typing import Any

from .._data import ColumnRoles, Layout
from .._sdmvc.estimator import SDMVCClustering, get_model
from .columns import column_names, find_name, respelt, with_roles
from .dialect import Dialect
from .formats import Source
from .pairing import Paired, is_view, pair
from .values import ValueReader


def as_flagged(
    sources: list[Source], flags: Namespace, dialect: Dialect
) -> tuple[Paired, ColumnRoles]:
    """The paired files for a fit, and what its model is to remember of them."""
    names = [name for source in sources for name in column_names(source)]
    wholes = [source.name for source in sources if not source.is_table]
    roles = ColumnRoles(
        flags.id and find_name("--id", flags.id, names),
        list(dict.fromkeys(find_name("--batch", name, names) for name in flags.batch)),
        [find_name("--drop", name, names + wholes) for name in flags.drop],
    )
    types = {find_name("--category", name, names): "category" for name in flags.category}
    reader = ValueReader(dialect, types)
    paired = pair([with_roles(source, roles, reader) for source in _kept(sources, roles)], roles)
    return paired, replace(roles, day_first=reader.day_first)


def as_fitted(
    estimator: SDMVCClustering, sources: list[Source], flags: Namespace, dialect: Dialect
) -> tuple[Paired, Any]:
    """The paired files, and the input for ``predict``. The flags overrule the fit's."""
    model = get_model(estimator)
    roles, layouts = (
        model.roles or ColumnRoles(),
        [view.preprocessor.layout for view in model.views],
    )
    known = [name for layout in layouts for name in layout.columns or ()]
    named = [*known, *filter(None, [roles.id]), *roles.batch, *roles.drop]
    sources = [respelt(source, named) for source in _kept(sources, roles)]
    roles = _roles(roles, sources, flags.id, flags.batch)
    reader = ValueReader(dialect, _types(layouts), dict(roles.day_first))
    read = []
    for source in sources:
        # A column that the model does not use must not stop it, whatever it holds.
        has_known = source.is_table and source.data.columns.isin(known).any()
        unused = source.data.columns.difference(known).tolist() if has_known else []
        read.append(with_roles(source, roles, reader, unread=unused))
    if model.groups is not None and len(read) == 1 < len(layouts):  # fitted in Python, on one table
        paired = pair(read, roles)
        return paired, paired.views.view(0)
    paired = pair(_with_view_names(read, estimator.view_names_, roles), roles)
    return paired, paired.views


def _kept(sources: list[Source], roles: ColumnRoles) -> list[Source]:
    """``--drop`` may name a whole modality or matrix."""
    return [source for source in sources if source.is_table or source.name not in roles.drop]


def _roles(
    roles: ColumnRoles, sources: list[Source], key: str | None, batch: list[str]
) -> ColumnRoles:
    names = [name for source in sources for name in column_names(source)]
    if key is not None:
        roles = replace(roles, id=find_name("--id", key, names))
    elif roles.id not in (None, *names) and any(source.is_table for source in sources):
        warnings.warn(
            f"The files lack the model's id column, {roles.id!r}. If it has another name now, give "
            "that with --id.",
            stacklevel=1,
        )
        roles = replace(roles, id=None)
    flag = "--batch" if batch else "The model's --batch"
    return replace(roles, batch=[find_name(flag, name, names) for name in batch or roles.batch])


def _types(layouts: list[Layout]) -> dict[str, str]:
    """Each column's type in the fit, unless views had columns of one name and different types."""
    types = defaultdict(set)
    for layout in layouts:
        for j, name in enumerate(layout.columns or ()):
            types[name].add(layout.types[j] if layout.types else "number")
    return {name: found.pop() for name, found in types.items() if len(found) == 1}


def _with_view_names(sources: list[Source], names: list[str], roles: ColumnRoles) -> list[Source]:
    """By their own names if the model knows them all, which allows for fewer; else by order."""
    views = [source for source in sources if is_view(source, roles)]
    if all(view.name in names for view in views):
        return sources
    if len(views) != len(names):
        raise ValueError(
            f"The model has the {len(names)} view(s) {names}, but the files hold {len(views)}. "
            "Give a file for each, in that order. To give only some, name them after their views."
        )
    others = [replace(s, name=str(s.path)) for s in sources if not is_view(s, roles)]
    return [replace(view, name=name) for view, name in zip(views, names, strict=True)] + others
