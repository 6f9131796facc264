"""The coordinates and colours of what the page draws: the map, the tree and the batches."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import dendrogram
from sklearn.manifold import TSNE

from ..._data import named_batches
from .wording import clipped

MAP_SIZE = 800, 560  # in the units of its SVG

_MARGIN = 20
_PERPLEXITY = 30
_MIN_ROWS_FOR_TSNE = 5
_LEAF_SPACING = 10  # in SciPy's dendrogram
_GOLDEN_ANGLE = 137.508  # hues this far apart never repeat, and neighbours differ most
# From the schemes of Paul Tol, who chose them with the colour-blind in mind.
_COLORS = [
    "#0077bb",
    "#ee7733",
    "#009988",
    "#ee3377",
    "#999933",
    "#33bbee",
    "#882255",
    "#ddaa33",
    "#332288",
    "#117733",
]
_OTHERS = "#9aa0a6"


class Batches(NamedTuple):
    """One batch column. Its rare levels are pooled in a last one."""

    name: str
    levels: list[str]
    colors: list[str]
    codes: np.ndarray  # each row's level


def color(i: int) -> str:
    if i < len(_COLORS):
        return _COLORS[i]
    return f"hsl({i * _GOLDEN_ANGLE % 360:.0f} {(70, 50)[i % 2]}% {(38, 50, 62)[i % 3]}%)"


def map_points(x: np.ndarray) -> np.ndarray:
    """By t-SNE, filling the map. Identical rows are placed once, or they would fan out."""
    distinct, inverse = np.unique(x.astype(np.float32), axis=0, return_inverse=True)
    flat = np.pad(distinct, [(0, 0), (0, max(2 - x.shape[1], 0))])
    if len(flat) >= _MIN_ROWS_FOR_TSNE:
        perplexity = min(_PERPLEXITY, len(flat) / 4)
        flat = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(flat)
    flat = flat[inverse.ravel(), :2]
    flat = flat[:, np.argsort(-np.ptp(flat, axis=0))]
    flat = (flat - (flat.min(axis=0) + flat.max(axis=0)) / 2) / np.maximum(np.ptp(flat, 0), 1e-30)
    return np.rint(flat * np.subtract(MAP_SIZE, 2 * _MARGIN) + np.divide(MAP_SIZE, 2)).astype(int)


def tree_branches(linkage: np.ndarray) -> tuple[list[int], str]:
    """The clusters from top to bottom, and an SVG path that is 1 wide and 1 high for each.

    Merges are spaced evenly, since the heights of well-parted clusters all lie near 1.
    """
    heights = np.linspace(0, 0.97, len(linkage) + 1)[1:]
    drawing = dendrogram(np.c_[linkage[:, :2], heights, linkage[:, 3]], no_plot=True)
    x = 1 - np.array(drawing["dcoord"])
    corners = np.stack([x, np.array(drawing["icoord"]) / _LEAF_SPACING], axis=2)
    lines = ("M" + " ".join(f"{x:.3f},{y:.2f}" for x, y in fork) for fork in corners)
    return drawing["leaves"], "".join(lines)


def read_batches(batch: np.ndarray | None) -> list[Batches]:
    columns = []
    for name, labels in ({} if batch is None else named_batches(batch)).items():
        levels, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        kept = np.sort(np.argsort(-sizes, kind="stable")[: len(_COLORS)])
        names, colors = [clipped(level) for level in levels[kept]], _COLORS[::-1][: len(kept)]
        if len(kept) < len(levels):
            names, colors = [*names, f"{len(levels) - len(kept)} more"], [*colors, _OTHERS]
        position = np.full(len(levels), len(kept))
        position[kept] = np.arange(len(kept))
        columns.append(Batches(clipped(name) or "batch", names, colors, position[codes]))
    return columns
