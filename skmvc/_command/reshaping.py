"""Bringing files into the shape of views: a row for each sample, and one table for each view.

Tables with features as rows are transposed, columns of vectors are split off, and files that hold
the same columns for other samples are stacked.
"""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from .._data import is_anndata, is_id_name, spell
from .._runtime import import_extra
from .columns import as_text, plain_name
from .dialect import Source

FILE = "file"  # the column that says which of the stacked files a sample is from

_FEATURE_HEADING = re.compile(
    r"#?(gene|hugo|probe|protein|feature|otu|taxon|transcript|peak|ensembl|composite|id.?ref).*",
    re.I,
)
_FEATURE_ID = re.compile(r"ENS[A-Z]*[GTP]\d{6}.*|\d+(_[a-z])?_at|cg\d{8}|ILMN_\d+")
_SAMPLE_ID = re.compile(r"(.*[_:-])?[ACGT]{12,}.*|TCGA[-.].*|(GSM|[SED]RR)\d{5,}.*")
_GENERIC_NAME = re.compile(r"\D{0,8}\d+")  # such as x1 or column12, which any view may have
_MIN_SAMPLES = 8
_MIN_SHARED_COLUMNS = 0.8


def transposed(source: Source, id_column: str | None) -> Source:
    """Turn a table that has a feature in each row and a sample in each column.

    The features are named by the ``id_column`` if the table has it, and else by its first column.
    """
    table = source.data
    key = list(table).index(id_column) if id_column in table else 0
    samples = [j for j in range(table.shape[1]) if j != key and not _is_annotation(table, j)]
    if len(samples) < table.shape[1] - 1:
        left_out = np.delete(table.columns, [key, *samples]).tolist()
        warnings.warn(
            f"In {source.path}, the column(s) {left_out[:5]} hold no sample, and were left out.",
            stacklevel=1,
        )
    names, seen = [], Counter[str]()
    for name in as_text(table.iloc[:, key]):
        name = name or "feature"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    turned = pd.DataFrame(table.iloc[:, samples].to_numpy().T, columns=names)
    turned.insert(0, "", table.columns[samples])
    return replace(source, data=turned.set_axis(np.add(samples, 1)))


def _is_annotation(table: pd.DataFrame, j: int) -> bool:
    """Tell whether a column describes the features, by their ids or in words."""
    column = table.iloc[:, j]
    has_digits = column.head(50).map(spell).str.fullmatch(r"[-+.,\deE]+").any()
    return is_id_name(column.name) or not (column.dtype.kind in "iuf" or has_digits)


def warn_if_transposed(source: Source) -> None:
    """Warn of a table whose rows are named like genes, or whose columns are named like samples."""
    table = source.data
    if not source.is_table or table.shape[1] <= _MIN_SAMPLES:
        return

    def are_mostly(pattern: re.Pattern[str], texts: pd.Index | pd.Series) -> bool:
        matches = [bool(pattern.fullmatch(spell(text))) for text in texts[:100].tolist()]
        return 2 * sum(matches) > len(matches)

    first = table.iloc[:100, 0]
    is_named_so = _FEATURE_HEADING.fullmatch(table.columns[0]) and first.dtype.kind == "O"
    if is_named_so or are_mostly(_FEATURE_ID, first) or are_mostly(_SAMPLE_ID, table.columns):
        warnings.warn(
            f"{source.path} seems to have its samples in columns, and features such as genes in "
            "rows. Its rows were clustered. To cluster its columns, give --transpose.",
            stacklevel=1,
        )


def split_off_vectors(source: Source) -> list[Source]:
    """Make a view of each column whose cells are vectors, such as embeddings."""
    if not source.is_table:
        return [source]
    names = [name for name, column in source.data.items() if holds_vectors(column)]
    views = [replace(source, data=source.data.drop(columns=names))] if names else [source]
    for name in names:
        vectors = source.data[name].dropna()
        if vectors.map(len).nunique() > 1:
            raise ValueError(f"In {source.path}, the vectors of column {name!r} differ in length.")
        table = pd.DataFrame(np.stack(vectors.tolist()), vectors.index).add_prefix(f"{name}_")
        views.append(replace(source, name=name, data=table.reindex(source.data.index), notes=()))
    return views


def holds_vectors(column: pd.Series) -> bool:
    """Tell whether a column's cells are arrays of numbers."""
    filled = column.dropna() if column.dtype == object else []
    first = next(iter(filled), None)
    return isinstance(first, np.ndarray) and first.dtype.kind in "iufb"


def with_file_column(source: Source, sources: list[Source]) -> Source:
    """Add the column that ``--batch file`` names."""
    label = file_label(source.path, sources)
    if is_anndata(source.data):
        source.data.obs[FILE] = label
    elif source.is_table:
        return replace(source, data=source.data.assign(**{FILE: label}))
    return source


