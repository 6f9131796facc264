"""Files from earlier releases. Never regenerate them: they stand for models that users have saved.

Each ``versionN_CASE.skmvc`` was written by a release with that format (9b7e557 for version 1,
21ee55b for version 2, and skmvc 0.3.0 and 0.4.0 for versions 3 and 4). The ``.npz`` beside it holds
the views, as ``ROWS.VIEW``, and what that release made of them, as ``ROWS.METHOD``.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import sparse

from skmvc import Views, load, save
from skmvc._io.archive import read_archive
from skmvc._io.legacy import MIGRATIONS, current_version

KEPT = Path(__file__).parents[1] / "data"
METHODS = [
    "predict",
    "predict_proba",
    "predict_proba_views",
    "transform",
    "view_agreement",
    "score",
]


def as_input(case, arrays):
    """The stored arrays in the containers that the model was fitted on."""
    if case == "text":
        return {name: sparse.csr_array(x) for name, x in arrays.items()}
    if case in ("images", "pixels"):
        return arrays
    frames = {name: pd.DataFrame(x).add_prefix(name) for name, x in arrays.items()}
    return frames if case == "frames" else pd.concat(frames.values(), axis=1)


@pytest.mark.parametrize("rows", ["training", "new"])
@pytest.mark.parametrize("case", ["text", "images", "frames", "table", "pixels"])
def test_version_1_files_give_the_same_results(case, rows, tmp_path):
    model = load(KEPT / f"version1_{case}.skmvc")
    save(model, tmp_path / "again")
    with np.load(KEPT / f"version1_{case}_expected.npz") as expected:
        X = as_input(case, {name: expected[f"{rows}.{name}"] for name in model.view_names_})
        for loaded in (model, load(tmp_path / "again")):
            for method in METHODS:
                result = getattr(loaded, method)(X)
                assert_allclose(result, expected[f"{rows}.{method}"], atol=1e-7, err_msg=method)
    if rows == "training":
        assert_array_equal(model.predict(X), model.labels_)


def version_2_input(stored, rows, names):
    """Every kind of view, with gaps and batches. The new rows have a batch of their own."""
    views = {name: stored[f"{rows}.{name}"] for name in names}
    views["rna"] = sparse.csr_array(views["rna"])
    table = pd.DataFrame(views["table"], columns=["age", "day", "shop", "note"]).replace("", None)
    views["table"] = table.astype({"age": float})
    return Views(views, batch=stored[f"{rows}.batch"])


@pytest.mark.parametrize("rows", ["training", "new"])
def test_version_2_files_give_the_same_results(rows):
    model = load(KEPT / "version2_kinds.skmvc")
    assert model.cluster_names_.tolist() == ["first", None, None]
    assert model.view_kinds_ == [
        *["counts", "counts", "peaks", "text", "image", "table"],
        *["embedding", "nonnegative", "plain", "unit", None],
    ]
    with np.load(KEPT / "version2_kinds_expected.npz") as expected:
        X = version_2_input(expected, rows, model.view_names_)
        # A new batch is mapped in float32, which rounds differently on other processors.
        tolerance = 1e-7 if rows == "training" else 1e-3
        for method in ["predict", "predict_proba", "predict_proba_views", "transform"]:
            result = getattr(model, method)(X)
            assert_allclose(result, expected[f"{rows}.{method}"], atol=tolerance, err_msg=method)
        assert_array_equal(model.labels_at(5, X), expected[f"{rows}.labels_at"])
        if rows == "training":
            assert_array_equal(model.labels_at(5), expected["training.labels_at"])
            assert_allclose(model.linkage_, expected["linkage"])
            for method in ["view_agreement", "score_samples"]:
                assert_allclose(
                    getattr(model, method)(X), expected[f"training.{method}"], atol=1e-7
                )


def version_3_input(stored, rows, names):
    """Text is stored as strings. The ``places`` case has coordinates, and ``kinds`` two batches."""
    views = {name: stored[f"{rows}.{name}"] for name in names}
    views = {name: x.tolist() if x.dtype.kind == "U" else x for name, x in views.items()}
    batch = stored.get(f"{rows}.batch")
    batch = None if batch is None else pd.DataFrame(batch, columns=["donor", "run"])
    return Views(views, batch=batch, coords=stored.get(f"{rows}.coords"))


@pytest.mark.parametrize("rows", ["training", "new"])
@pytest.mark.parametrize("case", ["kinds", "places", "joint", "edited"])
def test_version_3_files_give_the_same_results(case, rows):
    model = load(KEPT / f"version3_{case}.skmvc")
    with np.load(KEPT / f"version3_{case}_expected.npz") as expected:
        X = version_3_input(expected, rows, model.view_names_)
        for method in ["predict", "predict_proba", "transform", "embed", "score_samples"]:
            result = getattr(model, method)(X)
            assert_allclose(result, expected[f"{rows}.{method}"], atol=1e-4, err_msg=method)
    if rows == "training":
        assert_array_equal(model.predict(X), model.labels_)


def test_version_3_files_keep_what_their_fits_found():
    kinds, places, edited = (
        load(KEPT / f"version3_{c}.skmvc") for c in ("kinds", "places", "edited")
    )
    assert kinds.view_kinds_ == ["documents", "series", "nonnegative", "counts"]
    assert max(kinds.n_clusters_scores_, key=kinds.n_clusters_scores_.get) == kinds.n_clusters_
    assert places.smoothing_[0]["source"] == "coords"
    assert edited.cluster_names_.tolist() == ["first", "rest"]


@pytest.mark.parametrize("rows", ["photos", pytest.param("both", marks=pytest.mark.download)])
def test_a_version_3_file_keeps_its_encoders(rows):
    """Its photos are thumbnails, and its text has the default encoder, which only texts need."""
    model = load(KEPT / "version3_encoded.skmvc")
    with np.load(KEPT / "version3_encoded_expected.npz") as expected:
        X = {"photo": [*map(Image.fromarray, expected["photo"])]}
        X |= {"caption": expected["caption"].tolist()} if rows == "both" else {}
        assert_array_equal(model.predict(X), expected[f"{rows}.predict"])
        assert_allclose(model.embed(X), expected[f"{rows}.embed"], atol=1e-3)


def version_4_input(stored, rows):
    """The table has codes, ranks, options and rare levels. The new rows are a new batch."""
    table = pd.DataFrame(stored[f"{rows}.table"], columns=["age", "size", "travel", "shop"])
    sizes = pd.CategoricalDtype(["small", "medium", "large"], ordered=True)
    views = {
        "table": table.astype({"age": float, "size": sizes}),
        "amounts": stored[f"{rows}.amounts"],
        "notes": stored[f"{rows}.notes"].tolist(),
        "photo": [*map(Image.fromarray, stored[f"{rows}.photo"])],
    }
    return Views(views, batch=stored[f"{rows}.batch"])


@pytest.mark.parametrize("rows", ["training", "new"])
def test_a_version_4_file_gives_the_same_results(rows):
    """Two of its four clusters were merged, so it has more centroids than clusters."""
    model = load(KEPT / "version4_merged.skmvc")
    assert (model.cluster_names_.tolist(), model.device_) == (["2", "3", "first two"], "cpu")
    with np.load(KEPT / "version4_merged_expected.npz") as expected:
        X = version_4_input(expected, rows)
        for method in [*METHODS, "embed", "score_samples"]:
            result = getattr(model, method)(X)
            assert_allclose(result, expected[f"{rows}.{method}"], atol=1e-3, err_msg=method)
        assert_array_equal(model.labels_at(6, X), expected[f"{rows}.labels_at"])
        assert_allclose(model.linkage_, expected["linkage"])


def test_a_version_1_model_says_to_fit_again_for_its_hierarchy():
    model = load(KEPT / "version1_frames.skmvc")
    with pytest.raises(ValueError, match="Fit it again"):
        model.labels_at(2)
    with pytest.raises(AttributeError, match="Fit it again"):
        _ = model.linkage_
    assert model.cluster_names_.tolist() == [None] * model.n_clusters_ == [None] * model.n_clusters


def test_a_view_that_was_left_out_stays_out():
    model = load(KEPT / "version1_frames.skmvc")
    assert model.view_importances_[model.view_names_.index("noise")] == 0


def test_every_older_version_has_a_migration():
    assert sorted(MIGRATIONS) == list(range(1, current_version()))


def test_load_applies_the_migrations_that_a_file_lacks_in_order(model, tmp_path, monkeypatch):
    def append_version(tree):
        n_iter = 100 * tree["attributes"]["n_iter_"] + tree["format_version"]
        return tree | {"attributes": tree["attributes"] | {"n_iter_": n_iter}}

    first = current_version()
    for version in range(first, first + 2):
        save(model, tmp_path / str(version))
        monkeypatch.setitem(MIGRATIONS, version, append_version)
    save(model, tmp_path / "current")

    assert read_archive(tmp_path / "current")["format_version"] == first + 2
    assert load(tmp_path / "current").n_iter_ == model.n_iter_
    assert load(tmp_path / str(first + 1)).n_iter_ == 100 * model.n_iter_ + first + 1
    assert load(tmp_path / str(first)).n_iter_ == 100 * (100 * model.n_iter_ + first) + first + 1
