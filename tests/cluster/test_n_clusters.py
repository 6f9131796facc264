"""Choosing the number of clusters."""

import io
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from selections import selected, showing
from sklearn.datasets import load_wine
from toy import blobs, quick

from skmvc import SDMVCClustering, Views, load, save
from skmvc.cluster import ConsensusClustering
from skmvc.cluster._n_clusters import choose_n_clusters


def chosen(views):
    return choose_n_clusters(selected(views, None), np.random.default_rng(0))


def spread_out(k, size, distance):
    rng, classes = np.random.default_rng(0), np.arange(k * size) % k
    return [rng.normal(rng.normal(0, distance, (k, 20))[classes]) for _ in range(3)]


@pytest.mark.parametrize(("k", "size"), [(100, 8), (53, 10), (6, 10)])
def test_far_clusters_are_counted_exactly(k, size):
    assert chosen(spread_out(k, size, 5)).n_clusters == k


@pytest.mark.parametrize(("k", "size"), [(80, 14), (6, 10)])
def test_clusters_that_touch_are_counted_closely(k, size):
    """Other seeds count 72 to 86 of the 80."""
    assert chosen(spread_out(k, size, 1)).n_clusters == pytest.approx(k, rel=0.1)


def test_a_large_cluster_beside_small_ones_is_not_split():
    assert chosen(blobs((600, 40, 40))[0]).n_clusters == 3


def test_a_trait_that_one_view_alone_shows_is_counted():
    first, second = np.divmod(np.arange(300) % 6, 2)
    assert chosen([showing(first), showing(first, seed=1), showing(second, seed=2)]).n_clusters == 6


def test_an_unrelated_view_without_valleys_adds_no_clusters():
    rng, classes = np.random.default_rng(0), np.arange(300) % 3
    cloud = 3 * rng.normal(size=(300, 1)) + rng.normal(size=(300, 8))
    assert chosen([showing(classes), showing(classes, seed=1), cloud]).n_clusters == 3


def test_both_levels_of_nested_clusters_score_well():
    rng, classes = np.random.default_rng(0), np.arange(360) % 6
    centers = np.c_[6 * np.eye(3)[classes // 2], 3 * np.eye(6)[classes]]
    scores = chosen([rng.normal(centers, 0.5) for _ in range(2)]).scores
    assert max(scores, key=scores.get) == 6
    assert scores[3] > 0.75 * scores[6]


def test_auto_gives_the_fit_that_its_number_would(data):
    auto, told = quick("auto").fit(data[0]), quick(3).fit(data[0])
    assert_array_equal(auto.predict_proba(data[0]), told.predict_proba(data[0]))
    assert told.n_clusters_scores_ == {}
    save(auto, file := io.BytesIO())
    scores = load(io.BytesIO(file.getvalue())).n_clusters_scores_
    assert scores == auto.n_clusters_scores_
    assert max(scores, key=scores.get) == 3


def overlapping(n_rows):
    rng, classes = np.random.default_rng(0), np.arange(n_rows) % 4
    return Views([rng.normal(3.5 * np.eye(width)[classes]) for width in (12, 8)])


@pytest.mark.parametrize("estimator", [quick, partial(ConsensusClustering, random_state=0)])
def test_the_score_does_not_move_with_the_size_of_the_fold(estimator):
    views = overlapping(2400)
    model, held_out = estimator(4).fit(views[:400]), views[400:]
    in_small_folds = [model.score(held_out[start : start + 50]) for start in range(0, 2000, 50)]
    assert np.mean(in_small_folds) == pytest.approx(model.score(held_out), abs=0.02)


def test_auto_and_the_score_rest_on_one_criterion():
    views = overlapping(1600)
    model = quick("auto").fit(views[:800])
    assert model.n_clusters_ == 4
    assert model.score(views[800:]) == pytest.approx(model.n_clusters_scores_[4], abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_touching_classes_beside_a_separated_one_are_counted(seed):
    """One variety of wine lies apart from the other two, which only a valley divides."""
    wines, _ = load_wine(return_X_y=True)
    model = SDMVCClustering("auto", max_iter=0, pretrain_epochs=0, random_state=seed).fit(wines)
    assert model.n_clusters_ == 3
