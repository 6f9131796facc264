"""The candidates' validity, the consensus among them, and their refinement."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from selections import selected, showing
from sklearn.datasets import make_circles, make_moons
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score
from toy import blobs

from skmvc._numerics.matching import contingency, match_numbers
from skmvc._numerics.mixtures import Mixture
from skmvc.cluster._candidates import refine
from skmvc.cluster._consensus import best_clustering, consensus
from skmvc.cluster._validity import adjusted_rand_index, validity_scores
from skmvc.metrics import clustering_accuracy

VIEWS, LABELS = blobs((120, 60, 20))
HALF = VIEWS[0][:, 0] > np.median(VIEWS[0][LABELS == 0, 0])  # of the largest class


@pytest.fixture(scope="module")
def graphs():
    return selected(VIEWS).graphs


@pytest.fixture(scope="module")
def rings():
    (a, labels), (b, _) = (
        make_circles(400, shuffle=False, noise=0.04, factor=0.4, random_state=s) for s in (0, 1)
    )
    return selected([a, b], 2).graphs, labels


def best(graphs, k, known=None):
    return best_clustering(graphs, k, known, 2, np.random.default_rng(0))[0]


def halved(labels):
    """With the smallest class lost, and the largest cut through its middle."""
    return np.where((labels == 0) & HALF, 2, np.minimum(labels, 1))


def test_the_adjusted_rand_index_is_scikit_learns():
    other = halved(LABELS)
    found = adjusted_rand_index(contingency(LABELS, other, 3, 3))
    assert found == pytest.approx(adjusted_rand_score(LABELS, other))


def test_a_tied_mixture_of_given_labels_is_lda():
    x = showing(LABELS, spread=1.5)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(x, LABELS).predict_proba(x)
    assert_allclose(softmax(Mixture(x, 3, "tied").log_joint(LABELS), axis=1), expected, atol=0.01)


def test_a_full_mixture_parts_clusters_that_differ_in_spread_alone():
    labels = np.arange(600) % 2
    x = np.random.default_rng(0).normal(size=(600, 6)) * np.where(labels, 1, 4)[:, None]
    rough = np.where(np.arange(600) % 5, labels, 1 - labels)
    assert np.mean(Mixture(x, 2, "full").fit_predict(rough) == labels) > 0.97


def test_a_small_class_is_more_valid_than_half_of_a_large_one(graphs):
    candidates = [LABELS, halved(LABELS), np.random.default_rng(0).permutation(LABELS)]
    true, even, random = validity_scores(graphs, candidates, 3)
    assert true > even > random


def test_classes_of_unequal_sizes_are_found(graphs):
    assert clustering_accuracy(LABELS, best(graphs, 3)) == 1


def test_clusters_that_only_one_of_two_views_parts_are_found():
    labels = np.repeat([0, 1, 2, 3], [120, 60, 30, 30])
    views = [showing(labels), showing(np.minimum(labels, 2), seed=1)]
    assert clustering_accuracy(labels, best(selected(views, 4).graphs, 4)) > 0.99


def test_far_clusters_in_one_view_beat_a_gradient_that_both_views_share():
    rng, labels = np.random.default_rng(2), np.arange(300) % 3
    gradient = rng.normal(size=(300, 1))
    first = np.c_[showing(labels, 5, spread=0.3), 0.6 * gradient]
    second = np.c_[rng.normal(size=(300, 2)), gradient + 0.2 * rng.normal(size=(300, 1))]
    assert clustering_accuracy(labels, best(selected([first, second]).graphs, 3)) == 1


@pytest.mark.parametrize("position", range(3))
def test_the_best_candidate_wins_wherever_it_stands(graphs, monkeypatch, position):
    field = [halved(LABELS), np.minimum(LABELS, 1)]
    field.insert(position, LABELS)
    monkeypatch.setattr("skmvc.cluster._consensus.propose", lambda *_: field)
    without_groups = replace(graphs, groups=np.zeros_like(LABELS))
    assert_array_equal(best(without_groups, 3), LABELS)


def test_the_consensus_outvotes_each_clusterings_own_mistakes():
    truth = np.arange(30) % 3
    field = [np.where(np.arange(30) // 4 == i, 0, truth) for i in range(3)]
    field[1] = (field[1] + 1) % 3
    assert clustering_accuracy(truth, consensus(field, np.ones(3), 3)) == 1
    assert_array_equal(consensus(field, np.array([1, 3, 1]), 3), field[1])


def test_the_consensus_empties_no_cluster():
    field = [np.where(np.arange(30) == i, 2, np.arange(30) % 2) for i in range(3)]
    assert np.bincount(consensus(field, np.ones(3), 3), minlength=3).all()


@pytest.mark.parametrize("by", [0, 1])
def test_known_labels_choose_between_equally_good_clusterings(by):
    traits = np.divmod(np.arange(240) % 4, 2)
    views = [np.c_[showing(traits[0], seed=s), showing(traits[1], seed=s + 1)] for s in (0, 2)]
    known = np.where(np.arange(240) < 12, traits[by], -1)
    assert clustering_accuracy(traits[by], best(selected(views, 2).graphs, 2, known)) > 0.99


def test_numbers_follow_most_of_the_known_labels():
    labels, known = np.array([0, 0, 0, 1, 2]), np.array([2, 2, 1, -1, 0])
    assert match_numbers(labels, known, 3).tolist() == [2, 2, 2, 1, 0]


def test_refinement_mends_flipped_labels(graphs):
    flipped = np.where(np.arange(200) % 10, LABELS, (LABELS + 1) % 3)
    assert_array_equal(refine(graphs, flipped, 3), LABELS)


def test_rings_are_found_and_survive_refinement(rings):
    graphs, labels = rings
    assert_array_equal(refine(graphs, labels, 2), labels)
    assert clustering_accuracy(labels, best(graphs, 2)) == 1


@pytest.mark.parametrize("n_views", [1, 2])
def test_crescents_are_found(n_views):
    moons = [make_moons(400, shuffle=False, noise=0.05, random_state=s) for s in range(n_views)]
    assert clustering_accuracy(moons[0][1], best(selected([x for x, _ in moons], 2).graphs, 2)) == 1


def test_refinement_empties_no_cluster(graphs):
    scattered = LABELS.copy()
    scattered[[np.flatnonzero(c == LABELS)[0] for c in range(3)]] = 3
    assert np.bincount(refine(graphs, scattered, 4), minlength=4).all()