def file_label(path: Path, sources: list[Source]) -> str:
    """Name a file by its own name, or by its path if another file has that name too."""
    is_shared = any(other.path.name == path.name and other.path != path for other in sources)
    return path.as_posix() if is_shared else path.name


def stack_files(
    sources: list[Source], batch: Sequence[str]
) -> tuple[list[Source], pd.DataFrame | None]:
    """Stack the sources that have the same columns and other samples.

    If the ``batch`` columns include the file, its samples are its own whatever their ids are.
    Also give the ``id`` and the ``file`` of each stacked sample, indexed by the id that it now has.
    That is its own, unless two files share it. The table is None if nothing was stacked.
    """
    groups: list[list[Source]] = []

    def are_stacked(first: Source, second: Source) -> bool:
        if not _have_same_columns(first, second):
            return False
        if FILE in batch or _have_other_samples(first, second):
            return True
        if not all(map(_GENERIC_NAME.fullmatch, _features(first))):
            warnings.warn(
                f"{first.path} and {second.path} have the same columns and mostly the same ids, so "
                "they were taken for two views of the same samples. If they hold other samples, "
                f"make their ids differ, or give --batch {FILE}.",
                stacklevel=1,
            )
        return False

    for source in sources:
        group = next((g for g in groups if all(are_stacked(other, source) for other in g)), None)
        if group is None:
            groups.append([source])
        else:
            group.append(source)
    stacked = [_stack(group, sources) if len(group) > 1 else (group[0], None) for group in groups]
    origins = [table for _, table in stacked if table is not None]
    origin = pd.concat(origins) if origins else None
    return [s for s, _ in stacked], None if origin is None else origin[~origin.index.duplicated()]


def _features(source: Source) -> set[str]:
    if is_anndata(source.data):
        return set(source.data.var_names)
    return set(map(plain_name, source.data.columns)) - {FILE} if source.is_table else set()


def _have_same_columns(first: Source, second: Source) -> bool:
    ours, theirs = _features(first), _features(second)
    is_alike = len(ours & theirs) > _MIN_SHARED_COLUMNS * len(ours | theirs)
    return is_alike and first.path != second.path and first.is_table == second.is_table


def _have_other_samples(first: Source, second: Source) -> bool:
    """Judge by the ids, or without those by the lengths and by whether columns have real names."""
    ids, other_ids = _apparent_ids(first), _apparent_ids(second)
    if ids is not None and other_ids is not None:
        return 2 * len(ids & other_ids) < min(len(ids), len(other_ids))
    are_generic = all(map(_GENERIC_NAME.fullmatch, _features(first)))
    return len(first.data) != len(second.data) or not are_generic


def _apparent_ids(source: Source) -> set[str] | None:
    """Give the ids, unless they are only the numbers of the rows."""
    named = [c for name, c in source.data.items() if is_id_name(name)] if source.is_table else []
    ids = source.ids if source.ids is not None else next(iter(named), None)
    if ids is None:
        return None
    texts = list(map(spell, ids))
    is_counting = texts in ([str(i + first) for i in range(len(texts))] for first in (0, 1))
    return None if is_counting and not getattr(ids, "name", None) else set(texts)


def _stack(group: list[Source], sources: list[Source]) -> tuple[Source, pd.DataFrame]:
    files = [file_label(source.path, sources) for source in group]
    lengths = [source.data.shape[0] for source in group]
    own = [
        pd.RangeIndex(1, n + 1, name="row") if s.ids is None else s.ids
        for s, n in zip(group, lengths, strict=True)
    ]
    origin = pd.DataFrame(
        {"id": np.concatenate(own, dtype=object), FILE: np.repeat(files, lengths)}
    )
    texts = origin["id"].map(str)
    is_shared = origin.groupby(texts)[FILE].transform("nunique") > 1
    origin.index = pd.Index(
        texts.where(~is_shared, origin[FILE] + ":" + texts), object, name=own[0].name
    )

    if group[0].is_table:
        data = pd.concat([source.data for source in group], ignore_index=True)
    else:  # a gene that a file lacks was not measured there, and a zero would say otherwise
        anndata = import_extra("anndata", "mudata", "Reading single-cell files")
        data = anndata.concat([source.data for source in group], join="inner", index_unique="-")
    notes = [note for source in group for note in source.notes]
    notes.append(
        f"{', '.join(files)} have the same columns and other samples, so they were stacked. To "
        f"remove the differences between the files, give --batch {FILE}."
    )
    return replace(group[0], data=data, ids=origin.index, notes=notes), origin
