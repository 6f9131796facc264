"""From whatever was passed as ``X`` to checked samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .assembly import from_mudata, pair_by_position, split_modalities
from .columns import iter_columns
from .containers import column_labels, is_anndata, is_frame, is_series, take_rows, with_plain_types
from .photos import are_photos
from .samples import Samples, default_names
from .storage import View
from .tables import check_separator, holds_photos, is_table
from .validation import Layout, has_enough, is_numbered, mark_missing, match_layouts, read_values
from .views import Views, unwrap, wrap

ColumnGroups = dict[str, np.ndarray]  # each view's columns, where ``X`` is one matrix


@dataclass(frozen=True, eq=False)
class FitInput:
    """The samples given to ``fit``, and how they lay in ``X``."""

    samples: Samples
    groups: ColumnGroups | None
    n_features: int
    feature_names: tuple[str, ...] | None


def read_for_fit(X: Any, spec: Any, pretrained: Any = False) -> FitInput:
    """Check ``X``, and if it is one matrix cut it by ``spec``, the ``views`` parameter."""
    samples = as_samples(X)
    if samples is None:
        matrix = as_matrix(X, spec)
        groups = split_columns(matrix, spec, X)
        labels = column_labels(matrix.data)  # an AnnData has none that scikit-learn would see
        named = labels and all(isinstance(label, str) for label in labels)
        samples = read_values(cut(matrix, groups), pretrained)
        return FitInput(samples, groups, matrix.width, matrix.columns if named else None)
    if spec is not None:
        raise ValueError(
            f"views={spec!r} cuts one matrix into views, but X already is {wrap(samples)!r}. "
            "Leave views=None."
        )
    named = all(view.columns and not view.columns[0].isdigit() for view in samples.views)
    columns = tuple(c for view in samples.views for c in view.columns or ()) if named else None
    n_features = sum(view.width for view in samples.views)
    return FitInput(read_values(samples, pretrained), None, n_features, columns)


def read_as_fitted(
    X: Any,
    layouts: list[Layout],
    groups: ColumnGroups | None,
    spec: Any,
    check_matrix: Callable[[Any], object],
) -> Samples:
    """Check ``X``, and put its views and columns in the order of a fit.

    ``check_matrix`` compares the width and names of a matrix with the fit's, before it is cut by
    position.
    """
    samples = as_samples(X)
    if samples is None and groups is not None:
        matrix = as_matrix(X, spec)
        if _is_matched_by_name(matrix, layouts, groups, is_anndata(X)):
            views = [replace(matrix, name=layout.name) for layout in layouts]
            samples = from_matrix(matrix, views)
        else:
            # scikit-learn cannot count the one column of a vector of documents.
            check_matrix(matrix.data if matrix.sample_shape else np.empty((1, 1)))
            samples = cut(matrix, groups)
    samples = pair_by_position([X]) if samples is None else samples
    return mark_missing(match_layouts(samples, layouts))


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


def take_samples(X: Any, rows: np.ndarray) -> Any:
    """Some rows of ``X``: a collection of views as ``Views``, and one matrix in its own form."""
    if (samples := as_samples(X)) is not None:
        return wrap(samples[rows])
    if is_frame(X):
        return take_rows(with_plain_types(X), rows)
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    return X[rows] if is_anndata(X) else View.wrap("X", X).take(rows).read()


def _is_matched_by_name(
    matrix: View, layouts: list[Layout], groups: ColumnGroups, is_annotated: bool
) -> bool:
    """Whether each view picks its columns from the matrix by name, rather than by position."""
    given = matrix.columns
    if not given or not all(layout.columns for layout in layouts):
        return False
    fitted = {
        int(position): column
        for layout in layouts
        for position, column in zip(
            np.delete(groups[layout.name], layout.dropped), layout.columns or (), strict=True
        )
    }
    is_in_place = all(given[i : i + 1] == (column,) for i, column in fitted.items())
    if is_numbered(given) or (is_in_place and len(set(given)) < len(given)):
        return False
    if is_annotated or any(layout.dropped for layout in layouts):
        return True
    # scikit-learn demands its own errors for a frame that is reordered, or lacks many columns.
    in_order = [fitted.get(i, "") for i in range(len(fitted))]
    is_reordered = not is_in_place and sorted(given) == sorted(in_order)
    return not is_reordered and all(has_enough(given, layout.columns or ()) for layout in layouts)


def _has_rows(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) > 0 and ((len(item) > 2 and are_photos(item)) or np.ndim(item[0]) > 0)
    return is_series(item) or len(getattr(item, "shape", ())) > 1


def as_matrix(X: Any, spec: Any) -> View:
    """One matrix or frame, with scikit-learn's checks of its form but without reading it."""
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
    check_separator(matrix.name, matrix.data)
    if holds_photos(matrix):
        return matrix
    if not matrix.sample_shape and is_table(matrix):
        [column] = iter_columns(matrix.name, matrix.data, None)
        if column.holds == "strings":  # documents; a vector of numbers may be a row or a column
            return matrix
    if isinstance(matrix.data, np.ndarray) or len(matrix.sample_shape) != 1:
        dtype = None if is_table(matrix) and matrix.sample_shape else "numeric"
        checked = check_array(matrix.data, dtype=dtype, ensure_all_finite=False)
        matrix = replace(matrix, data=checked)
    return matrix


