"""
Multi-omics with MuData
=======================

Cluster cells by RNA and surface protein, when some cells have no protein counts. **The data is
simulated**: one pair of cell types differs only in RNA, and another only in protein.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData, set_options
from scipy import sparse

from skmvc import SDMVCClustering, Views
from skmvc.plot import EmbeddingDisplay, ImportanceDisplay

rng = np.random.default_rng(0)
types = rng.integers(5, size=800)
cells = pd.DataFrame(index=[f"cell{i}" for i in range(len(types))])


def modality(prefix, n_features, depth, profile_of_type):
    profiles = rng.dirichlet(np.full(n_features, 0.5), size=5)[profile_of_type]
    counts = rng.poisson(depth * rng.lognormal(0, 0.3, (len(types), 1)) * profiles[types])
    features = pd.DataFrame(index=[f"{prefix}{j}" for j in range(n_features)])
    return AnnData(sparse.csr_matrix(counts), obs=cells.copy(), var=features)


rna = modality("gene", 1000, 60, [0, 1, 2, 3, 3])
protein = modality("antibody", 12, 100, [0, 0, 1, 2, 3])[rng.permutation(800)[:720]].copy()
with set_options(pull_on_update=False):
    mdata = MuData({"rna": rna, "protein": protein})

# %%
# Raw counts need no normalising. Cells are paired by name, and the labels come in the order of
# ``mdata.obs``. To use a reduction that you already have, ask for ``["rna:X_pca", "protein"]``.
views = Views.from_mudata(mdata, ["rna", "protein"])
model = SDMVCClustering(5, random_state=0)
mdata.obs["cluster"] = pd.Categorical(model.fit_predict(views))
mdata.obsm["X_sdmvc"] = model.transform(views)
print(pd.crosstab(pd.Series(types, cells.index, name="type"), mdata.obs["cluster"]))

EmbeddingDisplay.from_estimator(model, views, max_samples=500)
ImportanceDisplay.from_estimator(model)
plt.show()
