"""One optimiser step on Eq. 13 for any autoencoders, and the loop that repeats a step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor

from ..._numerics.kmeans import group_means
from ..._runtime import has_bfloat16
from ...functional import clustering_loss, soft_assign
from .adam import STEPS_PER_FLUSH, Adam
from .data import TrainingData
from .networks import ViewNetwork
from .settings import Settings

# Input noise regularises, and networks overfit a small sample sooner, so it falls as 1 / n.
_NOISE_TIMES_ROWS = 1500
_NOISE_RANGE = 0.1, 0.6
_FULL_NOISE_WIDTH = 32  # narrower inputs leave less to overfit, and noise would blur their clusters
_LONE_VIEW_NOISE = 0.5  # no other view can correct the start, so the network must reproduce it


@dataclass(frozen=True, eq=False)
class Objective:
    """What a step needs beyond Eq. 13: the noise on its inputs, and a user's extra loss."""

    noise: list[Tensor | None]  # of each view, the standard deviation on each input
    reconstruction_weights: list[float]
    extra_loss: Callable[[list[Tensor], list[Tensor]], Any] | None

    @classmethod
    def fit(cls, data: TrainingData, labels: np.ndarray | None, settings: Settings) -> Self:
        """Size the noise by each input's spread within clusters, so that it blurs none of them."""
        rows, inputs = data.sample()
        present = data.present.cpu().numpy()[rows]
        groups = np.zeros(len(rows), dtype=int) if labels is None else labels[rows]
        level = float(np.clip(_NOISE_TIMES_ROWS / len(data), *_NOISE_RANGE))
        level *= _LONE_VIEW_NOISE if len(inputs) == 1 and labels is not None else 1
        noise, weights = [], []
        for v, (x, scaling) in enumerate(zip(inputs, data.scalings, strict=True)):
            values = x.flatten(1).cpu().numpy()[present[:, v]].astype(np.float64)
            if settings.noise is None:
                spread = _pooled_spread(values, groups[present[:, v]])
                spread *= level * min(len(spread) / _FULL_NOISE_WIDTH, 1) ** 0.5
            else:
                spread = np.full(values.shape[1], settings.noise / (scaling[1] if scaling else 1))
            noise.append(x.new_tensor(spread).view(x.shape[1:]) if spread.any() else None)
            # The error on large unscaled values would drown the clustering loss.
            is_raw = settings.standardizes(data.names[v]) and scaling is None
            weights.append(1 / max(float(values.var(axis=0).mean()), 1) if is_raw else 1.0)
        return cls(noise, weights, settings.extra_loss)

    def extra(self, z: Sequence[Tensor], q: Sequence[Tensor], present: Tensor) -> Tensor | None:
        """Compute the user's loss on the samples that have every view; None if it is constant."""
        complete = present.all(dim=1)
        if self.extra_loss is None or not complete.any():
            return None
        loss = self.extra_loss([x[complete].float() for x in z], [x[complete] for x in q])
        if isinstance(loss, int | float):
            return None
        if not torch.is_tensor(loss) or loss.numel() != 1:
            found = f"shape {tuple(loss.shape)}" if torch.is_tensor(loss) else type(loss).__name__
            raise ValueError(f"extra_loss must return a tensor that holds one number; got {found}.")
        return loss.sum() if loss.requires_grad else None


