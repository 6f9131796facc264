"""The three estimators alone, in pipelines, and as the parts of one fit."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from toy import blobs, counts, frames, images, quick

from skmvc import PerView, SDMVCClustering, Views, load, save
from skmvc.cluster import ConsensusClustering
from skmvc.metrics import clustering_accuracy
from skmvc.preprocessing import ViewPreprocessor

VIEWS, LABELS = blobs()
ROWS = np.arange(len(LABELS))
MASK = np.c_[ROWS % 5 != 0, ROWS % 5 != 1]
NOISE = np.random.default_rng(1).normal(size=(len(LABELS), 6))


def hard_inputs():
    """Clusters that overlap, so that any difference between two code paths would show."""
    views, labels = blobs(spread=2.5)
    rng = np.random.default_rng(0)
    answers = pd.DataFrame(
        {"a": rng.choice(["x", "y"], 150), "b": labels + rng.integers(3, size=150)}
    )
    batch = ROWS % 2
    return {
        "plain": Views(views),
        "raw": Views([counts(labels, 40), answers, views[0]]),
        "missing": Views(views, mask=MASK & (ROWS != 7)[:, None]),
        "batches": Views([view + 2 * batch[:, None] for view in views], batch=batch),
        "coords": Views(views, coords=np.c_[labels, 0 * labels] + rng.random((150, 2))),
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", hard_inputs())
@pytest.mark.parametrize("n_clusters", [4, "auto"])
def test_the_two_stages_in_a_pipeline_are_the_default_start(name, n_clusters):
    X = hard_inputs()[name]
    stages = ViewPreprocessor(random_state=3), ConsensusClustering(n_clusters, random_state=3)
    model = SDMVCClustering(n_clusters, max_iter=1, update_interval=1, random_state=3).fit(X)
    trained = model.init_labels_ >= 0
    found = make_pipeline(*stages).fit_predict(X)
    assert trained.mean() > 0.7
    assert clustering_accuracy(model.init_labels_[trained], found[trained]) == 1
    assert stages[0].view_kinds_ == model.view_kinds_


def test_the_preprocessor_keeps_names_ids_and_missing_views():
    X = Views(frames(VIEWS), mask=MASK)
    prepared = ViewPreprocessor(projection_dim=4).fit_transform(X)
    assert prepared.names == ["rna", "protein"]
    assert_array_equal(prepared.ids, X.ids)
    assert_array_equal(prepared.mask, MASK)
    assert prepared["rna"].shape == (150, 4)


def test_the_concatenation_is_what_embed_gives():
    X = Views(VIEWS, mask=MASK)
    matrix = ViewPreprocessor(concatenate=True, random_state=0).fit_transform(X)
    assert_allclose(matrix, quick().fit(X).embed(X), atol=1e-6)


@pytest.mark.parametrize("scale", ["auto", "unit", None])
@pytest.mark.parametrize("projection_dim", ["auto", None])
def test_concatenated_views_have_equal_variance_wherever_they_lie(scale, projection_dim):
    first = ViewPreprocessor(scale=scale, projection_dim=projection_dim, concatenate=True)
    x = first.fit_transform([NOISE + 100, NOISE[::-1]])
    assert_allclose([half.var(axis=0).sum() for half in np.hsplit(x, 2)], 0.5, rtol=1e-3)


def test_a_joined_dict_names_views_as_any_dict_does():
    tables = list(map(pd.DataFrame, VIEWS))
    model, first = quick().fit(tables), {"view0": tables[0]}
    assert_array_equal(model.predict(Views.join(first)), model.predict(first))


def test_without_a_projection_every_feature_is_kept():
    X = {"photo": images(LABELS, (6, 5)), "plain": VIEWS[0]}
    preprocessor = ViewPreprocessor(projection_dim=None, concatenate=True)
    matrix = preprocessor.set_output(transform="pandas").fit_transform(X)
    assert matrix.shape == (150, 30 + 12)
    assert np.corrcoef(matrix["plain__x3"], VIEWS[0][:, 3])[0, 1] > 0.999


@pytest.mark.parametrize(
    "first", [ViewPreprocessor(concatenate=True), PerView(StandardScaler(), concatenate=True)]
)
def test_any_estimator_can_follow_a_concatenation(first):
    X = Views(VIEWS, mask=MASK)
    found = make_pipeline(first, KMeans(3, n_init=5, random_state=0)).fit_predict(X)
    assert clustering_accuracy(LABELS, found) > 0.97
    assert cross_val_score(make_pipeline(first, LogisticRegression()), X, LABELS).min() > 0.95


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_per_view_fills_what_is_missing_with_the_means_of_the_fit(container):
    a, b = np.array([[1.0, 0], [3, 2], [5, 4]]), np.array([[4.0], [np.nan], [2]])
    fitted = PerView({"b": MaxAbsScaler()}, concatenate=True).fit({"a": container(a), "b": b})
    new = Views({"a": container(a), "b": b}, mask=[[0, 1], [1, 1], [1, 1]])
    found = sparse.csr_array(fitted.transform(new)).toarray()
    assert_allclose(found, [[3, 2, 1], [3, 2, 0.75], [5, 4, 0.5]])


def test_the_consensus_alone_clusters_numbers_and_predicts():
    model = ConsensusClustering(3, random_state=0).fit(Views(VIEWS)[:100])
    assert clustering_accuracy(LABELS[:100], model.labels_) == 1
    assert clustering_accuracy(LABELS, model.predict(Views(VIEWS, mask=MASK))) > 0.97
    assert_array_equal(model.predict(Views(VIEWS)[:100]), model.labels_)
    assert model.view_weights_.sum() == pytest.approx(1)
    assert is_valid_linkage(model.linkage_)


def test_the_consensus_takes_values_as_they_are():
    first, second = np.divmod(ROWS % 4, 2)
    x = np.c_[100 * first, second] + NOISE[:, :2] * [25, 0.25]
    assert clustering_accuracy(first, ConsensusClustering(2, random_state=0).fit_predict(x)) > 0.95


def test_the_consensus_refuses_words_and_names_the_fix():
    table = pd.DataFrame({"a": np.array(list("xyz"))[LABELS], "b": NOISE[:, 0]})
    with pytest.raises(ValueError, match="View 'survey' .* ViewPreprocessor"):
        ConsensusClustering(3).fit({"survey": table, "plain": VIEWS[0]})


def test_a_search_without_labels_reaches_both_stages():
    pipeline = make_pipeline(ViewPreprocessor(random_state=0), ConsensusClustering(random_state=0))
    grid = {"consensusclustering__n_clusters": [2, 3, 6], "viewpreprocessor__projection_dim": [5]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(Views(VIEWS))
    assert search.best_params_["consensusclustering__n_clusters"] == 3


@pytest.mark.parametrize("estimator", [quick, ConsensusClustering])
def test_a_sample_whose_only_view_has_no_weight_is_labelled_by_that_view(estimator):
    X = Views(VIEWS, mask=np.c_[ROWS >= 30, ROWS >= 0])
    model = estimator(3, view_weights=[1, 0], random_state=0).fit(X)
    assert clustering_accuracy(LABELS, model.labels_) > 0.98
    assert_array_equal(model.predict(X[:30]), model.labels_[:30])


@pytest.mark.parametrize("init", ["consensus", "k-means"])
def test_a_constant_view_is_left_out_after_any_start_and_gives_no_label(init):
    with pytest.warns(UserWarning, match="'view2' was left out"):
        model = quick(init=init, pretrain_epochs=2).fit([*VIEWS, np.ones((150, 3))])
    assert model.networks_[2] is None
    assert set(model.view_labels_[:, 2]) == {-1}


class Fixed:
    """A clusterer that is no scikit-learn estimator."""

    def __init__(self, labels):
        self.labels = labels

    def fit_predict(self, x):
        assert x.shape == (150, 19)
        return self.labels


def test_any_clusterer_gives_the_first_labels_and_is_left_unfitted():
    clusterer = SpectralClustering(3, affinity="nearest_neighbors", n_neighbors=60)
    model = quick(init=clusterer).fit(VIEWS)
    assert clustering_accuracy(LABELS, model.labels_) == 1
    assert not hasattr(clusterer, "labels_")
    assert model.cluster_names_.tolist() == [None] * 3
    save(model, file := io.BytesIO())
    assert_array_equal(load(io.BytesIO(file.getvalue())).predict(VIEWS), model.labels_)


def test_a_clusterers_labels_are_the_start_even_if_they_are_poor():
    assert_array_equal(quick("auto", init=Fixed(ROWS % 4)).fit(VIEWS).init_labels_, ROWS % 4)


@pytest.mark.parametrize("unknown", [ROWS % 4 == 0, LABELS == 2])
def test_what_a_clusterer_leaves_unknown_is_filled_in(unknown):
    model = quick(init=Fixed(np.where(unknown, -1, LABELS))).fit(VIEWS)
    assert_array_equal(model.init_labels_, LABELS)


@pytest.mark.parametrize("labels", [ROWS % 2, ROWS % 4, -np.ones(150, int)])
def test_a_clusterer_that_finds_another_number_is_refused(labels):
    with pytest.raises(ValueError, match=r"found \d cluster\(s\), but n_clusters=3"):
        quick(init=Fixed(labels)).fit(VIEWS)


def test_a_search_reaches_the_clusterers_parameters():
    search = GridSearchCV(quick("auto", init=KMeans(n_init=3)), {"init__n_clusters": [2, 3]}, cv=2)
    assert search.fit(Views(VIEWS)).best_estimator_.n_clusters_ == 3


def test_a_subclass_that_lacks_parameters_can_be_edited():
    class Short(SDMVCClustering):
        def __init__(self, beta=1.0):
            super().__init__(3, update_interval=20, tol=1, random_state=0)
            self.beta = beta

    merged = Short(beta=2).fit(VIEWS).with_labels(VIEWS, np.minimum(LABELS, 1))
    assert_array_equal(merged.labels_, np.minimum(LABELS, 1))
    assert merged.get_params() == {"beta": 2}
