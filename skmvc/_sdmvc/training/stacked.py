"""The training step for small dense networks, with all views in each matrix product.

Such networks spend their time in Python and dispatch. Here every layer is one batched product over
the views, the gradients are written out (Eqs. 26 and 27 for the clustering loss), and Adam updates
one flat buffer. The update equals that of ``AutogradStep``, except that the input noise is drawn
from a table that was filled beforehand.
"""

import math

import torch
from torch import Tensor, nn

from ...autoencoders import DenseAutoencoder
from ...functional import soft_assign
from .adam import Adam
from .data import TrainingData
from .networks import ViewNetwork
from .settings import Settings
from .steps import Objective

_MAX_WIDTH = 256  # inputs are padded to the widest, which beyond this wastes more than it saves
_NOISE_ROWS = 8192  # far more than a batch, so that a sample seldom meets the same noise twice


def can_stack(networks: list[ViewNetwork], data: TrainingData, settings: Settings) -> bool:
    """Tell whether the networks differ only in input widths, small enough to pad."""
    factories = [network.factory for network in networks]
    hidden = [tuple(f.hidden_layer_sizes) for f in factories if type(f) is DenseAutoencoder]
    return (
        len(hidden) == len(factories)
        and len(set(hidden)) == 1
        and max(map(math.prod, data.shapes)) <= _MAX_WIDTH
        and data.resident is not None
        and settings.precision != "bfloat16"
        # Gradients are written with out= into views of one buffer. MPS on macOS 14 silently loses
        # such results (PyTorch pull request 193385).
        and data.device.type != "mps"
    )


class StackedStep:
    """All views at once. The networks' parameters become slices of the stacked ones."""

    def __init__(
        self,
        networks: list[ViewNetwork],
        data: TrainingData,
        target: Tensor | None,
        objective: Objective,
        settings: Settings,
        generator: torch.Generator,
    ) -> None:
        assert data.resident is not None
        self.target, self.settings, self.generator = target, settings, generator
        self.objective, self.present = objective, data.present
        self.inputs = _pad_and_stack([x.flatten(1) for x in data.resident])
        # Each row's share of a batch's loss: 1 / batch_size, or 0 where the view is missing.
        self.shares = data.present.T[..., None].float().contiguous() / settings.batch_size
        self.widths = self.inputs.new_tensor(list(map(math.prod, data.shapes)))[:, None, None]
        # Drawing fresh noise would be a fifth of the step; rows of a large table do as well.
        self.noise = self.inputs.new_empty(len(networks), _NOISE_ROWS, self.inputs.shape[2])
        spreads = torch.zeros_like(self.inputs[:, 0])
        for v, spread in enumerate(objective.noise):
            if spread is not None:
                spreads[v, : spread.numel()] = spread.flatten()
        self.noise.normal_(generator=generator).mul_(spreads[:, None])

        linears = [[m for m in n.modules() if isinstance(m, nn.Linear)] for n in networks]
        layers = list(zip(*linears, strict=True))
        groups = [[linear.weight for linear in layer] for layer in layers]
        groups += [[linear.bias for linear in layer] for layer in layers]
        flat, stacks = _share_one_buffer([*groups, [network.centers for network in networks]])
        self.weights, self.biases = stacks[: len(layers)], stacks[len(layers) : -1]
        self.centers = stacks[-1]
        self.embedding_layer = len(layers) // 2 - 1
        self.optimizer = Adam([flat], settings)

    def __call__(self, rows: Tensor) -> Tensor:
        x, shares = self.inputs.index_select(1, rows), self.shares.index_select(1, rows)
        picks = torch.randint(_NOISE_ROWS, rows.shape, generator=self.generator, device=rows.device)
        activations = [self.noise.index_select(1, picks).add_(x)]
        without_relu = self.embedding_layer, len(self.weights) - 1
        for i, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            h = torch.baddbmm(bias[:, None], activations[-1], weight.mT)
            activations.append(h if i in without_relu else h.relu_())

        error = activations[-1].sub_(x)
        gradient = error * (shares * (2 / self.widths))
        losses = error.mul_(gradient).sum(dim=(1, 2)) / 2
        for i, weight in reversed(list(enumerate(self.weights))):
            if i not in without_relu:
                gradient *= activations[i + 1].sign_()  # the ReLU's slope
            elif i == self.embedding_layer and self.target is not None:
                p = self.target.index_select(1, rows)
                gradient += self._clustering_gradient(activations[i + 1], p, shares)
                if self.objective.extra_loss is not None:
                    self._add_extra_gradients(activations[i + 1], rows, gradient)
            torch.bmm(gradient.mT, activations[i], out=weight.grad)
            torch.sum(gradient, dim=1, out=self.biases[i].grad)
            if i:
                gradient = torch.bmm(gradient, weight)
        self.optimizer.step()
        return losses

    def _clustering_gradient(self, z: Tensor, p: Tensor, shares: Tensor) -> Tensor:
        """Store the centroids' gradient (Eq. 26), and return the embeddings' (Eq. 27)."""
        mu = self.centers
        lengths = z.square().sum(dim=2, keepdim=True) + mu.square().sum(dim=2)[:, None]
        kernel = lengths.baddbmm_(z, mu.mT, alpha=-2).clamp_(min=0).add_(1).reciprocal_()
        q = kernel / kernel.sum(dim=2, keepdim=True)
        force = (p - q).mul_(kernel).mul_(shares * (2 * self.settings.gamma))
        torch.baddbmm(force.sum(dim=1)[..., None] * mu, force.mT, z, alpha=-1, out=mu.grad)
        return torch.baddbmm(force.sum(dim=2, keepdim=True) * z, force, mu, alpha=-1)

    def _add_extra_gradients(self, z: Tensor, rows: Tensor, gradient: Tensor) -> None:
        """Autograd adds the gradient of a user's loss to the embeddings' and the centroids'."""
        z, mu = z.detach().requires_grad_(), self.centers.detach().requires_grad_()
        loss = self.objective.extra(z.unbind(), soft_assign(z, mu).unbind(), self.present[rows])
        if loss is not None:
            z.grad, mu.grad = gradient, self.centers.grad
            loss.backward()


def _window(stack: Tensor, v: int, like: Tensor) -> Tensor:
    return stack[v][tuple(map(slice, like.shape))]


def _pad_and_stack(tensors: list[Tensor]) -> Tensor:
    """Stack tensors with zeros as padding, which gets no gradient and so stays zero."""
    shape = map(max, zip(*(tensor.shape for tensor in tensors), strict=True))
    stack = tensors[0].new_zeros(len(tensors), *shape)
    for v, tensor in enumerate(tensors):
        _window(stack, v, tensor).copy_(tensor.detach())
    return stack


def _share_one_buffer(groups: list[list[Tensor]]) -> tuple[Tensor, list[Tensor]]:
    """Move each group of parameters into a stack, and all stacks and gradients into one buffer."""
    padded = [_pad_and_stack(group) for group in groups]
    sizes = [stack.numel() for stack in padded]
    flat = torch.cat([stack.flatten() for stack in padded])
    flat.grad = torch.zeros_like(flat)
    stacks = []
    for group, like, values, gradient in zip(
        groups, padded, flat.split(sizes), flat.grad.split(sizes), strict=True
    ):
        stack = values.view_as(like)
        stack.grad = gradient.view_as(like)
        for v, parameter in enumerate(group):
            parameter.data = _window(stack, v, parameter)
        stacks.append(stack)
    return flat, stacks
