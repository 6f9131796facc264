"""A few features for each cluster, compared across all the clusters."""

import numpy as np

from .contrasts import Markers

_ROWS = 60  # of the picture, by default: about a page
_MAX_PER_CLUSTER = 5


def top_effects(
    views: list[Markers], n_clusters: int, n_features: int | None = None
) -> tuple[np.ndarray, list[str]]:
    """The effects and names of each cluster's strongest features, in the clusters' order."""
    n_features = n_features or int(np.clip(_ROWS // n_clusters, 1, _MAX_PER_CLUSTER))

    def effects(cluster: int) -> np.ndarray:
        return np.concatenate([[], *(view.effects(cluster) for view in views)])

    chosen: dict[int, None] = {}
    for cluster in range(n_clusters):
        own = np.nan_to_num(effects(cluster))
        own = own if (own > 0).any() else -own
        best = np.argsort(-own, kind="stable")[:n_features]
        chosen |= dict.fromkeys(best[own[best] > 0].tolist())
    rows = list(chosen)
    names = [(view.view, name) for view in views for name in view.names]
    return (
        np.column_stack([effects(cluster)[rows] for cluster in range(n_clusters)]),
        [": ".join(names[row][len(views) == 1 :]) for row in rows],
    )
