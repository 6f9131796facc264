"""The score against the number of clusters."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from matplotlib.ticker import MaxNLocator
from sklearn.base import clone

from .._adapters import last_step
from ._canvas import grid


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
        [self.ax_] = grid(ax, 1, (5, 3.4))
        self.figure_ = self.ax_.figure
        best = self.n_clusters[np.argmax(self.scores)]
        self.ax_.plot(self.n_clusters, self.scores, "o-")
        self.ax_.axvline(best, color="grey", linestyle=":", label=f"Best: {best}")
        self.ax_.set(xlabel="Number of clusters", ylabel="Score")
        self.ax_.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        self.ax_.legend()
        return self


def _score_at(estimator: Any, X: Any, n_clusters: int) -> float:
    estimator = clone(estimator)
    last_step(estimator).set_params(n_clusters=n_clusters)
    return estimator.fit(X).score(X)
