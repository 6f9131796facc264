"""Displays of the views: their importance and their agreement."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..inspection._fitted import fitted_step, last_input
from ._canvas import LITERAL, grid, label_width, shorten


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
        model = fitted_step(estimator)
        if X is None:
            labels = np.column_stack([model.view_labels_, model.labels_])
        else:
            X = last_input(estimator, X)
            labels = np.column_stack([model.predict_views(X), model.predict(X)])
        present = (labels >= 0).astype(float)
        same = np.array([np.sum((labels == a[:, None])[a >= 0], axis=0) for a in labels.T])
        both = present.T @ present
        shares = same / np.where(both > 0, both, np.nan)
        return cls(shares, [*model.view_names_, "consensus"]).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on new axes or on ``ax``."""
        ticks, names = range(len(self.names)), shorten(self.names)
        # Cells shrink once they hold no number, but never below the height of their names.
        side = 2 + max(0.45 * min(len(names), 20), 0.3 * len(names))
        margin = label_width(names)
        [self.ax_] = grid(ax, 1, (side + 1 + margin, side + 0.7 * margin))
        self.figure_ = self.ax_.figure
        image = self.ax_.imshow(self.agreement, vmin=0, vmax=1, cmap="Blues", aspect="auto")
        self.figure_.colorbar(image, ax=self.ax_, label="Share of samples with the same label")
        self.ax_.set_xticks(
            ticks, names, rotation=45, ha="right", rotation_mode="anchor", **LITERAL
        )
        self.ax_.set_yticks(ticks, names, **LITERAL)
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
        model = fitted_step(estimator)
        return cls(model.view_importances_, model.view_names_).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on new axes or on ``ax``."""
        names = shorten(self.names)
        [self.ax_] = grid(ax, 1, (4.5 + label_width(names), 1.2 + 0.4 * len(self.names)))
        self.figure_ = self.ax_.figure
        ticks = range(len(self.names))
        self.ax_.bar_label(self.ax_.barh(ticks, self.importances), fmt="%.2f", padding=3)
        self.ax_.set_yticks(ticks, names, **LITERAL)
        self.ax_.set(xlabel="View importance", ylim=(len(ticks) - 0.4, -0.6), xmargin=0.15)
        return self
