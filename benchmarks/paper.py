"""The paper's four sets, beside its figures: the default, its loop, and its whole recipe.

The default and the loop on the small networks take minutes. The recipe and its ablations, which
run with --recipe, take hours on a CPU.
"""

import argparse
from functools import cache

import numpy as np
from harness import Log, load, scores, spread, write_table

from skmvc import SDMVCClustering, Views
from skmvc.metrics import clustering_accuracy

METRICS = "acc", "nmi", "ari"
PUBLISHED = {
    "bdgp": ["0.9835", "0.9466", "0.9551"],
    "mnist_usps": ["0.9982", "0.9947", "0.9960"],
    "fashion_mv": ["0.8626", "0.9215", "0.8405"],
    "caltech20": ["0.7158", "0.7176", "0.7265"],
}
FILES = {"caltech20": "paper/caltech20"}
METHODS = {"Default": {}, "Loop from k-means": {"init": "k-means", "n_init": 4}}
N_SEEDS = 2
RECIPE_RUNS = {  # data, variant: seeds, the paper's ACC
    ("bdgp", "SDMVC"): (3, PUBLISHED["bdgp"][0]),
    ("mnist_usps", "SDMVC"): (3, PUBLISHED["mnist_usps"][0]),
    ("bdgp", "view 0 alone"): (1, "0.463"),
    ("bdgp", "view 1 alone"): (1, "0.956"),
    ("bdgp", "own targets"): (1, "0.462"),
    ("bdgp", "joined views"): (1, "n/a"),
}


def describe(model, classes):
    return scores(classes, model.labels_) | {
        "start": clustering_accuracy(classes, model.init_labels_),
        "aligned": model.aligned_rate_,
        "rounds": model.n_iter_,
    }


def measure_method(data, method, seed):
    views, classes = load(FILES.get(data, data), seed)
    model = SDMVCClustering(len(np.unique(classes)), random_state=seed, **METHODS[method])
    return describe(model.fit(Views(views)), classes)


def fit_recipe(views, classes, seed):
    return SDMVCClustering.from_paper(len(np.unique(classes)), random_state=seed).fit(Views(views))


@cache
def alone(data, v, seed):
    """A view's soft assignments when trained by itself, and so against its own target."""
    views, classes = load(data, seed)
    return fit_recipe([views[v]], classes, seed).predict_proba(Views([views[v]]))


def measure_recipe(data, variant, seed):
    views, classes = load(data, seed)
    if variant.endswith("alone"):
        return scores(classes, alone(data, int(variant.split()[1]), seed).argmax(axis=1))
    if variant == "own targets":  # as in the paper, not even the clusters' numbers are matched
        return scores(classes, sum(alone(data, v, seed) for v in range(len(views))).argmax(axis=1))
    views = [np.hstack(views)] if variant == "joined views" else views
    return describe(fit_recipe(views, classes, seed), classes)


def recipe_by_round(data, seed=0):
    """Record each round of one fit as it ends, so that a fit that is stopped still counts."""
    log, (views, classes) = Log("paper_rounds"), load(FILES.get(data, data), seed)

    def record(state):
        found = scores(classes[state.rows], state.labels) | {"aligned": state.aligned_rate}
        log.run(lambda **key: found, data=data, seed=seed, round=state.iteration)

    model = SDMVCClustering.from_paper(len(np.unique(classes)), random_state=seed)
    model.fit(Views(views), callback=record)


def small_networks(chosen):
    log, rows = Log("paper_sets"), []
    for data, published in PUBLISHED.items():
        for method in METHODS:
            for seed in range(N_SEEDS if data in chosen else 0):
                log.run(measure_method, data=data, method=method, seed=seed)
            found = (
                log.values(f, data=data, method=method) for f in ("start", *METRICS, "aligned")
            )
            rows.append([data, method, *(spread(values, 4) for values in found)])
        rows.append([data, "Published", "", *published, ""])
    header = ["Data", "Method", "ACC of the start", "ACC", "NMI", "ARI", "Aligned rate"]
    write_table("paper_sets", header, rows)


def recipe(chosen):
    log, rows = Log("paper"), []
    for (data, variant), (n_seeds, published) in RECIPE_RUNS.items():
        for seed in range(n_seeds if data in chosen else 0):
            log.run(measure_recipe, data=data, variant=variant, seed=seed)
        found = [log.values(field, data=data, variant=variant) for field in METRICS]
        rows.append([data, variant, len(found[0]), *(spread(f, 4) for f in found), published])
    write_table("paper", ["Data", "Variant", "Seeds", "ACC", "NMI", "ARI", "Paper's ACC"], rows)

    rows = []
    for seed in log.values("seed", data="mnist_usps"):
        found = (log.values(f, data="mnist_usps", seed=seed) for f in ("start", "acc", "aligned"))
        rows.append([seed, *(spread(values, 4) for values in found)])
    write_table("paper_seeds", ["Seed", "ACC of the start", "ACC", "Aligned rate"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="*", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--recipe", action="store_true", help="run from_paper and its ablations")
    args = parser.parse_args()
    (recipe if args.recipe else small_networks)(args.data)


if __name__ == "__main__":
    main()
