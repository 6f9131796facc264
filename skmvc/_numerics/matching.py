"""Which clusters of two labellings correspond."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from torch import Tensor


def contingency(labels: np.ndarray, known: np.ndarray, n_labels: int, n_known: int) -> np.ndarray:
    """Count the samples with each pair of labels, but for those whose ``known`` one is -1."""
    pairs = (labels * n_known + known)[known >= 0]
    return np.bincount(pairs, minlength=n_labels * n_known).reshape(n_labels, n_known)


def matching_order(
    labels: np.ndarray | Tensor, reference: np.ndarray | Tensor, k: int
) -> list[int]:
    """Give, for each cluster of ``reference``, the cluster of ``labels`` that matches it."""
    a, b = (x.cpu().numpy() if isinstance(x, Tensor) else x for x in (reference, labels))
    return linear_sum_assignment(contingency(a, b, k, k), maximize=True)[1].tolist()


def match_numbers(labels: np.ndarray, known: np.ndarray, k: int) -> np.ndarray:
    """Renumber the clusters so that they agree with as many ``known`` labels as possible."""
    return np.array(matching_order(known, labels, k))[labels]
