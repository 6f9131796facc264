"""The embeddings in two dimensions."""

from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from .._data import Samples, sample_rows, sections
from ..inspection._drawing import medoids
from ..inspection._fitted import read_samples, ready_for
from ._canvas import LITERAL, MAX_DISTINCT_COLORS, grid, label_width, palette, shorten, titles
from ._columns import MISSING, Column, read_column

_PANEL = 3.4  # inches
_POINTS, _POINTS_ON_MAPS = 1000, 50_000
_INK = 25_000  # square points, which the markers of a map share
_LEGEND_ROWS = 14  # as many as fit beside one panel
_GAP_COLOR = to_rgba("#d9d9d9")
_COLOR_RANGE = 0.01, 0.99  # quantiles, or one outlier would take the whole scale


class EmbeddingDisplay:
    """Each view, and all together, in two dimensions, coloured by cluster or by a column.

    The points come from :meth:`~skmvc.SDMVCClustering.embed`, so a gap between them is one in the
    data.

    Parameters
    ----------
    panels : list of tuple
        For each panel: its title, the points (n, 2), their labels (n,), and where to mark each
        cluster (K, 2), with NaN for one that has no points.

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes
        One for each panel.
    figure_ : matplotlib Figure
        The figure.
    """

    def __init__(self, panels: list[tuple[str, np.ndarray, np.ndarray, np.ndarray]]) -> None:
        self.panels = panels
        self._column: Column | None = None
        self._rows: list[np.ndarray] = []  # of the column, for each panel
        self._is_map = False

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        color: Any = None,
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
        samples = read_samples(estimator, X)
        model, device = ready_for(estimator, samples)
        column = None if color is None else read_column("color", color, X, samples)
        is_map = isinstance(method, str) and method == "coords"
        max_samples = max_samples or (_POINTS_ON_MAPS if is_map else _POINTS)
        chosen = np.flatnonzero(~samples.blank)
        chosen = chosen[sample_rows(samples.mask[chosen], max_samples, np.random.default_rng(0))]
        views = samples[chosen]
        labels = model.predict(views, device)
        if is_map:
            parts = _maps(views)
        else:
            parts = _embeddings(views, model.embed(views, device), model.widths, method)
        display = cls(
            [
                (title, flat, labels[rows], medoids(flat, labels[rows], model.n_clusters))
                for title, rows, flat in parts
            ]
        )
        display._is_map = is_map
        display._column = column and column.take(chosen)
        display._rows = [rows for _, rows, _ in parts]
        return display.plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on one Axes to divide up or on an Axes for each panel."""
        self.axes_ = grid(ax, len(self.panels), (_PANEL, _PANEL))
        self.figure_ = self.axes_[0].figure
        if self._column is None:
            colors = [palette(len(centers))[labels] for _, _, labels, centers in self.panels]
        else:
            add_key = _add_color_bar if self._column.levels is None else _add_legend
            by_sample, width = add_key(self.axes_, self._column)
            colors = [by_sample[rows] for rows in self._rows]
            if ax is None:
                self.figure_.set_figwidth(self.figure_.get_figwidth() + width)
        names = titles(title for title, *_ in self.panels)
        for panel, name, own, (_, points, _, centers) in zip(
            self.axes_, names, colors, self.panels, strict=True
        ):
            panel.set_title(name, **LITERAL)
            panel.set(xticks=[], yticks=[])
            if not len(points):
                continue
            if not points.any():
                panel.text(0.5, 0.5, "Left out of training", ha="center", transform=panel.transAxes)
                continue
            # Shuffled, or samples sorted by batch would hide each other.
            order = np.random.default_rng(0).permutation(len(points))
            size = 8 if len(points) > 200 else 24
            if self._is_map:
                panel.set_aspect("equal")
                size = min(_INK // len(points) + 1, 24)
            panel.scatter(*points[order].T, c=own[order], s=size, alpha=0.7, linewidths=0)
            _mark_centers(panel, centers, self._column is None)
        return self


def _maps(samples: Samples) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Each panel's title, rows and points."""
    if samples.coords is None:
        raise ValueError("method='coords' needs positions. Pass X as Views(..., coords=...).")
    names, codes = sections(samples)
    return [(str(name), codes == i, samples.coords[codes == i, :2]) for i, name in enumerate(names)]


