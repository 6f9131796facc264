"""Axes, colours, labels and labelled matrices."""

import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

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


LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # names are text, $ and all

_LINE = 28  # characters that fit over a panel
_LABEL = 36  # characters beside an axis
_CHARACTER = 0.085  # inches, a little above the average at the default size
_CONTEXT = 4  # characters kept before the place where two names part


def shorten(names: Iterable[Any], limit: int = _LABEL) -> list[str]:
    """One line for each, of about ``limit`` characters at most, and no two the same."""
    lines = [
        " ".join("".join(c if c.isprintable() else " " for c in str(n)).split()) for n in names
    ]
    short = [_elide(line, limit) for line in lines]
    alike = defaultdict(list)
    for i, text in enumerate(short):
        alike[text].append(i)
    for members in alike.values():
        if len({lines[i] for i in members}) > 1:
            parting = _shared_start([lines[i] for i in members])
            for i in members:
                short[i] = _excerpt(lines[i], max(parting - _CONTEXT, 0), limit)
    while repeated := {text for text, count in Counter(short).items() if count > 1}:
        short = [f"{text} #{i + 1}" if text in repeated else text for i, text in enumerate(short)]
    return short


def titles(names: Iterable[Any]) -> list[str]:
    """As ``shorten``, on two lines if need be."""
    return [
        name if len(name) <= _LINE else textwrap.fill(name, _LINE)
        for name in shorten(names, 2 * _LINE - _LINE // 4)  # lines break early, between words
    ]


def label_width(labels: Iterable[str]) -> float:
    """The inches to set aside for the longest."""
    return _CHARACTER * max(map(len, labels), default=0)


def _shared_start(lines: list[str]) -> int:
    differs = (len(set(characters)) > 1 for characters in zip(*lines, strict=False))
    return next((i for i, found in enumerate(differs) if found), min(map(len, lines)))


def _elide(line: str, limit: int) -> str:
    """Cut out the middle, since names tend to differ at their ends."""
    if len(line) <= limit:
        return line
    return f"{line[: limit // 2]}…{line[-((limit - 1) // 2) :]}"


def _excerpt(line: str, start: int, limit: int) -> str:
    head = limit // 3
    rest = line[max(start, head) :]
    room = limit - head - 2
    return f"{line[:head]}…{rest[:room]}{'…' * (len(rest) > room)}"
