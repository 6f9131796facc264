"""
Comparing methods, as a paper does
==================================

Four methods cluster the same digits, over three seeds and three shares of samples that lack a view.
All four get the same preprocessing.
"""

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from skmvc import SDMVCClustering
from skmvc.cluster import ConsensusClustering
from skmvc.datasets import load_digit_views
from skmvc.metrics import clustering_scores
from skmvc.preprocessing import ViewPreprocessor

views, digits = load_digit_views()
views, digits = views[:600], digits[:600]


def methods(seed):
    kmeans = KMeans(10, n_init=10, random_state=seed)
    consensus = ConsensusClustering(10, random_state=seed)
    return {
        "k-means": make_pipeline(ViewPreprocessor(concatenate=True, random_state=seed), kmeans),
        "SDMVC from k-means": SDMVCClustering(10, init=kmeans, random_state=seed),
        "consensus": make_pipeline(ViewPreprocessor(random_state=seed), consensus),
        "SDMVC from the consensus": SDMVCClustering(10, random_state=seed),
    }


results = []
for share in 0.0, 0.3, 0.6:
    for seed in range(3):
        rng = np.random.default_rng(seed)
        is_incomplete = rng.random((len(views), 1)) < share
        is_chosen = rng.integers(3, size=(len(views), 1)) == np.arange(3)
        incomplete = views.with_mask(~(is_incomplete & is_chosen))
        for name, method in methods(seed).items():
            scores = clustering_scores(digits, method.fit_predict(incomplete))
            results.append({"missing": share, "method": name} | scores)

table = pd.DataFrame(results).groupby(["missing", "method"]).agg(["mean", "std"])
print(table.round(3).to_string())
