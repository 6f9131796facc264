"""describe_clusters against scanpy's rank_genes_groups, on the same clusters."""

import numpy as np
import pandas as pd
import scanpy as sc
from harness import read, timed, write_table

from skmvc import SDMVCClustering
from skmvc.inspection import describe_clusters

SETS = ["citeseq_pbmc", "abseq_bm"]
METHODS = ["t-test", "wilcoxon"]
TOP = 10  # or a third of the features, if that is fewer


def scanpy_scores(x, labels, is_protein, method):
    """Each cluster's score for each feature, after the usual normalisation."""
    cells = sc.AnnData(x.astype(np.float32))
    cells.obs["cluster"] = pd.Categorical(labels.astype(str))
    if is_protein:  # centred log ratios
        cells.X = np.log1p(cells.X)
        cells.X -= cells.X.mean(axis=1, keepdims=True)
    else:
        sc.pp.normalize_total(cells, target_sum=1e4)
        sc.pp.log1p(cells)
    sc.tl.rank_genes_groups(cells, "cluster", method=method)
    table = sc.get.rank_genes_groups_df(cells, None)
    return table.set_index([table["group"].astype(int), "names"])["scores"]


def compare(ours, theirs):
    """The shared top features, and the rank correlation of all, as means over clusters."""
    shared, correlations = [], []
    for cluster in theirs.index.unique(0):
        a, b = ours[cluster], theirs[cluster]
        top = min(TOP, len(b) // 3)
        shared.append(len(a.nlargest(top).index.intersection(b.nlargest(top).index)) / top)
        correlations.append(a.corr(b, method="spearman"))
    return f"{np.mean(shared):.2f}", f"{np.mean(correlations):.2f}"


def measure(name):
    data = read(name)
    arrays = data.views.values() if isinstance(data.views, dict) else data.views
    views = dict(zip(["RNA", "protein"], arrays, strict=True))
    model = SDMVCClustering(len(np.unique(data.classes)), scale="counts", random_state=0).fit(views)
    markers, seconds = timed(describe_clusters, model, views, max_features=None)
    print(f"{name}: described in {seconds:.1f} s")
    for view, x in views.items():
        ours = markers[markers["view"] == view].set_index(["cluster", "feature"])["effect"]
        row = [name, view, x.shape[1], model.n_clusters_]
        for method in METHODS:
            row += compare(ours, scanpy_scores(x, model.labels_, view == "protein", method))
        yield row


if __name__ == "__main__":
    header = ["Set", "View", "Features", "Clusters"]
    header += [f"{method}: {what}" for method in METHODS for what in ("top", "Spearman")]
    write_table("markers", header, [row for name in SETS for row in measure(name)])
