"""Raw views through the whole estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from raw import LABELS, example, matrix, table, with_holes
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from toy import dropout_autoencoder, quick

from skmvc import SDMVCClustering, Views, load, save
from skmvc.preprocessing._kinds.choice import KINDS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def views():
    raw = {kind: example(kind) for kind in ("table", "image", "embedding", "nonnegative", "plain")}
    raw["counts"] = pd.DataFrame(with_holes(matrix("antibody tags"), 0.02)).add_prefix("cd")
    raw["text"] = sparse.csr_array(with_holes(matrix("words")[:, :200], 0.01))
    return raw


@pytest.fixture(scope="module")
def fitted(views):
    return quick().fit(views)


def test_naming_the_kinds_gives_the_same_fit(views, fitted):
    assert fitted.view_kinds_ == list(views)
    assert adjusted_rand_score(LABELS, fitted.labels_) == 1
    named = quick(scale=list(fitted.view_kinds_)).fit(views)
    assert_array_equal(named.transform(views), fitted.transform(views))


@pytest.mark.parametrize("projection_dim", ["auto", None])
def test_every_kind_is_saved(projection_dim, tmp_path):
    tags = with_holes(matrix("antibody tags")[:90], 0.02)
    X = [example(k)[:90] if k in ("documents", "table", "image") else tags for k in KINDS]
    weights = [1] * len(X)
    model = quick(scale=list(KINDS), projection_dim=projection_dim, view_weights=weights).fit(X)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.view_kinds_ == list(KINDS)
    assert_array_equal(loaded.transform(X), model.transform(X))


def test_other_networks_take_raw_views():
    X, scale = [with_holes(matrix("antibody tags")), table()], ["counts", "table"]
    custom = quick(autoencoder=dropout_autoencoder).fit(X)
    assert adjusted_rand_score(LABELS, custom.labels_) > 0.95
    short = {"pretrain_epochs": 1, "update_interval": 1, "tol": 1, "kmeans_restarts": 2}
    paper = SDMVCClustering.from_paper(3, scale=scale, device="cpu", random_state=0, **short)
    assert np.isfinite(paper.fit_transform(X)).all()


def test_one_row_with_an_unseen_level_and_nulls(views, fitted):
    row = views["table"][:1].assign(colour="mauve", on_sale=None, review="entirely other words")
    assert fitted.predict({"table": row})[0] == fitted.labels_[0]


def test_absent_columns_are_gaps(views, fitted):
    tags = views["counts"]
    with pytest.warns(UserWarning, match="lacks 2 of the 20 columns"):
        proba = fitted.predict_proba({"counts": tags.drop(columns=["cd0", "cd5"])})
    assert_allclose(proba, fitted.predict_proba({"counts": tags.assign(cd0=np.nan, cd5=np.nan)}))
    assert adjusted_rand_score(LABELS, proba.argmax(axis=1)) > 0.9


def test_rows_of_zero_counts_are_a_missing_view():
    tags = matrix("antibody tags").astype(float)
    tags[:40], tags[:20, 0] = 0, np.nan
    X = [tags, matrix("mixed units")]
    with pytest.warns(UserWarning, match="'view0' has 40 row.*zero counts"):
        model = quick().fit(X)
    assert_array_equal(model.predict_views(X)[:, 0] < 0, np.arange(300) < 40)
    assert adjusted_rand_score(LABELS, model.labels_) > 0.95


def test_a_code_is_reported_by_its_column():
    frame = table().assign(nothing=None, age=np.where(np.arange(300) < 9, 999, 30 + LABELS))
    with pytest.warns(UserWarning, match=r"'shop'.*read as a missing value.*\{'age': \[999\]\}"):
        quick().fit({"shop": frame})


def test_a_search_over_kinds_in_a_pipeline():
    X = Views({"tags": with_holes(matrix("antibody tags")), "shop": table()})
    grid = {"sdmvcclustering__scale": ["auto", ["nonnegative", "table"]]}
    search = GridSearchCV(
        make_pipeline(quick()),
        grid,
        scoring="adjusted_rand_score",
        cv=2,
        refit=False,
        error_score="raise",
    )
    assert search.fit(X, LABELS).cv_results_["mean_test_score"][0] > 0.95
