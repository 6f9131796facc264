"""Whether clusters come back from other samples, and from other proportions of them."""

import warnings
from dataclasses import dataclass
from functools import partial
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
from .._numerics.matching import contingency
from .._runtime import counted, in_jobs, one_thread, seeded
from .._sdmvc.estimator import get_model
from ..cluster._consensus import adjusted_jaccard
from ..cluster._lda import ShrinkageLDA
from ..preprocessing._components import Components
from ._fitted import last_step, read_samples, ready_for

_MOST_KEPT = 0.9  # of a small cluster: a few rows must still be left out, to be predicted
_BOUNDARY_ROWS = 3000  # the search for neighbours is quadratic in them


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
        It is not changed. The resamples get no ``known_labels``.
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
    reference = _fitted(estimator, X, int(rng.integers(2**31)))
    predicted = reference.predict(X)
    rows = np.flatnonzero(predicted >= 0)
    labels = predicted[rows]
    n_clusters = last_step(reference).n_clusters_
    if len(labels) < 2 * n_clusters:
        raise ValueError(
            f"Half of {len(labels)} samples cannot fill {n_clusters} clusters. Pass at least "
            f"{2 * n_clusters} samples, or ask for fewer clusters."
        )

    given = as_samples(X)
    present = np.ones((len(labels), 1)) if given is None else given.mask[rows]
    template = clone(estimator)
    last_step(template).pretrained = get_model(last_step(reference)).lent_encoders()
    clusters, samples = np.zeros(n_clusters), np.where(predicted < 0, np.nan, 0)
    # Here too, or the first of joblib's threads to end would undo both for the others.
    with one_thread(), warnings.catch_warnings(action="ignore"):
        halves = ((rows[_half(labels, present, child)], child) for child in rng.spawn(n_resamples))
        refit = partial(
            _refit, n_samples=len(predicted), is_smoothed=any(last_step(reference).smoothing_)
        )
        refits = (delayed(refit)(template, X, half, int(r.integers(2**31))) for half, r in halves)
        for found in counted(in_jobs(refits, n_jobs), "resampling", n_resamples, "fit", verbose):
            jaccard = _jaccard(labels, found[rows], n_clusters)
            clusters += jaccard.max(axis=1)
            samples[rows] += jaccard[labels, found[rows]]
        clusters = np.minimum(clusters / n_resamples, _boundaries(reference, X, predicted, rng))
    clusters[np.bincount(labels, minlength=n_clusters) == 0] = np.nan
    samples[rows] = np.minimum(samples[rows] / n_resamples, clusters[labels])
    return Stability(clusters, samples, predicted)


def _fitted(estimator: Any, X: Any, seed: int) -> Any:
    try:
        check_is_fitted(last_step(estimator))
    except NotFittedError:
        estimator = clone(estimator)
        unseeded = [key for key, value in _seeds(estimator).items() if value is None]
        return estimator.set_params(**dict.fromkeys(unseeded, seed)).fit(X)
    return estimator


def _seeds(estimator: Any) -> dict[str, Any]:
    params = estimator.get_params()
    return {key: value for key, value in params.items() if key.split("__")[-1] == "random_state"}


