"""Whether clusters come back from other samples, and from other proportions of them."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from joblib import delayed
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.validation import check_is_fitted

from .._data import as_samples, sample_rows, take_samples
from .._runtime import counted, in_jobs, one_thread, seeded, usable_device
from .._sdmvc.estimator import get_model
from ..cluster._consensus import adjusted_jaccard
from ..cluster._lda import ShrinkageLDA
from ..cluster._reproducibility import jaccard_matrix
from ..preprocessing._components import Components
from ._fitted import last_step, model_for, read_samples, starts_from_labels

_MAX_SHARE_KEPT = 0.9  # of a small cluster: a few rows must still be left out, to be predicted
_BOUNDARY_ROWS = 3000  # the search for neighbours is quadratic in them
_NEIGHBORS = 10
# The weight of the heavier cluster. It moves a cut through the middle of a Gaussian past a third
# of the rows on one side, but hardly moves one between classes four standard deviations apart.
_ODDS = 6
# A boundary lies in a valley, however curved, if moving it cuts this many times as many edges.
_VALLEY_RATIO = 3


class TooFewSamples(ValueError):
    """Half of the samples could not fill the clusters."""


@dataclass(frozen=True, eq=False)
class Stability:
    """The result of :func:`cluster_stability`.

    Attributes
    ----------
    clusters : ndarray of shape (n_clusters,)
        Each cluster's stability, from 0 to 1; NaN for one without samples.
    samples : ndarray of shape (n_samples,)
        For each sample, the mean Jaccard index between its cluster and the one that a resample
        puts it in, but at most its cluster's stability. It is lower if the sample often leaves,
        and NaN if the sample has no view.
    labels : ndarray of shape (n_samples,)
        The clustering that was judged.
    """

    clusters: np.ndarray
    samples: np.ndarray
    labels: np.ndarray


def cluster_stability(
    estimator: Any,
    X: Any,
    *,
    n_resamples: int = 10,
    n_jobs: int | None = None,
    random_state: int | np.random.RandomState | None = None,
    verbose: int = 0,
) -> Stability:
    """Measure how well each cluster comes back from a fit to half of the samples.

    Each resample fits a clone to a random half, with a new seed, and labels all the samples. A
    cluster scores its mean Jaccard index with the most similar new cluster (Hennig 2007), rescaled
    so that random labels of the same sizes would score 0. Above 0.9 it is stable, and below 0.6 it
    dissolves.

    Two things differ from Hennig's method. A small cluster keeps up to nine tenths of its samples,
    so that it is not lost for its size alone. And since every half of a long cloud is cut in the
    same place, each cluster is also made to outweigh each of its neighbours in turn. If that moves
    their boundary, it scores no more than its Jaccard index after the move.

    If the model uses ``coords`` or a ``graph``, each half is labelled from its own neighbours.

    Parameters
    ----------
    estimator : SDMVCClustering, or a Pipeline that ends in one
        If it is fitted, its own clusters are judged; if not, those of a clone fitted to ``X``.
        It is not changed. The resamples get no ``known_labels``, and with ``n_clusters="auto"``
        they get the number that was chosen for all the samples.
    X : views
        The samples, in any form that the estimator takes.
    n_resamples : int, default=10
        The number of fits to a half.
    n_jobs : int or None, default=None
        How many of them joblib does at once. It does not change the result.
    random_state : int, RandomState or None, default=None
        The seed of the halves and of their fits.
    verbose : int, default=0
        From 1, show a progress bar.

    Returns
    -------
    Stability
        With ``clusters``, ``samples`` and ``labels``.
    """
    if isinstance(n_resamples, bool) or not isinstance(n_resamples, Integral) or n_resamples < 1:
        raise ValueError(f"n_resamples must be an integer from 1; got {n_resamples!r}.")
    rng = seeded(random_state)
    reference = _ensure_fitted(estimator, X, int(rng.integers(2**31)))
    predicted = reference.predict(X)
    rows = np.flatnonzero(predicted >= 0)
    labels, n_clusters = predicted[rows], last_step(reference).n_clusters_
    if len(labels) < 2 * n_clusters:
        raise TooFewSamples(
            f"Half of {len(labels)} samples cannot fill {n_clusters} clusters. Pass at least "
            f"{2 * n_clusters} samples, or ask for fewer clusters."
        )

    given = as_samples(X)
    present = np.ones((len(labels), 1)) if given is None else given.mask[rows]
    refit = _Refit(
        template=_seeking(n_clusters, estimator),
        encoders=get_model(last_step(reference)).lent_encoders(),
        is_smoothed=any(last_step(reference).smoothing_),
        n_samples=len(predicted),
    )
    jobs = (
        delayed(refit)(X, rows[_choose_half(labels, present, child)], int(child.integers(2**31)))
        for child in rng.spawn(n_resamples)
    )
    of_clusters, of_samples = np.zeros(n_clusters), np.where(predicted < 0, np.nan, 0)
    # Each job sets these too, but the first of joblib's threads to end would undo them for all.
    with one_thread(), warnings.catch_warnings(action="ignore"):
        is_on_disk = read_samples(reference, X).holds_open_files
        results = in_jobs(jobs, n_jobs, are_picklable=not is_on_disk)
        for found in counted(results, "resampling", n_resamples, "fit", verbose):
            jaccard = jaccard_matrix(labels, found[rows], n_clusters)
            of_clusters += jaccard.max(axis=1)
            of_samples[rows] += jaccard[labels, found[rows]]
        of_boundaries = _sampled_boundary_stability(reference, X, predicted, rng)
    of_clusters = np.minimum(of_clusters / n_resamples, of_boundaries)
    of_clusters[np.bincount(labels, minlength=n_clusters) == 0] = np.nan
    of_samples[rows] = np.minimum(of_samples[rows] / n_resamples, of_clusters[labels])
    return Stability(of_clusters, of_samples, predicted)


def _ensure_fitted(estimator: Any, X: Any, seed: int) -> Any:
    """Return the estimator if it is fitted, and otherwise a clone that is fitted to ``X``."""
    try:
        check_is_fitted(last_step(estimator))
    except NotFittedError:
        estimator = clone(estimator)
        unseeded = [name for name, value in _seed_parameters(estimator).items() if value is None]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        if last_step(estimator).random_state is None:  # a subclass may have no such parameter
            last_step(estimator).random_state = seed
        estimator.fit(X)
    return estimator


def _seeking(n_clusters: int, estimator: Any) -> Any:
    """Clone the estimator, with this number in place of "auto".

    Half of the samples often show too little for "auto" to find every cluster, however stable.
    """
    template = clone(estimator)
    step = last_step(template)
    if not hasattr(step.init, "fit_predict"):  # a clusterer decides the number itself
        step.n_clusters = n_clusters
    return template


def _seed_parameters(estimator: Any) -> dict[str, Any]:
    """Return every ``random_state`` parameter of the estimator and of its parts."""
    params = estimator.get_params()
    return {name: value for name, value in params.items() if name.split("__")[-1] == "random_state"}


def _choose_half(labels: np.ndarray, present: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw half of the rows, stratified by cluster and by the views that are present.

    Halved, a small cluster would be too small to find, however distinct. So it keeps as many rows
    as an average cluster does, if it has them to spare.
    """
    sizes = np.bincount(labels)[labels]
    mean_size = len(labels) / len(np.unique(labels))
    chances = np.clip(mean_size / 2 / sizes, 0.5, _MAX_SHARE_KEPT)
    order = np.lexsort([rng.random(len(labels)), labels, *present.T])
    n_taken = np.floor(rng.random() + np.cumsum(chances[order]))  # systematic sampling
    return np.sort(order[np.diff(n_taken, prepend=0) > 0])


