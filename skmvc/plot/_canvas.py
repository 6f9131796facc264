"""Axes, labels and labelled matrices, which all the displays use."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from ..inspection._drawing import shorten_names

# Options of any text that holds a user's name, so that a $ in it does not start a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
ROW_HEIGHT = 0.22  # inches for a line of text, with its spacing

_PANELS_PER_ROW = 4
_CHARACTER_WIDTH = 0.085  # inches, a little above the average at the default font size
_LABEL_LENGTH = 36  # characters
# A heat map's sizes in inches. Its cells share the width, but stay wide enough for two digits.
_HEATMAP_WIDTH, _CELL_WIDTHS, _COLOR_BAR_HEIGHT = 8, (0.24, 0.7), 2.2
# Its names in characters. Those of columns are rotated and push the cells up, so they are shorter.
_ROW_LABEL_LENGTH, _COLUMN_LABEL_LENGTH = 48, 24


def make_axes(ax: Any, n_panels: int, panel_size: tuple[float, float]) -> np.ndarray:
    """Return ``n_panels`` Axes: new ones, the ones given, or the place of one given, divided up.

    ``ax`` may also be an empty Figure, which is then resized. In that case pyplot is not used.
    """
    n_rows = math.ceil(n_panels / _PANELS_PER_ROW)
    n_columns = math.ceil(n_panels / n_rows)
    if ax is None or isinstance(ax, Figure):
        figure = plt.figure() if ax is None else ax
        figure.set_size_inches(panel_size[0] * n_columns, panel_size[1] * n_rows)
        figure.set_layout_engine("constrained")
        ax = figure.add_subplot()
    axes = np.ravel(ax)
    if len(axes) == n_panels:
        return axes
    if len(axes) != 1:
        raise ValueError(f"ax must be one Axes or {n_panels} of them; got {len(axes)}.")
    figure, cells = axes[0].figure, axes[0].get_subplotspec().subgridspec(n_rows, n_columns)
    axes[0].remove()
    return np.array([figure.add_subplot(cells[i]) for i in range(n_panels)])


def as_labels(names: Iterable[Any]) -> list[str]:
    """Shorten names so that they fit beside an axis or in a legend."""
    return shorten_names(names, _LABEL_LENGTH)


def label_width(labels: Iterable[str]) -> float:
    """Estimate the width of the longest label, in inches."""
    return _CHARACTER_WIDTH * max(map(len, labels), default=0)


def draw_heatmap(
    ax: Any,
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    quantity: str,
    extend: str = "neither",
    **color_options: Any,
) -> Any:
    """Draw a matrix with room for every name, and a colour bar for the ``quantity``.

    Return the Axes of the matrix.
    """
    rows = shorten_names(rows, _ROW_LABEL_LENGTH)
    columns = shorten_names(columns, _COLUMN_LABEL_LENGTH)
    cell_width = float(np.clip(_HEATMAP_WIDTH / len(columns), *_CELL_WIDTHS))
    is_rotated = label_width(columns) > cell_width
    width = 1.7 + label_width(rows) + cell_width * len(columns)
    height = max(ROW_HEIGHT * len(rows), _COLOR_BAR_HEIGHT)
    margin = 0.7 + (label_width(columns) if is_rotated else 0)
    [ax] = make_axes(ax, 1, (width, height + margin))
    image = ax.imshow(values, aspect="auto", interpolation="none", **color_options)
    ax.set_yticks(range(len(rows)), rows, **LITERAL)
    ax.set_xticks(range(len(columns)), columns, rotation=90 if is_rotated else 0, **LITERAL)
    shrink = _COLOR_BAR_HEIGHT / height
    ax.figure.colorbar(
        image, ax=ax, label=quantity, extend=extend, shrink=shrink, aspect=14, pad=0.02
    )
    return ax
