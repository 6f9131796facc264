"""Sample ids, and the labels that are given for the samples, such as their batches.

One column of batches is a plain array. Several are a structured array with a field for each, so
that either can be cut by row, and ``np.unique`` gives the combinations that occur.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from .._runtime import Message
from .cells import MISSING_TEXTS, is_missing, spell
from .columns import Column
from .containers import is_arrow, is_pandas, series_values, to_pandas
from .samples import Samples
from .storage import View, has_values


def id_texts(ids: Iterable[Any]) -> list[str]:
    """Convert ids to strings for comparison, since AnnData stores even numbers as strings."""
    return [str(key).strip() for key in ids]


def shared_ids(views: list[View]) -> np.ndarray | None:
    """Return the index of the pandas and AnnData views, if any. They must all have the same."""
    indexed = [view for view in views if view.index is not None]
    if not indexed:
        return None
    for view in indexed:
        _refuse_duplicates(view.name, view.index)
    first = indexed[0]
    for view in indexed[1:]:
        if not view.index.equals(first.index) and id_texts(view.index) != id_texts(first.index):
            raise ValueError(
                f"Views {first.name!r} and {view.name!r} have different indexes, so their rows "
                f"cannot be paired by position (they have {len(first)} and {len(view)} rows). "
                "Use Views.join(views, how='inner' or 'outer') to pair them by sample id, or "
                "pass .to_numpy() arrays if the rows do correspond."
            )
    return first.index.to_numpy()


def join_ids(
    ids: Mapping[str, pd.Index], how: str, order: pd.Index | None = None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Join the ids of several views, in the given ``order`` or as they first appear.

    Return the joined ids, and for each view the row that has each of them, or -1.
    """
    if how not in ("inner", "outer"):
        raise ValueError(f"how must be 'inner' or 'outer'; got {how!r}.")
    indexes = {name: _stripped(index) for name, index in ids.items()}
    for name, index in indexes.items():
        if index.hasnans or index.isin([*MISSING_TEXTS, "None"]).any():
            raise ValueError(f"View {name!r} has rows without an id. Drop them first.")
        _refuse_duplicates(name, index)
    _refuse_lost_zeros(indexes)

    if order is None:
        joined = pd.unique(np.concatenate([index.to_numpy() for index in indexes.values()]))
    else:
        joined = order.to_numpy(object)
    keys = _stripped(joined)
    rows = np.array([index.get_indexer(keys) for index in indexes.values()])
    if how == "inner":
        is_shared = (rows >= 0).all(axis=0)
        joined, rows = joined[is_shared], rows[:, is_shared]
    if not len(joined):
        examples = ", ".join(f"{name!r} has {list(index[:2])}" for name, index in indexes.items())
        raise ValueError(f"No sample id is in every view: {examples}. Spell the ids alike.")
    return joined, list(rows)


def _stripped(ids: Any) -> pd.Index:
    """Remove the space around ids, which typing or a fixed-width file may have left."""
    keys = [key.strip() if isinstance(key, str) else key for key in ids.tolist()]
    return pd.Index(keys, dtype=object, tupleize_cols=False)


def _refuse_duplicates(name: str, ids: pd.Index) -> None:
    if ids.has_duplicates:
        repeated = ids[ids.duplicated()].unique().tolist()
        raise ValueError(
            f"View {name!r} has duplicate sample ids, such as {repeated[:3]}. Give each row its "
            "own id, or drop or merge the repeated rows. Pivot a long table, which has a row for "
            "each measurement, so that it has one for each sample."
        )


def _refuse_lost_zeros(indexes: dict[str, pd.Index]) -> None:
    """Refuse ids that would match but for their leading zeros, which spreadsheets remove."""
    for (name, ids), (other_name, other_ids) in combinations(indexes.items(), 2):
        unmatched = {str(key).lstrip("0"): key for key in ids[~ids.isin(other_ids)]}
        for key in other_ids[~other_ids.isin(ids)]:
            twin = unmatched.get(str(key).lstrip("0"))
            if twin is not None:
                raise ValueError(
                    f"View {name!r} has the id {twin!r} where {other_name!r} has {key!r}, so those "
                    "rows would not be paired. Write the ids alike, as text with the same leading "
                    "zeros."
                )


