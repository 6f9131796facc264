"""
A mixed table with gaps
=======================

Free text, numbers, categories and flags go in as they are, gaps and all. Each group of columns is a
view. The table is a simulated shop catalogue.
"""

import numpy as np
import pandas as pd

from skmvc import SDMVCClustering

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
        "weight": weight * rng.lognormal(0, 0.4),
        "material": rng.choice(materials),
        "fragile": rng.random() < (0.6 if "glass" in materials else 0.1),
    }


aisles = rng.choice(list(AISLES), 450)
table = pd.DataFrame(map(product, aisles))
table = table.mask(rng.random(table.shape) < 0.08)
print(table.head(8).to_string())

# %%
# A product with no description lacks that view, and is placed by the other.
views = {"text": ["description"], "facts": ["price", "weight", "material", "fragile"]}
model = SDMVCClustering(3, views=views, random_state=0).fit(table)

print(pd.crosstab(aisles, model.labels_, rownames=["aisle"], colnames=["cluster"]))
print(pd.Series(model.view_importances_, model.view_names_).round(2))

# %%
# A new product may have gaps too, and words or categories that the fit never saw.
new = pd.DataFrame([["bamboo puzzle game", 14.0, None, "bamboo", False]], columns=table.columns)
print(model.predict(new))
