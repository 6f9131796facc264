"""Gaussian mixtures, started from a clustering.

scikit-learn's can neither score given labels, nor draw a cluster's covariance to the pooled one.
"""

from typing import Literal

import numpy as np

Covariance = Literal["tied", "full"]

_DIMS = {"tied": 40, "full": 20}  # a covariance of more components takes too many rows to estimate
_STEPS = {"tied": 20, "full": 8}  # of EM; later ones move few samples
_RIDGE = 1e-3  # of the mean variance, so that clusters with no spread stay invertible
_MIN_LOG_ODDS = -50  # float32 would make denormal numbers of far less, and those are slow


class Mixture:
    """Rows of principal components, made ready to be fitted many times.

    Inside, samples lie along the last axis, since NumPy is slow on many short rows.
    """

    def __init__(self, x: np.ndarray, n_clusters: int, covariance: Covariance) -> None:
        x = x[:, : max(_DIMS["tied"], n_clusters) if covariance == "tied" else _DIMS["full"]]
        self.x = np.ascontiguousarray(x.T / (x.std() or 1), np.float32)
        self.n_dims, self.n_clusters, self.covariance = len(self.x), n_clusters, covariance
        self.scatter = (self.x @ self.x.T).astype(np.float64)
        if covariance == "full":
            self.outer = (self.x[:, None] * self.x).reshape(-1, len(x))

    def fit_predict(self, labels: np.ndarray, steps: int | None = None) -> np.ndarray:
        """Run expectation-maximisation from these ``labels``, and give the new ones."""
        memberships = self._one_hot(labels)
        for _ in range(steps or _STEPS[self.covariance]):
            memberships, previous = self._posteriors(memberships), memberships
            if np.abs(memberships - previous).sum() < 1:
                break
        return memberships.argmax(axis=0)

    def log_joint(self, labels: np.ndarray) -> np.ndarray:
        """Give log p(row, cluster) under the fit to these ``labels``; (n_rows, n_clusters).

        With a tied covariance, it leaves out what is the same for every cluster.
        """
        return self._log_joint(self._one_hot(labels)).T

    def certainty(self, labels: np.ndarray) -> np.ndarray:
        """Give the probability of each row's own cluster, under the fit to these ``labels``."""
        return self._posteriors(self._one_hot(labels))[labels, np.arange(len(labels))]

    def _one_hot(self, labels: np.ndarray) -> np.ndarray:
        return (np.arange(self.n_clusters)[:, None] == labels).astype(np.float32)

    def _posteriors(self, memberships: np.ndarray) -> np.ndarray:
        logs = self._log_joint(memberships)
        odds = np.exp(np.maximum(logs - logs.max(axis=0), _MIN_LOG_ODDS))
        return odds / odds.sum(axis=0)

    def _log_joint(self, memberships: np.ndarray) -> np.ndarray:
        n_dims, n_rows = self.x.shape
        sizes = memberships.sum(axis=1).astype(np.float64) + np.finfo(float).eps
        means = memberships @ self.x.T / sizes[:, None]
        ridge = _RIDGE * np.eye(n_dims)
        pooled = (self.scatter - means.T * sizes @ means) / n_rows + ridge
        if self.covariance == "tied":
            slopes = np.linalg.solve(pooled, means.T).T
            quadratic, volumes = np.zeros(1, np.float32), np.zeros(1)
        else:
            scatters = (memberships @ self.outer.T).reshape(-1, n_dims, n_dims)
            scatters = scatters - np.einsum("k,ki,kj->kij", sizes, means, means)
            # The pooled covariance counts as one row for each dimension.
            own = (scatters + n_dims * pooled) / (sizes + n_dims)[:, None, None] + ridge
            precisions, volumes = np.linalg.inv(own), np.linalg.slogdet(own)[1]
            slopes = np.einsum("kij,kj->ki", precisions, means)
            quadratic = np.float32(precisions.reshape(len(own), -1) / 2) @ self.outer
        intercepts = np.log(sizes / n_rows) - (np.sum(slopes * means, axis=1) + volumes) / 2
        return np.float32(slopes) @ self.x + np.float32(intercepts[:, None]) - quadratic
