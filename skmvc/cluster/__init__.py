"""Cluster numeric views by a consensus of several methods. See :doc:`/pipelines`."""

from ._estimator import ConsensusClustering

__all__ = ["ConsensusClustering"]
