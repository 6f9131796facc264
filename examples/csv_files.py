"""
A CSV file for each view
========================

Two laboratories measured overlapping sets of wines, and each listed them in its own order. The
files are written here from scikit-learn's wine data (M. Forina et al., UCI).
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.datasets import load_wine

from skmvc import SDMVCClustering, Views

wines, cultivars = (
    part.rename(index="wine{}".format) for part in load_wine(return_X_y=True, as_frame=True)
)

with TemporaryDirectory() as folder:
    first, second = Path(folder, "first.csv"), Path(folder, "second.csv")
    wines.iloc[:, :6].sample(frac=1, random_state=0).to_csv(first)
    wines.iloc[:, 6:].sample(frac=0.9, random_state=1).to_csv(second, sep=";", decimal=",")

    frames = {
        "first": pd.read_csv(first, index_col=0),
        "second": pd.read_csv(second, index_col=0, sep=";", decimal=","),
    }

# %%
# Passed as they are, these frames would be refused, since their indexes differ. An outer join pairs
# the rows by id, and keeps the wines that only one laboratory measured.
views = Views.join(frames, how="outer")
labels = SDMVCClustering(3, random_state=0).fit_predict(views)
print(pd.crosstab(cultivars, pd.Series(labels, views.ids, name="cluster")))
