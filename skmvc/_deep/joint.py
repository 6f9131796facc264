"""A classifier of the global features, for clusters that no vote of single views can tell apart."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from .assignment import Assignment

_MIN_MISSED = 0.02  # of the rows; networks miss fewer on any boundary
_ROWS = 3000
_C = 1000  # little shrinkage, since what the vote misses is faint in each embedding


def with_joint_classifier(now: Assignment, first: Tensor, last: Tensor) -> Assignment:
    """If the vote misses labels of the ``last`` target that the embeddings side by side show.

    That is so for tilted clusters whose columns lie in different views. Where clusters merely
    overlap, training also moves as many samples from their ``first`` labels, and the vote stands.
    """
    rows = np.flatnonzero(now.present.all(dim=1).cpu())[:_ROWS]
    z, began, wanted, voted = (x[rows].cpu().numpy() for x in (now.z, first, last, now.labels))
    n_views, n_clusters, width = now.centers.shape
    missed, moved = np.sum(voted != wanted), np.sum(began != wanted)
    if n_views == 1 or missed - moved <= _MIN_MISSED * len(rows) or len(set(wanted)) < n_clusters:
        return now
    x = z.reshape(len(z), -1).astype(np.float64)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(C=_C).fit(x, wanted)
    if np.sum(fitted.predict(x) != wanted) > missed / 2:
        return now
    linear = np.c_[fitted.coef_, fitted.intercept_]
    linear = np.pad(linear, [(n_clusters - len(linear), 0), (0, 0)]).T  # two classes have one row
    slopes = linear[:-1].reshape(n_views, width, n_clusters)
    return replace(now, vote=replace(now.vote, slopes=slopes, intercepts=linear[-1]))
