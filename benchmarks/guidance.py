"""What a fit loses without K, and gains from a few known labels; and the tree's finer levels."""

import argparse
import time

import numpy as np
from harness import FIELD, HELD_OUT, SETS, Log, sample, spread, write_table
from sklearn.metrics import adjusted_rand_score

from skmvc import SDMVCClustering

LOG = Log("guidance")
LABELS_PER_CLASS = 1, 5
COLUMNS = {  # field: heading, digits
    "k": ("True K", 0),
    "auto_k": ("K found", 1),
    "told": ("ARI, told K", 3),
    "auto": ("ARI, auto", 3),
    "auto_cost": ("CPU time, auto over told", 2),
    "gain_1": ("Gain from 1 label a class", 3),
    "gain_5": ("Gain from 5", 3),
}


def fit(drawn, n_clusters, seed, known=None):
    began = time.process_time()
    model = SDMVCClustering(n_clusters, random_state=seed).fit(drawn.views, known_labels=known)
    return model, time.process_time() - began


def measure(data, seed):
    drawn = sample(data, seed)
    classes = np.unique(drawn.classes, return_inverse=True)[1]
    k = int(classes.max()) + 1
    (told, cost), (auto, auto_cost) = fit(drawn, k, seed), fit(drawn, "auto", seed)
    result = {
        "k": k,
        "auto_k": auto.n_clusters_,
        "told": adjusted_rand_score(classes, told.labels_),
        "auto": adjusted_rand_score(classes, auto.labels_),
        "auto_cost": auto_cost / cost,
    }
    for count in LABELS_PER_CLASS:
        known = np.full(len(classes), -1)
        for label in range(k):  # the rows are shuffled, so the first are a random choice
            known[np.flatnonzero(classes == label)[:count]] = label
        steered, others = fit(drawn, k, seed, known)[0], known < 0
        before, after = (
            adjusted_rand_score(classes[others], m.labels_[others]) for m in (told, steered)
        )
        result[f"gain_{count}"] = after - before
    if drawn.labels_fine is not None:
        n_fine = len(np.unique(drawn.labels_fine))
        level = min(n_fine, len(told.linkage_) + 1)
        result |= {
            "fine_k": n_fine,
            "level": level,
            "fine_at_k": adjusted_rand_score(drawn.labels_fine, told.labels_),
            "fine_at_level": adjusted_rand_score(drawn.labels_fine, told.labels_at(level)),
        }
    return result


def write_tables():
    def means(sets):
        cells = [[np.mean(LOG.values(field, data=data)) for data in sets] for field in COLUMNS]
        return ["", "", *(f"{np.mean(cell):.3f}" for cell in cells[2:])]

    done = [data for data in SETS + FIELD if LOG.rows(data=data)]
    rows = [
        [data, LOG.values("k", data=data)[0]]
        + [spread(LOG.values(f, data=data), digits) for f, (_, digits) in list(COLUMNS.items())[1:]]
        for data in done
    ]
    groups = {"Mean": SETS + FIELD, "Mean, field": FIELD, "Mean, held out": HELD_OUT}
    rows += [[name, *means(sets)] for name, sets in groups.items() if set(sets) <= set(done)]
    write_table("guidance", ["Data", *(heading for heading, _ in COLUMNS.values())], rows)

    fields = {"fine_k": 0, "level": 0, "fine_at_k": 3, "fine_at_level": 3}
    rows = [
        [data, *(spread(LOG.values(field, data=data), digits) for field, digits in fields.items())]
        for data in done
        if LOG.values("level", data=data)
    ]
    header = ["Data", "Fine classes", "Level cut", "ARI at the coarse K", "ARI at that level"]
    write_table("hierarchy", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    for seed in range(parser.parse_args().seeds):
        for data in SETS + FIELD:
            LOG.run(measure, data=data, seed=seed)
        write_tables()


if __name__ == "__main__":
    main()
