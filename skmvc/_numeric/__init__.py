"""Neighbours, graphs, merging, k-means, probes and batch correction: arrays in, arrays out."""

from .folds import EVERY_FOLD, N_FOLDS, Folds
from .graphs import (
    group_means,
    leiden,
    links_between,
    nearest_neighbors,
    neighbor_graph,
    neighbor_votes,
    smooth,
)
from .harmony import Harmony
from .k_means import kmeans, matching_order, one_hot, weighted_means
from .merging import Merges, average_linkage, merge, normalized_cut, relative_linkage
from .probes import Probe
from .rotations import one_cluster_pvalue
from .summary import Summary, softly_normalized
from .valleys import two_group_share, valley_pvalue

__all__ = [
    "EVERY_FOLD",
    "N_FOLDS",
    "Folds",
    "Harmony",
    "Merges",
    "Probe",
    "Summary",
    "average_linkage",
    "group_means",
    "kmeans",
    "leiden",
    "links_between",
    "matching_order",
    "merge",
    "nearest_neighbors",
    "neighbor_graph",
    "neighbor_votes",
    "normalized_cut",
    "one_cluster_pvalue",
    "one_hot",
    "relative_linkage",
    "smooth",
    "softly_normalized",
    "two_group_share",
    "valley_pvalue",
    "weighted_means",
]
