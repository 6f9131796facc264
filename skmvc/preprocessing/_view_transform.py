"""One view's fitted map from raw rows to components, and to its network's input."""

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

N_COMPONENTS = 64  # the fewest with projection_dim="auto", and the most in a neighbour graph
_ROWS_FOR_INVERSE = 2000


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """The fitted preprocessing of one view: encode, scale, project, correct batches and smooth.

    The methods take the view as the ``encoder`` gives it, if there is one. With a ``smoothing``,
    they take a view that carries its neighbours' ``means``. Results have a row for each sample
    that has the view.
    """

    layout: Layout
    scaler: Scaler  # gives the network's input; by default this is the projector itself
    projector: Scaler  # gives the principal components
    correction: Correction | None = None
    # The linear map from components back to the scaler's output, where the two differ. It carries
    # batch correction and smoothing over to the network's input.
    inverse_projection: np.ndarray | None = None
    encoder: Encoder | None = None  # of texts or photos
    smoothing: Smoothing | None = None

    def project(self, view: View, dtype: DTypeLike = np.float32) -> Components:
        """Give the principal components, without batch correction or smoothing."""
        return Components(_apply(self.projector, view, dtype), view.present)

    def adjust(self, projected: Components, view: View, batch: np.ndarray | None) -> Components:
        """Apply batch correction and smoothing to the result of ``project``."""
        corrected = self._correct(projected, batch)
        if self.smoothing is None:
            return corrected
        assert view.means is not None
        means = view.means.take(view.present).read()
        return replace(corrected, x=self.smoothing(corrected.x, means))

    def components(
        self, view: View, batch: np.ndarray | None, dtype: DTypeLike = np.float32
    ) -> Components:
        """Give the finished components: projected, corrected and smoothed."""
        return self.adjust(self.project(view, dtype), view, batch)

    def own_components(
        self, view: View, batch: np.ndarray | None, dtype: DTypeLike = np.float32
    ) -> Components:
        """Give the components before smoothing, which depend on no other sample."""
        return self._correct(self.project(view, dtype), batch)

    def inputs(self, view: View, batch: np.ndarray | None, dtype: DTypeLike) -> np.ndarray:
        """Give the network's input."""
        if self.scaler is self.projector:
            return self.components(view, batch, dtype).x
        x = _apply(self.scaler, view, dtype)
        if self.inverse_projection is not None:
            projected = self.project(view, dtype)
            change = self.adjust(projected, view, batch).x - projected.x
            x += (change @ self.inverse_projection).reshape(x.shape)
        return x

    def with_all_features(self, view: View, rng: np.random.Generator) -> Self:
        """Make ``inputs`` give every scaled feature (for images, pixels) in the view's shape."""
        rows, kind = read_sample(view, rng), self.projector.kind
        if isinstance(kind, Image):
            kind = Plain.fit(rows, view)
        scaler = fit_scaler(kind, rows, None, rng)
        if self.correction is None and self.smoothing is None:
            return replace(self, scaler=scaler)

        few = view.take(np.sort(rng.permutation(np.flatnonzero(view.present))[:_ROWS_FOR_INVERSE]))
        components = self.project(few).x
        features = _apply(scaler, few).reshape(len(components), -1)
        inverse_projection = np.linalg.pinv(components - components.mean(axis=0)) @ features
        return replace(self, scaler=scaler, inverse_projection=inverse_projection)

    def with_new_batches(self, view: View, batch: np.ndarray | None) -> Self:
        """Extend the batch correction to the batches that the fit did not see."""
        if self.correction is None or batch is None:
            return self
        view, batch = view.take(view.present), batch[view.present]
        extended = self.correction.extended(
            batch, lambda rows: _apply(self.projector, view.take(rows), np.float64)
        )
        return self if extended is self.correction else replace(self, correction=extended)

    def _correct(self, projected: Components, batch: np.ndarray | None) -> Components:
        if self.correction is None or batch is None:
            return projected
        effect = self.correction.effect(projected.x, batch[projected.present])
        return replace(projected, x=projected.x - effect.astype(projected.x.dtype, copy=False))


def fit_preprocessor(
    view: View,
    batch: np.ndarray | None,
    kind: type[Kind],
    n_components: int,
    rng: np.random.Generator,
) -> tuple[Preprocessor, Components]:
    """Fit to a view's training rows, and also return their projection, which is not corrected."""
    rows = read_sample(view, rng)
    projector = fit_scaler(kind.fit(rows, view), rows, n_components, rng)
    preprocessor = Preprocessor(Layout.of(view), projector, projector)
    projected = preprocessor.project(view)
    if batch is not None:
        correction = BatchCorrection.fit(projected.x, batch[view.present], rng)
        preprocessor = replace(preprocessor, correction=correction)
    return preprocessor, projected


def _apply(scaler: Scaler, view: View, dtype: DTypeLike = np.float32) -> np.ndarray:
    """Scale the rows that are present, a block at a time."""
    positions = view.block_positions(dense=not scaler.kind.is_sparse)
    blocks = list(in_threads(lambda rows: scaler(view.take(rows).read(), dtype), positions))
    if len(blocks) == 1:
        return blocks[0]
    return np.concatenate([np.empty((0, *scaler.shape), dtype), *blocks])
