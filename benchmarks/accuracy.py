"""The defaults against multi-view and single-cell peers, which are run here if installed."""

import argparse

import numpy as np
import peers
from harness import FIELD, SETS, Log, sample, scores, spread, write_table
from preparation import prepare, prepare_field

from skmvc import SDMVCClustering

LOG = Log("accuracy")
SUITES = {  # the sets, and the methods
    "literature": (SETS, ["skmvc", "spectral", "Leiden", *peers.MULTI_VIEW]),
    "field": (FIELD, ["skmvc", *peers.GENERAL, "WNN"]),
}
SEEDS = range(3)


def measure(data, method, seed):
    drawn = sample(data, seed)
    k = len(np.unique(drawn.classes))
    if method == "skmvc":
        return scores(drawn.classes, SDMVCClustering(k, random_state=seed).fit_predict(drawn.views))
    if method == "WNN":  # the seeds share one graph
        return scores(drawn.classes, peers.wnn(data, drawn.rows, k, seed))
    views = prepare_field(drawn.views) if data in FIELD else list(map(prepare, drawn.views))
    options = {"n_neighbors": peers.FIELD_NEIGHBOURS} if data in FIELD else {}
    result = peers.run(method, views, k, seed, **options)
    return {"timed_out": True} if result is None else scores(drawn.classes, result[0])


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    for suite, (sets, methods) in SUITES.items():
        for method in filter(peers.installed, methods):
            for data in peers.WNN_SETS if method == "WNN" else sets:
                for seed in SEEDS:
                    if not LOG.rows(data=data, method=method, timed_out=True):
                        LOG.run(measure, data=data, method=method, seed=seed)
        rows = [
            [data, *(spread(LOG.values("ari", data=data, method=method), 2) for method in methods)]
            for data in sets
        ]
        write_table(suite, ["Set", *methods], rows)


if __name__ == "__main__":
    main()
