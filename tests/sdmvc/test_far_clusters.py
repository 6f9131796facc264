"""Clusters that lie far apart are found, whatever their sizes, units, order and company."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from skmvc import SDMVCClustering, Views
from skmvc._numerics.separation import separated_groups, step_deviations
from skmvc.cluster import ConsensusClustering
from skmvc.cluster._groups import intersect_groups
from skmvc.metrics import clustering_accuracy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NOISES = [
    lambda rng, shape: rng.normal(size=shape),
    lambda rng, shape: rng.laplace(size=shape) / 2**0.5,
    lambda rng, shape: rng.uniform(-1.7, 1.7, shape),
]


def classes(rng, n_rows, k):
    """Of very unequal sizes, but none under ten."""
    sizes = 10 + rng.multinomial(n_rows - 10 * k, rng.dirichlet(np.full(k, 0.4)))
    return rng.permutation(np.repeat(np.arange(k), sizes))


def far_view(rng, labels):
    """Each class is the end of a random walk's step, in a few columns among others of noise."""
    k, n_signal = labels.max() + 1, rng.integers(1, 4)
    steps = rng.uniform(14, 25, (k, 1)) * np.eye(n_signal)[rng.integers(n_signal, size=k)]
    x = NOISES[rng.integers(3)](rng, (len(labels), n_signal + rng.integers(0, 15)))
    x[:, :n_signal] += np.cumsum(steps, axis=0)[labels]
    if rng.random() < 0.5:
        x = x @ np.linalg.qr(rng.normal(size=(x.shape[1],) * 2))[0]
    return x * np.exp(rng.normal(0, 2, x.shape[1]))


def task(seed):
    rng = np.random.default_rng(seed)
    labels = classes(rng, rng.integers(150, 700), rng.integers(3, 8))
    traits = [labels] if seed % 2 else [labels // 2, labels % 2]
    views = [far_view(rng, trait) for trait in traits]
    if seed % 3 == 0:  # two views of one even gradient
        time = rng.uniform(0, 20, (len(labels), 1))
        views += [time + rng.normal(size=(len(labels), width)) for width in (3, 5)]
    return Views(views), labels


@pytest.mark.parametrize("is_told", [True, False])
@pytest.mark.parametrize("seed", range(9))
def test_they_are_found(seed, is_told):
    views, labels = task(seed)
    model = SDMVCClustering(labels.max() + 1 if is_told else "auto", random_state=0)
    assert ari(labels, model.fit_predict(views)) > 0.99
    assert model.n_clusters_ == labels.max() + 1


@pytest.mark.parametrize("position", ["first", "last"])
def test_a_rare_one_is_found_in_sorted_rows_past_every_sample(position):
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [25, 8000, 24_000])
    labels = labels if position == "first" else labels[::-1]
    x = rng.normal(size=(len(labels), 5)) + 25 * np.eye(5)[labels]
    assert clustering_accuracy(labels, SDMVCClustering(3, random_state=0).fit_predict(x)) == 1


def test_they_are_found_with_a_third_of_the_views_missing():
    rng = np.random.default_rng(0)
    labels = classes(rng, 400, 5)
    views = Views([far_view(rng, labels), far_view(rng, labels)])
    views = views.with_mask(np.arange(400)[:, None] % 3 != [0, 1])
    assert ari(labels, SDMVCClustering(5, random_state=0).fit_predict(views)) > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_order_changes_a_result_no_more_than_a_seed_does(seed):
    rng, labels = np.random.default_rng(seed), np.repeat([0, 1, 2], [3000, 2000, 1000])
    views = [rng.normal(size=(6000, width)) + 2.5 * np.eye(width)[labels] for width in (6, 4)]

    def fitted(views, seed):
        return ConsensusClustering(3, random_state=seed).fit_predict(views)

    rows, usual = rng.permutation(6000), fitted(views, 0)
    reordered = fitted([x[rows][:, ::-1] for x in views[::-1]], 0)
    assert ari(usual[rows], reordered) > ari(usual, fitted(views, 1)) - 0.03


def test_tilted_clusters_in_sorted_rows():
    rng, labels = np.random.default_rng(1), np.arange(5100) // 1700
    along, across = rng.normal(0, 2, (5100, 1)), rng.normal(3 * labels[:, None], 0.35)
    found = SDMVCClustering(3, random_state=0).fit_predict([along + across, along - across])
    assert ari(labels, found) > 0.97


def test_amounts_keep_their_size():
    rng, tier = np.random.default_rng(0), np.arange(240) % 3
    taste = np.exp(0.25 * rng.normal(size=(240, 1)) * np.linspace(-1, 1, 14))
    sold = rng.poisson(np.array([30, 150, 700])[tier, None] * taste)
    assert ari(tier, SDMVCClustering(3, random_state=0).fit_predict(pd.DataFrame(sold))) == 1


@pytest.mark.parametrize(
    "cloud",
    [
        lambda rng: rng.normal(size=(60, 40)),
        lambda rng: rng.lognormal(0, 1.5, (500, 6)),
        lambda rng: rng.standard_t(2, (500, 3)),
        lambda rng: rng.uniform(0, 50, (300, 1)) + rng.normal(size=(300, 8)),
        lambda rng: 1.0 * (rng.random((400, 10)) < 0.03),
    ],
)
def test_one_cloud_has_no_separated_groups(cloud):
    for rng in map(np.random.default_rng, range(5)):
        x = cloud(rng)
        assert not separated_groups(x, step_deviations(x) * rng.normal(size=x.shape), rng).any()


def test_a_row_gets_the_only_combination_of_groups_that_fits_it():
    first = np.r_[np.repeat([0, 0, 1], 5), 1, 0, -1]
    second = np.r_[np.repeat([0, 1, 1], 5), -1, -1, 0]
    assert intersect_groups([first, second]).tolist() == [*np.repeat([0, 1, 2], 5), 2, -1, 0]


@pytest.mark.parametrize("k", [150, 260])
def test_training_loses_none_of_very_many_clusters(k):
    rng, labels = np.random.default_rng(0), np.arange(12 * k) % k
    views = [rng.normal(rng.normal(0, 0.7, (k, 128))[labels]) for _ in range(2)]
    model = SDMVCClustering(k, random_state=0).fit(views)
    assert ari(labels, model.labels_) >= ari(labels, model.init_labels_) > 0.97
