"""Every way to fit and predict, on a pretend GPU, through the public API."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from pretend_gpu import DeviceFault, pretend_gpu
from scipy import sparse
from torch import nn
from toy import blobs, counts, dropout_autoencoder, images, quick, with_gaps

from skmvc import SDMVCClustering, Views, load, save
from skmvc.autoencoders import ConvAutoencoder, DenseAutoencoder
from skmvc.inspection import cluster_stability
from skmvc.metrics import clustering_accuracy

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

VIEWS, LABELS = blobs((30, 30, 30))
GAPS = with_gaps(VIEWS, np.arange(180).reshape(90, 2) % 7 > 0)
PICTURES = [VIEWS[0], images(LABELS, (9, 9))]
NOISE = np.random.default_rng(1).normal(size=(90, 5))
BATCH = np.arange(90) % 2
TABLE = pd.DataFrame({"site": np.array(list("abc"))[LABELS], "age": VIEWS[1][:, 0]})
UNEQUAL = [DenseAutoencoder((16,)), DenseAutoencoder((8,))]  # so that they cannot be stacked
FROM_KMEANS = {"init": "k-means", "pretrain_epochs": 3}
CASES = {
    "default": (VIEWS, {}),
    "several rounds": (VIEWS, {"tol": 0, "max_iter": 3, "rescale_embeddings": True}),
    "one view": (VIEWS[0], {}),
    "a view of noise": ([*VIEWS, NOISE], {}),
    "k-means start": (GAPS, FROM_KMEANS),
    "start from labels": (VIEWS, {"init": np.where(np.arange(90) % 2, LABELS, -1)}),
    "missing views": (GAPS, {}),
    "autograd": (GAPS, {"autoencoder": UNEQUAL}),
    "images": (PICTURES, {}),
    "convolutions": (PICTURES, {"autoencoder": ["auto", ConvAutoencoder((4,), (3,))]}),
    "custom network": (VIEWS, {"autoencoder": dropout_autoencoder}),
    "sparse, unprojected": ([VIEWS[0], sparse.csr_array(counts(LABELS))], {"projection_dim": None}),
    "subsample": (VIEWS, {"max_samples": 60}),
    "own targets": (GAPS, FROM_KMEANS | {"target": "own"}),
    "custom target": (GAPS, {"target": lambda z, k: z[0][:, :k].softmax(dim=1).cpu().numpy()}),
    "extra loss": (GAPS, {"extra_loss": lambda z, q: (q[0] - q[1]).square().mean()}),
    "no clustering loss": (GAPS, {"gamma": 0}),
    "callback": (GAPS, {"callback": repr, "target": "own"}),
    "unscaled": ([view * 100 for view in VIEWS], {"scale": None, "projection_dim": None}),
    "restarts": (VIEWS, {"n_init": 2}),
    "automatic": (GAPS, {"n_clusters": "auto"}),
    "known labels": (VIEWS, {"known_labels": np.where(np.arange(90) < 9, LABELS, -1)}),
    "view weights": ([*GAPS, NOISE], {"view_weights": [3, 1, 0]}),
    "batches": (Views([view + BATCH[:, None] for view in VIEWS], batch=BATCH), {}),
    "table": ([VIEWS[0], TABLE], {}),
    "scouting": (blobs((80, 80, 40))[0], {"max_samples": 150}),
}
# Found by name, so that a new method is covered as soon as it exists.
METHODS = [
    name
    for name in dir(SDMVCClustering)
    if name.startswith(("predict", "transform", "score", "view_agreement"))
]


def estimator(device, **params):
    return quick(device=device, **{"update_interval": 10, "precision": "float32"} | params)


def fitted(device, X, known_labels=None, callback=None, **params):
    return estimator(device, **params).fit(X, known_labels=known_labels, callback=callback)


def results(model, X):
    found = {name: getattr(model, name)(X) for name in METHODS}
    found["labels_at"] = model.labels_at(model.n_clusters_ + 1, X)
    embedded = found["transform_views"]
    return found | {"transform_views": [embedded.view(name) for name in embedded.names]}


def assert_same_results(found, expected):
    for name in expected:
        assert_allclose(found[name], expected[name], atol=1e-4, err_msg=name)


@pytest.mark.parametrize("case", CASES)
def test_the_gpu_gives_the_cpus_results(case):
    X, params = CASES[case]
    cpu = fitted("cpu", X, **params)
    with pretend_gpu() as fitting:
        gpu = fitted("cuda", X, **params)
    with pretend_gpu() as predicting:
        found = results(gpu, X)
    assert "_fused_adam_" in fitting.calls
    assert predicting.calls
    assert_array_equal(gpu.labels_, cpu.labels_)
    assert_same_results(found, results(cpu, X))


def test_the_published_recipe():
    short = {"pretrain_epochs": 1, "update_interval": 1, "max_iter": 2, "kmeans_restarts": 1}
    X = [view[:30] for view in PICTURES]
    model = SDMVCClustering.from_paper(3, random_state=0, **short)
    expected = results(model.set_params(device="cpu").fit(X), X)
    with pretend_gpu() as gpu:
        assert_same_results(results(model.set_params(device="auto").fit(X), X), expected)
    assert {"conv2d", "_fused_adam_"} <= gpu.calls


@pytest.mark.parametrize(
    "params", [{}, {"cuda_optimizations": True}, {"precision": "bfloat16"}], ids=str
)
def test_streaming_to_a_full_gpu(params):
    expected = estimator("cpu", update_interval=20).fit_predict(GAPS)
    with pretend_gpu(free_memory=0):
        labels = estimator("cuda", update_interval=20, **params).fit_predict(GAPS)
    assert_array_equal(labels, expected)
    assert clustering_accuracy(LABELS, labels) == 1


@pytest.mark.parametrize("factory", ["auto", dropout_autoencoder])
def test_a_saved_model_predicts_with_and_without_the_gpu(factory):
    file = io.BytesIO()
    with pretend_gpu():
        model = estimator("cuda", autoencoder=factory).fit(VIEWS)
        expected = results(model, VIEWS)
        save(model, file)
        loaded = load(io.BytesIO(file.getvalue()), autoencoder=factory)
        assert_same_results(results(loaded, VIEWS), expected)
        pickled = pickle.dumps(model)
    for other in load(io.BytesIO(file.getvalue()), autoencoder=factory), pickle.loads(pickled):
        assert_same_results(results(other, VIEWS), expected)


class Faulty(nn.Linear):
    def forward(self, x):
        return super().forward(self.fault(x))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: x + torch.zeros(x.shape), "both cuda and cpu"),
        (lambda x: x.cpu(), "both cuda and cpu"),
        (lambda x: x * torch.ones(len(x))[torch.arange(len(x), device=x.device), None], "both"),
        (lambda x: x * float(x.detach()[0].numpy()[0]), "numpy"),
        (lambda x: x * float(np.asarray(x.detach())[0, 0]), "numpy"),
        (lambda x: torch.empty_like(x).normal_(generator=torch.Generator()), "cpu generator"),
        (lambda x: x.cumsum(dim=1), "not deterministic"),
    ],
)
def test_a_fault_planted_in_a_network_is_caught(monkeypatch, fault, message):
    monkeypatch.setattr(Faulty, "fault", staticmethod(fault), raising=False)
    model = estimator("cpu", autoencoder=lambda s, d: (Faulty(*s, d), nn.Linear(d, *s)))
    model.set_params(init=LABELS, update_interval=1).fit(VIEWS)  # harmless on the CPU
    with pretend_gpu(), pytest.raises(DeviceFault, match=message):
        model.set_params(device="cuda").fit(VIEWS)


def forgetting_the_device(function):
    return lambda *args, device=None, **kwargs: function(*args, **kwargs)


@pytest.mark.parametrize(
    ("owner", "name", "spoil"),
    [
        (torch, "arange", forgetting_the_device),
        (torch, "as_tensor", forgetting_the_device),
        (torch, "Generator", lambda kind: lambda device=None: kind()),
        (torch.Tensor, "cpu", lambda _: lambda tensor: tensor),
        (nn.Module, "to", lambda _: lambda module, *args, **kwargs: module),
    ],
)
def test_a_fault_planted_in_the_fit_is_caught(owner, name, spoil):
    """As if skmvc had left out a ``device=``, a ``.cpu()`` or a ``.to(device)``."""
    with pretend_gpu(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, spoil(getattr(owner, name)))
        with pytest.raises(DeviceFault):
            estimator("cuda").fit(VIEWS)


def test_auto_trains_on_the_gpu_and_predicts_without_it(monkeypatch):
    with pretend_gpu():
        model = estimator("auto").fit(VIEWS)
    assert (model.device_, estimator("cpu").fit(VIEWS).device_) == ("cuda:0", "cpu")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: pytest.fail("CUDA was asked"))
    assert_array_equal(model.predict(VIEWS), model.labels_)


def test_a_model_from_a_gpu_can_be_edited_and_checked_without_one():
    with pretend_gpu():
        model = estimator("cuda").fit(VIEWS)
    split = np.where(np.arange(90) % 2 * (LABELS == 0), 3, LABELS)
    edited = model.with_labels(VIEWS, split)
    assert (edited.n_clusters_, edited.device, edited.device_) == (4, "cuda", "cpu")
    assert cluster_stability(model, VIEWS, n_resamples=1).clusters.min() > 0.9


def test_float32_convolutions_do_not_run_in_tf32():
    seen, convolutions = [], torch.backends.cudnn.conv
    before = convolutions.fp32_precision
    with pretend_gpu():
        fitted("cuda", VIEWS, callback=lambda _: seen.append(convolutions.fp32_precision))
    assert (set(seen), convolutions.fp32_precision) == ({"ieee"}, before)
