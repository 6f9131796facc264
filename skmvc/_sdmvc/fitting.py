"""One fit from start to end.

The choice among a fit's ``n_init`` runs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from joblib import delayed

from .._data import FitInput, Known, Samples, blank_warnings, with_blanks
from .._progress import stage
from .._runtime import in_jobs, inference_device, isolated, one_thread
from .._settings import Settings
from ..preprocessing._concatenation import Embedding
from ..preprocessing._kinds.choice import choose_kinds, reconcile_units, without_empty_counts
from ..preprocessing._pretrained.choice import choose_encoders
from ..preprocessing._pretrained.encoder import EncodingOptions, encode_views
from .fit_warnings import fit_warnings
from .model.model import Model, view_scores
from .model.shift import summarize_input
from .problem import Problem, prepare
from .run import Run, run_once
from .training.monitor import Callback, Round

Train = Callable[[int, np.random.Generator], Run]  # given the number of the restart


@dataclass(frozen=True, eq=False)
class Fit:
    """The model, and what the fit found out about the samples it was given."""

    model: Model
    labels: np.ndarray
    view_labels: np.ndarray
    first_labels: np.ndarray  # -1 for samples that were not trained on
    run: Run
    n_clusters_scores: dict[int, float]
    warnings: Sequence[str | Warning] = ()

    def among(self, blank: np.ndarray) -> Self:
        """With the samples that have no view back in their places."""
        assert self.model.leaves is not None
        parts = self.model.leaves, self.labels, self.view_labels, self.first_labels
        leaves, labels, view_labels, first_labels = (with_blanks(part, blank) for part in parts)
        model = replace(self.model, leaves=leaves)
        return replace(
            self, model=model, labels=labels, view_labels=view_labels, first_labels=first_labels
        )


def fit_model(
    given: FitInput,
    n_clusters: int | None,
    known: Known,
    settings: Settings,
    seeds: np.ndarray,
    n_jobs: int | None,
    callback: Callable[[Round], Any] | None,
) -> Fit:
    """Prepare the views once, train once for each seed, and label every sample by the best run."""
    streams = [np.random.default_rng(seed).spawn(2) for seed in seeds]
    encoders = choose_encoders(given.samples, settings.pretrained, settings.scale)
    samples = encode_views(given.samples, encoders, EncodingOptions.of(settings, settings.device))
    samples, blank = samples.without_blanks(), samples.blank
    known = replace(known, codes=known.codes[~blank])
    with isolated(settings.device), one_thread("blas"):
        with stage("preparing the views", settings):
            kinds, close_calls = choose_kinds(samples, settings.scale)
            kinds, mixed_units = reconcile_units(samples, kinds, settings.scale)
            samples, empty = without_empty_counts(samples, kinds)
            problem, samples = prepare(
                samples, kinds, n_clusters, known.codes, settings, streams[0][0]
            )
        watcher = None
        if callback is not None:  # in this process, where its side effects are wanted
            positions = np.flatnonzero(~blank)[problem.rows]
            watcher = Callback(callback, positions, samples.mask[problem.rows], problem.used)
            n_jobs = 1
        once = partial(run_once, problem, known, settings, len(seeds) > 1, watcher)
        run = best_run(once, [rng for _, rng in streams], n_jobs)
        with stage("labelling", settings):
            fit = _label_samples(run, problem, samples, bool(known.classes), settings)
        warnings: list[str | Warning] = [*blank_warnings(given.samples), *close_calls, *mixed_units]
        warnings += empty + problem.selection.warnings + run.warnings
        preprocessors = [view.preprocessor for view in fit.model.views]
        landmarks = problem.rows[problem.landmarks]
        warnings += fit_warnings(samples, fit.labels, preprocessors, problem.selection, landmarks)
        # Not the estimated weights, which depend on the number of clusters.
        weights = np.ones(len(kinds)) if settings.view_weights is None else settings.view_weights
        embedding = Embedding.fit(problem.components, weights[problem.used])
    model = replace(fit.model.with_encoders(encoders), groups=given.groups, embedding=embedding)
    return replace(fit, model=model, warnings=warnings).among(blank)


def _label_samples(
    run: Run, problem: Problem, samples: Samples, keeps_numbers: bool, settings: Settings
) -> Fit:
    """Empty clusters move last, unless the user's labels have fixed the numbers."""
    model, device = run.model.with_batches_of(samples), inference_device(settings.device)
    found = model.locate(samples, device, view_scores)
    is_empty = (np.bincount(found[0], minlength=model.n_clusters) == 0) & (not keeps_numbers)
    order = np.argsort(is_empty, kind="stable")
    if is_empty.any():
        model = model.reordered(order)
        found = model.locate(samples, device, view_scores)
    first_labels = np.full(len(samples), -1)
    first_labels[problem.rows] = np.argsort(order)[run.first_labels]
    labels, leaves, view_labels = found
    summaries = summarize_input(samples, labels, problem.used)
    model = replace(model, summaries=summaries, leaves=leaves.astype(np.int32))
    return Fit(model, labels, view_labels, first_labels, run, problem.choice.scores)


def best_run(train: Train, rngs: list[np.random.Generator], n_jobs: int | None) -> Run:
    """Train once with each generator, and keep the run that scores best without labels."""
    if len(rngs) == 1:
        return train(0, rngs[0])
    with one_thread():  # here too, or the first of joblib's threads to end would lift the limit
        runs = in_jobs((delayed(_on_one_thread)(train, *run) for run in enumerate(rngs)), n_jobs)
        return max(runs, key=lambda run: run.score)


def _on_one_thread(train: Train, restart: int, rng: np.random.Generator) -> Run:
    """Sums depend on how they are split among threads, which would tie results to ``n_jobs``."""
    with one_thread():
        return train(restart, rng)
