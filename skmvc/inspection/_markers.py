"""The features that set each cluster apart."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ._features import Features, Source, read_sources, summed_features
from ._fitted import fitted_step, predict_samples, read_samples


class Contrast(NamedTuple):
    """One feature in one cluster."""

    cluster: int
    view: str
    feature: str
    type: str
    effect: float
    mean_inside: float
    mean_outside: float
    nonzero_inside: float
    nonzero_outside: float


@dataclass(frozen=True, eq=False)
class Markers:
    """A view's features, in groups that were read together. A position counts through them all."""

    source: Source
    groups: list[Features]

    @classmethod
    def of(cls, source: Source, labels: np.ndarray, n_clusters: int) -> Self:
        return cls(source, list(summed_features(source, labels, n_clusters)))

    @property
    def view(self) -> str:
        return self.source.view.name

    @property
    def names(self) -> list[str]:
        return [name for group in self.groups for name in group.names]

    def effects(self, cluster: int) -> np.ndarray:
        """NaN for a feature that has no values on one side."""
        return np.concatenate([group.values.effects(cluster) for group in self.groups])

    def strongest(self, cluster: int, n_higher: int | None, n_lower: int | None) -> list[Contrast]:
        """The features furthest above the rest and furthest below, by falling effect."""
        effects = self.effects(cluster)
        higher, lower = np.flatnonzero(effects >= 0), np.flatnonzero(effects < 0)
        higher = higher[np.argsort(-effects[higher], kind="stable")][:n_higher]
        lower = lower[np.argsort(effects[lower], kind="stable")][:n_lower]
        chosen = np.r_[higher, lower[::-1]]
        numbers = np.vstack([effects, np.hstack([g.means(cluster) for g in self.groups])])
        starts = np.cumsum([0, *(len(group.names) for group in self.groups)])
        owners: Any = np.searchsorted(starts, chosen, side="right") - 1
        return [
            Contrast(cluster, self.view, self.groups[g].names[j], self.groups[g].types[j], *row)
            for g, j, row in zip(
                owners, chosen - starts[owners], numbers[:, chosen].T.tolist(), strict=True
            )
        ]


def compare_clusters(estimator: Any, X: Any) -> tuple[np.ndarray, list[Markers]]:
    """The clusters of ``X``, and each view's markers."""
    samples = read_samples(estimator, X)
    labels, n_clusters = predict_samples(estimator, samples), fitted_step(estimator).n_clusters_
    views = [Markers.of(s, labels, n_clusters) for s in read_sources(estimator, X, samples)]
    return labels, [view for view in views if view.groups]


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


def describe_clusters(model: Any, X: Any, *, max_features: int | None = 20) -> Any:
    """List the features that set each cluster apart, in their own names and units.

    Gaps and missing views are ignored. There are no p-values: the same data chose the clusters, so
    they would be small even for noise.

    Parameters
    ----------
    model : SDMVCClustering or Pipeline
        The fitted model. With a Pipeline, the features are those of ``X``, before any step.
    X : views
        The samples, which the model labels.
    max_features : int or None, default=20
        For each cluster and view, list at most this many features that are higher than in the rest,
        and as many that are lower. With None, list all.

    Returns
    -------
    pandas.DataFrame
        Sorted by cluster, view and falling effect, with these columns:

        ``cluster``, ``view``
            The cluster's number and the view's name.
        ``feature``
            A column's name or position; ``column=level`` for a category; ``column: word`` for text.
        ``type``
            ``"number"``, ``"count"``, ``"category"``, ``"word"``, ``"date"`` or ``"duration"``.
        ``effect``
            The cluster's mean less that of the rest, over the root of their mean variance
            (Cohen's d), kept within ±100. Counts are first brought to a common depth.
        ``mean_inside``, ``mean_outside``
            In the units of ``X``. For a level or word, the share of samples that have it. Dates
            are days since 1970, and durations are days. For counts, the geometric mean at a
            common depth, as ``expm1(mean(log1p(x)))``, which is what the effect compares.
        ``nonzero_inside``, ``nonzero_outside``
            For counts, the share of values that are not zero; otherwise NaN.
    """
    is_count = isinstance(max_features, Integral) and not isinstance(max_features, bool)
    if max_features is not None and not (is_count and max_features >= 1):
        raise ValueError(f"max_features must be a positive integer or None; got {max_features!r}.")
    labels, views = compare_clusters(model, X)
    rows = [
        row
        for cluster in sorted(set(labels[labels >= 0].tolist()))
        for view in views
        for row in view.strongest(cluster, max_features, max_features)
    ]
    return pd.DataFrame(rows, columns=Contrast._fields).astype(Contrast.__annotations__)
