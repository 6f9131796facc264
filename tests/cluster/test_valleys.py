"""The test of one cluster, and the warnings that rest on it."""

import numpy as np
import pytest
from toy import blobs, quick

from skmvc.cluster._valleys import LEVEL, one_cluster_test
from skmvc.exceptions import WeakClustersWarning


def arc(rng, n=300):
    angles = 4 * rng.random(n)
    return np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, 0.02, (n, 2))


NULLS = {
    "Gaussian": lambda rng: rng.normal(size=(150, 5)) * [5, 2, 1, 1, 1],
    "flat": lambda rng: rng.random((150, 2)),
    "skewed": lambda rng: rng.lognormal(0, 1.5, (150, 8)),
    "heavy tails": lambda rng: rng.standard_t(2, (150, 8)),
    "curved": arc,
}


@pytest.mark.parametrize("kind", NULLS)
def test_one_cloud_is_seldom_rejected(kind):
    rng = np.random.default_rng(0)
    assert sum(one_cluster_test(NULLS[kind](rng), rng).pvalue < LEVEL for _ in range(25)) <= 2


@pytest.mark.parametrize("kind", ["two", "grid", "parallel", "rare"])
def test_far_clusters_are_significant(kind):
    rng, rows = np.random.default_rng(0), np.arange(600)
    centers = {
        "two": np.c_[8 * (rows % 2), 0 * rows][:40],
        "grid": 8 * np.c_[rows % 5, rows // 5 % 5],
        "parallel": np.c_[rng.normal(0, 8, 600), 8 * (rows % 2)],
        "rare": np.c_[12 * (rows < 30), 0 * rows],
    }
    assert one_cluster_test(rng.normal(centers[kind]), rng).pvalue < LEVEL


def test_constant_rows_and_a_handful_are_no_evidence():
    rng = np.random.default_rng(0)
    assert one_cluster_test(np.ones((100, 3)), rng).pvalue == 1
    assert one_cluster_test(np.repeat([[0.0], [9.0]], 4, axis=0), rng).pvalue == 1


@pytest.mark.parametrize(("kind", "text"), [("Gaussian", "no sign"), ("curved", "one gradient")])
def test_a_fit_to_one_cloud_says_so(kind, text):
    with pytest.warns(WeakClustersWarning, match=text):
        quick().fit(NULLS[kind](np.random.default_rng(0)))


def test_a_fit_that_cuts_through_clusters_says_so():
    with pytest.warns(WeakClustersWarning, match="overlap widely"):
        quick(12).fit(blobs((100, 100))[0])


@pytest.mark.filterwarnings("error::skmvc.exceptions.WeakClustersWarning")
@pytest.mark.parametrize("size", [8, 50])
def test_clear_clusters_raise_no_warning(size):
    assert quick("auto").fit(blobs((size,) * 3, spread=0.2)[0]).n_clusters_ == 3


def test_a_few_far_rows_are_significant_at_every_seed():
    x = np.random.default_rng(0).normal(size=(1000, 5))
    x[:12] += 10
    assert max(one_cluster_test(x, np.random.default_rng(s)).pvalue for s in range(4)) < 0.01


def test_a_faint_valley_has_about_one_pvalue():
    x = np.random.default_rng(3).normal(4.2 * np.eye(6)[np.arange(160) % 2] / 2**0.5)
    pvalues = [one_cluster_test(x, np.random.default_rng(seed)).pvalue for seed in range(6)]
    assert not min(pvalues) < LEVEL < 10 * LEVEL < max(pvalues)