def _embeddings(
    samples: Samples, z: np.ndarray, widths: list[int], method: Any
) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """The same, from each view's columns of ``z`` and from all."""
    views = np.split(z, np.cumsum(widths)[:-1], axis=1)
    parts = [*zip(samples.names, samples.mask.T, views, strict=True)]
    parts.append(("all views", np.ones(len(z), dtype=bool), z))
    return [(title, rows, _flatten(own[rows], method)) for title, rows, own in parts]


def _flatten(points: np.ndarray, method: Any) -> np.ndarray:
    if not points.size or not np.ptp(points, axis=0).any():  # a view that is absent or left out
        return np.zeros((len(points), 2))
    if points.shape[1] == 1:
        points = np.pad(points, [(0, 0), (0, 1)])
    if method == "pca":
        method = PCA(2, random_state=0)
    elif method == "tsne":
        method = TSNE(perplexity=min(30, len(points) / 4), max_iter=500, random_state=0)
    flat = np.asarray(clone(method, safe=False).fit_transform(points))
    if flat.ndim != 2 or len(flat) != len(points) or flat.shape[1] < 2:
        raise ValueError(
            f"method must give two coordinates for each of {len(points)} points, but {method!r} "
            f"gave shape {flat.shape}. Set its n_components to 2."
        )
    return flat[:, :2]


def _mark_centers(panel: Any, centers: np.ndarray, by_cluster: bool) -> None:
    if len(centers) > MAX_DISTINCT_COLORS:
        panel.scatter(*centers.T, c="black", marker="+", s=12, linewidths=0.6)
        return
    edges = palette(len(centers)) if by_cluster else "black"
    panel.scatter(*centers.T, c="#ffffff80", edgecolors=edges, s=130, linewidths=1.5)
    for cluster, center in enumerate(centers):
        if not np.isnan(center).any():
            panel.text(*center, str(cluster), ha="center", va="center_baseline", size=7)


def _add_legend(axes: np.ndarray, column: Column) -> tuple[np.ndarray, float]:
    """Each sample's colour, and the inches that the key takes."""
    levels, names = column.as_levels(MAX_DISTINCT_COLORS - 1)
    has_gaps = names[-1] == MISSING
    colors = np.vstack([palette(len(names) - has_gaps), *[_GAP_COLOR] * has_gaps])
    names, title = shorten(names), shorten([column.name])[0]
    n_columns = -(-len(names) // _LEGEND_ROWS)
    right = max(axes, key=lambda panel: (panel.get_position().x1, panel.get_position().y1))
    legend = right.legend(
        [Line2D([], [], marker="o", linestyle="", color=color) for color in colors],
        ["-"] * len(names),  # matplotlib hides a label that starts with an underscore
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
    return colors[levels], max(n_columns * (0.6 + label_width(names)), label_width([title]))


def _add_color_bar(axes: np.ndarray, column: Column) -> tuple[np.ndarray, float]:
    """Each sample's colour, and the inches that the key takes."""
    known = column.values[~np.isnan(column.values)]
    low, high = np.quantile(known, _COLOR_RANGE) if len(known) else (0, 1)
    if low == high:  # a rare gene, say
        low, high = known.min(), known.max()
    scale = ScalarMappable(Normalize(low, high), colormaps["viridis"].with_extremes(bad=_GAP_COLOR))
    bar = axes[0].figure.colorbar(scale, ax=list(axes), extend="both", pad=0.01)
    bar.set_label(shorten([column.name])[0], **LITERAL)
    if column.is_date:
        bar.locator = AutoDateLocator()
        bar.formatter = ConciseDateFormatter(bar.locator)
    return scale.to_rgba(column.values), 1
