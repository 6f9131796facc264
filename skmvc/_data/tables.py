"""Reading a view that is a table, and noticing when it was read from its file wrongly.

A table of numbers becomes a matrix of floats. Any other becomes a matrix of objects, with a type
for each column.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime import Message, warn
from .columns import (
    STRING_TYPES,
    Column,
    ColumnDetails,
    UnreadableCell,
    case_variants,
    find_numeric_ids,
    holds_language,
    infer_type,
    is_id_name,
    iter_columns,
)
from .containers import is_pandas, numeric_matrix
from .photos import PHOTO, are_photos, photo_cells
from .samples import Samples
from .storage import View

_PROBED_LINES = 5
_MIN_SUMMED = 4  # non-zero cells; among fewer, one is often the sum of the others by chance
_ROUNDING = 1e-3  # how far a printed total may be from the sum of the printed cells
_SUMMARY_NAME = re.compile(r"(grand |sub)?(totals?|sum|mean|average|summe|gesamt)\W*", re.I)
_MAX_LONG_COLUMNS = 6  # a sample, a variable and a value, and a few such as a unit or a date
_MIN_LONG_ROWS = 20  # this many pairs do not all differ by chance
_MIN_LONG_FILL = 0.6  # of the possible pairs, since a long table omits its missing values


def is_table(view: View) -> bool:
    """Tell whether a view is a frame, or an array of strings, times or other objects."""
    if is_pandas(view.data):
        return True
    return len(view.sample_shape) <= 1 and np.dtype(view.data.dtype).kind in "OUSTmM"


def holds_photos(view: View) -> bool:
    """Tell whether a view is one column of paths, PIL images or arrays of several sizes."""
    if view.types or view.width != 1 or not is_table(view):
        return view.types == (PHOTO,)
    [column] = _columns(view)
    return column.values.dtype.kind in "OUT" and are_photos(column.values)


def read_table_for_fit(view: View, samples: Samples, pretrained: Any = False) -> View:
    """Infer each column's type, and leave out the id columns and any row of totals.

    ``pretrained`` is the estimator's parameter of that name.
    """
    if view.types:  # it has been read already
        return view
    _check_header(view)
    if isinstance(view.data, pd.Series) and view.data.name:
        view = replace(view, columns=(str(view.data.name),))
    if holds_photos(view):
        return read_table_as_fitted(view, (PHOTO,))
    matrix = _as_matrix(view.data)
    if sparse.issparse(matrix):
        return replace(view, data=matrix)

    # A table of numbers may be too wide to go through column by column.
    columns = _columns(view) if matrix is None else []
    types = _infer_types(columns, pretrained) if matrix is None else ["number"] * view.width
    numeric = [j for j, column_type in enumerate(types) if column_type == "number"]
    if matrix is None:
        numbers = np.array([columns[j].numbers() for j in numeric]).T
        numbers = numbers.reshape(view.present.sum(), len(numeric))
    else:
        numbers = replace(view, data=matrix).read()

    totals = _find_totals(view, numbers, columns, samples)
    if totals is not None:
        return read_table_for_fit(view.keep(np.arange(len(view)) != totals), samples, pretrained)
    _check_not_long(view, columns)

    kept = _without_ids(view, types, numbers)
    dropped = tuple(np.delete(np.arange(len(types)), kept).tolist())
    if matrix is not None:
        view = replace(view, data=matrix, dropped=dropped)
        return view.select(kept) if dropped else view
    view = replace(
        view, dropped=dropped, columns=view.columns and tuple(view.columns[j] for j in kept)
    )
    return _convert_for_fit(view, [columns[j] for j in kept], [types[j] for j in kept])


def read_table_as_fitted(view: View, types: tuple[str, ...] | None) -> View:
    """Read each column as the type that it had in a fit. Without ``types``, all are numbers."""
    if types and view.types == types:
        return view
    matrix = _as_matrix(view.data) if types is None else None
    if matrix is not None:
        return replace(view, data=matrix)
    return _convert(view, _columns(view), types)


def _columns(view: View) -> list[Column]:
    table = view.read()
    table = table.toarray() if sparse.issparse(table) else table
    return list(iter_columns(view.name, table, view.columns))


def _as_matrix(frame: Any) -> Any:
    """Convert a DataFrame of numbers to a dense or sparse matrix. Anything else gives None."""
    if not isinstance(frame, pd.DataFrame):
        return None
    if hasattr(frame, "sparse") and all(dtype.fill_value == 0 for dtype in frame.dtypes):
        return sparse.csr_array(frame.sparse.to_coo())
    return numeric_matrix(frame)


def _infer_types(columns: list[Column], pretrained: Any) -> list[str]:
    """Infer the types. For a pretrained encoder, names and short phrases count as text too."""
    types = [infer_type(column) for column in columns]
    photo_columns = [column for column in columns if pretrained and are_photos(column.values)]
    if photo_columns:
        problem = f"{photo_columns[0]} names photos, which are encoded only as a view of their own."
        fix = "Pass that column apart from the others."
        warn(Message(problem, fix, "Give their folder beside the table."), stacklevel=2)
        return types
    if not set(types) <= {"category", "id"} or any(c.stored_as != "strings" for c in columns):
        return types
    if isinstance(pretrained, Mapping):
        is_text = any(str(name) == columns[0].view and use for name, use in pretrained.items())
    else:
        is_text = pretrained and len(columns) == 1 and holds_language(columns[0])
    return ["id" if is_id_name(c.name) else "text" for c in columns] if is_text else types


def _without_ids(view: View, types: list[str], numbers: np.ndarray) -> np.ndarray:
    """Return the positions of the columns that are not ids, and warn of the others.

    ``numbers`` holds the columns whose type is "number".
    """
    names: Sequence[str | int] = view.columns or range(view.width)
    is_id = np.equal(types, "id")
    numeric = np.flatnonzero(np.equal(types, "number"))
    numeric_ids = find_numeric_ids(numbers, [names[j] for j in numeric.tolist()])
    if numeric_ids:
        # Numbers that look like ids are kept if nothing else tells the samples apart.
        varies = np.fmax.reduce(numbers) > np.fmin.reduce(numbers)
        if set(types) - {"number", "id"} or np.delete(varies, numeric_ids).any():
            is_id[numeric[numeric_ids]] = True

    listed = ", ".join(repr(names[j]) for j in np.flatnonzero(is_id).tolist())
    if is_id.all():
        raise ValueError(
            Message(
                f"View {view.name!r} holds only ids: column {listed} differs in every row, and is "
                "not prose.",
                fix="Leave the view out, or encode it with PerView. If its lines were not split "
                "into columns, read the file with the right sep=.",
                command_fix="Leave the file out, or give --sep if its lines were not split into "
                "columns.",
            )
        )
    if is_id.any():
        message = Message(
            f"View {view.name!r} has the id column(s) {listed}, which differ in every row and are "
            "left out.",
            fix="Make ids the index or drop them; to keep a column, pass it as a view of its own.",
            command_fix="Name one with --id to have it in the CSV, and give the others to --drop.",
        )
        warn(message, stacklevel=2)
    return np.flatnonzero(~is_id)


def _convert_for_fit(view: View, columns: list[Column], inferred: list[str]) -> View:
    if set(inferred) <= {"number", "either"}:
        return _convert(view, columns, None)
    types = tuple("category" if name == "either" else name for name in inferred)
    columns = [
        _in_one_case(column) if column_type == "category" else column
        for column, column_type in zip(columns, types, strict=True)
    ]
    return _convert(view, columns, types)


def _in_one_case(column: Column) -> Column:
    """Merge the categories that differ only in letter case, unless their dtype declares them."""
    variants = case_variants(column.counts) if column.categorical is None else {}
    if not variants:
        return column
    variant, usual = next(iter(variants.items()))
    message = Message(
        f"{column} has both {usual!r} and {variant!r}, which were read as one category.",
        fix="To keep them apart, give the column a categorical dtype.",
        command_fix="To keep them apart, give the column to --category.",
    )
    warn(message, stacklevel=2)
    return replace(column, values=np.array([variants.get(c, c) for c in column.strings], object))


def _convert(view: View, columns: list[Column], types: tuple[str, ...] | None) -> View:
    """Replace the view's data by its columns, each converted to its type."""
    data = np.empty((view.present.sum(), len(columns)), np.float64 if types is None else object)
    for j, column in enumerate(columns):
        data[:, j] = _read_cells(column, types[j] if types else "number")
    details = tuple(map(ColumnDetails.of, columns, types)) if types else None
    view = replace(view, data=data, subset=None, types=types, details=details)
    return view.spread_over(view.present)


