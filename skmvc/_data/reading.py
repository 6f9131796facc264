"""From whatever was passed as ``X`` to checked samples.

``X`` is either a collection of views, or one matrix that the ``views`` parameter cuts into views.
That parameter is called ``spec`` here.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from .._runtime import warn
from .assembly import from_mudata, modality_columns, pair_by_position
from .columns import iter_columns
from .containers import is_anndata, is_arrow, is_mudata, is_pandas
from .photos import are_photos
from .samples import Samples, default_names
from .storage import View
from .tables import check_separator, holds_photos, is_table
from .validation import (
    Layout,
    are_positions,
    has_most_columns,
    mark_missing,
    match_layouts,
    read_values,
)
from .views import Views, unwrap, wrap

ColumnGroups = dict[str, np.ndarray]  # the positions of each view's columns in one matrix


@dataclass(frozen=True, eq=False)
class FitInput:
    """The samples that were given to ``fit``, and how their features were laid out in ``X``."""

    samples: Samples
    groups: ColumnGroups | None  # None if X was a collection of views
    n_features: int
    feature_names: tuple[str, ...] | None


def read_for_fit(X: Any, spec: Any, pretrained: Any = False) -> FitInput:
    """Check the input of a fit, and if it is one matrix cut it into views."""
    samples = as_samples(X)
    if samples is None:
        matrix = _as_matrix(X, spec)
        groups = _column_groups(matrix, spec, X)
        samples = read_values(_cut(matrix, groups), pretrained)
        # As in scikit-learn, only a frame whose labels are all strings has feature names.
        labels = list(matrix.data.columns) if isinstance(matrix.data, pd.DataFrame) else []
        has_names = labels and all(isinstance(label, str) for label in labels)
        return FitInput(samples, groups, matrix.width, matrix.columns if has_names else None)
    if spec is not None:
        raise ValueError(
            f"views={spec!r} cuts one matrix into views, but X already is {wrap(samples)!r}. "
            "Leave views=None."
        )
    names = None
    if all(view.columns and not view.columns[0].isdigit() for view in samples.views):
        names = tuple(column for view in samples.views for column in view.columns or ())
    n_features = sum(view.width for view in samples.views)
    return FitInput(read_values(samples, pretrained), None, n_features, names)


def read_as_fitted(
    X: Any,
    layouts: list[Layout],
    groups: ColumnGroups | None,
    spec: Any,
    check_matrix: Callable[[Any], object],
) -> Samples:
    """Check new input, and put its views and columns in the order of a fit.

    ``check_matrix`` compares the width and the names of one matrix with those of the fit, before
    the matrix is cut by position.
    """
    samples = as_samples(X)
    if samples is None and groups is not None:
        matrix = _as_matrix(X, spec)
        if _is_matched_by_name(matrix, layouts, groups, is_anndata(X)):
            views = [replace(matrix, name=layout.name) for layout in layouts]
            samples = _samples_of(matrix, views)
        else:
            # scikit-learn cannot count the one column of a vector of documents.
            check_matrix(matrix.data if matrix.sample_shape else np.empty((1, 1)))
            samples = _cut(matrix, groups)
    elif samples is None:
        samples = pair_by_position([X])
    return mark_missing(match_layouts(samples, layouts))


def as_samples(X: Any) -> Samples | None:
    """Pair the views in ``X`` without checking their values. Return None if it is one matrix."""
    if isinstance(X, Views):
        return unwrap(X)
    if is_mudata(X):
        return from_mudata(X)
    if isinstance(X, Mapping) and not sparse.issparse(X):
        return pair_by_position(X)
    if isinstance(X, list | tuple) and any(map(_is_whole_view, X)):
        return pair_by_position(X)
    return None


def take_samples(X: Any, rows: np.ndarray) -> Any:
    """Choose rows of ``X``. A collection of views gives ``Views``, and one matrix its own type."""
    samples = as_samples(X)
    if samples is not None:
        return wrap(samples[rows])
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if is_anndata(X) or (is_arrow(X) and not hasattr(X, "take")):  # polars indexes as NumPy does
        return X[rows]
    return X.take(rows) if is_arrow(X) else View.wrap("X", X).take(rows).read()


def accepts_sparse(spec: Any) -> bool:
    """Tell whether ``spec`` may cut one sparse matrix: only if it says where each view ends.

    scikit-learn's checks take any estimator with sparse input and ``predict_proba`` for a
    classifier, and crash. So a ``spec`` that suits a matrix of any width must refuse sparse input.
    """
    return isinstance(spec, list | tuple | Mapping) and not any(
        isinstance(selector, slice) and selector.stop is None for selector in _selectors(spec)
    )


def _is_whole_view(item: Any) -> bool:
    """Tell whether an item of a list has a row for each sample, rather than being one sample."""
    if isinstance(item, list | tuple):
        return len(item) > 0 and ((len(item) > 2 and are_photos(item)) or np.ndim(item[0]) > 0)
    return is_pandas(item) or is_arrow(item) or len(getattr(item, "shape", ())) > 1


def _as_matrix(X: Any, spec: Any) -> View:
    """Wrap one matrix or frame, with scikit-learn's checks of its form but without loading it."""
    if len(getattr(X, "shape", ())) > 2:
        raise ValueError(
            f"An array of shape {tuple(X.shape)} is ambiguous. Pass Views([X]) if it is one view "
            "of images, or list(X) if it is a stack of views."
        )
    if sparse.issparse(X) and not accepts_sparse(spec):
        raise TypeError(
            "One sparse matrix needs its views spelled out: pass Views([X]) if it is one view, "
            "or give the views' widths, as in views=[1000, 20]."
        )
    matrix = View.wrap(default_names(1)[0], X)
    check_separator(matrix)
    if holds_photos(matrix):
        return matrix
    if not matrix.sample_shape and is_table(matrix):
        [column] = iter_columns(matrix.name, matrix.data, None)
        if column.stored_as == "strings":  # documents; a vector of numbers may be a row or a column
            return matrix
    if isinstance(matrix.data, np.ndarray) or len(matrix.sample_shape) != 1:
        dtype = None if is_table(matrix) and matrix.sample_shape else "numeric"
        checked = check_array(matrix.data, dtype=dtype, ensure_all_finite=False)
        matrix = replace(matrix, data=checked)
    return matrix


