"""Each cluster against the rest, feature by feature."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._adapters import fitted_step, predict_samples, read_samples
from .._data import Samples
from .features import Features, summed_features
from .sources import read_sources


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

    view: str
    groups: list[Features]

    @property
    def names(self) -> list[str]:
        return [name for group in self.groups for name in group.names]

    def effects(self, cluster: int) -> np.ndarray:
        """NaN for a feature that has no values on one side."""
        return np.concatenate([group.compared.effects(cluster) for group in self.groups])

    def strongest(self, cluster: int, n_higher: int | None, n_lower: int | None) -> list[Contrast]:
        """The features furthest above the rest and furthest below, by falling effect."""
        effects = self.effects(cluster)
        higher, lower = np.flatnonzero(effects >= 0), np.flatnonzero(effects < 0)
        higher = higher[np.argsort(-effects[higher], kind="stable")][:n_higher]
        lower = lower[np.argsort(effects[lower], kind="stable")][:n_lower]
        chosen = np.r_[higher, lower[::-1]]
        numbers = np.vstack([effects, np.hstack([_means(g, cluster) for g in self.groups])])
        starts = np.cumsum([0, *(len(group.names) for group in self.groups)])
        owners: Any = np.searchsorted(starts, chosen, side="right") - 1
        return [
            Contrast(cluster, self.view, self.groups[g].names[j], self.groups[g].types[j], *row)
            for g, j, row in zip(
                owners, chosen - starts[owners], numbers[:, chosen].T.tolist(), strict=True
            )
        ]


def compare_clusters(
    estimator: Any, X: Any, samples: Samples | None = None
) -> tuple[np.ndarray, list[Markers]]:
    """The clusters of ``X``, and each view's markers. Pass ``samples`` if it is read already."""
    samples = read_samples(estimator, X) if samples is None else samples
    labels, n_clusters = predict_samples(estimator, samples), fitted_step(estimator).n_clusters_
    views = [
        Markers(source.view.name, list(summed_features(source, labels, n_clusters)))
        for source in read_sources(estimator, X, samples)
    ]
    return labels, [view for view in views if view.groups]


def _means(features: Features, cluster: int) -> np.ndarray:
    means = features.values.means(cluster)
    shares = features.nonzero.means(cluster) if features.nonzero else np.full_like(means, np.nan)
    return np.vstack([means, shares])
