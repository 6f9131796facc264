"""Watching the loop, and changing its target and its loss."""

import copy
import io
import warnings

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from toy import blobs, dropout_autoencoder, quick, with_gaps

from skmvc import SDMVCClustering, load, save
from skmvc.autoencoders import DenseAutoencoder
from skmvc.functional import clustering_loss, soft_assign, target_distribution
from skmvc.metrics import clustering_accuracy

FROM_KMEANS = {"init": "k-means", "pretrain_epochs": 10}


def watched(model, X, **arguments):
    rounds = []
    return model.fit(X, callback=rounds.append, **arguments), rounds


def saved_and_loaded(model):
    file = io.BytesIO()
    save(model, file)
    return load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("start", [{}, FROM_KMEANS])
def test_the_last_round_is_the_fitted_model(start):
    present = np.arange(450).reshape(150, 3) % 7 > 0
    present[3] = False
    views = with_gaps(blobs(widths=(12, 7, 5))[0], present)
    estimator = quick(view_weights=[1, 0, 1], max_samples=120, tol=None, max_iter=3, **start)
    with pytest.warns(UserWarning, match="-1"):
        model, rounds = watched(estimator, views)
    assert [seen.iteration for seen in rounds] == [0, 1, 2, 3]
    last, rows = rounds[-1], rounds[-1].rows
    assert_array_equal(rows, np.flatnonzero(model.init_labels_ >= 0))
    assert_array_equal(rounds[0].target.argmax(axis=1), model.init_labels_[rows])
    assert_array_equal(last.labels, model.labels_[rows])
    assert_array_equal(last.view_labels, model.view_labels_[rows])
    trained = [view[rows] for view in views]
    assert_allclose(
        np.stack(last.soft_assignments, 1), model.predict_proba_views(trained), atol=1e-4
    )
    assert_allclose(last.embeddings[2], model.transform_views(trained).view(2), atol=1e-4)
    assert_allclose(np.hstack(last.centers), model.cluster_centers_)
    for loss in "reconstruction_loss", "clustering_loss":
        assert np.isnan(getattr(rounds[0], loss)).tolist() == [False, True, False]
        assert np.nanmean(getattr(last, loss)) == pytest.approx(model.history_[-1][loss])


@pytest.mark.parametrize(
    "params", [{"autoencoder": dropout_autoencoder}, {"n_init": 2, "n_jobs": 2}]
)
def test_watching_a_fit_does_not_change_it(data, params):
    restarts = set()

    def meddle(seen):
        restarts.add(seen.restart)
        torch.rand(3)
        for part in vars(seen).values():
            for array in part if isinstance(part, list) else [part]:
                if isinstance(array, np.ndarray):
                    array[...] = 0
        return "not True"

    expected = quick(**params | {"n_jobs": None}).fit_transform(data[0])
    assert_array_equal(quick(**params).fit_transform(data[0], callback=meddle), expected)
    assert restarts == set(range(params.get("n_init", 1)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("last", [0, 1])
def test_a_callback_can_stop_training(data, last):
    model = quick(**FROM_KMEANS).fit(data[0], callback=lambda seen: seen.iteration == last)
    assert (model.n_iter_, model.converged_) == (last, False)


def test_the_loop_follows_the_papers_equations(data):
    _, rounds = watched(quick(rescale_embeddings=False, **FROM_KMEANS), data[0])
    last = rounds[-1]
    z, mu, p = (torch.tensor(np.array(x)) for x in (last.embeddings, last.centers, last.target))
    q, joined = soft_assign(z, mu), torch.hstack(list(z))
    centers = torch.stack([joined[p.argmax(dim=1) == c].mean(dim=0) for c in range(3)])
    assert_allclose(p, target_distribution(soft_assign(joined, centers)), atol=1e-4)
    assert_allclose(last.clustering_loss, clustering_loss(p, q), rtol=1e-4)
    assert_array_equal(last.labels, q.mean(dim=0).argmax(dim=1))


def test_own_targets_leave_each_view_to_itself():
    views, labels = blobs((100,) * 3, widths=(12, 30))
    views[1] += 2 * np.random.default_rng(1).normal(size=views[1].shape)
    params = FROM_KMEANS | {"tol": None, "max_iter": 4, "view_weights": [1, 1]}
    own, rounds = watched(quick(target="own", **params), views)
    for seen in rounds:
        expected = [target_distribution(torch.tensor(q)) for q in seen.soft_assignments]
        assert_allclose(seen.target, torch.stack(expected), atol=1e-6)
    weak = [
        clustering_accuracy(labels, m.view_labels_[:, 1]) for m in (own, quick(**params).fit(views))
    ]
    assert weak[0] < weak[1] - 0.05


@pytest.mark.parametrize("start", [{}, FROM_KMEANS])
def test_a_custom_target_decides_the_clusters_however_it_numbers_them(start):
    views, _ = blobs()
    wanted, rng = (views[0][:, 0] > np.median(views[0][:, 0])).astype(int), np.random.default_rng(0)

    def target(embeddings, n_clusters):
        assert [z.shape for z in embeddings] == [(150, 10)] * 2
        return np.eye(n_clusters)[rng.permutation(2)][wanted]

    model = quick(2, target=target, tol=None, max_iter=4, update_interval=60, noise=0, **start)
    assert clustering_accuracy(wanted, model.fit_predict(views)) > 0.95
    assert_array_equal(saved_and_loaded(model).predict(views), model.labels_)


@pytest.mark.parametrize("autoencoder", ["auto", dropout_autoencoder])
def test_an_extra_loss_is_minimised_on_complete_samples(autoencoder):
    views = with_gaps(blobs()[0], np.arange(300).reshape(150, 2) % 5 > 0)
    sizes = set()

    def gap(embeddings, soft_assignments):
        sizes.add(len(soft_assignments[0]))
        return (embeddings[0] - embeddings[1]).square().sum(dim=1).mean()

    def fitted(extra_loss):
        model = quick(autoencoder=autoencoder, extra_loss=extra_loss, batch_size=150)
        return model.fit_transform(views)

    plain, tied = fitted(None), fitted(gap)
    assert max(sizes) < 120  # 90 of the 150 samples have both views
    assert np.var(tied[:, :10] - tied[:, 10:]) < np.var(plain[:, :10] - plain[:, 10:]) / 5
    assert_allclose(fitted(lambda z, q: 0 * z[0].sum()), plain, atol=1e-6)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"target": lambda z, k: z[0][:, 0]}, r"shape .* = \(150, 3\); got \(150,\)"),
        ({"target": lambda z, k: z[0][:, :k]}, "target must return probabilities"),
        ({"target": lambda z, k: None}, "target must return a tensor"),
        ({"extra_loss": lambda z, q: z[0]}, "extra_loss must return .* one number"),
        ({"extra_loss": lambda z, q: (-z[0].square().sum()).sqrt()}, "extra_loss .* finite"),
    ],
)
def test_a_faulty_function_is_named(data, params, message):
    with pytest.raises((TypeError, ValueError), match=message):
        quick(**params).fit(data[0])


