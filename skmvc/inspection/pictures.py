"""The report's pictures, as addresses that hold their own data. This needs matplotlib."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

# The browser draws the text, since it has fonts for every script. The salt makes the ids repeat.
_STYLE: list[Any] = ["default", {"svg.fonttype": "none", "svg.hashsalt": "skmvc"}]


def picture(draw: Callable[..., Any]) -> str:
    """What ``draw(ax=...)`` draws. As the source of an image, an SVG can run no script."""
    figure, file = Figure(), io.BytesIO()
    with matplotlib.style.context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw(ax=figure)
        figure.savefig(file, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
