"""
Missing views
=============

Here no sample has all three views. The fitted model then predicts from any one.
"""

import matplotlib.pyplot as plt
import numpy as np

from skmvc import SDMVCClustering, Views
from skmvc.datasets import load_digit_views
from skmvc.metrics import clustering_accuracy
from skmvc.plot import AgreementDisplay

complete, digits = load_digit_views()
arrays = {name: complete.view(name) for name in complete.names}

# A mask is True where a sample has the view. Rows of NaN would say the same.
lacks = np.random.default_rng(0).integers(3, size=len(digits))
incomplete = Views(arrays, mask=lacks[:, None] != np.arange(3))

model = SDMVCClustering(10, random_state=0).fit(incomplete)
print(f"Two views each: {clustering_accuracy(digits, model.labels_):.3f}")
for v, (name, array) in enumerate(arrays.items()):
    unseen = lacks == v
    labels = model.predict({name: array[unseen]})
    print(f"From unseen rows of {name} alone: {clustering_accuracy(digits[unseen], labels):.3f}")

AgreementDisplay.from_estimator(model, complete)
plt.show()