def _pooled_spread(x: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Give each column's pooled standard deviation within the groups."""
    squares = np.sum((x - group_means(x, groups)[groups]) ** 2, axis=0)
    return np.sqrt(squares / max(len(x) - len(np.unique(groups)), 1))


class Step(Protocol):
    """Trains every view on a batch of rows, and returns each view's reconstruction loss.

    Its target has the shape (1 or n_views, n_samples, n_clusters), or is None for pretraining. The
    step keeps a reference to it, so the trainer updates it in place. Without an extra loss, a step
    never waits for the device.
    """

    optimizer: Adam
    generator: torch.Generator

    def __call__(self, rows: Tensor) -> Tensor: ...


class AutogradStep:
    """A view at a time, differentiated by torch."""

    def __init__(
        self,
        networks: list[ViewNetwork],
        data: TrainingData,
        target: Tensor | None,
        objective: Objective,
        settings: Settings,
        generator: torch.Generator,
    ) -> None:
        self.networks, self.data, self.target = networks, data, target
        self.objective, self.settings, self.generator = objective, settings, generator
        parameters = {p: None for n in networks for p in n.parameters() if p.requires_grad}
        self.optimizer = Adam(parameters, settings)
        automatic = settings.precision == "auto" and has_bfloat16(data.device)
        self.bfloat16 = automatic or settings.precision == "bfloat16"

    def __call__(self, rows: Tensor) -> Tensor:
        inputs = self.data.take(rows)
        rows = rows.to(self.data.device, non_blocking=True)
        self.optimizer.zero_grad()
        present = self.data.present[rows]
        is_joint = self.target is not None and self.objective.extra_loss is not None
        losses, totals, embeddings, assignments = [], [], [], []
        for v, (network, x) in enumerate(zip(self.networks, inputs, strict=True)):
            # The cast weights must not be cached, or a CUDA graph would replay stale ones.
            with torch.autocast(x.device.type, torch.bfloat16, self.bfloat16, cache_enabled=False):
                z = network.encoder(self._corrupt(x, self.objective.noise[v]))
                decoded = network.decoder(z)
            loss = ((decoded.float() - x).square().flatten(1).mean(dim=1) * present[:, v]).mean()
            losses.append(loss.detach())
            loss = loss * self.objective.reconstruction_weights[v]
            if self.target is not None:
                p, q = self.target[v % len(self.target)][rows], soft_assign(z, network.centers)
                loss = loss + self.settings.gamma * clustering_loss(p, q, present[:, v])
            if is_joint:
                totals.append(loss)
                embeddings.append(z)
                assignments.append(q)
            else:  # at once, so that only one view's activations are held
                loss.backward()
        if is_joint:
            extra = self.objective.extra(embeddings, assignments, present)
            torch.autograd.backward(totals if extra is None else [*totals, extra])
        self.optimizer.step()
        return torch.stack(losses)

    def _corrupt(self, x: Tensor, noise: Tensor | None) -> Tensor:
        if noise is None:
            return x
        return x + torch.empty_like(x).normal_(generator=self.generator).mul_(noise)


class GraphedStep:
    """Another step, captured once as a CUDA graph and replayed from then on."""

    _WARM_UP = 3  # eager steps before the capture, for cuBLAS's workspaces

    def __init__(self, step: Step) -> None:
        self.step, self.optimizer, self.generator = step, step.optimizer, step.generator
        self.calls = 0
        self.graph = torch.cuda.CUDAGraph()
        if torch.__version__ < "2.14":  # which deprecates this call
            self.graph.register_generator_state(step.generator)

    def __call__(self, rows: Tensor) -> Tensor:
        self.calls += 1
        with torch.cuda.device(rows.device):
            if self.calls <= self._WARM_UP:
                return self._warm_up(rows)
            if self.calls == self._WARM_UP + 1:
                self.rows = rows.clone()
                with torch.cuda.graph(self.graph, stream=torch.cuda.Stream()):
                    self.losses = self.step(self.rows)
            self.rows.copy_(rows)
            self.graph.replay()
        return self.losses

    def _warm_up(self, rows: Tensor) -> Tensor:
        """Run eagerly on a side stream, so that lazily made state exists before the capture."""
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            losses = self.step(rows)
        torch.cuda.current_stream().wait_stream(side)
        return losses


def run_steps(step: Step, batches: Tensor) -> Tensor:
    """Train on each batch, and return each view's mean reconstruction loss."""
    totals = []
    for chunk in batches.split(STEPS_PER_FLUSH):
        totals.append(sum(map(step, chunk), torch.zeros((), dtype=torch.float32)))
        step.optimizer.flush()
    return torch.stack(totals).sum(dim=0) / len(batches)
