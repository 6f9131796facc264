"""Automatic clusters, the hierarchy, known labels and view weights, as users meet them."""

import datetime as dt
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score, homogeneity_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from toy import blobs, frames, quick, with_gaps

from skmvc import PerView, SDMVCClustering, Views, load, save
from skmvc.metrics import clustering_accuracy

VIEWS, LABELS = blobs()
FRAMES = frames(VIEWS)
GAPS = with_gaps(VIEWS, np.arange(300).reshape(150, 2) % 7 > 0)
TRUTH = (LABELS + 1) % 3  # numbers that a fit would not come to by itself
NAMES = np.array(["T", "B", "NK", None])


def first_of_each(labels, count=2):
    """Known labels: the first few of each class, and -1 for the rest."""
    return np.where(pd.Series(labels).groupby(labels).cumcount() < count, labels, -1)


KNOWN = first_of_each(TRUTH)


def reloaded(model):
    save(model, file := io.BytesIO())
    return load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    ("X", "params"),
    [(VIEWS, {}), (GAPS, {}), (VIEWS[0], {}), (VIEWS, {"n_init": 2}), (VIEWS, {"init": TRUTH})],
)
def test_auto_finds_the_blobs(X, params):
    model = quick("auto", **params).fit(X)
    assert (model.n_clusters, model.n_clusters_) == ("auto", 3)
    assert clustering_accuracy(LABELS, model.labels_) == 1


@pytest.mark.filterwarnings("ignore:The views")
@pytest.mark.parametrize("strength", [0, 3])
def test_auto_finds_one_cluster_in_noise_and_in_a_correlated_cloud(strength):
    rng = np.random.default_rng(0)
    z = strength * rng.normal(size=(200, 3))
    views = [z @ rng.normal(size=(3, w)) + rng.normal(size=(200, w)) for w in (12, 7)]
    model = reloaded(quick("auto").fit(views))
    assert (model.n_clusters, model.n_clusters_) == ("auto", 1)
    assert_array_equal(model.predict_proba(views), np.ones((200, 1)))


@pytest.mark.parametrize("n", [1, 2, 5])
def test_auto_does_not_split_a_handful_of_samples(n):
    assert quick("auto").fit_predict([view[:n] for view in VIEWS]).tolist() == [0] * n


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_auto_counts_for_the_published_recipe():
    short = {"pretrain_epochs": 1, "update_interval": 1, "max_iter": 1, "kmeans_restarts": 1}
    model = SDMVCClustering.from_paper("auto", autoencoder="auto", random_state=0, **short)
    assert model.fit(VIEWS).n_clusters_ == 3


def test_auto_competes_in_a_grid_search():
    search = GridSearchCV(quick(), {"n_clusters": [2, "auto"]}, cv=2, refit=False)
    assert search.fit(Views(VIEWS)).best_params_ == {"n_clusters": "auto"}


def test_the_levels_nest_and_are_scipys_cuts(model):
    linkage = model.linkage_
    assert is_valid_linkage(linkage)
    assert is_monotonic(linkage)
    assert_array_equal(model.labels_at(model.n_clusters_), model.labels_)
    leaves, coarser = model._model.leaves, np.zeros(150)
    assert len(linkage) > 10
    for k in range(1, len(linkage) + 2):
        level = model.labels_at(k)
        assert set(level) == set(range(k))
        assert homogeneity_score(coarser, level) == pytest.approx(1)
        assert adjusted_rand_score(fcluster(linkage, k, "maxclust")[leaves], level) == 1
        coarser = level


def test_in_a_finer_level_each_cluster_keeps_its_number_for_a_part(model):
    finer = model.labels_at(8)
    assert_array_equal(finer[finer < 3], model.labels_[finer < 3])


def test_the_tree_holds_the_classes_that_the_fit_merged():
    views, labels = blobs((50,) * 5)
    model = quick(2).fit([view[:200] for view in views])
    assert clustering_accuracy(labels, model.labels_at(5, views)) > 0.98


