"""Displays of the views: their importance and their agreement."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..inspection._fitted import fitted_step, last_input
from ._canvas import LITERAL, as_labels, label_width, make_axes

_MAX_VIEWS_WITH_NUMBERS = 20  # with more, the cells are too small for them
_DARK = 0.6  # the share from which a cell needs white digits


class AgreementDisplay:
    """How often each pair of views, and each view and all together, give the same label.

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
        """Draw the agreement on ``X``, or on the training samples, where it tends to be higher."""
        model = fitted_step(estimator)
        if X is None:
            labels = np.column_stack([model.view_labels_, model.labels_])
        else:
            X = last_input(estimator, X)
            labels = np.column_stack([model.predict_views(X), model.predict(X)])
        present = (labels >= 0).astype(float)
        n_both = present.T @ present
        n_same = [np.sum((labels == own[:, None])[own >= 0], axis=0) for own in labels.T]
        shares = np.array(n_same) / np.where(n_both > 0, n_both, np.nan)
        return cls(shares, [*model.view_names_, "all views"]).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw, on new axes or on ``ax``."""
        ticks, names = range(len(self.names)), as_labels(self.names)
        # Cells shrink once they hold no number, but never below the height of their names.
        side = 2 + max(0.45 * min(len(names), _MAX_VIEWS_WITH_NUMBERS), 0.3 * len(names))
        margin = label_width(names)
        [self.ax_] = make_axes(ax, 1, (side + 1 + margin, side + 0.7 * margin))
        self.figure_ = self.ax_.figure
        image = self.ax_.imshow(self.agreement, vmin=0, vmax=1, cmap="Blues", aspect="auto")
        self.figure_.colorbar(image, ax=self.ax_, label="Share of samples with the same label")
        self.ax_.set_xticks(
            ticks, names, rotation=45, ha="right", rotation_mode="anchor", **LITERAL
        )
        self.ax_.set_yticks(ticks, names, **LITERAL)
        for (row, column), share in np.ndenumerate(self.agreement):
            if len(names) <= _MAX_VIEWS_WITH_NUMBERS and not math.isnan(share):
                color = "white" if share > _DARK else "black"
                self.ax_.text(column, row, f"{share:.2f}", ha="center", va="center", color=color)
        return self


class ImportanceDisplay:
    """Each view's share of what all the views tell of the clusters, as bars.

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
        names = as_labels(self.names)
        [self.ax_] = make_axes(ax, 1, (4.5 + label_width(names), 1.2 + 0.4 * len(self.names)))
        self.figure_ = self.ax_.figure
        ticks = range(len(self.names))
        self.ax_.bar_label(self.ax_.barh(ticks, self.importances), fmt="%.2f", padding=3)
        self.ax_.set_yticks(ticks, names, **LITERAL)
        self.ax_.set(xlabel="View importance", ylim=(len(ticks) - 0.4, -0.6), xmargin=0.15)
        return self
