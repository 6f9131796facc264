"""Validity indices: how good each candidate clustering is, judged without labels.

Each index has a taste of its own. Modularity would halve a large class, assortativity would cut
off a few tight scraps, and a mixture is sure of its own clusters. Their product has none of those.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from .._numerics.matching import contingency
from .._numerics.mixtures import Mixture
from .._runtime import in_threads
from ._graphs import edge_weights
from ._neighborhoods import Neighborhoods


class Indices(NamedTuple):
    """Logarithms, so that a weighted sum is a product of powers."""

    agreement: float  # the mean adjusted Rand index with all candidates
    certainty: float  # the mean probability of a sample's cluster, under a tied Gaussian mixture
    modularity: float  # Newman's, in the fused graph
    assortativity: float  # modularity over the most that clusters of these sizes could have
    information: float  # in nats: what the views agree on, or how well the clusters model one view


# Certainty lies close to 1 for any candidate, and agreement varies widely with who else stands.
WEIGHTS = Indices(agreement=0.25, certainty=4, modularity=0.5, assortativity=1, information=2)
_GAP = 20  # among overlapping classes, no cut severs this many times fewer edges than another


@dataclass(frozen=True, eq=False)
class Validity:
    """The first three arrays have a row for each candidate."""

    indices: np.ndarray  # a column for each of ``Indices``
    modularities: np.ndarray  # a column for the fused graph, and one for each view's
    severed: np.ndarray  # the weight of the edges between clusters, over chance, in those graphs
    view_weights: np.ndarray

    @classmethod
    def measure(cls, space: Neighborhoods, candidates: list[np.ndarray], k: int) -> Self:
        found = shares(space, candidates, certainties(space, candidates, k), k)
        full = Mixture(space.dithered, k, "full") if len(space.views) == 1 else None

        def measured(labels: np.ndarray) -> tuple[float, list[tuple[float, float]]]:
            if full is None:
                each = [*map(_mutual_information, _view_confusions(space, labels, k))]
                information = np.average(each, weights=space.weights)
            else:  # the classification likelihood, for each dimension
                own = np.take_along_axis(full.log_joint(labels), labels[:, None], axis=1)
                information = own.mean() / full.n_dims
            return information, [_graph_indices(graph, labels, k) for graph in space.graphs]

        information, in_views = zip(*in_threads(measured, candidates), strict=True)
        modularities, assortativities = np.hstack([found[:, None, 2:], in_views]).transpose(2, 0, 1)
        logs = np.log(np.maximum(found, 1 / len(space)))
        return cls(np.c_[logs, information], modularities, 1 - assortativities, space.weights)

    def scores(self, weights: Indices = WEIGHTS) -> np.ndarray:
        """The weighted indices, unless some candidates cut through gaps where the best does not.

        The indices speak against rings and crescents, which are not Gaussian, and against clusters
        that only one view shows, however plainly. So gaps in a graph overrule them, if they cost no
        modularity there. One view's gaps must cost no certainty either, since a category has gaps,
        and so has any cut through a single column. Where the best has gaps in other views, the
        heavier views decide.
        """
        scores, (_, certainty, *_) = self.indices @ weights, self.indices.T
        best = scores.argmax()
        in_gaps = _GAP * np.maximum(self.severed, 0) < self.severed[best]
        in_gaps &= self.modularities >= self.modularities[best]
        is_certain = np.round(certainty - certainty[best], 2) >= 0
        across_gaps = _GAP * np.maximum(self.severed[best], 0) < self.severed
        balance = (1.0 * in_gaps - across_gaps)[:, 1:] @ self.view_weights
        kept = in_gaps[:, 0] | ((balance > 0) & is_certain)
        return np.where(kept, scores, -np.inf) if kept.any() else scores


def certainties(space: Neighborhoods, candidates: list[np.ndarray], k: int) -> list[np.ndarray]:
    """For each candidate, how sure a tied mixture is of each sample's cluster.

    The mixture sees dithered rows, or a split by any one category would look certain.
    """
    return [*in_threads(Mixture(space.dithered, k, "tied").certainty, candidates)]


def shares(
    space: Neighborhoods, candidates: list[np.ndarray], sure: list[np.ndarray], k: int
) -> np.ndarray:
    """Each candidate's first four indices, given its ``certainties``, without their logarithms."""
    agreements = np.eye(len(candidates))
    for i, j in combinations(range(len(candidates)), 2):
        table = contingency(candidates[i], candidates[j], k, k)
        agreements[i, j] = agreements[j, i] = adjusted_rand_index(table)
    in_graph = [_graph_indices(space.fused, labels, k) for labels in candidates]
    return np.c_[agreements.mean(axis=1), np.mean(sure, axis=1), in_graph]


def _graph_indices(graph: sparse.csr_array, labels: np.ndarray, k: int) -> tuple[float, float]:
    """Modularity and assortativity."""
    found, most = modularity(edge_weights(graph, labels, k))
    return found, found / (most or 1)


def _view_confusions(space: Neighborhoods, labels: np.ndarray, k: int) -> np.ndarray:
    """For each view, a table of its guesses of held-out samples' clusters against the others'.

    The others guess together, since some may be blind to a difference, as rotation-invariant
    features are to a 6 and a 9.
    """
    scores, present = space.held_out_scores(labels, k), np.array([v.present for v in space.views])
    own, others = scores.argmax(axis=2), (scores.sum(axis=0) - scores).argmax(axis=2)
    others[~present | (present.sum(axis=0) == 1)] = -1
    return np.array([contingency(a, b, k, k) for a, b in zip(own, others, strict=True)])


def adjusted_rand_index(table: np.ndarray) -> float:
    """From a contingency table. scikit-learn's takes far longer to check labels than to count."""
    both, first, second, total = (
        np.sum(counts * (counts - 1.0))
        for counts in (table, table.sum(axis=0), table.sum(axis=1), table.sum())
    )
    chance = first * second / total
    return float((both - chance) / ((first + second) / 2 - chance or 1))


def modularity(weights: np.ndarray) -> tuple[float, float]:
    """From the edge weights between clusters; and what it would be if no edge left a cluster."""
    joint = weights / (weights.sum() or 1)
    chance = np.sum(joint.sum(axis=1) ** 2)
    return np.trace(joint) - chance, 1 - chance


def _mutual_information(table: np.ndarray) -> float:
    joint = table / (table.sum() or 1)
    chance = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return float(np.sum(xlogy(joint, joint) - xlogy(joint, chance)))
