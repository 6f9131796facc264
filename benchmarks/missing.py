"""Accuracy when a share of the samples each lack one random view."""

import numpy as np
import peers
from harness import HEADLINE, Log, data_folder, load, scores, spread, write_table
from preparation import prepare

from skmvc import SDMVCClustering
from skmvc.datasets import load_mat

LOG = Log("missing")
METHODS = ["skmvc", "k-means", "NEMO"]
CASES = [*((data, rate) for data in HEADLINE for rate in (0.5, 0.9)), ("Data_3Sources", None)]
TOO_LARGE_FOR_NEMO = ["mnist_usps", "fashion_mv"]


def incomplete(data, rate, seed):
    if rate is None:
        views, classes = load_mat(data_folder() / "files" / f"{data}.mat")
        return [np.nan_to_num(views.view(name)) for name in views.names], views.mask, classes
    views, classes = load(data, seed)
    rng, n = np.random.default_rng([seed, 1]), len(classes)
    lacks = np.where(rng.permutation(n) < rate * n, rng.integers(len(views), size=n), -1)
    return views, lacks[:, None] != np.arange(len(views)), classes


def blank(view, present, prepare=np.asarray):
    known = prepare(view[present])
    filled = np.full((len(view), *known.shape[1:]), np.nan)
    filled[present] = known
    return filled


def measure(data, rate, method, seed):
    views, mask, classes = incomplete(data, rate, seed)
    k, pairs = len(np.unique(classes)), list(zip(views, mask.T, strict=True))
    if method == "skmvc":
        found = SDMVCClustering(k, random_state=seed).fit_predict([blank(*p) for p in pairs])
    else:
        found = peers.cluster(method, [blank(*p, prepare) for p in pairs], k, seed)
    return scores(classes, found)


def main():
    for method in filter(peers.installed, METHODS):
        for data, rate in sorted(CASES, key=lambda case: case[1] != 0.5):
            for seed in range(0 if method == "NEMO" and data in TOO_LARGE_FOR_NEMO else 3):
                LOG.run(measure, data=data, rate=rate, method=method, seed=seed)
    rows = [
        [data, "as published" if rate is None else f"{rate:.0%}"]
        + [spread(LOG.values("acc", data=data, rate=rate, method=method)) for method in METHODS]
        for data, rate in CASES
    ]
    write_table("missing", ["Data", "Lacking a view", "skmvc", "mean-filled k-means", "NEMO"], rows)


if __name__ == "__main__":
    main()
