"""What every restart shares: the training rows, their features, and the views worth training.

The first label of every training row.
"""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from .._data import Known, Samples
from .._numerics.matching import match_numbers
from .._settings import Settings
from ..cluster._consensus import best_clustering
from ..cluster._hierarchy import Leaves, fine_groups
from ..cluster._n_clusters import Choice, choose_n_clusters
from ..cluster._regions import best_silhouette, prevailing_source, smoothed_clustering
from ..cluster._view_weights import NamedView, ViewSelection, select_views
from ..preprocessing._components import Components
from ..preprocessing._kinds.base import Kind
from ..preprocessing._view_transform import Preprocessor
from .training.data import TrainingData
from .training.networks import Factory
from .training_set import TrainingSet


@dataclass(frozen=True, eq=False)
class Problem:
    preprocessors: list[Preprocessor]
    factories: list[Factory]
    selection: ViewSelection
    rows: np.ndarray  # the training rows among all samples
    batch: np.ndarray | None  # of those
    data: TrainingData  # the views that are used
    components: list[Components]  # the same views
    landmarks: np.ndarray  # the rows among the training rows that ``selection.space`` holds
    choice: Choice  # of the number of clusters

    @property
    def used(self) -> np.ndarray:
        return self.selection.weights > 0

    @property
    def weights(self) -> np.ndarray:
        """Of the views that are used, with a mean of 1."""
        return self.selection.weights[self.used] / self.selection.weights[self.used].mean()

    @property
    def used_views(self) -> list[tuple[Preprocessor, Factory]]:
        return [(self.preprocessors[v], self.factories[v]) for v in np.flatnonzero(self.used)]

    def landmark_components(self) -> list[Components]:
        return [scores.take(self.landmarks) for scores in self.components]


def prepare(
    samples: Samples,
    kinds: list[type[Kind]],
    n_clusters: int | None,
    known: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[Problem, Samples]:
    """Choose the training rows, fit their features, and build the graphs of the views that count.

    If ``n_clusters`` is None it is chosen first, and all else is as if it had been given.
    """
    training = TrainingSet.fit(samples, kinds, known, settings, rng)
    landmarks, preprocessors = training.landmarks(n_clusters or 1, rng), training.preprocessors
    few = training.take(landmarks)
    named = [few.named_view(v, rng) for v in range(len(kinds))]
    choice = _choose(named, preprocessors, n_clusters, known.max() + 1, settings, deepcopy(rng))
    selection = select_views(named, choice.n_clusters, settings, rng)

    used = np.flatnonzero(selection.weights).tolist()
    kept = np.flatnonzero(np.any([training.components[v].present for v in used], axis=0))
    training = training.take(kept)
    data = TrainingData([*map(training.source, used)], settings.device, settings.cuda_optimizations)
    problem = Problem(
        preprocessors=preprocessors,
        factories=training.factories,
        selection=replace(selection, warnings=training.warnings + selection.warnings),
        rows=training.rows,
        batch=training.batch,
        data=data,
        components=[training.components[v] for v in used],
        landmarks=np.searchsorted(kept, landmarks[selection.rows]),
        choice=choice,
    )
    return problem, training.samples


def _choose(
    views: list[NamedView],
    preprocessors: list[Preprocessor],
    given: int | None,
    n_known: int,
    settings: Settings,
    rng: np.random.Generator,
) -> Choice:
    """The number of clusters. Each class that the user has labelled gets one."""
    if given or settings.start == "labels":
        return Choice(given or int(n_known), {})
    selection = select_views(views, None, settings, rng)
    choice = choose_n_clusters(selection, rng)
    source = prevailing_source(preprocessors, selection)
    if source and choice.n_clusters > 2:
        choice = best_silhouette(selection.space, source, choice.n_clusters, settings, rng)
    return replace(choice, n_clusters=max(choice.n_clusters, int(n_known)))


@dataclass(frozen=True, eq=False)
class Start:
    n_clusters: int
    labels: np.ndarray | None  # None if the pretrained networks are to give them
    known: np.ndarray  # the labels that stay, or -1
    groups: np.ndarray  # of the landmarks, finer than the clusters
    consensus: np.ndarray  # how far the candidates agree on each landmark; 1 if there were none


def find_start(
    problem: Problem,
    known: Known,
    settings: Settings,
    rng: np.random.Generator,
) -> Start:
    """Cluster the landmarks, and give every other training row the label of its likeliest group."""
    space, landmarks = problem.selection.space, problem.landmarks
    k = problem.choice.n_clusters
    given, consensus = known.labels(k)[problem.rows], np.ones(len(landmarks))
    if settings.start != "consensus":
        first = given if known.classes else None
        return Start(k, first, np.full_like(given, -1), fine_groups(space, k, rng), consensus)

    steering = given[landmarks] if given[landmarks].max() >= 0 else None
    if source := prevailing_source(problem.preprocessors, problem.selection):
        found = smoothed_clustering(space, source, k, steering, settings.kmeans_restarts, rng)
    else:
        found, consensus = best_clustering(space, k, steering, settings.kmeans_restarts, rng)
    if steering is not None:
        found = np.where(steering < 0, match_numbers(found, steering, k), steering)
    labels, groups = np.empty(len(given), dtype=int), fine_groups(space, k, rng)
    if len(landmarks) < len(labels):
        leaves = Leaves.fit(problem.landmark_components(), problem.weights, groups, found)
        labels = leaves.clusters[leaves.likeliest(problem.components)]
    labels[landmarks] = found
    return Start(k, np.where(given < 0, labels, given), given, groups, consensus)
