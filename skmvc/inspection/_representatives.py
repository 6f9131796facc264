"""The most typical samples of each cluster."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.metrics import euclidean_distances
from sklearn.utils import gen_batches

from .._data import Samples, View, sample_rows
from .._numerics.kmeans import group_means
from .._sdmvc.model.model import Model
from ._fitted import model_for, read_samples

_ROWS_FOR_MEANS = 20_000
_ROWS_AT_ONCE = 50_000
_DECIMALS = 9  # identical rows have scores that agree to this many decimals


def representatives(model: Any, X: Any, n: int = 5) -> pd.DataFrame:
    """List the most typical samples of each cluster.

    A typical sample is much nearer to its own cluster's mean than to any other, in the space of
    :meth:`~skmvc.SDMVCClustering.embed`. Missing values and missing views count against it, and
    copies of a sample come after all distinct ones.

    Parameters
    ----------
    model : SDMVCClustering or Pipeline
        The fitted model.
    X : views
        The samples, which the model labels.
    n : int, default=5
        How many to list for each cluster. A smaller cluster gives all of its samples.

    Returns
    -------
    pandas.DataFrame
        Sorted by cluster, with the most typical sample first. ``cluster`` is the cluster's number,
        and ``row`` the sample's position in ``X``. If the samples have ids, ``id`` holds them.
    """
    if isinstance(n, bool) or not isinstance(n, Integral) or n < 1:
        raise ValueError(f"n must be a positive integer; got {n!r}.")
    samples = read_samples(model, X)
    fitted, device = model_for(model, samples)
    labels = fitted.predict(samples, device)
    rows = np.concatenate(representative_rows(fitted, samples, labels, device, int(n)))
    ids = {} if samples.ids is None else {"id": samples.ids[rows]}
    return pd.DataFrame({"cluster": labels[rows], "row": rows, **ids})


def representative_rows(
    model: Model, samples: Samples, labels: np.ndarray, device: torch.device, n: int
) -> list[np.ndarray]:
    """Return, for each cluster, the rows of its ``n`` most typical samples, copies last."""
    rows = np.flatnonzero(labels >= 0)
    scores = np.zeros(len(labels))
    if len(rows):
        labelled = samples[rows]
        # An imputed value has no noise, so its sample would look more typical than it is.
        scores[rows] = _silhouettes(model, labelled, labels[rows], device)
        scores[rows] -= _missing_shares(model, labelled)
    scores = scores.round(_DECIMALS)
    chosen = []
    for cluster in range(model.n_clusters):
        own = np.flatnonzero(labels == cluster)
        own = own[np.argsort(-scores[own], kind="stable")]
        is_copy = np.diff(scores[own], prepend=np.inf) == 0
        chosen.append(own[np.argsort(is_copy, kind="stable")[:n]])
    return chosen


def _silhouettes(
    model: Model, samples: Samples, labels: np.ndarray, device: torch.device
) -> np.ndarray:
    """Compute the simplified silhouette (Hruschka et al. 2004), ``(b - a) / max(a, b)``.

    ``a`` is the distance to the mean of the sample's cluster, and ``b`` to the nearest other mean.
    A small ``a`` alone would favour faint samples, such as short texts, which are near every mean.
    """
    clusters, labels = np.unique(labels, return_inverse=True)
    subset = sample_rows(samples.mask, _ROWS_FOR_MEANS, np.random.default_rng(0), labels)
    means = group_means(model.embed(samples[subset], device), labels[subset], len(clusters))
    silhouettes = np.empty(len(labels))
    for rows in gen_batches(len(labels), _ROWS_AT_ONCE):
        distances = euclidean_distances(model.embed(samples[rows], device), means)
        own_cluster = np.arange(len(distances)), labels[rows]
        a = distances[own_cluster]
        # With one cluster, b is 1: the usual length of an embedded sample.
        distances[own_cluster] = np.inf if len(means) > 1 else 1
        b = distances.min(axis=1)
        silhouettes[rows] = (b - a) / np.maximum(np.maximum(a, b), np.finfo(float).tiny)
    return silhouettes


def _missing_shares(model: Model, samples: Samples) -> np.ndarray:
    """Compute the share of each sample's values that is missing, weighting views as the model."""
    pairs = zip(samples.views, model.views, strict=True)
    shares = [_missing_shares_in_view(view) for view, fitted in pairs if fitted.is_trained]
    return np.average(shares, axis=0, weights=model.weights)


def _missing_shares_in_view(view: View) -> np.ndarray:
    shares = np.ones(len(view))
    for rows, block in view.blocks():
        if sparse.issparse(block):
            is_missing = block != block  # true only of NaN
        else:
            is_missing = pd.isna(block).reshape(len(rows), -1)
        shares[rows] = np.ravel(is_missing.sum(axis=1)) / view.width
    return shares
