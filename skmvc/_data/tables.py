"""Reading a table: as floats if it is all numbers, and otherwise as typed columns of objects."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from .._runtime import warn
from .cells import WORDS, UnreadableCell, is_gap
from .columns import Column, find_id_numbers, has_meaning, is_id_name, iter_columns, recognize_type
from .containers import as_numbers, column_labels, is_frame, is_pandas, is_series, take_rows
from .photos import PHOTO, are_photos, photo_cells
from .samples import Samples
from .storage import View

_PROBE_ROWS = 5
_MIN_SUMMED = 4  # cells that are not 0; with fewer, one is often the sum of the rest by chance
_ROUNDING = 1e-3  # how far a printed total may be from the sum of the printed cells
_MAX_LONG_COLUMNS = 6  # a sample, a variable and a value, and a few such as a unit or a date
_MIN_LONG_ROWS = 20  # so many pairs do not all differ by chance
_MIN_CROSSED = 0.6  # of the possible pairs, since a long table omits its gaps
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average|summe|gesamt)\W*", re.IGNORECASE)


def is_table(view: View) -> bool:
    if is_frame(view.data):
        return True
    return len(view.sample_shape) <= 1 and np.dtype(view.data.dtype).kind in "OUSTmM"


def holds_photos(view: View) -> bool:
    """Whether the view is one column of paths, PIL images or arrays of several sizes."""
    if view.types or view.width != 1 or not is_table(view):
        return view.types == (PHOTO,)
    [column] = iter_columns(view.name, view.read(), view.columns)
    return column.values.dtype.kind in "OUT" and are_photos(column.values)


def read_new_table(view: View, samples: Samples, pretrained: Any = False) -> View:
    """Find each column's type, and leave out the ids. ``pretrained`` is the estimator's."""
    if view.types:  # it has been read already, and its dates are days by now
        return view
    check_header(view)
    if is_series(view.data) and getattr(view.data, "name", None):
        view = replace(view, columns=(str(view.data.name),))
    if holds_photos(view):
        return read_known_table(view, (PHOTO,))
    names: Sequence[str | int] = view.columns or range(view.width)
    matrix = _as_matrix(view.data)
    if sparse.issparse(matrix):
        return replace(view, data=matrix)
    if matrix is None:
        columns = list(iter_columns(view.name, view.read(), view.columns))
        types = _types(columns, pretrained)
        numeric = [i for i, found in enumerate(types) if found == "number"]
        numbers = np.array([columns[i].numbers() for i in numeric]).T.reshape(
            view.present.sum(), -1
        )
    else:
        columns, types, numeric = [], ["number"] * view.width, list(range(view.width))
        numbers = replace(view, data=matrix).read()
    warn_of_totals(view, numbers, [c for c in columns if c.holds == "strings"], samples)
    check_not_long(view, columns)

    ids = find_id_numbers(numbers, [names[i] for i in numeric])
    if set(types) - {"number", "id"} or _varies(numbers, ids):  # or the ids are all there is
        for i in ids:
            types[numeric[i]] = "id"
    kept, dropped = _split_ids(view.name, names, types)
    if matrix is not None:
        view = replace(view, data=matrix, dropped=dropped)
        return view.select(kept) if dropped else view
    if {"date", *WORDS}.isdisjoint(types):
        chosen = None
    else:
        chosen = tuple("category" if types[i] == "either" else types[i] for i in kept)
    view = replace(view, columns=view.columns and tuple(view.columns[i] for i in kept))
    return replace(_assemble(view, [columns[i] for i in kept], chosen), dropped=dropped)


def read_known_table(view: View, types: tuple[str, ...] | None) -> View:
    """Read each column as the type it had in a fit; with no ``types``, as numbers."""
    if types and view.types == types:
        return view
    matrix = _as_matrix(view.data) if types is None else None
    if matrix is not None:
        return replace(view, data=matrix)
    table = view.read()
    table = table.toarray() if sparse.issparse(table) else table
    return _assemble(view, list(iter_columns(view.name, table, view.columns)), types)


def _types(columns: list[Column], pretrained: Any) -> list[str]:
    """An encoder takes more for text than words could: for a view that it names, any strings."""
    types = list(map(recognize_type, columns))
    if paths := [c for c in columns if pretrained and are_photos(c.values)]:
        warn(
            f"{paths[0]} names photos, which are encoded only as a view of their own. Pass that "
            "column, or the photos' folder to the command, apart from the others.",
            stacklevel=2,
        )
        return types
    if not set(types) <= {"category", "id"} or any(c.holds != "strings" for c in columns):
        return types
    if isinstance(pretrained, Mapping):
        is_text = bool({str(k): v for k, v in pretrained.items()}.get(columns[0].view))
    else:
        is_text = pretrained and len(columns) == 1 and has_meaning(columns[0])
    return ["id" if is_id_name(c.name) else "text" for c in columns] if is_text else types


def _as_matrix(frame: Any) -> Any:
    """A frame of numbers as a matrix, at once: it may be too wide to go through by column."""
    if not is_frame(frame) or is_series(frame):
        return None
    if hasattr(frame, "sparse") and all(dtype.fill_value == 0 for dtype in frame.dtypes):
        return sparse.csr_array(frame.sparse.to_coo())
    return as_numbers(frame)


def _varies(numbers: np.ndarray, ids: list[int]) -> bool:
    """Whether any column besides ``ids`` tells samples apart."""
    if not ids:
        return True
    return bool(np.delete(np.fmax.reduce(numbers) > np.fmin.reduce(numbers), ids).any())


def _split_ids(
    view: str, names: Sequence[str | int], types: list[str]
) -> tuple[np.ndarray, tuple[int, ...]]:
    dropped = tuple(i for i, found in enumerate(types) if found == "id")
    listed = ", ".join(repr(names[i]) for i in dropped)
    if len(dropped) == len(types):
        raise ValueError(
            f"View {view!r} holds only ids: column {listed} differs in every row, and is not "
            "prose. Leave the view out, or encode it with PerView. If its lines were not split "
            "into columns, read the file with the right sep=."
        )
    if dropped:
        warn(
            f"View {view!r} has the id column(s) {listed}, which differ in every row and are left "
            "out. Make ids the index or drop them; to keep a column, pass it as a view of its own.",
            UserWarning,
            stacklevel=2,
        )
    return np.delete(np.arange(len(types)), dropped), dropped


def _assemble(view: View, columns: list[Column], types: tuple[str, ...] | None) -> View:
    data = np.empty((view.present.sum(), len(columns)), np.float64 if types is None else object)
    for i, column in enumerate(columns):
        data[:, i] = _cells(column, types[i] if types else "number")
    return replace(view, data=data, subset=None, types=types).spread_over(view.present)


def _cells(column: Column, wanted: str) -> np.ndarray:
    if wanted == PHOTO:
        return photo_cells(column.values)
    try:
        if wanted in WORDS:
            return column.strings
        return _days(column) if wanted == "date" else column.numbers()
    except UnreadableCell as error:
        raise ValueError(
            f"{column} held {wanted}s in fit, but now has {error.args[0]!r}. Convert it, or read "
            "the file with the same sep=, decimal=, thousands= and na_values=."
        ) from None


def _days(column: Column) -> np.ndarray:
    if column.holds == "strings" and (slips := column.mistyped_dates).any():
        warn(
            f"{column} holds dates or times, but {slips.sum()} cell(s), such as "
            f"{column.strings[slips][0]!r}, are not, and were read as gaps. Correct them to forms "
            "such as 2024-12-31 and 14:30.",
            UserWarning,
            stacklevel=2,
        )
        column = replace(column, values=np.where(slips, np.array(None), column.strings))
    return column.days()


def check_separator(name: str, frame: Any) -> None:
    """Refuse a table whose lines were not split into columns."""
    labels = column_labels(frame)
    if labels is None or len(labels) > 1:
        return
    if labels:
        header = str(labels[0])
        head = take_rows(frame, np.arange(min(len(frame), _PROBE_ROWS)))
        lines = list(map(str, next(iter_columns(name, head, None)).values))
    elif is_pandas(frame):  # index_col=0 took the only column
        header, lines = str(frame.index.name), list(map(str, frame.index[:_PROBE_ROWS]))
    else:
        return
    for separator in ";\t|, ":
        count = header.count(separator)
        # The last three also occur in names and prose, so the lines must bear them out.
        is_regular = count >= (2 if separator == " " else 1) and all(
            line.count(separator) == count and re.search(r"\d", line) for line in lines
        )
        if (count and separator in ";\t") or (is_regular and lines):
            raise ValueError(
                f"View {name!r} has the single column {header[:60]!r}, so its lines were not "
                f"split. Read the file with sep={separator!r}."
            )


def check_header(view: View) -> None:
    """Refuse the columns that pandas makes up for a header's empty cells."""
    for i, column in enumerate(view.columns or ()):
        if not column.startswith("Unnamed: "):
            continue
        if column == "Unnamed: 0":
            raise ValueError(
                f"View {view.name!r} has a column 'Unnamed: 0', which is a saved index and no "
                "feature. Read the file with index_col=0."
            )
        if next(iter_columns(view.name, view.select(np.array([i])).data, None)).holds == "nothing":
            raise ValueError(
                f"View {view.name!r} has an empty column {column!r}, such as a separator at the "
                "end of each line leaves. Drop it with .dropna(axis=1, how='all')."
            )
    rest = (view.columns or ())[1:]
    if len(rest) > 1 and all(column.startswith("Unnamed: ") for column in rest):
        raise ValueError(
            f"View {view.name!r} has the columns {rest[:2]} and so on, so the first line of its "
            "file is a title and no header. Read the file with skiprows= or header=."
        )


