"""One of a fit's ``n_init`` runs: from a start to trained networks, as a model."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from .._data import Known
from .._progress import TrainingBars, stage
from .._runtime import at_once, borrowed_global_generator, isolated, make_generator
from .._settings import Settings
from ..cluster._hierarchy import Leaves, Tree
from ..cluster._scores import modularity_score, view_importances
from .model.confidence import Confidence, Folds, fit_classifiers
from .model.model import Model
from .model.prototypes import Prototypes
from .model.view_model import ViewModel
from .problem import Problem, Start, find_start
from .training.algorithm import labels_of
from .training.assignment import Vote
from .training.checks import network_warnings
from .training.loop import relocate_empty_clusters, train, with_joint_classifier
from .training.monitor import Callback, Monitor
from .training.networks import ViewNetwork, centers_shape, is_builtin
from .training.trainer import Trainer


@dataclass(frozen=True, eq=False)
class Run:
    model: Model
    history: list[dict[str, Any]]
    converged: bool
    is_unsettled: bool  # whether max_iter, and not tol=None or a callback, cut it short
    warnings: list[str]
    first_labels: np.ndarray  # of the training rows
    importances: np.ndarray
    score: float


def run_once(
    problem: Problem,
    known: Known,
    settings: Settings,
    is_compared: bool,
    callback: Callback | None,
    restart: int,
    rng: np.random.Generator,
) -> Run:
    """Find a start, build the networks, pretrain and fine-tune, and judge the result."""
    device, generator = settings.device, make_generator(rng)
    custom = not all(is_builtin(factory) for _, factory in problem.used_views)
    custom |= callable(settings.target) or settings.extra_loss is not None
    with isolated(device), borrowed_global_generator(custom, generator.initial_seed() // 2, device):
        with stage("finding a start", settings):
            start = find_start(problem, known, settings, rng)
        k = start.n_clusters
        networks = _build_networks(problem, k, settings, generator)
        with closing(TrainingBars(settings)) as bars:
            monitor = Monitor(bars, callback, restart, custom)
            trainer = Trainer(
                networks,
                problem.data,
                problem.weights,
                start.labels,
                settings,
                rng,
                monitor.after_epoch,
            )
            for state in train(trainer, start.labels, start.known):
                if not state.iteration:
                    first = labels_of(state.target)
                if is_stopped := monitor.stops_after(state, trainer.reconstruction_losses):
                    break
        now = state.assignment
        is_default = settings.target == "unified" and settings.extra_loss is None
        if settings.start == "consensus" and is_default and state.iteration:
            now = with_joint_classifier(now, first, labels_of(state.target))
        now = relocate_empty_clusters(trainer, now, first)
        warnings = network_warnings(networks, trainer.data, now, settings)
        trainer.finish()
        labels, first_labels = now.labels.cpu().numpy(), first.cpu().numpy()

        model = _assemble(problem, start, networks, now.vote, labels, rng)
        components, labels = problem.landmark_components(), labels[problem.landmarks]
        importances = np.zeros(len(model.views))
        importances[problem.used] = view_importances(components, labels, k)
        batch = None if problem.batch is None else problem.batch[problem.landmarks]
        score = modularity_score(components, labels, batch) if is_compared else np.nan
    ran_out = not (state.converged or is_stopped or settings.tol is None) and state.iteration > 0
    return Run(
        model, monitor.history, state.converged, ran_out, warnings, first_labels, importances, score
    )


def _build_networks(
    problem: Problem, n_clusters: int, settings: Settings, generator: torch.Generator
) -> list[ViewNetwork]:
    shape = centers_shape(n_clusters, settings.embedding_dim)
    return [
        ViewNetwork(preprocessor.layout.name, factory, preprocessor.scaler.shape, shape, generator)
        .to(settings.device)
        .train()
        for preprocessor, factory in problem.used_views
    ]


def _assemble(
    problem: Problem,
    start: Start,
    networks: list[ViewNetwork],
    vote: Vote,
    labels: np.ndarray,
    rng: np.random.Generator,
) -> Model:
    """Every view as arrays, with classifiers and a tree fitted to the training rows' ``labels``."""
    k, embedding_dim = networks[0].centers.shape
    folds = Folds.fit(problem.components, rng)
    held_out = folds.for_training(problem.components, labels)
    components, own = problem.landmark_components(), labels[problem.landmarks]

    def grow_tree() -> Tree:
        leaves = Leaves.fit(components, problem.weights, start.groups, own)
        return Tree.grow(problem.selection.space, leaves, components, own, k)

    prototypes, tree, *classifiers = at_once(
        partial(Prototypes.fit, problem.components, problem.weights, labels, held_out, rng),
        grow_tree,
        *(partial(fit_classifiers, x, labels, k, held_out) for x in problem.components),
    )
    trained, views = iter(zip(networks, classifiers, strict=True)), []
    for preprocessor, factory, used in zip(
        problem.preprocessors, problem.factories, problem.used, strict=True
    ):
        if used:
            views.append(ViewModel.trained(preprocessor, *next(trained)))
        else:
            views.append(ViewModel.ignored(preprocessor, factory, (k, embedding_dim)))
    vote, confidence = vote.among(problem.selection.weights), None
    if start.labels is not None:  # the paper's start keeps the paper's probabilities
        evidence = classifiers, held_out[problem.landmarks], tree.leaves, own, start.consensus
        confidence = Confidence.fit(components, problem.weights, *evidence)
    return Model(
        tuple(views), vote, tree, folds=folds, prototypes=prototypes, confidence=confidence
    )
