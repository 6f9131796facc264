"""The paper's four sets, beside its figures: the default, the loop, and the whole recipe.

The default and the loop on small networks take minutes. The recipe takes up to hours on a CPU, so
each of its rounds is recorded as it ends, and a fit that is stopped still counts.
"""

import argparse

import numpy as np
from harness import Log, load, scores, spread, write_table

from skmvc import SDMVCClustering, Views
from skmvc.metrics import clustering_accuracy

METRICS = "acc", "nmi", "ari"
PUBLISHED = {
    "bdgp": [0.9835, 0.9466, 0.9551],
    "mnist_usps": [0.9982, 0.9947, 0.9960],
    "fashion_mv": [0.8626, 0.9215, 0.8405],
    "caltech20": [0.7158, 0.7176, 0.7265],
}
FILES = {"caltech20": "paper/caltech20"}
METHODS = {"Default": {}, "SDMVC loop": {"init": "k-means", "n_init": 4}}
SEEDS = range(3)
LOG, ROUNDS = Log("paper"), Log("paper_rounds")


def measure(data, method, seed):
    views, classes = load(FILES.get(data, data), seed)
    model = SDMVCClustering(len(np.unique(classes)), random_state=seed, **METHODS[method])
    model.fit(Views(views))
    return scores(classes, model.labels_) | {
        "start": clustering_accuracy(classes, model.init_labels_)
    }


def run_recipe(data, seed):
    views, classes = load(FILES.get(data, data), seed)

    def record(state):
        found = scores(classes[state.rows], state.labels) | {"aligned": state.aligned_rate}
        ROUNDS.run(lambda **key: found, data=data, seed=seed, round=state.iteration)

    model = SDMVCClustering.from_paper(len(np.unique(classes)), random_state=seed)
    model.fit(Views(views), callback=record)


def write_tables():
    rows = []
    for data, published in PUBLISHED.items():
        for method in METHODS:
            found = (LOG.values(field, data=data, method=method) for field in ("start", *METRICS))
            rows.append([data, method, *map(spread, found)])
        rows.append([data, "Published", "", *(f"{value:.3f}" for value in published)])
    write_table("paper", ["Set", "Setting", "ACC before training", "ACC", "NMI", "ARI"], rows)

    rows = []
    for data, published in PUBLISHED.items():
        for seed in sorted(set(ROUNDS.values("seed", data=data))):
            rounds = ROUNDS.rows(data=data, seed=seed)
            first, last = rounds[0], rounds[-1]
            figures = first["acc"], last["acc"], last["aligned"], published[0]
            rows.append([data, seed, last["round"], *(f"{value:.3f}" for value in figures)])
    header = ["Set", "Seed", "Rounds", "ACC before them", "ACC", "Aligned rate", "Published ACC"]
    write_table("recipe", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="*", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--recipe", type=int, metavar="SEED", help="run from_paper with this seed")
    args = parser.parse_args()
    for data in args.data:
        if args.recipe is not None:
            run_recipe(data, args.recipe)
            continue
        for method in METHODS:
            for seed in SEEDS:
                LOG.run(measure, data=data, method=method, seed=seed)
    write_tables()


if __name__ == "__main__":
    main()
