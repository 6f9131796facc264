"""Displays of fits: the course of training, and the score at each number of clusters."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from matplotlib.ticker import MaxNLocator
from sklearn.base import clone

from ..inspection._fitted import fitted_step, last_step
from ._canvas import make_axes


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
        [self.ax_] = make_axes(ax, 1, (5, 3.4))
        self.figure_ = self.ax_.figure
        best = self.n_clusters[np.argmax(self.scores)]
        self.ax_.plot(self.n_clusters, self.scores, "o-")
        self.ax_.axvline(best, color="grey", linestyle=":", label=f"Best: {best}")
        self.ax_.set(xlabel="Number of clusters", ylabel="Score")
        self.ax_.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        self.ax_.legend()
        return self


def _score_at(estimator: Any, X: Any, n_clusters: int) -> float:
    """Fit a clone with this number of clusters, and return its score."""
    estimator = clone(estimator)
    last_step(estimator).n_clusters = n_clusters  # a subclass need not have it as a parameter
    return estimator.fit(X).score(X)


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
        return cls(fitted_step(estimator).history_).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on one Axes to divide up or on three."""
        self.axes_ = make_axes(ax, 3, (3.6, 3))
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
        n_epochs = len(self.history) - len(rounds)
        if n_epochs:
            self.axes_[0].axvline(n_epochs + 0.5, color="grey", linestyle=":")
            self.axes_[0].set_xlabel("Pretraining epoch, then round")
        self.axes_[2].set_ylim(-0.03, 1.03)
        return self
