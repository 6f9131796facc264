"""Accuracy of the defaults on real sets that were spoilt on purpose."""

import numpy as np
from harness import Log, load, spread, write_table

from skmvc import SDMVCClustering
from skmvc.metrics import clustering_accuracy

LOG = Log("robustness")
SETS = ["bbcsport", "citeseq_pbmc", "cub"]
SPOILERS = [
    *["none", "two noise views", "constant view", "units", "constant columns", "wild row"],
    *["repeated rows", "sorted rows", "900/50/50"],
]


def spoil(spoiler, views, classes, rng):
    n, rows = len(classes), slice(None)
    match spoiler:
        case "two noise views":
            views = [*views, rng.normal(size=(n, 3000)), rng.random((n, 10))]
        case "constant view":
            views = [*views, np.ones((n, 10))]
        case "units":
            views = [view * 10.0 ** rng.integers(-9, 9) for view in views]
        case "constant columns":
            views = [np.hstack([view, np.full((n, 100), 7)]) for view in views]
        case "wild row":
            views = [np.vstack([rng.normal(0, 1e9, view.shape[1]), view[1:]]) for view in views]
        case "repeated rows":
            rows = np.tile(np.arange(n), 3)
        case "sorted rows":
            rows = np.argsort(classes)
        case "900/50/50":  # the three largest classes, in these proportions
            largest = [np.flatnonzero(classes == c) for c in np.argsort(-np.bincount(classes))[:3]]
            rows = np.concatenate([largest[0], *(c[: len(largest[0]) // 18] for c in largest[1:])])
    return [view[rows] for view in views], classes[rows]


def measure(data, spoiler, seed):
    views, classes = spoil(spoiler, *load(data, seed), np.random.default_rng([seed, 1]))
    model = SDMVCClustering(len(np.unique(classes)), random_state=seed).fit(views)
    return {"acc": clustering_accuracy(classes, model.labels_)}


def main():
    rows = []
    for spoiler in SPOILERS:
        for data in SETS:
            for seed in range(3):
                LOG.run(measure, data=data, spoiler=spoiler, seed=seed)
        rows.append([spoiler, *(spread(LOG.values("acc", data=d, spoiler=spoiler)) for d in SETS)])
    write_table("robustness", ["Spoilt by", *SETS], rows)


if __name__ == "__main__":
    main()
