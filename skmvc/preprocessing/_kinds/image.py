"""Images as vectors in which similar shapes lie close together."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import DTypeLike
from scipy import ndimage

from ..._data import View
from .._matrices import as_floats, clip_outliers, has_missing, reciprocal, thinned
from .base import Form, Kind

# Histograms of oriented gradients (Dalal and Triggs 2005), with their nine directions. A 7 by 7
# grid on at most 32 pixels a side gives cells of about four pixels, which tolerate a small shift.
_SIDE = 32
_GRID = 7
_DIRECTIONS = 9
_IMAGES_AT_ONCE = 128  # their votes then fit in the processor's cache
_ROWS_FOR_SPREAD = 1000  # only two spreads are needed, each over hundreds of columns


@dataclass(frozen=True, eq=False)
class Image(Kind):
    """Edges and colours, which count equally."""

    name: ClassVar[str | None] = "image"
    forms: ClassVar[set[Form]] = {"images"}
    flattens_images = True
    is_sparse = False

    weights: np.ndarray
    bounds: np.ndarray

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        bounds, spread = clip_outliers(describe_images(thinned(rows, _ROWS_FOR_SPREAD), np.float64))
        for part in np.split(spread, description_widths(view.sample_shape)[:1]):
            part[:] = np.linalg.norm(part)
        return cls(reciprocal(spread), bounds)

    def __call__(self, block: Any, dtype: DTypeLike) -> np.ndarray:
        x = describe_images(block, dtype)
        np.clip(x, *self.bounds.astype(dtype), out=x)
        x *= self.weights.astype(dtype)
        return x

    def width(self, shape: tuple[int, ...]) -> int | None:
        width = sum(description_widths(shape))
        return width if (self.weights.shape, self.bounds.shape) == ((width,), (2, width)) else None


def describe_images(images: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Describe each image's edges and then its colours, both pooled over a coarse grid.

    Unlike pixels, pooled histograms of gradient directions barely change when a stroke moves a
    little. ``images`` has shape (n, height, width) or (n, channels, height, width).
    """
    pixels = _inpaint(as_floats(images, dtype).reshape(len(images), -1, *images.shape[-2:]))
    x = torch.from_numpy(pixels)
    small, edge_grid, colour_grid = _grids(images.shape[1:])
    grey = F.adaptive_avg_pool2d(x.mean(dim=1, keepdim=True), small)
    edges = torch.cat([_edges(part, edge_grid) for part in grey.split(_IMAGES_AT_ONCE)])
    return torch.hstack([edges, F.adaptive_avg_pool2d(x, colour_grid).flatten(1)]).numpy()


def description_widths(shape: tuple[int, ...]) -> tuple[int, int]:
    """Count the numbers that describe the edges, and the colours, of an image of this shape."""
    _, edge_grid, colour_grid = _grids(shape)
    return _DIRECTIONS * math.prod(edge_grid), math.prod([*shape[:-2], *colour_grid])


def _inpaint(images: np.ndarray) -> np.ndarray:
    """Give each missing pixel the value of the nearest known one, so that it makes no edge."""
    for image in filter(has_missing, images) if has_missing(images) else ():
        nearest = ndimage.distance_transform_edt(
            np.isnan(image), (_SIDE, 1, 1), return_distances=False, return_indices=True
        )
        image[:] = image[tuple(nearest)]
    return images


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
    pooled = F.adaptive_avg_pool2d(votes, grid).flatten(1).sqrt()
    return F.normalize(pooled, eps=torch.finfo(grey.dtype).tiny ** 0.5)
