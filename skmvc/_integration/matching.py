"""What is left of each batch's shift, judged by mutual nearest neighbours (Haghverdi et al. 2018).

Such pairs join rows of the same kind, so they do not depend on a batch's mix of clusters. The paper
merges batches one by one, and moves each row by the pairs near it. Here a row's neighbours are
sought in all other batches at once, and the pairs give one shift for each batch. So a batch that
resembles none of the others has no pairs, as long as those resemble each other.
"""

import numpy as np
from scipy import sparse

from .._kmeans import center_costs
from .levels import rows_by_code

Matches = tuple[np.ndarray, np.ndarray]  # each level's shift, and its number of matched rows

_ROWS = 1500  # all their distances are computed
_NEIGHBORS = 10


def balanced_rows(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A sample in which the levels have equal shares, as far as their sizes allow."""
    ranks = np.empty(len(codes))
    for _, rows in rows_by_code(codes):
        ranks[rows] = rng.permutation(len(rows)) + rng.random()
    return np.argsort(ranks)[:_ROWS]


def matched_shifts(x: np.ndarray, codes: np.ndarray, doubtful: np.ndarray) -> Matches:
    """The shifts that bring the pairs closest.

    ``codes`` run from 0 without a gap, and at least two occur. A ``doubtful`` level may be a
    cluster of its own, and its pairs count only if most of its rows have one.
    """
    x = (x - x.mean(axis=0)).astype(np.float32)
    distances = center_costs(x, x)
    distances[codes[:, None] == codes] = np.inf
    nearest = np.argpartition(distances, _NEIGHBORS - 1, axis=1)[:, :_NEIGHBORS]
    is_near = np.zeros(distances.shape, dtype=bool)
    np.put_along_axis(is_near, nearest, True, axis=1)
    is_pair = is_near & is_near.T
    is_apart = doubtful & (2 * np.bincount(codes, is_pair.any(axis=1)) < np.bincount(codes))
    ends, others = np.nonzero(is_pair & ~is_apart[codes] & ~is_apart[codes, None])
    members = sparse.eye_array(codes.max() + 1, format="csr")
    design = members[codes[ends]] - members[codes[others]]
    # The ridge settles where the batches meet, which the pairs leave open.
    gram = (design.T @ design + members).toarray()
    shifts = np.linalg.solve(gram, design.T @ (x[ends] - x[others]))
    return shifts, np.bincount(codes[np.unique(ends)], minlength=len(shifts))


def nearest_shift(x: np.ndarray, prototypes: np.ndarray) -> Matches:
    """For a single level: the shift that brings its rows closest to their nearest prototypes."""
    nearest = center_costs(x, prototypes).argmin(axis=1)
    return np.mean(x - prototypes[nearest], axis=0, keepdims=True), np.array([len(x)])
