import pickle
from pathlib import Path

import media
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage
from sklearn.base import clone
from toy import blobs, frames, quick

from skmvc import Views, inspection, load, save
from skmvc._sdmvc import estimator
from skmvc._sdmvc.model.overrides import Overrides


@pytest.fixture(scope="module")
def edited(model, data):
    """Cluster 0 is split at random, which no network can learn, and 1 and 2 are merged."""
    halves = np.random.default_rng(0).choice(["left", "right"], 150)
    names = np.where(model.labels_ == 0, halves, "both")
    labels, proba = model.labels_.copy(), model.predict_proba(data[0])
    copy = model.with_labels(data[0], names)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.predict_proba(data[0]), proba)
    assert model.cluster_names_.tolist() == [None] * 3
    return copy, names


def test_the_same_rows_keep_their_labels(edited, data, tmp_path):
    copy, names = edited
    assert len(copy._model.overrides.labels) > 0
    assert copy.cluster_names_.tolist() == ["both", "left", "right"]
    assert_array_equal(copy.names_of(copy.labels_), names)
    assert_array_equal(copy.labels_at(3), copy.labels_)
    save(copy, tmp_path / "model.skmvc")
    for fitted in copy, load(tmp_path / "model.skmvc"), pickle.loads(pickle.dumps(copy)):
        backwards = [view[::-1].astype(np.float32) for view in data[0]]
        assert_array_equal(fitted.names_of(fitted.predict(backwards)), names[::-1])
    proba = copy.predict_proba(data[0])
    assert_array_equal(proba.argmax(axis=1), copy.labels_)
    assert_allclose(proba.sum(axis=1), 1)


def test_inspection_sees_the_edited_clusters(edited, model, data, tmp_path):
    copy, views = edited[0], data[0]
    assert_allclose(copy.embed(views), model.embed(views))
    assert set(inspection.describe_clusters(copy, views)["cluster"]) == {0, 1, 2}
    typical = inspection.representatives(copy, views)
    assert_array_equal(typical["cluster"], copy.labels_[typical["row"]])
    assert inspection.cluster_significance(copy, views, random_state=0).pvalue < 0.05
    stability = inspection.cluster_stability(copy, views, n_resamples=1, random_state=0)
    assert_array_equal(stability.labels, copy.labels_)
    assert stability.clusters.max() < 0.6  # the data alone suggests none of them
    inspection.report(copy, views, tmp_path / "page.html", n_resamples=0)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Someone has edited" in page
    assert ">right<" in page
    assert clone(copy).get_params() == model.get_params()


def test_a_split_and_a_merge_carry_over_to_new_rows():
    views, classes = blobs(sizes=(60,) * 4)
    old, new = Views(views)[:160], Views(views)[160:]
    wanted = np.array([7, 7, 2, 9])[classes]
    copy = quick(2).fit(old).with_labels(old, wanted[:160])
    assert (copy.n_clusters_, copy.cluster_names_.tolist()) == (3, [2, 7, 9])
    assert_array_equal(copy.names_of(copy.predict(new)), wanted[160:])


def test_renaming_trains_nothing(edited, data):
    before, views = edited[0], data[0]
    names = np.array(["z", "x", "y"])
    copy = before.with_labels(views, names[before.labels_])
    new = [view + np.random.default_rng(0).normal(size=view.shape) for view in views]
    assert_allclose(copy.predict_proba(new), before.predict_proba(new)[:, [1, 2, 0]])
    assert_array_equal(copy.names_of(copy.predict(views)), names[before.labels_])
    assert_array_equal(copy.names_of(copy.view_labels_), names[before.view_labels_])
    assert_array_equal(copy.names_of(copy.init_labels_), names[before.init_labels_])
    assert_array_equal(copy.labels_at(3), copy.labels_)


def test_one_row_of_each_cluster_names_an_old_model(tmp_path):
    kept = Path(__file__).parents[1] / "data"
    model = load(kept / "version1_images.skmvc")
    with np.load(kept / "version1_images_expected.npz") as arrays:
        views = Views({name: arrays[f"training.{name}"] for name in model.view_names_})
    rows = np.unique(model.labels_, return_index=True)[1]
    save(model.with_labels(views[rows], list("cba")), tmp_path / "model.skmvc")
    assert_array_equal(load(tmp_path / "model.skmvc").predict(views), 2 - model.labels_)


@pytest.mark.filterwarnings("ignore:.*the label -1")
def test_blank_rows_unlabelled_rows_and_a_series(data):
    views = frames(data[0])
    for view in views.values():
        view.iloc[0] = np.nan
    model = quick().fit(views)
    names = pd.Series(np.array(["a", "b", "b"])[data[1]], views["rna"].index)
    copy = model.with_labels(views, names.iloc[:-20].iloc[::-1])
    assert copy.names_of(copy.labels_).tolist() == [None, *names.iloc[1:]]


def test_encoded_photos(tmp_path):
    views = {"photo": media.photo_files(tmp_path)}
    names = np.array(["red", "other", "other"])[media.LABELS]
    save(quick().fit(views).with_labels(views, names), tmp_path / "model.skmvc")
    copy = load(tmp_path / "model.skmvc")
    assert copy.pretrained is False
    assert_array_equal(copy.names_of(copy.predict(views)), names)