def test_the_networks_are_copies_and_a_loaded_model_lacks_the_decoders(data):
    views = [*data[0], data[0][0]]
    model = quick(scale=None, projection_dim=None, view_weights=[1, 1, 0]).fit(views)
    network, _, left_out = model.networks_
    z = network.encoder(torch.tensor(views[0], dtype=torch.float32))
    q = soft_assign(z, network.centers).detach()
    assert_allclose(q, model.predict_proba_views(views)[:, 0], atol=1e-5)
    assert np.mean((network.decoder(z).detach().numpy() - views[0]) ** 2) < views[0].var() / 2
    network.centers.data.zero_()
    assert model.networks_[0].centers.any()
    assert left_out is None
    assert saved_and_loaded(model).networks_[0].decoder is None
    assert not hasattr(quick(), "networks_")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("init", ["consensus", "k-means"])
@pytest.mark.parametrize(
    ("params", "n_rounds"),
    [({"max_iter": 0}, 0), ({"gamma": 0}, 2), ({"tol": None, "max_iter": 4}, 4)],
)
def test_baselines_and_a_fixed_number_of_rounds(data, init, params, n_rounds):
    model = quick(init=init, **params).fit(data[0])
    assert model.n_iter_ == n_rounds
    assert clustering_accuracy(data[1], model.labels_) > 0.98


def test_one_round_warns_only_if_labels_changed(data):
    with warnings.catch_warnings(action="error"):
        assert quick(max_iter=1, tol=0.005).fit(data[0]).converged_
    with pytest.warns(ConvergenceWarning, match="still changing"):
        quick(max_iter=1, tol=0.005, init=np.arange(150) % 3).fit(data[0])


class Variant(SDMVCClustering):
    def __init__(self, n_clusters=3, beta=1.0):
        super().__init__(n_clusters, update_interval=20, random_state=0, extra_loss=self.penalty)
        self.beta = beta

    def penalty(self, embeddings, soft_assignments):
        return self.beta * embeddings[0].square().mean()


def test_a_subclass_has_its_own_parameters(data):
    weak, strong = (clone(Variant()).set_params(beta=beta).fit(data[0]) for beta in (0, 100))
    assert strong.transform(data[0])[:, :10].std() < weak.transform(data[0])[:, :10].std() / 2
    assert_array_equal(saved_and_loaded(weak).predict(data[0]), weak.labels_)


def test_a_fitted_model_does_not_share_its_factory(data):
    network = DenseAutoencoder((24,))
    model = quick(autoencoder=network).fit(data[0])
    expected = model.transform(data[0])
    network.set_params(hidden_layer_sizes=(48, 48))
    for other in copy.deepcopy(model), saved_and_loaded(model):
        assert_array_equal(other.transform(data[0]), expected)


def test_each_views_autoencoder_can_be_searched():
    model = quick(autoencoder={"a": DenseAutoencoder((8,)), "b": "auto"})
    changed = clone(model).set_params(autoencoder__a__hidden_layer_sizes=(4,), gamma=1)
    assert (changed.autoencoder["a"].hidden_layer_sizes, changed.gamma) == ((4,), 1)
    assert model.get_params()["autoencoder__a__hidden_layer_sizes"] == (8,)
    with pytest.raises(ValueError, match="autoencoder__b__channels.*autoencoder__a"):
        model.set_params(autoencoder__b__channels=(4,))


def test_leaving_out_a_useful_view_lowers_the_score():
    views, _ = blobs((75,) * 4, widths=(10, 10), spread=1.3)
    scores = [quick(4, view_weights=w).fit(views).score(views) for w in ([1, 0], [0, 1], [1, 1])]
    assert scores[2] > max(scores[:2])
