"""What a grid search over the number of clusters picks without labels, on ten easy sets."""

import warnings

import numpy as np
from harness import Log, sample, spread, write_table
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold

from skmvc import SDMVCClustering, Views

LOG = Log("search")
SETS = [
    *["handwritten", "bdgp", "mnist_usps", "bbcsport", "dermatology"],
    *["citeseq_pbmc", "cub", "dblp", "modis_crops", "lopit_u2os"],
]
GRID = [2, 3, 4, 5, 6, 7, 8, 10, 12, 15]


def measure(data):
    drawn = sample(data, 0)
    views, k = Views(drawn.views, batch=drawn.batch), len(np.unique(drawn.classes))
    model, grid = SDMVCClustering(k, random_state=0), {"n_clusters": GRID}
    picked = GridSearchCV(model, grid, cv=KFold(2)).fit(views).best_estimator_
    return {
        "classes": k,
        "picked": picked.n_clusters_,
        "ari": adjusted_rand_score(drawn.classes, picked.labels_),
        "told": adjusted_rand_score(drawn.classes, model.fit_predict(views)),
    }


def main():
    warnings.simplefilter("ignore")
    for data in SETS:
        LOG.run(measure, data=data)
    rows = [
        ["Picked by the search", spread(LOG.values("ari"), 2)],
        ["The number of classes", spread(LOG.values("told"), 2)],
    ]
    write_table("search", ["Number of clusters", "ARI"], rows)


if __name__ == "__main__":
    main()