def test_identical_rows_with_different_labels(model, data):
    rows = np.r_[0:150, 0, 0]
    views, labels = [view[rows] for view in data[0]], model.labels_[rows]
    labels[-1] = (labels[0] + 1) % 3
    with pytest.warns(UserWarning, match=r"1 sample\(s\) cannot be told from others.*row 151"):
        copy = model.with_labels(views, labels)
    assert_array_equal(copy.labels_, labels)
    assert_array_equal(copy.labels_at(3), labels)
    assert_array_equal(copy.predict(views), model.labels_[rows])


def test_near_neighbours_of_a_held_row_keep_their_own_labels():
    keys = np.zeros((5, 8))
    keys[:, 0] = [0, 0.0005, 0.0012, 0.5, 1]
    wanted = np.array([1, 0, 2, 0, 1])
    overrides = Overrides.empty(np.ones(1)).with_samples(keys, wanted, np.array([0, 0, 2, 0, 1]))
    assert overrides.find(keys).tolist() == [1, 0, 2, -1, -1]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "labels needs one label for each of the 150"),
        ([-1] * 150, "only -1 or missing values"),
        (np.arange(150), "150 distinct values"),
    ],
)
def test_bad_labels(model, data, labels, message):
    with pytest.raises(ValueError, match=message):
        model.with_labels(data[0], labels)


@pytest.fixture(scope="module")
def five():
    """Five clusters, and new samples that are far more spread, so that many lie on boundaries."""
    views, _ = blobs(sizes=(40,) * 5)
    return quick(5).fit(views), views, blobs(sizes=(40,) * 5, spread=2)[0]


@pytest.mark.parametrize("as_dict", [True, False])
def test_merging_trains_nothing_and_moves_no_sample(five, as_dict, monkeypatch, tmp_path):
    model, views, new = five
    monkeypatch.delattr(estimator, "fit_model")
    names = np.array(["T", "1", "B", "T", "4"])
    copy = model.with_labels(views, {0: "T", 3: "T", 2: "B"} if as_dict else names[model.labels_])
    assert copy.cluster_names_.tolist() == ["1", "4", "B", "T"]
    assert copy.n_clusters_ == copy.n_clusters == len(copy.cluster_centers_) == 4
    assert_array_equal(copy.names_of(copy.labels_), names[model.labels_])
    assert_array_equal(copy.names_of(copy.init_labels_), names[model.init_labels_])
    save(copy, tmp_path / "model.skmvc")
    for merged in copy, load(tmp_path / "model.skmvc"):
        assert_array_equal(merged.names_of(merged.predict(new)), names[model.predict(new)])
        by_view = merged.names_of(merged.predict_views(new))
        assert_array_equal(by_view, names[model.predict_views(new)])
        assert_array_equal(merged.predict_proba(new).argmax(axis=1), merged.predict(new))
        assert_allclose(merged.predict_proba(new).sum(axis=1), 1)
        assert_allclose(merged.predict_proba_views(new).sum(axis=2), 1)
        assert_array_equal(merged.transform(new), model.transform(new))


def test_a_merged_cluster_has_the_support_of_all_its_parts(five):
    model, views, new = five
    one = model.with_labels(views, dict.fromkeys(range(5), "all"))
    assert model.view_agreement(new).min() < 0.5
    assert_allclose(one.view_agreement(new), 1)


@pytest.mark.parametrize("other", range(1, 5))
def test_merged_clusters_are_a_level_of_the_tree(five, other):
    model, views, _ = five
    copy = model.with_labels(views, {0: other})
    assert copy.cluster_names_.tolist() == ["1", "2", "3", "4"]
    assert_array_equal(copy.labels_at(4), copy.labels_)
    assert is_valid_linkage(copy.linkage_)
    assert is_monotonic(copy.linkage_)
    assert len(set(zip(copy.labels_at(5), model.labels_, strict=True))) == 5


def test_a_second_dict_keeps_the_names_that_it_omits(five):
    model, views, new = five
    first = model.with_labels(views, {0: "T", 3: "T", 2: "B"})
    second = first.with_labels(views, {"1": "NK", 1: "T", "B": None})
    names = np.array(["T", "NK", "B", "T", "T"])
    assert_array_equal(second.names_of(second.predict(new)), names[model.predict(new)])


def test_merging_keeps_the_samples_that_an_earlier_edit_fixed(edited, data):
    copy, names = edited
    merged = copy.with_labels(data[0], {"left": "both"})
    expected = np.where(names == "left", "both", names)
    assert_array_equal(merged.names_of(merged.predict(data[0])), expected)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({3: "a"}, "key 3, which is no cluster.*from 0 to 2"),
        ({"cell7": "a"}, "To label single samples"),
        ({0: -1}, "To dissolve a cluster"),
        ({0: np.nan}, "A name is a text or a number"),
        ({0: ["a"]}, "A name is a text or a number"),
    ],
)
def test_bad_dicts(model, data, labels, message):
    with pytest.raises(ValueError, match=message):
        model.with_labels(data[0], labels)


def test_a_model_that_was_edited_and_then_merged_loads(edited, data, tmp_path):
    merged = edited[0].with_labels(data[0], {"both": "rest", "left": "rest"})
    save(merged, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(data[0]), merged.labels_)


def test_names_of(model, data):
    named = model.with_labels(data[0], dict(enumerate("abc")))
    assert named.names_of([[2, -1], [0, 1]]).tolist() == [["c", None], ["a", "b"]]
    assert named.names_of(1) == "b"
    assert named.names_of([]).tolist() == []
    for wrong in 3, -2, 0.5, "a":
        with pytest.raises(ValueError, match=f"from 0 to 2, or -1; got {wrong!r}"):
            named.names_of([wrong])
