"""Speed and memory, each against a baseline timed in the same run. Run nothing beside it."""

import argparse
import math
import os
import time
from functools import partial

import numpy as np
import peers
import torch
from harness import Log, load, timed, write_table
from large import memory_mapped, sparse_counts, wide_sparse
from plain import plain_step
from sklearn.base import clone
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from skmvc import SDMVCClustering
from skmvc.autoencoders import ConvAutoencoder, DenseAutoencoder
from skmvc.metrics import clustering_accuracy

SHAPES = {
    "handwritten": (2000, 10, [(216,), (76,), (64,), (6,), (240,), (47,)]),
    "bdgp": (2500, 5, [(1750,), (79,)]),
    "mnist_usps": (5000, 10, [(28, 28), (28, 28)]),
}


def data(name):
    """The real set if it is at hand, and otherwise blobs of its shape."""
    if "SKMVC_DATA" in os.environ:
        return load(name, 0)
    n, k, shapes = SHAPES[name]
    widths = [np.prod(shape) for shape in shapes]
    x, labels = make_blobs(n, sum(widths), centers=k, cluster_std=25, random_state=0)
    parts = np.split(x, np.cumsum(widths)[:-1], axis=1)
    return [part.reshape(n, *shape) for part, shape in zip(parts, shapes, strict=True)], labels


def milliseconds(functions, device, repeats=5):
    """The median time of each function, taking turns so that drift affects all alike."""

    def once(function):
        function()
        if device.type == "cuda":
            torch.cuda.synchronize()

    times = [[timed(once, function)[1] for function in functions] for _ in range(repeats + 1)]
    return 1000 * np.median(times[1:], axis=0)


def round_milliseconds(estimator, views, labels, n_batches):
    """The median time of a round that has this many batches, and the fitted model."""
    model = clone(estimator).set_params(init=labels, pretrain_epochs=0, tol=None, max_iter=6)
    ends = []
    model.set_params(update_interval=n_batches, view_weights=[1] * len(views))
    model.fit(views, callback=lambda _: ends.append(time.perf_counter()))
    return 1000 * np.median(np.diff(ends)[1:]), model


def step_times(name, estimator, factory, n_batches):
    """A step's time is what more batches add to a round, whose refresh takes as long as before."""
    views, labels = data(name)
    (short, model), (long, _) = (
        round_milliseconds(estimator, views, labels, length) for length in (1, n_batches + 1)
    )
    device, networks = torch.device(model.device), model.networks_
    shapes = [network.decoder(network.centers).shape[1:] for network in networks]
    inputs = [torch.rand(len(labels), *shape, device=device) for shape in shapes]
    n_clusters, width = networks[0].centers.shape
    target = torch.rand(len(labels), n_clusters, device=device).mul(8).softmax(dim=1)
    noise = 0.5 if model.noise == "auto" else model.noise  # only whether there is any matters
    plain = plain_step([factory] * len(views), inputs, target, width, noise, model.gamma)
    batches = torch.randint(len(labels), (n_batches, model.batch_size), device=device)
    a = torch.rand(2048, 2048, device=device)
    plain_ms, product_ms = milliseconds([lambda: list(map(plain, batches)), lambda: a @ a], device)
    ours_ms, plain_ms = (long - short) / n_batches, plain_ms / n_batches
    result = {"ms": ours_ms, "plain ms": plain_ms, "times faster": plain_ms / ours_ms}
    if inputs[0].ndim == 2:
        weights = [
            p for network in networks for n, p in network.named_parameters() if "weight" in n
        ]
        operations = 6 * model.batch_size * sum(weight.numel() for weight in weights)
        result["share of matrix-product rate"] = operations / ours_ms / (2 * 2048**3 / product_ms)
    return result


def default_step(device, **params):
    factory = DenseAutoencoder((64, 64))  # a start from labels would get wider networks
    model = SDMVCClustering(10, autoencoder=factory, device=device, **params)
    return step_times("handwritten", model, factory, 100)


def published_dense_step(device):
    model = SDMVCClustering.from_paper(5, device=device, precision="auto")
    return step_times("bdgp", model, DenseAutoencoder((500, 500, 2000)), 15)


def published_dense_fit(device):
    """A whole fit, against as many plain steps as it had batches."""
    views, _ = data("bdgp")
    model = SDMVCClustering.from_paper(5, device=device, precision="auto", random_state=0)
    seconds = timed(model.fit, views)[1]
    per_epoch = math.ceil(len(model.labels_) / model.batch_size)
    n_batches = model.pretrain_epochs * per_epoch + model.n_iter_ * model.update_interval
    step, ms = published_dense_step(device), 1000 * seconds / n_batches
    return {
        "seconds": seconds,
        "ms a batch": ms,
        "times faster": step["plain ms"] / ms,
        "times faster for the step alone": step["times faster"],
    }


