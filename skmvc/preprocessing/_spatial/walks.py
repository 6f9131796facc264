"""Random walks among the samples, along the user's graph or between nearby positions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from ..._runtime import in_threads

_NEAREST = 14  # samples that one hop reaches: the first ring of a grid, and part of the second
_QUERY_ROWS, _LEAF = 2**12, 24
_SLANT = 1, np.pi, np.e  # along this line, only equal positions tie; one key sorts faster than two
_PATCH = 4096  # nodes: several times as wide as the longest reach
_COLUMNS_AT_ONCE = 8  # bounds the memory of a walk


class Pairs(NamedTuple):
    """Linked samples, each pair once, and the weights of their links."""

    first: np.ndarray
    second: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class RandomWalk:
    """A lazy random walk over nodes. The samples at one position share a node."""

    steps: sparse.csr_array  # between nodes; each row sums to 1
    nodes: np.ndarray  # of the samples
    has_patches: bool = False  # whether nodes with consecutive numbers lie near each other

    @classmethod
    def on_graph(cls, graph: sparse.csr_array) -> Self:
        """Walk on the links in either direction, with a self-loop of each node's mean weight."""
        graph = graph.astype(np.float64)
        graph = sparse.csr_array(graph.maximum(graph.T))
        graph -= sparse.diags_array(graph.diagonal())
        graph.eliminate_zeros()
        loops = graph.sum(axis=1) / np.maximum(np.diff(graph.indptr), 1)
        graph += sparse.diags_array(np.where(loops > 0, loops, 1))
        graph.data /= np.repeat(graph.sum(axis=1), np.diff(graph.indptr))
        return cls(graph.astype(np.float32), np.arange(graph.shape[0]))

    @classmethod
    def on_coords(cls, coords: np.ndarray, sections: np.ndarray) -> Self:
        """Walk between nearby positions, but never from one section to another."""
        nodes, blocks, n_nodes = np.empty(len(coords), np.intp), [], 0
        order = np.argsort(sections, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(sections[order])) + 1):
            points, own = _distinct(coords[rows])
            blocks.append(_nearby(points, np.bincount(own)))
            nodes[rows], n_nodes = n_nodes + own, n_nodes + len(points)
        steps = blocks[0] if len(blocks) == 1 else sparse.block_diag(blocks, "csr")
        return cls(sparse.csr_array(steps), nodes, has_patches=True)

    def patches(self, size: int) -> tuple[Self, np.ndarray]:
        """Restrict the walk to patches of about ``size`` nodes in all, and give their samples.

        A graph has no patches, since a few hops may reach all of it.
        """
        every = self.steps.shape[0] // size
        if not self.has_patches or every < 2:
            return self, np.arange(len(self.nodes))
        kept = np.arange(self.steps.shape[0]) // _PATCH % every == 0
        rows = np.flatnonzero(kept[self.nodes])
        nodes = (np.cumsum(kept) - 1)[self.nodes[rows]]
        return type(self)(self.steps[kept][:, kept], nodes), rows

    def sums(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each node's sum of ``x`` over walks of at most 1, 2, 3... hops.

        The same array is yielded each time, and is updated in place.
        """
        reached = self._members @ x
        total = np.zeros_like(reached)
        while True:
            reached = self.steps @ reached
            total += reached
            yield total

    def smooth(self, x: np.ndarray, present: np.ndarray, hops: int) -> np.ndarray:
        """Overwrite each row of ``x`` by its mean over those walks. Rows not ``present`` are 0."""

        def summed(part: np.ndarray) -> np.ndarray:
            return next(t for hop, t in enumerate(self.sums(part), 1) if hop == hops)[self.nodes]

        def replace(columns: slice) -> None:
            x[:, columns] = summed(x[:, columns]) / counts

        counts = np.array(hops, np.float32)  # if each node has one sample, and that is present
        if not present.all() or len(self.nodes) != self.steps.shape[0]:
            counts = np.where(present, summed(present.astype(np.float32)), np.inf)[:, None]
        blocks = [slice(j, j + _COLUMNS_AT_ONCE) for j in range(0, x.shape[1], _COLUMNS_AT_ONCE)]
        list(in_threads(replace, blocks))
        return x

    def pairs(self, present: np.ndarray, size: int, rng: np.random.Generator) -> Pairs:
        """Draw at most ``2 * size`` pairs of ``present`` samples that are one hop apart.

        A link leads to one sample of a node, so more are drawn where nodes hold many samples.
        """
        draws = min(len(self.nodes) // self.steps.shape[0], _NEAREST)
        first = np.tile(rng.permutation(np.flatnonzero(present)), draws)[:size]
        n_links = np.diff(self.steps.indptr)[self.nodes[first]]
        links = self.steps[self.nodes[first]]
        kept = rng.choice(links.nnz, min(links.nnz, 2 * size), replace=False)
        first, targets = np.repeat(first, n_links)[kept], links.indices[kept]
        starts, members = self._members.indptr, self._members.indices
        second = members[rng.integers(starts[targets], starts[targets + 1])]
        weights = links.data[kept] * (present[second] & (first != second))
        ends = np.minimum(first, second), np.maximum(first, second)
        merged = sparse.csr_array((weights, ends), (len(present),) * 2)
        merged.eliminate_zeros()
        found = merged.tocoo()
        return Pairs(found.row, found.col, found.data.astype(np.float64))

    def bins(self, seeds: np.ndarray) -> np.ndarray:
        """Give each sample the position in ``seeds`` of the one fewest hops away; -1 if none."""
        nodes, places = np.unique(self.nodes[seeds], return_index=True)
        *_, nearest = dijkstra(
            self.steps, False, nodes, return_predecessors=True, unweighted=True, min_only=True
        )
        return np.where(nearest < 0, -1, places[np.searchsorted(nodes, nearest)])[self.nodes]

    @cached_property
    def _members(self) -> sparse.csr_array:
        n = len(self.nodes)
        ones = np.ones(n, np.float32), (self.nodes, np.arange(n))
        return sparse.csr_array(ones, (self.steps.shape[0], n))


def _distinct(coords: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the distinct positions, and each sample's index among them.

    They are in the order of a k-d tree, so that near ones are near in memory too.
    """
    order = np.argsort(sum(map(np.multiply, coords.T, _SLANT)))
    is_new = np.r_[True, np.diff(coords[order], axis=0).any(axis=1)]
    points, own = coords[order[is_new]], np.empty(len(coords), np.intp)
    leaves = KDTree(points, _LEAF, compact_nodes=False, balanced_tree=False).indices
    own[order] = np.argsort(leaves)[np.cumsum(is_new) - 1]
    return points[leaves], own


def _nearby(points: np.ndarray, counts: np.ndarray) -> sparse.csr_array:
    """Give the probabilities of steps to the nearest points, by Epanechnikov's kernel.

    It falls to 0 at the first point beyond ``_NEAREST`` samples, so ties, which a grid is full of,
    need no breaking.
    """
    tree, k = KDTree(points, _LEAF, balanced_tree=False), min(_NEAREST + 1, len(points))
    weights, targets = np.empty((len(points), k), np.float32), np.empty((len(points), k), np.int32)

    def fill(start: int) -> None:
        rows = slice(start, start + _QUERY_ROWS)
        distances, targets[rows] = (a.reshape(-1, k) for a in tree.query(points[rows], k))
        reached = counts[targets[rows]]
        is_beyond = (np.cumsum(reached, axis=1) - reached >= _NEAREST) & (distances > 0)
        radius = np.where(is_beyond, distances, np.inf).min(axis=1, keepdims=True)
        kernel = np.maximum(1 - (distances / radius) ** 2, 0)
        weights[rows] = kernel / kernel.sum(axis=1, keepdims=True)

    list(in_threads(fill, range(0, len(points), _QUERY_ROWS)))
    ends = np.arange(0, weights.size + 1, k, dtype=np.int32)
    steps = sparse.csr_array((weights.ravel(), targets.ravel(), ends), (len(points),) * 2)
    steps.eliminate_zeros()
    return steps