def _read_cells(column: Column, column_type: str) -> np.ndarray:
    if column_type == PHOTO:
        return photo_cells(column.values)
    if column_type in STRING_TYPES:
        return column.strings
    try:
        return _read_days(column) if column_type == "date" else column.numbers()
    except UnreadableCell as error:
        raise ValueError(
            Message(
                f"{column} held {column_type}s in fit, but now has {error.args[0]!r}.",
                fix="Convert it, or read the file with the same sep=, decimal=, thousands= and "
                "na_values=.",
                command_fix="Correct it, or give it to --missing.",
            )
        ) from None


def _read_days(column: Column) -> np.ndarray:
    if column.stored_as != "strings" or not column.mistyped_dates.any():
        return column.days()
    mistyped = column.mistyped_dates
    warn(
        f"{column} holds dates or times, but {mistyped.sum()} cell(s), such as "
        f"{column.strings[mistyped][0]!r}, are not, and were read as missing values. Correct them "
        "to forms such as 2024-12-31 and 14:30.",
        stacklevel=2,
    )
    return replace(column, values=np.where(mistyped, np.array(None), column.strings)).days()


def check_separator(view: View) -> None:
    """Refuse a DataFrame whose lines were not split into columns."""
    frame = view.data
    if not isinstance(frame, pd.DataFrame) or frame.shape[1] > 1:
        return
    only = frame.iloc[:, 0] if frame.shape[1] else frame.index  # index_col=0 may have taken it
    header, lines = str(only.name), [str(line) for line in only.to_numpy()[:_PROBED_LINES]]
    for separator in ";\t|, ":
        count = header.count(separator)
        # The last three also occur in names and in prose, so every line must have as many.
        is_regular = count >= (2 if separator == " " else 1) and all(
            line.count(separator) == count and re.search(r"\d", line) for line in lines
        )
        if (count and separator in ";\t") or (is_regular and lines):
            raise ValueError(
                Message(
                    f"View {view.name!r} has the single column {header[:60]!r}, so its lines were "
                    "not split.",
                    fix=f"Read the file with sep={separator!r}.",
                    command_fix=f"Give --sep {separator!r}.",
                )
            )


