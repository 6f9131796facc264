"""Sample ids: checking that views list the same samples, and joining views that do not."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from .cells import is_gap, spell
from .columns import iter_columns
from .containers import (
    column_labels,
    is_frame,
    is_pandas,
    iter_series,
    series_values,
    split_column,
    with_plain_types,
)
from .samples import Samples
from .storage import View
from .tables import has_values


def id_texts(ids: Iterable[Any]) -> list[str]:
    """Ids in the form in which they are compared, since AnnData stores even numbers as text."""
    return [str(key).strip() for key in ids]


def shared_ids(views: list[View]) -> np.ndarray | None:
    """The index that all pandas and AnnData views have in common, if there are any such views."""
    indexed = [view for view in views if view.index is not None]
    if not indexed:
        return None
    first, *others = indexed
    for view in indexed:
        if not view.index.is_unique:
            _refuse_duplicates(view.name, list(view.index))
    for view in others:
        if not view.index.equals(first.index) and id_texts(view.index) != id_texts(first.index):
            raise ValueError(
                f"Views {first.name!r} and {view.name!r} have different indexes, so their rows "
                f"cannot be paired by position (they have {len(first)} and {len(view)} rows). "
                "Use Views.join(views, how='inner' or 'outer') to pair them by sample id, or "
                "pass .to_numpy() arrays if the rows do correspond."
            )
    return first.index.to_numpy()


def split_ids(name: str, data: Any, on: str | None) -> tuple[list[Any], View]:
    """A view's ids, from its index or from the column ``on``, and the rest of it."""
    if on is not None and on in (column_labels(data) or ()):
        ids, rest = split_column(with_plain_types(data), on)
        if is_pandas(data):
            return ids.to_list(), View.wrap(name, rest.set_axis(ids))
        return next(iter_columns(name, ids, None)).values.tolist(), View.wrap(name, rest)
    view = View.wrap(name, data)
    if view.index is None or on not in (None, view.index.name):
        raise ValueError(
            f"View {name!r} has no sample ids to join on. Pass pandas frames indexed by id, or "
            f"frames that all have the id column named by on= (got on={on!r})."
        )
    return list(view.index), view


