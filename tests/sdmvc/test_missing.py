import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from toy import blobs, product_vote, quick, with_gaps

from skmvc import Views
from skmvc.metrics import clustering_accuracy

PRESENT = np.arange(150)[:, None] % 4 != [0, 1]


@pytest.mark.parametrize("init", ["consensus", "k-means"])
def test_what_lies_under_the_mask_is_never_read(data, init):
    views, labels = data
    gaps = with_gaps(views, PRESENT)
    masked = Views([np.nan_to_num(view, nan=np.inf) for view in gaps], mask=PRESENT)
    model = quick(init=init, update_interval=60).fit(gaps)
    assert_array_equal(
        quick(init=init, update_interval=60).fit_transform(masked), model.transform(gaps)
    )
    assert clustering_accuracy(labels, model.labels_) > 0.95


def test_every_method_marks_or_skips_missing_views(data):
    model = quick(view_weights=[1, 1]).fit(data[0])
    gaps = with_gaps(data[0], PRESENT)
    q = model.predict_proba_views(gaps)
    assert_array_equal(np.isnan(q).all(axis=2), ~PRESENT)
    assert_allclose(q[PRESENT], model.predict_proba_views(data[0])[PRESENT])
    prior = model.predict_proba_views(data[0]).mean(axis=(0, 1))
    vote = product_vote(q, prior)
    assert_array_equal(model.predict_proba(gaps).argsort(axis=1), vote.argsort(axis=1))
    assert_array_equal(model.predict_views(gaps) == -1, ~PRESENT)
    assert_array_equal(np.isnan(model.view_agreement(gaps)), ~PRESENT)
    assert_array_equal(model.transform_views(gaps).mask, PRESENT)
    expected = vote @ model.cluster_centers_
    assert_allclose(model.transform(gaps)[::4, :10], expected[::4, :10], atol=1e-5)
    assert model.score(gaps) == pytest.approx(model.score(data[0]), abs=0.1)


def test_after_the_kmeans_start_the_vote_is_the_plain_mean(data):
    gaps = with_gaps(data[0], PRESENT)
    model = quick(init="k-means", pretrain_epochs=3).fit(gaps)
    assert_allclose(model.predict_proba(gaps), np.nanmean(model.predict_proba_views(gaps), axis=1))


def test_any_one_view_is_enough_to_predict(model, data):
    first, second = data[0]
    assert_array_equal(model.predict([first, None]), model.view_labels_[:, 0])
    assert_array_equal(model.predict([first * np.nan, second]), model.view_labels_[:, 1])
    assert_array_equal(model.predict({"view1": second}), model.view_labels_[:, 1])
    assert_array_equal(model.predict({"view0": first}), model.view_labels_[:, 0])
    assert model.score([first, None]) > 0


def test_no_sample_needs_every_view():
    views, labels = blobs((100,) * 3, widths=(12, 7, 9))
    chain = np.where(np.arange(300)[:, None] % 2, [True, True, False], [False, True, True])
    assert clustering_accuracy(labels, quick().fit_predict(with_gaps(views, chain))) > 0.98


def test_a_rare_view_survives_subsampling():
    views, labels = blobs((1000,) * 3)
    views[1][30:] = np.nan
    model = quick(max_samples=150).fit(views)
    assert clustering_accuracy(labels[:30], model.view_labels_[:30, 1]) > 0.9


@pytest.mark.parametrize(
    ("present", "message"),
    [
        (np.zeros((150, 2), dtype=bool), "No sample has a view"),
        (
            np.arange(150)[:, None] % 2 == [0, 1],
            r"No sample links views \['view0'\] with \['view1'\]",
        ),
        (np.tile([True, False], (150, 1)), "'view1' is missing in every sample"),
    ],
)
def test_hopeless_gaps_are_refused(data, present, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(with_gaps(data[0], present))