@pytest.mark.parametrize(("X", "params"), [(GAPS, {}), (VIEWS, {"max_samples": 100})])
def test_training_rows_get_their_labels_again_at_any_level(X, params):
    model = quick(**params).fit(X)
    loaded = reloaded(model)
    assert_array_equal(loaded.linkage_, model.linkage_)
    for k in 2, 3, len(model.linkage_) + 1:
        assert_array_equal(loaded.labels_at(k), model.labels_at(k))
        assert_array_equal(loaded.labels_at(k, X), model.labels_at(k))


@pytest.mark.parametrize("k", [0, -1, 1000, 2.0, True, "auto", None])
def test_a_level_that_does_not_exist_is_refused(model, k):
    with pytest.raises(ValueError, match=f"integer from 1 to {len(model.linkage_) + 1}"):
        model.labels_at(k)


def test_there_is_no_hierarchy_before_a_fit():
    assert not hasattr(quick(), "linkage_")
    with pytest.raises(NotFittedError):
        quick().labels_at(2)


def test_empty_clusters_stay_in_the_hierarchy():
    X = [np.repeat(view[:2], 30, axis=0) for view in VIEWS]
    with pytest.warns(ConvergenceWarning, match="Only 2 of n_clusters=4"):
        model = quick(4).fit(X)
    assert is_valid_linkage(model.linkage_)
    assert set(model.labels_) == {0, 1}
    assert_array_equal(model.labels_at(4), model.labels_)
    assert_array_equal(model.labels_at(4, X), model.labels_)


@pytest.mark.parametrize("known", [KNOWN, np.where(KNOWN < 0, np.nan, KNOWN)])
@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_clusters_keep_the_users_numbers(n_clusters, known):
    model = quick(n_clusters).fit(GAPS, known_labels=known)
    assert_array_equal(model.labels_, TRUTH)
    assert model.cluster_names_.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "known",
    [
        NAMES[KNOWN],
        [name or -1 for name in NAMES[KNOWN]],
        np.array([name or -1 for name in NAMES[KNOWN]]),
        pd.Series(NAMES[KNOWN], FRAMES["rna"].index, "category").dropna()[::-1],
    ],
    ids=["gaps", "list with -1", "array with -1", "series by id"],
)
def test_clusters_are_mapped_to_the_users_names(known):
    model = reloaded(quick().fit(FRAMES, known_labels=known))
    assert_array_equal(model.cluster_names_[model.predict(FRAMES)], NAMES[TRUTH])


def test_labels_of_any_type_name_the_clusters_and_are_saved_as_text():
    names = [dt.date(2024, 1, 31), 7, "other", None]
    model = quick().fit(VIEWS, known_labels=[names[code] for code in KNOWN])
    assert model.cluster_names_[model.labels_].tolist() == [names[code] for code in TRUTH]
    assert reloaded(model).cluster_names_.tolist() == [7, "2024-01-31", "other"]


def test_classes_without_a_label_are_still_found():
    model = quick().fit(VIEWS, known_labels=np.where(KNOWN == 2, 2, -1))
    assert clustering_accuracy(TRUTH, model.labels_) == 1
    assert_array_equal(model.labels_ == 2, TRUTH == 2)
    assert model.cluster_names_.tolist() == [None, None, 2]


def test_wrong_labels_mislead_no_other_sample():
    known = first_of_each(TRUTH, 5)
    wrong = first_of_each(TRUTH, 1) >= 0
    labels = quick().fit_predict(VIEWS, known_labels=np.where(wrong, (known + 1) % 3, known))
    assert_array_equal(labels[~wrong], TRUTH[~wrong])


def test_no_known_label_is_the_plain_fit(model):
    assert_array_equal(quick().fit_predict(VIEWS, known_labels=[None] * 150), model.labels_)


def test_partial_labels_in_init_act_as_known_labels():
    by_init, by_fit = quick(init=KNOWN).fit(VIEWS), quick().fit(VIEWS, known_labels=KNOWN)
    assert_array_equal(by_init.predict_proba(VIEWS), by_fit.predict_proba(VIEWS))


def test_a_search_over_a_pipeline_cuts_the_known_labels():
    pipeline = Pipeline([("scale", PerView(StandardScaler())), ("cluster", quick())])
    search = GridSearchCV(pipeline, {"cluster__gamma": [2]}, scoring="accuracy", cv=2)
    search.fit(Views(VIEWS), TRUTH, cluster__known_labels=np.where(np.arange(150) % 5, -1, TRUTH))
    assert search.best_score_ == 1


