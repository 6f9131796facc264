import contextlib
import pickle
import random
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from toy import blobs, dropout_autoencoder, images, quick

from skmvc import SDMVCClustering, Views
from skmvc._sdmvc.estimator import get_model
from skmvc._sdmvc.training import algorithm, trainer
from skmvc.autoencoders import ConvAutoencoder, DenseAutoencoder
from skmvc.metrics import clustering_accuracy


def test_methods_and_attributes_agree(model, data):
    views, labels = data
    q = model.predict_proba_views(views)
    assert clustering_accuracy(labels, model.labels_) == 1
    assert q.shape == (150, 2, 3)
    assert_array_equal(model.predict_proba(views).argmax(axis=1), model.labels_)
    assert_array_equal(model.predict(views), model.labels_)
    assert_array_equal(model.predict_views(views), q.argmax(axis=2))
    assert_array_equal(model.view_labels_, q.argmax(axis=2))
    embedded = model.transform_views(views)
    assert_array_equal(model.transform(views), np.hstack([embedded.view(0), embedded.view(1)]))
    distances = np.linalg.norm(model.transform(views)[:, None] - model.cluster_centers_, axis=2)
    assert_array_equal(distances.argmin(axis=1), model.labels_)
    assert model.aligned_rate_ == pytest.approx(np.mean(np.ptp(model.view_labels_, axis=1) == 0))
    assert (model.n_features_in_, model.view_names_) == (19, ["view0", "view1"])
    assert pd.DataFrame(model.history_)["iteration"].tolist() == [1, 2] == [1, model.n_iter_]


def test_the_published_recipe_clusters_and_keeps_cluster_numbers(data):
    short = {"pretrain_epochs": 20, "update_interval": 30, "kmeans_restarts": 3, "tol": 0}
    model = SDMVCClustering.from_paper(
        3, autoencoder=DenseAutoencoder((32,)), learning_rate=0.01, random_state=0, **short
    ).fit(data[0])
    assert clustering_accuracy(data[1], model.labels_) > 0.98
    assert np.mean(model.labels_ == model.init_labels_) > 0.95
    assert [record["phase"] for record in model.history_[19:21]] == ["pretraining", "fine-tuning"]


def test_the_published_networks():
    views, labels = blobs((4, 4))
    model = SDMVCClustering.from_paper(2, pretrain_epochs=1, update_interval=1, kmeans_restarts=1)
    model.set_params(max_iter=1, tol=None).fit([views[0], images(labels, (28, 28))])
    dense, conv = (
        [w.shape for w in m.weights.values() if w.ndim > 1] for m in get_model(model).views
    )
    assert dense == [(500, 12), (500, 500), (2000, 500), (10, 2000)]
    assert conv == [(32, 1, 5, 5), (64, 32, 5, 5), (128, 64, 3, 3), (10, 128 * 3 * 3)]


@pytest.mark.parametrize(
    ("factory", "bounds"),
    [
        (DenseAutoencoder((2000,)), [2000**-0.5, 10**-0.5]),
        (ConvAutoencoder(), [(6 / (1152 + 10)) ** 0.5] * 2),  # Glorot's, like its convolutions
    ],
)
def test_layers_around_the_embedding_start_as_the_authors_do(factory, bounds):
    networks = factory((28, 28), 10, torch.Generator().manual_seed(0))
    weights = [p.detach() for network in networks for p in network.parameters() if p.ndim == 2]
    reach = [float(weight.abs().max()) for weight in weights if 10 in weight.shape]
    assert reach == pytest.approx(bounds, rel=0.01)


@pytest.mark.parametrize("shape", [(28, 28), (7, 13), (3, 9, 6), (1, 1), (2, 33), (1, 16, 16)])
@pytest.mark.parametrize("factory", [ConvAutoencoder(), ConvAutoencoder((4, 4), (4, 2))])
def test_convolutions_restore_any_size(factory, shape):
    encoder, decoder = factory(shape, 5)
    z = encoder(torch.rand(2, *shape))
    assert (z.shape, decoder(z).shape) == ((2, 5), (2, *shape))


