"""``ConsensusClustering``, the second of the three stages of a default fit."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._data import (
    NO_LABEL,
    Layout,
    Samples,
    accepts_sparse,
    blank_warnings,
    check_trainable,
    sample_rows,
    with_blanks,
)
from .._inputs import input_attributes, read_fit_input, read_new_input, set_fitted
from .._parameters import (
    AUTO,
    COMMON_RULES,
    NON_NEGATIVE,
    Rule,
    Rules,
    check_parameter,
    check_parameters,
    entries_by_key,
    integer,
    per_view,
)
from .._runtime import one_thread, seeded, warn
from ..preprocessing._components import Components
from ..preprocessing._dithering import Dithering
from ..preprocessing._kinds.unscaled import Unscaled
from ..preprocessing._prepared import PreparedView
from ..preprocessing._view_transform import N_COMPONENTS, Preprocessor, fit_preprocessor
from ._hierarchy import Leaves
from ._lda import ShrinkageLDA, with_intercept
from ._problem import KMEANS_RESTARTS, ClusteringProblem
from ._scores import SCORED_ROWS, predictability

# In predictions, a view that was left out decides only for the samples that have no other.
_LAST_RESORT_WEIGHT = 1e-6

CLUSTERING_RULES: Rules = COMMON_RULES | {
    "n_clusters": [AUTO, integer(1)],
    "view_weights": [
        AUTO,
        Rule("a dict by view name", lambda x: isinstance(x, Mapping)),
        Rule("a list with a weight for each view", lambda x: np.ndim(x) == 1 and len(x) > 0),
    ],
}


class ConsensusClustering(ClusterMixin, BaseEstimator):
    """Cluster numeric views by a vote among the best of several clustering methods.

    The views are weighted, and their neighbour graphs are combined. Graph partitioning, k-means and
    Gaussian mixtures then each propose candidates, which are scored without labels. See
    :doc:`/method`. No network is trained.

    The values are taken as they are, so distances within each view should be meaningful. Put a
    :class:`~skmvc.preprocessing.ViewPreprocessor` before this estimator for raw data, or to use
    ``batch``, ``coords`` and ``graph``. Those two together are the default start of
    :class:`~skmvc.SDMVCClustering`.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. With ``"auto"`` it is estimated, and may be 1.
    views : list, dict, "prefix" or None, default=None
        How to cut one matrix or DataFrame into views, as in :class:`~skmvc.SDMVCClustering`.
    view_weights : "auto", list or dict, default="auto"
        How much each view counts; 0 leaves it out, and a view that a dict omits has 1. With
        ``"auto"``, the weights are estimated, and a view that shows no clusters is left out.
    random_state : int, RandomState or None, default=None
        The seed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each sample's cluster; -1 for one that has no view.
    n_clusters_ : int
        The number of clusters.
    view_weights_ : ndarray of shape (n_views,)
        The weights that were used, as shares that sum to 1.
    linkage_ : ndarray of shape (n_leaves - 1, 4)
        A SciPy linkage over small groups of samples, in which the clusters are one level.
    view_names_ : list of str
        The views' names.
    n_features_in_ : int
        The number of features in ``X``, over all views.
    feature_names_in_ : ndarray of shape (``n_features_in_``,)
        Their names, if they all had one.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skmvc.cluster import ConsensusClustering
    >>> from skmvc.metrics import clustering_accuracy
    >>> X, y = make_blobs(200, n_features=12, centers=3, random_state=0)
    >>> labels = ConsensusClustering(3, random_state=0).fit_predict([X[:, :8], X[:, 8:]])
    >>> clustering_accuracy(y, labels)
    1.0
    """

    _layouts: list[Layout]
    _groups: dict[str, np.ndarray] | None
    _projections: list[Preprocessor | None]  # None for a view that came as components
    _classifier: Leaves
    _view_classifiers: list[np.ndarray]  # for score: (n_components + 1, n_clusters) each
    view_weights_: np.ndarray

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        views: Any = None,
        view_weights: Any = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.views = views
        self.view_weights = view_weights
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the samples.

        Parameters
        ----------
        X : views
            The samples, with numbers in every view. They may have missing values and views.
        y : ignored
            It never takes part in fitting, so a search can use it to score.

        Returns
        -------
        self
            Fitted.
        """
        check_parameters(self, CLUSTERING_RULES)
        given = read_fit_input(self, X)
        check_trainable(given.samples, self._given_n_clusters or 1)
        samples = given.samples.without_blanks()
        rng = seeded(self.random_state)
        with one_thread("blas"):
            projections, views = _as_prepared(samples, rng)
            problem = self._build_problem(views, np.full(len(samples), NO_LABEL))
            found = problem.cluster(np.full(len(problem.rows), NO_LABEL)).labels
            communities = problem.fine_communities(rng)
            components = [view.components for view in views]
            classifier = _fit_classifier(problem, components, found, communities)
            labels = classifier.predict(components)
            labels[problem.rows] = found
            view_classifiers = [
                ShrinkageLDA(view).linear_map(labels, problem.n_clusters) for view in components
            ]
            linkage = problem.grow_tree(found, communities).linkage

        for warning in [*blank_warnings(given.samples), *problem.warnings]:
            warn(warning, stacklevel=2)
        fitted = {
            "labels_": with_blanks(labels, given.samples.blank),
            "n_clusters_": problem.n_clusters,
            "view_weights_": problem.view_weights / problem.view_weights.sum(),
            "linkage_": linkage,
            "_layouts": list(map(Layout.of, samples.views)),
            "_groups": given.groups,
            "_projections": projections,
            "_classifier": classifier,
            "_view_classifiers": view_classifiers,
        }
        set_fitted(self, input_attributes(given) | fitted)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Label samples by a piecewise linear classifier that was fitted to ``labels_``.

        On the samples of the fit, it may differ from ``labels_`` for a few that lie on a boundary.

        Parameters
        ----------
        X : views
            The samples, with any of the views seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            The clusters; -1 for a sample that has no view.
        """
        samples = self._read(X)
        labels = self._classifier.predict(self._components(samples))
        return np.where(samples.blank, NO_LABEL, labels)

    def score(self, X: Any, y: Any = None) -> float:
        """Score the clustering without labels, as :meth:`skmvc.SDMVCClustering.score` does.

        Parameters
        ----------
        X : views
            The samples. At most 5,000 of them are used.
        y : ignored
            To score against labels, see :mod:`skmvc.metrics`.

        Returns
        -------
        float
            From 0 to 1; higher is better.
        """
        samples = self._read(X).without_blanks()
        if not len(samples):
            return 0.0
        samples = samples[sample_rows(samples.mask, SCORED_ROWS, np.random.default_rng(0))]
        components = self._components(samples)
        labels = self._classifier.predict(components)
        pairs = zip(components, self._view_classifiers, strict=True)
        scores = np.stack([with_intercept(view) @ linear for view, linear in pairs])
        is_estimated = isinstance(self.view_weights, str)
        weights = self.view_weights_ if is_estimated else np.ones(len(components))
        return predictability(scores, samples.mask.T, weights, labels, samples.batch)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = accepts_sparse(self.views)
        return tags

    @property
    def _given_n_clusters(self) -> int | None:
        return None if self.n_clusters == "auto" else int(self.n_clusters)

    def _build_problem(
        self,
        views: list[PreparedView],
        strata: np.ndarray,
        *,
        min_clusters: int = 1,
        restarts: int = KMEANS_RESTARTS,
    ) -> ClusteringProblem:
        """Do the first half of ``fit``, which is the same for every restart.

        ``SDMVCClustering`` calls this, and gives the keyword arguments.
        """
        return ClusteringProblem.build(
            views,
            self._given_n_clusters,
            read_view_weights(self.view_weights, [view.name for view in views]),
            seeded(self.random_state),
            strata=strata,
            min_clusters=min_clusters,
            restarts=restarts,
        )

    def _read(self, X: Any) -> Samples:
        check_is_fitted(self)
        return read_new_input(self, X, self._layouts, self._groups)

    def _components(self, samples: Samples) -> list[Components]:
        components = []
        for projection, layout, view in zip(
            self._projections, self._layouts, samples.views, strict=True
        ):
            if projection is not None:
                components.append(projection.project(view, np.float64))
            else:
                x = view.read() if view.present.any() else np.empty((0, *layout.shape))
                components.append(Components(np.asarray(x, np.float64), view.present))
        return components


def read_view_weights(view_weights: Any, names: list[str]) -> np.ndarray | None:
    """Give a weight for each view, of at most 1, or None for "auto"."""
    if isinstance(view_weights, str):
        return None
    if isinstance(view_weights, pd.Series) and view_weights.index.dtype.kind == "O":
        view_weights = view_weights.to_dict()
    if isinstance(view_weights, Mapping):
        by_name = entries_by_key(view_weights)
        unknown = [name for name in by_name if name not in names]
        if unknown:
            raise ValueError(
                f"view_weights names {unknown}, but the views are {names}. Use those names, or "
                "give a list in their order."
            )
        weights = [by_name.get(name, 1) for name in names]
    else:
        weights = per_view("view_weights", np.asarray(view_weights, dtype=object).tolist(), names)
    for weight in weights:
        check_parameter("view_weights", weight, [NON_NEGATIVE])
    if not any(weights):
        raise ValueError("view_weights are all 0. Give at least one view a positive weight.")
    return np.array(weights, dtype=float) / max(weights)  # large weights would overflow float32


def _as_prepared(
    samples: Samples, rng: np.random.Generator
) -> tuple[list[Preprocessor | None], list[PreparedView]]:
    """Take the views of a ``ViewPreprocessor`` as they are, and project any others, unscaled."""
    projections: list[Preprocessor | None] = []
    views = []
    for view in samples.views:
        if view.types:
            raise ValueError(
                f"View {view.name!r} has columns that are not numbers. Put a ViewPreprocessor "
                "before ConsensusClustering in a pipeline."
            )
        projection, prepared = None, PreparedView.from_view(view)
        if prepared is None:
            projection, components = fit_preprocessor(view, None, Unscaled, N_COMPONENTS, rng)
            dithering = Dithering.fit(projection.projector, view)
            prepared = PreparedView(view.name, components, components, view.width, dithering)
        projections.append(projection)
        views.append(prepared)
    return projections, views


def _fit_classifier(
    problem: ClusteringProblem,
    components: list[Components],
    labels: np.ndarray,
    communities: np.ndarray,
) -> Leaves:
    """Fit a classifier on all views, from the ``labels`` of the problem's rows."""
    landmarks = [view.take(problem.rows[problem.landmarks]) for view in components]
    weights = np.maximum(problem.view_weights, _LAST_RESORT_WEIGHT * problem.view_weights.max())
    return Leaves.fit(landmarks, weights, communities, labels[problem.landmarks])
