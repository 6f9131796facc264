"""Displays of the clusters: their markers, their composition and their tree."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator

from .._sdmvc.estimator import get_model
from ..inspection._drawing import lay_out_tree, linkage_of_clusters, palette
from ..inspection._fitted import cluster_captions, fitted_step, predict_samples, read_samples
from ..inspection._markers import ViewMarkers, markers_of_model
from ._annotations import read_annotation
from ._canvas import LITERAL, ROW_HEIGHT, as_labels, draw_heatmap, label_width, make_axes

_MAX_ROWS = 60  # of a heat map: about a page
_MAX_MARKERS = 5  # for each cluster, by default
_EFFECT_RANGE = 3  # groups this far apart barely overlap, so larger effects need no darker colour
_MAX_CLUSTERS_WITH_COUNTS = 20  # with more, the cells are too narrow for numbers
_DARK = 0.6  # the share from which a cell needs white digits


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
        clusters = cluster_captions(estimator)
        if n_features is None:
            n_features = int(np.clip(_MAX_ROWS // len(clusters), 1, _MAX_MARKERS))
        markers = markers_of_model(estimator, X)
        effects, features = _strongest_effects(markers, len(clusters), n_features)
        if not features:
            raise ValueError(
                "No feature sets a cluster apart. Pass samples from at least two clusters."
            )
        return cls(effects, features, clusters).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on new axes or on ``ax``."""
        self.ax_ = draw_heatmap(
            ax,
            self.effects,
            self.features,
            self.clusters,
            quantity="Effect, against the rest",
            extend="both",
            cmap=colormaps["RdBu_r"].with_extremes(bad="0.75"),
            vmin=-_EFFECT_RANGE,
            vmax=_EFFECT_RANGE,
        )
        self.ax_.set_xlabel("Cluster")
        self.figure_ = self.ax_.figure
        return self


def _strongest_effects(
    views: list[ViewMarkers], n_clusters: int, n_features: int
) -> tuple[np.ndarray, list[str]]:
    """Choose each cluster's strongest features, and return their effects and their names.

    The effects have the shape (n_chosen, n_clusters).
    """

    def effects_in(cluster: int) -> np.ndarray:
        return np.concatenate([np.empty(0)] + [view.effects(cluster) for view in views])

    chosen = []
    for cluster in range(n_clusters):
        strengths = np.nan_to_num(effects_in(cluster))
        if not (strengths > 0).any():
            strengths = -strengths
        best = np.argsort(-strengths, kind="stable")[:n_features]
        chosen += best[strengths[best] > 0].tolist()
    chosen = list(dict.fromkeys(chosen))
    names = [
        name if len(views) == 1 else f"{view.view_name}: {name}"
        for view in views
        for name in view.feature_names
    ]
    effects = np.column_stack([effects_in(cluster)[chosen] for cluster in range(n_clusters)])
    return effects, [names[j] for j in chosen]


