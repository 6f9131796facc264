"""Descriptions of the per-view autoencoders.

The estimator takes a *factory*, not a live module, so that ``clone`` copies no weights. A factory
is any callable ``factory(input_shape, embedding_dim)`` that returns ``(encoder, decoder)``, two
:class:`torch.nn.Module`. ``input_shape`` is the shape of one sample as it was passed to ``fit``,
except that :class:`DenseAutoencoder` and its subclasses get the view's principal components (see
``projection_dim``). Each view trains its own copy of the modules, so a factory may return
ready-built ones. The two classes here are factories whose arguments can be searched, as in
``autoencoder__hidden_layer_sizes``.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any

import torch
import torch.nn.functional as F
from sklearn.base import BaseEstimator
from torch import nn

__all__ = ["ConvAutoencoder", "DenseAutoencoder"]

# Far above any use, so that a slip is refused by name before it exhausts the memory.
_LIMITS = {"hidden_layer_sizes": 100_000, "channels": 10_000, "kernel_sizes": 1_000}


class DenseAutoencoder(BaseEstimator):
    """Fully connected layers with ReLU, a linear embedding, and a mirrored decoder.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, default=(128, 128)
        The encoder's hidden widths. The paper has ``(500, 500, 2000)``.
    """

    def __init__(self, hidden_layer_sizes: Sequence[int] = (128, 128)) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes

    def __call__(
        self,
        input_shape: tuple[int, ...],
        embedding_dim: int,
        generator: torch.Generator | None = None,
    ) -> tuple[nn.Module, nn.Module]:
        """Build an encoder and a decoder, drawing their weights from ``generator``."""
        hidden = _sizes("hidden_layer_sizes", self.hidden_layer_sizes)
        widths = [math.prod(input_shape), *hidden, embedding_dim]

        def layers(widths: list[int]) -> list[nn.Module]:
            return _with_relu(
                [_layer(nn.Linear, generator, m, n, bound=m**-0.5) for m, n in pairwise(widths)]
            )

        encoder = nn.Sequential(nn.Flatten(), *layers(widths))
        return encoder, nn.Sequential(*layers(widths[::-1]), nn.Unflatten(1, input_shape))


class ConvAutoencoder(BaseEstimator):
    """Convolutions of stride 2 with ReLU, a linear embedding, and a mirrored decoder.

    For image views of shape ``(n_samples, height, width)`` or, channels first,
    ``(n_samples, channels, height, width)``, of any size. The defaults are the paper's.

    Parameters
    ----------
    channels : sequence of int, default=(32, 64, 128)
        The number of filters in each of the encoder's convolutions.
    kernel_sizes : sequence of int, default=(5, 5, 3)
        The side of each convolution's kernel.
    """

    def __init__(
        self, channels: Sequence[int] = (32, 64, 128), kernel_sizes: Sequence[int] = (5, 5, 3)
    ) -> None:
        self.channels = channels
        self.kernel_sizes = kernel_sizes

    def __call__(
        self,
        input_shape: tuple[int, ...],
        embedding_dim: int,
        generator: torch.Generator | None = None,
    ) -> tuple[nn.Module, nn.Module]:
        """Build an encoder and a decoder, drawing their weights from ``generator``."""
        channels = _sizes("channels", self.channels)
        kernels = _sizes("kernel_sizes", self.kernel_sizes)
        if not channels or len(channels) != len(kernels):
            raise ValueError("channels and kernel_sizes need one entry for each convolution.")
        if len(input_shape) not in (2, 3):
            raise ValueError(
                f"ConvAutoencoder needs images, but samples have shape {input_shape}. Reshape "
                "the view to (n_samples, height, width), or use DenseAutoencoder."
            )
        image = (1, *input_shape)[-3:]
        depth, *sides = image
        down: list[nn.Module] = []
        up: list[nn.Module] = []
        for i, (filters, kernel) in enumerate(zip(channels, kernels, strict=True), 1):
            # As in the paper, the last convolution is unpadded: 28 becomes 14, 7 and 3.
            pads = [0 if i == len(kernels) and side >= kernel else kernel // 2 for side in sides]
            spans = [side + 2 * pad - kernel for side, pad in zip(sides, pads, strict=True)]
            geometry = kernel, 2, tuple(pads)
            spare = tuple(span % 2 for span in spans)
            down.append(_layer(nn.Conv2d, generator, depth, filters, *geometry))
            up.insert(0, _layer(_Enlarge, generator, filters, depth, *geometry, spare))
            depth, sides = filters, [span // 2 + 1 for span in spans]
        width = depth * math.prod(sides)
        embed = nn.Sequential(nn.Flatten(), _layer(nn.Linear, generator, width, embedding_dim))
        expand = nn.Sequential(
            _layer(nn.Linear, generator, embedding_dim, width), _Reshape((depth, *sides))
        )
        encoder = nn.Sequential(_Reshape(image), *_with_relu([*down, embed]))
        decoder = nn.Sequential(*_with_relu([expand, *up]), _Reshape(input_shape))
        return encoder, decoder


class _Enlarge(nn.ConvTranspose2d):
    """A transposed convolution that adds its bias after: inside, it can take a slow CPU path."""

    bias: torch.Tensor
    padding: tuple[int, ...]

    def forward(self, x: torch.Tensor, output_size: Any = None) -> torch.Tensor:
        y = F.conv_transpose2d(x, self.weight, None, self.stride, self.padding, self.output_padding)
        return y.add_(self.bias[:, None, None].to(y.dtype))


class _Reshape(nn.Module):
    """Reshape each sample, laying images out channels last: convolutions run faster so."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.reshape(-1, *self.shape)
        if x.ndim < 4:
            return x
        # contiguous() would leave one-channel images with strides that read as channels first.
        return torch.empty_like(x, memory_format=torch.channels_last).copy_(x)


def _layer(
    kind: type[nn.Module], generator: torch.Generator | None, *args: Any, bound: float | None = None
) -> nn.Module:
    """Make a layer with the authors' initial weights, leaving the global generator alone.

    They are uniform within ``bound``, or else Glorot's. The choice sets the embedding's scale, and
    through it how sharp Eq. 4 is.
    """
    # torch's own initialisation would draw from the global generator. nn.utils.skip_init avoids it
    # through meta tensors, which spend a second on imports.
    layer: Any = kind.__new__(kind)
    layer.reset_parameters = lambda: None
    layer.__init__(*args, dtype=torch.float32)
    del layer.reset_parameters
    nn.init.zeros_(layer.bias)
    if bound is None:
        nn.init.xavier_uniform_(layer.weight, generator=generator)
    else:
        nn.init.uniform_(layer.weight, -bound, bound, generator=generator)
    return layer if kind is nn.Linear else layer.to(memory_format=torch.channels_last)


def _with_relu(layers: list[nn.Module]) -> list[nn.Module]:
    return [part for layer in layers for part in (layer, nn.ReLU(inplace=True))][:-1]


def _sizes(name: str, sizes: Any) -> list[int]:
    if not isinstance(sizes, list | tuple) or not all(
        isinstance(size, Integral) and not isinstance(size, bool) and int(size) > 0
        for size in sizes
    ):
        raise ValueError(f"{name} must be a tuple of positive integers; got {sizes!r}.")
    if max(sizes, default=0) > _LIMITS[name]:
        raise ValueError(f"{name} must each be at most {_LIMITS[name]:,}; got {max(sizes)}.")
    return [int(size) for size in sizes]
