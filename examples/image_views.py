"""
Images with convolutional networks
==================================

By default an image is summarised by its edges and colours, which is quick. Given a
:class:`~skmvc.autoencoders.ConvAutoencoder`, a view's network sees the pixels instead. Here the
two views are the upper and lower halves of handwritten digits.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

from skmvc import SDMVCClustering
from skmvc.autoencoders import ConvAutoencoder
from skmvc.metrics import clustering_accuracy
from skmvc.plot import EmbeddingDisplay, TrainingDisplay

digits = load_digits()
views = {"upper": digits.images[:, :4], "lower": digits.images[:, 4:]}

network = ConvAutoencoder(channels=(16, 32), kernel_sizes=(3, 3))
model = SDMVCClustering(10, autoencoder=network, update_interval=60, tol=0.005, random_state=0)
print(f"Accuracy: {clustering_accuracy(digits.target, model.fit_predict(views)):.3f}")

EmbeddingDisplay.from_estimator(model, views, max_samples=500)
TrainingDisplay.from_estimator(model)
plt.show()