class CompositionDisplay:
    """What each cluster is made of, by batch or by any other column.

    Parameters
    ----------
    counts : ndarray of shape (n_levels, n_clusters)
        The number of samples of each level in each cluster.
    levels : list of str
        The name of each row.
    clusters : list of str
        The name of each column.
    name : str, default=""
        What the levels are of.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    """

    def __init__(
        self, counts: np.ndarray, levels: Sequence[str], clusters: Sequence[str], name: str = ""
    ) -> None:
        self.counts = counts
        self.levels = levels
        self.clusters = clusters
        self.name = name

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, *, by: Any = "batch", ax: Any = None) -> Self:
        """Count the samples of each level in each cluster, and draw their shares.

        Parameters
        ----------
        estimator : SDMVCClustering or Pipeline
            The fitted model.
        X : views
            The samples.
        by : str or array-like of shape (n_samples,), default="batch"
            ``"batch"``, the name of a column of ``X`` or of its ``obs``, or a value for each
            sample. A Series is aligned by sample id. Numbers and dates are cut into fifths, but
            whole numbers with at most twelve values are categories.
        ax : Axes, optional
            Where to draw.

        Returns
        -------
        CompositionDisplay
            The display.
        """
        samples = read_samples(estimator, X)
        annotation = read_annotation("by", by, X, samples)
        codes, levels = annotation.as_levels(_MAX_ROWS)
        clusters = cluster_captions(estimator)
        counts = np.zeros((len(levels), len(clusters)), dtype=int)
        labels = predict_samples(estimator, samples)
        np.add.at(counts, (codes[labels >= 0], labels[labels >= 0]), 1)
        return cls(counts, levels, clusters, annotation.name).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on new axes or on ``ax``."""
        shares = self.counts / np.maximum(self.counts.sum(axis=0), 1)
        self.ax_ = draw_heatmap(
            ax,
            shares,
            self.levels,
            self.clusters,
            "Share of the cluster",
            cmap="Blues",
            vmin=0,
            vmax=1,
        )
        self.figure_ = self.ax_.figure
        self.ax_.set_xlabel("Cluster")
        self.ax_.set_ylabel(as_labels([self.name])[0], **LITERAL)
        if len(self.clusters) <= _MAX_CLUSTERS_WITH_COUNTS:
            for row, column in np.argwhere(self.counts):
                color = "white" if shares[row, column] > _DARK else "black"
                count = str(self.counts[row, column])
                self.ax_.text(column, row, count, ha="center", va="center", color=color, size=8)
        return self


class TreeDisplay:
    """The tree that merges the clusters, beside a bar for the size of each.

    Parameters
    ----------
    linkage : ndarray of shape (n - 1, 4)
        A SciPy linkage over the clusters.
    sizes : ndarray of shape (n,)
        The number of samples in each.
    names : list of str
        Their names.
    groups : ndarray of shape (n,), optional
        Bars with the same number here have the same colour.

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes
        The tree and the bars.
    figure_ : matplotlib Figure
        The figure.
    """

    def __init__(
        self,
        linkage: np.ndarray,
        sizes: np.ndarray,
        names: Sequence[str],
        groups: np.ndarray | None = None,
    ) -> None:
        self.linkage = linkage
        self.sizes = sizes
        self.names = names
        self.groups = groups

    @classmethod
    def from_estimator(cls, estimator: Any, *, k: int | None = None, ax: Any = None) -> Self:
        """Draw the hierarchy of a fit, with the sizes of its samples' clusters.

        Parameters
        ----------
        estimator : SDMVCClustering or Pipeline
            The fitted model.
        k : int, optional
            Draw down to the clusters of ``labels_at(k)``. By default, to those of ``labels_``.
        ax : Axes or array of Axes, optional
            One Axes to divide up, or two.

        Returns
        -------
        TreeDisplay
            The display.
        """
        model = fitted_step(estimator)
        tree = get_model(model).hierarchy
        if k is None:
            k = model.n_clusters_
        leaf_labels, captions = tree.cut(k), cluster_captions(model)
        names, groups = captions, np.arange(k)
        if k > model.n_clusters_:  # each is a part of one fitted cluster
            groups[leaf_labels] = tree.leaves.clusters
            names = [f"{part} (in {captions[whole]})" for part, whole in enumerate(groups)]
        elif k < model.n_clusters_:  # each is a union of fitted clusters
            unions = [np.unique(tree.leaves.clusters[leaf_labels == i]) for i in range(k)]
            names = [
                f"{i} ({' + '.join(captions[cluster] for cluster in union)})"
                for i, union in enumerate(unions)
            ]
        sizes = np.bincount(model.labels_at(k)[model.labels_ >= 0], minlength=k)
        linkage = linkage_of_clusters(model.linkage_, leaf_labels)
        return cls(linkage, sizes, names, groups).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on one Axes to divide up or on two."""
        names, n_rows = as_labels(self.names), len(self.names)
        size = 3.5 + label_width(names) / 2, 1.3 + ROW_HEIGHT * max(n_rows, 4)
        branches, bars = self.axes_ = make_axes(ax, 2, size)
        self.figure_ = branches.figure
        order, rows, heights = lay_out_tree(self.linkage)
        branches.plot(heights.T, rows.T, color="0.3", linewidth=1)
        limits = n_rows - 0.4, -0.6
        top = self.linkage[:, 2].max(initial=0) or 1
        branches.set(xlim=(1.03 * top, 0), ylim=limits, yticks=[], xlabel="Height of the merge")
        groups = np.arange(n_rows) if self.groups is None else self.groups
        colors = np.array(palette(groups.max() + 1))[groups[order]]
        drawn = bars.barh(range(n_rows), np.asarray(self.sizes)[order], color=colors)
        bars.bar_label(drawn, fmt="{:,.0f}", padding=3)
        bars.set_yticks(range(n_rows), [names[i] for i in order], **LITERAL)
        bars.set(ylim=limits, xlabel="Samples", xmargin=0.2)
        bars.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        branches.spines[["top", "right", "left"]].set_visible(False)
        bars.spines[["top", "right"]].set_visible(False)
        return self
