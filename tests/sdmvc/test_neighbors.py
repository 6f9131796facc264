"""Fits with ``coords`` and ``graph``."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toy import quick

import skmvc
from skmvc import PerView, Views
from skmvc.inspection import (
    cluster_significance,
    cluster_stability,
    describe_clusters,
    representatives,
)
from skmvc.plot import EmbeddingDisplay

CENTERS = np.random.default_rng(9).normal(size=(3, 20))


def tissue(n=600, seed=0, contrast=0.25):
    """Three stripes, too faint for any one cell to tell."""
    rng = np.random.default_rng(seed)
    coords = rng.random((n, 2)) * [3, 0.5]
    labels = coords[:, 0].astype(int)
    return rng.normal(contrast * CENTERS[labels]), coords, labels


def links(labels, shift=0, seed=0):
    """Three from each node to the class ``shift`` further on. A few nodes have none."""
    rng, n = np.random.default_rng(seed), len(labels)
    members = [np.flatnonzero(labels[:-10] == (c + shift) % 3) for c in range(3)]
    targets = np.ravel([rng.choice(members[c], 3) for c in labels[:-10]])
    return sparse.csr_array(
        (rng.random(len(targets)) + 0.5, (np.arange(n - 10).repeat(3), targets)), (n, n)
    )


def placed(source, seed=0):
    x, coords, labels = tissue(seed=seed)
    return Views(
        [x], **{source: coords if source == "coords" else links(labels, seed=seed)}
    ), labels


@pytest.fixture(scope="module", params=["coords", "graph"])
def fitted(request):
    X, labels = placed(request.param)
    return quick().fit(X), X, labels, request.param


@pytest.fixture(scope="module")
def alone():
    return quick().fit(Views([tissue(contrast=1)[0]]))


def test_neighbors_find_what_single_samples_cannot(fitted):
    model, X, labels, source = fitted
    assert ari(labels, np.argmax(X.view(0) @ CENTERS.T, axis=1)) < 0.5
    assert ari(labels, model.labels_) > 0.8
    [smoothing] = model.smoothing_
    assert smoothing["source"] == source
    assert smoothing["hops"] > 1
    assert 0.5 < smoothing["weight"] < 1
    assert model.transform_views(X).names == model.view_names_ == ["view0"]


def test_new_samples_are_labelled_from_their_own_neighbors(fitted):
    model, X, _, source = fitted
    order = np.random.default_rng(0).permutation(len(X))
    assert_array_equal(model.predict(X[order]), model.labels_[order])
    new, labels = placed(source, seed=1)
    assert ari(labels, model.predict(new)) > 0.8
    assert model.predict(new[:1]).shape == (1,)
    with pytest.raises(ValueError, match=rf"fitted with {source}.*Views\(\.\.\., {source}="):
        model.predict(Views([new.view(0)]))


def test_a_saved_model_keeps_its_smoothing(fitted):
    model, X, *_ = fitted
    skmvc.save(model, file := io.BytesIO())
    loaded = skmvc.load(io.BytesIO(file.getvalue()))
    assert loaded.smoothing_ == model.smoothing_
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X))


def test_the_model_can_be_inspected_and_edited(fitted):
    model, X, labels, _ = fitted
    z, chosen = model.embed(X), representatives(model, X)
    means = np.array([z[labels == c].mean(axis=0) for c in range(3)])
    assert means.var(axis=0).sum() > z.var(axis=0).sum() / 2
    assert ari(labels[chosen["row"]], chosen["cluster"]) == 1
    assert set(describe_clusters(model, X)["cluster"]) == {0, 1, 2}
    merged = np.minimum(labels, 1)
    assert_array_equal(model.with_labels(X, merged).predict(X), merged)


@pytest.mark.parametrize("kind", ["coords", "graph", "empty", "opposed"])
def test_useless_neighbors_change_nothing(kind, alone):
    x, coords, labels = tissue(contrast=1)
    given, message = {
        "coords": ({"coords": coords[::-1]}, "coords were not used"),
        "graph": ({"graph": links(labels[::-1])}, "graph was not used.*no more alike"),
        "empty": ({"graph": sparse.eye_array(len(x))}, "graph was not used"),
        "opposed": ({"graph": links(labels, shift=1)}, "not used.*opposite kinds"),
    }[kind]
    with pytest.warns(UserWarning, match=message):
        model = quick().fit(Views([x], **given))
    assert model.smoothing_ == [None]
    assert_array_equal(model.predict(Views([x])), alone.labels_)


def test_the_number_of_clusters_is_found_and_known_labels_name_them(fitted):
    _, X, labels, _ = fitted
    known = np.where(np.arange(len(X)) < 12, labels, -1)
    model = quick("auto").fit(X, known_labels=known)
    assert model.n_clusters_ == 3
    assert np.mean(model.labels_ == labels) > 0.9


def test_clear_regions_keep_their_borders():
    x, coords, labels = tissue(contrast=2)
    assert ari(labels, quick().fit_predict(Views([x], coords=coords))) > 0.99


def test_samples_that_share_a_few_positions_are_neighbors():
    x, _, labels = tissue()
    assert ari(labels, quick().fit_predict(Views([x], coords=np.c_[labels, labels]))) > 0.99


def test_patches_of_smoothed_noise_are_neither_significant_nor_stable():
    rng = np.random.default_rng(0)
    coords = rng.random((1500, 2))
    is_small = coords[:, 0] < 0.25
    X = Views([rng.normal(0.6 * is_small[:, None] * CENTERS[0])], coords=coords)
    model = quick(4).fit(X)
    pvalues = cluster_significance(model, X, random_state=0).splits["pvalue"]
    assert pvalues[0] < 0.05 < pvalues[1:].min()
    scores = cluster_stability(model, X, n_resamples=1, random_state=0).clusters
    real = np.bincount(model.labels_[is_small]).argmax()
    assert np.delete(scores, real).min() < 0.6 < scores[real]


def test_sections_missing_views_and_blank_rows():
    (a, here, first), (b, there, second) = tissue(400), tissue(400, seed=1)
    x, labels = np.vstack([a, b + 1]), np.r_[first, second]
    coords, batch = np.vstack([here, [3, 0.5] - there]), np.repeat(["a", "b"], 400)
    other = np.random.default_rng(2).normal(0.3 * CENTERS[labels, ::-1])
    other[::4], x[0], coords[0] = np.nan, np.nan, np.nan
    X = Views([x, other], coords=coords, batch=batch)
    with pytest.warns(UserWarning, match="1 sample"):
        model = quick().fit(X)
    assert model.labels_[0] == -1
    assert ari(labels, model.labels_) > 0.8
    assert_array_equal(model.predict(X[400:]), model.labels_[400:])
    assert ari(second, model.predict(Views([b - 1, None], coords=there, batch=["c"] * 400))) > 0.7

    display = EmbeddingDisplay.from_estimator(model, X[1:], method="coords")
    assert [ax.get_title() for ax in display.axes_] == ["a", "b"]
    assert_array_equal(display.panels[1][1], coords[400:])
    assert_array_equal(display.panels[1][2], model.labels_[400:])


def test_a_map_needs_positions(model, data):
    with pytest.raises(ValueError, match="needs positions"):
        EmbeddingDisplay.from_estimator(model, data[0], method="coords")


def test_networks_that_take_whole_views_and_few_training_rows():
    X, labels = placed("coords")
    assert ari(labels, quick(projection_dim=None, max_samples=300).fit_predict(X)) > 0.75


def test_a_search_over_a_pipeline_keeps_the_positions():
    X, labels = placed("coords")
    pipeline = make_pipeline(PerView(StandardScaler()), quick())
    folds = KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(pipeline, {}, scoring="adjusted_rand_score", cv=folds, refit=False)
    assert search.fit(X, labels).best_score_ > 0.6
