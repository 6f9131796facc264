"""The defaults on every general set of the corpus, beside the peers' recorded scores."""

import argparse
import warnings

import numpy as np
from harness import FAMILIES, Log, corpus, general_sets, read, sample, spread, write_table
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, confusion_matrix, roc_auc_score

from skmvc import SDMVCClustering, Views
from skmvc.exceptions import WeakClustersWarning

LOG = Log("corpus")
METHODS = {"default": {}, "auto": {"n_clusters": "auto"}, "loop": {"init": "k-means"}}
PEERS = ["kmeans", "gmm", "ward", "spectral", "leiden"]
FAMILY_NAMES = ["Benchmarks of several views", "Cells and omics", "Tables", "Embeddings", "Text"]
FAR_BEHIND, POOR, GOOD, CHANGE = 0.15, 0.15, 0.6, 0.01


def measure(data, method, seed):
    drawn = sample(data, seed)
    views = Views(drawn.views, batch=drawn.batch)
    params = {"n_clusters": len(np.unique(drawn.classes)), "random_state": seed} | METHODS[method]
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = SDMVCClustering(**params).fit(views)
        is_trained = model.init_labels_ >= 0
        result = {
            "ari": adjusted_rand_score(drawn.classes, model.labels_),
            "start": adjusted_rand_score(drawn.classes[is_trained], model.init_labels_[is_trained]),
            "n_clusters": model.n_clusters_,
            "is_weak": any(warning.category is WeakClustersWarning for warning in caught),
        }
        if (method, seed) == ("default", 0):
            result |= confidence_auc(model, views, drawn.classes)
    return result


def confidence_auc(model, views, classes):
    """Measure the chance that a wrong label has a lower probability than a right one."""
    has_label = model.labels_ >= 0
    labels, classes = (
        model.labels_[has_label],
        np.unique(classes, return_inverse=True)[1][has_label],
    )
    _, matched = linear_sum_assignment(confusion_matrix(labels, classes), maximize=True)
    is_right = matched[labels] == classes
    confidence = model.predict_proba(views)[has_label].max(axis=1)
    return {} if is_right.all() else {"auc": float(roc_auc_score(is_right, confidence))}


def over_seeds(sets, method, field="ari"):
    """Average over the sets, for each seed that all of them have."""
    by_set = (LOG.values(field, data=data, method=method) for data in sets)
    return [np.mean(each) for each in zip(*by_set, strict=False)]


def by_set(sets, method, field="ari"):
    """Average over the seeds, for each set."""
    return np.array([np.mean(LOG.values(field, data=d, method=method) or np.nan) for d in sets])


def peer_scores(sets, peers):
    """Give each set's best score among these peers."""
    index = corpus()
    return np.array([max(index[data]["peers"][peer] for peer in peers) for data in sets])


def write_accuracy(several, single):
    index, sets = corpus(), several + single
    groups = {"Several views": several, "One view": single, "All": sets}
    families = {
        name: [data for data in sets if index[data]["family"] == family]
        for name, family in zip(FAMILY_NAMES, FAMILIES, strict=True)
    }

    def row(name, members, *peers):
        means = (f"{peer_scores(members, some).mean():.3f}" for some in peers)
        return [name, len(members), spread(over_seeds(members, "default")), *means]

    header = ["Data", "Sets", "skmvc", "Best peer"]
    rows = [row(*group, PEERS, ["kmeans"], ["spectral"], ["leiden"]) for group in groups.items()]
    write_table("headline", [*header, "k-means", "Spectral", "Leiden"], rows)
    rows = [
        row(*group, PEERS, *([peer] for peer in PEERS)) for group in (groups | families).items()
    ]
    write_table("corpus", [*header, "k-means", "Mixture", "Ward", "Spectral", "Leiden"], rows)

    scores = zip(sets, by_set(sets, "default"), peer_scores(sets, PEERS), strict=True)
    rows = [
        [data, spread(LOG.values("ari", data=data, method="default"), 2), f"{best:.2f}"]
        for data, ours, best in scores
        if best - ours > FAR_BEHIND
    ]
    write_table("losses", ["Set", "skmvc", "Best peer"], rows)

    rows = [
        [
            name,
            spread(over_seeds(members, "auto")),
            f"{peer_scores(members, ['leiden_default']).mean():.3f}",
        ]
        for name, members in groups.items()
    ]
    write_table("auto", ["Data", "skmvc", "Leiden at its default resolution"], rows)


def write_training(several):
    rows = []
    for name, method in ("Default", "default"), ("SDMVC loop from k-means", "loop"):
        gains = by_set(several, method) - by_set(several, method, "start")
        means = (spread(over_seeds(several, method, field)) for field in ("start", "ari"))
        rows.append([name, *means, np.sum(gains > CHANGE), np.sum(gains < -CHANGE)])
    header = ["Setting", "Before training", "After", "Sets that gain", "Sets that lose"]
    write_table("training", header, rows)


def write_warnings():
    fits, rows = LOG.rows(method="default"), []
    bands = {f"Under {POOR}": (-1, POOR), "Between": (POOR, GOOD), f"Over {GOOD}": (GOOD, 1)}
    for name, (low, high) in bands.items():
        warned = [fit["is_weak"] for fit in fits if low < fit["ari"] <= high]
        rows.append([name, len(warned), f"{sum(warned)} ({np.mean(warned):.0%})"])
    write_table("warnings", ["ARI of the fit", "Fits", "With the warning"], rows)
    aucs = LOG.values("auc", method="default")
    write_table("confidence", ["Sets with wrong labels", "AUC"], [[len(aucs), spread(aucs, 2)]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    args = parser.parse_args()
    several = [data for data in general_sets() if len(read(data).views) > 1]
    single = [data for data in general_sets() if data not in several]
    for seed in args.seeds:
        for method in args.methods:
            for data in several if method == "loop" else several + single:
                LOG.run(measure, data=data, method=method, seed=seed)
    write_accuracy(several, single)
    write_training(several)
    write_warnings()


if __name__ == "__main__":
    main()
