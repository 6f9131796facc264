"""Our own numerical routines against scikit-learn's, at the sizes that a fit meets.

Run it with PYTHONPATH=benchmarks.
"""

import numpy as np
import torch
from harness import write_table
from performance import milliseconds
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import NearestNeighbors

from skmvc._numerics.kmeans import kmeans
from skmvc.cluster._graphs import nearest_neighbors
from skmvc.cluster._lda import ShrinkageLDA
from skmvc.preprocessing._components import Components

CPU = torch.device("cpu")


def main():
    x, labels = make_blobs(5000, 128, centers=10, cluster_std=20, random_state=0)
    x = x.astype(np.float32)
    narrow, ours = x[:1500, :30].copy(), ShrinkageLDA(Components(x, np.ones(len(x), dtype=bool)))
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3)
    cases = {
        "20 nearest neighbours, 5,000 x 128": [
            lambda: nearest_neighbors(x, 20),
            lambda: NearestNeighbors(n_neighbors=20).fit(x).kneighbors(return_distance=False),
        ],
        "k-means, 5 restarts, 1,500 x 30": [
            lambda: kmeans(narrow, 10, 5, np.random.default_rng(0)),
            lambda: KMeans(10, n_init=5, max_iter=50, random_state=0).fit(narrow),
        ],
        "Held-out LDA, 5,000 x 128 (leave one out, against 5 folds)": [
            lambda: ours.held_out_scores(labels, 10),
            lambda: cross_val_predict(lda, x, labels),
        ],
    }
    rows = [
        [case, *(f"{ms:.0f}" for ms in milliseconds(pair, CPU))] for case, pair in cases.items()
    ]
    write_table("numerics", ["Routine", "Ours, ms", "scikit-learn, ms"], rows)


if __name__ == "__main__":
    main()
