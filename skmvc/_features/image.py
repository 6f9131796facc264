"""Images as vectors in which similar shapes lie close together."""

import math

import numpy as np
import torch
import torch.nn.functional as F

from .kind import Kind, Weighting
from .matrices import reciprocal, winsorize

_SIDE = 32
_GRID = 7
_DIRECTIONS = 9


def describe_images(images: np.ndarray) -> np.ndarray:
    """Each image's edges and then its colours, both pooled over a coarse grid.

    Unlike pixels, pooled histograms of gradient directions barely change when a stroke moves a
    little. ``images`` has shape (n, height, width) or (n, channels, height, width).
    """
    x = torch.from_numpy(images.astype(np.float64)).reshape(len(images), -1, *images.shape[-2:])
    small, edge_grid, colour_grid = _grids(images.shape[1:])
    grey = F.adaptive_avg_pool2d(x.mean(dim=1, keepdim=True), small)
    edges = torch.cat([_edges(part, edge_grid) for part in grey.split(128)])
    return torch.hstack([edges, F.adaptive_avg_pool2d(x, colour_grid).flatten(1)]).numpy()


def description_widths(shape: tuple[int, ...]) -> tuple[int, int]:
    """How many numbers describe the edges, and the colours, of an image of this shape."""
    _, edge_grid, colour_grid = _grids(shape)
    return _DIRECTIONS * math.prod(edge_grid), math.prod([*shape[:-2], *colour_grid])


def _grids(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    height, width = shape[-2:]
    return [
        (min(height, _SIDE), min(width, _SIDE)),
        (min(-(-height // 2), _GRID), min(-(-width // 2), _GRID)),
        (min(height, 2 * _GRID), min(width, 2 * _GRID)),
    ]


def _edges(grey: torch.Tensor, grid: tuple[int, int]) -> torch.Tensor:
    padded = F.pad(grey, (1, 1, 1, 1), mode="replicate")
    across = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]
    down = padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    strength = torch.hypot(across, down)
    direction = torch.atan2(down, across) * (_DIRECTIONS / (2 * math.pi))
    lower = direction.floor()
    votes = grey.new_zeros(len(grey), _DIRECTIONS, *grey.shape[2:])
    for index, share in [(lower, 1 - direction + lower), (lower + 1, direction - lower)]:
        votes.scatter_add_(1, (index % _DIRECTIONS).long(), strength * share)
    return F.normalize(F.adaptive_avg_pool2d(votes, grid).flatten(1).sqrt(), eps=1e-150)


def _width(shape: tuple[int, ...]) -> int:
    return sum(description_widths(shape))


def _weigh(x: np.ndarray, shape: tuple[int, ...]) -> Weighting:
    """Edges and colours count equally."""
    bounds, spread = winsorize(x)
    for part in np.split(spread, description_widths(shape)[:1]):
        part[:] = np.linalg.norm(part)
    return reciprocal(spread), bounds


IMAGE = Kind("image", describe_images, _weigh, _width)
