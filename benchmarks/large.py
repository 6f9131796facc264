"""Simulated data too large or wide to hold densely, fitted in a process whose memory is watched."""

import multiprocessing
import re
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from harness import timed
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans

from skmvc import SDMVCClustering, Views
from skmvc.metrics import clustering_accuracy

CHUNK = 5000
LATENT = 16


def fit_and_watch(source, k, device, batch=None):
    """Fit in this process, which is fresh, while sampling the memory that it owns."""
    views, peak = [_mapped(view) for view in source], [0]

    def watch():
        while True:
            owned = re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())
            peak[0] = max(peak[0], int(owned[1]))
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    model = SDMVCClustering(k, device=device, random_state=0)
    return *timed(model.fit_predict, Views(views, batch=batch)), peak[0] * 1024 / 1e9


def in_fresh_process(*args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(fit_and_watch, *args).result()


def memory_mapped(device, n=100_000, widths=(512, 384), k=20, rare=0.005, curved=False, auto=False):
    """Gaussian clusters, the first with a share ``rare`` of the rows (or fewer).

    If ``curved``, each view is a random two-layer network's image of one 16-dimensional mixture.
    """
    rng = np.random.default_rng(0)
    labels = _labels(n, k, rare, rng)
    latent = rng.standard_normal((k, LATENT))[labels] * 1.5 + rng.standard_normal((n, LATENT))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{v}.npy") for v in range(len(widths))]
        for path, width in zip(paths, widths, strict=True):
            centers = rng.standard_normal((k, width), dtype=np.float32) / 2
            first, second = (
                rng.standard_normal((LATENT, 64)) / 4,
                rng.standard_normal((64, width)) / 8,
            )
            view = np.lib.format.open_memmap(path, "w+", np.float32, (n, width))
            for rows in _chunks(n):
                means = np.tanh(latent[rows] @ first) @ second if curved else centers[labels[rows]]
                view[rows] = means + rng.standard_normal(means.shape, np.float32)
            view.flush()
        result = _measured(labels, *in_fresh_process(paths, "auto" if auto else k, device))
        joined = np.hstack([np.load(path, mmap_mode="r") for path in paths])
    theirs, baseline = timed(MiniBatchKMeans(k, random_state=0).fit_predict, joined)
    return result | {
        "MiniBatchKMeans seconds": baseline,
        "MiniBatchKMeans ACC": clustering_accuracy(labels, theirs),
        "times its time": result["seconds"] / baseline,
    }


def sparse_counts(device, n=1_000_000, width=2000, depth=600, k=20, n_batches=10, rare=0.0003):
    """One view of Poisson counts of varying depth, with an effect of the batch on every feature."""
    rng = np.random.default_rng(0)
    labels, batch = _labels(n, k, rare, rng), np.arange(n) // CHUNK % n_batches
    profiles = rng.lognormal(0, 2, width) * rng.lognormal(0, 0.7, (k, width))
    effects, blocks = rng.lognormal(0, 0.4, (n_batches, width)), []
    for rows in _chunks(n):
        rates = profiles * effects[batch[rows][0]]
        ladder = np.cumsum(rates / rates.sum(axis=1, keepdims=True))  # a unit for each cluster
        totals = rng.poisson(depth * rng.lognormal(0, 0.4, len(labels[rows])))
        cells = np.repeat(np.arange(len(totals)), totals)
        draws = np.searchsorted(ladder, labels[rows][cells] + rng.random(len(cells))) % width
        ones = np.ones(len(cells), dtype=np.float32)
        blocks.append(sparse.csr_array((ones, (cells, draws)), (len(totals), width)))
    counts = sparse.vstack(blocks, format="csr")
    with tempfile.TemporaryDirectory() as folder:
        for part in ("data", "indices", "indptr"):
            np.save(Path(folder, f"{part}.npy"), getattr(counts, part))
        found = in_fresh_process([(Path(folder), counts.shape)], k, device, batch)
    return _measured(labels, *found) | {"million stored values": counts.nnz / 1e6}


def wide_sparse(device):
    rng = np.random.default_rng(0)
    labels = np.arange(270) % 5
    rates = 2000 * rng.dirichlet(np.full(95_000, 0.02), size=5)
    view = sparse.vstack([sparse.csr_array(rng.poisson(rates[[label]])) for label in labels])
    found, seconds, memory = in_fresh_process([view], 5, device)
    return {"seconds": seconds, "GB": memory, "ACC": clustering_accuracy(labels, found)}


def _labels(n, k, rare, rng):
    small = min(rare, 1 / k)
    return rng.choice(k, n, p=[small, *[(1 - small) / (k - 1)] * (k - 1)])


def _chunks(n):
    return (slice(start, start + CHUNK) for start in range(0, n, CHUNK))


def _mapped(view):
    if isinstance(view, tuple):
        folder, shape = view
        parts = (_mapped(folder / f"{part}.npy") for part in ("data", "indices", "indptr"))
        return sparse.csr_array(tuple(parts), shape)
    return np.load(view, mmap_mode="r") if isinstance(view, Path) else view


def _measured(labels, found, seconds, memory):
    rare, cluster = labels == 0, found == np.bincount(found[labels == 0]).argmax()
    return {
        "seconds": seconds,
        "GB": memory,
        "clusters found": len(np.unique(found)),
        "ACC": clustering_accuracy(labels, found),
        "overlap with the rare cluster": np.sum(rare & cluster) / np.sum(rare | cluster),
    }
