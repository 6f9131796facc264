"""The defaults on awkward data."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from toy import blobs, counts

from skmvc import SDMVCClustering, Views, load, save
from skmvc.datasets import load_digit_views
from skmvc.metrics import clustering_accuracy


def fit(views, n_clusters=4, **params):
    return SDMVCClustering(n_clusters, random_state=0, device="cpu", **params).fit(Views(views))


@pytest.fixture(scope="module")
def mixed():
    views, labels = blobs((60,) * 4, widths=(20, 10), spread=1)
    views = [views[0], np.exp(views[1] / 2), counts(labels)]
    return views, labels, clustering_accuracy(labels, fit(views).labels_)


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def wild_row(views, value):
    return [np.vstack([np.full(view.shape[1], value), view[1:]]) for view in views]


SPOILERS = {
    "wide noise": lambda views: [*views, noise(240, 3000), noise(240, 2000) > 1.5],
    "narrow noise": lambda views: [noise(240, 1), noise(240, 3), *views],
    "constant view": lambda views: [*views, np.full((240, 5), 0.1)],
    "mispaired view": lambda views: [*views, views[0][::-1]],
    "units": lambda views: [views[0] * 1e9 + 1e10, views[1] * 1e-9, views[2] * 1e-9],
    "column units": lambda views: [views[0] * np.tile([1e-4, 1e4], 10), *views[1:]],
    "constant columns": lambda views: [np.hstack([v, np.full((240, 400), 7.7)]) for v in views],
    "wild row": lambda views: wild_row(views, 1e12),
    "wild negative row": lambda views: wild_row(views, -9999),
}


@pytest.mark.parametrize("name", SPOILERS)
def test_spoilt_data_costs_little(mixed, name):
    views, labels, clean = mixed
    assert clean > 0.97
    assert clustering_accuracy(labels, fit(SPOILERS[name](views)).labels_) >= clean - 0.02


@pytest.mark.parametrize("how", ["sorted", "all repeated", "one repeated"])
def test_order_and_repeats_cost_little(mixed, how):
    views, labels, clean = mixed
    rows = {
        "sorted": np.argsort(labels),
        "all repeated": np.tile(np.arange(240), 4),
        "one repeated": np.r_[0:240, [0] * 300],
    }[how]
    found = fit([view[rows] for view in views]).labels_
    assert clustering_accuracy(labels[rows][:240], found[:240]) >= clean - 0.02


@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_the_common_answers_to_a_survey_count_for_more(n_clusters):
    rng, labels = np.random.default_rng(0), np.arange(1500) % 3
    answers = np.where(
        rng.random((2, 1500, 3)) < 0.7, labels[:, None], rng.integers(3, size=(2, 1500, 3))
    )
    views = list(np.array(["no", "maybe", "yes"])[answers])
    assert clustering_accuracy(labels, fit(views, n_clusters).labels_) > 0.9


@pytest.mark.parametrize("widths", [(15,), (15, 10)])
def test_small_clusters_are_found(widths):
    views, labels = blobs((900, 50, 50), widths, spread=0.6)
    assert clustering_accuracy(labels, fit(views, 3).labels_) > 0.99


def test_a_gradient_that_views_share_does_not_hide_small_clusters():
    views, labels = blobs((900, 50, 50), (20, 15), spread=0.8)
    rng = np.random.default_rng(0)
    gradient = rng.normal(size=(1000, 1))
    for view in views:
        view += 0.8 * (gradient + 0.7 * rng.normal(size=(1000, 1))) * rng.normal(size=view.shape[1])
    assert clustering_accuracy(labels, fit(views, 3).labels_) > 0.99


@pytest.mark.parametrize("n_clusters", [2, 3])
def test_clusters_that_the_views_show_only_together(n_clusters, tmp_path):
    labels, along = np.arange(450) % n_clusters, 1.5 * noise(450, 1)
    across = 2.5 * labels[:, None] + 0.3 * np.random.default_rng(1).normal(size=(450, 1))
    views = [along + across, np.ones((450, 2)), along - across]
    with pytest.warns(UserWarning, match="constant"):
        model = fit(views, n_clusters)
    assert clustering_accuracy(labels, model.init_labels_) > 0.99
    assert clustering_accuracy(labels, model.labels_) > 0.97
    assert clustering_accuracy(labels, model.view_labels_[:, 0]) < 0.9
    save(model, tmp_path / "model")
    assert (load(tmp_path / "model").predict(views) == model.labels_).all()


def test_clusters_along_one_line():
    labels = np.arange(300) % 4
    views = [10 * labels[:, None] + noise(300, width) for width in (1, 2)]
    assert clustering_accuracy(labels, fit(views).labels_) == 1


def test_views_that_each_know_half():
    labels = np.arange(400) % 4
    views = [4 * (labels[:, None] // 2) + noise(400, 10), 4 * (labels[:, None] % 2) + noise(400, 9)]
    model = fit(views)
    assert clustering_accuracy(labels, model.init_labels_) == 1
    assert clustering_accuracy(labels, model.labels_) >= 1 - model.tol


def test_principal_components_are_not_whitened():
    [x], labels = blobs((60,) * 4, widths=[200], spread=2)
    assert clustering_accuracy(labels, fit([PCA(100).fit_transform(x)]).labels_) > 0.95


@pytest.mark.parametrize("distinct", [1, 2])
def test_a_collapse_is_reported(distinct):
    x = np.eye(3)[np.arange(60) % distinct]
    with pytest.warns(ConvergenceWarning, match=f"Only {distinct} of n_clusters=4"):
        assert set(fit([x, x]).labels_) == set(range(distinct))


@pytest.mark.parametrize("init", ["consensus", "k-means"])
@pytest.mark.parametrize("n_real", [1, 3])
def test_noise_has_no_importance(mixed, n_real, init):
    if (init, n_real) == ("k-means", 1):  # the paper's start is then half noise, so give it labels
        init = mixed[1]
    importances = fit([*mixed[0][:n_real], noise(240, 100)], init=init).view_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[-1] < 0.05 < importances[:-1].min()


def test_agreement_finds_swapped_rows():
    views, labels = blobs((100,) * 4, widths=(30, 30), spread=1)
    swapped = np.r_[np.flatnonzero(labels == 0)[:8], np.flatnonzero(labels == 1)[:8]]
    views[1][swapped] = views[1][swapped[::-1]]
    agreement = fit(views).view_agreement(views)
    assert set(np.argsort(agreement.min(axis=1))[:16]) == set(swapped)


@pytest.mark.parametrize("n_views", [1, 3])
def test_the_score_peaks_at_the_true_number_of_clusters(mixed, n_views):
    views = Views(mixed[0][:n_views])
    scores = [
        SDMVCClustering(k, random_state=0, tol=0.05).fit(views).score(views) for k in range(1, 7)
    ]
    assert np.argmax(scores) + 1 == 4
    assert np.argmin(scores) == 0


def test_the_digits():
    views, labels = load_digit_views()
    assert clustering_accuracy(labels, SDMVCClustering(10, random_state=0).fit_predict(views)) > 0.8


@pytest.mark.parametrize(("name", "least"), [("bdgp", 0.98), ("bbcsport", 0.96)])
def test_real_data(data_folder, name, least):
    with np.load(data_folder / f"{name}.npz") as file:
        found = fit([file["view_0"], file["view_1"]], 5).labels_
        assert clustering_accuracy(file["labels"], found) > least
