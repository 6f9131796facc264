"""Opening a file by its ending. Readers are handed open files or local paths, never URLs."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from pyarrow import dataset, fs

from .._data import is_photo_name
from .._runtime import command_text
from ..datasets import load_mat
from .delimited import read_delimited
from .dialect import Dialect, Source, check_shape
from .single_cell import (
    find_matrix_market,
    read_cell_ranger_h5,
    read_h5ad,
    read_h5mu,
    read_matrix_market,
)
from .workbooks import read_workbook

Reader = Callable[[Path, Dialect], list[Source]]

_PARQUET = ".parquet", ".pq"


def read_file(path: Path, dialect: Dialect) -> list[Source]:
    """Read every view in a file or a folder."""
    path.stat()
    try:
        return _reader(path)(path, dialect)
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # each library has its own classes for a damaged file
        cause = getattr(error, "strerror", None) or command_text(error).rstrip(".")
        raise ValueError(f"Cannot read {path}: {cause}.") from error


def _reader(path: Path) -> Reader:
    if find_matrix_market(path):
        return read_matrix_market
    if path.is_dir():
        return _read_parquet if _files_in(path, _is_parquet) else _read_photos
    return _READERS.get(path.suffix.lower(), read_delimited)


def _files_in(folder: Path, is_wanted: Callable[[str], bool]) -> list[Path]:
    """List the files in a folder and below it, relative to it. Hidden ones are skipped."""
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if not path.is_dir())
    visible = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return [name for name in visible if is_wanted(name.name)]


def _is_parquet(name: str) -> bool:
    return name.lower().endswith(_PARQUET)


def _read_parquet(path: Path, dialect: Dialect) -> list[Source]:
    """Read one file, or a folder of parts. A subfolder named ``key=value`` gives a column."""
    root = path.resolve()
    files = [root / name for name in _files_in(root, _is_parquet)] if root.is_dir() else [root]
    parts = dataset.dataset(
        list(map(str, files)),
        filesystem=fs.LocalFileSystem(),
        partitioning="hive" if root.is_dir() else None,
        partition_base_dir=str(root),
    )
    check_shape(parts.count_rows(), len(parts.schema))
    table = parts.to_table().to_pandas()
    if table.index.name is not None or not isinstance(table.index, pd.RangeIndex):
        names = [name or "" for name in table.index.names]
        table = table.reset_index(names=names, allow_duplicates=True)
    table.index, table.columns = range(1, len(table) + 1), table.columns.map(str)
    return [Source(path, root.stem, table, decimal=dialect.decimal)]


def _read_mat(path: Path, dialect: Dialect) -> list[Source]:
    views, _ = load_mat(path)
    masks = zip(views.names, views.mask.T, strict=True)
    return [Source(path, name, views.view(name), present=present) for name, present in masks]


def _read_photos(folder: Path, dialect: Dialect) -> list[Source]:
    """List the photos' paths. Their ids are their names within the folder."""
    paths = {name.as_posix(): str(folder / name) for name in _files_in(folder, is_photo_name)}
    if not paths:
        raise ValueError(
            "it is a folder without photos, Parquet parts or Cell Ranger's matrix. For tables, "
            "name the files themselves"
        )
    photos = pd.Series(paths, dtype=object).rename_axis("file")
    return [Source(folder, folder.resolve().name, photos, photos.index)]


_READERS: dict[str, Reader] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    **dict.fromkeys(_PARQUET, _read_parquet),
    ".h5": read_cell_ranger_h5,
    ".h5ad": read_h5ad,
    ".h5mu": read_h5mu,
    ".mat": _read_mat,
}
