"""Harmony and Symphony against their papers' formulae, and what is added to them."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from skmvc.preprocessing._batches.correction import BatchCorrection
from skmvc.preprocessing._batches.harmony import DIVERSITY, Harmony, ridge_terms
from skmvc.preprocessing._batches.offsets import Offsets

pytestmark = pytest.mark.filterwarnings("error")

SHRINKAGE = "skmvc.preprocessing._batches.harmony.shrinkage_factors"


def batches(held, shift, seed=0, n=300, width=20):
    """Batches that hold these types in equal shares: the rows, their types and their batches."""
    rng = np.random.default_rng(seed)
    types = np.concatenate([rng.choice(own, n) for own in held])
    batch = np.repeat(np.arange(len(held)), n)
    x = rng.normal(size=(4, width))[types] + rng.normal(size=(len(types), width))
    x += shift * rng.normal(size=(len(held), width))[batch]
    return x - x.mean(axis=0), types, batch


def corrected(x, batch):
    return x - BatchCorrection.fit(x, batch, np.random.default_rng(0)).effect(x, batch)


def recovery(x, types):
    found = KMeans(len(set(types)), n_init=5, random_state=0).fit_predict(x)
    return adjusted_rand_score(types, found)


def normal_equations(design, weights, x, extra_size=0, extra_sum=0):
    """The papers' normal equations, with an intercept that is not penalised."""
    phi = np.c_[np.ones(len(x)), design]
    gram, sums = phi.T * weights @ phi + np.diag([0] + [1] * design.shape[1]), phi.T * weights @ x
    gram[0, 0] += extra_size
    sums[0] += extra_sum
    return np.linalg.solve(gram, sums)[1:]


def as_published(x, codes):
    """With the paper's diversity penalty, and no bound on the batches' effects."""
    n_levels = codes.max() + 1
    diversities, bounds = np.full(n_levels, DIVERSITY), np.full(n_levels, np.inf)
    return Harmony.fit(x, codes, diversities, bounds, np.random.default_rng(0))


def test_the_experts_are_the_papers_ridge_regressions():
    x, _, batch = batches([[0, 1], [1, 2], [2]], 0.5, n=40)
    memberships = softmax(x[:, :4], axis=1)
    design = np.eye(3)[batch]
    expected = [normal_equations(design, weights, x) for weights in memberships.T]
    sizes = (design.T @ memberships)[..., None]
    means = np.einsum("nb,nk,nd->bkd", design, memberships, x) / sizes
    found = ridge_terms(sizes, means, factors=sizes / (sizes + 1))
    assert_allclose(found, np.stack(expected, 1), atol=1e-3)


@pytest.mark.filterwarnings("ignore")
def test_harmony_agrees_with_harmony_pytorch(monkeypatch):
    harmony = pytest.importorskip("harmony")

    x, _, batch = batches([[0, 1, 2]] * 3, 0.5, n=200)
    x, codes = x.astype(np.float32), batch[:, None]
    # It would change the number of threads, and it seeds the global generator.
    with torch.random.fork_rng(devices=[]):
        threads, frame = torch.get_num_threads(), pd.DataFrame({"donor": batch})
        theirs = harmony.harmonize(x, frame, "donor", n_jobs=threads, verbose=False)
    # The paper's ridge of 1 shrinks next to nothing, where ours is estimated.
    monkeypatch.setattr(SHRINKAGE, lambda differences, *_: np.full_like(differences, 0.95))
    fitted = as_published(x, codes)
    ours = x - fitted.effect(x, codes, np.zeros(len(x), dtype=bool))
    assert np.linalg.norm(ours - theirs) < 0.3 * np.linalg.norm(x - theirs)


def test_a_query_is_mapped_by_symphonys_formulae(monkeypatch):
    x, _, batch = batches([[0, 1, 2], [0, 1, 2], [0, 0, 0, 1]], 0.5)
    reference = as_published(x[:600], batch[:600, None])
    query = x[600:]
    memberships = softmax(-2 * (1 - normalize(query) @ reference.centroids.T) / 0.1, axis=1)
    expected = np.zeros_like(query)
    for k, weights in enumerate(memberships.T):
        size, total = reference.sizes[k], reference.sizes[k] * reference.means[k]
        terms = normal_equations(np.ones((300, 1)), weights, query, size, total)
        expected += weights[:, None] * terms

    # The paper's ridge of 1, in place of the estimated one.
    own, theirs = memberships.sum(axis=0), reference.sizes
    factors = (1 / (1 + 1 / own + 1 / theirs))[None, :, None]
    monkeypatch.setattr(SHRINKAGE, lambda *_: factors)
    extended = reference.with_level(query, np.inf)
    effect = extended.effect(query, batch[600:, None], np.ones(300, dtype=bool))
    assert_allclose(effect, expected, atol=1e-3)


