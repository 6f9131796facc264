"""Random walks over positions and graphs, and the test of whether they link like with like."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from skmvc.preprocessing._spatial.smoothing import choose_hops, similarity_axes
from skmvc.preprocessing._spatial.walks import RandomWalk

GRID = np.indices((20, 20)).reshape(2, -1).T.astype(float)


def on_coords(coords, sections=None):
    return RandomWalk.on_coords(
        coords, np.zeros(len(coords), int) if sections is None else sections
    )


def smoothed(walk, x, hops=2, present=None):
    present = np.ones(len(x), bool) if present is None else present
    return walk.smooth(np.float32(x * present[:, None]), present, hops)


def test_smoothing_is_the_mean_of_the_powers_of_a_lazy_walk():
    # Directed and weighted, with a loop at node 1, and node 3 alone.
    graph = np.array([[0, 2, 4, 0], [0, 9, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]])
    steps = np.array([[3, 2, 4, 0], [2, 2, 0, 0], [4, 0, 4, 0], [0, 0, 0, 1.0]])
    steps /= steps.sum(axis=1, keepdims=True)
    walk, weights = RandomWalk.on_graph(sparse.csr_array(graph)), (steps + steps @ steps) / 2
    assert_allclose(smoothed(walk, np.eye(4)), weights, atol=1e-6)
    present = np.array([True, False, True, True])
    expected = weights * present / (weights @ present)[:, None] * present[:, None]
    assert_allclose(smoothed(walk, np.eye(4), present=present), expected, atol=1e-6)


def test_ties_and_repeated_positions_depend_on_neither_order_nor_units():
    rng = np.random.default_rng(0)
    coords = np.vstack([GRID, GRID[:50], np.zeros((40, 2))])
    x, order = rng.normal(size=(len(coords), 3)), rng.permutation(len(coords))
    expected = smoothed(on_coords(coords), x)
    assert_allclose(
        smoothed(on_coords(1e3 * coords[order] + 7), x[order]), expected[order], atol=1e-5
    )
    assert_allclose(expected[-1], x[~coords.any(axis=1)].mean(axis=0), atol=1e-5)
    assert_allclose(
        smoothed(on_coords(GRID), GRID)[210], GRID[210], atol=1e-4
    )  # no side is favoured


def test_patches_are_compact_and_keep_their_links():
    walk = on_coords(np.indices((130, 130)).reshape(2, -1).T.astype(float))
    part, rows = walk.patches(8000)
    assert 4000 < len(rows) < 10_000
    assert part.steps.sum(axis=1).mean() > 0.95
    whole = walk.steps[walk.nodes[rows]][:, walk.nodes[rows]]
    assert not (part.steps[part.nodes][:, part.nodes] - whole).count_nonzero()


def test_sections_do_not_mix_however_small():
    sections = np.repeat([2, 0, 1, 3], [400, 400, 3, 1])
    walk = on_coords(np.vstack([GRID, GRID, GRID[:4]]), sections)
    assert_allclose(smoothed(walk, sections[:, None])[:, 0], sections, atol=1e-5)


@pytest.mark.parametrize("width", [1, 2, 40])
@pytest.mark.parametrize("links", ["grid", "hubs", "cliques"])
def test_random_links_show_no_similarity(links, width):
    rng, n = np.random.default_rng(0), len(GRID)
    groups = np.minimum(rng.geometric(0.4, n), 8)
    walk = {
        "grid": on_coords(GRID),
        "hubs": RandomWalk.on_graph(sparse.csr_array(np.eye(n)[groups])),
        "cliques": RandomWalk.on_graph(sparse.csr_array(groups[:, None] == groups)),
    }[links]
    pairs = walk.pairs(np.ones(n, bool), 5000, rng)
    for _ in range(10):
        x = np.float32(rng.standard_t(3, size=(n, width)))
        assert similarity_axes(x - x.mean(axis=0), pairs, rng).axes is None


def test_wide_faint_regions_get_a_longer_reach_than_small_clear_ones():
    rng, coords = np.random.default_rng(0), np.indices((60, 60)).reshape(2, -1).T
    walk, hops = on_coords(coords.astype(float)), []
    for side, contrast in (4, 2.0), (30, 0.3):
        pattern = (coords // side).sum(axis=1, keepdims=True) % 2 * 2 - 1
        x = np.float32(rng.normal(contrast * pattern))
        hops.append(choose_hops(walk, x, np.ones(len(x), bool), rng)[0])
    assert hops[0] <= 2
    assert hops[1] >= 8
