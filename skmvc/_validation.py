"""Checking views: that they hold numbers, which rows are missing, and that they match a fit."""

from collections import Counter
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ._storage import View, is_frame, is_pandas
from ._views import Views, absent_view, default_names


@dataclass(frozen=True)
class Layout:
    """What a view looked like in ``fit``."""

    name: str
    shape: tuple[int, ...]
    columns: tuple[str, ...] | None

    @classmethod
    def of(cls, view: View) -> Self:
        return cls(view.name, view.sample_shape, view.columns)


def check_values(X: Views) -> Views:
    """The same views as numbers, with all-NaN rows marked missing; or an error saying where."""
    views = [_mark_missing(_numeric(view), X) for view in X._views]
    if not len(X):
        raise ValueError(f"Views {X.names} have 0 samples. Pass at least one row.")
    checked = X._with(views)
    empty = np.flatnonzero(~checked.mask.any(axis=1))
    if len(empty):
        raise ValueError(
            f"{len(empty)} sample(s) have no view, being masked or all NaN in each of {X.names}: "
            f"{_describe(empty, X)}. Drop them."
        )
    return checked


def check_trainable(X: Views, n_clusters: int) -> None:
    if len(X) < n_clusters:
        raise ValueError(
            f"n_samples={len(X)} should be >= n_clusters={n_clusters} in views {X.names}. Lower "
            "n_clusters, or transpose the views if they are features by samples."
        )
    mask = X.mask
    for name, present in zip(X.names, mask.T, strict=True):
        if not present.any():
            raise ValueError(f"View {name!r} is missing in every sample. Leave it out.")
    n_groups, groups = connected_components(mask.T @ mask, directed=False)
    if n_groups > 1:
        names = np.array(X.names)
        raise ValueError(
            f"No sample links views {names[groups == 0].tolist()} with "
            f"{names[groups != 0].tolist()}, so their clusters cannot be matched. Add samples "
            "that have a view of each group (check that ids are spelled alike), or cluster the "
            "groups separately."
        )


def match_views(X: Views, names: list[str]) -> list[View]:
    """The views in the order of ``fit``: by name if they have names, and by position if not."""
    if not X._named and X.names == default_names(len(X.names)):
        if len(X.names) != len(names):
            raise ValueError(
                f"Got {len(X.names)} view(s), but fit saw {len(names)}: {names}. Pass None for a "
                "view that you lack. In cross-validation, wrap the list as Views([...]), or "
                "scikit-learn splits it by view."
            )
        return [replace(view, name=name) for view, name in zip(X._views, names, strict=True)]
    if unknown := [name for name in X.names if name not in names]:
        raise ValueError(f"Views {unknown} were not seen in fit. Name them from {names}.")
    found = {view.name: view for view in X._views}
    return [found.get(name, absent_view(name, len(X))) for name in names]


def match_layouts(X: Views, layouts: list[Layout]) -> Views:
    views = match_views(X, [layout.name for layout in layouts])
    return X._with(map(_match_layout, views, layouts))


def match_columns(view: View, columns: tuple[str, ...] | None) -> View:
    """The view with its columns in the order of ``fit``, where both have names."""
    if not view.columns or not columns or view.columns == columns:
        return view
    given, fitted = Counter(view.columns), Counter(columns)
    if given != fitted or len(given) < len(columns):
        raise ValueError(
            f"View {view.name!r} has other columns than in fit: it lacks "
            f"{list(fitted - given)[:5]} and adds {list(given - fitted)[:5]}. Pass the same "
            "columns, and the views in the same order or by name."
        )
    position = {column: i for i, column in enumerate(view.columns)}
    return view.select(np.array([position[column] for column in columns]))


def _match_layout(view: View, layout: Layout) -> View:
    view = match_columns(view, layout.columns)
    if view.present.any() and view.sample_shape != layout.shape:
        raise ValueError(
            f"View {view.name!r} has samples of shape {view.sample_shape}, but in fit they had "
            f"shape {layout.shape}. Pass the same features, and the views in the same order."
        )
    return view


