"""A cluster's typical rows, as a small table, as quotations and as thumbnails."""

import base64
import io
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._data import PHOTO, Samples, View, is_picture, open_photo
from .._features import Source
from .._traits import Trait
from .wording import cell, clipped

_COLUMNS = 5  # of a table; one with no more than ``_WHOLE`` is shown whole
_WHOLE = 7
_QUOTE_LENGTH = 200  # characters
_TEXT_COLUMNS = 2
_PICTURE_VIEWS = 2
_THUMBNAIL_SIDE = 80  # pixels


class Examples(NamedTuple):
    ids: list[str]
    headings: list[str]
    cells: list[list[str]]  # for each row
    quotes: list[str]  # for each row
    pictures: list[list[str | None]]  # for each view of them, an address for each row


def picture_views(sources: list[Source], samples: Samples) -> list[View]:
    """Those of files or PIL images, and then those of pixels."""
    files = [view.as_given for view in samples.views if view.as_given.types == (PHOTO,)]
    arrays = [
        s.view for s in sources if is_picture(s.view.sample_shape) and s.kind.name != "series"
    ]
    return [*files, *arrays][:_PICTURE_VIEWS]


def show_rows(
    sources: list[Source],
    pictures: list[View],
    rows: np.ndarray,
    ids: list[str],
    traits: list[Trait],
) -> Examples:
    """The table has the columns that set the cluster apart."""
    columns = _columns(sources, traits)
    values = [[cell(v, source.form(j)) for v in _read(source, j, rows)] for source, j in columns]
    return Examples(
        ids,
        [clipped(source.heading(j)) for source, j in columns],
        [list(row) for row in zip(*values, strict=True)],
        quotes(sources, rows, _QUOTE_LENGTH),
        [[_thumbnail(view, row) for row in rows] for view in pictures],
    )


def quotes(sources: list[Source], rows: np.ndarray, length: int) -> list[str]:
    """The start of each row's texts, or nothing at all if there is no column of text."""
    columns = [
        (s, j) for s in sources for j, kind in enumerate(s.view.types or ()) if kind == "text"
    ]
    texts = [_read(source, j, rows) for source, j in columns[:_TEXT_COLUMNS]]
    return [clipped(" · ".join(filter(None, row)), length) for row in zip(*texts, strict=True)]


def _columns(sources: list[Source], traits: list[Trait]) -> list[tuple[Source, int]]:
    flat = [source for source in sources if len(source.view.sample_shape) <= 1]
    if sum(source.view.width for source in flat) <= _WHOLE:
        columns = [(source, j) for source in flat for j in range(source.view.width)]
    else:
        columns = list(dict.fromkeys((trait.source, trait.column) for trait in traits))[:_COLUMNS]
    return [(source, j) for source, j in columns if source.types[j] != "text"]


def _read(source: Source, j: int, rows: np.ndarray) -> list:
    """One column in these rows, with None where the view is missing."""
    view, cells = source.view.take(rows), np.full(len(rows), None)
    if view.present.any():
        block = view.read()
        block = sparse.csr_array(block)[:, [j]].toarray() if sparse.issparse(block) else block[:, j]
        cells[view.present] = block.ravel() if view.types else block.ravel().astype(float)
    return cells.tolist()


def _thumbnail(view: View, row: int) -> str | None:
    """As an address that holds its own data; None if the row lacks the view."""
    if not view.present[row]:
        return None
    [photo] = view.take([row]).read()
    image, file = open_photo(photo[0] if view.types else photo, _THUMBNAIL_SIDE), io.BytesIO()
    image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    image.info.clear()  # or a comment in the photo's file would be passed on
    image.save(file, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
