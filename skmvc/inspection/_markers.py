"""Marker features: those that set each cluster apart from the rest, or from another cluster."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data import Samples, align_labels
from ._features import DescribedView, FeatureGroup, describe_views, sum_features
from ._fitted import fitted_step, predict_samples, read_samples


def describe_clusters(
    model: Any,
    X: Any,
    *,
    labels: Any = None,
    reference: Any = None,
    max_features: int | None = 20,
) -> pd.DataFrame:
    """List the features that set each cluster apart, in their own names and units.

    Missing values and missing views are ignored. There are no p-values: the same data chose the
    clusters, so they would be small even for noise.

    Parameters
    ----------
    model : SDMVCClustering or Pipeline
        The fitted model. With a Pipeline, the features are those of ``X``, before any step.
    X : views
        The samples.
    labels : array-like of shape (n_samples,), optional
        The clusters to describe, as numbers or names, such as ``model.labels_at(20)``. Samples
        with -1 or a missing value are left out. A Series is aligned by sample id. By default, the
        model labels the samples.
    reference : int or str, optional
        Compare each other cluster with this one, rather than with all the rest. It is one of
        ``labels`` or, without those, the number or the name of one of the model's clusters.
    max_features : int or None, default=20
        For each cluster and view, list at most this many features that are higher inside the
        cluster than outside, and as many that are lower. With None, list all.

    Returns
    -------
    pandas.DataFrame
        Sorted by cluster, view and falling effect, with these columns:

        ``cluster``, ``view``
            The cluster's number, or its value in ``labels``, and the view's name.
        ``feature``
            A column's name or position; ``column=level`` for a category; ``column: word`` for text.
        ``type``
            ``"number"``, ``"count"``, ``"category"``, ``"word"``, ``"date"`` or ``"duration"``.
            Only raw counts, and views with ``scale="counts"``, have the type ``"count"``. Flags of
            0 and 1, and values that are normalised already, are numbers.
        ``effect``
            The mean inside the cluster less the mean outside, over the root of their mean variance
            (Cohen's d), kept within ±100. Counts are first brought to a common depth.
        ``mean_inside``, ``mean_outside``
            In the units of ``X``. Outside is the rest, or the ``reference``. For a level or word,
            the mean is the share of samples that have it. Dates are days since 1970, and durations
            are days. For counts, it is the geometric mean at a common depth,
            ``expm1(mean(log1p(x)))``, which is what the effect compares.
        ``nonzero_inside``, ``nonzero_outside``
            For counts, the share of values that are not zero; otherwise NaN.
    """
    is_integer = isinstance(max_features, Integral) and not isinstance(max_features, bool)
    if max_features is not None and not (is_integer and max_features >= 1):
        raise ValueError(f"max_features must be a positive integer or None; got {max_features!r}.")
    samples = read_samples(model, X)
    if labels is None:
        step = fitted_step(model)
        codes, clusters = predict_samples(model, samples), pd.RangeIndex(step.n_clusters_)
        names = step.cluster_names_.tolist()
    else:
        codes, clusters = _encode_labels(labels, samples)
        names = clusters.tolist()
    filled = np.unique(codes[codes >= 0]).tolist()
    if reference is not None:
        reference = _find_reference(reference, clusters.tolist(), names, filled)
        filled.remove(reference)

    views = find_markers(describe_views(model, X, samples), codes, len(clusters))
    rows = [
        row
        for cluster in filled
        for view in views
        for row in view.strongest(cluster, reference, max_features)
    ]
    table = pd.DataFrame(rows, columns=MarkerRow._fields).astype(MarkerRow.__annotations__)
    table["cluster"] = clusters[table["cluster"].to_numpy()]
    table["type"] = table["type"].replace("time of day", "duration")  # since midnight
    return table


def _encode_labels(labels: Any, samples: Samples) -> tuple[np.ndarray, pd.Index]:
    """Return each sample's position among the sorted distinct labels, or -1, and those labels."""
    values = pd.Series(align_labels("labels", labels, samples), dtype=object)
    codes, clusters = pd.factorize(values.where(values != -1), sort=True)
    return codes, pd.Index(clusters.tolist())


def _find_reference(reference: Any, clusters: list, names: list, filled: list[int]) -> int:
    """Return the position of the cluster that has this label, or else this name."""
    for known in clusters, names:
        if reference in known and known.index(reference) in filled:
            return known.index(reference)
    choices = [clusters[i] if names[i] is None else names[i] for i in filled]
    raise ValueError(f"reference must be a cluster with samples, in {choices}; got {reference!r}.")


class MarkerRow(NamedTuple):
    """One feature in one cluster: a row of ``describe_clusters``."""

    cluster: int
    view: str
    feature: str
    type: str
    effect: float
    mean_inside: float
    mean_outside: float
    nonzero_inside: float
    nonzero_outside: float


@dataclass(frozen=True, eq=False)
class ViewMarkers:
    """All the features of one view, summed by cluster. They are in the order of their groups."""

    described: DescribedView
    groups: list[FeatureGroup]

    @property
    def view_name(self) -> str:
        return self.described.view.name

    @property
    def feature_names(self) -> list[str]:
        return [name for group in self.groups for name in group.names]

    def effects(self, cluster: int, reference: int | None = None) -> np.ndarray:
        """Return each feature's Cohen's d; NaN if it has no values on one side."""
        return np.concatenate([g.sums.compare(cluster, reference).effects for g in self.groups])

    def strongest(self, cluster: int, reference: int | None, n: int | None) -> list[MarkerRow]:
        """Return the ``n`` highest positive effects and the ``n`` lowest negative ones, falling."""
        effects = self.effects(cluster, reference)
        higher, lower = np.flatnonzero(effects >= 0), np.flatnonzero(effects < 0)
        higher = higher[np.argsort(-effects[higher], kind="stable")][:n]
        lower = lower[np.argsort(effects[lower], kind="stable")][:n]

        names = self.feature_names
        types = [name for group in self.groups for name in group.types]
        means = np.hstack([group.means(cluster, reference) for group in self.groups])
        nonzero = np.hstack([group.nonzero_shares(cluster, reference) for group in self.groups])
        numbers = np.vstack([effects, means, nonzero])
        return [
            MarkerRow(cluster, self.view_name, names[j], types[j], *numbers[:, j].tolist())
            for j in np.concatenate([higher, lower[::-1]])
        ]


def find_markers(
    views: list[DescribedView], labels: np.ndarray, n_clusters: int
) -> list[ViewMarkers]:
    """Sum the features of each view by cluster. Views without any feature are left out."""
    markers = [ViewMarkers(view, list(sum_features(view, labels, n_clusters))) for view in views]
    return [view for view in markers if view.groups]


def markers_of_model(estimator: Any, X: Any) -> list[ViewMarkers]:
    """Call ``find_markers`` with the clusters that a fitted model predicts for ``X``."""
    samples = read_samples(estimator, X)
    labels, n_clusters = predict_samples(estimator, samples), fitted_step(estimator).n_clusters_
    return find_markers(describe_views(estimator, X, samples), labels, n_clusters)
