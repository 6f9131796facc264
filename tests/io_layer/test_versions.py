"""Files from earlier releases. Never regenerate them: they stand for models that users have saved.

Release 9b7e557 wrote each ``version1_CASE.skmvc``. The ``.npz`` beside it holds the views, as
``ROWS.VIEW``, and what that release made of them, as ``ROWS.METHOD``.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skmvc import load, save
from skmvc._io.archive import read_archive
from skmvc._io.migrations import MIGRATIONS, current_version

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
