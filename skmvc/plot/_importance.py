"""Each view's importance."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .._adapters import fitted_step
from ._canvas import grid
from ._names import LITERAL, label_width, shorten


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
