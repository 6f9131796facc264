"""Checks on the networks, so that an error can name the network that is at fault."""

import torch
from torch import Tensor

from ..._runtime import borrowed_global_generator
from .assignment import Assignment
from .data import TrainingData
from .networks import ViewNetwork, is_builtin
from .settings import Settings

_CHECKED_ROWS = 64
_ROUNDING = 1e-4  # of the largest value: float32 layers differ by less between calls


@torch.no_grad()
def check_network(name: str, network: ViewNetwork, x: Tensor) -> float:
    """Try an untrained network on real rows, and return its reconstruction loss."""
    x = x[:: -(-len(x) // _CHECKED_ROWS)]
    z = network.eval().encoder(x)
    decoded = network.decoder(z)
    if not is_builtin(network.factory):
        for part, output in ("encoder", z), ("decoder", decoded):
            if not output.isfinite().all():
                raise ValueError(
                    f"The {part} of view {name!r} returns NaN or infinity before any training. "
                    "Check its layers. Unless scale=None, its inputs may be negative."
                )
    return float((decoded - x).square().mean())


@torch.no_grad()
def network_warnings(
    networks: list[ViewNetwork], data: TrainingData, assignment: Assignment
) -> list[str]:
    """Give a warning for each encoder that has collapsed, or that mixes a batch's rows."""
    found = []
    for v, (network, x) in enumerate(zip(networks, data.sample()[1], strict=True)):
        name, z = data.names[v], assignment.z[:, v]
        if _agree(z, z[:1]) and not _agree(x, x[:1]):
            found.append(
                f"The encoder of view {name!r} has collapsed: it gives every sample the same "
                "embedding, though they differ. Check the autoencoder, or lower learning_rate."
            )
        elif not is_builtin(network.factory) and _mixes_rows(network, x[:_CHECKED_ROWS]):
            found.append(
                f"The encoder of view {name!r} makes a sample's embedding depend on the other rows "
                "of its batch, so predictions will depend on what else is passed. A BatchNorm "
                "layer needs track_running_stats=True."
            )
    return found


def diverged(name: str, network: ViewNetwork, settings: Settings) -> ValueError:
    advice = "Lower learning_rate, or scale the view (scale='auto')."
    if not is_builtin(network.factory):
        advice += " Its autoencoder may also return NaN for some inputs, which include noise."
    if settings.extra_loss is not None:
        advice += " Check that extra_loss and its gradient are finite."
    return ValueError(f"Training diverged in view {name!r}: its loss is not finite. {advice}")


def _mixes_rows(network: ViewNetwork, x: Tensor) -> bool:
    """Tell whether the first row's embedding changes when the others become copies of it."""
    embeddings = []
    for batch in x, x[:1].expand_as(x).clone():
        with borrowed_global_generator(True, 0, x.device):  # an encoder may draw random numbers
            embeddings.append(network.eval().encoder(batch))
    return not _agree(embeddings[0], torch.cat([embeddings[1][:1], embeddings[0][1:]]))


def _agree(found: Tensor, expected: Tensor) -> bool:
    return bool((found - expected).abs().max() <= _ROUNDING * found.abs().max())
