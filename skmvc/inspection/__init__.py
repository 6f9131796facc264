"""What each cluster is, and whether it is real."""

from ._markers import describe_clusters
from ._report.page import report
from ._representatives import representatives
from ._significance import Significance, cluster_significance
from ._stability import Stability, cluster_stability
from ._view_importances import local_view_importances

__all__ = [
    "Significance",
    "Stability",
    "cluster_significance",
    "cluster_stability",
    "describe_clusters",
    "local_view_importances",
    "report",
    "representatives",
]
