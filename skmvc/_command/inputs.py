"""From files to the estimator's input: as the flags say, or as a model's own files were read."""

import sys
import warnings
from argparse import Namespace
from collections import Counter, defaultdict
from dataclasses import fields, replace
from typing import Any

from .._data import ColumnRoles, Layout
from .._sdmvc.estimator import SDMVCClustering, get_model
from .columns import column_names, find_name, plain_name, respelt
from .dialect import Dialect, Source
from .formats import read_file
from .pairing import Paired, is_view, pair
from .reshaping import (
    FILE,
    split_off_vectors,
    stack_files,
    transposed,
    warn_if_transposed,
    with_file_column,
)
from .terminal import say
from .values import ValueReader, with_roles


def read_for_fit(flags: Namespace) -> tuple[Paired, ColumnRoles]:
    """Read and pair the files of a fit. Also give what its model is to remember of them."""
    roles = ColumnRoles(flags.id, flags.batch, layer=flags.layer, obsm=flags.obsm)
    sources, dialect = _read(flags, roles, flags.category)
    names = [name for source in sources for name in column_names(source)]
    views = [source.name for source in sources if not source.is_table]
    is_id_absent = flags.transpose and plain_name(flags.id or "") not in map(plain_name, names)
    roles = replace(
        roles,
        id=None if is_id_absent else flags.id and find_name("--id", flags.id, names),
        batch=list(dict.fromkeys(find_name("--batch", name, names) for name in flags.batch)),
        drop=[find_name("--drop", name, names + views) for name in flags.drop],
    )
    types = {find_name("--category", name, names): "category" for name in flags.category}
    reader = ValueReader(dialect, types)
    read = [with_roles(source, roles, reader) for source in _kept(sources, roles)]
    read = [view for source in read for view in split_off_vectors(source)]
    read, origins = stack_files(read, roles.batch)
    return pair(_named_apart(read), roles, origins), replace(roles, day_first=reader.day_first)


def read_for_model(estimator: SDMVCClustering, flags: Namespace) -> tuple[Paired, Any]:
    """Read and pair new files, and give the input for ``predict``. Flags overrule the fit's."""
    model = get_model(estimator)
    fitted, layouts = model.roles or ColumnRoles(), [p.layout for p in model.preprocessors]
    wanted = replace(
        fitted,
        id=flags.id or fitted.id,
        batch=flags.batch or fitted.batch,
        layer=flags.layer or fitted.layer,
        obsm=flags.obsm or fitted.obsm,
    )
    types = _fitted_types(layouts)
    sources, dialect = _read(flags, wanted, [name for name in types if types[name] != "number"])

    known = [name for layout in layouts for name in layout.columns or ()]
    named = [*known, *filter(None, [fitted.id]), *fitted.batch, *fitted.drop]
    sources = [respelt(source, named) for source in _kept(sources, fitted)]
    roles = _roles_in(sources, fitted, flags.id, flags.batch)
    reader, read, origins = ValueReader(dialect, types, dict(roles.day_first)), [], None
    for source in sources:
        # A column that the model does not use must not stop it, whatever it holds.
        has_known = source.is_table and source.data.columns.isin(known).any()
        unused = source.data.columns.difference(known).tolist() if has_known else []
        read += split_off_vectors(with_roles(source, roles, reader, unread=unused))
    if sum(is_view(source, roles) for source in read) > len(layouts):
        read, origins = stack_files(read, roles.batch)
    if model.groups is not None and len(read) == 1 < len(layouts):  # fitted in Python, on one table
        paired = pair(read, roles, origins)
        return paired, paired.views.view(0)
    read = _with_view_names(_named_apart(read), estimator.view_names_, roles)
    paired = pair(read, roles, origins)
    return paired, paired.views


def _read(flags: Namespace, roles: ColumnRoles, text: list[str]) -> tuple[list[Source], Dialect]:
    """Read every file, with the samples in rows. The ``text`` columns stay as they were written."""
    dialect = replace(
        Dialect(**{f.name: getattr(flags, f.name) for f in fields(Dialect) if f.name in flags}),
        layer=roles.layer,
        obsm=roles.obsm,
        as_text=[*filter(None, [roles.id]), *roles.batch, *text],
    )
    sources = []
    for path in flags.files:
        say(f"Reading {path} ...", sys.stderr)
        sources += read_file(path, dialect)

    tables = [source for source in sources if source.is_table]
    if flags.transpose:
        # Beside tables without the id column, one that has it describes the samples in its rows.
        turned = [table for table in tables if roles.id not in table.data] or tables
        sources = [transposed(s, roles.id) if s in turned else s for s in sources]
    else:
        for table in tables:
            warn_if_transposed(table)
    names = {plain_name(name) for source in sources for name in column_names(source)}
    if FILE in set(map(plain_name, roles.batch)) - names:
        sources = [with_file_column(source, sources) for source in sources]
    return sources, dialect


def _kept(sources: list[Source], roles: ColumnRoles) -> list[Source]:
    """Leave out each modality or matrix that ``--drop`` names as a whole."""
    return [source for source in sources if source.is_table or source.name not in roles.drop]


def _named_apart(sources: list[Source]) -> list[Source]:
    """Number the sources that have the name of an earlier one."""
    named, seen = [], Counter[str]()
    for source in sources:
        seen[source.name] += 1
        count = seen[source.name]
        named.append(replace(source, name=f"{source.name} ({count})") if count > 1 else source)
    return named


def _roles_in(
    sources: list[Source], roles: ColumnRoles, id_flag: str | None, batch_flags: list[str]
) -> ColumnRoles:
    """Find the id and batch columns of a model in new files."""
    names = [name for source in sources for name in column_names(source)]
    if id_flag is not None:
        roles = replace(roles, id=find_name("--id", id_flag, names))
    elif roles.id not in (None, *names) and any(source.is_table for source in sources):
        warnings.warn(
            f"The files lack the model's id column, {roles.id!r}. If it has another name now, give "
            "that with --id.",
            stacklevel=1,
        )
        roles = replace(roles, id=None)
    flag = "--batch" if batch_flags else "The model's --batch"
    return replace(roles, batch=[find_name(flag, n, names) for n in batch_flags or roles.batch])


def _fitted_types(layouts: list[Layout]) -> dict[str, str]:
    """Give each column's type in the fit, unless columns of one name had different types."""
    types = defaultdict(set)
    for layout in layouts:
        for j, name in enumerate(layout.columns or ()):
            types[name].add(layout.types[j] if layout.types else "number")
    return {name: found.pop() for name, found in types.items() if len(found) == 1}


def _with_view_names(sources: list[Source], names: list[str], roles: ColumnRoles) -> list[Source]:
    """Match files to the model's views: by name if it knows them all, and else by order."""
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
