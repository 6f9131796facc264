"""
Quick start
===========

Cluster handwritten digits from three views, and compare with k-means on the views side by side.
The true digits only score the results.
"""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from skmvc import SDMVCClustering
from skmvc.datasets import load_digit_views
from skmvc.metrics import clustering_accuracy

views, digits = load_digit_views()
print(views)

model = SDMVCClustering(n_clusters=10, random_state=0)
labels = model.fit_predict(views)
print(f"Sizes of the ten clusters: {np.bincount(labels).tolist()}")

joined = np.hstack([view.reshape(len(view), -1) for _, view in views.items()])
baseline = KMeans(10, n_init=10, random_state=0).fit_predict(StandardScaler().fit_transform(joined))

print(f"skmvc accuracy:   {clustering_accuracy(digits, labels):.3f}")
print(f"k-means accuracy: {clustering_accuracy(digits, baseline):.3f}")
for name, importance in zip(model.view_names_, model.view_importances_, strict=True):
    print(f"Importance of {name}: {importance:.2f}")
