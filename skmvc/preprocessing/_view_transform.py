"""A view's fitted map to its components and its network's input. None of it depends on K."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from .._data import Layout, View
from .._runtime import in_threads
from ._batches.correction import BatchCorrection, Correction
from ._components import Components
from ._kinds.base import Kind
from ._kinds.image import Image
from ._kinds.plain import Plain
from ._pretrained.encoder import Encoder
from ._projection import Scaler, fit_scaler, read_sample
from ._spatial.smoothing import Smoothing

N_COMPONENTS = 64  # the start needs components even if the networks get every feature
_ROWS_FOR_LIFT = 2000


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """How a view is scaled for its network, and how it is projected to components."""

    layout: Layout
    scaler: Scaler
    projector: Scaler
    correction: Correction | None = None
    lift: np.ndarray | None = None  # from components to the scaler's output, where those differ
    encoder: Encoder | None = None  # of texts or photos; the methods take the view that it gives
    smoothing: Smoothing | None = None  # the methods then take a view that has its ``means``

    def components(
        self, view: View, batch: np.ndarray | None, dtype: DTypeLike = np.float32
    ) -> Components:
        """The view's own components, joined by those of its neighbours if it is smoothed."""
        own = self.own_components(view, batch, dtype)
        if self.smoothing is None:
            return own
        assert view.means is not None
        return replace(own, x=self.smoothing(own.x, view.means.take(view.present).read()))

    def own_components(
        self, view: View, batch: np.ndarray | None, dtype: DTypeLike = np.float32
    ) -> Components:
        """The principal components of the rows that are present, less their batch's effect."""
        x = _apply(self.projector, view, dtype)
        if self.correction is not None and batch is not None:
            x -= self.correction.effect(x, batch[view.present])
        return Components(x, view.present)

    def inputs(self, view: View, batch: np.ndarray | None, dtype: DTypeLike) -> np.ndarray:
        """What the network gets of the rows that are present."""
        if self.scaler is self.projector:
            return self.components(view, batch, dtype).x
        x = _apply(self.scaler, view, dtype)
        if self.lift is not None:
            change = self.components(view, batch, dtype).x - _apply(self.projector, view, dtype)
            x += (change @ self.lift).reshape(x.shape)
        return x

    def with_smoothing(self, smoothing: Smoothing, view: View, rng: np.random.Generator) -> Self:
        lift = self.lift
        if lift is None and self.scaler is not self.projector:
            few = view.take(np.sort(rng.permutation(np.flatnonzero(view.present))[:_ROWS_FOR_LIFT]))
            lift = _fit_lift(self.scaler, few, _apply(self.projector, few), rng)
        return replace(self, smoothing=smoothing, lift=lift)

    def with_new_batches(self, view: View, batch: np.ndarray) -> Self:
        if self.correction is None:
            return self
        view, batch = view.take(view.present), batch[view.present]
        extended = self.correction.extended(
            batch, lambda rows: _apply(self.projector, view.take(rows), np.float64)
        )
        return self if extended is self.correction else replace(self, correction=extended)


def fit_preprocessor(
    view: View,
    batch: np.ndarray | None,
    kind: type[Kind],
    projection_dim: int | None,
    projects_inputs: bool,
    rng: np.random.Generator,
) -> tuple[Preprocessor, Components]:
    """Fit to a view's training rows, and give their components.

    Unless it ``projects_inputs``, the network gets the scaled view in its own shape.
    """
    rows = read_sample(view, rng)
    fitted = kind.fit(rows, view)
    scaler = projector = fit_scaler(fitted, rows, projection_dim or N_COMPONENTS, rng)
    if not (projection_dim and projects_inputs):
        scaler = fit_scaler(Plain.fit(rows, view) if kind is Image else fitted, rows, None, rng)
    preprocessor, x = Preprocessor(Layout.of(view), scaler, projector), _apply(projector, view)
    correction = None if batch is None else BatchCorrection.fit(x, batch[view.present], rng)
    if correction is not None and batch is not None:
        lift = None if scaler is projector else _fit_lift(scaler, view, x, rng)
        preprocessor = replace(preprocessor, correction=correction, lift=lift)
        x -= correction.effect(x, batch[view.present])
    return preprocessor, Components(x, view.present)


def _apply(scaler: Scaler, view: View, dtype: DTypeLike = np.float32) -> np.ndarray:
    positions = view.block_positions(dense=not scaler.kind.is_sparse)
    blocks = [*in_threads(lambda rows: scaler(view.take(rows).read(), dtype), positions)]
    if len(blocks) == 1:
        return blocks[0]
    return np.concatenate([np.empty((0, *scaler.shape), dtype), *blocks])


def _fit_lift(scaler: Scaler, view: View, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The least-squares map from a view's components ``x`` to its scaled features."""
    rows = np.sort(rng.permutation(len(x))[:_ROWS_FOR_LIFT])
    features = _apply(scaler, view.take(view.present).take(rows)).reshape(len(rows), -1)
    return np.linalg.pinv(x[rows] - x[rows].mean(axis=0)) @ features
