"""The levels of a batch column (its distinct batches), and the rows that each level has."""

import numpy as np
from scipy import sparse

from ..._data import named_batches

# A batch's effect is the difference between its rows and similar rows of other batches. With fewer
# rows than this, that difference is mostly sampling error.
MIN_BATCH_ROWS = 10
_MAX_QUERY_ROWS = 5000  # of a new batch; more would hardly change its shifts


def batch_columns(batch: np.ndarray, fitted: list[str]) -> list[np.ndarray]:
    """Get the labels in each ``fitted`` column: by name if the names match, else by position."""
    given = named_batches(batch)
    if set(given) == set(fitted):
        return [given[name] for name in fitted]
    if len(given) != len(fitted) or not set(given).isdisjoint(fitted):
        raise ValueError(
            f"This model was fitted with {_describe_columns(fitted)}, but got "
            f"{_describe_columns(list(given))}. Pass the same columns as batch."
        )
    return list(given.values())


def rows_by_code(codes: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """List each integer code that occurs, in rising order, with the indices of its rows."""
    order = np.argsort(codes, kind="stable")
    present, starts = np.unique(codes[order], return_index=True)
    return list(zip(present.tolist(), np.split(order, starts[1:]), strict=False))


def split_levels(labels: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """List each level's name with the indices of its rows.

    Names are strings without a trailing ".0", so that 1, 1.0 and "1" are the same batch.
    """
    levels, codes = np.unique(labels, return_inverse=True)
    names = [str(level).removesuffix(".0") for level in levels.tolist()]
    return [(names[code], rows) for code, rows in rows_by_code(codes)]


def indicator_matrix(codes: np.ndarray) -> sparse.csc_array:
    """Turn (n_rows, n_columns) codes into an (n_levels, n_rows) matrix of zeros and ones."""
    starts = np.arange(len(codes) + 1) * codes.shape[1]
    ones = np.ones(codes.size, np.float32)
    return sparse.csc_array((ones, codes.ravel(), starts), shape=(codes.max() + 1, len(codes)))


def level_name(column: str, level: str) -> str:
    """Name a level in a message. A single batch column has no name of its own."""
    return f"{column}={level}" if column else level


def sample_levels_evenly(codes: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Draw up to ``n_rows`` indices, equally many of each level as far as their sizes allow."""
    ranks = np.empty(len(codes))
    for _, rows in rows_by_code(codes):
        ranks[rows] = rng.permutation(len(rows)) + rng.random()
    return np.argsort(ranks)[:n_rows]


def query_rows(rows: np.ndarray) -> np.ndarray:
    """Draw the rows from which a new batch's correction is estimated, the same at every call."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:_MAX_QUERY_ROWS])


def _describe_columns(columns: list[str]) -> str:
    return "one batch column" if len(columns) == 1 else f"the batch columns {columns}"