def _check_header(view: View) -> None:
    """Refuse the columns that pandas makes up for the empty cells of a header."""
    names = view.columns or ()
    made_up = [j for j, name in enumerate(names) if name.startswith("Unnamed: ")]
    for j in made_up:
        if names[j] == "Unnamed: 0":
            problem = "has a column 'Unnamed: 0', which is a saved index and no feature."
            fixes = "Read the file with index_col=0.", "Give it to --id or --drop."
        elif _columns(view.select(np.array([j])))[0].stored_as == "nothing":
            problem = f"has an empty column {names[j]!r}, as a separator after each line leaves."
            fixes = "Drop it with .dropna(axis=1, how='all').", "Give it to --drop."
        else:
            continue
        raise ValueError(Message(f"View {view.name!r} {problem}", *fixes))
    if len(names) > 2 and set(range(1, len(names))) <= set(made_up):
        raise ValueError(
            Message(
                f"View {view.name!r} has the columns {names[1:3]} and so on, so the first line of "
                "its file is a title and no header.",
                fix="Read the file with skiprows= or header=.",
                command_fix="Give the line of the names with --header.",
            )
        )


def _check_not_long(view: View, columns: list[Column]) -> None:
    """Refuse a table that has a row, with one value, for each pair of a sample and a variable."""
    n_rows = int(view.present.sum())
    if len(columns) > _MAX_LONG_COLUMNS or n_rows < _MIN_LONG_ROWS:
        return
    numeric = {column for column in columns if column.stored_as == "numbers"}
    keys = [column for column in columns if column.categorical is None]
    keys = [key for key in keys if key not in numeric or not (key.numbers() % 1).any()]
    n_levels = {key: len(set(key.strings)) for key in keys}
    for a, b in combinations(keys, 2):
        if len(numeric - {a, b}) != 1 or {a, b} <= numeric or min(n_levels[a], n_levels[b]) < 2:
            continue
        is_crossed = n_rows <= n_levels[a] * n_levels[b] <= n_rows / _MIN_LONG_FILL
        if is_crossed and len(set(zip(a.strings, b.strings, strict=True))) == n_rows:
            pivot = "Pivot it, so that each sample has one row. If its rows are the samples, give"
            raise ValueError(
                Message(
                    f"View {view.name!r} looks like a long table, with one value for each pair of "
                    f"{a.name!r} and {b.name!r}.",
                    fix=f"{pivot} {b.name!r} a categorical dtype.",
                    command_fix=f"{pivot} --category {b.name!r}.",
                )
            )


