"""Samples with coordinates or links: accuracy without them, with them, and with shuffled ones."""

import warnings

import numpy as np
from harness import Log, data_folder, spread, write_table
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from skmvc import SDMVCClustering, Views

SEEDS = range(2)
TISSUES = ["starmap_mpfc", "dlpfc_151510"]
LINK_VIEWS = {"cora": 1, "acm": 1, "dblp": 2, "cornell": 3, "texas": 3, "wisconsin": 3}
GIVEN = "none", "real", "shuffled"


def load(name):
    with np.load(data_folder() / ("" if name == "cora" else "corpus") / f"{name}.npz") as file:
        if name in TISSUES:
            places = {"coords": file["coords"]}
        else:
            places = {"graph": sparse.csr_array(file[f"view_{LINK_VIEWS[name]}"].astype(float))}
        return file["view_0"], file["labels"], places, file.get("batch")


def accuracy(name, given, seed):
    rng = np.random.default_rng(seed)
    x, classes, places, batch = load(name)
    order = rng.permutation(len(x))  # many sets are sorted by class
    moved = Views([x], **places)[rng.permutation(len(x)) if given == "shuffled" else order]
    places = {key: getattr(moved, key) for key in places if given != "none"}
    X = Views([x[order]], batch=None if batch is None else batch[order], **places)
    model = SDMVCClustering(len(np.unique(classes)), random_state=seed).fit(X)
    return {"ari": adjusted_rand_score(classes[order], model.labels_)}


def main():
    warnings.simplefilter("ignore", UserWarning)
    log, rows = Log("neighbors"), []
    for name in [*TISSUES, *LINK_VIEWS]:
        for given in GIVEN:
            for seed in SEEDS:
                log.run(accuracy, name=name, given=given, seed=seed)
        rows.append([name, *(spread(log.values("ari", name=name, given=g), 2) for g in GIVEN)])
    write_table("neighbors", ["Set", "Without", "With", "Shuffled"], rows)


if __name__ == "__main__":
    main()
