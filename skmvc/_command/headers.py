"""Finding where a table starts, from the first rows of a text file or a sheet."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._data import NULL_WORDS, is_number, is_placeholder, read_quantity, spell

HEAD_ROWS = 50  # more than any title takes
_MIN_NAMED = 0.75  # of the columns; a title or a row of group names fills fewer
_MAX_FURTHER_HEADERS = 3
_MIN_ROWS_TO_COMPARE = 10
_MOSTLY = 0.7


class Row(NamedTuple):
    line: int
    cells: list[Any]  # an empty one is ""


class Header(NamedTuple):
    names: list[str]  # "" for a column that has none
    line: int  # 0 if there are no names
    first_data: int  # the position of the first row below the names


def trimmed(cells: list[Any]) -> list[Any]:
    """Drop the empty cells at the end of a row."""
    n_cells = len(cells)
    while n_cells and isinstance(cells[n_cells - 1], str) and not cells[n_cells - 1].strip():
        n_cells -= 1
    return cells[:n_cells]


def find_header(rows: list[Row], path: Path, line: int | None) -> Header:
    """Find the column names among a file's first ``rows``, unless their ``line`` is given."""
    texts = [[spell(cell) for cell in trimmed(row.cells)] for row in rows]
    width = max(map(len, texts), default=0)
    if not width:
        raise ValueError("it is empty")
    if line == 0:
        first = next(i for i, cells in enumerate(texts) if cells)
        return Header([f"column{j + 1}" for j in range(width)], 0, first)

    if line is None:
        top = _first_full_row(texts[:HEAD_ROWS])
    else:
        top = int(np.searchsorted([row.line for row in rows], line))
    below = [cells for cells in texts[top + 1 :] if cells]
    if not below:
        raise ValueError("it has no rows below its column names")
    names = texts[top]
    # R's write.table gives the column of row names no cell in the header.
    is_one_short = all(len(cells) == len(rows[top].cells) + 1 for cells in below)
    if is_one_short and len({cells[0] for cells in below}) == len(below):
        names = ["", *names]
    if line is not None:
        return Header(names, rows[top].line, top + 1)

    if _is_like_data(names, below[:HEAD_ROWS]):
        raise ValueError(
            f"line {rows[top].line} looks like the rows below it, where the column names should "
            f"be. Give --header 0 if there are no names, or else the number of their line"
        )
    if any(texts[:top]):
        warnings.warn(
            f"In {path}, the column names were read from line {rows[top].line}, and what is above "
            "them was skipped. If they are on another line, give --header.",
            stacklevel=1,
        )
    n_further = _count_further_headers(texts[top + 1 : top + 1 + HEAD_ROWS])
    if n_further:
        warnings.warn(
            f"In {path}, the {n_further} row(s) from line {rows[top + 1].line} on look like more "
            f"of the header, such as units or questions, and were skipped. If they are samples, "
            f"give --header {rows[top].line}.",
            stacklevel=1,
        )
    return Header(names, rows[top].line, top + 1 + n_further)


def unnamed_cell_error(line: int, cell: Any, header: Header) -> ValueError:
    """Make the error for a value in a column that has no name."""
    return ValueError(
        f"line {line} has {cell!r:.60} in a column that has no name on line {header.line}. Name "
        "the column, put quotes around any cell that holds the separator, or give the line of the "
        "names with --header"
    )


def named_columns(table: Any, header: Header) -> Any:
    """Name the columns of a frame, and drop the empty ones that have no name.

    Only the first column may have values without a name, as the ids that pandas and R write do.
    """
    names = [*header.names, *[""] * (table.shape[1] - len(header.names))]
    kept: list[int] = []
    for j, name in enumerate(names):
        values = [] if name else [(i, c) for i, c in table[j].dropna().items() if spell(c)]
        if values and kept:
            raise unnamed_cell_error(*values[0], header)
        if name or values:
            kept.append(j)
    if len(kept) < len(names):
        table = table[kept]
    table.columns = [names[j] for j in kept]
    return table


