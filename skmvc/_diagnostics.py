"""Judging a clustering, and each view's part in it, without labels."""

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from ._probes import Summary, held_out_labels

SCORED_ROWS = 5000


def view_importances(views: list[Summary], labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """How well each view alone recovers the labels of held-out samples, as shares that sum to 1."""
    guesses = held_out_labels([view.rounded() for view in views], labels, n_clusters)
    skill = np.array(
        [
            max(adjusted_mutual_info_score(labels[view.present], guess[view.present]), 0)
            for view, guess in zip(views, guesses, strict=True)
        ]
    )
    return skill / skill.sum() if skill.any() else np.full(len(views), 1 / len(views))


def quality(views: list[Summary], labels: np.ndarray, n_clusters: int) -> float:
    return 0.0