def check_not_long(view: View, columns: list[Column]) -> None:
    """Refuse a table that has a row for each pair of a sample and a variable, with one value."""
    n_rows = int(view.present.sum())
    if len(columns) > _MAX_LONG_COLUMNS or n_rows < _MIN_LONG_ROWS:
        return
    numeric = {column for column in columns if column.holds == "numbers"}
    keys = [column for column in columns if not column.is_categorical]
    keys = [key for key in keys if key not in numeric or not (key.numbers() % 1).any()]
    levels = {key: len(set(key.strings)) for key in keys}
    for a, b in combinations(keys, 2):
        if len(numeric - {a, b}) != 1 or {a, b} <= numeric or min(levels[a], levels[b]) < 2:
            continue
        is_crossed = n_rows <= levels[a] * levels[b] <= n_rows / _MIN_CROSSED
        if is_crossed and len(set(zip(a.strings, b.strings, strict=True))) == n_rows:
            raise ValueError(
                f"View {view.name!r} looks like a long table, with one value for each pair of "
                f"{a.name!r} and {b.name!r}. Pivot it, so that each sample has one row. If its "
                f"rows are the samples, give {b.name!r} a categorical dtype."
            )


def warn_of_totals(view: View, numbers: np.ndarray, words: list[Column], samples: Samples) -> None:
    """Warn of a row that sums up the others. ``numbers`` and ``words`` hold the present rows."""
    positions = np.flatnonzero(view.present)
    labels = [column.strings for column in words]
    labels += [] if samples.ids is None else [samples.ids[positions]]
    row = _row_of_sums(numbers)
    if row is None and any(map(_ends_in_summary, labels)):
        row = -1
    if row is not None:
        warn(
            f"In view {view.name!r}, {samples.describe(positions[[row]])} looks like the totals "
            "of the other rows, and will be clustered as a sample. Drop it, or read the file "
            "with skipfooter=1.",
            UserWarning,
            stacklevel=2,
        )


