"""What every restart shares: the training rows, their features, and the views worth training."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._data import Samples, View, sample_rows
from .._features import Kind, is_coarse
from .._neural import Source, TrainingData
from .._numeric import Summary
from .._settings import Settings
from .._start import Described, Survey, choose_landmarks, survey
from .plans import ViewPlan, plan_view
from .scouting import find_rare_rows, rare_quota


@dataclass(frozen=True, eq=False)
class Problem:
    plans: list[ViewPlan]
    survey: Survey
    rows: np.ndarray  # the training rows among all samples
    batch: np.ndarray | None  # of those
    data: TrainingData  # the views that are used
    summaries: list[Summary]  # the same views
    landmarks: np.ndarray  # the rows among the training rows that ``survey.space`` holds

    @property
    def used(self) -> np.ndarray:
        return self.survey.weights > 0

    @property
    def weights(self) -> np.ndarray:
        """Of the views that are used, with a mean of 1."""
        return self.survey.weights[self.used] / self.survey.weights[self.used].mean()

    @property
    def used_plans(self) -> list[ViewPlan]:
        return [self.plans[v] for v in np.flatnonzero(self.used)]

    def landmark_summaries(self) -> list[Summary]:
        return [summary.take(self.landmarks) for summary in self.summaries]


def prepare(
    samples: Samples,
    kinds: list[type[Kind]],
    n_clusters: int | None,
    known: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> Problem:
    """Choose the training rows, fit their features, and build the graphs of the views that count.

    ``n_clusters`` only sets how many landmarks there must be, and whether they need every trait.
    """
    n_rare = rare_quota(len(samples), settings.max_samples)
    rows = sample_rows(samples.mask, settings.max_samples - n_rare, rng, known)
    chosen = samples[rows]
    plans, summaries = _plan_views(chosen, kinds, settings, rng)
    wanted = known[rows]
    if n_rare:
        rare = find_rare_rows(samples, plans, rows, summaries, n_rare, rng)
        found = samples[rare]
        summaries = [
            summary.joined(plan.summarize(view, found.batch))
            for summary, plan, view in zip(summaries, plans, found.views, strict=True)
        ]
        rows, wanted = np.r_[rows, rare], np.r_[wanted, np.full(len(rare), known.max() + 1)]

    coarse = all(map(is_coarse, (plan.projector for plan in plans), chosen.views))
    landmarks = choose_landmarks(summaries, n_clusters or 1, wanted, coarse, rng)
    described = [
        Described(view.name, view.width, summary.take(landmarks))
        for view, summary in zip(samples.views, summaries, strict=True)
    ]
    surveyed = survey(described, n_clusters, settings, rng)

    used = np.flatnonzero(surveyed.weights)
    kept = np.flatnonzero(np.any([summaries[v].present for v in used], axis=0))
    chosen, summaries = samples[rows[kept]], [summaries[v].take(kept) for v in used]
    sources = [
        _source(plans[v], chosen.views[v], chosen.batch, summary)
        for v, summary in zip(used, summaries, strict=True)
    ]
    data = TrainingData(sources, settings.device, settings.cuda_optimizations)
    landmarks = np.searchsorted(kept, landmarks[surveyed.rows])
    return Problem(plans, surveyed, rows[kept], chosen.batch, data, summaries, landmarks)


def _plan_views(
    chosen: Samples, kinds: list[type[Kind]], settings: Settings, rng: np.random.Generator
) -> tuple[list[ViewPlan], list[Summary]]:
    planned = [
        plan_view(view, chosen.batch, kind, choice, settings.projection_dim, rng)
        for view, kind, choice in zip(chosen.views, kinds, settings.autoencoder, strict=True)
    ]
    return [plan for plan, _ in planned], [summary for _, summary in planned]


def _source(plan: ViewPlan, view: View, batch: np.ndarray | None, summary: Summary) -> Source:
    is_summary = plan.scaler is plan.projector
    read = partial(_from_summary, summary) if is_summary else partial(_from_view, plan, view, batch)
    return Source(
        view.name, plan.scaler.shape, view.present, view.is_sparse and not is_summary, read
    )


def _from_summary(summary: Summary, rows: np.ndarray) -> np.ndarray:
    return summary.take(rows).x


def _from_view(
    plan: ViewPlan, view: View, batch: np.ndarray | None, rows: np.ndarray
) -> np.ndarray:
    return plan.inputs(view.take(rows), None if batch is None else batch[rows], np.float32)
