"""Scaled training rows as tensors: held on the device if they fit, and streamed if not."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ...autoencoders import DenseAutoencoder
from .networks import ViewNetwork, is_builtin
from .settings import Settings

_HOST_BUDGET = 2**29  # bytes of scaled rows to hold, so that a fit stays within about a gigabyte
# Rows get this part of a GPU's memory. The free memory varies, and would let a seed's result vary.
_GPU_PARTS = 4
# Activations are many times the input, so a block has few values, but rows enough to vectorise.
_BLOCK_VALUES = 2**18
_BLOCK_ROWS_RANGE = 16, 4096
_SAMPLE_BLOCKS = 8  # enough rows for a mean and a spread, in a few megabytes

Scaling = tuple[Tensor, float]  # a view is trained on (x - mean) / scale


@dataclass(frozen=True, eq=False)
class NetworkInput:
    """One view's scaled training rows, wherever they are kept."""

    name: str
    shape: tuple[int, ...]
    present: np.ndarray
    is_sparse: bool  # whether holding all the rows would make a sparse matrix dense
    read: Callable[[np.ndarray], np.ndarray]  # float32 rows, of samples that are present


class TrainingData:
    """The networks' inputs, in float32.

    Every batch must have the same shape, so another sample's row takes the place of a missing view.
    ``present``, of shape (n_samples, n_views), masks such rows in every loss and statistic.
    """

    def __init__(self, sources: list[NetworkInput], device: torch.device, pinned: bool) -> None:
        self.device = device
        self.names = [source.name for source in sources]
        self.shapes = [source.shape for source in sources]
        self.present = torch.as_tensor(np.column_stack([s.present for s in sources]), device=device)
        self.scalings: list[Scaling | None] = [None] * len(sources)
        self._sources = sources
        self._stand_ins = [_with_stand_ins(source.present) for source in sources]
        self._pinned = pinned and device.type == "cuda"
        self.resident: list[Tensor] | None = None
        if self._fits_in_memory():
            self.resident = list(map(self._load, sources, self._stand_ins))
            self._sources = []  # so that a worker process is sent the tensors alone

    def __len__(self) -> int:
        return len(self.present)

    def take(self, rows: Tensor) -> list[Tensor]:
        if self.resident is not None:
            return [x.index_select(0, rows) for x in self.resident]
        pairs = zip(self._sources, self._stand_ins, strict=True)
        inputs = [self._load(source, stand_ins[rows.numpy()]) for source, stand_ins in pairs]
        return _scaled(inputs, self.scalings)

    def sample(self) -> tuple[np.ndarray, list[Tensor]]:
        """Choose evenly spaced rows, with each view's first among them, and give their inputs."""
        spaced = np.arange(
            0, len(self), -(-len(self) // (_SAMPLE_BLOCKS * block_size(self.shapes)))
        )
        rows = np.union1d(spaced, self.present.cpu().numpy().argmax(axis=0))
        return rows, self.take(self._index(rows))

    def rescaled(self, scalings: list[Scaling | None]) -> Self:
        other = copy.copy(self)
        other.scalings = scalings
        other.resident = self.resident and _scaled(self.resident, scalings)
        return other

    def batches(
        self, n_batches: int, size: int, rng: np.random.Generator, pool: np.ndarray | None = None
    ) -> Tensor:
        """Draw rows for ``take``, of shape (n_batches, size), by shuffling the ``pool``.

        By default that holds every row once.
        """
        pool = np.arange(len(self)) if pool is None else pool
        passes = [rng.permutation(pool) for _ in range(-(-n_batches * size // len(pool)))]
        return self._index(np.concatenate(passes)[: n_batches * size].reshape(n_batches, size))

    def fixed_batches(self, size: int, rng: np.random.Generator) -> Tensor:
        """Draw one pass, to be repeated. It is shuffled, since rows often come sorted by class."""
        return self.batches(-(-len(self) // size), size, rng)

    def blocks(self) -> Iterator[list[Tensor]]:
        """Give every sample's inputs in order, a block at a time."""
        return map(self.take, self._index(np.arange(len(self))).split(block_size(self.shapes)))

    def _index(self, rows: np.ndarray) -> Tensor:
        return torch.as_tensor(rows, device="cpu" if self.resident is None else self.device)

    def _fits_in_memory(self) -> bool:
        if any(source.is_sparse for source in self._sources):
            return False
        on_gpu = self.device.type == "cuda"
        budget = torch.cuda.mem_get_info(self.device)[1] // _GPU_PARTS if on_gpu else _HOST_BUDGET
        return torch.float32.itemsize * len(self) * sum(map(math.prod, self.shapes)) <= budget

    def _load(self, source: NetworkInput, rows: np.ndarray) -> Tensor:
        x = torch.from_numpy(source.read(rows))
        return (x.pin_memory() if self._pinned else x).to(self.device, non_blocking=self._pinned)


def block_size(shapes: list[tuple[int, ...]]) -> int:
    """Choose how many samples to encode at once, so that activations stay small."""
    return int(np.clip(_BLOCK_VALUES // max(map(math.prod, shapes)), *_BLOCK_ROWS_RANGE))


def _scaled(inputs: list[Tensor], scalings: list[Scaling | None]) -> list[Tensor]:
    pairs = zip(inputs, scalings, strict=True)
    return [x if scaling is None else (x - scaling[0]) / scaling[1] for x, scaling in pairs]


def _with_stand_ins(present: np.ndarray) -> np.ndarray:
    rows = np.arange(len(present))
    rows[~present] = np.resize(rows[present], np.sum(~present))
    return rows


def standardized(
    data: TrainingData, networks: list[ViewNetwork], settings: Settings
) -> TrainingData:
    """Centre each view that has ``scale=None`` and divide it by one number, for training.

    That keeps its geometry, and brings it to the size at which the built-in networks train well.
    Afterwards, ``ViewNetwork.absorb`` moves the change into the weights. It cannot do so for a
    user's network, and the published ones follow the paper, so both get the values as they are.
    """
    wanted = [
        settings.standardizes(name) and is_builtin(network.factory)
        for name, network in zip(data.names, networks, strict=True)
    ]
    if not any(wanted):
        return data
    scalings: list[Scaling | None] = [None] * len(networks)
    inputs = data.sample()[1]
    for v in np.flatnonzero(wanted):
        x = inputs[v].cpu().numpy().astype(np.float64)
        # A convolution pads with zeros, so it cannot absorb a shift.
        mean = x.mean(axis=0) * (type(networks[v].factory) is DenseAutoencoder)
        scalings[v] = inputs[v].new_tensor(mean), float(np.sqrt(np.mean((x - mean) ** 2))) or 1.0
    return data.rescaled(scalings)
