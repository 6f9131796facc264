"""The published recipe, and the paper's ablations of it. These take hours on a CPU."""

import argparse

import numpy as np
from harness import Log, load, scores, spread, write_table

from skmvc import SDMVCClustering, Views

LOG = Log("paper")
RUNS = {  # data, variant: seeds, the paper's ACC
    ("bdgp", "SDMVC"): (3, "0.9835"),
    ("mnist_usps", "SDMVC"): (1, "0.9982"),
    ("bdgp", "view 0 alone"): (1, "0.463"),
    ("bdgp", "view 1 alone"): (1, "0.956"),
    ("bdgp", "own targets"): (1, "0.462"),
    ("bdgp", "joined views"): (1, "n/a"),
    ("fashion_mv", "SDMVC"): (1, "0.8626"),
}
FITS = {}


def fit(views, classes, seed):
    return SDMVCClustering.from_paper(len(np.unique(classes)), random_state=seed).fit(Views(views))


def alone(data, v, seed):
    """A view's soft assignments when trained by itself, and so against its own target."""
    if (data, v, seed) not in FITS:
        views, classes = load(data, seed)
        FITS[data, v, seed] = fit([views[v]], classes, seed).predict_proba(Views([views[v]]))
    return FITS[data, v, seed]


def measure(data, variant, seed):
    views, classes = load(data, seed)
    if variant.endswith("alone"):
        return scores(classes, alone(data, int(variant.split()[1]), seed).argmax(axis=1))
    if variant == "own targets":  # nothing else ties the views together: Eq. 25 over lone fits
        return scores(classes, sum(alone(data, v, seed) for v in range(len(views))).argmax(axis=1))
    model = fit([np.hstack(views)] if variant == "joined views" else views, classes, seed)
    return scores(classes, model.labels_) | {"rounds": model.n_iter_}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="*", default=[data for data, _ in RUNS])
    chosen = parser.parse_args().data
    rows = []
    for (data, variant), (n_seeds, published) in RUNS.items():
        for seed in range(n_seeds if data in chosen else 0):
            LOG.run(measure, data=data, variant=variant, seed=seed)
        found = [LOG.values(field, data=data, variant=variant) for field in ("acc", "nmi", "ari")]
        rows.append([data, variant, len(found[0]), *(spread(f, 4) for f in found), published])
    write_table("paper", ["Data", "Variant", "Seeds", "ACC", "NMI", "ARI", "Paper's ACC"], rows)


if __name__ == "__main__":
    main()