def published_convolutional_step(device):
    model = SDMVCClustering.from_paper(10, device=device, precision="auto")
    return step_times("mnist_usps", model, ConvAutoencoder(), 20)


def prediction(device):
    views, _ = data("handwritten")
    model = SDMVCClustering(10, device=device, random_state=0).fit(views)
    one, many = [view[:1] for view in views], [np.tile(view, (25, 1)) for view in views]
    [single] = milliseconds([lambda: model.predict(one)], torch.device(device), 100)
    [bulk] = milliseconds([lambda: model.predict(many)], torch.device(device), 3)
    return {"ms for one row": single, "rows a second": round(50_000_000 / bulk)}


def estimator_checks(device):
    return {"seconds": timed(check_estimator, SDMVCClustering(device=device))[1]}


def usual_pipeline(views, k):
    parts = [StandardScaler().fit_transform(view.astype(np.float64)) for view in views]
    joined = np.hstack([PCA(min(30, x.shape[1]), random_state=0).fit_transform(x) for x in parts])
    options = {"affinity": "nearest_neighbors", "n_neighbors": 15, "eigen_solver": "lobpcg"}
    return SpectralClustering(k, random_state=0, **options).fit_predict(joined)


def wnn_pipeline(views):
    return peers.leiden(peers.wnn_graph(views), None, 0)


def time_to_an_answer(name, device):
    views, classes = load(name, 0)
    k, arrays = len(np.unique(classes)), list(views.values() if isinstance(views, dict) else views)
    model = SDMVCClustering(k, device=device, random_state=0)
    calls = [lambda: model.fit(views), lambda: usual_pipeline(arrays, k)]
    ours, usual = milliseconds(calls, torch.device(device), repeats=1) / 1000
    result = {"seconds": ours, "usual pipeline's seconds": usual, "times its time": ours / usual}
    if name in peers.WNN_SETS and peers.installed("WNN"):
        [wnn] = milliseconds([lambda: wnn_pipeline(views)], torch.device(device), repeats=1) / 1000
        result |= {"WNN's seconds": wnn, "times faster than WNN": wnn / ours}
    return result


def against_the_cpu(device):
    views, labels = data("handwritten")
    result = {}
    for name, where, optimized in [
        ("CPU", "cpu", False),
        ("GPU", device, False),
        ("graph", device, True),
    ]:
        model = SDMVCClustering(10, device=where, cuda_optimizations=optimized, random_state=0)
        found, result[f"{name} seconds"] = timed(model.fit_predict, views)
        result[f"{name} ACC"] = clustering_accuracy(labels, found)
    return result


MILLION = partial(memory_mapped, n=1_000_000, rare=0.0003)
TIMED_SETS = ["abseq_bm", "multiome_pbmc", "motionsense", "scene15", "cora"]
CASES = {
    "default step": default_step,
    "published dense step": published_dense_step,
    "published convolutional step": published_convolutional_step,
    "predict": prediction,
    "270 by 95,000 sparse": wide_sparse,
    "100,000 rows": memory_mapped,
    "1,000,000 rows": MILLION,
}
ONLY_ON = {
    "cpu": {
        **{name: partial(time_to_an_answer, name) for name in TIMED_SETS},
        "1,000,000 rows, curved": partial(MILLION, curved=True),
        "1,000,000 rows, automatic K": partial(MILLION, auto=True),
        "1,000,000 sparse rows, 10 batches": sparse_counts,
        "100,000 sparse rows, 10 batches": partial(sparse_counts, n=100_000, rare=0.005),
        "100,000 rows, 20 views": lambda device: memory_mapped(device, widths=(512, 384) * 10),
        "100,000 rows, 200 clusters": lambda device: memory_mapped(device, k=200),
        "100,000 rows, 8,960 features": lambda device: memory_mapped(device, widths=(5120, 3840)),
        "published dense fit": published_dense_fit,
        "check_estimator": estimator_checks,
    },
    "cuda": {
        "default step as a graph": lambda device: default_step(device, cuda_optimizations=True),
        "default fit": against_the_cpu,
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=ONLY_ON, default="cpu")
    parser.add_argument("--cases", nargs="*", help="by default, all")
    args = parser.parse_args()
    device = args.device
    log, cases = Log(f"performance_{device}"), CASES | ONLY_ON[device]
    for case in args.cases or cases:
        log.run(lambda case: cases[case](device), case=case)
    tabulate(device)


def tabulate(device):
    name = f"performance_{device}"
    rows = [
        [row["case"], measure, _text(value)]
        for row in Log(name).rows()
        for measure, value in row.items()
        if measure != "case"
    ]
    write_table(name, ["Case", "Measure", "Value"], rows)


def _text(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    main()
