"""
Single cells, from raw counts to annotated clusters
===================================================

Cluster cells from three donors by RNA and surface protein, name the clusters by their markers, and
then annotate the cells of a fourth donor. **The data is simulated**: one pair of cell types differs
only in RNA and another only in protein. Each donor scales every feature by a factor of its own, and
some cells have no protein counts.
"""

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData, set_options
from scipy import sparse

from skmvc import SDMVCClustering, Views, inspection
from skmvc.plot import EmbeddingDisplay

CELL_TYPES = np.array(["CD4 T", "CD8 T", "B", "Monocyte", "Dendritic"])
rng = np.random.default_rng(0)
genes = ["CD3E", "MS4A1", "LYZ", "FCER1A", *(f"gene{j}" for j in range(600))]
proteins = ["CD4", "CD8", "CD19", "CD14", *(f"antibody{j}" for j in range(20))]


def mean_counts(features, profile_of_type):
    """Give four profiles, each with a marker among the first four features, to the five types."""
    profiles = rng.lognormal(0, 1, len(features)) * rng.lognormal(0, 0.5, (4, len(features)))
    profiles[:, :4] = 0.3 + 30 * np.eye(4)
    return pd.DataFrame(profiles[profile_of_type], CELL_TYPES, features)


rna_means = mean_counts(genes, [0, 0, 1, 2, 3])
protein_means = 20 * mean_counts(proteins, [0, 1, 2, 3, 3])


def simulate(donors):
    obs = pd.DataFrame({"donor": np.repeat(donors, 300)})
    obs.index = obs["donor"].to_numpy() + "-" + obs.index.astype(str)
    obs["truth"] = rng.choice(CELL_TYPES, len(obs))

    def modality(means):
        effects = pd.DataFrame(rng.lognormal(0, 0.5, (len(donors), means.shape[1])), donors)
        rates = means.loc[obs["truth"]].to_numpy() * effects.loc[obs["donor"]].to_numpy()
        counts = rng.poisson(rates * rng.lognormal(-0.5, 0.5, (len(obs), 1)))
        return AnnData(sparse.csr_matrix(counts), obs[[]], means.T[[]])

    protein = modality(protein_means)[rng.random(len(obs)) < 0.95].copy()
    with set_options(pull_on_update=False):
        cells = MuData({"rna": modality(rna_means), "protein": protein})
    cells.obs[["donor", "truth"]] = obs
    return cells


mdata = simulate(["ann", "bob", "cai"])

# %%
# Cluster
# -------
# The counts go in raw. Cells are paired by name, and labels come in the order of ``mdata.obs``.
views = Views.from_mudata(mdata, batch="donor")
model = SDMVCClustering(5, random_state=0).fit(views)
print(dict(zip(model.view_names_, model.view_kinds_, strict=True)))

# %%
# Name the clusters
# -----------------
# Look at each cluster's strongest marker in each view.
markers = inspection.describe_clusters(model, views)
top = markers.loc[markers.groupby(["cluster", "view"])["effect"].idxmax()]
print(top.pivot(index="cluster", columns="view", values="feature"))

# %%
# Each cell type is the cluster in which its known marker is highest. The names go into ``obs``.
known = {"CD4": "CD4 T", "CD8": "CD8 T", "CD19": "B", "LYZ": "Monocyte", "FCER1A": "Dendritic"}
strongest = markers.sort_values("effect").groupby("feature")["cluster"].last()
named = model.with_labels(views, {strongest[marker]: name for marker, name in known.items()})

mdata.obs["cell_type"] = pd.Categorical(named.names_of(named.labels_))
mdata.obs["rna_weight"] = inspection.local_view_importances(named, views)[:, 0]
mdata.obsm["X_skmvc"] = named.embed(views)  # for neighbours and UMAP
print(pd.crosstab(mdata.obs["truth"], mdata.obs["cell_type"]))

# %%
# The plots show the names, and can be coloured by any column of ``obs``. The donors are mixed.
EmbeddingDisplay.from_estimator(named, views, method="pca")
EmbeddingDisplay.from_estimator(named, views, method="pca", color="donor")

# %%
# Annotate a new donor
# --------------------
# The new donor's own effect is estimated from her cells, and the model does not change.
new = simulate(["dee"])
labels = named.predict(Views.from_mudata(new, batch="donor"))
new.obs["cell_type"] = pd.Categorical(named.names_of(labels))
print(pd.crosstab(new.obs["truth"], new.obs["cell_type"]))
