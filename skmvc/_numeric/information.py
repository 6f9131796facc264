"""Mutual information between labellings, in which -1 marks a sample to leave out."""

from itertools import combinations

import numpy as np


def shared_information(guesses: np.ndarray) -> float:
    """The mutual information of two rows of ``guesses``, averaged over pairs by their overlap."""
    tables = [contingency(a, b) for a, b in combinations(guesses, 2)]
    total = sum(table.sum() for table in tables)
    return sum(table.sum() * mutual_information(table) for table in tables) / max(total, 1)


def contingency(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    both, size = (a >= 0) & (b >= 0), max(a.max(), b.max(), 0) + 1
    return np.bincount(a[both] * size + b[both], minlength=size**2).reshape(size, size)


def mutual_information(table: np.ndarray) -> float:
    if not table.any():
        return 0.0
    joint = table / table.sum()
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return float(joint[table > 0] @ np.log(joint[table > 0] / independent[table > 0]))