def _cut(matrix: View, groups: ColumnGroups) -> Samples:
    whole = np.arange(matrix.width)
    views = [
        replace(matrix if np.array_equal(group, whole) else matrix.select(group), name=name)
        for name, group in groups.items()
    ]
    return _samples_of(matrix, views)


def _samples_of(matrix: View, views: list[View]) -> Samples:
    return Samples(tuple(views), None if matrix.index is None else matrix.index.to_numpy())


def _column_groups(matrix: View, spec: Any, X: Any) -> ColumnGroups:
    """Find the columns of each view in ``matrix``, which wraps ``X``."""
    if spec is None:
        return _groups_by_assay(X) or {matrix.name: np.arange(matrix.width)}
    if isinstance(spec, str):
        return _groups_by_prefix(matrix)
    names = list(map(str, spec)) if isinstance(spec, Mapping) else default_names(len(spec))
    selectors = _selectors(spec)
    if not all(isinstance(selector, Integral) for selector in selectors):
        named = zip(names, selectors, strict=True)
        return {name: _selected_columns(matrix, name, selector, X) for name, selector in named}
    if min(selectors) < 1 or sum(selectors) != matrix.width:
        raise ValueError(
            f"The widths in views={spec!r} must be positive and add up to the number of columns, "
            f"but X has {matrix.width} feature(s)."
        )
    groups = np.split(np.arange(matrix.width), np.cumsum(selectors)[:-1])
    return dict(zip(names, groups, strict=True))


def _selectors(spec: Any) -> list[Any]:
    return list(spec.values() if isinstance(spec, Mapping) else spec)


def _groups_by_assay(X: Any) -> ColumnGroups:
    groups = modality_columns(X)
    if groups:
        warn(
            f"X has the feature_types {list(groups)}, and each becomes a view. To leave one out, "
            "such as hashtags, give it 0 in view_weights; to choose other views, set views=.",
            stacklevel=2,
        )
    return groups


def _groups_by_prefix(matrix: View) -> ColumnGroups:
    if matrix.columns is None or not all("__" in column for column in matrix.columns):
        raise ValueError(
            "views='prefix' needs a DataFrame whose columns are all named 'view__feature'. Call "
            "set_output(transform='pandas') on the ColumnTransformer before this step."
        )
    prefixes = np.array([column.split("__")[0] for column in matrix.columns])
    return {name: np.flatnonzero(prefixes == name) for name in dict.fromkeys(prefixes.tolist())}


def _selected_columns(matrix: View, name: str, selector: Any, X: Any) -> np.ndarray:
    """Convert a selector of columns, as ``ColumnTransformer`` takes them, to positions."""
    if isinstance(selector, Integral):
        raise ValueError(
            f"views mixes widths with column selectors. To give view {name!r} one column, write "
            f"[{selector}]."
        )
    if callable(selector):
        selector = selector(X if is_anndata(X) or is_arrow(X) else matrix.data)
    position = {column: j for j, column in enumerate(matrix.columns or ())}
    try:
        if isinstance(selector, slice):
            start, stop = selector.start, selector.stop
            start = position[start] if isinstance(start, str) else start
            stop = position[stop] + 1 if isinstance(stop, str) else stop
            chosen: Any = slice(start, stop, selector.step)
        else:
            keys = [selector] if isinstance(selector, str) else selector
            chosen = [position[key] if isinstance(key, str) else key for key in keys]
        positions = np.arange(matrix.width)[chosen]
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError(
            f"The columns of view {name!r} are not in X, which has {matrix.width} feature(s): "
            f"{error}. Select columns by position, slice, boolean mask or DataFrame name."
        ) from error
    if not len(positions):
        raise ValueError(
            f"View {name!r} is empty: {selector!r} selects no column of X, which has "
            f"{matrix.width} feature(s). Correct or remove it in views."
        )
    return positions


def _is_matched_by_name(
    matrix: View, layouts: list[Layout], groups: ColumnGroups, is_annotated: bool
) -> bool:
    """Tell whether each view takes its columns from a new matrix by name, or by position."""
    given = matrix.columns
    if not given or not all(layout.columns for layout in layouts):
        return False
    name_at: dict[int, str] = {}  # by position in the matrix of the fit
    for layout in layouts:
        positions = np.delete(groups[layout.name], layout.dropped).tolist()
        name_at.update(zip(positions, layout.columns or (), strict=True))
    is_in_place = all(j < len(given) and given[j] == name for j, name in name_at.items())
    if are_positions(given) or (is_in_place and len(set(given)) < len(given)):
        return False
    if is_annotated or any(layout.dropped for layout in layouts):
        return True
    # scikit-learn demands its own errors for a frame that is reordered, or lacks many columns.
    fitted = [name_at.get(j, "") for j in range(len(name_at))]
    if not is_in_place and sorted(given) == sorted(fitted):
        return False
    return all(has_most_columns(given, layout.columns or ()) for layout in layouts)
