"""One fit from start to end: prepare the views, find a first clustering, and train SDMVC."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import torch
from joblib import delayed

from .._data import NO_LABEL, FitInput, Samples, View, blank_warnings, check_trainable, with_blanks
from .._parameters import per_view
from .._runtime import (
    in_jobs,
    inference_device,
    one_thread,
    resolve_device,
    run_generators,
    seeded,
    stage,
)
from ..autoencoders import DenseAutoencoder
from ..cluster._estimator import ConsensusClustering, read_view_weights
from ..cluster._problem import ClusteringProblem
from ..preprocessing._components import Components
from ..preprocessing._concatenation import Concatenation
from ..preprocessing._estimator import ViewPreprocessor
from ..preprocessing._training_set import TrainingSet
from ..preprocessing._view_transform import Preprocessor
from .fit_warnings import fit_warnings
from .model.model import Model, view_scores
from .model.shift import summarize_input
from .parameters import autoencoder_per_view
from .run import Run, TrainingTask, run_once
from .starts import Start, choose_start
from .training.data import NetworkInput, TrainingData
from .training.monitor import Callback, Round
from .training.networks import Factory, choose_factory, is_builtin
from .training.settings import Settings


@dataclass(frozen=True, eq=False)
class Fit:
    """The model, and what the fit found out about the samples that it was given."""

    model: Model
    run: Run
    labels: np.ndarray
    view_labels: np.ndarray
    first_labels: np.ndarray  # -1 for samples that were not trained on
    cluster_names: np.ndarray
    device: torch.device
    n_clusters_scores: dict[int, float]
    warnings: Sequence[str | Warning]


def fit_model(
    params: Mapping[str, Any],
    given: FitInput,
    known_labels: Any,
    callback: Callable[[Round], Any] | None,
) -> Fit:
    """Run the three stages, given the estimator's ``params``, and label every sample."""
    n_clusters = None if params["n_clusters"] == "auto" else int(params["n_clusters"])
    start = choose_start(params["init"], known_labels, given.samples, n_clusters)
    check_trainable(given.samples, n_clusters or 1)
    _check_max_samples(params["max_samples"], n_clusters or len(start.known.classes))
    autoencoders = autoencoder_per_view(params["autoencoder"], given.samples.names)
    # The weights of embed are never the estimated ones, which depend on the number of clusters.
    weights = read_view_weights(params["view_weights"], given.samples.names)
    if weights is None:
        weights = np.ones(len(autoencoders))
    seed = _stage_seed(params["random_state"])

    with stage("preparing the views", params["verbose"]):
        preprocessor = ViewPreprocessor(
            scale=params["scale"],
            projection_dim=params["projection_dim"],
            pretrained=params["pretrained"],
            memory=params["memory"],
            random_state=seed,
        )
        training = preprocessor._fit_training_set(
            given.samples,
            max_samples=params["max_samples"],
            known=start.known.codes,
            device=resolve_device(params["device"]),
            verbose=params["verbose"],
        )
        start = start.fitted(training, weights, n_clusters, seed)

    with one_thread("blas"):
        with stage("building the graphs", params["verbose"]):
            clusterer = ConsensusClustering(
                n_clusters or start.n_clusters or "auto",
                view_weights=params["view_weights"],
                random_state=seed,
            )
            problem = clusterer._build_problem(
                training.views,
                start.strata(training),
                min_clusters=len(start.known.classes),
                restarts=params["kmeans_restarts"],
            )
            if not start.weighs_views and isinstance(params["view_weights"], str):
                problem = problem.with_equal_weights()

        task = _build_task(params, start, training, problem, autoencoders, seeded(seed))
        n_jobs = params["n_jobs"]
        if callback is not None:  # the runs stay in this process, where its effects are wanted
            positions = np.flatnonzero(~given.samples.blank)[task.rows]
            present = training.samples.mask[task.rows]
            task = replace(task, callback=Callback(callback, positions, present, problem.used))
            n_jobs = 1
        run = _best_run(task, run_generators(seed, params["n_init"]), n_jobs, given.samples)

        with stage("labelling", params["verbose"]):
            embedding = Concatenation.fit(problem.components, weights[problem.used])
            model = replace(run.model, groups=given.groups, embedding=embedding)
            fit = _label_samples(model, run, task, training, inference_device(params["device"]))
    fit = _with_blanks(fit, given.samples)
    return replace(fit, warnings=[*fit.warnings, *_projection_warnings(params, task)])


def _check_max_samples(max_samples: int | None, n_clusters: int) -> None:
    if max_samples is not None and max_samples < n_clusters:
        raise ValueError(f"max_samples={max_samples} should be >= n_clusters={n_clusters}.")


