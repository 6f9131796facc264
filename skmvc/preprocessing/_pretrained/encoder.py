"""A view's encoder, which sees each distinct text or photo once."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, Self

import numpy as np
import torch

from ..._data import PHOTO, Layout, Samples, View, open_photo, photo_digest
from ..._runtime import Message, counted, isolated, usable_device
from . import memory
from .checkpoints import Checkpoint
from .networks import PhotoNetwork, TextNetwork, Thumbnails

_LOCK = threading.Lock()  # tokenizers serve one thread at a time, and a network uses every core


@dataclass(frozen=True, eq=False)
class EncodingOptions:
    """The estimator's parameters that say where and how to encode."""

    wanted_device: str | torch.device
    memory: Any = None
    pretrained: Any = False
    verbose: int = 0

    @cached_property
    def device(self) -> torch.device:
        """The device to encode on. It is looked for only once there is something to encode."""
        return usable_device(self.wanted_device)


@dataclass(eq=False)
class Encoder:
    """A pretrained network for "text" or for "photo"; with no ``checkpoint``, mere thumbnails.

    It remembers its latest encodings, as many as its largest call had, so whatever follows a fit on
    the same samples costs no more encoding. Those and the network are left out of a pickle.
    """

    modality: str
    checkpoint: Checkpoint | None
    keeps_words: bool = False  # whether a view of nothing but texts keeps them beside the encodings
    shape: tuple[int, ...] | None = None  # of an encoding, which the first one tells
    sees_whole_photo: bool = True  # False in older saved models, whose networks saw the middle
    _recent: dict[bytes, np.ndarray] = field(default_factory=dict, repr=False)
    _networks: dict[torch.device, Any] = field(default_factory=dict, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_recent": {}, "_networks": {}}

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # what it computes never changes, so copies of a model can share its work

    def lent(self) -> "Encoder":
        """Give a copy that keeps its encodings when pickled, for the clones of an estimator."""
        return _LentEncoder(**vars(self))

    def encoded_layout(self, layout: Layout) -> Layout:
        """Give the layout that ``encode`` makes of a view with this one."""
        assert self.shape is not None
        if set(layout.types or ()) <= {"text", PHOTO} and not self.keeps_words:
            return Layout(layout.name, self.shape, None)
        [width] = self.shape
        columns = layout.columns and (*layout.columns, *(f"encoding {j}" for j in range(width)))
        types = (*(layout.types or ()), *["encoding"] * width)
        return Layout(layout.name, (len(types),), columns, types)

    def encode(self, view: View, samples: Samples, options: EncodingOptions) -> View:
        """Replace the view's texts or photos by their encodings. A table keeps its columns."""
        source = view.take(view.present)

        def read(function: Callable[[Any], Any], rows: Sequence[int]) -> Iterator[Any]:
            for row, item in zip(rows, self._items(source.take(rows)), strict=True):
                with _naming(view, samples, row):
                    yield function(item)

        # Every file's header is checked here, before the slow part begins.
        keys = list(read(self._key, range(len(source))))
        with _LOCK:
            found = self._find(keys, read, view.name, options)
        if found:
            self.shape = next(iter(found.values())).shape
        missing = np.full(self.shape or 0, np.nan, np.float32)
        data: Any = np.stack([found.get(key, missing) for key in keys])
        layout = self.encoded_layout(Layout.of(replace(view, source=source)))
        data = _SideBySide(source.read(), data) if layout.types else data
        encoded = View(view.name, data, view.rows, layout.columns, None, layout.types)
        return replace(encoded, source=source).spread_over(view.present)

    def _find(
        self, keys: list[Any], read: Callable[..., Any], name: str, options: EncodingOptions
    ) -> dict[bytes, np.ndarray]:
        """Get the encodings of ``keys`` from recent calls, the disk, or else the network."""
        rows = {key: row for row, key in enumerate(keys) if key is not None}
        is_stored = self.checkpoint is not None and memory.location(options.memory) is not None
        found = {key: self._recent[key] for key in rows if key in self._recent}
        if is_stored:
            found |= memory.recall(options.memory, rows.keys() - found.keys())
        new = [key for key in rows if key not in found]
        if new:
            network = self._network(name, options)
            size = network.block_size
            load = partial(self._open, side=network.side) if self.modality == PHOTO else str
            blocks = [new[start : start + size] for start in range(0, len(new), size)]
            for block in counted(blocks, f"encoding {name}", len(blocks), "block", options.verbose):
                items = list(read(load, [rows[key] for key in block]))
                with isolated(options.device):
                    encodings = dict(zip(block, network(items), strict=True))
                if is_stored:
                    memory.store(options.memory, encodings)
                found |= encodings
        self._remember(found)
        return found

    def _open(self, item: Any, side: int) -> Any:
        """Make a photo square for a network, whose own processing would crop its ends away."""
        photo = open_photo(item, side)
        is_squeezed = self.sees_whole_photo and self.checkpoint is not None
        return photo.resize((min(max(photo.size), side),) * 2) if is_squeezed else photo

    def _remember(self, encodings: dict[bytes, np.ndarray]) -> None:
        capacity = max(len(self._recent), len(encodings))
        for key in encodings:
            self._recent.pop(key, None)
        self._recent |= encodings
        for key in list(islice(self._recent, len(self._recent) - capacity)):
            del self._recent[key]

    def _items(self, view: View) -> Iterable[Any]:
        if self.modality != PHOTO:
            return iter_texts(view)
        return (row[0] if view.types else row for _, block in view.blocks() for row in block)

    def _key(self, item: Any) -> bytes | None:
        if self.modality == PHOTO:
            content = photo_digest(item) + (b" whole" if self.sees_whole_photo else b"")
        elif item:
            content = item.encode()
        else:
            return None
        revision = self.checkpoint and self.checkpoint.revision
        return hashlib.sha256(f"{self.modality} {revision} ".encode() + content).digest()

    def _network(self, view: str, options: EncodingOptions) -> Any:
        if self.checkpoint is None:
            return Thumbnails()
        if options.device not in self._networks:
            named = options.pretrained if isinstance(options.pretrained, Mapping) else {}
            network = PhotoNetwork if self.modality == PHOTO else TextNetwork
            try:
                folder = self.checkpoint.folder({str(k): v for k, v in named.items()}.get(view))
                with isolated(options.device):
                    self._networks[options.device] = network(folder, options.device)
            except (OSError, ValueError) as error:
                raise ValueError(
                    f"{self.checkpoint.name!r} cannot be loaded as the {self.modality} encoder of "
                    f"view {view!r}: {str(error).rstrip('.')}."
                ) from error
        return self._networks[options.device]


class _LentEncoder(Encoder):
    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_networks": {}}


@dataclass(frozen=True, eq=False)
class _SideBySide:
    """A table and its encodings, joined a block at a time: objects take eight times the memory."""

    table: np.ndarray
    encodings: np.ndarray
    dtype = np.dtype(object)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.table), self.table.shape[1] + self.encodings.shape[1]

    def __getitem__(self, rows: slice) -> np.ndarray:
        return np.hstack([self.table[rows], self.encodings[rows]])


def iter_texts(view: View) -> Iterator[str]:
    """Join each present sample's text columns, replacing what UTF-8 cannot encode."""
    is_text = [kind == "text" for kind in view.types or ()]
    for row in view.read()[:, is_text]:
        yield "\n".join(filter(None, row)).encode(errors="replace").decode()


def encode_views(
    samples: Samples, encoders: Sequence[Encoder | None], options: EncodingOptions
) -> Samples:
    return samples.with_views(
        encoder.encode(view, samples, options) if encoder and view.present.any() else view
        for view, encoder in zip(samples.views, encoders, strict=True)
    )


@contextmanager
def _naming(view: View, samples: Samples, row: int) -> Iterator[None]:
    """Name the sample in an error. ``row`` counts among the samples that have the view."""
    try:
        yield
    except ValueError as error:
        where = samples.describe(np.flatnonzero(view.present)[[row]])
        raise ValueError(
            Message(
                f"In view {view.name!r}, {where}: {str(error).rstrip('.')}.",
                fix="Replace the photo, or put None in its place for a missing view.",
                command_fix="Replace the photo, or remove it.",
            )
        ) from error
