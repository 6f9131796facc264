"""The numerical routines against scikit-learn's, and against naive versions."""

from itertools import combinations

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from toy import blobs

from skmvc._numerics.kmeans import group_means, kmeans
from skmvc._numerics.matching import matching_order
from skmvc.cluster._graphs import nearest_neighbors, smooth
from skmvc.cluster._lda import _SHRINKAGE, _VARIANCE_FLOOR, ShrinkageLDA
from skmvc.cluster._linkage import average_linkage, merge
from skmvc.metrics import clustering_accuracy
from skmvc.preprocessing._components import Components


def test_kmeans_agrees_with_scikit_learn():
    [x], _ = blobs((100,) * 5, widths=[6])
    centers, labels = kmeans(x + 1000, 5, 5, np.random.default_rng(0))
    expected = KMeans(5, n_init=5, random_state=0).fit(x + 1000)
    assert clustering_accuracy(expected.labels_, labels) == 1
    assert_allclose(centers[labels], expected.cluster_centers_[expected.labels_], atol=1e-3)


def test_converged_kmeans_is_a_fixed_point_and_no_worse_than_its_previous_labels():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 4))
    best = KMeans(12, n_init=20, tol=0, random_state=0).fit(x)
    centers, labels = kmeans(x, 12, 1, rng, converge=True, previous=best.labels_)
    assert_allclose(centers, group_means(x, labels), atol=1e-5)
    assert np.sum((x - centers[labels]) ** 2) < best.inertia_ * (1 + 1e-5)


def test_kmeans_takes_fewer_distinct_rows_than_clusters():
    x = np.eye(3).repeat(5, axis=0)
    centers, labels = kmeans(x, 5, 2, np.random.default_rng(0))
    assert_allclose(centers[labels], x, atol=1e-6)


@pytest.mark.parametrize("n_rows", [2, 5, 6, 41, 1003])
def test_neighbors_agree_with_scikit_learn(n_rows):
    x, k = np.random.default_rng(0).normal(size=(n_rows, 6)), min(4, n_rows - 1)
    expected = NearestNeighbors(n_neighbors=k).fit(x).kneighbors(return_distance=False)
    assert np.mean(nearest_neighbors(x, 4) == expected) > 0.999


def test_cluster_numbers_are_matched():
    reference = torch.tensor([0, 0, 1, 1, 2, 2])
    assert matching_order(torch.tensor([2, 2, 0, 0, 1, 0]), reference, 3) == [2, 0, 1]


def naive_lda(x, labels, rows, at):
    """Log-likelihoods of ``at``, fitted to ``rows``, with the ridge and divisor of all."""

    def scatter(x, labels):
        means = np.array([x[labels == c].mean(axis=0) for c in range(labels.max() + 1)])
        return means, (x - means[labels]).T @ (x - means[labels])

    spread = scatter(x, labels)[1].diagonal().mean() / len(x)
    ridge = _SHRINKAGE * spread + _VARIANCE_FLOOR * x.var(axis=0).mean()
    means, within = scatter(x[rows], labels[rows])
    precision = np.linalg.inv((1 - _SHRINKAGE) * within / len(x) + ridge * np.eye(x.shape[1]))
    return -np.einsum("nki,ij,nkj->nk", at[:, None] - means, precision, at[:, None] - means) / 2


@pytest.fixture(scope="module")
def fitted():
    """LDA of a view with correlated columns, which every fifth sample lacks."""
    [x], labels = blobs((40, 15, 5), widths=[8], spread=1.5)
    present = np.arange(60) % 5 > 0
    x = x[present] @ np.random.default_rng(0).normal(size=(8, 8)) + 3
    return ShrinkageLDA(Components(x, present)), x, labels, present


def test_the_linear_map_is_shrinkage_lda(fitted):
    lda, x, labels, present = fitted
    linear = lda.linear_map(labels, 3)
    found, expected = x @ linear[:-1] + linear[-1], naive_lda(x, labels[present], slice(None), x)
    assert_allclose(found - found[:, :1], expected - expected[:, :1], atol=1e-4)


def test_held_out_scores_equal_refitting_without_the_sample(fitted):
    lda, x, labels, present = fitted
    scores, rows = lda.held_out_scores(labels, 3), np.arange(len(x))
    refitted = np.vstack([naive_lda(x, labels[present], rows != i, x[[i]]) for i in rows])
    assert_allclose(scores[present], refitted, rtol=1e-3)
    assert not scores[~present].any()


def random_weights(n):
    weights = np.random.default_rng(0).random((n, n)) ** 4
    return weights + weights.T


def test_average_linkage_equals_summing_the_weights_afresh():
    weights, groups = random_weights(12), [[i] for i in range(12)]
    merges = merge(weights, average_linkage)

    def affinity(pair):
        a, b = pair
        return weights[np.ix_(a, b)].sum() * weights.sum() / (weights[a].sum() * weights[b].sum())

    for found in merges.affinities:
        a, b = max(combinations(groups, 2), key=affinity)
        assert found == pytest.approx(affinity((a, b)))
        groups = sorted([sorted(a + b), *(g for g in groups if g not in (a, b))])
        cut = merges.cut(len(groups))
        assert [np.flatnonzero(cut == c).tolist() for c in range(len(groups))] == groups


def test_groups_with_different_tags_merge_last():
    weights, tags = random_weights(12), np.arange(12) % 3
    assert clustering_accuracy(tags, merge(weights, average_linkage).cut(3)) < 1
    assert_array_equal(merge(weights, average_linkage, tags).cut(3), tags)


def test_smoothing_is_the_weighted_mean():
    rng = np.random.default_rng(0)
    weights, x = rng.random((9, 20)) * (rng.random((9, 20)) < 0.5), rng.normal(size=(20, 5))
    expected = [np.average(x, axis=0, weights=row) for row in weights]
    assert_allclose(smooth(sparse.csr_array(weights), x), expected)


def test_components_are_copied_only_if_their_rows_change():
    x = np.arange(6.0).reshape(3, 2)
    whole, partial = Components(x, np.ones(3, dtype=bool)), Components(x, np.arange(4) > 0)
    assert whole.take(np.arange(3)).padded() is x
    assert_array_equal(whole.take(np.arange(3)[::-1]).x, x[::-1])
    assert_array_equal(partial.take(np.arange(3)).padded(), [[0, 0], *x[:2]])
