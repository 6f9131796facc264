"""One view's autoencoder and centroids: choosing its factory, building it and checking it."""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

from ...autoencoders import ConvAutoencoder, DenseAutoencoder

Factory = Callable[[tuple[int, ...], int], tuple[nn.Module, nn.Module]]

_PAPER_HIDDEN_SIZES = 500, 500, 2000
# A layer fewer than the paper's and half as wide, so that it trains in reasonable time on a CPU.
_SMALL_CHANNELS, _SMALL_KERNELS = (16, 32), (5, 3)
_UNCOPYABLE = TypeError, RuntimeError, copy.Error


# A dimension for each cluster lets centroids be orthogonal. The paper's 10 is the least, and the
# cap bounds the cost of Eq. 4 with many clusters, where nearly orthogonal is enough.
_MIN_EMBEDDING_DIM, _MAX_EMBEDDING_DIM = 10, 64


def choose_factory(
    choice: Any, sample_shape: tuple[int, ...], is_flattened: bool, dense: DenseAutoencoder
) -> Factory:
    """Choose a view's factory. ``is_flattened`` says that images reach it as vectors."""
    if not isinstance(choice, str):
        return choice
    if len(sample_shape) > 1 and not (choice == "auto" and is_flattened):
        small = ConvAutoencoder(_SMALL_CHANNELS, _SMALL_KERNELS)
        return ConvAutoencoder() if choice == "paper" else small
    if choice == "paper":
        return DenseAutoencoder(_PAPER_HIDDEN_SIZES)
    return dense


def is_builtin(factory: Factory) -> bool:
    return type(factory) in (DenseAutoencoder, ConvAutoencoder)


def build_autoencoder(
    name: str,
    factory: Any,
    input_shape: tuple[int, ...],
    embedding_dim: int,
    generator: torch.Generator,
) -> tuple[nn.Module, nn.Module]:
    """Call a factory, and check that a user's returns what it should."""
    if is_builtin(factory):
        try:
            return factory(input_shape, embedding_dim, generator)
        except ValueError as error:
            raise ValueError(f"The autoencoder of view {name!r} cannot be built: {error}") from None
    built = factory(input_shape, embedding_dim)
    is_pair = isinstance(built, tuple | list) and len(built) == 2
    if not is_pair or not all(isinstance(module, nn.Module) for module in built):
        raise TypeError(
            f"The autoencoder factory of view {name!r} must return (encoder, decoder), two torch "
            f"modules; got {type(built).__name__}."
        )
    encoder, decoder = (module.to("cpu", torch.float32).eval() for module in _own_copy(name, built))
    advice = (
        f"The autoencoder of view {name!r} must encode samples of shape {input_shape} to "
        f"({embedding_dim},) and decode them back to the same shape. Use the factory's two "
        "arguments to size its layers."
    )
    x = torch.zeros(2, *input_shape, dtype=torch.float32)
    for part, module, shape in (
        ("encoder", encoder, [embedding_dim]),
        ("decoder", decoder, input_shape),
    ):
        try:
            with torch.no_grad():
                x = module(x)
        except (RuntimeError, ValueError, IndexError) as error:
            raise ValueError(f"{advice} Its {part} raised: {error}") from error
        if not torch.is_tensor(x):
            raise TypeError(
                f"The {part} of view {name!r} must return one tensor; got {type(x).__name__}. Wrap "
                "it in a module that picks the output."
            )
        if x.shape != (2, *shape):
            raise ValueError(advice)
    return encoder, decoder


def snapshot(factory: Factory) -> Factory:
    """Copy a factory, if possible, so that the caller's later changes do not reach the model."""
    try:
        return copy.deepcopy(factory)
    except _UNCOPYABLE:
        return factory


def _own_copy(name: str, built: Any) -> Any:
    """Copy an encoder and a decoder, since a factory may return modules that the user keeps.

    The pair is copied as one, so that weights tied between them stay tied.
    """
    values = [v for module in built for layer in module.modules() for v in vars(layer).values()]
    # deepcopy refuses tensors computed from parameters, which weight_norm keeps as attributes.
    kept = {id(v): v.detach().clone() for v in values if torch.is_tensor(v) and not v.is_leaf}
    with suppress(*_UNCOPYABLE):
        return copy.deepcopy(built, dict(kept))
    # A lock or an open file holds no weights, so the copy can share it.
    plain = [v for v in values if not isinstance(v, dict | torch.Tensor) and not callable(v)]
    try:
        return copy.deepcopy(built, kept | {id(v): v for v in plain if snapshot(v) is v})
    except _UNCOPYABLE as error:
        raise TypeError(
            f"The autoencoder of view {name!r} cannot be copied ({error}), and each view trains "
            "its own copy. Give its modules a __deepcopy__ method."
        ) from error


class ViewNetwork(nn.Module):
    """The encoder f, decoder g and centroids mu of one view."""

    def __init__(
        self,
        name: str,
        factory: Factory,
        input_shape: tuple[int, ...],
        centers_shape: tuple[int, int],
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.factory = factory
        self.encoder, self.decoder = build_autoencoder(
            name, factory, input_shape, centers_shape[1], generator
        )
        self.centers = nn.Parameter(torch.zeros(centers_shape, dtype=torch.float32))

    @torch.no_grad()
    def absorb(self, mean: Tensor, scale: float) -> None:
        """Make a built-in network that was trained on ``(x - mean) / scale`` work on ``x``."""
        kinds = nn.Linear, nn.Conv2d, nn.ConvTranspose2d
        layers: list[Any] = [layer for layer in self.modules() if isinstance(layer, kinds)]
        first, last = layers[0], layers[-1]
        first.weight /= scale
        last.weight *= scale
        last.bias *= scale
        if first.weight.ndim == 2:  # for convolutions, the mean is zero
            first.bias -= first.weight @ mean.flatten()
            last.bias += mean.flatten()


def centers_shape(n_clusters: int, embedding_dim: int | None) -> tuple[int, int]:
    """Give the shape of a view's centroids. By default, the width follows ``n_clusters``."""
    automatic = min(max(_MIN_EMBEDDING_DIM, n_clusters), _MAX_EMBEDDING_DIM)
    return n_clusters, embedding_dim or automatic


def in_float64(encoder: nn.Module, input_shape: tuple[int, ...]) -> nn.Module:
    """Convert a user's encoder, which is on the CPU, to take and return float64.

    Its code may insist on float32, as with ``x.float()``. Rounding a row is harmless, so each layer
    then casts its input back. Only if that fails too does the arithmetic stay in float32.
    """
    x = torch.zeros(2, *input_shape, dtype=torch.float64)
    double = _Cast(encoder, torch.float64)
    if _runs(double, x):
        return double
    hooks = [layer.register_forward_pre_hook(_cast_inputs) for layer in encoder.modules()]
    if _runs(double, x):
        return double
    for hook in hooks:
        hook.remove()
    return _Cast(encoder, torch.float32)


class _Cast(nn.Module):
    def __init__(self, encoder: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.encoder, self.dtype = encoder.to(dtype), dtype

    def forward(self, x: Tensor) -> Tensor:
        return self.encoder(x.to(self.dtype)).double()


def _cast_inputs(layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(x.double() if torch.is_tensor(x) and x.is_floating_point() else x for x in inputs)


@torch.no_grad()
def _runs(encoder: nn.Module, x: Tensor) -> bool:
    try:
        encoder(x)
    except RuntimeError:
        return False
    return True
