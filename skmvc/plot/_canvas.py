"""Axes, colours and labelled matrices."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from ._names import LITERAL, label_width, shorten

ROW_HEIGHT = 0.22  # inches for a line of text, and a little air
MAX_DISTINCT_COLORS = 20

_PANELS_PER_ROW = 4
# In inches. Cells share the width, but stay wide enough for two digits.
_HEATMAP_WIDTH, _CELL_WIDTHS, _KEY_HEIGHT = 8, (0.24, 0.7), 2.2
# In characters. Rotated names push the picture apart, so they get fewer.
_ROW_NAME, _COLUMN_NAME = 48, 24


def grid(ax: Any, n_panels: int, size: tuple[float, float]) -> np.ndarray:
    """``n_panels`` Axes: new ones, the ones given, or the place of the one given divided up.

    ``ax`` may also be an empty Figure, which is sized to fit. That keeps pyplot out of it.
    """
    n_rows = math.ceil(n_panels / _PANELS_PER_ROW)
    n_columns = math.ceil(n_panels / n_rows)
    if ax is None or isinstance(ax, Figure):
        figure = plt.figure() if ax is None else ax
        figure.set_size_inches(size[0] * n_columns, size[1] * n_rows)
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


def palette(n_colors: int) -> np.ndarray:
    if n_colors <= MAX_DISTINCT_COLORS:
        return plt.get_cmap("tab10" if n_colors <= 10 else "tab20")(np.arange(n_colors))
    return plt.get_cmap("turbo")(np.linspace(0.03, 0.97, n_colors))


def heatmap(
    ax: Any,
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    key: str,
    extend: str = "neither",
    **colors: Any,
) -> Any:
    """Draw a matrix with room for every name, and return its Axes."""
    rows, columns = shorten(rows, _ROW_NAME), shorten(columns, _COLUMN_NAME)
    cell = float(np.clip(_HEATMAP_WIDTH / len(columns), *_CELL_WIDTHS))
    is_upright = label_width(columns) <= cell
    width = 1.7 + label_width(rows) + cell * len(columns)
    height = max(ROW_HEIGHT * len(rows), _KEY_HEIGHT)
    [ax] = grid(ax, 1, (width, height + 0.7 + (0 if is_upright else label_width(columns))))
    image = ax.imshow(values, aspect="auto", interpolation="none", **colors)
    ax.set_yticks(range(len(rows)), rows, **LITERAL)
    ax.set_xticks(range(len(columns)), columns, rotation=0 if is_upright else 90, **LITERAL)
    ax.figure.colorbar(
        image, ax=ax, label=key, extend=extend, shrink=_KEY_HEIGHT / height, aspect=14, pad=0.02
    )
    return ax
