"""Finding the columns of whole numbers that are ids, not measurements."""

from collections.abc import Sequence

import numpy as np

from .column_types import is_id_name

_MIN_RUNNING_ROWS = 20  # so many measurements seldom all differ within so short a range
_MAX_SPREAD = 2  # a running number's range over its count, which allows for rows left out


def find_id_numbers(numbers: np.ndarray, names: Sequence[str | int]) -> list[int]:
    """The columns of distinct whole numbers that are named like an id or number the rows."""
    head = np.sort(numbers[:_MIN_RUNNING_ROWS], axis=0)
    possible = (np.diff(head, axis=0) != 0).all(axis=0) & ~(np.floor(head) < head).any(axis=0)
    found, shuffled = [], []
    for i in np.flatnonzero(possible).tolist():
        values = numbers[:, i].astype(np.float64)
        values = values[np.isfinite(values)]
        if len(np.unique(values)) < max(2, len(values)) or (values % 1).any():
            continue
        if is_id_name(names[i]):
            found.append(i)
        elif len(values) >= _MIN_RUNNING_ROWS and np.ptp(values) < _MAX_SPREAD * len(values):
            if (np.diff(values) > 0).all():
                found.append(i)
            elif "rank" not in str(names[i]).lower():
                shuffled.append(i)
    # Several shuffled ones are ranks, which are measurements.
    return found + shuffled if len(shuffled) == 1 else found
