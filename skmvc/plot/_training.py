"""The course of training."""

from typing import Any, Self

from matplotlib.ticker import MaxNLocator

from .._adapters import fitted_step
from ._canvas import grid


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
        self.axes_ = grid(ax, 3, (3.6, 3))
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