def _half(labels: np.ndarray, present: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half of each cluster's rows with each set of views, so that no rare one is lost.

    Halved, a small cluster would be too small to find, however distinct. So it keeps as many rows
    as an average cluster does, if it has them to spare.
    """
    sizes = np.bincount(labels)[labels]
    shares = np.clip(len(labels) / len(np.unique(labels)) / 2 / sizes, 0.5, _MOST_KEPT)
    order = np.lexsort([rng.random(len(labels)), labels, *present.T])
    taken = np.floor(rng.random() + np.cumsum(shares[order]))  # systematic sampling
    return np.sort(order[np.diff(taken, prepend=0) > 0])


def _refit(
    template: Any, X: Any, rows: np.ndarray, seed: int, n_samples: int, is_smoothed: bool
) -> np.ndarray:
    """The labels of all samples, from a fit to some. Its warnings would repeat the first fit's."""
    estimator = clone(template).set_params(**dict.fromkeys(_seeds(template), seed))
    last = last_step(estimator).set_params(verbose=0)
    if not isinstance(last.init, str):
        last.set_params(init=take_samples(last.init, rows))
    with one_thread(), warnings.catch_warnings(action="ignore"):
        estimator.fit(take_samples(X, rows))
        if not is_smoothed:
            return estimator.predict(X)
        # Smoothed together, the halves would show the same chance patches as the reference saw.
        found = np.empty(n_samples, dtype=int)
        for half in rows, np.setdiff1d(np.arange(n_samples), rows):
            found[half] = estimator.predict(take_samples(X, half))
        return found


def _jaccard(labels: np.ndarray, found: np.ndarray, n_clusters: int) -> np.ndarray:
    """Of shape (n_clusters, n_found)."""
    shared = contingency(labels, found, n_clusters, found.max() + 1)
    sizes = shared.sum(axis=1, keepdims=True), shared.sum(axis=0)
    return adjusted_jaccard(shared, *sizes, len(labels))


def _boundaries(reference: Any, X: Any, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How well each cluster's boundaries stay, among a sample of the rows that have ``labels``."""
    samples, rows = read_samples(reference, X), np.flatnonzero(labels >= 0)
    rows = rows[sample_rows(samples.mask[rows], _BOUNDARY_ROWS, rng, labels[rows])]
    model, device = ready_for(reference, samples)
    return boundary_stability(model.embed(samples[rows], device), labels[rows], model.n_clusters)


_ODDS = 6  # moves over a third of a Gaussian's half, and few of a class four deviations away
_NEIGHBORS = 10
_GAP = 3  # a cut in a gap, however curved, severs this many times fewer edges than a moved one


def boundary_stability(x: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each cluster's adjusted Jaccard index with itself, after its weakest boundary has moved.

    Each pair that touches is cut anew along its discriminant, with one of them made the heavier.
    The index is that of two clusters of equal size, so that a small one is judged like any other.
    """
    found = np.ones(n_clusters)
    scores = ShrinkageLDA(Components.of(x)).held_out_scores(labels, n_clusters)
    graph = sparse.csr_array(kneighbors_graph(x, min(_NEIGHBORS, len(x) - 1)))
    graph = graph + graph.T
    members = [np.flatnonzero(labels == cluster) for cluster in range(n_clusters)]
    starts, ends = labels[np.array(graph.nonzero())]
    for a, b in np.unique([starts, ends], axis=1).T:
        if a == b:
            continue
        rows = np.r_[members[a], members[b]]
        is_own = labels[rows] == a
        heights = scores[rows, a] - scores[rows, b]
        before, after = (_weighted_cut(heights, is_own, odds) for odds in (1, _ODDS))
        stays = is_own & (after | ~before)
        edges = graph[rows][:, rows]
        if stays @ edges @ ~stays <= _GAP * (is_own @ edges @ ~is_own):
            kept = stays.sum(keepdims=True) / is_own.sum()
            found[[a, b]] = np.minimum(found[[a, b]], adjusted_jaccard(kept, np.ones(1), kept, 2))
    return found


def _weighted_cut(heights: np.ndarray, is_heavy: np.ndarray, odds: float) -> np.ndarray:
    """The upper side of the best two-means on a line. The heavy rows have these ``odds``."""
    order = np.argsort(heights)
    weights = np.where(is_heavy, odds / is_heavy.sum(), 1 / np.sum(~is_heavy))[order]
    centered = heights[order] - np.average(heights[order], weights=weights)
    below, moments = np.cumsum(weights)[:-1], np.cumsum(weights * centered)[:-1]
    between = moments**2 / (below * (weights.sum() - below))
    return heights > heights[order[between.argmax()]]
