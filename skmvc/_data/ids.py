"""Sample ids: checking that views list the same samples, and joining views that do not."""

from collections import Counter
from typing import Any

import numpy as np

from .storage import View, is_frame, is_pandas


def shared_ids(views: list[View]) -> np.ndarray | None:
    """The index that all pandas views have in common, if there are any such views."""
    indexed = [view for view in views if is_pandas(view.data)]
    if not indexed:
        return None
    first, *others = indexed
    for view in indexed:
        if not view.data.index.is_unique:
            _refuse_duplicates(view.name, list(view.data.index))
    for view in others:
        if not view.data.index.equals(first.data.index):
            raise ValueError(
                f"Views {first.name!r} and {view.name!r} have different indexes, so their rows "
                f"cannot be paired by position (they have {len(first)} and {len(view)} rows). "
                "Use Views.join(views, how='inner' or 'outer') to pair them by sample id, or "
                "pass .to_numpy() arrays if the rows do correspond."
            )
    return first.index


def split_ids(name: str, frame: Any, on: str | None) -> tuple[list[Any], Any]:
    """A frame's ids, from its index or from the column ``on``, and the rest of it."""
    if on is None and is_pandas(frame):
        return list(frame.index), frame
    if on is None or not is_frame(frame) or on not in getattr(frame, "columns", []):
        raise ValueError(
            f"View {name!r} has no sample ids to join on. Pass pandas frames indexed by id, or "
            f"frames that all have the id column named by on= (got on={on!r})."
        )
    return frame[on].to_list(), frame.set_index(on) if is_pandas(frame) else frame.drop(on)


def join_ids(
    ids: dict[str, list[Any]], how: str, order: list[Any] | None = None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The joined ids, in ``order`` or as they first appear, and each view's row for them."""
    if how not in ("inner", "outer"):
        raise ValueError(f"how must be 'inner' or 'outer'; got {how!r}.")
    lookups = []
    for name, keys in ids.items():
        if any(str(key) in ("None", "nan", "NaT", "<NA>") for key in keys):
            raise ValueError(f"View {name!r} has rows without an id. Drop them first.")
        _refuse_duplicates(name, keys)
        lookups.append({key: row for row, key in enumerate(keys)})
    joined = order or list(dict.fromkeys(key for keys in ids.values() for key in keys))
    if how == "inner":
        joined = [key for key in joined if all(key in lookup for lookup in lookups)]
    if not joined:
        examples = ", ".join(f"{name!r} has {keys[:2]}" for name, keys in ids.items())
        raise ValueError(f"No sample id is in every view: {examples}. Spell the ids alike.")
    rows = [np.array([lookup.get(key, -1) for key in joined]) for lookup in lookups]
    return np.fromiter(joined, dtype=object), rows


def _refuse_duplicates(name: str, keys: list[Any]) -> None:
    repeated = [key for key, count in Counter(keys).items() if count > 1]
    if repeated:
        raise ValueError(
            f"View {name!r} has duplicate sample ids, such as {repeated[:3]}. Give each row its "
            "own id, or drop or merge the repeated rows."
        )
