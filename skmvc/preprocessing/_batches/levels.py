"""A batch column's levels, and the rows that each has."""

import numpy as np

from ..._data import named_batches

# A batch's effect is the difference between its rows and others of their kind. With fewer rows
# than this, that difference is mostly the rows' own.
MIN_BATCH_ROWS = 10
_MAX_QUERY_ROWS = 5000  # of a new batch; more would not move its shifts


def batch_columns(batch: np.ndarray, fitted: list[str]) -> list[np.ndarray]:
    """The labels in each column of a fit: by name if the names are the same, else by position."""
    given = named_batches(batch)
    if set(given) == set(fitted):
        return [given[name] for name in fitted]
    if len(given) != len(fitted) or not set(given).isdisjoint(fitted):
        raise ValueError(
            f"This model was fitted with {_listed(fitted)}, but got {_listed(list(given))}. Pass "
            "the same columns as batch."
        )
    return list(given.values())


def rows_by_code(codes: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each code that occurs, and its rows."""
    order = np.argsort(codes, kind="stable")
    present, starts = np.unique(codes[order], return_index=True)
    return list(zip(present.tolist(), np.split(order, starts[1:]), strict=False))


def split_levels(labels: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Each level's name and rows. The batch 1 may come back as 1.0 or "1"."""
    levels, codes = np.unique(labels, return_inverse=True)
    names = [str(level).removesuffix(".0") for level in levels.tolist()]
    return [(names[code], rows) for code, rows in rows_by_code(codes)]


def level_name(column: str, level: str) -> str:
    """For messages. Only one of several columns has a name."""
    return f"{column}={level}" if column else level


def query_rows(rows: np.ndarray) -> np.ndarray:
    """The rows that stand for a new batch."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:_MAX_QUERY_ROWS])


def _listed(columns: list[str]) -> str:
    return "one batch column" if len(columns) == 1 else f"the batch columns {columns}"
