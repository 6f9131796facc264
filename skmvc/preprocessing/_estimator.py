"""``ViewPreprocessor``, the first of the three stages of a default fit."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._data import NO_LABEL, Samples, View, Views, accepts_sparse, check_trainable, wrap
from .._inputs import input_attributes, read_fit_input, read_new_input, set_fitted
from .._parameters import (
    AUTO,
    BOOLEAN,
    COMMON_RULES,
    NONE,
    PER_VIEW,
    Rule,
    Rules,
    check_limits,
    check_parameter,
    check_parameters,
    integer,
    option,
    per_view,
)
from .._runtime import Message, isolated, one_thread, seeded, warn
from ._batches.checks import small_batch_warnings
from ._components import Components
from ._concatenation import Concatenation, ViewsOrMatrixMixin
from ._kinds.choice import KINDS, without_empty_counts
from ._prepared import PreparedView
from ._pretrained.encoder import EncodingOptions, encode_views
from ._spatial.neighbor_means import with_neighbors
from ._training_set import TrainingSet
from ._view_transform import N_COMPONENTS, Preprocessor

MAX_SAMPLES = 30_000  # the default number of training rows
# A principal component takes many rows to estimate, and the upper bound keeps the networks small.
_ROWS_PER_COMPONENT = 20
_MAX_COMPONENTS = 128

_SCALE = [AUTO, *map(option, KINDS)]
PREPROCESSING_RULES: Rules = COMMON_RULES | {
    "scale": [*_SCALE, PER_VIEW],
    "projection_dim": [AUTO, NONE, integer(1)],
    "pretrained": [BOOLEAN, Rule("a dict from views to models", lambda x: isinstance(x, Mapping))],
    "memory": [
        NONE,
        Rule("a folder", lambda x: isinstance(x, str | os.PathLike) and x != ""),
        Rule("a joblib.Memory", lambda x: hasattr(x, "cache") and hasattr(x, "location")),
    ],
}
PREPROCESSING_LIMITS = {"projection_dim": 100_000}


class ViewPreprocessor(
    ViewsOrMatrixMixin,
    TransformerMixin,
    BaseEstimator,
    auto_wrap_output_keys=None,  # type: ignore[call-arg]
):
    """Turn raw views into principal components in which distances are meaningful.

    Each view is scaled as suits its kind (counts, text, a table, images and so on), its missing
    values are imputed, and it is projected by PCA. If ``X`` has batches, their effect is removed.
    If it has ``coords`` or a ``graph``, each sample is smoothed with its neighbours. This is the
    first stage of :class:`~skmvc.SDMVCClustering`, which has the same parameters.

    The preprocessing is fitted to at most 30,000 samples.

    Parameters
    ----------
    views : list, dict, "prefix" or None, default=None
        How to cut one matrix or DataFrame into views, as in :class:`~skmvc.SDMVCClustering`.
    scale : str, None, list or dict, default="auto"
        The kind of all views, or of each, which decides how they are scaled. ``"auto"`` recognises
        it from the values, and None leaves the values alone. See :doc:`/preprocessing`.
    projection_dim : int, "auto" or None, default="auto"
        The most principal components to keep of a view. ``"auto"`` is ``n_samples / 20``, kept from
        64 to 128. With None, the result has every scaled feature.
    pretrained : bool or dict, default=False
        Which texts and photos go through a pretrained encoder. See :ref:`pretrained`.
    memory : str, path, joblib.Memory or None, default=None
        A folder in which each sample's encoding is kept between fits.
    concatenate : bool, default=False
        With False, the result is a :class:`~skmvc.Views`, in which missing views stay missing. With
        True, it is one matrix without missing values, which any scikit-learn estimator accepts.
        All views have the same total variance in it, and a missing view is predicted from the
        others.
    random_state : int, RandomState or None, default=None
        The seed.

    Attributes
    ----------
    view_names_ : list of str
        The views' names.
    view_kinds_ : list
        The kind that each view was taken for, as ``scale`` names it.
    n_features_in_ : int
        The number of features in ``X``, over all views.
    feature_names_in_ : ndarray of shape (``n_features_in_``,)
        Their names, if they all had one.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.pipeline import make_pipeline
    >>> from skmvc.datasets import load_digit_views
    >>> from skmvc.preprocessing import ViewPreprocessor
    >>> views, _ = load_digit_views()
    >>> baseline = make_pipeline(ViewPreprocessor(concatenate=True), KMeans(10))
    >>> baseline.fit_predict(views).shape
    (1797,)
    """

    _preprocessors: list[Preprocessor]
    _groups: dict[str, np.ndarray] | None
    _templates: list[PreparedView]  # without any rows
    view_names_: list[str]
    _means: list[Any]
    _concatenation: Concatenation | None

    def __init__(
        self,
        *,
        views: Any = None,
        scale: Any = "auto",
        projection_dim: int | str | None = "auto",
        pretrained: Any = False,
        memory: Any = None,
        concatenate: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.views = views
        self.scale = scale
        self.projection_dim = projection_dim
        self.pretrained = pretrained
        self.memory = memory
        self.concatenate = concatenate
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit each view's scaling, projection, batch correction and smoothing.

        Parameters
        ----------
        X : views
            The samples, in any form that :class:`~skmvc.SDMVCClustering` takes.
        y : ignored
            A pipeline may pass it.

        Returns
        -------
        self
            Fitted.
        """
        check_parameters(self, PREPROCESSING_RULES | {"concatenate": [BOOLEAN]})
        check_limits(self, PREPROCESSING_LIMITS)
        given = read_fit_input(self, X)
        check_trainable(given.samples, 1)
        training = self._fit_training_set(given.samples)
        for warning in training.warnings:
            warn(warning, stacklevel=2)

        preprocessors, chosen = training.preprocessors, training.samples[training.rows]
        outputs = [view.components for view in training.views]
        if self.projection_dim is None:
            rng = seeded(self.random_state)
            pairs = zip(preprocessors, chosen.views, strict=True)
            preprocessors = [fitted.with_all_features(view, rng) for fitted, view in pairs]
            outputs = _outputs(preprocessors, chosen, np.float32)
        # Unscaled features that are not projected are the only outputs that are not centred yet.
        means = [np.mean(view.x, axis=0) if self.projection_dim is None else 0 for view in outputs]
        concatenation = None
        if self.concatenate:
            concatenation = Concatenation.fit(_centered(outputs, means), np.ones(len(outputs)))
        fitted = {
            "view_kinds_": [preprocessor.projector.kind.name for preprocessor in preprocessors],
            "_preprocessors": preprocessors,
            "_groups": given.groups,
            "_templates": [view.take(np.arange(0)) for view in training.views],
            "_means": means,
            "_concatenation": concatenation,
        }
        set_fitted(self, input_attributes(given) | fitted)
        return self

    def transform(self, X: Any) -> Any:
        """Prepare samples as those of the fit were prepared.

        Parameters
        ----------
        X : views
            The samples, with any of the views seen in ``fit``.

        Returns
        -------
        Views or ndarray of shape (n_samples, n_features_out)
            Each view's components, or with ``concatenate=True`` all of them side by side.
        """
        check_is_fitted(self)
        layouts = [preprocessor.layout for preprocessor in self._preprocessors]
        samples = read_new_input(self, X, layouts, self._groups)
        encoding = self._encoding_options("auto")
        samples, preprocessors = prepare_new_samples(samples, self._preprocessors, encoding)
        if self._concatenation is not None:
            outputs = _outputs(preprocessors, samples, np.float64)
            matrix = self._concatenation(_centered(outputs, self._means))
            return self._as_configured(matrix, samples)
        return self._to_views(preprocessors, samples)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of the result, as in ``rna__pc0``, or ``rna__x0`` without a projection.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against the names seen in ``fit``.

        Returns
        -------
        ndarray of str
            The names.
        """
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = []
        for name, preprocessor in zip(self.view_names_, self._preprocessors, strict=True):
            prefix = "pc" if preprocessor.scaler is preprocessor.projector else "x"
            names += [f"{name}__{prefix}{j}" for j in range(len(preprocessor.scaler.offset))]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = accepts_sparse(self.views)
        return tags

    def _fit_training_set(
        self,
        samples: Samples,
        *,
        max_samples: int | None = MAX_SAMPLES,
        known: np.ndarray | None = None,
        device: str | torch.device = "auto",
        verbose: int = 0,
    ) -> TrainingSet:
        """Do the work of ``fit``. ``SDMVCClustering`` calls this, and gives the other arguments."""
        scales = per_view("scale", self.scale, samples.names)
        for scale in scales:
            check_parameter("scale", scale, _SCALE)
        n_samples = int(np.sum(~samples.blank))
        n_rows = int(min(max_samples or n_samples, n_samples))
        if known is None:
            known = np.full(n_samples, NO_LABEL)
        encoding = self._encoding_options(device, verbose)
        rng = seeded(self.random_state)
        with isolated(torch.device("cpu")), one_thread("blas"):
            return TrainingSet.fit(
                samples, scales, self._n_components(n_rows), encoding, n_rows, known, rng
            )

    def _n_components(self, n_rows: int) -> int:
        if self.projection_dim == "auto":
            return int(np.clip(n_rows // _ROWS_PER_COMPONENT, N_COMPONENTS, _MAX_COMPONENTS))
        return int(self.projection_dim or N_COMPONENTS)

    def _encoding_options(self, device: str | torch.device, verbose: int = 0) -> EncodingOptions:
        return EncodingOptions(device, self.memory, self.pretrained, verbose)

    def _to_views(self, preprocessors: list[Preprocessor], samples: Samples) -> Views:
        views = []
        parts = zip(preprocessors, self._templates, samples.views, strict=True)
        for preprocessor, template, view in parts:
            if preprocessor.scaler is preprocessor.projector:
                projected = preprocessor.project(view)
                components = preprocessor.adjust(projected, view, samples.batch)
                prepared = replace(template, components=components, uncorrected=projected)
                views.append(prepared.to_view())
            else:
                features = preprocessor.inputs(view, samples.batch, np.float32)
                views.append(View.wrap(view.name, _flattened(features)).spread_over(view.present))
        return wrap(samples.with_views(views))


def prepare_new_samples(
    samples: Samples,
    preprocessors: list[Preprocessor],
    encoding: EncodingOptions,
    used: list[bool] | None = None,
) -> tuple[Samples, list[Preprocessor]]:
    """Make new samples and fitted preprocessors ready for each other.

    The samples are encoded and given their neighbours' means, and the preprocessors are extended to
    any new batches. Warnings concern only the views that are ``used``, which by default are all.
    """
    corrects_batches = any(preprocessor.correction for preprocessor in preprocessors)
    if corrects_batches and samples.batch is None:
        raise ValueError(
            Message(
                "This model removes batch effects, so it needs each sample's batch.",
                "Pass Views(..., batch=...), with a new name for a batch that fit did not see.",
                "Name its column with --batch, and use a new name for a batch that is new.",
            )
        )
    samples = encode_views(samples, [fitted.encoder for fitted in preprocessors], encoding)
    kinds = [type(fitted.projector.kind) for fitted in preprocessors]
    samples, _ = without_empty_counts(samples, kinds)
    if corrects_batches:
        assert samples.batch is not None
        pairs = zip(preprocessors, samples.views, strict=True)
        preprocessors = [fitted.with_new_batches(view, samples.batch) for fitted, view in pairs]
        chosen = np.flatnonzero(used or [True] * len(preprocessors))
        for warning in small_batch_warnings(
            [preprocessors[v] for v in chosen], [samples.views[v] for v in chosen], samples.batch
        ):
            warn(warning, stacklevel=4)
    return with_neighbors(samples, preprocessors), preprocessors


def _outputs(preprocessors: list[Preprocessor], samples: Samples, dtype: type) -> list[Components]:
    """Give each view's components, or all its scaled features if it is not projected."""
    return [
        Components(_flattened(preprocessor.inputs(view, samples.batch, dtype)), view.present)
        for preprocessor, view in zip(preprocessors, samples.views, strict=True)
    ]


def _centered(views: list[Components], means: list[Any]) -> list[Components]:
    return [replace(view, x=view.x - mean) for view, mean in zip(views, means, strict=True)]


def _flattened(x: np.ndarray) -> np.ndarray:
    return x.reshape(len(x), np.prod(x.shape[1:]))
