"""local_view_importances against the weights of muon's weighted nearest neighbours."""

import warnings

import numpy as np
import pandas as pd
import peers
from harness import Log, sample, write_table

from skmvc import SDMVCClustering, Views
from skmvc.inspection import local_view_importances

LOG, N_CELLS = Log("view_weights"), 4000


def measure(data):
    """Compare the weight of the first view, cell by cell and as the mean of each cell type."""
    drawn = sample(data, 0).take(slice(N_CELLS))
    views = Views(drawn.views)
    model = SDMVCClustering(len(np.unique(drawn.classes)), random_state=0).fit(views)
    ours, cells = local_view_importances(model, views), peers.weighted_neighbors(drawn.views)
    weights = pd.DataFrame({"ours": ours[:, 0], "theirs": cells.obs["view0:mod_weight"].to_numpy()})
    return {
        "cells": weights.corr("spearman").iloc[0, 1],
        "types": weights.groupby(drawn.classes).mean().corr("spearman").iloc[0, 1],
    }


def main():
    warnings.simplefilter("ignore")
    for data in peers.WNN_SETS:
        LOG.run(measure, data=data)
    rows = [[row["data"], f"{row['cells']:.2f}", f"{row['types']:.2f}"] for row in LOG.rows()]
    write_table("view_weights", ["Set", "Over cells", "Over cell types"], rows)


if __name__ == "__main__":
    main()
