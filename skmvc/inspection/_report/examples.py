"""A cluster's typical rows, as a small table, as quotations and as thumbnails."""

import base64
import io
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._data import PHOTO, Samples, View, is_picture, open_photo
from .._drawing import shorten, shorten_names
from .._features import DescribedView
from .._traits import Trait
from .wording import cell

_MAX_COLUMNS, _MAX_COLUMNS_OF_WHOLE = 5, 7  # data with no more than the latter is shown whole
_QUOTE_LENGTH = 200  # characters
_MAX_TEXT_COLUMNS = 2
_MAX_PICTURE_VIEWS = 2
_THUMBNAIL_SIDE = 80  # pixels


class Examples(NamedTuple):
    ids: list[str]
    columns: dict[str, list[str]]  # by heading, the value in each row
    quotes: list[str]  # for each row
    pictures: list[list[str | None]]  # for each view of pictures, a data URL for each row


def picture_views(views: list[DescribedView], samples: Samples) -> list[View]:
    """Return the views of files or PIL images, and then those of pixels."""
    files = [view.as_given for view in samples.views if view.as_given.types == (PHOTO,)]
    arrays = [
        described.view
        for described in views
        if is_picture(described.view.sample_shape) and described.kind.name != "series"
    ]
    return (files + arrays)[:_MAX_PICTURE_VIEWS]


def without_repeated_texts(views: list[DescribedView], rows: np.ndarray) -> np.ndarray:
    """Drop each row whose quotation is that of an earlier one."""
    texts, seen, kept = quotes(views, rows, _QUOTE_LENGTH), set(), []
    if not texts:
        return rows
    for row, text in zip(rows, texts, strict=True):
        if not text or text.casefold() not in seen:
            kept.append(row)
        seen.add(text.casefold())
    return np.array(kept)


def show_rows(
    views: list[DescribedView],
    pictures: list[View],
    rows: np.ndarray,
    ids: list[str],
    traits: list[Trait],
) -> Examples:
    """Format these rows. Of wide data, the table has only the columns of the cluster's traits."""
    chosen = _choose_columns(views, traits)
    headings = shorten_names(described.heading(j) for described, j in chosen)
    values = [
        [cell(value, described.types[j]) for value in _read_column(described, j, rows)]
        for described, j in chosen
    ]
    return Examples(
        shorten_names(ids),
        dict(zip(headings, values, strict=True)),
        quotes(views, rows, _QUOTE_LENGTH),
        [[_thumbnail(view, row) for row in rows] for view in pictures],
    )


def quotes(views: list[DescribedView], rows: np.ndarray, length: int) -> list[str]:
    """Return the start of each row's texts; an empty list if there is no column of text."""
    columns = [
        (described, j)
        for described in views
        for j, column_type in enumerate(described.view.types or ())
        if column_type == "text"
    ]
    texts = [_read_column(described, j, rows) for described, j in columns[:_MAX_TEXT_COLUMNS]]
    return [shorten(" · ".join(filter(None, row)), length) for row in zip(*texts, strict=True)]


def _choose_columns(
    views: list[DescribedView], traits: list[Trait]
) -> list[tuple[DescribedView, int]]:
    flat = [described for described in views if described.is_flat]
    if sum(described.view.width for described in flat) <= _MAX_COLUMNS_OF_WHOLE:
        columns = [(described, j) for described in flat for j in range(described.view.width)]
    else:
        columns = list(dict.fromkeys((t.described, t.column) for t in traits))[:_MAX_COLUMNS]
    return [(described, j) for described, j in columns if described.types[j] != "text"]


def _read_column(described: DescribedView, j: int, rows: np.ndarray) -> list:
    """Read one column in these rows, with None where the view is missing."""
    view, cells = described.view.take(rows), np.full(len(rows), None)
    if view.present.any():
        block = view.read()
        block = sparse.csr_array(block)[:, [j]].toarray() if sparse.issparse(block) else block[:, j]
        cells[view.present] = block.ravel() if view.types else block.ravel().astype(float)
    return cells.tolist()


def _thumbnail(view: View, row: int) -> str | None:
    """Return a small JPEG as a data URL; None if the row lacks the view."""
    if not view.present[row]:
        return None
    [photo] = view.take([row]).read()
    image, file = open_photo(photo[0] if view.types else photo, _THUMBNAIL_SIDE), io.BytesIO()
    image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    image.info.clear()  # or a comment in the photo's file would be passed on
    image.save(file, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
