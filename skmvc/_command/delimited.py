"""Reading delimited text. Our code looks at the first lines, and pandas parses the cells."""

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import pandas as pd

from .._data import NULL_WORDS, decimal_mark, is_id_name, is_number
from .columns import plain_name
from .dialect import MAX_COLUMNS, Dialect, Source, check_shape, check_unpacked
from .headers import HEAD_ROWS, Header, Row, find_header, named_columns, trimmed, unnamed_cell_error

_SEPARATORS = "\t;|,"  # the comma is last, since it also serves in numbers and in prose
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # others are too often guessed wrongly
_BLOCK = 2**20
_MAX_LINE = 30 * MAX_COLUMNS  # characters
_PROBED_ROWS, _PROBED_CELLS = 1000, 20_000
_PADDED = re.compile(r"0\d+")  # a postcode, say


def read_delimited(path: Path, dialect: Dialect) -> list[Source]:
    """Read a text file of cells, which may be packed with gzip."""
    check_packed(path)
    encoding = dialect.encoding or _detect_encoding(path)
    try:
        text = _Text(path, encoding, dialect.sep)
        table, decimal = _read_table(text, dialect)
    except UnicodeError:
        raise _not_text_error(f"in {encoding}") from None
    is_noted = dialect.encoding is None and encoding != "utf_8"
    source = Source(
        path,
        Path(path.name.removesuffix(".gz")).stem,
        table,
        decimal=decimal,
        may_group_by_points=decimal is None and text.separator in ";\t",
        notes=[f"{path} was read as {encoding}; to change that, give --encoding."] * is_noted,
    )
    return [source]


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file, and unpack it as it is read if its name ends in .gz."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rb")


def check_packed(path: Path) -> None:
    """Refuse a file that unpacks to more than the limit."""
    with open_bytes(path) as file:
        check_unpacked(path, map(len, iter(partial(file.read, _BLOCK), b"")))


