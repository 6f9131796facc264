"""A sample without any view gets the label -1, and changes nothing for the others."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from toy import blobs, quick

import skmvc
from skmvc import Views, inspection, plot
from skmvc.metrics import modularity_scorer

pytestmark = pytest.mark.filterwarnings("ignore:.*have no view")

BLANK = np.isin(np.arange(150), [0, 7, 149])
VIEWS, CLASSES = blobs()
X = Views([np.where(BLANK[:, None], np.nan, view) for view in VIEWS])


@pytest.fixture(scope="module")
def fitted():
    with pytest.warns(UserWarning, match="3 sample.* no view.*row 0, row 7, row 149.*-1"):
        return quick().fit(X)


@pytest.fixture(scope="module")
def without():
    return quick().fit(X[~BLANK])


def test_the_other_samples_are_fitted_as_without_them(fitted, without):
    for name in "labels_", "view_labels_", "init_labels_":
        assert (getattr(fitted, name)[BLANK] == -1).all()
        assert_array_equal(getattr(fitted, name)[~BLANK], getattr(without, name))
    assert fitted.aligned_rate_ == without.aligned_rate_
    assert fitted.score(X) == without.score(X[~BLANK])
    assert modularity_scorer(fitted, X) == modularity_scorer(without, X[~BLANK])


def test_every_label_is_minus_one(fitted):
    with pytest.warns(UserWarning, match="3 sample.* no view"):
        assert_array_equal(fitted.predict(X), fitted.labels_)
    assert_array_equal(fitted.predict_views(X), fitted.view_labels_)
    assert_array_equal(fitted.predict(X[BLANK]), [-1, -1, -1])
    for k in 1, 2, 5:
        assert_array_equal(fitted.labels_at(k) == -1, BLANK)
        assert_array_equal(fitted.labels_at(k, X), fitted.labels_at(k))


@pytest.mark.parametrize(
    "method",
    ["predict_proba", "predict_proba_views", "transform", "view_agreement", "score_samples"],
)
def test_every_number_is_nan(fitted, without, method):
    values = getattr(fitted, method)(X)
    assert np.isnan(values[BLANK]).all()
    assert_allclose(values[~BLANK], getattr(without, method)(X[~BLANK]))
    assert np.isnan(getattr(fitted, method)(X[:1])).all()


def test_they_are_saved(fitted):
    file = io.BytesIO()
    skmvc.save(fitted, file)
    loaded = skmvc.load(io.BytesIO(file.getvalue()))
    assert_array_equal(loaded.labels_at(2), fitted.labels_at(2))
    assert_array_equal(loaded.predict(X), fitted.labels_)


def test_the_labels_of_a_fit_serve_as_a_start(fitted):
    assert_array_equal(quick(init=fitted.labels_).fit(X).init_labels_, fitted.labels_)


def test_a_blank_line_of_a_table():
    table = pd.DataFrame(VIEWS[1]).assign(answer=np.array(["yes", "no", "maybe"])[CLASSES])
    table[BLANK] = None
    assert_array_equal(quick().fit_predict(table) == -1, BLANK)


def test_inspection_skips_them(fitted, without, tmp_path):
    kept = X[~BLANK]
    pd.testing.assert_frame_equal(
        inspection.describe_clusters(fitted, X), inspection.describe_clusters(without, kept)
    )
    pairs = (fitted, X), (without, kept)
    a, b = (inspection.cluster_significance(*pair, random_state=0) for pair in pairs)
    assert_array_equal(a.splits["size"], b.splits["size"])
    a, b = (inspection.cluster_stability(*pair, n_resamples=1, random_state=0) for pair in pairs)
    assert_array_equal(a.samples[~BLANK], b.samples)
    assert np.isnan(a.samples[BLANK]).all()
    inspection.report(fitted, X, tmp_path / "report.html", n_resamples=0)
    assert "147" in (tmp_path / "report.html").read_text()


def test_plots_skip_them(fitted):
    assert plot.TreeDisplay.from_estimator(fitted).sizes.sum() == 147
    assert plot.CompositionDisplay.from_estimator(fitted, X, by=CLASSES).counts.sum() == 147
    embedding = plot.EmbeddingDisplay.from_estimator(fitted, X, method="pca", color=CLASSES)
    assert [len(points) for _, points, *_ in embedding.panels] == [147] * 3
    assert_allclose(np.diag(plot.AgreementDisplay.from_estimator(fitted, X).agreement), 1)
    plt.close("all")
