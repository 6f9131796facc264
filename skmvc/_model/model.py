"""The fitted model, and running samples through it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from .._data import ColumnGroups, Samples, read_as_fitted, sample_rows
from .._neural import Assignment, block_size
from .._numeric import Summary
from .._runtime import isolated
from .diagnostics import modularity
from .view_model import ViewModel

Output = Callable[[Assignment], Tensor]

_SCORED_ROWS = 5000  # exact neighbour search is quadratic in them


@dataclass(frozen=True, eq=False)
class Model:
    """All that is needed to predict. It holds no tensors, so each call says where to compute."""

    views: tuple[ViewModel, ...]
    groups: ColumnGroups | None

    @property
    def n_clusters(self) -> int:
        return len(self.views[0].centers)

    @property
    def centers(self) -> np.ndarray:
        """The views' centroids side by side."""
        return np.hstack([view.centers for view in self.views], dtype=np.float64)

    def reordered(self, clusters: np.ndarray) -> Self:
        return replace(self, views=tuple(view.reordered(clusters) for view in self.views))

    def read(self, X: Any, spec: Any, check_matrix: Callable[[Any], object]) -> Samples:
        """``X`` as checked samples with the views of the fit, as the other methods need them."""
        layouts = [view.plan.layout for view in self.views]
        return read_as_fitted(X, layouts, self.groups, spec, check_matrix)

    def infer(self, samples: Samples, device: torch.device, *outputs: Output) -> list[np.ndarray]:
        """Compute each of ``outputs`` for every sample, a block of samples at a time."""
        size = block_size([view.plan.scaler.shape for view in self.views])
        results: list[np.ndarray] = []
        with isolated(device):
            centers = torch.tensor(
                np.stack([v.centers for v in self.views]), device=device
            ).double()
            for start in range(0, len(samples), size):
                block = samples[start : start + size]
                z = [m.embed(view, device) for m, view in zip(self.views, block.views, strict=True)]
                present = torch.as_tensor(block.mask, device=device)
                assignment = Assignment.of(torch.stack(z, dim=1), centers, present)
                parts = [output(assignment).cpu().numpy() for output in outputs]
                results = results or [
                    np.empty((len(samples), *p.shape[1:]), p.dtype) for p in parts
                ]
                for result, part in zip(results, parts, strict=True):
                    result[start : start + size] = part
        return results

    def predict(self, samples: Samples, device: torch.device) -> np.ndarray:
        return self.infer(samples, device, lambda a: a.labels)[0]

    def summarize(self, samples: Samples) -> list[Summary]:
        """The principal components of each view that was trained."""
        pairs = zip(self.views, samples.views, strict=True)
        return [model.plan.summarize(view) for model, view in pairs if model.is_trained]

    def agreement(self, samples: Samples, device: torch.device) -> np.ndarray:
        """The probability that each view's probe gives each sample's predicted cluster."""
        labels = self.predict(samples, device)
        pairs = zip(self.views, samples.views, strict=True)
        return np.column_stack([model.support(view, labels) for model, view in pairs])

    def score(self, samples: Samples, device: torch.device) -> float:
        """The modularity of the predicted labels, on a fixed subsample."""
        samples = samples[sample_rows(samples.mask, _SCORED_ROWS, np.random.default_rng(0))]
        summaries, labels = self.summarize(samples), self.predict(samples, device)
        with isolated(device):
            return modularity(summaries, labels, self.n_clusters, device)