def split_columns(matrix: View, spec: Any, X: Any) -> dict[str, np.ndarray]:
    """Each view's name and the positions of its columns in ``matrix``, which holds ``X``."""
    if spec is None:
        return split_modalities(X) or {matrix.name: np.arange(matrix.width)}
    if isinstance(spec, str):
        return _by_prefix(matrix)
    names = list(map(str, spec)) if isinstance(spec, Mapping) else default_names(len(spec))
    selectors = _selectors(spec)
    if all(isinstance(selector, Integral) for selector in selectors):
        if min(selectors) < 1 or sum(selectors) != matrix.width:
            raise ValueError(
                f"The widths in views={spec!r} must be positive and add up to the number of "
                f"columns, but X has {matrix.width} feature(s)."
            )
        groups = np.split(np.arange(matrix.width), np.cumsum(selectors)[:-1])
    else:
        groups = [_positions(matrix, *pair, X) for pair in zip(names, selectors, strict=True)]
    return dict(zip(names, groups, strict=True))


def cut(matrix: View, groups: dict[str, np.ndarray]) -> Samples:
    whole = np.arange(matrix.width)
    views = [
        replace(matrix if np.array_equal(group, whole) else matrix.select(group), name=name)
        for name, group in groups.items()
    ]
    return from_matrix(matrix, views)


def from_matrix(matrix: View, views: list[View]) -> Samples:
    return Samples(tuple(views), None if matrix.index is None else matrix.index.to_numpy())


def accepts_sparse(spec: Any) -> bool:
    """Whether one sparse matrix may be cut by ``spec``: only if it says where each view ends.

    scikit-learn's checks take any estimator with sparse input and ``predict_proba`` for a
    classifier, and crash. So the specs that fit a matrix of any width must refuse sparse input.
    """
    return isinstance(spec, list | tuple | Mapping) and not any(
        isinstance(selector, slice) and selector.stop is None for selector in _selectors(spec)
    )


def _selectors(spec: Any) -> list[Any]:
    return list(spec.values() if isinstance(spec, Mapping) else spec)


def _by_prefix(matrix: View) -> dict[str, np.ndarray]:
    if matrix.columns is None or not all("__" in column for column in matrix.columns):
        raise ValueError(
            "views='prefix' needs a DataFrame whose columns are all named 'view__feature'. Call "
            "set_output(transform='pandas') on the ColumnTransformer before this step."
        )
    prefixes = np.array([column.split("__")[0] for column in matrix.columns])
    return {name: np.flatnonzero(prefixes == name) for name in dict.fromkeys(prefixes.tolist())}


def _positions(matrix: View, name: str, selector: Any, X: Any) -> np.ndarray:
    if isinstance(selector, Integral):
        raise ValueError(
            f"views mixes widths with column selectors. To give view {name!r} one column, write "
            f"[{selector}]."
        )
    if callable(selector):
        selector = selector(X if is_anndata(X) else matrix.data)
    lookup = {column: i for i, column in enumerate(matrix.columns or ())}
    try:
        if isinstance(selector, slice):
            start, stop = selector.start, selector.stop
            start = lookup[start] if isinstance(start, str) else start
            stop = lookup[stop] + 1 if isinstance(stop, str) else stop
            chosen: Any = slice(start, stop, selector.step)
        else:
            keys = [selector] if isinstance(selector, str) else selector
            chosen = [lookup[key] if isinstance(key, str) else key for key in keys]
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
