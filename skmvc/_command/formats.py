"""Opening a file by its ending. Readers are handed open files or local paths, never URLs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._data import modality_columns
from .._runtime import command_text, import_extra
from ..datasets import load_mat
from .dialect import Dialect
from .folders import list_photos
from .grids import read_delimited, read_workbook, table_in


@dataclass(frozen=True, eq=False)
class Source:
    """One view as a file holds it: a table, an AnnData, a matrix, or a Series of photos."""

    path: Path
    name: str
    data: Any
    ids: pd.Index | None = None
    present: np.ndarray | None = None  # for a matrix, where the file marks samples that lack it

    @property
    def is_table(self) -> bool:
        return isinstance(self.data, pd.DataFrame)

    @property
    def is_photos(self) -> bool:
        return isinstance(self.data, pd.Series)


def read_file(path: Path, dialect: Dialect) -> list[Source]:
    path.stat()
    read = _photos if path.is_dir() else _READERS.get(path.suffix.lower(), _delimited)
    try:
        return read(path, dialect)
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # each library has its own classes for a damaged file
        cause = getattr(error, "strerror", None) or command_text(error).rstrip(".")
        raise ValueError(f"Cannot read {path}: {cause}.") from error


def _delimited(path: Path, dialect: Dialect) -> list[Source]:
    table = table_in(read_delimited(path, dialect), path, dialect.header)
    return [Source(path, Path(path.name.removesuffix(".gz")).stem, table)]


def _workbook(path: Path, dialect: Dialect) -> list[Source]:
    return [Source(path, path.stem, table_in(read_workbook(path, dialect), path, dialect.header))]


def _parquet(path: Path, dialect: Dialect) -> list[Source]:
    with path.open("rb") as file:
        table = pd.read_parquet(file)
    if table.index.name is not None or not isinstance(table.index, pd.RangeIndex):
        table = table.reset_index(
            names=[name or "" for name in table.index.names], allow_duplicates=True
        )
    table = table.set_axis(range(1, len(table) + 1)).rename(columns=str)
    return [Source(path, path.stem, table)]


def _h5ad(path: Path, dialect: Dialect) -> list[Source]:
    cells = import_extra("anndata", "mudata", "Reading an h5ad file").read_h5ad(path)
    assays = {name: cells[:, kept].copy() for name, kept in modality_columns(cells).items()}
    return _annotated(path, assays or {path.stem: cells})


def _h5mu(path: Path, dialect: Dialect) -> list[Source]:
    cells = import_extra("mudata", "mudata", "Reading an h5mu file").read_h5mu(path)
    for modality in cells.mod.values():
        modality.obs = modality.obs.join(
            cells.obs[cells.obs.columns.difference(modality.obs.columns)]
        )
    return _annotated(path, cells.mod)


def _annotated(path: Path, assays: dict[str, Any]) -> list[Source]:
    return [Source(path, name, cells, cells.obs_names) for name, cells in assays.items()]


def _mat(path: Path, dialect: Dialect) -> list[Source]:
    views, _ = load_mat(path)
    masks = zip(views.names, views.mask.T, strict=True)
    return [Source(path, name, views.view(name), present=present) for name, present in masks]


def _photos(path: Path, dialect: Dialect) -> list[Source]:
    photos = list_photos(path)
    return [Source(path, path.resolve().name, photos, photos.index)]


_READERS: dict[str, Callable[[Path, Dialect], list[Source]]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], _workbook),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    ".h5ad": _h5ad,
    ".h5mu": _h5mu,
    ".mat": _mat,
}
