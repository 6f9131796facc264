"""One of a fit's ``n_init`` runs: from the first labels to trained networks, as a model."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from .._runtime import (
    at_once,
    borrowed_global_generator,
    exact_convolutions,
    isolated,
    make_generator,
    stage,
)
from ..cluster._problem import ClusteringProblem, FirstLabels
from ..cluster._scores import view_importances
from ..preprocessing._components import Components
from ..preprocessing._view_transform import Preprocessor
from .model.confidence import Confidence, Folds, fit_classifiers
from .model.model import Model
from .model.prototypes import Prototypes
from .model.view_model import ViewModel
from .starts import Start
from .training.algorithm import labels_of
from .training.assignment import Vote
from .training.checks import network_warnings
from .training.data import TrainingData
from .training.loop import relocate_empty_clusters, with_joint_classifier
from .training.monitor import Callback, Monitor, TrainingBars
from .training.networks import Factory, ViewNetwork, centers_shape, is_builtin
from .training.settings import Settings
from .training.trainer import Trainer


@dataclass(frozen=True, eq=False)
class TrainingTask:
    """What all runs of a fit share, which is all that a worker process is sent.

    It refers to the user's own arrays only if the training rows are streamed from them.
    """

    start: Start
    problem: ClusteringProblem
    settings: Settings
    preprocessors: list[Preprocessor]  # of all views, as are the next two
    factories: list[Factory]
    components: list[Components]
    data: TrainingData  # the networks' inputs, for the views in use
    rows: np.ndarray  # the training rows, as positions among the samples that have a view
    batch: np.ndarray | None  # of those rows
    callback: Callback | None
    is_scored: bool  # whether there are several runs to compare


@dataclass(frozen=True, eq=False)
class Run:
    """The result of one run."""

    model: Model
    history: list[dict[str, Any]]
    converged: bool
    ran_out: bool  # whether max_iter ended it, and not convergence, tol=None or a callback
    warnings: list[str]
    first_labels: np.ndarray  # of the training rows
    importances: np.ndarray
    score: float  # NaN if it is the only run


def run_once(task: TrainingTask, restart: int, rng: np.random.Generator) -> Run:
    """Find the first labels, train the networks from them, and build the fitted model."""
    problem, settings = task.problem, task.settings
    generator, runs_user_code = make_generator(rng), _runs_user_code(task)
    with stage("finding a start", settings.verbose):
        first = task.start.first_labels(problem, task.rows, restart)
        communities = problem.fine_communities(rng)

    with (
        isolated(settings.device),
        exact_convolutions(settings.device.type == "cuda" and settings.precision == "float32"),
        borrowed_global_generator(runs_user_code, generator.initial_seed() // 2, settings.device),
        closing(TrainingBars(settings)) as bars,
    ):
        networks = _build_networks(task, generator)
        monitor = Monitor(bars, task.callback, restart, runs_user_code)
        given = None if first is None else first.labels
        trainer = Trainer(
            networks, task.data, problem.weights, given, settings, rng, monitor.after_epoch
        )
        for state in task.start.train(trainer, first):
            if state.iteration == 0:
                first_labels = labels_of(state.target)
            is_stopped = monitor.stops_after(state, trainer.reconstruction_losses)
            if is_stopped:
                break

        assignment = state.assignment
        is_default = settings.target == "unified" and settings.extra_loss is None
        if first is not None and is_default and state.iteration:
            assignment = with_joint_classifier(assignment, first_labels, labels_of(state.target))
        assignment = relocate_empty_clusters(trainer, assignment, first_labels)
        warnings = network_warnings(networks, trainer.data, assignment)
        trainer.finish()
        labels = assignment.labels.cpu().numpy()
        model = _build_model(task, networks, assignment.vote, first, labels, communities, rng)

    components, landmark_labels = problem.landmark_components, labels[problem.landmarks]
    importances = np.zeros(len(model.views))
    importances[problem.used] = view_importances(components, landmark_labels, problem.n_clusters)
    score = np.nan
    if task.is_scored:
        score = model.predictability(task.components, labels, task.batch, model.vote.weights)
    is_ended = state.converged or is_stopped or settings.tol is None
    return Run(
        model=model,
        history=monitor.history,
        converged=state.converged,
        ran_out=state.iteration > 0 and not is_ended,
        warnings=warnings,
        first_labels=first_labels.cpu().numpy(),
        importances=importances,
        score=score,
    )


def _runs_user_code(task: TrainingTask) -> bool:
    """Tell whether training calls code of the user's, which may use torch's global generator."""
    factories = (task.factories[v] for v in np.flatnonzero(task.problem.used))
    has_own_loss = callable(task.settings.target) or task.settings.extra_loss is not None
    return has_own_loss or not all(map(is_builtin, factories))


def _build_networks(task: TrainingTask, generator: torch.Generator) -> list[ViewNetwork]:
    """Build an untrained network for each view in use."""
    shape = centers_shape(task.problem.n_clusters, task.settings.embedding_dim)
    networks = []
    for v in np.flatnonzero(task.problem.used):
        name, input_shape = task.preprocessors[v].layout.name, task.preprocessors[v].scaler.shape
        network = ViewNetwork(name, task.factories[v], input_shape, shape, generator)
        networks.append(network.to(task.settings.device).train())
    return networks


def _build_model(
    task: TrainingTask,
    networks: list[ViewNetwork],
    vote: Vote,
    first: FirstLabels | None,
    labels: np.ndarray,
    communities: np.ndarray,
    rng: np.random.Generator,
) -> Model:
    """Store the networks as arrays, with classifiers and a tree fitted to the final ``labels``."""
    problem = task.problem
    folds = Folds.fit(problem.components, rng)
    row_folds = folds.for_training(problem.components, labels)
    prototypes, tree, *fitted = at_once(
        partial(Prototypes.fit, problem.components, problem.weights, labels, row_folds, rng),
        partial(problem.grow_tree, labels, communities),
        *(
            partial(fit_classifiers, view, labels, problem.n_clusters, row_folds)
            for view in task.components
        ),
    )

    used = np.flatnonzero(problem.used).tolist()
    views = []
    for v, preprocessor in enumerate(task.preprocessors):
        if v in used:
            views.append(ViewModel.trained(preprocessor, networks[used.index(v)], *fitted[v]))
        else:
            shape = tuple(networks[0].centers.shape)
            views.append(ViewModel.left_out(preprocessor, task.factories[v], shape, *fitted[v]))

    confidence = None
    if first is not None:  # the paper's start keeps the paper's probabilities
        confidence = Confidence.fit(
            problem.landmark_components,
            problem.weights,
            [views[v].classifiers for v in used],
            row_folds[problem.landmarks],
            tree.leaves,
            labels[problem.landmarks],
            first.consensus,
        )
    vote = vote.among(problem.view_weights)
    return Model(
        tuple(views), vote, tree, folds=folds, prototypes=prototypes, confidence=confidence
    )
