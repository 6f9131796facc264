"""From checked views to a trained model: restarts, and the choice among them."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from ._consensus import consensus_labels
from ._diagnostics import modularity, view_importances
from ._inference import ViewModel
from ._network import ViewNetwork, is_builtin
from ._params import Settings
from ._preparation import Problem, prepare
from ._probes import fit_probe, likeliest
from ._progress import with_progress
from ._runtime import borrowed_global_generator, isolated, make_generator
from ._targets import assign
from ._training import Training
from ._views import Views


@dataclass(frozen=True, eq=False)
class Fit:
    models: list[ViewModel]
    history: list[dict[str, Any]]
    converged: bool
    first_labels: np.ndarray
    importances: np.ndarray
    score: float


def fit_best(X: Views, settings: Settings, seeds: np.ndarray, n_jobs: int | None) -> Fit:
    """Train once for each seed, and keep the run that scores best without labels."""
    streams = [np.random.default_rng(seed).spawn(2) for seed in seeds]
    with isolated(settings.device):
        problem = prepare(X, settings, streams[0][0])
    if len(seeds) == 1:
        return _fit_once(problem, len(X), settings, streams[0][1])
    runs = Parallel(n_jobs, return_as="generator")(
        delayed(_fit_on_one_thread)(problem, len(X), settings, rng) for _, rng in streams
    )
    return max(runs, key=lambda run: run.score)


def _fit_on_one_thread(*args: Any) -> Fit:
    """Sums depend on how they are split among threads, which would tie results to ``n_jobs``."""
    with threadpool_limits(1):
        return _fit_once(*args)


def _fit_once(
    problem: Problem, n_samples: int, settings: Settings, rng: np.random.Generator
) -> Fit:
    k, device = settings.n_clusters, settings.device
    plans = [problem.plans[v] for v in np.flatnonzero(problem.used)]
    generator = make_generator(rng)
    custom = not all(is_builtin(plan.factory) for plan in plans)
    with isolated(device), borrowed_global_generator(custom, generator.initial_seed() // 2, device):
        shape = k, settings.embedding_dim
        networks = [
            ViewNetwork(p.layout.name, p.factory, p.scaler.shape, shape, generator)
            .to(device)
            .train()
            for p in plans
        ]
        training = Training(networks, problem.data, settings, rng)
        records = chain(training.pretrain(), training.fine_tune(_start(problem, settings, rng)))
        history = [record._asdict() for record in with_progress(records, settings)]
        labels = assign(networks, problem.data).labels.cpu().numpy()

    trained = iter(zip(networks, problem.summaries, strict=True))
    models = []
    for plan, used in zip(problem.plans, problem.used, strict=True):
        if used:
            network, summary = next(trained)
            models.append(ViewModel.trained(plan, network, fit_probe(summary, labels, k)))
        else:
            models.append(ViewModel.ignored(plan, shape))
    first_labels = np.full(n_samples, -1)
    first_labels[problem.rows] = training.first_labels.cpu().numpy()
    sample = [summary.take(problem.anchors) for summary in problem.summaries]
    importances = np.zeros(len(models))
    importances[problem.used] = view_importances(sample, labels[problem.anchors], k)
    score = modularity(sample, labels[problem.anchors], k, device)
    return Fit(models, history, training.converged, first_labels, importances, score)


def _start(problem: Problem, settings: Settings, rng: np.random.Generator) -> np.ndarray | None:
    """A first label for every training row, or None if the pretrained networks are to give it."""
    if settings.start == "k-means":
        return None
    if isinstance(settings.init, np.ndarray):
        labels = settings.init[problem.rows]
    else:
        sample = [summary.take(problem.anchors) for summary in problem.summaries]
        labels = np.full(len(problem.rows), -1)
        labels[problem.anchors] = consensus_labels(sample, problem.related, settings, rng)
    if labels.min() >= 0:
        return labels
    return np.where(labels < 0, likeliest(problem.summaries, labels, settings.n_clusters), labels)