def rows_by_id(name: str, index: Any, ids: np.ndarray) -> np.ndarray | None:
    """Find each sample's row in ``index``, or -1. Return None if they are in the same order."""
    given, wanted = id_texts(index), id_texts(ids)
    if given == wanted:
        return None
    row_of = {key: row for row, key in enumerate(given)}
    rows = np.array([row_of.get(key, -1) for key in wanted])
    # A default index may overlap the ids by chance, and then it does not hold ids at all.
    is_default = given == id_texts(range(len(given))) and not set(given) < set(wanted)
    if len(row_of) < len(given):
        problem = "has duplicates"
    elif (rows < 0).all() or (is_default and (rows < 0).any()):
        problem = f"starts {given[:3]}, but the samples' ids start {wanted[:3]}"
    else:
        return rows
    raise ValueError(
        f"The index of {name} {problem}. Index it by sample id, or pass {name}.to_numpy() if it "
        "is in the samples' order."
    )


def align_labels(name: str, values: Any, samples: Samples) -> np.ndarray:
    """Return one label for each sample, as an array of objects with None if any are missing.

    A pandas Series is aligned by its index where the samples have ids, and a sample that it lacks
    gets None. ``name`` is the name of the argument, for messages.
    """
    labels = _as_labels(name, values)
    if is_pandas(values) and samples.ids is not None:
        rows = rows_by_id(name, values.index, samples.ids)
        if rows is not None:
            labels = _take_labels(labels, rows)
    if len(labels) != len(samples):
        raise ValueError(
            f"{name} needs one label for each of the {len(samples)} samples; got {len(labels)}."
        )
    return _with_plain_dtype(labels)


def align_column(name: str, values: Any, samples: Samples) -> Column:
    """Align values as ``align_labels`` does, as a column whose type can be inferred."""
    labels = align_labels(name, values, samples)
    dtype = getattr(to_pandas(values), "dtype", None)
    if getattr(dtype, "kind", None) == "m":  # durations, which have become strings
        labels = pd.to_timedelta(labels).to_numpy()
    return Column("", name, labels, dtype if isinstance(dtype, pd.CategoricalDtype) else None)


def _as_labels(name: str, values: Any) -> np.ndarray:
    """Convert any container of one dimension to an array, with None for each missing value."""
    values = to_pandas(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series):
        labels = series_values(values)
    elif isinstance(values, np.ma.MaskedArray):
        labels = np.array(values.tolist(), dtype=object)
    else:
        labels = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if labels.ndim != 1:
        raise ValueError(
            f"{name} needs one label for each sample, in a list, array or Series; got "
            f"{type(values).__name__} of shape {labels.shape}."
        )
    if labels.dtype.kind in "biu":
        return labels.copy()
    cells = map(spell, labels) if labels.dtype.kind in "mMS" else labels.tolist()
    return np.fromiter(map(_as_python_value, cells), dtype=object, count=len(labels))


