"""The baseline for step timings: a float32 PyTorch loop over the views, as a tutorial has it."""

import torch
from torch import nn


def plain_step(factories, inputs, target, embedding_dim, noise, gamma):
    """A function that trains each view's own copy of the given networks on a batch of rows."""
    views = []
    for factory, x in zip(factories, inputs, strict=True):
        modules = factory(tuple(x.shape[1:]), embedding_dim)
        if x.ndim > 2:  # with torch's own layers and memory layout
            modules = [_untuned(module) for module in modules]
        encoder, decoder = (module.to(x.device) for module in modules)
        centers = nn.Parameter(torch.randn(target.shape[1], embedding_dim, device=x.device))
        optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters(), centers])
        views.append((x, encoder, decoder, centers, optimizer))

    def step(rows):
        for x, encoder, decoder, centers, optimizer in views:
            batch = x[rows]
            z = encoder(batch + noise * torch.randn_like(batch) if noise else batch)
            q = 1 / (1 + ((z[:, None] - centers) ** 2).sum(dim=2))
            q = q / q.sum(dim=1, keepdim=True)
            divergence = nn.functional.kl_div(q.log(), target[rows], reduction="batchmean")
            loss = nn.functional.mse_loss(decoder(z), batch) + gamma * divergence
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    return step


def _untuned(network):
    for module in network.modules():
        if type(module).__name__ == "_Reshape":
            module.forward = lambda x, shape=module.shape: x.reshape(-1, *shape)
        if isinstance(module, nn.ConvTranspose2d):
            module.__class__ = nn.ConvTranspose2d
        for parameter in module.parameters(recurse=False):
            parameter.data = torch.empty(parameter.shape).copy_(parameter.detach())
    return network
