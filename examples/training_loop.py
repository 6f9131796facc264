"""
The published loop at work
==========================

As in the paper's MNIST-USPS, each sample here is two different images of the same digit. Neither
view clusters well alone. Training both against one unified target makes each view's labels
accurate, and the share of samples on which they agree, the aligned rate, shows this without any
true labels. With a target for each view, as in the paper's ablation, they stay apart.
:doc:`/method` describes the loop.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from skmvc import SDMVCClustering
from skmvc.metrics import clustering_accuracy

pixels, digits = load_digits(return_X_y=True)
rng, partners = np.random.default_rng(0), np.arange(len(digits))
for digit in range(10):
    partners[digits == digit] = rng.permutation(partners[digits == digit])
views = {"first image": pixels, "second image": pixels[partners]}

model = SDMVCClustering(
    10, init="k-means", pretrain_epochs=20, update_interval=40, tol=None, max_iter=8, random_state=0
)
_, panels = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
for panel, target in zip(panels, ["unified", "own"], strict=True):
    rounds = []
    model.set_params(target=target).fit(views, callback=rounds.append)
    for v, name in enumerate(views):
        accuracy = [clustering_accuracy(digits, state.view_labels[:, v]) for state in rounds]
        panel.plot(accuracy, ".-", label=f"Accuracy of the {name}")
    accuracy = [clustering_accuracy(digits, state.labels) for state in rounds]
    panel.plot(accuracy, "k.-", label="Accuracy of both")
    panel.plot([state.aligned_rate for state in rounds], "k:", label="Aligned rate")
    panel.set(title=f'target="{target}"', xlabel="Round")
    print(f"{target}: accuracy {accuracy[-1]:.3f}, aligned rate {model.aligned_rate_:.3f}")
panels[0].legend()
plt.show()
