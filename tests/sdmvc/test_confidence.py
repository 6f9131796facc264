"""The doubts about single samples, which treat training rows as they do fresh ones."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles
from sklearn.metrics import roc_auc_score
from toy import blobs, quick, with_gaps

from skmvc import Views, load, save
from skmvc._io.archive import read_archive, write_archive
from skmvc._sdmvc.model.confidence import Folds, with_confidence
from skmvc.cluster._consensus import item_consensus
from skmvc.preprocessing._components import Components

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("case", ["whole", "missing views", "batches", "wide"])
def test_an_unseen_class_scores_low_at_the_chosen_rate_of_false_alarms(case):
    views, labels = blobs((250, 250, 250, 50), widths=(600, 20) if case == "wide" else (12, 7))
    rng = np.random.default_rng(0)
    batch = rng.integers(2, size=800) if case == "batches" else None
    if case == "batches":
        views = [view + batch[:, None] * rng.normal(0, 0.5, view.shape[1]) for view in views]
    if case == "missing views":
        views = with_gaps(views, rng.integers(4, size=(800, 1)) != [0, 1])
    X, is_training = Views(views, batch=batch), (labels < 3) & (np.arange(800) % 2 == 0)
    model = quick().fit(X[is_training])
    scores = model.score_samples(X)
    assert roc_auc_score(labels[~is_training] < 3, scores[~is_training]) > 0.98
    flagged = scores < np.quantile(scores[is_training], 0.1)
    assert flagged[~is_training & (labels < 3)].mean() < 0.16


def test_a_change_where_samples_hardly_vary_counts_for_more():
    rng, spreads = np.random.default_rng(0), np.geomspace(10, 1, 12)
    x = rng.normal(size=(600, 12)) * spreads
    model = quick(scale=None).fit(x[:400])
    usual, moved = (model.score_samples(x[400:] + shift * (spreads < 2)) for shift in (0, 8))
    assert roc_auc_score(np.arange(400) < 200, np.r_[usual, moved]) > 0.95


def test_a_wide_row_outside_the_components_does_not_resemble_faint_ones():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 80)) + rng.normal(size=(3, 80))[np.arange(400) % 3]
    x[:40] = x.mean(axis=0) + 0.001 * rng.normal(size=(40, 80))
    scores = quick(scale=None).fit(x).score_samples(x)
    assert scores[:40].max() < np.median(scores[40:])


def test_a_far_row_in_a_clusters_direction_scores_low(model, data):
    far = model.score_samples([10 * view for view in data[0]])
    assert far.max() < model.score_samples(data[0]).min()


def test_being_faint_does_not_make_a_row_typical():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 60)) + 0.6 * rng.normal(size=(3, 60))[np.arange(300) % 3]
    model, strange = quick().fit(x), rng.normal(size=(100, 60))
    loud, faint = (model.score_samples(x.mean(axis=0) + size * strange) for size in (1, 0.5))
    assert np.median(faint) < np.median(loud) + 0.03 < np.median(model.score_samples(x))


def test_a_row_with_only_a_view_that_was_left_out_fits_nowhere(data):
    model = quick(view_weights=[1, 0]).fit(data[0])
    scores = model.score_samples(with_gaps(data[0], np.arange(150)[:, None] != [0, 1]))
    assert scores[0] == -np.inf
    assert np.isfinite(scores[1:]).all()


@pytest.mark.parametrize("method", ["predict_proba", "score_samples", "view_agreement"])
def test_a_rows_result_is_its_own_and_is_saved(model, data, method):
    save(model, file := io.BytesIO())
    again = load(io.BytesIO(file.getvalue()))
    together = getattr(model, method)(data[0])
    alone = [getattr(again, method)([view[[i]] for view in data[0]]) for i in range(10)]
    assert_allclose(np.concatenate(alone), together[:10], rtol=1e-9)


def test_prototypes_that_do_not_fit_are_damage(model, tmp_path):
    save(model, tmp_path / "model")
    tree = read_archive(tmp_path / "model")
    tree["prototypes"]["centers"].pop()
    write_archive(tmp_path / "model", tree)
    with pytest.raises(ValueError, match="prototypes.*do not fit"):
        load(tmp_path / "model")


@pytest.mark.parametrize("change", [{"consensus": np.ones(1)}, {"skill": 2.0}, {"sharpness": "x"}])
def test_a_confidence_that_does_not_fit_is_damage(model, tmp_path, change):
    save(model, tmp_path / "model")
    tree = read_archive(tmp_path / "model")
    write_archive(tmp_path / "model", tree | {"confidence": tree["confidence"] | change})
    with pytest.raises(ValueError, match="not a whole model"):
        load(tmp_path / "model")


def test_clear_samples_are_sure_and_strange_ones_are_not(model, data):
    assert np.median(model.predict_proba(data[0]).max(axis=1)) > 0.9
    noise = [np.random.default_rng(0).normal(size=view.shape) for view in data[0]]
    assert np.median(model.predict_proba(noise).max(axis=1)) < 0.8


@pytest.mark.parametrize("kind", ["numbers", "words"])
def test_no_label_of_noise_is_sure(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 30)) if kind == "numbers" else rng.poisson(0.02, (400, 500))
    assert np.median(quick(update_interval=100).fit(X).predict_proba(X).max(axis=1)) < 0.75


def test_both_parts_of_a_class_that_was_cut_are_in_doubt(data):
    views, classes = data
    model = quick(4, update_interval=100).fit(views)
    is_cut = np.array([len(set(model.labels_[classes == c])) > 1 for c in range(3)])[classes]
    assert roc_auc_score(~is_cut, model.predict_proba(views).max(axis=1)) > 0.95


def test_rings_are_sure_though_no_line_parts_them():
    x, _ = make_circles(400, noise=0.03, factor=0.4, random_state=0)
    assert np.median(quick(2, update_interval=200).fit(x).predict_proba(x).max(axis=1)) > 0.85


def test_the_smaller_of_two_joined_classes_has_the_least_consensus():
    classes = np.repeat([0, 1, 2, 3], [60, 20, 60, 60])
    joined, other = np.array([0, 0, 1, 2])[classes], np.array([0, 1, 1, 2])[classes]
    found = item_consensus(joined, [joined, other], np.zeros(2), 3)
    assert found[classes == 1].max() < found[classes == 0].min() < found[classes == 3].min() == 1


@pytest.mark.parametrize("k", [2, 3, 50])
def test_confidence_sets_the_top_probability_and_keeps_the_order(k):
    vote = np.random.default_rng(0).dirichlet(np.full(k, 0.5), size=101)
    proba = with_confidence(vote, np.linspace(0, 1, 101))
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(proba[:-1].argsort(axis=1), vote[:-1].argsort(axis=1))
    assert_allclose(proba.max(axis=1)[[0, -1]], [1 / k, 1], atol=1e-4)
    assert np.all(np.diff(proba.max(axis=1)) > 0)


def test_a_view_cannot_vouch_for_labels_that_it_learnt_by_heart():
    (view, _), labels = blobs((40, 40, 40))
    X = [view, np.random.default_rng(1).normal(size=(120, 64))]
    model = quick(init=labels, view_weights=[1, 1]).fit(X)
    signal, noise = np.median(model.view_agreement(X), axis=0)
    assert signal > 0.9
    assert noise < 0.4


def test_rows_that_recur_are_typical_and_agree():
    labels = np.arange(90) % 3
    X = [np.eye(3)[labels], np.eye(3)[labels] * [1, 2, 3]]
    model = quick().fit(X)
    assert model.view_agreement(X).min() > 0.9
    assert model.score_samples([X[0], X[1][::-1]])[0] < model.score_samples(X).min() - 1


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_folds_are_even_and_survive_rounding(scale):
    rng = np.random.default_rng(0)
    x, present = scale * rng.normal(size=(1000, 3)), np.ones(1000, dtype=bool)
    folds = Folds.fit([Components(x, present)], rng)
    found = folds.of([Components(x, present)])
    assert np.bincount(found).min() > 160
    assert_array_equal(folds.of([Components(x.astype(np.float32), present)]), found)
