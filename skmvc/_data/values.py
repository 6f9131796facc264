"""Checking views' values: that they are numbers, which rows are missing, and that enough remain."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .samples import Samples
from .storage import View, is_frame, is_pandas

_MAX_CHANNELS = 4  # RGBA; a last axis no longer than this is more likely colour than width


def check_values(samples: Samples) -> Samples:
    """The same views as numbers, with all-NaN rows marked missing; or an error saying where."""
    views = [_mark_missing(_numeric(view), samples) for view in samples.views]
    if not len(samples):
        raise ValueError(f"Views {samples.names} have 0 samples. Pass at least one row.")
    checked = samples.with_views(views)
    empty = np.flatnonzero(~checked.mask.any(axis=1))
    if len(empty):
        raise ValueError(
            f"{len(empty)} sample(s) have no view, being masked or all NaN in each of "
            f"{samples.names}: {_describe(empty, samples)}. Drop them."
        )
    return checked


def check_trainable(samples: Samples, n_clusters: int) -> None:
    if len(samples) < n_clusters:
        raise ValueError(
            f"n_samples={len(samples)} should be >= n_clusters={n_clusters} in views "
            f"{samples.names}. Lower n_clusters, or transpose the views if they are features by "
            "samples."
        )
    mask = samples.mask
    for name, present in zip(samples.names, mask.T, strict=True):
        if not present.any():
            raise ValueError(f"View {name!r} is missing in every sample. Leave it out.")
    n_groups, groups = connected_components(mask.T @ mask, directed=False)
    if n_groups > 1:
        names = np.array(samples.names)
        raise ValueError(
            f"No sample links views {names[groups == 0].tolist()} with "
            f"{names[groups != 0].tolist()}, so their clusters cannot be matched. Add samples "
            "that have a view of each group (check that ids are spelled alike), or cluster the "
            "groups separately."
        )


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
    if len(shape) == 3 and shape[2] <= _MAX_CHANNELS < shape[0]:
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


def _mark_missing(view: View, samples: Samples) -> View:
    if not view.present.any() or view.data.dtype.kind != "f":
        return view
    present = view.present
    for positions, block in view.blocks():
        if np.isfinite(block.data if sparse.issparse(block) else block).all():
            continue
        block = block.toarray() if sparse.issparse(block) else block.reshape(len(block), -1)
        missing = np.isnan(block).all(axis=1)
        present[positions[missing]] = False
        rows, columns = np.nonzero(~np.isfinite(block) & ~missing[:, None])
        if not len(rows):
            continue
        column = view.columns[columns[0]] if view.columns else int(columns[0])
        where = f"{_describe(positions[rows[:1]], samples)}, column {column!r}"
        if np.isinf(block[rows[0], columns[0]]):
            raise ValueError(
                f"View {view.name!r} contains infinity, first at {where}. Replace or clip it."
            )
        raise ValueError(
            f"View {view.name!r} has scattered NaN cells, first at {where}. Only a row that is "
            "all NaN counts as a missing view; fill single cells with PerView(SimpleImputer())."
        )
    return view.keep(present)


def _describe(rows: np.ndarray, samples: Samples) -> str:
    return ", ".join(
        f"row {i}" if samples.ids is None else f"row {i} (id {samples.ids[i]})" for i in rows[:5]
    )