@dataclass(frozen=True, eq=False)
class _Refit:
    """A job that fits a clone to some rows, and labels all the samples."""

    template: Any
    encoders: dict[str, Any]  # the first fit's, so that no text or photo is encoded again
    is_smoothed: bool
    n_samples: int

    def __call__(self, X: Any, rows: np.ndarray, seed: int) -> np.ndarray:
        estimator = clone(self.template)
        estimator.set_params(**dict.fromkeys(_seed_parameters(estimator), seed))
        # These are set as attributes, since a subclass need not have them as parameters.
        step = last_step(estimator)
        step.random_state, step.verbose = seed, 0
        step.device = usable_device(step.device)  # the model may come from a machine with a GPU
        step.pretrained = clone(self.encoders, safe=False)
        if starts_from_labels(step):
            step.init = take_samples(step.init, rows)

        # Any warnings would repeat those of the first fit.
        with one_thread(), warnings.catch_warnings(action="ignore"):
            estimator.fit(take_samples(X, rows))
            if not self.is_smoothed:
                return estimator.predict(X)
            # Smoothed together, the halves would show the chance patches that the first fit saw.
            labels = np.empty(self.n_samples, dtype=int)
            for half in rows, np.setdiff1d(np.arange(self.n_samples), rows):
                labels[half] = estimator.predict(take_samples(X, half))
            return labels


