"""How the files of a run are to be read, what is read from them, and the limits on their size."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# docs/command.rst states these limits.
MAX_CELLS = 250_000_000  # 2 GB as numbers
MAX_COLUMNS = 1_000_000
MAX_UNPACKED = 4 * 10**9  # bytes
_MAX_PACKING = 300  # even a table of mostly zeros packs less than this many times
_ANY_PACKING = 10**8  # so many bytes may be packed any number of times


@dataclass(frozen=True)
class Dialect:
    """The flags of the same names. None stands for one that was not given."""

    decimal: str | None = None
    encoding: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    sep: str | None = None
    header: int | None = None
    sheet: str | None = None
    layer: str | None = None
    obsm: Sequence[str] = ()
    as_text: Sequence[str] = ()  # the columns that are to stay as written, such as the ids


@dataclass(frozen=True, eq=False)
class Source:
    """One view as a file holds it: a table, an AnnData, a matrix, or a Series of photos.

    A table's index holds each row's line in the file, and a first column without a name is "".
    """

    path: Path
    name: str
    data: Any
    ids: pd.Index | None = None
    present: np.ndarray | None = None  # for a matrix, where the file marks samples that lack it
    decimal: str | None = None  # the decimal mark, if a flag or the file has settled it
    may_group_by_points: bool = False  # whether 1.492 could be 1492 in it
    notes: Sequence[str] = ()  # for the summary

    @property
    def is_table(self) -> bool:
        return isinstance(self.data, pd.DataFrame)

    @property
    def is_photos(self) -> bool:
        return isinstance(self.data, pd.Series)


def check_shape(n_rows: int, n_columns: int, max_cells: int = MAX_CELLS) -> None:
    """Refuse a table that is past the limits, before it is read."""
    if n_columns > MAX_COLUMNS or n_rows * n_columns > max_cells:
        raise ValueError(
            f"it has {n_rows:,} rows of {n_columns:,} columns, and the limits are {max_cells:,} "
            f"cells and {MAX_COLUMNS:,} columns. Leave some out, or save a sparse matrix as h5ad"
        )


def check_unpacked(path: Path, sizes: Iterable[int]) -> None:
    """Refuse a file as soon as the ``sizes`` of its unpacked parts add up past the limit."""
    limit, total = min(max(_MAX_PACKING * path.stat().st_size, _ANY_PACKING), MAX_UNPACKED), 0
    for size in sizes:
        total += size
        if total > limit:
            raise ValueError(
                f"it unpacks to more than {limit / 1e6:,.0f} MB. The limit is "
                f"{MAX_UNPACKED / 1e9:.0f} GB, or {_MAX_PACKING} times the size of a packed file"
            )
