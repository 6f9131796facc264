"""From whatever was passed as ``X`` to checked samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .assembly import from_mudata, pair_by_position
from .columns import as_matrix, cut, split_columns
from .layouts import Layout, match_layouts
from .samples import Samples
from .values import check_values
from .views import Views, unwrap, wrap

ColumnGroups = dict[str, np.ndarray]  # each view's columns, where ``X`` is one matrix


@dataclass(frozen=True, eq=False)
class FitInput:
    """The samples given to ``fit``, and how they lay in ``X``."""

    samples: Samples
    groups: ColumnGroups | None
    n_features: int
    feature_names: tuple[str, ...] | None


def read_for_fit(X: Any, spec: Any) -> FitInput:
    """Check ``X``, and if it is one matrix cut it by ``spec``, the ``views`` parameter."""
    samples = as_samples(X)
    if samples is None:
        matrix = as_matrix(X, spec)
        groups = split_columns(matrix, spec)
        named = all(isinstance(label, str) for label in getattr(X, "columns", []))
        return FitInput(
            cut(matrix, groups), groups, matrix.width, matrix.columns if named else None
        )
    if spec is not None:
        raise ValueError(
            f"views={spec!r} cuts one matrix into views, but X already is {wrap(samples)!r}. "
            "Leave views=None."
        )
    named = all(view.columns and not view.columns[0].isdigit() for view in samples.views)
    columns = tuple(c for view in samples.views for c in view.columns or ()) if named else None
    return FitInput(check_values(samples), None, sum(v.width for v in samples.views), columns)


def read_as_fitted(
    X: Any,
    layouts: list[Layout],
    groups: ColumnGroups | None,
    spec: Any,
    check_matrix: Callable[[Any], object],
) -> Samples:
    """Check ``X``, and put its views and columns in the order of a fit.

    ``check_matrix`` sees a matrix before it is cut, to compare its width and names with the fit's.
    """
    samples = as_samples(X)
    if samples is None and groups is not None:
        matrix = as_matrix(X, spec)
        check_matrix(matrix.data)
        return match_layouts(cut(matrix, groups), layouts)
    samples = pair_by_position([X]) if samples is None else samples
    return match_layouts(check_values(samples), layouts)


def as_samples(X: Any) -> Samples | None:
    """``X`` unchecked, if it is a collection of views, and None if it is one matrix."""
    if isinstance(X, Views):
        return unwrap(X)
    if hasattr(X, "mod") and hasattr(X, "obs_names"):
        return from_mudata(X)
    if isinstance(X, Mapping) and not sparse.issparse(X):
        return pair_by_position(X)
    if not isinstance(X, list | tuple) or not any(map(_has_rows, X)):
        return None
    if len(X) == 1:
        raise ValueError(
            "Got a list of one view, which is what scikit-learn's cross-validation makes of a "
            "list of views. Wrap the list as Views([...]), which is split by sample."
        )
    return pair_by_position(X)


def _has_rows(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) > 0 and np.ndim(item[0]) > 0
    return len(getattr(item, "shape", ())) > 1