def _row_of_sums(numbers: np.ndarray) -> int | None:
    if len(numbers) <= _MIN_SUMMED or not numbers.shape[1]:
        return None
    with np.errstate(all="ignore"):  # infinity is refused later
        known = ~np.isnan(numbers)
        sums = numbers.sum(axis=0, dtype=np.float64, where=known)
        telling = (np.count_nonzero(known & (numbers != 0), axis=0) > _MIN_SUMMED) & (sums != 0)
        # The last row, or after shuffling the largest; there one matching column may be chance.
        largest = int(numbers.sum(axis=1, dtype=np.float64, where=known).argmax())
        for row, least in ((-1, 1), (largest, 2)):
            filled = telling & known[row]
            matches = np.isclose(numbers[row, filled], sums[filled] / 2, rtol=_ROUNDING, atol=0)
            if matches.sum() >= max(least, filled.sum() / 2):
                return row
    return None


def _ends_in_summary(labels: np.ndarray) -> bool:
    last = labels[-1]
    if not isinstance(last, str) or not _SUMMARY.fullmatch(last.strip()):
        return False
    return len(labels) > _MIN_SUMMED and last not in labels[:-1].tolist()


def has_values(view: View) -> np.ndarray:
    """Which samples are present and not all gaps, in a view that has not been read yet."""
    present = view.present
    for samples, block in view.blocks():
        present[samples] = ~empty_rows(block)
    return present


def empty_rows(block: Any) -> np.ndarray:
    """Which rows of a frame, sparse matrix or array of any dtype hold only gaps."""
    if sparse.issparse(block):
        before = np.concatenate([[0], np.cumsum(np.isnan(block.data))])
        return np.diff(before[block.indptr]) == block.shape[1]
    if is_frame(block):
        columns: Any = (column.values for column in iter_columns("", block, None))
    else:
        block = block.reshape(len(block), -1)
        columns = block.T
    empty = np.ones(len(block), dtype=bool)
    for values in columns:  # seldom more than the first few
        cells = values[empty]
        empty[empty] = np.isnan(cells) if cells.dtype.kind in "biufmM" else [*map(is_gap, cells)]
        if not empty.any():
            break
        if isinstance(block, np.ndarray) and block.dtype.kind == "f":
            empty[empty] = np.isnan(block[empty]).all(axis=1)
            break
    return empty
