"""Scaled training rows as tensors: held on the device if they fit, and streamed if not."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from .._data import View
from .._features import Scaler

_HOST_BUDGET = 2**29  # bytes of scaled rows to hold, so that a fit stays within about a gigabyte
_GPU_PARTS = 3  # rows get one part of a GPU's free memory; networks and activations need the rest
# Activations are many times the input, so a block has few values, but rows enough to vectorise.
_BLOCK_VALUES = 2**18
_BLOCK_ROWS_RANGE = 16, 2048


class TrainingData:
    """The networks' inputs, in float32.

    Batches keep one shape, so a missing view is stood in for by another sample's row. ``present``,
    of shape (n_samples, n_views), takes every such row out of every loss and statistic.
    """

    def __init__(
        self, sources: list[tuple[View, Scaler]], device: torch.device, pinned: bool
    ) -> None:
        views, scalers = zip(*sources, strict=True)
        self.device = device
        self.names = [view.name for view in views]
        self.shapes = [scaler.shape for scaler in scalers]
        self.present = torch.as_tensor(np.column_stack([v.present for v in views]), device=device)
        self._sources = [(_with_stand_ins(view), scaler) for view, scaler in sources]
        self._pinned = pinned and device.type == "cuda"
        self.resident: list[Tensor] | None = None
        if self._fits():
            self.resident = [self._load(view, scaler) for view, scaler in self._sources]
            self._sources = []  # so that a worker process is sent the tensors alone

    def __len__(self) -> int:
        return len(self.present)

    def take(self, rows: Tensor) -> list[Tensor]:
        if self.resident is not None:
            return [x.index_select(0, rows) for x in self.resident]
        return [self._load(view.take(rows.numpy()), scaler) for view, scaler in self._sources]

    def batches(self, n_batches: int, size: int, rng: np.random.Generator) -> Tensor:
        """Rows for ``take``, of shape (n_batches, size), from shuffled passes over the data."""
        passes = [rng.permutation(len(self)) for _ in range(-(-n_batches * size // len(self)))]
        return self._index(np.concatenate(passes)[: n_batches * size].reshape(n_batches, size))

    def fixed_batches(self, size: int, rng: np.random.Generator) -> Tensor:
        """One pass, to be repeated. It is shuffled once, since rows often come sorted by class."""
        return self.batches(-(-len(self) // size), size, rng)

    def blocks(self) -> Iterator[list[Tensor]]:
        """Every sample in order, a block at a time."""
        return map(self.take, self._index(np.arange(len(self))).split(block_size(self.shapes)))

    def _index(self, rows: np.ndarray) -> Tensor:
        return torch.as_tensor(rows, device="cpu" if self.resident is None else self.device)

    def _fits(self) -> bool:
        if any(view.is_sparse and scaler.components is None for view, scaler in self._sources):
            return False
        on_gpu = self.device.type == "cuda"
        budget = torch.cuda.mem_get_info(self.device)[0] // _GPU_PARTS if on_gpu else _HOST_BUDGET
        return torch.float32.itemsize * len(self) * sum(map(math.prod, self.shapes)) <= budget

    def _load(self, view: View, scaler: Scaler) -> Tensor:
        x = torch.empty(len(view), *scaler.shape, dtype=torch.float32, device=self.device)
        for samples, block in view.blocks():
            scaled = torch.from_numpy(scaler(block)).float()
            scaled = scaled.pin_memory() if self._pinned else scaled
            x[samples[0] : samples[-1] + 1].copy_(scaled, non_blocking=self._pinned)
        return x


def block_size(shapes: list[tuple[int, ...]]) -> int:
    """How many samples to put through the encoders at once, so that activations stay small."""
    return int(np.clip(_BLOCK_VALUES // max(map(math.prod, shapes)), *_BLOCK_ROWS_RANGE))


def _with_stand_ins(view: View) -> View:
    samples = np.arange(len(view))
    samples[~view.present] = np.resize(samples[view.present], np.sum(~view.present))
    return view.take(samples)
