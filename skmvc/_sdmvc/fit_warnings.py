"""What a user should hear about a fit, other than the choice of views.

When a fit is poor by its own evidence.
"""

from itertools import compress

import numpy as np

from .._data import Samples
from ..cluster._graphs import edge_weights
from ..cluster._neighborhoods import Neighborhoods
from ..cluster._problem import ClusteringProblem
from ..cluster._validity import modularity
from ..cluster._valleys import LEVEL, Valleys, find_valleys
from ..exceptions import WeakClustersWarning
from ..preprocessing._batches.checks import (
    confounding_warnings,
    erasure_warnings,
    small_batch_warnings,
)
from ..preprocessing._kinds.plain import Plain
from ..preprocessing._kinds.table import Table
from ..preprocessing._view_transform import Preprocessor

_SHOWN = 5

# Of real sets with an assortativity below this, most were clustered no better than an ARI of 0.2.
_MIN_ASSORTATIVITY = 0.75


def fit_warnings(
    samples: Samples,
    labels: np.ndarray,
    preprocessors: list[Preprocessor],
    problem: ClusteringProblem,
    landmarks: np.ndarray,
) -> list[str | Warning]:
    """``landmarks`` are the samples on which the ``problem`` has its graphs."""
    found: list[str | Warning] = [*filter(None, map(_codes, preprocessors))]
    used = problem.used
    if n_unused := int(np.sum(~samples.mask[:, used].any(axis=1))):
        found.append(
            f"{n_unused} sample(s) have only views that were left out. They were labelled by those "
            "views, so their labels are doubtful."
        )
    valleys = find_valleys(problem.graphs.dithered, np.random.default_rng(0), LEVEL)
    found += weak_cluster_warnings(problem.graphs, labels[landmarks], valleys)
    if samples.batch is not None:
        found += uncorrected_batches(samples, preprocessors, used.tolist())
        found += confounding_warnings(samples.batch, labels)
        if valleys.pvalue >= LEVEL:
            found += erasure_warnings(preprocessors, samples[landmarks])
    return found


def uncorrected_batches(
    samples: Samples, preprocessors: list[Preprocessor], used: list[bool]
) -> list[str]:
    """Warnings of the batches that are too small to correct, in the views that are used."""
    if samples.batch is None:
        return []
    return small_batch_warnings(
        compress(preprocessors, used), compress(samples.views, used), samples.batch
    )


def _codes(preprocessor: Preprocessor) -> str | None:
    columns, kind = preprocessor.layout.columns, preprocessor.projector.kind
    codes = kind.gap_codes if isinstance(kind, Plain | Table) else {}
    named = {columns[j] if columns else j: f"{codes[j]:.0f}" for j in list(codes)[:_SHOWN]}
    if not named:
        return None
    return (
        f"In view {preprocessor.layout.name!r}, a code far from all other values was read as a "
        f"gap, in {len(codes)} column(s): {named}. Replace it with NaN, or with its real value."
    )


def weak_cluster_warnings(
    space: Neighborhoods, labels: np.ndarray, valleys: Valleys
) -> list[WeakClustersWarning]:
    """At most one, about the landmarks' ``labels``."""
    found, most = modularity(edge_weights(space.fused, labels))
    if np.isclose(found, most):  # one cluster, or gaps, which even a few samples can show
        return []
    if valleys.pvalue >= LEVEL and valleys.is_chain:
        cause = "The samples lie along one gradient, and the clusters are only stretches of it"
    elif valleys.pvalue >= LEVEL:
        cause = (
            "The data shows no sign of clusters that a gap or valley parts. Those found may be "
            "slices of one cloud, or classes that overlap"
        )
    elif found < _MIN_ASSORTATIVITY * most:
        cause = (
            f"The clusters overlap widely: {1 - found / most:.0%} as many neighbours lie in "
            "different clusters as would by chance. The views may disagree, or n_clusters be wrong"
        )
    else:
        return []
    return [WeakClustersWarning(f"{cause}. Check them with skmvc.inspection before you name them.")]
