"""How each view reaches its network and the probes. None of it depends on K."""

from dataclasses import dataclass

import numpy as np

from .._data import Layout, Samples, View
from .._features import Scaler, fit_scaler
from .._neural import Factory, choose_factory
from .._numeric import Summary
from .._settings import Settings
from ..autoencoders import DenseAutoencoder

_SUMMARY_DIM = 64  # the start and probes need components even if the networks get every feature


@dataclass(frozen=True, eq=False)
class ViewPlan:
    """How a view is scaled for its network, and how it is projected for the start and probes."""

    layout: Layout
    factory: Factory
    scaler: Scaler
    projector: Scaler

    def summarize(self, view: View) -> Summary:
        blocks = [self.projector(block).astype(np.float32) for _, block in view.blocks()]
        empty = np.empty((0, *self.projector.shape), dtype=np.float32)
        return Summary(np.concatenate([empty, *blocks]), view.present)


def plan_views(samples: Samples, settings: Settings, rng: np.random.Generator) -> list[ViewPlan]:
    choices = zip(samples.views, settings.autoencoder, settings.scale, strict=True)
    return [_plan(*choice, settings.projection_dim, rng) for choice in choices]


def _plan(
    view: View,
    choice: str | Factory,
    method: str | None,
    projection_dim: int | None,
    rng: np.random.Generator,
) -> ViewPlan:
    factory = choose_factory(choice, view.sample_shape, method == "auto" and bool(projection_dim))
    projector = fit_scaler(view, method, projection_dim or _SUMMARY_DIM, rng)
    # Other networks are built for the view's own shape, so only dense ones get the projection.
    projected = projection_dim and isinstance(factory, DenseAutoencoder)
    scaler = projector if projected else fit_scaler(view, method, None, rng)
    return ViewPlan(Layout.of(view), factory, scaler, projector)
