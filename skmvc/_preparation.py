"""What every restart shares: the training rows, their scaling, and the views worth training."""

from dataclasses import dataclass, replace

import numpy as np

from ._batches import TrainingData
from ._network import choose_factory
from ._params import Settings
from ._probes import Summary
from ._sampling import distinct_rows, sample_rows
from ._scaling import Scaler, fit_scaler
from ._screening import screen
from ._storage import View
from ._validation import Layout
from ._views import Views
from .autoencoders import DenseAutoencoder, _Factory

_SUMMARY_DIM = 64
_ANCHORS = 5000


@dataclass(frozen=True, eq=False)
class ViewPlan:
    """How a view is scaled for its network, and how it is projected for the start and probes."""

    layout: Layout
    factory: _Factory
    scaler: Scaler
    projector: Scaler

    def summarize(self, view: View) -> Summary:
        blocks = [self.projector(block).astype(np.float32) for _, block in view.blocks()]
        empty = np.empty((0, *self.projector.shape), dtype=np.float32)
        return Summary(np.concatenate([empty, *blocks]), view.present)


@dataclass(frozen=True, eq=False)
class Problem:
    plans: list[ViewPlan]
    used: np.ndarray  # which views are trained; ``data`` and ``summaries`` hold only those
    related: bool  # whether any of them are known to depend on each other
    rows: np.ndarray  # the training rows among all samples
    data: TrainingData
    summaries: list[Summary]
    anchors: np.ndarray  # the rows among the training rows that the start clusters


def prepare(X: Views, settings: Settings, rng: np.random.Generator) -> Problem:
    labels = None if isinstance(settings.init, str) else settings.init
    rows = sample_rows(X.mask, settings.max_samples, rng, labels)
    plans = [
        _plan(view, choice, method, settings.projection_dim, rng)
        for view, choice, method in zip(
            X[rows]._views, settings.autoencoder, settings.scale, strict=True
        )
    ]
    used, related = np.ones(len(plans), dtype=bool), False

    def load() -> Problem:
        chosen = [(plans[v], X._views[v].take(rows)) for v in np.flatnonzero(used)]
        sources = [(view, plan.scaler) for plan, view in chosen]
        data = TrainingData(sources, settings.device, settings.cuda_optimizations)
        summaries = [
            Summary(data.resident[v].cpu().numpy()[view.present], view.present)
            if data.resident and plan.projector is plan.scaler
            else plan.summarize(view)
            for v, (plan, view) in enumerate(chosen)
        ]
        k = settings.n_clusters
        anchors = distinct_rows(summaries, max(_ANCHORS, 30 * k), k, rng)
        return Problem(plans, used, related, rows, data, summaries, anchors)

    problem = load()
    if settings.start != "consensus" or len(plans) == 1:
        return problem
    sample = [summary.take(problem.anchors) for summary in problem.summaries]
    used, related = screen(sample, [view.width for view in X._views], settings.device)
    if used.all():
        return replace(problem, related=related)
    rows = rows[X[rows].mask[:, used].any(axis=1)]
    return load()


def _plan(
    view: View,
    choice: str | _Factory,
    method: str | None,
    projection_dim: int | None,
    rng: np.random.Generator,
) -> ViewPlan:
    factory = choose_factory(choice, view.sample_shape, method == "auto" and bool(projection_dim))
    projector = fit_scaler(view, method, projection_dim or _SUMMARY_DIM, rng)
    # Other networks are built for the view's own shape, so only dense ones get the projection.
    projected = projection_dim and type(factory) is DenseAutoencoder
    scaler = projector if projected else fit_scaler(view, method, None, rng)
    return ViewPlan(Layout.of(view), factory, scaler, projector)