def _stage_seed(random_state: Any) -> int:
    """Give the ``random_state`` of the stages. An integer is passed on, as a pipeline would."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(seeded(random_state).integers(2**32))


def _build_task(
    params: Mapping[str, Any],
    start: Start,
    training: TrainingSet,
    problem: ClusteringProblem,
    autoencoders: list[Any],
    rng: np.random.Generator,
) -> TrainingTask:
    """Choose each view's network and its input, and work out the settings of training."""
    names = training.samples.names
    scales = per_view("scale", params["scale"], names)
    settings = Settings.resolve(
        start.resolve(params, len(training.rows)),
        len(training.rows),
        len(names),
        published=all(isinstance(choice, str) and choice == "paper" for choice in autoencoders),
        unscaled=[name for name, scale in zip(names, scales, strict=True) if scale is None],
    )

    is_projected = params["projection_dim"] is not None
    dense = start.dense_autoencoder(problem.n_clusters)
    factories: list[Factory] = []
    preprocessors = []
    for view, preprocessor, choice in zip(
        training.samples[training.rows].views, training.preprocessors, autoencoders, strict=True
    ):
        is_flattened = is_projected and preprocessor.projector.kind.flattens_images
        factory = choose_factory(choice, view.sample_shape, is_flattened, dense)
        # Any network but a dense one is built for the view's own shape.
        if not (is_projected and isinstance(factory, DenseAutoencoder)):
            preprocessor = preprocessor.with_all_features(view, rng)
        factories.append(factory)
        preprocessors.append(preprocessor)

    rows = training.rows[problem.rows]
    samples = training.samples[rows]
    components = [view.components.take(problem.rows) for view in training.views]
    sources = [
        _network_input(preprocessors[v], samples.views[v], samples.batch, components[v])
        for v in np.flatnonzero(problem.used)
    ]
    return TrainingTask(
        start=start,
        problem=problem,
        settings=settings,
        preprocessors=preprocessors,
        factories=factories,
        components=components,
        data=TrainingData(sources, settings.device, settings.cuda_optimizations),
        rows=rows,
        batch=samples.batch,
        callback=None,
        is_scored=params["n_init"] > 1,
    )


def _network_input(
    preprocessor: Preprocessor, view: View, batch: np.ndarray | None, components: Components
) -> NetworkInput:
    """Say how to read a network's training rows: from the components, or from the view itself."""
    shape = preprocessor.scaler.shape
    if preprocessor.scaler is preprocessor.projector:
        return NetworkInput(
            view.name, shape, view.present, False, partial(_read_components, components)
        )
    read = partial(_read_features, preprocessor, view, batch)
    return NetworkInput(view.name, shape, view.present, view.is_sparse, read)


def _read_components(components: Components, rows: np.ndarray) -> np.ndarray:
    return components.take(rows).x


def _read_features(
    preprocessor: Preprocessor, view: View, batch: np.ndarray | None, rows: np.ndarray
) -> np.ndarray:
    return preprocessor.inputs(view.take(rows), None if batch is None else batch[rows], np.float32)


def _best_run(
    task: TrainingTask, rngs: list[np.random.Generator], n_jobs: int | None, samples: Samples
) -> Run:
    """Train once with each generator, and keep the run that scores best without labels."""
    if len(rngs) == 1:
        return run_once(task, 0, rngs[0])
    # The limit is set here too, or the first of joblib's threads to end would lift it.
    with one_thread():
        calls = (delayed(_run_on_one_thread)(task, i, rng) for i, rng in enumerate(rngs))
        are_picklable = task.data.resident is not None or not samples.holds_open_files
        return max(in_jobs(calls, n_jobs, are_picklable=are_picklable), key=lambda run: run.score)


def _run_on_one_thread(task: TrainingTask, restart: int, rng: np.random.Generator) -> Run:
    """Run on one thread, since sums that threads share would make results depend on ``n_jobs``."""
    with one_thread():
        return run_once(task, restart, rng)


def _label_samples(
    model: Model, run: Run, task: TrainingTask, training: TrainingSet, device: torch.device
) -> Fit:
    """Label every sample that has a view, and check the result."""
    samples, problem, known = training.samples, task.problem, task.start.known
    model = model.with_batches_of(samples)
    labels, leaves, view_labels = model.locate(samples, device, view_scores)
    first_labels = np.full(len(samples), NO_LABEL)
    first_labels[task.rows] = run.first_labels

    # Empty clusters take the last numbers, unless the user's labels have fixed the numbers.
    is_empty = np.bincount(labels, minlength=model.n_clusters) == 0
    if is_empty.any() and not known.classes:
        order = np.argsort(is_empty, kind="stable")
        model = model.reordered(order)
        labels, leaves, view_labels = model.locate(samples, device, view_scores)
        first_labels[task.rows] = np.argsort(order)[run.first_labels]

    summaries = summarize_input(samples, labels, problem.used)
    checks = fit_warnings(model, samples, labels)
    return Fit(
        model=replace(model, summaries=summaries, leaves=leaves.astype(np.int32)),
        run=run,
        labels=labels,
        view_labels=view_labels,
        first_labels=first_labels,
        cluster_names=known.names(model.n_clusters),
        device=task.settings.device,
        n_clusters_scores=problem.n_clusters_scores,
        warnings=[*training.warnings, *problem.warnings, *run.warnings, *checks],
    )


def _with_blanks(fit: Fit, samples: Samples) -> Fit:
    """Put the samples that have no view back in their places, with the label -1."""
    assert fit.model.leaves is not None
    return replace(
        fit,
        model=replace(fit.model, leaves=with_blanks(fit.model.leaves, samples.blank)),
        labels=with_blanks(fit.labels, samples.blank),
        view_labels=with_blanks(fit.view_labels, samples.blank),
        first_labels=with_blanks(fit.first_labels, samples.blank),
        warnings=[*blank_warnings(samples), *fit.warnings],
    )


def _projection_warnings(params: Mapping[str, Any], task: TrainingTask) -> list[str]:
    """Give a warning for each custom network that an explicit ``projection_dim`` skips."""
    if not isinstance(params["projection_dim"], Integral):
        return []
    return [
        f"projection_dim={params['projection_dim']} does not apply to the autoencoder of view "
        f"{preprocessor.layout.name!r}, which gets every feature. To get principal components, "
        "make the factory a subclass of DenseAutoencoder; to compare networks, set "
        "projection_dim=None."
        for preprocessor, factory, is_used in zip(
            task.preprocessors, task.factories, task.problem.used, strict=True
        )
        if is_used and not (is_builtin(factory) or isinstance(factory, DenseAutoencoder))
    ]