UNEVEN = [[0, 1], [1, 2]], [[0, 1, 2], [0]], [[0, 1], [0, 1], [2]], [[0, 0, 0, 1], [0, 1, 1, 1]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("held", [[[0, 1, 2]] * 4, *UNEVEN], ids=str)
def test_without_a_batch_effect_next_to_nothing_changes(held, seed):
    x, _, batch = batches(held, 0, seed)
    assert np.std(corrected(x, batch) - x) < 0.15  # of the noise


@pytest.mark.parametrize("seed", range(3))
def test_nearly_opposite_shares_are_no_batch_effect(seed):
    x, _, batch = batches([[0] * 30 + [1], [0] + [1] * 30], 0, seed)
    assert np.std(corrected(x, batch) - x) < 0.15


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("held", UNEVEN, ids=str)
def test_batches_of_different_types_are_not_merged(held, seed):
    x, types, batch = batches(held, 0.3, seed)
    assert recovery(corrected(x, batch), types) > recovery(x, types) - 0.03


@pytest.mark.parametrize("held", [[[0, 1, 2]] * 2, [[0, 1, 2], [0, 1], [1, 2]]], ids=str)
def test_batches_that_lie_apart_are_joined(held):
    x, types, batch = batches(held, 2)
    assert recovery(x, types) < 0.6 < 0.8 < recovery(corrected(x, batch), types)


def varying_alike(held, shift, seed):
    """With three directions in which all types vary more, as cells do over their cycle."""
    x, types, batch = batches(held, shift, seed)
    x[:, :3] += 1.5 * np.random.default_rng(5).normal(size=(len(x), 3))
    return x, types, batch


def distance(x, these, those):
    return np.linalg.norm(x[these].mean(axis=0) - x[those].mean(axis=0))


@pytest.mark.parametrize("seed", [1, 2])
def test_a_type_of_one_batch_stays_apart_though_it_varies_like_the_rest(seed):
    x, types, batch = varying_alike([[0, 1]] * 3 + [[2]], 0, seed)
    own = types == 2
    assert distance(corrected(x, batch), own, ~own) > 0.9 * distance(x, own, ~own)


def test_the_offsets_find_a_shift_that_the_mix_of_types_hides():
    x, types, batch = batches([[0, 1], [1, 2]], 0.5)
    shared = [(types == 1) & (batch == b) for b in (0, 1)]
    shifts = Offsets.fit(x, batch[:, None], np.random.default_rng(0))[0].shifts
    assert distance(x - shifts[batch], *shared) < 0.5 * distance(x, *shared)


def test_pure_batches_join_their_parts_of_a_mixed_one(data_folder):
    cells = np.load(data_folder / "corpus" / "jurkat_293t.npz")
    x = normalize(cells["view_0"].astype(np.float32))
    assert recovery(corrected(x - x.mean(axis=0), cells["batch"]), cells["labels"]) > 0.95


def test_an_effect_that_differs_by_type_is_removed():
    x, types, batch = batches([[0, 1, 2]] * 2, 0.6, n=900)
    x += 0.3 * np.random.default_rng(1).normal(size=(2, 3, 20))[batch, types]
    centered = x - np.array([x[batch == b].mean(axis=0) for b in (0, 1)])[batch]

    def gaps(z):
        means = [[z[(types == t) & (batch == b)].mean(axis=0) for t in range(3)] for b in (0, 1)]
        return np.linalg.norm(np.subtract(*means))

    assert gaps(corrected(x, batch)) < 0.6 * gaps(centered)


@pytest.mark.parametrize("width", [1, 3])
def test_rows_that_do_not_vary_within_a_batch(width):
    batch = np.arange(60) % 2
    for x in np.zeros((60, width)), np.tile(batch[:, None] - 0.5, width):
        assert np.isfinite(corrected(x, batch)).all()
