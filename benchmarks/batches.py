"""What naming the batches gains or loses."""

import importlib.util
import warnings
from functools import lru_cache

import numpy as np
import pandas as pd
from harness import Log, sample, scores, spread, write_table
from sklearn.cluster import KMeans

from skmvc import SDMVCClustering, Views

LOG = Log("batches")
SETS = [
    *["abseq_bm", "baron_species", "cellbench_lines", "cytof_multicenter", "hipc_tcells"],
    *["jurkat_293t", "kang_ifnb", "motionsense", "patchseq_m1", "stemcells_4studies"],
]
SEEDS = range(2)
FITS = ["without", "with batch"]
CORRECTIONS = ["none", "harmonypy", "skmvc"]  # k-means compares these, on the same components
PEER_ROWS = 10_000


@lru_cache(2)
def fitted(data, seed, named):
    """The classes, the fit's labels, and the embedding and batches of the first rows."""
    given = sample(data, seed)
    X = Views(given.views, batch=given.batch if named else None)
    with warnings.catch_warnings(action="ignore"):
        model = SDMVCClustering(len(np.unique(given.classes)), random_state=seed).fit(X)
        x = model.embed(X[:PEER_ROWS])
    return given.classes, model.labels_, x, given.batch[:PEER_ROWS]


def measure(data, method, seed):
    classes, labels, x, batch = fitted(data, seed, named=method in ("with batch", "skmvc"))
    if method in FITS:
        return scores(classes, labels)
    if method == "harmonypy":
        x = harmonized(x, batch, seed)
    kmeans = KMeans(len(np.unique(classes)), n_init=10, random_state=seed)
    return scores(classes[: len(x)], kmeans.fit_predict(x))


def harmonized(x, batch, seed):
    from harmonypy import run_harmony

    frame = pd.DataFrame({"batch": batch.astype(str)})
    return np.asarray(run_harmony(x, frame, "batch", random_state=seed, verbose=False).Z_corr)


def main():
    methods = [m for m in FITS + CORRECTIONS if m != "harmonypy" or importlib.util.find_spec(m)]
    for seed in SEEDS:
        for data in SETS:
            for method in methods:
                LOG.run(measure, data=data, method=method, seed=seed)

    ari = [[LOG.values("ari", data=data, method=m) for m in FITS + CORRECTIONS] for data in SETS]
    rows = [[data, *(spread(v, 2) for v in own)] for data, own in zip(SETS, ari, strict=True)]
    means = (np.mean(column, axis=0) if all(column) else [] for column in zip(*ari, strict=True))
    rows.append(["Mean", *(spread(list(by_seed)) for by_seed in means)])
    header = ["Data", "Without batch", "With batch", *(f"k-means: {c}" for c in CORRECTIONS)]
    write_table("batches", header, rows)


if __name__ == "__main__":
    main()