@pytest.mark.parametrize(
    "params",
    [{}, {"projection_dim": None}, {"autoencoder": ["auto", ConvAutoencoder((8,), (3,)), "auto"]}],
)
def test_images_mix_with_vectors(data, params):
    views, labels = data
    model = quick(**params).fit([views[0], images(labels, (9, 6)), images(labels, (3, 7, 7))])
    assert min(clustering_accuracy(labels, own) for own in model.view_labels_.T) > 0.95


def test_stop_rules(data):
    hard, _ = blobs(spread=3)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        capped = quick(max_iter=2, tol=0, update_interval=2).fit(hard)
    assert (capped.n_iter_, capped.converged_) == (2, False)
    aligned = quick(alignment_threshold=0.5, alignment_patience=1).fit(data[0])
    assert (aligned.n_iter_, aligned.converged_) == (1, True)


def test_given_labels_are_kept_and_may_be_partial(data):
    views, labels = data
    assert_array_equal(quick(init=labels).fit_predict(views), labels)
    few = np.where(np.arange(150) < 15, labels, -1)
    assert_array_equal(quick(init=few, max_samples=60).fit_predict(views), labels)
    assert_array_equal(quick(init=np.array(list("abc"))[labels]).fit_predict(views), labels)


CHANGES = {
    "n_clusters": 4,
    "autoencoder": DenseAutoencoder((16,)),
    "embedding_dim": 3,
    "scale": "unit",
    "projection_dim": 4,
    "init": "k-means",
    "init_weight": 0.9,
    "target": "own",
    "extra_loss": lambda z, q: z[0].square().mean(),
    "gamma": 0.2,
    "noise": 0.0,
    "pretrain_epochs": 1,
    "update_interval": 6,
    "max_iter": 1,
    "tol": 1,
    "alignment_threshold": 0.0,
    "alignment_patience": 1,
    "rescale_embeddings": True,
    "kmeans_restarts": 1,
    "batch_size": 16,
    "learning_rate": 0.01,
    "learning_rate_decay": 0.1,
    "max_samples": 50,
    "n_init": 12,
    "precision": "bfloat16",
    "random_state": 1,
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", CHANGES)
def test_every_parameter_has_an_effect(name):
    views, _ = blobs(spread=4)
    base = quick(update_interval=2, tol=0, max_iter=4)
    base.set_params(alignment_threshold=0.0 if name == "alignment_patience" else None)
    if name in (
        "kmeans_restarts",
        "n_init",
    ):  # the consensus is the same however often it is sought
        base.set_params(init="k-means")
    changed = clone(base).set_params(**{name: CHANGES[name]})
    assert not np.array_equal(base.fit_transform(views), changed.fit_transform(views))


@pytest.mark.parametrize("name", SDMVCClustering().get_params())
@pytest.mark.parametrize("value", ["nonsense", float("nan"), -2.5])
def test_every_parameter_is_validated(data, name, value):
    if name == "memory" and isinstance(value, str):  # any text names a folder
        value = [value]
    with pytest.raises(ValueError, match=name):
        quick().set_params(**{name: value}).fit(data[0])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_clusters": True}, "n_clusters"),
        ({"device": "cuda:99"}, "not available.*device='auto'"),
        ({"autoencoder": torch.nn.Linear(2, 2)}, "not a live module"),
        ({"autoencoder": ["auto"]}, "one entry for each"),
        ({"autoencoder": ConvAutoencoder()}, "'view0'.*needs images"),
        ({"autoencoder": DenseAutoencoder((0,))}, "hidden_layer_sizes"),
        ({"autoencoder": lambda *_: dropout_autoencoder((12,), 2)}, "'view0' must encode"),
        ({"init": [0, 1, 2]}, "one label for each"),
        ({"init": [0, 1] * 75}, "2 distinct labels"),
        ({"max_samples": 2}, "max_samples=2"),
        ({"views": [12, 7]}, "Leave views=None"),
        ({"learning_rate": 1e12}, "diverged in view 'view0'.*learning_rate"),
    ],
)
def test_bad_settings_name_the_fix(data, params, message):
    with pytest.raises(ValueError, match=message):
        quick(**params).fit(data[0])


