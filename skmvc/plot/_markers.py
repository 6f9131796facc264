"""The features that set each cluster apart."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from matplotlib import colormaps

from .._adapters import cluster_labels
from .._markers import compare_clusters, top_effects
from ._canvas import heatmap

_EFFECT_RANGE = 3  # groups this far apart barely overlap, so larger effects need no darker colour


class MarkerDisplay:
    """The effect of each cluster's strongest features, in every cluster.

    The effects are those of :func:`skmvc.inspection.describe_clusters`.

    Parameters
    ----------
    effects : ndarray of shape (n_features, n_clusters)
        Each cluster against the rest; NaN where it has no values.
    features : list of str
        The name of each row.
    clusters : list of str
        The name of each column.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    """

    def __init__(
        self, effects: np.ndarray, features: Sequence[str], clusters: Sequence[str]
    ) -> None:
        self.effects = effects
        self.features = features
        self.clusters = clusters

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, n_features: int | None = None, ax: Any = None
    ) -> Self:
        """Find the features that are highest in each cluster, and draw them.

        Parameters
        ----------
        estimator : SDMVCClustering or Pipeline
            The fitted model.
        X : views
            The samples.
        n_features : int, optional
            How many for each cluster, from all views together. By default five, or fewer with more
            than twelve clusters. A cluster that is higher in none gets its lowest.
        ax : Axes, optional
            Where to draw.

        Returns
        -------
        MarkerDisplay
            The display.
        """
        if n_features is not None and not (isinstance(n_features, Integral) and n_features >= 1):
            raise ValueError(f"n_features must be a positive integer or None; got {n_features!r}.")
        clusters = cluster_labels(estimator)
        effects, features = top_effects(
            compare_clusters(estimator, X)[1], len(clusters), n_features
        )
        if not features:
            raise ValueError(
                "No feature sets a cluster apart. Pass samples from at least two clusters."
            )
        return cls(effects, features, clusters).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on new axes or on ``ax``."""
        self.ax_ = heatmap(
            ax,
            self.effects,
            self.features,
            self.clusters,
            key="Effect, against the rest",
            extend="both",
            cmap=colormaps["RdBu_r"].with_extremes(bad="0.75"),
            vmin=-_EFFECT_RANGE,
            vmax=_EFFECT_RANGE,
        )
        self.ax_.set_xlabel("Cluster")
        self.figure_ = self.ax_.figure
        return self
