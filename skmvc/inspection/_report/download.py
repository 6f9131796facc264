"""Every row's id and label, compressed for the page, whose script makes a CSV file of them."""

import base64
import os
import zlib
from typing import Any, NamedTuple

import numpy as np

from ..._data import PHOTO, Samples, align_labels
from .._features import DescribedView
from .._fitted import raw_views

_END = "\x1f"  # ASCII's unit separator
_MAX_BYTES = 2**28  # of ids padded to the longest, which the browser must hold


class Ids(NamedTuple):
    """What the page calls the rows."""

    heading: str
    values: np.ndarray | None  # None if the rows have only their positions

    def of(self, rows: np.ndarray) -> list[str]:
        if self.values is None:
            return [f"row {row}" for row in rows.tolist()]
        return ["" if value is None else str(value) for value in self.values[rows].tolist()]


def find_ids(X: Any, samples: Samples, views: list[DescribedView], has_id_column: bool) -> Ids:
    """Find the samples' own ids, or else a column of ids that the fit left out, or file names."""
    if samples.ids is not None and not np.array_equal(samples.ids, np.arange(len(samples))):
        names = (getattr(view.index, "name", None) for view in raw_views(X))
        return Ids(str(next(filter(None, names), "id")), samples.ids)
    used = {column for described in views for column in described.columns}
    for view in raw_views(X) if has_id_column else ():
        for j, column in enumerate(view.columns or ()):
            if column not in used and view.present.all():
                cells = view.select(np.array([j])).read()
                values = align_labels(column, np.asarray(cells).ravel(), samples)
                if len(set(values[~samples.blank].tolist())) == np.sum(~samples.blank):
                    return Ids(column, values)
    for view in (view.as_given for view in samples.views):
        if view.types == (PHOTO,) and view.present.all():
            cells = view.read().ravel()
            if all(isinstance(cell, str | os.PathLike) for cell in cells):
                return Ids("file", _without_shared_folder(list(map(os.fsdecode, cells))))
    return Ids("row", None)


def _without_shared_folder(paths: list[str]) -> np.ndarray:
    """Remove the folder that all paths share, which may give away the name of a user."""
    folder = os.path.dirname(paths[0])
    while folder and not all(path.startswith(folder + os.sep) for path in paths):
        folder = folder.rpartition(os.sep)[0]
    return np.array([path.removeprefix(folder + os.sep) for path in paths], dtype=object)


def pack_labels(labels: np.ndarray) -> str:
    """Pack each label plus one, so that -1 becomes 0."""
    return _pack((labels + 1).astype("<u4"))


def pack_ids(ids: Ids) -> str | None:
    """Pack the ids as UTF-8, ended by ``_END`` and padded with zeros; None if none or too many."""
    if ids.values is None:
        return None
    ended = (text.replace(_END, " ") + _END for text in ids.of(np.arange(len(ids.values))))
    texts = [text.encode(errors="replace") for text in ended]
    return _pack(np.array(texts)) if len(texts) * max(map(len, texts)) <= _MAX_BYTES else None


def _pack(items: np.ndarray) -> str:
    """Shuffle the bytes of an array, deflate them, and encode them in Base64.

    As in HDF5's shuffle filter, all first bytes come first, then all second bytes, and so on. A
    million ids that count upwards then take a few kilobytes.
    """
    shuffled = items.view(np.uint8).reshape(len(items), -1).T.tobytes()
    return base64.b64encode(zlib.compress(shuffled, level=2)).decode()
