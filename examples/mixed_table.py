"""
A table of text, numbers and categories
=======================================

Each group of columns is a view, and :class:`~skmvc.PerView` turns it into numbers inside a
pipeline. The table is a simulated shop catalogue.
"""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skmvc import PerView, SDMVCClustering

rng = np.random.default_rng(0)
COMMON = "new great value quality gift classic popular light strong small"
AISLES = {  # words, typical price and weight, materials
    "garden": ("soil seed hose spade lawn outdoor", 25, 3.0, ["steel", "plastic", "wood"]),
    "kitchen": ("pan knife oven bowl whisk dishwasher", 30, 1.0, ["steel", "glass", "wood"]),
    "toys": ("puzzle play child game doll blocks", 15, 0.5, ["plastic", "wood", "cloth"]),
}


def product(aisle):
    words, price, weight, materials = AISLES[aisle]
    return {
        "description": " ".join(rng.choice(f"{words} {COMMON}".split(), 6)),
        "price": price * rng.lognormal(0, 0.3),
        "weight": weight * rng.lognormal(0, 0.4) if rng.random() < 0.95 else np.nan,
        "material": rng.choice(materials),
    }


aisles = rng.choice(list(AISLES), 450)
table = pd.DataFrame(map(product, aisles))
print(table.head())

# %%
# The word counts and the one-hot columns stay sparse.
views = {
    "text": table["description"],
    "size": table[["price", "weight"]],
    "material": table[["material"]],
}
encoders = PerView(
    {"text": CountVectorizer(), "size": SimpleImputer(), "material": OneHotEncoder()}
)
pipeline = make_pipeline(encoders, SDMVCClustering(3, random_state=0))

print(pd.crosstab(aisles, pipeline.fit_predict(views), rownames=["aisle"], colnames=["cluster"]))
print(pd.Series(pipeline[-1].view_importances_, pipeline[-1].view_names_).round(2))