def test_earlier_labels_keep_the_numbering_when_a_new_class_arrives():
    views, labels = blobs((50,) * 4)
    is_old = (labels > 0) & (np.arange(200) < 140)
    known = np.full(200, -1)
    known[is_old] = quick("auto").fit_predict([view[is_old] for view in views])
    found = quick("auto").fit_predict(views, known_labels=known)
    assert_array_equal(found[is_old], known[is_old])
    assert_array_equal(found == 3, labels == 0)


@pytest.mark.parametrize(
    ("params", "known", "message"),
    [
        ({}, KNOWN[:9], "one label for each of the 150 samples; got 9"),
        ({}, KNOWN[:, None], "of shape"),
        ({}, pd.Series([[0]] * 150), "holds lists"),
        ({"n_clusters": 2}, KNOWN, "3 distinct labels, but n_clusters=2"),
        ({"init": "k-means"}, KNOWN, "Leave init='consensus'"),
        ({"init": KNOWN}, KNOWN, "Leave init='consensus'"),
    ],
)
def test_bad_known_labels_are_refused(params, known, message):
    with pytest.raises(ValueError, match=f"known_labels.*{message}"):
        quick(**params).fit(VIEWS, known_labels=known)


def test_weights_mean_the_same_in_any_container_and_unit():
    expected = quick(view_weights=[1, 4]).fit(FRAMES).predict_proba(FRAMES)
    by_name = {"protein": 4}, pd.Series({"protein": 8, "rna": 2})
    for weights in (np.array([1e-60, 4e-60]), pd.Series([1, 4]), *by_name):
        model = reloaded(quick(view_weights=weights).fit(FRAMES))
        assert_array_equal(model.predict_proba(FRAMES), expected)


@pytest.mark.filterwarnings("ignore:The views")
@pytest.mark.parametrize("weights", [[1, 0], [0, 1], [10, 1], [1, 10]])
def test_the_heavier_view_decides_between_views_that_disagree(weights):
    other, other_labels = blobs(seed=1)
    model = quick(view_weights=weights).fit([VIEWS[0], other[0]])
    truth = [LABELS, other_labels][np.argmax(weights)]
    assert clustering_accuracy(truth, model.init_labels_) > 0.98
    assert clustering_accuracy(truth, model.labels_) > 0.98


@pytest.mark.filterwarnings("ignore:The views")
@pytest.mark.parametrize("seed", [1, 5])
def test_the_gaps_of_a_light_view_do_not_overrule_those_of_a_heavy_one(seed):
    (light, _), (heavy, labels) = blobs(seed=seed), blobs(seed=seed + 20)
    model = quick(view_weights=[1, 10]).fit([light[0], heavy[0]])
    assert clustering_accuracy(labels, model.labels_) > 0.98


def test_a_view_of_weight_zero_has_no_part_in_the_fit_or_the_vote():
    spoilt = [VIEWS[0], VIEWS[1][::-1]]
    models = [quick(view_weights=[1, 0], tol=0, max_iter=5).fit(X) for X in (VIEWS, spoilt)]
    assert models[0].view_importances_.tolist() == [1, 0]
    assert_allclose(models[0].predict_proba(VIEWS), models[1].predict_proba(spoilt))
    assert_array_equal(models[0].predict(spoilt), models[0].predict_views(VIEWS)[:, 0])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([0, 0], "all 0"),
        ([1], "one entry for each of the views"),
        ([1, -1], "at least 0. Got -1"),
        ([1, np.nan], "at least 0. Got nan"),
        ({"RNA": 2}, r"names \['RNA'\], but the views are \['rna', 'protein'\]"),
        ("equal", "must be 'auto' or"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=f"view_weights.*{message}"):
        quick(view_weights=weights).fit(FRAMES)


def test_the_trees_heights_show_which_clusters_are_near():
    rng, classes = np.random.default_rng(0), np.arange(400) % 4
    x = rng.normal(size=(400, 3)) + np.array([0, 5, 30, 35])[classes, None] * np.eye(3)[0]
    first_pair, second_pair, root = quick(4).fit(x).linkage_[-3:, 2]
    assert first_pair <= second_pair < 0.6 * root
