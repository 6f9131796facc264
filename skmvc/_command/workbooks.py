"""Reading one sheet of a workbook, with calamine."""

import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from .._data import spell
from .dialect import Dialect, Source, check_shape, check_unpacked
from .headers import HEAD_ROWS, Row, find_header, named_columns

MAX_SHEET_CELLS = 20_000_000  # a sheet's cell takes ten times the memory of a number
# At most so many cells, beyond so many empty columns or rows, are strays and no part of a table.
_MAX_STRAYS, _EMPTY_COLUMNS, _EMPTY_ROWS = 100, 50, 1000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_WHOLE_CELL = re.compile(_FILLED_CELL.pattern + rb".*?</(?:\w+:)?c>", re.DOTALL)
_UNCOMPUTED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_UNCOMPUTED_NUMBER = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*' + _UNCOMPUTED.pattern)


def read_workbook(path: Path, dialect: Dialect) -> list[Source]:
    """Read the sheet that ``--sheet`` names, or else the fullest one that is not hidden."""
    content, uncomputed = _prepared(path)
    book = CalamineWorkbook.from_filelike(content)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if dialect.sheet is not None and dialect.sheet not in book.sheet_names:
        raise ValueError(
            f"it has no sheet {dialect.sheet!r}. Give --sheet one of {book.sheet_names}"
        )
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    has_merges = path.suffix.lower() != ".ods"  # calamine cannot list those of ODS
    names = [dialect.sheet] if dialect.sheet else visible
    grids = {name: _grid(book, name, has_merges) for name in names}
    n_filled = {name: np.count_nonzero(grid != "") for name, (grid, _) in grids.items()}
    name = max(n_filled, key=n_filled.__getitem__)
    if np.count_nonzero(list(n_filled.values())) > 1:
        warnings.warn(
            f"{path} has the sheets {visible}, and the fullest, {name!r}, was read. Choose another "
            "with --sheet.",
            stacklevel=1,
        )
    table = _table(*grids[name], path, dialect.header)
    if uncomputed and (table == "").all().any():
        raise ValueError(
            f"it has formulas whose results were never computed, such as in cell {uncomputed}. "
            "Open it in a spreadsheet program, and save it again"
        )
    return [Source(path, path.stem, table, decimal=dialect.decimal)]


def _prepared(path: Path) -> tuple[IO[bytes], str | None]:
    """Check the size of a zipped workbook, and take stray cells out of its sheets.

    calamine holds the whole rectangle up to the farthest cell, so one stray could take gigabytes.
    Also give the name of a cell whose formula has no result, if there is one.
    """
    if not zipfile.is_zipfile(path):
        return io.BytesIO(path.read_bytes()), None
    content, uncomputed = io.BytesIO(), None
    with zipfile.ZipFile(path) as given, zipfile.ZipFile(content, "w") as copy:
        check_unpacked(path, (part.file_size for part in given.infolist()))
        for name in given.namelist():
            xml = given.read(name)
            if name.startswith("xl/worksheets/"):
                xml = _without_strays(xml, path)
                found = _UNCOMPUTED.search(xml) and _UNCOMPUTED_NUMBER.search(xml)
                uncomputed = found[1].decode() if found else uncomputed
            copy.writestr(name, xml)
    content.seek(0)
    return content, uncomputed


def _without_strays(xml: bytes, path: Path) -> bytes:
    addresses = ((_column_number(m[1]), int(m[2])) for m in _FILLED_CELL.finditer(xml))
    columns, rows = np.fromiter(addresses, np.dtype((np.int32, 2))).T
    last_column, last_row = _table_end(columns, _EMPTY_COLUMNS), _table_end(rows, _EMPTY_ROWS)
    check_shape(last_row, last_column, MAX_SHEET_CELLS)
    if not np.any((columns > last_column) | (rows > last_row)):
        return xml

    def unless_stray(cell: re.Match[bytes]) -> bytes:
        if _column_number(cell[1]) <= last_column and int(cell[2]) <= last_row:
            return cell[0]
        address = (cell[1] + cell[2]).decode()
        warnings.warn(
            f"In {path}, cell {address} is far from the table, and was ignored.", stacklevel=1
        )
        return b""

    return _WHOLE_CELL.sub(unless_stray, xml)


def _table_end(positions: np.ndarray, n_empty: int) -> int:
    """Give the last row or column before a stretch of empty ones that only a few cells follow."""
    used, counts = np.unique(positions, return_counts=True)
    n_beyond = len(positions) - counts.cumsum()
    is_end = (np.diff(used, append=np.inf) > n_empty) & (
        n_beyond <= min(_MAX_STRAYS, len(positions) / 2)
    )
    return int(used[is_end.argmax()]) if len(used) else 0


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _grid(book: Any, name: str, has_merges: bool) -> tuple[np.ndarray, list[Any]]:
    """Give a sheet's cells from A1 on, and the corners of its merged ranges."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    cells = np.array(rows or [[""]], dtype=object)
    return np.frompyfunc(_as_written, 1, 1)(cells), sheet.merged_cell_ranges if has_merges else []


def _table(grid: np.ndarray, merges: list[Any], path: Path, line: int | None) -> pd.DataFrame:
    """Find the header first, since a merged title would fill its row as the names do."""
    first_row = int(np.argmax((grid != "").any(axis=1)))
    head = range(first_row, min(max(first_row, line or 0) + 2 * HEAD_ROWS, len(grid)))
    header = find_header([Row(i + 1, grid[i].tolist()) for i in head], path, line)
    for (top, left), (bottom, right) in merges:
        if top < len(grid) and left < grid.shape[1]:
            grid[top : bottom + 1, left : right + 1] = grid[top, left]
    if header.line:
        header = header._replace(names=[spell(cell) for cell in grid[header.line - 1]])
    first = head[header.first_data]
    lines = range(first + 1, len(grid) + 1)
    return named_columns(pd.DataFrame(grid[first:], lines, dtype=object), header)


def _as_written(cell: Any) -> Any:
    """Keep numbers and durations, and write any other cell as a CSV file would have it."""
    if type(cell) in (str, int, float) or hasattr(cell, "total_seconds"):
        return cell
    return cell.value if isinstance(cell, CellError) else spell(cell)
