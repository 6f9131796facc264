"""The coordinates and colours of what the page draws: the map, the tree and the batches."""

from typing import NamedTuple

import numpy as np

from ..._data import named_batches
from .._drawing import (
    MISSING_COLOR,
    central_points,
    lay_out_tree,
    palette,
    shorten,
    shorten_names,
    tsne,
)

MAP_SIZE = np.array([800, 560])  # in the units of its SVG, as are the next two

_MARGIN = 20
_LABEL_SIZE = np.array([40, 32])  # of a number of two digits, as large as a phone shows it
_MAX_HIDDEN = 0.2  # the share of a cluster's dots that a label may cover without being moved
# Where a label may go, in label sizes from its cluster's centre.
_LABEL_PLACES = np.array(
    [(0, 0), (0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)]
)
_TREE_WIDTH = 0.97  # of its SVG, which leaves room for the line of the last merge
_MAX_BATCHES = 10  # that have a colour of their own


def map_points(x: np.ndarray) -> np.ndarray:
    """Place rows by t-SNE, and stretch them to fill the map, with their longer side across."""
    points = tsne(x)
    points = points[:, np.argsort(-np.ptp(points, axis=0))]
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    points = (points - middle) / np.maximum(np.ptp(points, axis=0), 1e-30)
    return np.rint(points * (MAP_SIZE - 2 * _MARGIN) + MAP_SIZE / 2).astype(int)


def label_positions(points: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Choose where to write each cluster's number; NaN for one that has no points.

    That is its centre, unless the number would hide much of any cluster there, or another number.
    """
    positions = central_points(points, labels, n_clusters)
    sizes, placed = np.bincount(labels), np.empty((0, 2))
    for cluster in np.flatnonzero(sizes):
        candidates = positions[cluster] + _LABEL_PLACES * _LABEL_SIZE
        candidates = np.clip(candidates, _LABEL_SIZE / 2, MAP_SIZE - _LABEL_SIZE / 2)
        costs = []
        for candidate in candidates:
            is_hidden = np.all(np.abs(points - candidate) < _LABEL_SIZE / 2, axis=1)
            hidden_shares = np.bincount(labels, is_hidden) / np.maximum(sizes, 1)
            n_clashes = np.all(np.abs(placed - candidate) < _LABEL_SIZE, axis=1).sum()
            costs.append(max(hidden_shares.max(), _MAX_HIDDEN) + n_clashes)
        positions[cluster] = candidates[np.argmin(costs)]
        placed = np.vstack([placed, positions[cluster]])
    return positions


class TreeDrawing(NamedTuple):
    order: list[int]  # the clusters from top to bottom
    path: str  # for an SVG that is 1 wide, and 1 high for each cluster


def draw_tree(linkage: np.ndarray) -> TreeDrawing:
    """Draw a linkage with its leaves at the right, and each merge at its height."""
    order, rows, heights = lay_out_tree(linkage)
    corners = np.stack([1 - _TREE_WIDTH * heights / heights.max(), rows + 0.5], axis=2)
    forks = ("M" + " ".join(f"{x:.3f},{y:.2f}" for x, y in fork) for fork in corners)
    return TreeDrawing(order, "".join(forks))


class BatchColumn(NamedTuple):
    """One batch column. Its rare levels are pooled in a last one."""

    name: str
    levels: list[str]
    colors: list[str]
    codes: np.ndarray  # each row's level


def read_batch_columns(batch: np.ndarray | None, n_clusters: int) -> list[BatchColumn]:
    """Name and colour the levels of each batch column, in colours that no cluster has."""
    if batch is None:
        return []
    spare_colors = palette(n_clusters + _MAX_BATCHES)[n_clusters:]
    columns = []
    for name, labels in named_batches(batch).items():
        levels, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        kept = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_BATCHES])
        names, colors = shorten_names(levels[kept]), spare_colors[: len(kept)]
        if len(kept) < len(levels):
            names.append(f"{len(levels) - len(kept)} more")
            colors.append(MISSING_COLOR)
        new_code = np.full(len(levels), len(kept))
        new_code[kept] = np.arange(len(kept))
        columns.append(BatchColumn(shorten(name) or "batch", names, colors, new_code[codes]))
    return columns
