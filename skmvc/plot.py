"""Pictures of a fitted model, as scikit-learn Display objects. These need matplotlib.

Make each with ``from_estimator``. It keeps its data, so ``plot`` can draw it again on other axes.
"""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._data import sample_rows, wrap
from ._sdmvc import SDMVCClustering, read_input

try:
    import matplotlib.pyplot as plt
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError("skmvc.plot needs matplotlib: pip install matplotlib") from error

__all__ = [
    "AgreementDisplay",
    "EmbeddingDisplay",
    "ImportanceDisplay",
    "ScoreDisplay",
    "TrainingDisplay",
]

_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # names are text, $ and all


class EmbeddingDisplay:
    """Each view's embedding and the global one in two dimensions, coloured by cluster.

    Parameters
    ----------
    panels : list of tuple
        For each panel: its title, the points (n, 2), their labels (n,) and the centroids (K, 2).

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes
        One for each panel.
    figure_ : matplotlib Figure
        The figure.
    """

    def __init__(self, panels: list[tuple[str, np.ndarray, np.ndarray, np.ndarray]]) -> None:
        self.panels = panels

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        method: str = "tsne",
        max_samples: int = 1000,
        ax: Any = None,
    ) -> Self:
        """Embed samples and draw them.

        Parameters
        ----------
        estimator : SDMVCClustering or Pipeline
            The fitted model.
        X : views
            The samples.
        method : {"tsne", "pca"}, default="tsne"
            How to get to two dimensions. PCA is instant, but lets clusters overlap.
        max_samples : int, default=1000
            Draw a random choice of at most this many samples.
        ax : Axes or array of Axes, optional
            One Axes to divide up, or one for each view and one more.

        Returns
        -------
        EmbeddingDisplay
            The display.
        """
        if method not in ("tsne", "pca"):
            raise ValueError(f"method must be 'tsne' or 'pca'; got {method!r}.")
        model = _final_step(estimator)
        _, samples = read_input(model, estimator[:-1].transform(X) if _has_steps(estimator) else X)
        views = wrap(samples[sample_rows(samples.mask, max_samples, np.random.default_rng(0))])
        labels, z = model.predict(views), np.asarray(model.transform(views))
        columns = np.split(np.arange(z.shape[1]), len(views.names))
        parts = [*zip(views.names, views.mask.T, columns, strict=True)]
        parts.append(("all views", np.ones(len(z), dtype=bool), np.arange(z.shape[1])))
        panels = []
        for title, rows, own in parts:
            flat = _flatten(np.vstack([z[rows][:, own], model.cluster_centers_[:, own]]), method)
            panels.append((title, flat[: rows.sum()], labels[rows], flat[rows.sum() :]))
        return cls(panels).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on one Axes to divide up or on an Axes for each panel."""
        self.axes_ = _grid(ax, len(self.panels), (3.4, 3.4))
        self.figure_ = self.axes_[0].figure
        for panel, (title, points, labels, centers) in zip(self.axes_, self.panels, strict=True):
            panel.set_title(_wrap(title), **_LITERAL)
            panel.set(xticks=[], yticks=[])
            if not centers.any() and not points.any():
                panel.text(0.5, 0.5, "Left out of training", ha="center", transform=panel.transAxes)
                continue
            colors = _colors(len(centers))
            size = 8 if len(points) > 200 else 24
            panel.scatter(*points.T, c=colors[labels], s=size, alpha=0.7, linewidths=0)
            if len(centers) <= 20:
                panel.scatter(*centers.T, c="#ffffff80", edgecolors=colors, s=130, linewidths=1.5)
                for cluster, center in enumerate(centers):
                    panel.text(*center, str(cluster), ha="center", va="center_baseline", size=7)
            else:
                panel.scatter(*centers.T, c="black", marker="+", s=12, linewidths=0.6)
        return self


class TrainingDisplay:
    """The losses and the aligned rate through training.

    Parameters
    ----------
    history : list of dict
        A model's ``history_``.

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes
        The reconstruction loss, the clustering loss and the aligned rate.
    figure_ : matplotlib Figure
        The figure.
    """

    def __init__(self, history: list[dict[str, Any]]) -> None:
        self.history = history

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw the history of a fitted model or pipeline, on one Axes or on three."""
        return cls(_final_step(estimator).history_).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on one Axes to divide up or on three."""
        self.axes_ = _grid(ax, 3, (3.6, 3))
        self.figure_ = self.axes_[0].figure
        rounds = [record for record in self.history if record["phase"] == "fine-tuning"]
        keys = "reconstruction_loss", "clustering_loss", "aligned_rate"
        for panel, key, records in zip(
            self.axes_, keys, [self.history, rounds, rounds], strict=True
        ):
            panel.plot(range(1, len(records) + 1), [record[key] for record in records], ".-")
            panel.update_datalim([(1, 0)])  # or a flat loss would look steep
            panel.set(xlabel="Round", ylabel=key.replace("_", " ").capitalize())
            panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        if epochs := len(self.history) - len(rounds):
            self.axes_[0].axvline(epochs + 0.5, color="grey", linestyle=":")
            self.axes_[0].set_xlabel("Pretraining epoch, then round")
        self.axes_[2].set_ylim(-0.03, 1.03)
        return self


class AgreementDisplay:
    """How often each pair of views, and each view and the consensus, give the same label.

    Parameters
    ----------
    agreement : ndarray of shape (n, n)
        The shares of samples; NaN for views that no sample has both of.
    names : list of str
        The name of each row.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    """

    def __init__(self, agreement: np.ndarray, names: Sequence[str]) -> None:
        self.agreement = agreement
        self.names = names

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any = None, *, ax: Any = None) -> Self:
        """Draw the agreement on ``X``, or on the training samples, where it runs higher."""
        model = _final_step(estimator)
        if X is None:
            labels = np.column_stack([model.view_labels_, model.labels_])
        else:
            X = estimator[:-1].transform(X) if _has_steps(estimator) else X
            labels = np.column_stack([model.predict_views(X), model.predict(X)])
        present = (labels >= 0).astype(float)
        same = np.array([np.sum((labels == a[:, None])[a >= 0], axis=0) for a in labels.T])
        both = present.T @ present
        shares = same / np.where(both > 0, both, np.nan)
        return cls(shares, [*model.view_names_, "consensus"]).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on new axes or on ``ax``."""
        side = min(3 + 0.45 * len(self.names), 12)
        [self.ax_] = _grid(ax, 1, (side + 1, side))
        self.figure_ = self.ax_.figure
        image = self.ax_.imshow(self.agreement, vmin=0, vmax=1, cmap="Blues", aspect="auto")
        self.figure_.colorbar(image, ax=self.ax_, label="Share of samples with the same label")
        ticks, names = range(len(self.names)), list(map(_wrap, self.names))
        self.ax_.set_xticks(ticks, names, rotation=40, ha="right", **_LITERAL)
        self.ax_.set_yticks(ticks, names, **_LITERAL)
        for (row, column), share in np.ndenumerate(self.agreement):
            if len(names) <= 20 and not math.isnan(share):
                color = "white" if share > 0.6 else "black"
                self.ax_.text(column, row, f"{share:.2f}", ha="center", va="center", color=color)
        return self


