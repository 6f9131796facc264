"""Speed and memory, each against a baseline timed in the same run. Run nothing beside it."""

import argparse
import os
import time
from functools import partial

import numpy as np
import torch
from harness import Log, load, timed, write_table
from large import memory_mapped
from plain import plain_step
from sklearn.base import clone
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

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
    [plain_ms] = milliseconds([lambda: list(map(plain, batches))], device)
    ours_ms, plain_ms = (long - short) / n_batches, plain_ms / n_batches
    return {"ms": ours_ms, "plain ms": plain_ms, "times faster": plain_ms / ours_ms}


def default_step(device, **params):
    factory = DenseAutoencoder((64, 64))  # a start from labels would get wider networks
    model = SDMVCClustering(10, autoencoder=factory, device=device, **params)
    return step_times("handwritten", model, factory, 100)


def published_dense_step(device):
    model = SDMVCClustering.from_paper(5, device=device, precision="auto")
    return step_times("bdgp", model, DenseAutoencoder((500, 500, 2000)), 15)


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


def usual_pipeline(views, k):
    parts = [StandardScaler().fit_transform(view.astype(np.float64)) for view in views]
    joined = np.hstack([PCA(min(30, x.shape[1]), random_state=0).fit_transform(x) for x in parts])
    options = {"affinity": "nearest_neighbors", "n_neighbors": 15, "eigen_solver": "lobpcg"}
    return SpectralClustering(k, random_state=0, **options).fit_predict(joined)


def default_fit(name, device):
    views, classes = load(name, 0)
    k, arrays = len(np.unique(classes)), list(views.values() if isinstance(views, dict) else views)
    model = SDMVCClustering(k, device=device, random_state=0)
    calls = [lambda: model.fit(views), lambda: usual_pipeline(arrays, k)]
    ours, usual = milliseconds(calls, torch.device(device), repeats=3) / 1000
    return {"seconds": ours, "baseline": usual, "rows": len(classes)}


def growth(small, large, device):
    """Time fits of Gaussian clusters in two shapes: (n_rows, n_clusters, the views' widths)."""
    rng, seconds = np.random.default_rng(0), []
    for n_rows, k, widths in small, large:
        labels = rng.permutation(n_rows) % k
        views = [rng.normal(rng.normal(0, 0.5, (k, width))[labels]) for width in widths]
        model = SDMVCClustering(k, device=device, random_state=0)
        seconds.append(timed(model.fit, views)[1])
    accuracy = clustering_accuracy(labels, model.labels_)
    return {"seconds": seconds[1], "baseline": seconds[0], "ACC": accuracy}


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


TIMED_SETS = ["abseq_bm", "multiome_pbmc", "motionsense", "scene15", "cora"]
STEPS = {
    "Default networks": default_step,
    "Published dense networks": published_dense_step,
    "Published convolutional networks": published_convolutional_step,
}
FITS = {name: partial(default_fit, name) for name in TIMED_SETS}
LARGE = {
    "100,000 rows": memory_mapped,
    "1,000,000 rows": partial(memory_mapped, n=1_000_000, rare=0.0003),
}
SHAPES_OF_GROWTH = {
    "100 views, against 20": ((3000, 10, [50] * 20), (3000, 10, [50] * 100)),
    "1,000 clusters, against 100": ((20_000, 100, (256, 192)), (20_000, 1000, (256, 192))),
}
GROWTH = {name: partial(growth, *shapes) for name, shapes in SHAPES_OF_GROWTH.items()}
CASES = {
    "cpu": FITS | LARGE | GROWTH | STEPS | {"predict": prediction},
    "cuda": {
        **STEPS,
        "Default networks as a graph": partial(default_step, cuda_optimizations=True),
        "default fit": against_the_cpu,
        "predict": prediction,
        **LARGE,
    },
}


def write_tables(log):
    def table(name, header, cases, cells):
        rows = [[case, *cells(row)] for case in cases for row in log.rows(case=case)]
        write_table(name, header, rows)

    def times(row):
        ours, theirs = row["seconds"], row["baseline"]
        return f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.1f}"

    table(
        "fits",
        ["Set", "Rows", "skmvc", "Usual pipeline", "Ratio"],
        FITS,
        lambda row: [f"{row['rows']:,}", *times(row)],
    )
    table(
        "large",
        ["Data", "skmvc", "MiniBatchKMeans", "Ratio", "Memory", "ACC", "Its ACC"],
        LARGE,
        lambda row: [
            *times(row),
            f"{row['GB']:.2f} GB",
            f"{row['ACC']:.3f}",
            f"{row['baseline ACC']:.3f}",
        ],
    )
    table(
        "growth",
        ["Data", "Larger", "Smaller", "Ratio", "ACC of the larger"],
        GROWTH,
        lambda row: [*times(row), f"{row['ACC']:.3f}"],
    )
    table(
        "steps",
        ["One step of", "skmvc", "Plain loop"],
        STEPS,
        lambda row: [f"{row['ms']:.1f} ms", f"{row['plain ms']:.1f} ms"],
    )
    table(
        "predict",
        ["Method", "One row", "Rows a second"],
        ["predict"],
        lambda row: [f"{row['ms for one row']:.1f} ms", f"{round(row['rows a second'], -3):,}"],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=CASES, default="cpu")
    parser.add_argument("--cases", nargs="*", help="by default, all")
    args = parser.parse_args()
    log, cases = Log(f"performance_{args.device}"), CASES[args.device]
    for case in cases if args.cases is None else args.cases:
        log.run(lambda case: cases[case](args.device), case=case)
    if args.device == "cpu":
        write_tables(log)


if __name__ == "__main__":
    main()
