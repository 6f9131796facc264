import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from toy import blobs, quick, with_gaps

from skmvc import PerView, Views
from skmvc.metrics import clustering_scores, modularity_scorer, purity_score

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_transformer_cannot_win_by_destroying_information():
    views, _ = blobs((40,) * 6, widths=(30,), spread=1.8)
    search = GridSearchCV(
        make_pipeline(PerView(PCA()), quick(6)),
        {"perview__transformer__n_components": [1, 25]},
        scoring=modularity_scorer,
        cv=[(np.arange(240),) * 2],
        refit=False,
    )
    results = search.fit(Views(views)).cv_results_
    assert results["rank_test_score"].tolist() == [2, 1]


def test_missing_views_hardly_change_it(model, data):
    assert modularity_scorer(model, data[0]) == pytest.approx(2 / 3, abs=0.01)
    X = with_gaps(data[0], np.arange(150)[:, None] % 4 != [0, 1])
    assert modularity_scorer(model, X) == pytest.approx(2 / 3, abs=0.01)


def test_it_scores_any_clusterer_on_one_matrix(data):
    X = np.hstack(data[0])
    one, three = (modularity_scorer(KMeans(k, random_state=0).fit(X), X) for k in (1, 3))
    assert one == pytest.approx(0, abs=1e-9)
    assert three == pytest.approx(2 / 3, abs=0.01)


def test_purity_lets_several_clusters_stand_for_one_class():
    classes, clusters = list("aaaabb"), [0, 0, 1, 1, 1, 2]
    assert purity_score(classes, clusters) == pytest.approx(5 / 6)
    assert purity_score(clusters, classes) == pytest.approx(3 / 6)


def test_the_four_scores_of_a_split_class():
    scores = clustering_scores(list("aaaabb"), [0, 0, 1, 1, 2, 2])
    entropy = np.log(3) - 2 / 3 * np.log(2)  # of the classes, and so the mutual information
    nmi = 2 * entropy / (entropy + np.log(3))
    assert scores == pytest.approx({"accuracy": 4 / 6, "nmi": nmi, "ari": 4 / 9, "purity": 1})
    with pytest.raises(ValueError, match="no labels"):
        clustering_scores([], [])
