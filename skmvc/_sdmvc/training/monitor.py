"""Following a run: its history, its progress bars and the user's callback."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from ..._runtime import borrowed_global_generator, progress_bar
from ...functional import clustering_loss
from .algorithm import State
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Round:
    """What a callback is given. docs/extending.rst describes the fields."""

    restart: int
    iteration: int
    rows: np.ndarray = field(repr=False)
    labels: np.ndarray = field(repr=False)
    view_labels: np.ndarray = field(repr=False)
    target: np.ndarray = field(repr=False)
    embeddings: list[np.ndarray] = field(repr=False)
    soft_assignments: list[np.ndarray] = field(repr=False)
    centers: list[np.ndarray] = field(repr=False)
    reconstruction_loss: np.ndarray
    clustering_loss: np.ndarray
    aligned_rate: float


@dataclass(frozen=True, eq=False)
class Callback:
    """A user's function, and what is needed to show it the rows in the order of ``X``."""

    function: Callable[[Round], Any]
    rows: np.ndarray  # the position in X of each training row
    present: np.ndarray  # (n_rows, n_views), with the views that were left out
    used: np.ndarray  # (n_views,)

    def stops(self, restart: int, state: State, losses: tuple[np.ndarray, np.ndarray]) -> bool:
        """Call the function on this round, and tell whether it returned True."""
        assignment, order = state.assignment, np.argsort(self.rows)
        uniform, missing = 1 / state.target.shape[-1], ~self.present[order].T

        def by_view(values: Tensor, otherwise: float) -> np.ndarray:
            found = self._all_views(values.cpu().numpy()[:, order], otherwise)
            found[missing] = np.nan if values.is_floating_point() else -1
            return found

        is_shared = state.target.ndim == 2
        target = state.target.cpu().numpy()[order] if is_shared else by_view(state.target, uniform)
        shown = Round(
            restart=restart,
            iteration=state.iteration,
            rows=self.rows[order],
            labels=assignment.labels.cpu().numpy()[order],
            view_labels=by_view(assignment.view_labels.T, -1).T,
            target=target,
            embeddings=list(by_view(assignment.z.transpose(0, 1), 0)),
            soft_assignments=list(by_view(assignment.q.transpose(0, 1), uniform)),
            centers=list(self._all_views(assignment.centers.cpu().numpy(), 0)),
            reconstruction_loss=self._all_views(losses[0], np.nan),
            clustering_loss=self._all_views(losses[1], np.nan),
            aligned_rate=state.aligned_rate,
        )
        answer = self.function(shown)
        return isinstance(answer, bool | np.bool_) and bool(answer)

    def _all_views(self, values: np.ndarray, otherwise: float) -> np.ndarray:
        """Copy the values of the views in use, with ``otherwise`` for those left out."""
        found = np.full((len(self.used), *values.shape[1:]), otherwise, values.dtype)
        found[self.used] = values
        return found


class TrainingBars:
    """A bar for each phase of training, if ``verbose`` asks for them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._phase: str | None = None
        self._bar: Any = None

    def update(self, record: dict[str, Any]) -> None:
        """Count one record of ``history_``."""
        settings = self._settings
        if not settings.verbose:
            return
        loss, figures = record["reconstruction_loss"], {}
        total, unit = settings.pretrain_epochs, "epoch"
        if record["phase"] == "fine-tuning":
            loss += settings.gamma * record["clustering_loss"]
            figures = {"aligned": f"{record['aligned_rate']:.3f}"}
            total, unit = settings.max_iter, "round"
        if record["phase"] != self._phase:
            self.close()
            self._phase = record["phase"]
            self._bar = progress_bar(desc=self._phase, total=total, unit=unit)
        self._bar.set_postfix({"loss": f"{loss:.4g}"} | figures, refresh=False)
        self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.total = self._bar.n  # stopping early is finishing
            self._bar.close()


@dataclass(eq=False)
class Monitor:
    """Records each epoch and round of one run, and passes each round to the callback."""

    bars: TrainingBars
    callback: Callback | None
    restart: int
    shields_generator: bool  # whether training draws on torch's global one, as a callback may
    history: list[dict[str, Any]] = field(default_factory=list)

    def after_epoch(self, epoch: int, reconstruction: np.ndarray) -> None:
        self._record("pretraining", epoch, reconstruction.mean())

    def stops_after(self, state: State, reconstruction: np.ndarray) -> bool:
        assignment = state.assignment
        divergence = clustering_loss(
            state.target, assignment.q.transpose(0, 1), assignment.present.T
        )
        losses = reconstruction, divergence.cpu().numpy().astype(np.float64)
        if state.iteration:
            figures = *(loss.mean() for loss in losses), state.aligned_rate, state.label_change
            self._record("fine-tuning", state.iteration, *figures)
        if self.callback is None:
            return False
        with borrowed_global_generator(
            self.shields_generator, state.iteration, assignment.z.device
        ):
            return self.callback.stops(self.restart, state, losses)

    def _record(self, phase: str, iteration: int, *figures: float) -> None:
        names = "reconstruction_loss", "clustering_loss", "aligned_rate", "label_change"
        record = {"phase": phase, "iteration": iteration} | dict.fromkeys(names, math.nan)
        self.history.append(record | dict(zip(names, map(float, figures), strict=False)))
        self.bars.update(self.history[-1])