class ImportanceDisplay:
    """Each view's importance, as bars.

    Parameters
    ----------
    importances : ndarray of shape (n_views,)
        A model's ``view_importances_``.
    names : list of str
        The views' names.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    """

    def __init__(self, importances: np.ndarray, names: Sequence[str]) -> None:
        self.importances = importances
        self.names = names

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw the importances of a fitted model or pipeline."""
        model = _final_step(estimator)
        return cls(model.view_importances_, model.view_names_).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on new axes or on ``ax``."""
        [self.ax_] = _grid(ax, 1, (5, 1.2 + 0.4 * len(self.names)))
        self.figure_ = self.ax_.figure
        ticks = range(len(self.names))
        self.ax_.bar_label(self.ax_.barh(ticks, self.importances), fmt="%.2f", padding=3)
        self.ax_.set_yticks(ticks, list(map(_wrap, self.names)), **_LITERAL)
        self.ax_.set(xlabel="View importance", ylim=(len(ticks) - 0.4, -0.6), xmargin=0.15)
        return self


class ScoreDisplay:
    """The label-free score against the number of clusters.

    Parameters
    ----------
    n_clusters : ndarray of shape (n,)
        The numbers of clusters tried.
    scores : ndarray of shape (n,)
        The score of each.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    """

    def __init__(self, n_clusters: np.ndarray, scores: np.ndarray) -> None:
        self.n_clusters = n_clusters
        self.scores = scores

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        n_clusters: Iterable[int],
        n_jobs: int | None = None,
        ax: Any = None,
    ) -> Self:
        """Fit a clone for each number of clusters, and draw the scores.

        Parameters
        ----------
        estimator : SDMVCClustering or Pipeline
            The model, which need not be fitted.
        X : views
            The samples.
        n_clusters : iterable of int
            The numbers of clusters to try.
        n_jobs : int, optional
            How many fits joblib runs at once.
        ax : Axes, optional
            Where to draw.

        Returns
        -------
        ScoreDisplay
            The display.
        """
        tried = sorted(n_clusters)
        scores = Parallel(n_jobs)(delayed(_score_at)(estimator, X, k) for k in tried)
        return cls(np.array(tried), np.array(scores)).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on new axes or on ``ax``."""
        [self.ax_] = _grid(ax, 1, (5, 3.4))
        self.figure_ = self.ax_.figure
        best = self.n_clusters[np.argmax(self.scores)]
        self.ax_.plot(self.n_clusters, self.scores, "o-")
        self.ax_.axvline(best, color="grey", linestyle=":", label=f"Best: {best}")
        self.ax_.set(xlabel="Number of clusters", ylabel="Score")
        self.ax_.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        self.ax_.legend()
        return self


def _has_steps(estimator: Any) -> bool:
    return isinstance(estimator, Pipeline) and len(estimator) > 1


def _last(estimator: Any) -> SDMVCClustering:
    model = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if not isinstance(model, SDMVCClustering):
        raise TypeError(f"Pass an SDMVCClustering, or a Pipeline that ends in one; got {model!r}.")
    return model


def _final_step(estimator: Any) -> SDMVCClustering:
    check_is_fitted(_last(estimator))
    return _last(estimator)


def _score_at(estimator: Any, X: Any, n_clusters: int) -> float:
    estimator = clone(estimator)
    _last(estimator).set_params(n_clusters=n_clusters)
    return estimator.fit(X).score(X)


def _flatten(points: np.ndarray, method: str) -> np.ndarray:
    if not np.ptp(points, axis=0).any():  # a view that was left out
        return np.zeros((len(points), 2))
    points = np.pad(points, [(0, 0), (0, 1)])  # an embedding may have one dimension
    if method == "pca":
        return PCA(2, random_state=0).fit_transform(points)
    perplexity = min(30, len(points) / 4)
    return TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(points)


def _grid(ax: Any, n_panels: int, size: tuple[float, float]) -> np.ndarray:
    """``n_panels`` Axes: new ones, the ones given, or the place of the one given divided up."""
    n_rows = math.ceil(n_panels / 4)
    n_columns = math.ceil(n_panels / n_rows)
    if ax is None:
        figsize = size[0] * n_columns, size[1] * n_rows
        ax = plt.figure(figsize=figsize, layout="constrained").add_subplot()
    axes = np.ravel(ax)
    if len(axes) == n_panels:
        return axes
    if len(axes) != 1:
        raise ValueError(f"ax must be one Axes or {n_panels} of them; got {len(axes)}.")
    figure, cells = axes[0].figure, axes[0].get_subplotspec().subgridspec(n_rows, n_columns)
    axes[0].remove()
    return np.array([figure.add_subplot(cells[i]) for i in range(n_panels)])


def _colors(n_clusters: int) -> np.ndarray:
    if n_clusters <= 20:
        return plt.get_cmap("tab10" if n_clusters <= 10 else "tab20")(np.arange(n_clusters))
    return plt.get_cmap("turbo")(np.linspace(0.03, 0.97, n_clusters))


def _wrap(name: str) -> str:
    return textwrap.fill(name, 28, max_lines=2, placeholder="...")