def _first_full_row(rows: list[list[str]]) -> int:
    """Find the first row that has a name for nearly every column which the rows below it use.

    Rows that start with # are comments, unless the last of them is followed by data.
    """
    filled = [i for i, cells in enumerate(rows) if cells] or [0]
    plain = [i for i in filled if not "".join(rows[i]).startswith("#")] or filled
    counts = [sum(map(bool, rows[i])) for i in plain]
    usual = np.quantile(counts, _MIN_NAMED, method="higher")
    # The first cell may be empty, above an index.
    top = next(i for i in plain if sum(map(bool, rows[i][1:])) + 1 > _MIN_NAMED * usual)
    is_below_comment = top > 0 and top - 1 not in plain and len(rows[top - 1]) >= len(rows[top])
    if is_below_comment and _is_like_data(rows[top], [rows[i] for i in plain if i > top]):
        return top - 1
    return top


def _is_like_data(names: list[str], below: list[list[str]]) -> bool:
    """Tell whether most names are numbers above numbers, or recur in their own columns."""
    columns = [_column(below, j) for j in range(len(names))]
    numeric = [j for j, cells in enumerate(columns) if _are_numbers(cells) and names[j]]
    numbers = {j: value for j in numeric if (value := _as_number(names[j])) is not None}
    if 2 * len(numbers) > len(numeric):
        # Years, positions and wavelengths are names. They come in even steps, or at least in order
        # and of another size than the values.
        steps = np.diff(list(numbers.values()))
        is_even = len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.1)
        is_ordered = np.all(steps > 0) or np.all(steps < 0)
        n_alike = sum(_is_of_like_size(value, columns[j]) for j, value in numbers.items())
        return not (is_even or (is_ordered and 2 * n_alike < len(numbers)))
    n_recurring = sum(name in cells for name, cells in zip(names, columns, strict=True))
    return 2 * n_recurring > len(names) > 1 and below.count(names) == 0


def _count_further_headers(rows: list[list[str]]) -> int:
    """Count the first rows whose cells are strangers in most columns of numbers or categories."""
    reference = rows[_MAX_FURTHER_HEADERS:]
    if len(reference) < _MIN_ROWS_TO_COMPARE:
        return 0
    columns = {j: _column(reference, j) for j in range(max(map(len, reference)))}
    numeric = {j for j, cells in columns.items() if _are_numbers(cells)}
    levels = {j: Counter(cells) for j, cells in columns.items() if j not in numeric}
    levels = {j: counts for j, counts in levels.items() if 0 < 4 * len(counts) < counts.total()}
    for n_rows, cells in enumerate(rows[:_MAX_FURTHER_HEADERS]):
        filled = {j: cell for j, cell in enumerate(cells) if _is_filled(cell)}
        n_words = sum(j in numeric and _as_number(cell) is None for j, cell in filled.items())
        n_unseen = sum(j in levels and cell not in levels[j] for j, cell in filled.items())
        n_regular = sum(j in numeric or j in levels for j in filled)
        if n_words + n_unseen / 2 < 2 or n_words + n_unseen < _MOSTLY * n_regular:
            return n_rows
    return 0  # so many strange rows are rather a class of their own


def _column(rows: list[list[str]], j: int) -> list[str]:
    return [cells[j] for cells in rows if j < len(cells) and _is_filled(cells[j])]


def _is_filled(text: str) -> bool:
    return text not in NULL_WORDS and not is_placeholder(text)


def _are_numbers(cells: list[str]) -> bool:
    return sum(_as_number(cell) is not None for cell in cells) > _MOSTLY * len(cells)


def _as_number(text: str) -> float | None:
    """Read a number with either decimal mark, but without a unit: 5k is a likely name."""
    if is_number(text):
        return float(text)
    quantity = read_quantity(text, ",") or read_quantity(text, ".")
    return quantity.value if quantity and (quantity.is_money or not quantity.unit) else None


def _is_of_like_size(value: float, cells: list[str]) -> bool:
    sizes = [abs(number) for number in map(_as_number, cells) if number is not None]
    return min(sizes) / 2 <= abs(value) <= 2 * max(sizes)
