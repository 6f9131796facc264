"""Judging a clustering, and each view's part in it, without labels."""

import numpy as np
import torch
from sklearn.metrics import adjusted_mutual_info_score

from .._numeric import Summary, held_out_labels, nearest_neighbors

# Few neighbours, and fewer in a small sample, so that they can all lie within a small cluster.
_NEIGHBORS = 10
_ROWS_PER_NEIGHBOR = 20


def view_importances(views: list[Summary], labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """How well each view alone recovers the labels of held-out samples, as shares that sum to 1."""
    guesses = held_out_labels(views, labels, n_clusters)
    skill = np.array(
        [
            max(adjusted_mutual_info_score(labels[view.present], guess[view.present]), 0)
            for view, guess in zip(views, guesses, strict=True)
        ]
    )
    return skill / skill.sum() if skill.any() else np.full(len(views), 1 / len(views))


def modularity(
    views: list[Summary], labels: np.ndarray, n_clusters: int, device: torch.device
) -> float:
    """Newman's modularity of the labels, in the sum of the views' nearest-neighbour graphs."""
    links = np.zeros((n_clusters, n_clusters))
    for view in views:
        if len(view.x) > 1:
            k = int(np.clip(len(view.x) // _ROWS_PER_NEIGHBOR, 1, _NEIGHBORS))
            own = labels[view.present]
            neighbors = nearest_neighbors(view.normalized.x, k, device)
            np.add.at(links, (own[:, None], own[neighbors]), 1 / k)
    shares = (links + links.T) / max(2 * links.sum(), 1)
    return float(np.trace(shares) - np.sum(shares.sum(axis=1) ** 2))
