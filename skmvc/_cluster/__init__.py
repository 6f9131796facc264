"""The first clustering, the number of clusters, and the hierarchy around them."""

from .consensus import adjusted_jaccard, best_clustering
from .hierarchy import Leaves, Tree, fine_groups
from .landmarks import choose_landmarks
from .linkage import Merges
from .n_clusters import Choice, choose_n_clusters
from .outlier_sampling import find_rare_rows, rare_quota
from .regions import best_silhouette, prevailing_source, smoothed_clustering
from .validity import modularity

__all__ = [
    "Choice",
    "Leaves",
    "Merges",
    "Tree",
    "adjusted_jaccard",
    "best_clustering",
    "best_silhouette",
    "choose_landmarks",
    "choose_n_clusters",
    "find_rare_rows",
    "fine_groups",
    "modularity",
    "prevailing_source",
    "rare_quota",
    "smoothed_clustering",
]
