"""The display of the samples in two dimensions."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from sklearn.base import clone
from sklearn.decomposition import PCA

from .._data import Samples, sample_rows, sections
from ..inspection._drawing import MISSING_COLOR, central_points, palette, shorten_names, tsne
from ..inspection._fitted import cluster_captions, model_for, read_samples
from ._annotations import MISSING, Annotation, read_annotation
from ._canvas import LITERAL, as_labels, label_width, make_axes

_PANEL_SIZE = 3.4  # inches
_TITLE_LENGTH, _TITLE_LINE = 49, 28  # characters, so that a title takes two lines at most
_MAX_POINTS, _MAX_POINTS_AT_COORDS = 1000, 50_000
_TOTAL_MARKER_AREA = 25_000  # square points, which the markers at coordinates share
_MAX_COLORS = 20  # more are hard to match with a legend
_LEGEND_ROWS = 14  # as many as fit beside one panel
_COLOR_RANGE = 0.01, 0.99  # quantiles, or one outlier would take the whole scale


class EmbeddingDisplay:
    """Each view, and all together, in two dimensions, coloured by cluster or by a column.

    By default the points come from :meth:`~skmvc.SDMVCClustering.embed`, so clusters that lie apart
    in the picture do so in the data.

    Parameters
    ----------
    panels : list of tuple
        For each panel: its title, the points (n, 2), their labels (n,), and where to mark each
        cluster (K, 2), with NaN for one that has no points.
    clusters : list of str, optional
        The name of each cluster. By default, only their numbers are shown.

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes
        One for each panel.
    figure_ : matplotlib Figure
        The figure.
    """

    def __init__(
        self,
        panels: list[tuple[str, np.ndarray, np.ndarray, np.ndarray]],
        clusters: Sequence[str] | None = None,
    ) -> None:
        self.panels = panels
        self.clusters = clusters
        self._annotation: Annotation | None = None  # that gives the colours
        self._rows: list[np.ndarray] = []  # for each panel, its samples' rows in the annotation
        self._is_at_coords = False

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        color: Any = None,
        features: str = "components",
        method: Any = "tsne",
        max_samples: int | None = None,
        ax: Any = None,
    ) -> Self:
        """Embed samples and draw them.

        Parameters
        ----------
        estimator : SDMVCClustering or Pipeline
            The fitted model.
        X : views
            The samples.
        color : str or array-like of shape (n_samples,), optional
            Colour by this rather than by cluster: ``"batch"``, the name of a column of ``X`` or
            of its ``obs``, or a value for each sample. A Series is aligned by sample id.
        features : {"components", "learned"}, default="components"
            What to draw: the principal components of :meth:`~skmvc.SDMVCClustering.embed`, or the
            networks' embeddings of :meth:`~skmvc.SDMVCClustering.transform`. The latter show what
            training did, and exaggerate the clusters: even noise looks well separated in them.
        method : {"tsne", "pca", "coords"} or transformer, default="tsne"
            How to get to two dimensions. PCA is instant, but lets clusters overlap. Anything with
            ``fit_transform``, such as ``umap.UMAP()``, is copied and fitted for each panel.
            ``"coords"`` draws the samples at the first two of ``X.coords``, with a panel for each
            batch rather than for each view.
        max_samples : int, optional
            Draw a random choice of at most this many samples: by default 1,000, or 50,000 at their
            coordinates.
        ax : Axes or array of Axes, optional
            One Axes to divide up, or one for each view and one more (or for each batch).

        Returns
        -------
        EmbeddingDisplay
            The display.
        """
        is_reducer = hasattr(method, "fit_transform") and not isinstance(method, type)
        if not is_reducer and not (isinstance(method, str) and method in ("tsne", "pca", "coords")):
            raise ValueError(
                "method must be 'tsne', 'pca', 'coords' or an object with fit_transform, such as "
                f"umap.UMAP(); got {method!r}."
            )
        if features not in ("components", "learned"):
            raise ValueError(f"features must be 'components' or 'learned'; got {features!r}.")
        is_at_coords = not is_reducer and method == "coords"
        max_samples = max_samples or (_MAX_POINTS_AT_COORDS if is_at_coords else _MAX_POINTS)

        samples = read_samples(estimator, X)
        model, device = model_for(estimator, samples)
        annotation = None if color is None else read_annotation("color", color, X, samples)
        chosen = np.flatnonzero(~samples.blank)
        chosen = chosen[sample_rows(samples.mask[chosen], max_samples, np.random.default_rng(0))]
        samples = samples[chosen]
        labels = model.predict(samples, device)
        if is_at_coords:
            layouts = _layouts_by_batch(samples)
        elif features == "learned":
            z = model.infer(samples, device, lambda block: block.assignment.completed())
            layouts = _layouts_by_view(samples, list(z.swapaxes(0, 1)), method)
        else:
            x = model.embed(samples, device)
            views = np.split(x, np.cumsum(model.widths)[:-1], axis=1)
            layouts = _layouts_by_view(samples, views, method)

        panels = [
            (title, points, labels[rows], central_points(points, labels[rows], model.n_clusters))
            for title, rows, points in layouts
        ]
        display = cls(panels, cluster_captions(estimator))
        display._is_at_coords = is_at_coords
        display._annotation = None if annotation is None else annotation.take(chosen)
        display._rows = [layout.rows for layout in layouts]
        return display.plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on one Axes to divide up or on an Axes for each panel."""
        self.axes_ = make_axes(ax, len(self.panels), (_PANEL_SIZE, _PANEL_SIZE))
        self.figure_ = self.axes_[0].figure
        n_clusters = len(self.panels[0][3])
        numbers = list(map(str, range(n_clusters)))
        names = numbers if self.clusters is None else list(self.clusters)

        # The clusters' names go in the legend, unless an annotation needs that place.
        if self._annotation is None:
            cluster_colors = to_rgba_array(palette(n_clusters))
            colors = [cluster_colors[labels] for _, _, labels, _ in self.panels]
            key_width = 0 if names == numbers else _add_legend(self.axes_, cluster_colors, names)
            marks = numbers
        else:
            color_by = _color_by_value if self._annotation.levels is None else _color_by_level
            sample_colors, key_width = color_by(self.axes_, self._annotation)
            colors = [sample_colors[rows] for rows in self._rows]
            marks = as_labels(names)
        if ax is None:
            self.figure_.set_figwidth(self.figure_.get_figwidth() + key_width)

        titles = shorten_names([panel[0] for panel in self.panels], _TITLE_LENGTH)
        for i, (_, points, _, centers) in enumerate(self.panels):
            panel = self.axes_[i]
            panel.set_title(textwrap.fill(titles[i], _TITLE_LINE), **LITERAL)
            panel.set(xticks=[], yticks=[])
            if points.any():
                self._draw_points(panel, points, colors[i])
                _mark_clusters(panel, centers, marks)
            elif len(points):
                panel.text(0.5, 0.5, "Left out of training", ha="center", transform=panel.transAxes)
        return self

    def _draw_points(self, panel: Any, points: np.ndarray, colors: np.ndarray) -> None:
        size = 8 if len(points) > 200 else 24
        if self._is_at_coords:
            panel.set_aspect("equal")
            size = min(_TOTAL_MARKER_AREA // len(points) + 1, 24)
        # Shuffled, or samples that are sorted by batch would hide each other.
        order = np.random.default_rng(0).permutation(len(points))
        x, y = points[order].T
        panel.scatter(x, y, c=colors[order], s=size, alpha=0.7, linewidths=0)


class _Layout(NamedTuple):
    """The samples of one panel, and their places."""

    title: str
    rows: np.ndarray  # a boolean for each sample
    points: np.ndarray


def _layouts_by_batch(samples: Samples) -> list[_Layout]:
    """Place the samples of each batch at their own coordinates."""
    if samples.coords is None:
        raise ValueError("method='coords' needs positions. Pass X as Views(..., coords=...).")
    names, codes = sections(samples)
    return [
        _Layout(str(name), codes == i, samples.coords[codes == i, :2])
        for i, name in enumerate(names)
    ]


def _layouts_by_view(samples: Samples, views: list[np.ndarray], method: Any) -> list[_Layout]:
    """Reduce each view's features to two dimensions, and then all of them side by side."""
    layouts = [
        _Layout(name, present, _reduce(x[present], method))
        for name, present, x in zip(samples.names, samples.mask.T, views, strict=True)
    ]
    every_row = np.ones(len(samples), dtype=bool)
    return [*layouts, _Layout("all views", every_row, _reduce(np.hstack(views), method))]


def _reduce(x: np.ndarray, method: Any) -> np.ndarray:
    """Return two coordinates for each row; zeros for a view that is absent or was left out."""
    if not x.size or not np.ptp(x, axis=0).any():
        return np.zeros((len(x), 2))
    if method == "tsne":
        return tsne(x)
    if x.shape[1] == 1:
        x = np.pad(x, [(0, 0), (0, 1)])
    reducer = PCA(2, random_state=0) if method == "pca" else clone(method, safe=False)
    points = np.asarray(reducer.fit_transform(x))
    if points.ndim != 2 or len(points) != len(x) or points.shape[1] < 2:
        raise ValueError(
            f"method must give two coordinates for each of {len(x)} points, but {method!r} "
            f"gave shape {points.shape}. Set its n_components to 2."
        )
    return points[:, :2]


def _mark_clusters(panel: Any, centers: np.ndarray, marks: list[str]) -> None:
    """Write each cluster's number or name at its centre."""
    style = {
        "ha": "center",
        "va": "center_baseline",
        "size": 8 if len(centers) <= _MAX_COLORS else 6,
        "weight": "bold",
        "path_effects": [withStroke(linewidth=2, foreground="white")],
    }
    for (x, y), mark in zip(centers, marks, strict=True):
        if not np.isnan(x):
            panel.text(x, y, mark, **style, **LITERAL)


def _color_by_level(axes: np.ndarray, annotation: Annotation) -> tuple[np.ndarray, float]:
    """Add a legend, and return each sample's colour and the legend's width in inches."""
    levels, names = annotation.as_levels(_MAX_COLORS - 1)
    colors = palette(len(names))
    if names[-1] == MISSING:
        colors[-1] = MISSING_COLOR
    rgba = to_rgba_array(colors)
    return rgba[levels], _add_legend(axes, rgba, names, annotation.name)


def _add_legend(axes: np.ndarray, colors: np.ndarray, names: list[str], title: str = "") -> float:
    """Add a legend beside the top right panel, and return its width in inches."""
    names, [title] = as_labels(names), as_labels([title])
    n_columns = math.ceil(len(names) / _LEGEND_ROWS)
    top_right = max(axes, key=lambda panel: (panel.get_position().x1, panel.get_position().y1))
    legend = top_right.legend(
        [Line2D([], [], marker="o", linestyle="", color=color) for color in colors],
        ["-"] * len(names),  # set below, as matplotlib hides a label that starts with an underscore
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=n_columns,
        fontsize="small",
        frameon=False,
        title=title,
    )
    legend.get_title().set(**LITERAL)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)
    return max(n_columns * (0.6 + label_width(names)), label_width([title]))


def _color_by_value(axes: np.ndarray, annotation: Annotation) -> tuple[np.ndarray, float]:
    """Add a colour bar, and return each sample's colour and the bar's width in inches."""
    known = annotation.values[~np.isnan(annotation.values)]
    low, high = np.quantile(known, _COLOR_RANGE) if len(known) else (0, 1)
    if low == high:  # as for a rare gene
        low, high = known.min(), known.max()
    colormap = colormaps["viridis"].with_extremes(bad=MISSING_COLOR)
    scale = ScalarMappable(Normalize(low, high), colormap)
    bar = axes[0].figure.colorbar(scale, ax=list(axes), extend="both", pad=0.01)
    bar.set_label(as_labels([annotation.name])[0], **LITERAL)
    if annotation.is_date:
        bar.locator = AutoDateLocator()
        bar.formatter = ConciseDateFormatter(bar.locator)
    return scale.to_rgba(annotation.values), 1