@pytest.mark.parametrize("autoencoder", ["auto", dropout_autoencoder])
def test_fits_repeat_and_leave_global_state_alone(data, autoencoder):
    def state():
        generators = torch.get_rng_state(), np.random.get_state(), random.getstate()  # noqa: NPY002
        return generators[0].tolist(), joblib.hash(generators[1:]), torch.get_num_threads()

    first = quick(autoencoder=autoencoder).fit(data[0])
    torch.rand(1)
    before = state()
    assert_array_equal(clone(first).fit_transform(data[0]), first.transform(data[0]))
    quick(autoencoder=autoencoder, random_state=None, n_init=2).fit(data[0])
    assert state() == before
    assert clustering_accuracy(data[1], first.labels_) > 0.95


def test_fits_repeat_in_threads(model, data):
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(lambda _: quick().fit_transform(data[0]), range(2)):
            assert_allclose(result, model.transform(data[0]), atol=1e-4)


@contextlib.contextmanager
def default_float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("init", ["consensus", "k-means"])
@pytest.mark.parametrize(
    "mode",
    [
        torch.no_grad,
        torch.inference_mode,
        default_float64,
        lambda: torch.autocast("cpu"),
        lambda: torch.device("meta"),
    ],
)
def test_the_callers_torch_modes_change_nothing(data, mode, init):
    views = [data[0][0], images(data[1], (6, 6))]
    estimator = quick(init=init, pretrain_epochs=1, update_interval=3)
    estimator.set_params(scale="auto" if init == "consensus" else "unit", n_clusters=2)

    def results():
        model = clone(estimator).fit(views)
        return [model.transform(views), model.view_agreement(views), model.score(views)]

    with warnings.catch_warnings(action="ignore"), mode():
        inside = results()
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_equal(inside, results())


def test_pickles_hold_no_tensors(model, data, tmp_path):
    expected = model.predict_proba(data[0])
    pickled = pickle.dumps(model)
    assert b"torch" not in pickled
    assert_array_equal(pickle.loads(pickled).predict_proba(data[0]), expected)
    joblib.dump(model, tmp_path / "model")
    assert_array_equal(joblib.load(tmp_path / "model", "r").predict_proba(data[0]), expected)


def test_an_interrupted_fit_changes_nothing(model, data, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    fresh, fitted = quick(), pickle.loads(pickle.dumps(model))
    monkeypatch.setattr(algorithm, "assign", interrupt)
    for estimator in (fresh, fitted):
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(Views(data[0][:1]))
    assert vars(fresh) == vars(quick())
    with pytest.raises(NotFittedError):
        fresh.predict(data[0])
    assert_array_equal(fitted.predict(data[0]), model.labels_)


def test_a_full_gpu_names_the_remedy(data, monkeypatch):
    def exhaust(*args):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(trainer, "run_steps", exhaust)
    with pytest.raises(MemoryError, match="Lower batch_size"):
        quick().fit(data[0])


def test_progress_is_shown_only_when_asked(data, capsys):
    quick(pretrain_epochs=2).fit(data[0])
    assert capsys.readouterr() == ("", "")
    model = quick(pretrain_epochs=2, verbose=1).fit(data[0])
    shown = capsys.readouterr().err
    assert all(word in shown for word in ["pretraining", "fine-tuning", "loss=", "aligned="])
    assert (len(model.history_), model.converged_) == (4, True)
