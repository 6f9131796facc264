"""The first label of every training row."""

from dataclasses import dataclass

import numpy as np

from .._cluster import Leaves, best_clustering, fine_groups, prevailing_source, smoothed_clustering
from .._data import Known
from .._matching import match_numbers
from .._settings import Settings
from .problem import Problem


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
