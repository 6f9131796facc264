"""Speed and memory, each against a baseline timed in the same run. Run nothing beside it."""

import argparse
import multiprocessing
import os
import re
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from harness import Log, load, timed, write_table
from plain import plain_step
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import check_estimator

from skmvc import SDMVCClustering, Views
from skmvc._data import unwrap
from skmvc._model.problem import prepare
from skmvc._neural import ViewNetwork, centers_shape
from skmvc._neural.step import run_steps
from skmvc._neural.training import make_step
from skmvc._settings import Settings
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


def step_times(name, estimator, n_batches):
    views, rng = Views(data(name)[0]), np.random.default_rng(0)
    settings = Settings.resolve(estimator.get_params(), len(views), views.names)
    device, shape = settings.device, centers_shape(estimator.n_clusters, settings.embedding_dim)
    problem = prepare(unwrap(views), estimator.n_clusters, settings, rng)
    networks = [ViewNetwork("", p.factory, p.scaler.shape, shape, None) for p in problem.plans]
    for network in networks:
        network.to(device).centers.data.normal_()
    target = torch.rand(len(views), shape[0], device=device).mul(8).softmax(dim=1)
    ours = make_step(networks, problem.data, target, settings, rng)
    factories, inputs = [network.factory for network in networks], problem.data.resident
    plain = plain_step(factories, inputs, target, shape[1], settings.noise, settings.gamma)
    batches = problem.data.batches(n_batches, settings.batch_size, rng)
    a = torch.rand(2048, 2048, device=device)
    calls = [lambda: run_steps(ours, batches), lambda: list(map(plain, batches)), lambda: a @ a]
    ours_ms, plain_ms, product_ms = milliseconds(calls, device) / [n_batches, n_batches, 1]
    result = {"ms": ours_ms, "plain ms": plain_ms, "times faster": plain_ms / ours_ms}
    if inputs[0].ndim == 2:
        weights = [
            p for network in networks for n, p in network.named_parameters() if "weight" in n
        ]
        operations = 6 * settings.batch_size * sum(weight.numel() for weight in weights)
        result["share of matrix-product rate"] = operations / ours_ms / (2 * 2048**3 / product_ms)
    return result


def default_step(device, **params):
    return step_times("handwritten", SDMVCClustering(10, device=device, **params), 100)


def published_dense_step(device):
    return step_times("bdgp", SDMVCClustering.from_paper(5, device=device, precision="auto"), 15)


def published_convolutional_step(device):
    return step_times(
        "mnist_usps", SDMVCClustering.from_paper(10, device=device, precision="auto"), 6
    )


def prediction(device):
    views, _ = data("handwritten")
    model = SDMVCClustering(10, device=device, random_state=0).fit(views)
    one, many = [view[:1] for view in views], [np.tile(view, (25, 1)) for view in views]
    [single] = milliseconds([lambda: model.predict(one)], torch.device(device), 100)
    [bulk] = milliseconds([lambda: model.predict(many)], torch.device(device), 3)
    return {"ms for one row": single, "rows a second": round(50_000_000 / bulk)}


def estimator_checks(device):
    return {"seconds": timed(check_estimator, SDMVCClustering(device=device))[1]}


def fit_and_watch(source, k, device):
    """Fit in this process, which is fresh, while sampling the memory that it owns."""
    views = [np.load(v, mmap_mode="r") if isinstance(v, Path) else v for v in source]
    peak = [0]

    def watch():
        while True:
            owned = re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())
            peak[0] = max(peak[0], int(owned[1]))
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    model = SDMVCClustering(k, device=device, random_state=0)
    return *timed(model.fit_predict, Views(views)), peak[0] * 1024 / 1e9


def in_fresh_process(*args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(fit_and_watch, *args).result()


def memory_mapped(device, n=100_000, widths=(512, 384), k=20):
    """Well-separated Gaussian clusters, the first with only 0.5% of the rows (or fewer)."""
    rng = np.random.default_rng(0)
    small = min(0.005, 1 / k)
    labels = rng.choice(k, n, p=[small, *[(1 - small) / (k - 1)] * (k - 1)])
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{v}.npy") for v in range(len(widths))]
        for path, width in zip(paths, widths, strict=True):
            centers = rng.standard_normal((k, width), dtype=np.float32) / 2
            view = np.lib.format.open_memmap(path, "w+", np.float32, (n, width))
            for start in range(0, n, 5000):
                means = centers[labels[start : start + 5000]]
                view[start : start + 5000] = means + rng.standard_normal(means.shape, np.float32)
            view.flush()
        found, seconds, memory = in_fresh_process(paths, k, device)
        joined = np.hstack([np.load(path, mmap_mode="r") for path in paths])
    theirs, baseline = timed(MiniBatchKMeans(k, random_state=0).fit_predict, joined)
    rare, cluster = labels == 0, found == np.bincount(found[labels == 0]).argmax()
    return {
        "seconds": seconds,
        "GB": memory,
        "ACC": clustering_accuracy(labels, found),
        "overlap with the rare cluster": np.sum(rare & cluster) / np.sum(rare | cluster),
        "MiniBatchKMeans seconds": baseline,
        "MiniBatchKMeans ACC": clustering_accuracy(labels, theirs),
        "times its time": seconds / baseline,
    }


def wide_sparse(device):
    rng = np.random.default_rng(0)
    labels = np.arange(270) % 5
    rates = 2000 * rng.dirichlet(np.full(95_000, 0.02), size=5)
    view = sparse.vstack([sparse.csr_array(rng.poisson(rates[[label]])) for label in labels])
    found, seconds, memory = in_fresh_process([view], 5, device)
    return {"seconds": seconds, "GB": memory, "ACC": clustering_accuracy(labels, found)}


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


CASES = {
    "default step": default_step,
    "published dense step": published_dense_step,
    "published convolutional step": published_convolutional_step,
    "predict": prediction,
    "270 by 95,000 sparse": wide_sparse,
    "100,000 rows": memory_mapped,
    "1,000,000 rows": lambda device: memory_mapped(device, n=1_000_000),
}
ONLY_ON = {
    "cpu": {
        "100,000 rows, 20 views": lambda device: memory_mapped(device, widths=(512, 384) * 10),
        "100,000 rows, 200 clusters": lambda device: memory_mapped(device, k=200),
        "100,000 rows, 8,960 features": lambda device: memory_mapped(device, widths=(5120, 3840)),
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
    device = parser.parse_args().device
    log, cases = Log(f"performance_{device}"), CASES | ONLY_ON[device]
    for case in cases:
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