def _take_labels(labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the labels in these rows as objects, with None for the row -1."""
    return np.append(labels.astype(object), np.array([None]))[rows]


def _as_python_value(label: Any) -> Any:
    if is_missing(label):
        return None
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str):
        return label.strip()
    # One missing value turns a whole column of integers into floats.
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _with_plain_dtype(labels: np.ndarray) -> np.ndarray:
    """Convert an array of objects that are all numbers, or all strings, to NumPy's own dtype."""
    if labels.dtype != object:
        return labels
    classes = set(map(type, labels))
    is_uniform = classes <= {int, float, bool} or classes == {str}
    return np.array(labels.tolist()) if is_uniform else labels


def named_batches(batch: np.ndarray) -> dict[str, np.ndarray]:
    """Return the labels of each batch column, by its name. A single column has the name ""."""
    return {name: batch[name] for name in batch.dtype.names} if batch.dtype.names else {"": batch}


def sections(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return the levels of the first batch column, and each sample's position among them.

    Each level is a section, such as a slide, with a coordinate system of its own.
    """
    if samples.batch is None:
        return np.array([""]), np.zeros(len(samples), dtype=np.intp)
    first_column = next(iter(named_batches(samples.batch).values()))
    return np.unique(first_column, return_inverse=True)


def batch_column_names(batch: Any, n_samples: int | None, available: set[Any]) -> list[str]:
    """Return the columns that ``batch`` names, or an empty list if it holds the labels themselves.

    A list of distinct strings names columns if they are all ``available``. If it cannot be a label
    for each sample, one is enough. ``n_samples`` is None where no list can be, as in a join.
    """
    if isinstance(batch, str):
        return [batch]
    if not isinstance(batch, list | tuple) or not all(isinstance(name, str) for name in batch):
        return []
    if len(set(batch)) < len(batch):
        return []
    is_column = [name in available for name in batch]
    are_names = n_samples is None or all(is_column) or (any(is_column) and len(batch) != n_samples)
    return list(batch) if are_names else []


def with_batch(samples: Samples, batch: Any) -> Samples:
    """Give the samples their batches, from one column of labels or from several."""
    if batch is None:
        return samples
    given = _batch_columns(batch, len(samples))
    if not given:
        raise ValueError("batch has no columns. Pass a label for each sample, or batch=None.")
    if len(given) == 1:
        [only] = given.values()
        return replace(samples, batch=_batch_labels("batch", only, samples))
    columns = {name: _batch_labels(f"batch {name!r}", given[name], samples) for name in given}
    table = np.empty(len(samples), [(name, labels.dtype) for name, labels in columns.items()])
    for name, labels in columns.items():
        table[name] = labels
    return replace(samples, batch=table)


def merge_batches(
    column: str, parts: dict[str, Any], rows: dict[str, np.ndarray], samples: Samples
) -> np.ndarray:
    """Merge the batch column of several views, given each sample's row in each of them."""
    merged = np.full(len(samples), None)
    for name, part in parts.items():
        labels = _take_labels(_as_labels("batch", part), rows[name])
        for i, (old, new) in enumerate(zip(merged, labels, strict=True)):
            if old is None:
                merged[i] = new
            elif new is not None and old != new and spell(old) != spell(new):
                raise ValueError(
                    Message(
                        f"The views disagree on batch={column!r}: {samples.describe([i])} is "
                        f"{new!r} in {name!r} but {old!r} in another.",
                        fix="Pass the labels themselves as batch.",
                        command_fix="Correct it, or keep that column in one file only.",
                    )
                )
    return merged


def rows_with_values(samples: Samples, rows: np.ndarray) -> np.ndarray:
    """Leave out those of ``rows`` that are blank lines of a table, and so need no annotation."""
    return rows[np.any([has_values(view) for view in samples[rows].views], axis=0)]


def _batch_columns(batch: Any, n_samples: int) -> dict[str, Any]:
    """Split ``batch`` into its columns, by their names."""
    names: list[Any] = []
    table = to_pandas(batch)
    if isinstance(batch, Mapping):
        names, columns = list(batch), list(batch.values())
    elif isinstance(table, pd.DataFrame):
        names, columns = list(table.columns), [series for _, series in table.items()]
        if not is_pandas(batch):  # its index holds no ids
            columns = [series_values(series) for series in columns]
    elif isinstance(batch, np.ndarray) and batch.dtype.names:
        names, columns = list(batch.dtype.names), [batch[name] for name in batch.dtype.names]
    elif isinstance(batch, np.ndarray) and batch.ndim == 2 and len(batch) == n_samples:
        columns = list(batch.T)
    elif isinstance(batch, list | tuple) and batch and all(map(_is_vector, batch)):
        columns = list(zip(*batch, strict=True)) if len(batch) == n_samples else list(batch)
    else:
        columns = [batch]
    names = [str(name) or f"batch{j}" for j, name in enumerate(names or [""] * len(columns))]
    if len(set(names)) < len(names):
        raise ValueError(f"The columns of batch must have different names; got {names}.")
    return dict(zip(names, columns, strict=True))


def _is_vector(item: Any) -> bool:
    return isinstance(item, list | tuple | np.ndarray) or is_pandas(item) or is_arrow(item)


def _batch_labels(name: str, values: Any, samples: Samples) -> np.ndarray:
    labels = align_labels(name, values, samples)
    if labels.dtype != object:
        return labels
    unlabelled = rows_with_values(samples, np.flatnonzero([label is None for label in labels]))
    if len(unlabelled):
        raise ValueError(
            f"{name} has no label for {len(unlabelled)} sample(s): {samples.describe(unlabelled)}. "
            "Give them a batch, if need be one of their own, or drop them."
        )
    # Labels of mixed types cannot be sorted, so they all become strings.
    return np.array(["" if label is None else spell(label) for label in labels])
