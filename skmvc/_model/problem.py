"""What every restart shares: the training rows, their features, and the views worth training."""

from dataclasses import dataclass, replace

import numpy as np

from .._data import Samples, sample_rows
from .._neural import TrainingData
from .._numeric import Summary
from .._settings import Settings
from .._start import choose_landmarks, screen
from .plans import ViewPlan, plan_views


@dataclass(frozen=True, eq=False)
class Problem:
    plans: list[ViewPlan]
    used: np.ndarray  # which views are trained; ``data`` and ``summaries`` hold only those
    related: bool  # whether any of them are known to depend on each other
    rows: np.ndarray  # the training rows among all samples
    data: TrainingData
    summaries: list[Summary]
    landmarks: np.ndarray  # the rows among the training rows that the start clusters

    @property
    def used_plans(self) -> list[ViewPlan]:
        return [self.plans[v] for v in np.flatnonzero(self.used)]

    def landmark_summaries(self) -> list[Summary]:
        return [summary.take(self.landmarks) for summary in self.summaries]


def prepare(
    samples: Samples, n_clusters: int, settings: Settings, rng: np.random.Generator
) -> Problem:
    """Choose the training rows, fit their scaling, and screen out views of noise.

    ``n_clusters`` only sets how many landmarks there must be.
    """
    labels = None if isinstance(settings.init, str) else settings.init
    rows = sample_rows(samples.mask, settings.max_samples, rng, labels)
    plans = plan_views(samples[rows], settings, rng)

    def load(rows: np.ndarray, used: np.ndarray, related: bool) -> Problem:
        chosen = [(plans[v], samples.views[v].take(rows)) for v in np.flatnonzero(used)]
        sources = [(view, plan.scaler) for plan, view in chosen]
        data = TrainingData(sources, settings.device, settings.cuda_optimizations)
        summaries = [
            Summary(data.resident[v].cpu().numpy()[view.present], view.present)
            if data.resident and plan.projector is plan.scaler
            else plan.summarize(view)
            for v, (plan, view) in enumerate(chosen)
        ]
        landmarks = choose_landmarks(summaries, n_clusters, rng)
        return Problem(plans, used, related, rows, data, summaries, landmarks)

    problem = load(rows, np.ones(len(plans), dtype=bool), related=False)
    if settings.start != "consensus" or len(plans) == 1:
        return problem
    widths = [view.width for view in samples.views]
    used, related = screen(problem.landmark_summaries(), widths, settings.device)
    if used.all():
        return replace(problem, related=related)
    return load(rows[samples[rows].mask[:, used].any(axis=1)], used, related)