def _find_totals(
    view: View, numbers: np.ndarray, columns: list[Column], samples: Samples
) -> int | None:
    """Return the position of a sample that sums up the others, if there is one, and warn of it.

    ``numbers`` and ``columns`` hold the samples that have the view.
    """
    positions = np.flatnonzero(view.present)
    row_names = [column.strings for column in columns if column.stored_as == "strings"]
    if samples.ids is not None:
        row_names.append(samples.ids[positions])
    row = _row_of_sums(numbers)
    if row is None and any(map(_ends_in_summary, row_names)):
        row = -1
    if row is None:
        return None
    warn(
        f"In view {view.name!r}, {samples.describe(positions[[row]])} looks like the totals of the "
        "other rows, and was left out. Remove it from the table.",
        stacklevel=2,
    )
    return int(positions[row])


def _row_of_sums(numbers: np.ndarray) -> int | None:
    """Find a row that holds the sums of the others: the last one, or else the largest."""
    if len(numbers) <= _MIN_SUMMED or not numbers.shape[1]:
        return None
    with np.errstate(all="ignore"):  # infinity is refused later
        known = ~np.isnan(numbers)
        sums = numbers.sum(axis=0, dtype=np.float64, where=known)
        is_testable = (np.count_nonzero(known & (numbers != 0), axis=0) > _MIN_SUMMED) & (sums != 0)
        largest = int(numbers.sum(axis=1, dtype=np.float64, where=known).argmax())
        # The largest row was searched for, so a single column may match there by chance.
        for row, min_matches in ((-1, 1), (largest, 2)):
            tested = is_testable & known[row]
            matches = np.isclose(numbers[row, tested], sums[tested] / 2, rtol=_ROUNDING, atol=0)
            if matches.sum() >= max(min_matches, tested.sum() / 2):
                return row
    return None


def _ends_in_summary(names: np.ndarray) -> bool:
    """Tell whether the last row, and no other, has a name such as "Total" or "Average"."""
    last = names[-1]
    if not isinstance(last, str) or not _SUMMARY_NAME.fullmatch(last.strip()):
        return False
    return len(names) > _MIN_SUMMED and last not in names[:-1].tolist()
