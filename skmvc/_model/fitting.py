"""One fit from start to end: ``fit_model``, and ``_train`` for each of its restarts."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch

from .._data import FitInput, Samples
from .._neural import Training, ViewNetwork, assign, centers_shape, is_builtin
from .._numeric import fit_probe, likeliest
from .._runtime import borrowed_global_generator, inference_device, isolated, make_generator
from .._settings import Settings
from .._start import consensus_labels
from ..functional import aligned_rate
from .diagnostics import modularity, view_importances
from .model import Model
from .problem import Problem, prepare
from .progress import with_progress
from .restarts import Run, best_run
from .view_model import ViewModel


@dataclass(frozen=True, eq=False)
class Fit:
    """The model, and what the fit found out about the samples it was given."""

    model: Model
    labels: np.ndarray
    view_labels: np.ndarray
    first_labels: np.ndarray  # -1 for samples that were not trained on
    importances: np.ndarray
    history: list[dict[str, Any]]
    converged: bool

    @property
    def aligned_rate(self) -> float:
        trained = [view.is_trained for view in self.model.views]
        return float(aligned_rate(torch.from_numpy(self.view_labels[:, trained])))


def fit_model(
    given: FitInput, n_clusters: int, settings: Settings, seeds: np.ndarray, n_jobs: int | None
) -> Fit:
    """Prepare the views once, train once for each seed, and label every sample by the best run."""
    streams = [np.random.default_rng(seed).spawn(2) for seed in seeds]
    with isolated(settings.device):
        problem = prepare(given.samples, n_clusters, settings, streams[0][0])
        train = partial(_train, problem, n_clusters, settings)
        run = best_run(train, [rng for _, rng in streams], n_jobs)
    model, order, labels, view_labels = _label_samples(
        Model(run.views, given.groups), given.samples, inference_device(settings.device)
    )
    first_labels = np.full(len(labels), -1)
    first_labels[problem.rows] = np.argsort(order)[run.first_labels]
    return Fit(
        model, labels, view_labels, first_labels, run.importances, run.history, run.converged
    )


def _train(problem: Problem, n_clusters: int, settings: Settings, rng: np.random.Generator) -> Run:
    """Build the networks, find a start, pretrain and fine-tune, and judge the result."""
    device, generator = settings.device, make_generator(rng)
    custom = not all(is_builtin(plan.factory) for plan in problem.used_plans)
    with isolated(device), borrowed_global_generator(custom, generator.initial_seed() // 2, device):
        networks = _build_networks(problem, n_clusters, settings, generator)
        start = _start_labels(problem, n_clusters, settings, rng)
        training = Training(networks, problem.data, n_clusters, settings, rng)
        records = chain(training.pretrain(), training.fine_tune(start))
        history = [record._asdict() for record in with_progress(records, settings)]
        labels = assign(networks, problem.data).labels.cpu().numpy()

    views = _view_models(problem, networks, labels)
    summaries, labels = problem.landmark_summaries(), labels[problem.landmarks]
    importances = np.zeros(len(views))
    importances[problem.used] = view_importances(summaries, labels, n_clusters)
    score = modularity(summaries, labels, n_clusters, device)
    first_labels = training.first_labels.cpu().numpy()
    return Run(views, history, training.converged, first_labels, importances, score)


def _build_networks(
    problem: Problem, n_clusters: int, settings: Settings, generator: torch.Generator
) -> list[ViewNetwork]:
    shape = centers_shape(n_clusters, settings.embedding_dim)
    return [
        ViewNetwork(plan.layout.name, plan.factory, plan.scaler.shape, shape, generator)
        .to(settings.device)
        .train()
        for plan in problem.used_plans
    ]


def _start_labels(
    problem: Problem, n_clusters: int, settings: Settings, rng: np.random.Generator
) -> np.ndarray | None:
    """A first label for every training row, or None if the pretrained networks are to give it."""
    if settings.start == "k-means":
        return None
    if isinstance(settings.init, np.ndarray):
        labels = settings.init[problem.rows]
    else:
        labels = np.full(len(problem.rows), -1)
        labels[problem.landmarks] = consensus_labels(
            problem.landmark_summaries(), problem.related, n_clusters, settings, rng
        )
    if labels.min() >= 0:
        return labels
    return np.where(labels < 0, likeliest(problem.summaries, labels, n_clusters), labels)


def _view_models(
    problem: Problem, networks: list[ViewNetwork], labels: np.ndarray
) -> tuple[ViewModel, ...]:
    """Every view as arrays, with a probe fitted to the training rows' ``labels``."""
    n_clusters, embedding_dim = networks[0].centers.shape
    trained = iter(zip(networks, problem.summaries, strict=True))
    models = []
    for plan, used in zip(problem.plans, problem.used, strict=True):
        if used:
            network, summary = next(trained)
            models.append(ViewModel.trained(plan, network, fit_probe(summary, labels, n_clusters)))
        else:
            models.append(ViewModel.ignored(plan, (n_clusters, embedding_dim)))
    return tuple(models)


def _label_samples(
    model: Model, samples: Samples, device: torch.device
) -> tuple[Model, np.ndarray, np.ndarray, np.ndarray]:
    """The model with any empty clusters moved last, that order, and the labels and view labels."""
    outputs = (lambda a: a.labels), (lambda a: a.view_labels)
    labels, view_labels = model.infer(samples, device, *outputs)
    empty = np.bincount(labels, minlength=model.n_clusters) == 0
    order = np.argsort(empty, kind="stable")
    if empty.any():
        model = model.reordered(order)
        labels, view_labels = model.infer(samples, device, *outputs)
    return model, order, labels, view_labels