def join_ids(
    ids: dict[str, list[Any]], how: str, order: list[Any] | None = None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The joined ids, in ``order`` or as they first appear, and each view's row for them."""
    if how not in ("inner", "outer"):
        raise ValueError(f"how must be 'inner' or 'outer'; got {how!r}.")
    ids = {name: list(map(_stripped, keys)) for name, keys in ids.items()}
    lookups = []
    for name, keys in ids.items():
        if any(is_gap(key) or key == "None" for key in keys):
            raise ValueError(f"View {name!r} has rows without an id. Drop them first.")
        _refuse_duplicates(name, keys)
        lookups.append({key: row for row, key in enumerate(keys)})
    _refuse_lost_zeros(dict(zip(ids, lookups, strict=True)))
    joined = order or list(dict.fromkeys(key for keys in ids.values() for key in keys))
    if how == "inner":
        joined = [key for key in joined if all(key in lookup for lookup in lookups)]
    if not joined:
        examples = ", ".join(f"{name!r} has {keys[:2]}" for name, keys in ids.items())
        raise ValueError(f"No sample id is in every view: {examples}. Spell the ids alike.")
    rows = [np.array([lookup.get(_stripped(key), -1) for key in joined]) for lookup in lookups]
    return np.fromiter(joined, dtype=object), rows


def _stripped(key: Any) -> Any:
    """Space around an id is a slip of typing or of fixed-width files, and never meant."""
    return key.strip() if isinstance(key, str) else key


def _refuse_lost_zeros(ids: dict[str, dict[Any, int]]) -> None:
    """Refuse ids that would match but for their leading zeros, which spreadsheets remove."""
    for (name, keys), (other, others) in combinations(ids.items(), 2):
        unmatched = {str(key).lstrip("0"): key for key in keys if key not in others}
        for key in others if unmatched else ():
            if key not in keys and (twin := unmatched.get(str(key).lstrip("0"))) is not None:
                raise ValueError(
                    f"View {name!r} has the id {twin!r} where {other!r} has {key!r}, so those rows "
                    "would not be paired. Write the ids alike, as text with the same leading zeros."
                )


def _refuse_duplicates(name: str, keys: list[Any]) -> None:
    repeated = [key for key, count in Counter(keys).items() if count > 1]
    if repeated:
        raise ValueError(
            f"View {name!r} has duplicate sample ids, such as {repeated[:3]}. Give each row its "
            "own id, or drop or merge the repeated rows. Pivot a long table, which has a row for "
            "each measurement, so that it has one for each sample."
        )


def align_labels(name: str, values: Any, samples: Samples) -> np.ndarray:
    """One label for each sample: objects with None in the gaps, if there are any.

    A pandas Series is aligned by its index where the samples have ids, and a sample that it lacks
    gets a gap. ``name`` is the argument's, for messages.
    """
    labels = _as_labels(name, values)
    if is_pandas(values) and samples.ids is not None:
        rows = rows_by_id(name, values.index, samples.ids)
        if rows is not None:
            labels = _take(labels, rows)
    if len(labels) != len(samples):
        raise ValueError(
            f"{name} needs one label for each of the {len(samples)} samples; got {len(labels)}."
        )
    return _narrow(labels)


def merge_batches(
    column: str, parts: dict[str, Any], rows: dict[str, np.ndarray], samples: Samples
) -> np.ndarray:
    """One array from the batch columns of several views, given each sample's row in each."""
    merged = np.full(len(samples), None)
    for name, part in parts.items():
        labels = _take(_as_labels("batch", part), rows[name])
        for i, (old, new) in enumerate(zip(merged, labels, strict=True)):
            if old is None:
                merged[i] = new
            elif new is not None and old != new and spell(old) != spell(new):
                raise ValueError(
                    f"The views disagree on batch={column!r}: {samples.describe([i])} is {new!r} "
                    f"in {name!r} but {old!r} in another. Pass the labels themselves as batch."
                )
    return merged


def _as_labels(name: str, values: Any) -> np.ndarray:
    """Any container of one dimension as an array, in its own order, with None in the gaps."""
    if is_frame(values):
        columns = [series_values(series) for series in iter_series(values)]
        labels = columns[0] if len(columns) == 1 else np.empty((len(values), len(columns)))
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
    return np.fromiter(map(_plain, cells), dtype=object, count=len(labels))


def _take(labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The labels in these rows, as objects, with None for row -1."""
    return np.append(labels.astype(object), np.array([None]))[rows]


def _plain(label: Any) -> Any:
    """A label as a Python value. Whole floats are integers that a gap turned into floats."""
    if is_gap(label):
        return None
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str):
        return label.strip()
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _narrow(labels: np.ndarray) -> np.ndarray:
    if labels.dtype != object:
        return labels
    classes = set(map(type, labels))
    is_uniform = classes <= {int, float, bool} or classes == {str}
    return np.array(labels.tolist()) if is_uniform else labels


def rows_by_id(name: str, index: Any, ids: np.ndarray) -> np.ndarray | None:
    """Each sample's row in ``index``, or -1; None if they are in the same order already."""
    given, wanted = id_texts(index), id_texts(ids)
    if given == wanted:
        return None
    lookup = {key: row for row, key in enumerate(given)}
    rows = np.array([lookup.get(key, -1) for key in wanted])
    # A default index that happens to overlap the ids is not a list of some of them.
    is_default = given == id_texts(range(len(given))) and not set(given) < set(wanted)
    if len(lookup) < len(given):
        problem = "has duplicates"
    elif (rows < 0).all() or (is_default and (rows < 0).any()):
        problem = f"starts {given[:3]}, but the samples' ids start {wanted[:3]}"
    else:
        return rows
    raise ValueError(
        f"The index of {name} {problem}. Index it by sample id, or pass {name}.to_numpy() if it "
        "is in the samples' order."
    )


def named_batches(batch: np.ndarray) -> dict[str, np.ndarray]:
    """The labels in each column, by its name. A single column has the name ""."""
    return {name: batch[name] for name in batch.dtype.names} if batch.dtype.names else {"": batch}


def sections(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The levels of the first batch column, each with its own map, and every sample's number."""
    if samples.batch is None:
        return np.array([""]), np.zeros(len(samples), dtype=np.intp)
    first, *_ = named_batches(samples.batch).values()
    return np.unique(first, return_inverse=True)


def column_names(batch: Any, n_samples: int | None, available: set[Any]) -> list[str]:
    """The columns that ``batch`` names; none if it holds the labels themselves.

    A list of strings names columns unless it has one for each sample, and they are not all columns.
    """
    if isinstance(batch, str):
        return [batch]
    if not isinstance(batch, list | tuple) or not all(isinstance(name, str) for name in batch):
        return []
    is_distinct, known = len(set(batch)) == len(batch), [name in available for name in batch]
    is_names = all(known) or (len(batch) != n_samples and (any(known) or n_samples is None))
    return list(batch) if is_distinct and is_names else []


def with_batch(samples: Samples, batch: Any) -> Samples:
    if batch is None:
        return samples
    given = _by_column(batch, len(samples))
    if not given:
        raise ValueError("batch has no columns. Pass a label for each sample, or batch=None.")
    if len(given) == 1:
        [only] = given.values()
        return replace(samples, batch=_labels("batch", only, samples))
    columns = {name: _labels(f"batch {name!r}", part, samples) for name, part in given.items()}
    table = np.empty(len(samples), [(name, labels.dtype) for name, labels in columns.items()])
    for name, labels in columns.items():
        table[name] = labels
    return replace(samples, batch=table)


def _by_column(batch: Any, n_samples: int) -> dict[str, Any]:
    names, parts = column_labels(batch), [batch]
    if isinstance(batch, Mapping):
        names, parts = list(batch), list(batch.values())
    elif names is not None and is_pandas(batch):
        parts = [series for _, series in batch.items()]
    elif names is not None:
        parts = [series.to_native() for series in iter_series(batch)]
    elif isinstance(batch, np.ndarray) and batch.dtype.names:
        names, parts = list(batch.dtype.names), [batch[name] for name in batch.dtype.names]
    elif isinstance(batch, np.ndarray) and batch.ndim == 2 and len(batch) == n_samples:
        parts = list(batch.T)
    elif isinstance(batch, list | tuple) and batch and all(map(_is_vector, batch)):
        parts = list(zip(*batch, strict=True)) if len(batch) == n_samples else list(batch)
    names = [str(name) or f"batch{j}" for j, name in enumerate(names or [""] * len(parts))]
    if len(set(names)) < len(names):
        raise ValueError(f"The columns of batch must have different names; got {names}.")
    return dict(zip(names, parts, strict=True))


def _is_vector(item: Any) -> bool:
    return isinstance(item, list | tuple | np.ndarray) or is_frame(item)


def _labels(name: str, values: Any, samples: Samples) -> np.ndarray:
    labels = align_labels(name, values, samples)
    if labels.dtype != object:
        return labels
    is_gap = np.array([label is None for label in labels], dtype=bool)
    gaps = np.flatnonzero(is_gap)
    # A blank line of a table has no batch either, and needs none.
    gaps = gaps[np.any([has_values(view) for view in samples[gaps].views], axis=0)]
    if len(gaps):
        raise ValueError(
            f"{name} has no label for {len(gaps)} sample(s): {samples.describe(gaps)}. Give them a "
            "batch, if need be one of their own, or drop them."
        )
    # As text, since labels of mixed types cannot be sorted.
    return np.array(["" if label is None else spell(label) for label in labels])
