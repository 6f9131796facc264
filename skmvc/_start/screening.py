"""Telling views that say something about the samples from views of noise."""

from itertools import permutations

import numpy as np
import torch

from .._numeric import Summary, nearest_neighbors, neighbor_graph

_MIN_ROWS = 50
_MAX_ROWS = 2000
_LEADING = 8
_SIGMAS = 5


def screen(
    views: list[Summary], widths: list[int], device: torch.device
) -> tuple[np.ndarray, bool]:
    """Which views to train, and whether any two views are related at all.

    If some are, a view that is related to none is noise or mispaired. If none are, only a view
    without any structure of its own can be called noise.
    """
    related = np.zeros(len(views), dtype=bool)
    tested = np.zeros(len(views), dtype=bool)
    for u, v in permutations(range(len(views)), 2):
        both = np.flatnonzero(views[u].present & views[v].present)[:_MAX_ROWS]
        tested[u] |= len(both) >= _MIN_ROWS
        if len(both) >= 10 and not related[[u, v]].all():
            related[[u, v]] |= (
                _dependence(views[u].take(both), views[v].take(both), device) > _SIGMAS
            )
    varies = np.array([np.ptp(view.x, axis=0).any() for view in views])
    useful = related if related.any() else np.array(list(map(_may_have_structure, views, widths)))
    useful = useful | ~tested
    chosen = next(c for c in (useful & varies, varies, np.ones_like(varies)) if c.any())
    return chosen, bool(related.any())


def _dependence(a: Summary, b: Summary, device: torch.device) -> float:
    """How alike neighbours in ``a`` are in ``b``: Moran's I, in standard deviations of chance."""
    neighbors = nearest_neighbors(a.normalized.x[:, : 4 * _LEADING], min(10, len(a.x) // 4), device)
    graph = neighbor_graph(neighbors, a.present, 10)
    x = b.normalized.x[:, :_LEADING]
    chance = np.sqrt(2 * np.sum(graph.data**2)) * np.linalg.norm(x.T @ x / len(x))
    return float(np.vdot(x, graph @ x) / max(chance, 1e-30))


def _may_have_structure(view: Summary, width: int) -> bool:
    """Whether the first component exceeds the Marchenko-Pastur edge of independent columns.

    A narrow view can hold clusters without any correlation, so it has the benefit of the doubt.
    """
    variances = view.x.var(axis=0)
    if len(variances) < _LEADING:
        return True
    edge = (1 + (min(width, len(view.x)) / max(width, len(view.x))) ** 0.5) ** 2
    return bool(variances.max() > 1.5 * edge * np.median(variances))
