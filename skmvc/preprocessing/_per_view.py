"""Applying scikit-learn transformers to each view."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from .._data import (
    Samples,
    View,
    Views,
    as_samples,
    has_values,
    is_anndata,
    match_columns,
    match_views,
    stack_rows,
    wrap,
)
from .._parameters import entries_by_key, get_entry_params, per_view, set_entry_params
from ._concatenation import ViewsOrMatrixMixin
from ._matrices import by_column, column_moments, stored


class PerView(
    ViewsOrMatrixMixin,
    TransformerMixin,
    BaseEstimator,
    auto_wrap_output_keys=None,  # type: ignore[call-arg]
):
    """Apply a transformer to each view.

    Missing views stay missing: a transformer is fitted on, and applied to, only the samples that
    have its view. Each view is loaded into memory.

    Parameters
    ----------
    transformer : transformer, list or dict
        One transformer, cloned for every view; or a list with one for each view; or a dict by
        view name, in which views left out pass through. ``"passthrough"`` leaves a view as it is.
        Nested parameters are named as in ``transformer__n_components``, ``transformer__0__...``
        and ``transformer__rna__...``.
    concatenate : bool, default=False
        With True, the result is one matrix of the transformed views side by side, which any
        scikit-learn estimator accepts. A missing value or view is filled with the column means of
        the fit. The matrix is sparse if any view is.

    Attributes
    ----------
    transformers_ : dict
        The fitted transformers, by view name.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.decomposition import PCA
    >>> from skmvc import PerView
    >>> rng = np.random.default_rng(0)
    >>> views = {"rna": rng.random((30, 50)), "protein": rng.random((30, 8))}
    >>> PerView({"rna": PCA(5)}).fit_transform(views)
    Views(30 samples; rna: 5, protein: 8)
    """

    def __init__(self, transformer: Any, concatenate: bool = False) -> None:
        self.transformer = transformer
        self.concatenate = concatenate

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit each view's transformer.

        Parameters
        ----------
        X : Views, list, tuple or dict
            The views.
        y : array-like of shape (n_samples,), optional
            Passed on to the transformers.

        Returns
        -------
        self
            Fitted.
        """
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit each view's transformer, and apply it.

        Parameters
        ----------
        X : Views, list, tuple or dict
            The views.
        y : array-like of shape (n_samples,), optional
            Passed on to the transformers.

        Returns
        -------
        Views or matrix
            The transformed views, side by side if ``concatenate`` is True.
        """
        samples = _read(X)
        choices = self.transformer
        if isinstance(choices, Mapping):
            choices = dict.fromkeys(samples.names, "passthrough") | entries_by_key(choices)
        fitted, results = {}, []
        for view, choice in zip(
            samples.views, per_view("transformer", choices, samples.names), strict=True
        ):
            fitted[view.name] = choice if choice == "passthrough" else clone(choice)
            results.append(_apply(fitted[view.name], "fit_transform", view, y))
        self.transformers_ = fitted
        # The columns of a view that passes through are for the next step to match.
        self._columns = [
            None if fitted[view.name] == "passthrough" else view.columns for view in samples.views
        ]
        self._names_out = [name for view in results for name in _feature_names(view)]
        self._means = None
        if self.concatenate:
            self._means = [column_moments(_as_matrix(view))[0] for view in results]
        return self._output(samples.with_views(results))

    def transform(self, X: Any) -> Any:
        """Apply each view's transformer.

        Parameters
        ----------
        X : Views, list, tuple or dict
            The views.

        Returns
        -------
        Views or matrix
            The transformed views, side by side if ``concatenate`` is True.
        """
        check_is_fitted(self)
        samples = _read(X)
        matched = map(match_columns, match_views(samples, list(self.transformers_)), self._columns)
        results = [_apply(self.transformers_[view.name], "transform", view) for view in matched]
        return self._output(samples.with_views(results))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the features of all transformed views, in order.

        Parameters
        ----------
        input_features : ignored
            A pipeline may pass it.

        Returns
        -------
        ndarray of str
            The columns' names, or as in ``rna__x0`` for a view that comes out without any.
        """
        check_is_fitted(self)
        return np.array(self._names_out, dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters, with those of each view's transformer if ``deep``."""
        nested = get_entry_params("transformer", self.transformer) if deep else {}
        return super().get_params(deep) | nested

    def set_params(self, **params: Any) -> Self:
        """Set parameters, by the names that :meth:`get_params` gives."""
        return super().set_params(**set_entry_params(self, "transformer", params))

    def _output(self, samples: Samples) -> Any:
        if self._means is None:
            return wrap(samples)
        parts = list(map(_filled, samples.views, self._means))
        if any(map(sparse.issparse, parts)):
            return sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")
        return self._as_configured(np.hstack(parts), samples)


def _as_matrix(view: View) -> Any:
    """Load the rows that are present as a new matrix of floats."""
    rows = view.read()
    if sparse.issparse(rows):
        return sparse.csr_array(rows, dtype=np.float64, copy=True)
    try:
        return np.array(rows, dtype=np.float64).reshape(len(rows), view.width)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"View {view.name!r} cannot be concatenated, since it has columns that are not "
            "numbers. Give it a transformer that encodes them, or use ViewPreprocessor."
        ) from error


def _filled(view: View, means: np.ndarray) -> Any:
    """Give a row for every sample, with the column ``means`` in place of whatever is missing."""
    if not view.present.any():
        return np.tile(means, (len(view), 1))
    x = _as_matrix(view)
    np.copyto(stored(x), by_column(x, means), where=np.isnan(stored(x)))
    with_means = stack_rows([x, sparse.csr_array(means[None]) if view.is_sparse else means[None]])
    return with_means[np.where(view.present, np.cumsum(view.present) - 1, -1)]


def _read(X: Any) -> Samples:
    samples = as_samples(Views([X]) if is_anndata(X) else X)
    if samples is None:
        raise TypeError(
            f"PerView needs Views, or a list or dict of views; got {type(X).__name__}. To "
            "transform the columns of one table, use ColumnTransformer."
        )
    return samples


def _feature_names(view: View) -> Sequence[str]:
    return view.columns or [f"{view.name}__x{j}" for j in range(view.width)]


def _apply(transformer: Any, method: str, view: View, y: Any = None) -> View:
    if transformer == "passthrough" or not view.present.any():
        return view
    view = view.keep(has_values(view))
    if not view.present.any():
        return view
    labels = [] if y is None else [np.asarray(y)[view.present]]
    try:
        result = View.wrap(view.name, getattr(transformer, method)(view.read(), *labels))
    except Exception as error:
        error.add_note(f"Raised by PerView in view {view.name!r}.")
        raise
    return result.spread_over(view.present)
