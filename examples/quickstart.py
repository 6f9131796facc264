"""
Quick start
===========

Cluster handwritten digits from three views, and compare with k-means on the views side by side.
The data chooses the number of clusters, and the true digits only score the results.
"""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from skmvc import SDMVCClustering
from skmvc.datasets import load_digit_views
from skmvc.metrics import clustering_accuracy

views, digits = load_digit_views()
print(views)

model = SDMVCClustering(n_clusters="auto", random_state=0)
model.fit(views)
print(f"Clusters found: {model.n_clusters_}")
labels = model.labels_at(10)  # any other level of the hierarchy needs no new fit

joined = np.hstack([views.view(name).reshape(len(views), -1) for name in views.names])
baseline = KMeans(10, n_init=10, random_state=0).fit_predict(StandardScaler().fit_transform(joined))

print(f"SDMVC accuracy:   {clustering_accuracy(digits, labels):.3f}")
print(f"k-means accuracy: {clustering_accuracy(digits, baseline):.3f}")
for name, importance in zip(model.view_names_, model.view_importances_, strict=True):
    print(f"Importance of {name}: {importance:.2f}")
