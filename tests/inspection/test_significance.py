from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from toy import blobs, quick, with_gaps

from skmvc import PerView, Views, load
from skmvc.inspection import cluster_significance

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def correlated(n, widths, rng):
    factors = rng.normal(size=(n, 2)) * [3, 1]
    return [factors @ rng.normal(size=(2, w)) + rng.normal(size=(n, w)) for w in widths]


def test_splits_are_significant_down_to_the_true_level():
    X, _ = blobs((70, 50, 30))
    model = quick(4).fit(X)
    result = cluster_significance(model, X, random_state=0)
    splits = pd.DataFrame(result.splits)
    assert result.pvalue == splits.pvalue[0] < 1e-4
    assert splits.n_clusters.tolist() == [2, 3, 4, 5, 6, 7]
    assert (splits.pvalue < 0.01).tolist() == [True] * 2 + [False] * 4
    for split in splits.itertuples():
        above, below = (model.labels_at(split.n_clusters - step) for step in (1, 0))
        table = pd.crosstab(above, below).to_numpy()
        [divided] = table[np.count_nonzero(table, axis=1) == 2]
        assert (split.size, split.smaller) == (divided.sum(), divided[divided > 0].min())


@pytest.mark.parametrize("case", ["missing views", "low counts", "repeated rows"])
def test_what_only_looks_like_clusters(case):
    rng = np.random.default_rng(0)
    if case == "missing views":
        X = with_gaps(correlated(400, (8, 8), rng), np.arange(400)[:, None] % 3 != [0, 1])
    elif case == "repeated rows":
        copies = [np.tile(view, (6, 1)) for view in correlated(60, (6, 4), rng)]
        X = Views(copies, batch=np.arange(360) % 7)
    else:
        X = [rng.poisson(0.8, (400, 2)) for _ in range(2)]
    result = cluster_significance(quick().fit(X), X, random_state=0)
    assert result.pvalue > 0.01
    assert np.all(result.splits["pvalue"] >= result.pvalue)


@pytest.mark.parametrize("n_topics", [1, 2])
def test_short_texts_are_divided_by_their_topics_but_not_by_one_common_word(n_topics):
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("aeioustnrl"), 6)) for _ in range(1000)])
    zipf, topics = 1 / np.arange(1, 501), np.arange(600) % n_topics
    drawn = words[rng.choice(500, (600, 6), p=zipf / zipf.sum()) + 500 * topics[:, None]]
    X = pd.DataFrame({"text": [" ".join(row) for row in drawn]})
    pvalue = cluster_significance(quick(2).fit(X), X, random_state=0).pvalue
    assert (pvalue < 0.05) == (n_topics == 2)


def test_a_pipeline_is_tested_on_what_its_model_sees(data):
    pipeline = make_pipeline(PerView(PCA(3)), quick()).fit(data[0])
    whole = cluster_significance(pipeline, data[0], random_state=1)
    last = cluster_significance(pipeline[-1], pipeline[0].transform(data[0]), random_state=1)
    assert_array_equal(whole.splits["pvalue"], last.splits["pvalue"])


def test_a_few_samples_are_no_evidence(model, data):
    result = cluster_significance(model, [view[:5] for view in data[0]])
    assert result.pvalue == 1
    assert result.splits["size"][0] == 5


def test_models_that_cannot_be_tested(data):
    with pytest.raises(NotFittedError):
        cluster_significance(quick(), data[0])
    with pytest.raises(TypeError, match="got PCA"):
        cluster_significance(PCA(), data[0])
    kept = Path(__file__).parents[1] / "data"
    old = load(kept / "version1_images.skmvc")
    with np.load(kept / "version1_images_expected.npz") as file:
        X = {name: file[f"new.{name}"] for name in old.view_names_}
    with pytest.raises(ValueError, match="Fit it again"):
        cluster_significance(old, X)
    with pytest.raises(ValueError, match="Fit it again"):
        old.score_samples(X)


def test_a_split_with_an_empty_side_is_not_significant(model, data):
    top = model.labels_at(2)
    rows = top == np.bincount(top).argmax()
    result = cluster_significance(model, [view[rows] for view in data[0]], random_state=0)
    assert result.splits["smaller"][:2].tolist() == [0, 50]
    assert result.splits["pvalue"][0] == 1
    assert max(result.pvalue, result.splits["pvalue"][1]) < 0.01