def _numeric(view: View) -> View:
    if not view.present.any():
        return view
    name, shape = view.name, view.sample_shape
    if not 1 <= len(shape) <= 3:
        raise ValueError(
            f"View {name!r} has {len(shape) + 1} dimension(s). Reshape it to (n_samples, "
            "n_features), (n_samples, height, width) or (n_samples, channels, height, width); "
            "turn text into numbers with PerView."
        )
    if not view.width:
        raise ValueError(f"View {name!r} is empty: it has 0 feature(s). Leave it out.")
    if len(shape) == 3 and shape[2] <= 4 < shape[0]:
        raise ValueError(
            f"View {name!r} has images of shape {shape}, which look channels-last. Put the "
            "channels first: np.moveaxis(view, -1, 1)."
        )
    if is_frame(view.data):
        return replace(view, data=_frame_values(name, view.data))
    dtype = np.dtype(view.data.dtype)
    if dtype.kind in "biuf":
        return view
    if dtype.kind == "O":
        values = view.read()
        if all(value is None or isinstance(value, Real | np.bool_) for value in values.flat):
            numbers = replace(view, data=values.astype(np.float64), subset=None)
            return numbers.spread_over(view.present)
    raise ValueError(
        f"View {name!r} must hold real numbers, but has dtype {dtype}. Convert it, or encode "
        "text with PerView."
    )


def _frame_values(name: str, frame: Any) -> Any:
    if "Unnamed: 0" in frame.columns:
        raise ValueError(
            f"View {name!r} has a column 'Unnamed: 0', which is a saved index and no feature. "
            "Read the file with index_col=0."
        )
    for i, (column, dtype) in enumerate(zip(frame.columns, frame.dtypes, strict=True)):
        if str(column).startswith("Unnamed: ") and is_pandas(frame) and not frame[column].count():
            raise ValueError(
                f"View {name!r} has an empty column {column!r}, such as a separator at the end of "
                "each line leaves. Drop it with .dropna(axis=1, how='all')."
            )
        if is_pandas(frame):
            numeric = dtype.kind in "biuf" or (
                dtype == "object"
                and all(isinstance(value, Real | np.bool_) for value in frame.iloc[:, i].dropna())
            )
        else:
            numeric = dtype.is_numeric() or dtype.to_python() in (bool, type(None))
        if not numeric:
            raise ValueError(
                f"View {name!r} has a column that is not numeric: {column!r}, of dtype {dtype}. "
                "If it holds sample ids, make it the index or use Views.join(..., on=column). If "
                "it holds numbers, read the file with the right sep=, decimal= and na_values=. "
                "Otherwise encode it or drop it."
            )
    if not is_pandas(frame):
        return frame.cast(dict.fromkeys(frame.columns, float)).to_numpy()
    if hasattr(frame, "sparse") and all(dtype.fill_value == 0 for dtype in frame.dtypes):
        return sparse.csr_array(frame.sparse.to_coo())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes):
        return frame.to_numpy()
    return frame.astype(object).where(frame.notna(), np.nan).to_numpy(dtype=np.float64)


def _mark_missing(view: View, X: Views) -> View:
    if not view.present.any() or view.data.dtype.kind != "f":
        return view
    present = view.present
    for samples, block in view.blocks():
        if np.isfinite(block.data if sparse.issparse(block) else block).all():
            continue
        block = block.toarray() if sparse.issparse(block) else block.reshape(len(block), -1)
        missing = np.isnan(block).all(axis=1)
        present[samples[missing]] = False
        rows, columns = np.nonzero(~np.isfinite(block) & ~missing[:, None])
        if not len(rows):
            continue
        column = view.columns[columns[0]] if view.columns else int(columns[0])
        where = f"{_describe(samples[rows[:1]], X)}, column {column!r}"
        if np.isinf(block[rows[0], columns[0]]):
            raise ValueError(
                f"View {view.name!r} contains infinity, first at {where}. Replace or clip it."
            )
        raise ValueError(
            f"View {view.name!r} has scattered NaN cells, first at {where}. Only a row that is "
            "all NaN counts as a missing view; fill single cells with PerView(SimpleImputer())."
        )
    return view.keep(present)


def _describe(samples: np.ndarray, X: Views) -> str:
    return ", ".join(
        f"row {i}" if X.ids is None else f"row {i} (id {X.ids[i]})" for i in samples[:5]
    )