def _detect_encoding(path: Path) -> str:
    """Detect it from the first lines that are not plain ASCII, if there are any."""
    with open_bytes(path) as file:
        blocks = iter(partial(file.read, _BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
        if sample is None:
            return "utf_8"
        if b"\0" not in sample:  # end with a whole character, as a block of UTF-16 does anyway
            sample += file.readline(_BLOCK)
            sample = b"\n".join(line for line in sample.splitlines() if not line.isascii())
    best = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=0.5).best()
    if best is None:
        raise _not_text_error("in UTF-8, UTF-16 or cp1252")
    return best.encoding


def _not_text_error(where: str) -> ValueError:
    return ValueError(
        f"it is not text {where}. Give its --encoding, such as shift_jis or cp1251. If it is not "
        "text at all, save it as CSV, xlsx, Parquet, h5ad, h5mu or .mat"
    )


class _Text:
    """A text file with its separator, which can be gone through several times."""

    def __init__(self, path: Path, encoding: str, separator: str | None) -> None:
        self.path, self.encoding = path, "utf-8-sig" if encoding in ("utf_8", "utf-8") else encoding
        self.n_lines, self.open_last_line = self._count_lines()
        with self.open() as file:
            lines = list(islice(file, HEAD_ROWS))
        csv.field_size_limit(_MAX_LINE)
        self.separator = separator or _detect_separator(lines)

    def open(self) -> IO[str]:
        return io.TextIOWrapper(open_bytes(self.path), self.encoding)

    def rows(self) -> Iterator[Row]:
        """Go through the rows with the ``csv`` module, which is slow but knows their lines."""
        with self.open() as file:
            lines = map(str.lstrip, file) if self.separator == " " else file
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
            line = 1
            try:
                for cells in reader:
                    yield Row(line, cells)
                    line = reader.line_num + 1
            except csv.Error:
                raise ValueError(
                    f"a quotation mark on line {line} is not closed at the end of its cell. "
                    f"Correct it, or give --sep if cells are not separated by {self.separator!r}"
                ) from None

    def _count_lines(self) -> tuple[int, str]:
        """Count the lines, and return the last one if no line break ends it."""
        n_breaks, unended = 0, ""
        with self.open() as file:
            for block in iter(partial(file.read, _BLOCK), ""):
                n_breaks += block.count("\n")
                unended = (unended + block).rpartition("\n")[2]
                if len(unended) > _MAX_LINE:
                    raise ValueError(f"it has a line of more than {_MAX_LINE:,} characters")
        return n_breaks + bool(unended), unended


def _detect_separator(lines: list[str]) -> str:
    """Choose the mark that cuts the most lines into the same number of cells.

    Spaces also occur in prose, so they separate cells only if no other mark does, and at least a
    quarter of those cells are numbers.
    """
    lines = [line for line in lines if not line.startswith("#")] or lines
    check_shape(1, max((line.count(m) for line in lines for m in _SEPARATORS), default=0))

    def n_regular_lines(mark: str) -> int:
        rows = csv.reader(
            map(str.strip, lines) if mark == " " else lines, delimiter=mark, skipinitialspace=True
        )
        [(width, count)] = Counter(len(cells) for cells in rows if cells).most_common(1) or [(0, 0)]
        return count if width > 1 else 0

    best = max(_SEPARATORS, key=n_regular_lines)
    words = [word for line in lines for word in line.split()[:HEAD_ROWS]]
    if n_regular_lines(best):
        return best
    return " " if n_regular_lines(" ") and sum(map(is_number, words)) >= len(words) / 4 else ","


def _read_table(text: _Text, dialect: Dialect) -> tuple[pd.DataFrame, str | None]:
    """Read the cells, and give the decimal mark if anything settles it."""
    head = _head(text, dialect.header or 0)
    header = find_header(head, text.path, dialect.header)
    rows = [trimmed(row.cells) for row in head[header.first_data :]]
    width = max(len(header.names), *map(len, rows))
    first_line = head[header.first_data].line
    check_shape(text.n_lines - first_line + 1, width)
    _check_last_line(text, head[header.first_data :])

    decimal = dialect.decimal or (None if text.separator == "," else _detect_decimal_mark(rows))
    as_text = _text_columns(header, rows, width, decimal or ".", dialect)
    as_numbers = set(range(width)).difference(as_text)
    parse = partial(
        pd.read_csv,
        header=None,
        names=range(width),
        decimal=decimal or ".",
        dtype=dict.fromkeys(as_text, object),
        keep_default_na=False,
        na_values=dict.fromkeys(as_numbers, (*NULL_WORDS, *dialect.missing)),
        skip_blank_lines=width > 1,
        skipinitialspace=True,
    )
    table = None
    if len(head[header.first_data].cells) <= width:
        table = _parse_regular(text, first_line, parse)
    if table is None:
        lines: list[int] = []
        cleaned = _cleaned(text.rows(), first_line, width, header, lines)
        table = parse(io.StringIO(cleaned), skip_blank_lines=False).set_axis(lines)
    return named_columns(table, header), decimal


def _head(text: _Text, header_line: int) -> list[Row]:
    """Give the first rows: enough to find the header, and more if they are short."""
    head, n_cells = [], 0
    for row in text.rows():
        head.append(row)
        n_cells += len(row.cells)
        is_enough = n_cells > _PROBED_CELLS or len(head) > _PROBED_ROWS
        if is_enough and row.line > header_line + HEAD_ROWS:
            break
    return head


def _parse_regular(text: _Text, first_line: int, parse: Any) -> pd.DataFrame | None:
    """Parse a file in which each line is a row, and none is too long. Any other gives None."""
    separator = r"\s+" if text.separator == " " else text.separator
    with text.open() as file:
        for _ in range(first_line - 1):
            file.readline()
        try:
            table = parse(file, sep=separator)
        except pd.errors.ParserError:
            return None
    table.index = range(first_line, first_line + len(table))
    return table if first_line + len(table) - 1 == text.n_lines else None


def _cleaned(
    rows: Iterable[Row], first_line: int, width: int, header: Header, lines: list[int]
) -> str:
    """Write the rows again as CSV of exactly this ``width``, and note the line of each."""
    cleaned = io.StringIO()
    writer = csv.writer(cleaned)
    for line, cells in rows:
        filled = trimmed(cells)
        is_empty_line = not filled and len(cells) < 2 <= width
        if line < first_line or is_empty_line:
            continue
        if len(filled) > width:
            raise unnamed_cell_error(line, filled[-1], header)
        writer.writerow(filled + [""] * (width - len(filled)))
        lines.append(line)
    return cleaned.getvalue()


def _check_last_line(text: _Text, rows: list[Row]) -> None:
    """Refuse a file that ends in the middle of a row, as an interrupted download does."""
    usual = min(len(row.cells) for row in rows[:-1] or rows)
    last = text.open_last_line.strip(" ")
    if not last or '"' in last:
        return
    n_cells = len(last.split() if text.separator == " " else last.split(text.separator))
    if n_cells < usual:
        raise ValueError(
            f"it seems to be cut off: its last line has {n_cells} of {usual} cells, and no line "
            "break. Copy it again, or remove that line"
        )


def _detect_decimal_mark(rows: list[list[str]]) -> str | None:
    """Give the mark if the cells that allow only one, as 1,5 does, all allow the same."""
    cells = islice((cell for row in rows for cell in row), _PROBED_CELLS)
    marks = {decimal_mark(cell.strip()) for cell in cells} - {None}
    return marks.pop() if len(marks) == 1 else None


def _text_columns(
    header: Header, rows: list[list[str]], width: int, decimal: str, dialect: Dialect
) -> list[int]:
    """Choose the columns that pandas must leave as written: all but those of plain numbers."""
    wanted = set(map(plain_name, dialect.as_text))

    def is_plain(cell: str) -> bool:
        if cell in NULL_WORDS or cell in dialect.missing:
            return True
        is_grouped = decimal == "," and "." in cell
        return is_number(cell.replace(decimal, ".")) and not (is_grouped or _PADDED.fullmatch(cell))

    def is_text(j: int) -> bool:
        name = header.names[j] if j < len(header.names) else ""
        if not name or plain_name(name) in wanted or is_id_name(name):
            return True
        cells = {row[j].strip() for row in rows if j < len(row)}
        return not all(map(is_plain, cells)) or cells <= NULL_WORDS or _may_be_thousands(cells)

    return list(filter(is_text, range(width)))


def _may_be_thousands(cells: set[str]) -> bool:
    pointed = [cell for cell in cells if "." in cell]
    return bool(pointed) and not any(map(decimal_mark, pointed))
