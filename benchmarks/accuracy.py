"""Accuracy and time of the defaults, their start and the peers on the 15 data sets."""

import argparse

import numpy as np
import peers
from harness import HEADLINE, SETS, Log, load, scores, spread, timed, write_table

import skmvc

LOG = Log("accuracy")
METHODS = ["skmvc", "start", *peers.PEERS]


def measure(data, method, seed):
    views, classes = load(data, seed)
    k = len(np.unique(classes))
    if method == "skmvc":
        model = skmvc.SDMVCClustering(k, random_state=seed)
        result = timed(model.fit_predict, views)
    elif method == "start":
        # The shortest training there is: the start does not depend on what follows it.
        model = skmvc.SDMVCClustering(k, max_iter=1, update_interval=1, random_state=seed)
        result = timed(lambda: model.fit(views).init_labels_)
    else:
        result = peers.run(method, [peers.prepare(view) for view in views], k, seed)
    if result is None:
        return {"timed_out": True}
    return scores(classes, result[0]) | {"seconds": result[1]}


def write_tables():
    def mean(data, method):
        return np.mean(LOG.values("acc", data=data, method=method) or np.nan)

    for field, digits in [("acc", 3), ("nmi", 3), ("ari", 3), ("seconds", 1)]:
        rows = [
            [data, *(spread(LOG.values(field, data=data, method=m), digits) for m in METHODS)]
            for data in SETS
        ]
        write_table(f"accuracy_{field}", ["Data", *METHODS], rows)
    ours, start, *others = np.array([[mean(data, m) for data in SETS] for m in METHODS])
    if np.isnan([ours, start, others[0]]).any():
        return  # a summary of a partial run would mislead
    best = np.nanmax(others, axis=0)
    rows = [
        ["Mean ACC of skmvc", f"{ours.mean():.3f}"],
        ["Mean ACC of its start", f"{start.mean():.3f}"],
        ["Mean ACC of the best peer on each set", f"{best.mean():.3f}"],
        ["Sets where skmvc is ahead of every peer", np.sum(ours > best)],
        ["Sets more than 0.05 behind their best peer", np.sum(ours < best - 0.05)],
        ["Worst change from the start to the trained model", f"{np.min(ours - start):+.3f}"],
    ]
    write_table("accuracy_summary", ["Over the 15 sets", "Result"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=METHODS)
    for method in filter(peers.installed, parser.parse_args().methods):
        for data in SETS:
            for seed in range(5 if data in HEADLINE and method not in peers.PEERS else 3):
                if not LOG.rows(data=data, method=method, timed_out=True):
                    LOG.run(measure, data=data, method=method, seed=seed)
    write_tables()


if __name__ == "__main__":
    main()
