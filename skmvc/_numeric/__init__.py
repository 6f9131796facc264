"""Neighbours, graphs, eigenvectors, k-means and probes: arrays in, arrays out."""

from .graphs import nearest_neighbors, neighbor_graph, smooth, spectral_embedding
from .information import shared_information
from .k_means import kmeans, kmeans_from, matching_order, one_hot, weighted_means
from .probes import fit_probe, held_out_labels, likeliest
from .summary import Summary

__all__ = [
    "Summary",
    "fit_probe",
    "held_out_labels",
    "kmeans",
    "kmeans_from",
    "likeliest",
    "matching_order",
    "nearest_neighbors",
    "neighbor_graph",
    "one_hot",
    "shared_information",
    "smooth",
    "spectral_embedding",
    "weighted_means",
]