def _sampled_boundary_stability(
    estimator: Any, X: Any, labels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Call ``boundary_stability`` on the embedding of a sample of the rows that have a label."""
    samples, rows = read_samples(estimator, X), np.flatnonzero(labels >= 0)
    rows = rows[sample_rows(samples.mask[rows], _BOUNDARY_ROWS, rng, labels[rows])]
    model, device = model_for(estimator, samples)
    return boundary_stability(model.embed(samples[rows], device), labels[rows], model.n_clusters)


def boundary_stability(x: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Compute each cluster's adjusted Jaccard index with itself, after its weakest boundary moves.

    Resampling cannot expose a long cloud, which is cut in the middle every time. But that cut
    follows the weights of its two sides, and a cut in a valley does not. So each pair of clusters
    that touch is cut anew along its linear discriminant, with one of the two made heavier. The
    index is computed as for clusters of equal size, so that a small one is judged like any other.
    """
    stability = np.ones(n_clusters)
    scores = ShrinkageLDA(Components.of(x)).held_out_scores(labels, n_clusters)
    graph = sparse.csr_array(kneighbors_graph(x, min(_NEIGHBORS, len(x) - 1)))
    graph = graph + graph.T
    members = [np.flatnonzero(labels == cluster) for cluster in range(n_clusters)]
    touching = np.unique(labels[np.array(graph.nonzero())], axis=1).T
    for heavy, light in touching:
        if heavy == light:
            continue
        rows = np.concatenate([members[heavy], members[light]])
        is_heavy = labels[rows] == heavy
        discriminant = scores[rows, heavy] - scores[rows, light]
        before = _weighted_two_means(discriminant, is_heavy, 1)
        after = _weighted_two_means(discriminant, is_heavy, _ODDS)
        stays = is_heavy & (after | ~before)

        edges = graph[rows][:, rows]
        cut_before, cut_after = is_heavy @ edges @ ~is_heavy, stays @ edges @ ~stays
        if cut_after <= _VALLEY_RATIO * cut_before:
            share_kept = stays.sum(keepdims=True) / is_heavy.sum()
            jaccard = adjusted_jaccard(share_kept, np.ones(1), share_kept, 2)
            stability[[heavy, light]] = np.minimum(stability[[heavy, light]], jaccard)
    return stability


def _weighted_two_means(values: np.ndarray, is_heavy: np.ndarray, odds: float) -> np.ndarray:
    """Cut values in two by weighted k-means, and return which of them lie above the cut.

    The rows that are heavy together weigh ``odds`` times as much as the others together.
    """
    order = np.argsort(values)
    weights = np.where(is_heavy, odds / is_heavy.sum(), 1 / np.sum(~is_heavy))[order]
    centered = values[order] - np.average(values[order], weights=weights)
    weight_below, sum_below = np.cumsum(weights)[:-1], np.cumsum(weights * centered)[:-1]
    variance_between = sum_below**2 / (weight_below * (weights.sum() - weight_below))
    return values > values[order[variance_between.argmax()]]
