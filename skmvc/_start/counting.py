"""Clustering without K: a level of the tree, less the splits that no evidence supports."""

import numpy as np

from .._numeric import average_linkage, links_between, merge, valley_pvalue
from .choice import distinct
from .neighborhoods import Neighborhoods, small_groups
from .polish import polish

# Modularity at this resolution merges clusters that have half the links of chance between them.
# At 1, Leiden's default, it cuts large classes to pieces.
_RESOLUTION = 0.5
_LEVELS = 0.2, 0.3, 0.45, 0.7, 1.0  # where the trees are cut for candidates, around that
_ROUNDS = 2
_VALLEY_LEVEL = 0.01  # strict, since the same samples placed the boundary
_UNLINKED = 0.02  # in samples' worth of links; a cut through the thinnest cloud severs more


def natural_clustering(space: Neighborhoods, rng: np.random.Generator) -> np.ndarray:
    """The cut of highest modularity, in the graph and between the views' own guesses."""
    cuts = []
    for graph in space.pooled, space.judge:
        groups = small_groups(graph, 1, rng)
        tree = merge(space.links(graph, groups), average_linkage)
        cuts += [tree.cut(1 + np.sum(tree.affinities < level))[groups] for level in _LEVELS]
    candidates = [polish(space, cut, cut.max() + 1, _ROUNDS) for cut in distinct(cuts)]
    labels = supported(space, max(candidates, key=lambda c: _modularity(space, c)))
    return polish(space, labels, labels.max() + 1, _ROUNDS)


def supported(space: Neighborhoods, labels: np.ndarray) -> np.ndarray:
    """Merge each cluster with its closest, until a gap or a valley parts every such pair.

    As in CHOIR (Sant et al. 2025), a split stands only if a classifier that is tested on held-out
    samples shows it. Here its scores must dip in density between the two clusters.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    while (k := labels.max() + 1) > 1:
        links = space.links(space.pooled, labels)
        closeness = links / np.outer(links.sum(axis=1), links.sum(axis=1)) - np.diag([np.inf] * k)
        scores = sum(space.held_out_scores(labels, k))
        owner, busy = np.arange(k), set()
        for a in np.argsort(-closeness.max(axis=1)):
            b = closeness[a].argmax()
            if {a, b} & busy or links[a, b] < _UNLINKED:
                continue
            low, high = (scores[labels == c, b] - scores[labels == c, a] for c in (a, b))
            if valley_pvalue(low, high) > _VALLEY_LEVEL:
                owner[b] = a
                busy |= {a, b}
        if not busy:
            break
        labels = np.unique(owner, return_inverse=True)[1][labels]
    return labels


def _modularity(space: Neighborhoods, labels: np.ndarray) -> float:
    links = links_between(space.pooled, labels)
    if space.is_shared and len(space.probes) > 1:
        links += _confusions(space, labels)
    shares = links / max(links.sum(), 1)
    return float(np.trace(shares) - _RESOLUTION * np.sum(shares.sum(axis=1) ** 2))


def _confusions(space: Neighborhoods, labels: np.ndarray) -> np.ndarray:
    """How often one view puts a sample in one cluster and a second view in another, as links."""
    k, weights = labels.max() + 1, space.weights
    votes, with_itself = np.zeros((len(labels), k)), np.zeros(k)
    for weight, (probe, _), scores in zip(
        weights, space.probes, space.held_out_scores(labels, k), strict=True
    ):
        guesses = scores[probe.present].argmax(axis=1)
        votes[probe.present, guesses] += weight
        with_itself += weight**2 * np.bincount(guesses, minlength=k)
    return (votes.T @ votes - np.diag(with_itself)) / (weights.sum() ** 2 - weights @ weights)
