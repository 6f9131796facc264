"""Geometry that the displays and the report both draw."""

import numpy as np


def linkage_above(linkage: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The top of a linkage, as one over the labels that ``level`` gives its leaves."""
    k = level.max() + 1
    nodes, sizes, top = level.tolist(), [1] * k, []
    for left, right, height, _ in linkage:
        a, b = nodes[int(left)], nodes[int(right)]
        nodes.append(a if a == b else len(sizes))
        if a != b:
            sizes.append(sizes[a] + sizes[b])
            top.append((min(a, b), max(a, b), height, sizes[-1]))
    return np.array(top, dtype=float).reshape(-1, 4)


def medoids(points: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each cluster's point nearest its median, or NaN. A mean may lie between two of its parts."""
    found = np.full((n_clusters, points.shape[1]), np.nan)
    for cluster in np.unique(labels):
        own = points[labels == cluster]
        found[cluster] = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
    return found


NAME_LENGTH = 60  # characters


def clipped(text: object, length: int = NAME_LENGTH) -> str:
    """On one line, and cut to ``length`` characters."""
    line = " ".join(str(text).split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"
