"""The most typical samples of each cluster."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.metrics import euclidean_distances

from .._data import Samples, View, sample_rows
from .._numerics.kmeans import group_means
from .._sdmvc.model.model import Model
from ._fitted import read_samples, ready_for

_ROWS_FOR_MEANS = 20_000
_ROWS_AT_ONCE = 50_000
_DECIMALS = 9  # identical rows have scores that agree to this many


def representatives(model: Any, X: Any, n: int = 5) -> Any:
    """List the most typical samples of each cluster.

    A typical sample is much nearer to its own cluster's mean than to any other, in the space of
    :meth:`~skmvc.SDMVCClustering.embed`. Gaps and missing views count against it, and copies of a
    sample come after all distinct ones.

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
        and ``row`` the sample's position in ``X``. If the samples have ids, so does ``id``.
    """
    if isinstance(n, bool) or not isinstance(n, Integral) or n < 1:
        raise ValueError(f"n must be a positive integer; got {n!r}.")
    samples = read_samples(model, X)
    fitted, device = ready_for(model, samples)
    labels = fitted.predict(samples, device)
    rows = np.concatenate(typical_rows(fitted, samples, labels, device, int(n)))
    ids = {} if samples.ids is None else {"id": samples.ids[rows]}
    return pd.DataFrame({"cluster": labels[rows], "row": rows, **ids})


def typical_rows(
    model: Model, samples: Samples, labels: np.ndarray, device: torch.device, n: int
) -> list[np.ndarray]:
    """For each cluster, the positions of at most ``n`` samples."""
    rows = np.flatnonzero(labels >= 0)
    scores = np.zeros(len(labels))
    if len(rows):
        scores[rows] = _typicality(model, samples[rows], labels[rows], device).round(_DECIMALS)
    chosen = []
    for cluster in range(model.n_clusters):
        own = np.flatnonzero(labels == cluster)
        own = own[np.argsort(-scores[own], kind="stable")]
        is_copy = np.diff(scores[own], prepend=np.inf) == 0
        chosen.append(own[np.argsort(is_copy, kind="stable")[:n]])
    return chosen


def _typicality(
    model: Model, samples: Samples, labels: np.ndarray, device: torch.device
) -> np.ndarray:
    """The simplified silhouette (Hruschka et al. 2004), less the share of absent values.

    Nearness alone would favour faint samples, such as short texts, which are near every mean. And
    filled-in values have no noise, so their samples look more typical than they are.
    """
    clusters, labels = np.unique(labels, return_inverse=True)
    few = sample_rows(samples.mask, _ROWS_FOR_MEANS, np.random.default_rng(0), labels)
    means = group_means(model.embed(samples[few], device), labels[few], len(clusters))
    scores = []
    for start in range(0, len(labels), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        distances = euclidean_distances(model.embed(samples[part], device), means)
        own = np.arange(len(distances)), labels[part]
        near = distances[own]
        distances[own] = np.inf if len(means) > 1 else 1  # the length of a usual sample
        far = distances.min(axis=1)
        scores.append((far - near) / np.maximum(np.maximum(near, far), np.finfo(float).tiny))
    used = [view for view, own in zip(samples.views, model.views, strict=True) if own.is_trained]
    absent = np.average([_gap_shares(view) for view in used], axis=0, weights=model.weights)
    return np.concatenate(scores) - absent


def _gap_shares(view: View) -> np.ndarray:
    shares = np.ones(len(view))
    for rows, block in view.blocks():
        gaps = block != block if sparse.issparse(block) else pd.isna(block).reshape(len(rows), -1)
        shares[rows] = np.ravel(gaps.sum(axis=1)) / view.width
    return shares
