"""The start for views that are mostly their neighbours' means.

Samples that lie near each other then have nearly equal components. A graph of those only retraces
the map or the links, and shows any patch as a tight cluster. So no graph takes part here.
"""

import numpy as np
from sklearn.metrics import pairwise_distances, silhouette_score

from .._numerics.kmeans import kmeans
from .._numerics.mixtures import Mixture
from .._settings import Settings
from ..preprocessing._spatial.smoothing import SOURCES
from ..preprocessing._view_transform import Preprocessor
from ._consensus import best_clustering, better_informed, with_most_clusters
from ._n_clusters import Choice
from ._neighborhoods import Neighborhoods, unit_rows
from ._view_weights import ViewSelection

_MORE_RESTARTS = 4  # times as many, since there is no other candidate
_EM_STEPS = 1000  # far more than it takes
_SILHOUETTE_ROWS = 2000


def prevailing_source(preprocessors: list[Preprocessor], selection: ViewSelection) -> str | None:
    """Where the neighbours come from, if they prevail in any view that is used."""
    smoothings = (preprocessors[v].smoothing for v in np.flatnonzero(selection.weights))
    sources = {s.source for s in smoothings if s is not None and s.prevails}
    return min(sources, key=SOURCES.index, default=None)


def smoothed_clustering(
    space: Neighborhoods,
    source: str,
    k: int,
    known: np.ndarray | None,
    restarts: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Clusters around centroids, unless the usual candidates fit the ``known`` labels better.

    On a graph a row's length says how few its links are, so only its direction counts. Positions
    all have as many neighbours, and there a Gaussian mixture follows regions of unequal size.
    """
    if k == 1 or len(space) <= k:
        return np.arange(len(space)) % k
    x = _rows(space, source)
    labels = kmeans(x, k, _MORE_RESTARTS * restarts, rng)[1]
    if source == "coords":
        mixed = Mixture(x, k, "tied").fit_predict(labels, _EM_STEPS)
        labels = with_most_clusters([mixed, labels])[0]
    if known is None:
        return labels
    return better_informed(labels, best_clustering(space, k, known, restarts, rng)[0], known, k)


def best_silhouette(
    space: Neighborhoods, source: str, most: int, settings: Settings, rng: np.random.Generator
) -> Choice:
    """The number of clusters. The usual choice counts patches too, so it is only the ``most``."""
    x = _rows(space, source)[:_SILHOUETTE_ROWS].astype(np.float32)  # landmarks are shuffled
    distances, scores = pairwise_distances(x), {}
    for k in range(2, most + 1):
        labels = kmeans(x, k, settings.kmeans_restarts, rng)[1]
        scores[k] = max(float(silhouette_score(distances, labels, metric="precomputed")), 0)
    return Choice(max(scores, key=scores.__getitem__), scores)


def _rows(space: Neighborhoods, source: str) -> np.ndarray:
    return unit_rows(space.positions) if source == "graph" else space.positions
