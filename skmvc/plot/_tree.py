"""The hierarchy, with the clusters' sizes."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy.cluster.hierarchy import dendrogram

from .._adapters import cluster_labels, fitted_step, linkage_above
from .._sdmvc.estimator import get_model
from ._canvas import ROW_HEIGHT, grid, palette
from ._names import LITERAL, label_width, shorten

_LEAF_SPACING = 10  # in SciPy's dendrogram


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
        tree, k = get_model(model).hierarchy, model.n_clusters_ if k is None else k
        level, names, groups = tree.cut(k), cluster_labels(model), np.arange(k)
        if k > model.n_clusters_:
            groups[level] = tree.leaves.clusters
            names = [f"{part} (in {names[whole]})" for part, whole in enumerate(groups)]
        elif k < model.n_clusters_:
            members = [np.unique(tree.leaves.clusters[level == whole]) for whole in range(k)]
            names = [f"{i} ({' + '.join(names[c] for c in own)})" for i, own in enumerate(members)]
        sizes = np.bincount(model.labels_at(k)[model.labels_ >= 0], minlength=k)
        return cls(linkage_above(model.linkage_, level), sizes, names, groups).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on one Axes to divide up or on two."""
        names, n_rows = shorten(self.names), len(self.names)
        size = 3.5 + label_width(names) / 2, 1.3 + ROW_HEIGHT * max(n_rows, 4)
        branches, bars = self.axes_ = grid(ax, 2, size)
        self.figure_ = branches.figure
        order = [0]
        if len(self.linkage):
            drawing = dendrogram(self.linkage, no_plot=True)
            order, rows = drawing["leaves"], np.array(drawing["icoord"]) / _LEAF_SPACING - 0.5
            branches.plot(np.transpose(drawing["dcoord"]), rows.T, color="0.3", linewidth=1)
        limits = n_rows - 0.4, -0.6
        top = self.linkage[:, 2].max(initial=0) or 1
        branches.set(xlim=(1.03 * top, 0), ylim=limits, yticks=[], xlabel="Height of the merge")
        groups = np.arange(n_rows) if self.groups is None else self.groups
        colors = palette(groups.max() + 1)[groups[order]]
        drawn = bars.barh(range(n_rows), np.asarray(self.sizes)[order], color=colors)
        bars.bar_label(drawn, fmt="{:,.0f}", padding=3)
        bars.set_yticks(range(n_rows), [names[i] for i in order], **LITERAL)
        bars.set(ylim=limits, xlabel="Samples", xmargin=0.2)
        bars.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        branches.spines[["top", "right", "left"]].set_visible(False)
        bars.spines[["top", "right"]].set_visible(False)
        return self
