"""What the command writes: the CSV of labels, and checks of its other files."""

import os
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._data import is_number
from .._io import check_writable

_FORMULA_STARTS = ("=", "+", "-", "@")
_QUOTED = re.compile(r'[",;\t\r\n]')


def check_targets(targets: dict[str, Path], inputs: list[Path]) -> None:
    """Refuse now what would fail after the fit, or would overwrite an input."""
    taken = {path.resolve(): "an input" for path in inputs}
    for flag, path in targets.items():
        if path.resolve() in taken:
            raise ValueError(
                f"{flag} cannot write {path}: that is also {taken[path.resolve()]}. Choose another "
                "name."
            )
        if flag == "--out" and path.suffix.lower() in (".xlsx", ".xls", ".parquet", ".h5ad"):
            raise ValueError(
                f"{flag} cannot write {path}: it writes CSV, which any spreadsheet opens. End the "
                "name in .csv."
            )
        check_writable(path)
        taken[path.resolve()] = f"the file of {flag}"


def labels_csv(
    ids: pd.Index, files: pd.Series | None, labels: np.ndarray, names: np.ndarray
) -> bytes:
    """Give the CSV of each sample's id and cluster, with any file and cluster name."""
    columns = [["id" if ids.name == "cluster" else ids.name, *ids.tolist()]]
    if files is not None:
        columns.append(["file", *files.fillna("")])
    columns.append(["cluster", *labels.tolist()])
    if any(name is not None and str(name) != str(k) for k, name in enumerate(names)):
        columns.append(["cluster_name", *np.array([*names, None], dtype=object)[labels]])
    lines = (",".join(map(_as_text, row)) + "\n" for row in zip(*columns, strict=True))
    return "".join(lines).encode(errors="backslashreplace")


def print_bytes(data: bytes) -> None:
    """Write to standard output, in UTF-8 whatever the locale. A reader may stop early."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _as_text(cell: Any) -> str:
    """Write a cell, with an apostrophe before whatever a spreadsheet would run as a formula.

    Unlike the csv module, this quotes semicolons and tabs, at which some spreadsheets start a cell.
    """
    text = "" if cell is None else str(cell)
    if text.lstrip().startswith(_FORMULA_STARTS) and not is_number(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if _QUOTED.search(text) else text
