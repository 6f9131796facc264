"""How the estimators read ``X``, and record what they were fitted to, in scikit-learn's manner."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from ._data import ColumnGroups, FitInput, Layout, Samples, read_as_fitted, read_for_fit


def read_fit_input(estimator: Any, X: Any) -> FitInput:
    """Check the ``X`` of ``fit``, and cut it into views if it is one matrix."""
    return read_for_fit(X, estimator.views, getattr(estimator, "pretrained", False))


def read_new_input(
    estimator: Any, X: Any, layouts: list[Layout], groups: ColumnGroups | None
) -> Samples:
    """Check the ``X`` of a later call, and put its views and columns in the order of the fit."""
    check_matrix = partial(validate_data, estimator, reset=False, skip_check_array=True)
    return read_as_fitted(X, layouts, groups, estimator.views, check_matrix)


def input_attributes(given: FitInput) -> dict[str, Any]:
    """Give the fitted attributes that describe ``X``."""
    attributes = {"view_names_": given.samples.names, "n_features_in_": given.n_features}
    if given.feature_names:
        attributes["feature_names_in_"] = np.array(given.feature_names, dtype=object)
    return attributes


def set_fitted(estimator: Any, attributes: dict[str, Any]) -> None:
    """Set all fitted attributes in one step, so that an interrupted fit changes nothing."""
    kept = {name: value for name, value in vars(estimator).items() if name != "feature_names_in_"}
    estimator.__dict__ = kept | attributes
