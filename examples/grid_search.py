"""
A search without labels
=======================

``score`` needs no labels, so a grid search can compare settings. Here it compares numbers of
clusters, as a second opinion on ``n_clusters="auto"``, which takes one fit. Pass a
:class:`~skmvc.Views`, which scikit-learn splits by sample. The data is five of the ten handwritten
digits.
"""

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV, ShuffleSplit

from skmvc import SDMVCClustering
from skmvc.datasets import load_digit_views
from skmvc.plot import ScoreDisplay

views, digits = load_digit_views()
views = views[digits < 5]

tried = [3, 4, 5, 6, 7]
search = GridSearchCV(
    SDMVCClustering(update_interval=50, random_state=0),
    {"n_clusters": tried},
    cv=ShuffleSplit(1, test_size=0.4, random_state=0),
).fit(views)
print("The search chooses", search.best_params_["n_clusters"])
print('"auto" chooses', SDMVCClustering("auto", random_state=0).fit(views).n_clusters_)

ScoreDisplay(tried, search.cv_results_["mean_test_score"]).plot()
plt.show()
