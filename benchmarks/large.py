"""Simulated data in memory maps, fitted in a fresh process whose memory is watched."""

import multiprocessing
import re
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from harness import timed
from sklearn.cluster import MiniBatchKMeans
from sklearn.utils import gen_batches

from skmvc import SDMVCClustering
from skmvc.metrics import clustering_accuracy

WIDTHS, N_CLUSTERS = (512, 384), 20


def fit_and_watch(paths, device):
    """Fit while sampling the memory that the process owns, which leaves out the mapped files."""
    views, peak = [np.load(path, mmap_mode="r") for path in paths], [0]

    def watch():
        while True:
            owned = re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())
            peak[0] = max(peak[0], int(owned[1]))
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    model = SDMVCClustering(N_CLUSTERS, device=device, random_state=0)
    labels, seconds = timed(model.fit_predict, views)
    return labels, seconds, peak[0] * 1024 / 1e9


def memory_mapped(device, n=100_000, rare=0.005):
    """Fit Gaussian clusters, of which the first has the share ``rare`` of the rows."""
    rng, n_others = np.random.default_rng(0), N_CLUSTERS - 1
    labels = rng.choice(N_CLUSTERS, n, p=[rare, *[(1 - rare) / n_others] * n_others])
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{v}.npy") for v in range(len(WIDTHS))]
        for path, width in zip(paths, WIDTHS, strict=True):
            centers = rng.standard_normal((N_CLUSTERS, width), dtype=np.float32) / 2
            view = np.lib.format.open_memmap(path, "w+", np.float32, (n, width))
            for rows in gen_batches(n, 5000):
                means = centers[labels[rows]]
                view[rows] = means + rng.standard_normal(means.shape, np.float32)
            view.flush()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            found, seconds, memory = pool.submit(fit_and_watch, paths, device).result()
        joined = np.hstack([np.load(path, mmap_mode="r") for path in paths])
    theirs, baseline = timed(MiniBatchKMeans(N_CLUSTERS, random_state=0).fit_predict, joined)
    is_rare, is_in_its_cluster = labels == 0, found == np.bincount(found[labels == 0]).argmax()
    return {
        "seconds": seconds,
        "baseline": baseline,
        "GB": memory,
        "ACC": clustering_accuracy(labels, found),
        "baseline ACC": clustering_accuracy(labels, theirs),
        "rare overlap": np.sum(is_rare & is_in_its_cluster) / np.sum(is_rare | is_in_its_cluster),
    }
