"""Photos as users have them: paths, PIL images, or arrays with their channels first or last."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._runtime import import_extra
from .cells import is_missing

PHOTO = "photo"  # the type of a column of them
MAX_PIXELS = 80_000_000  # 240 MB in RGB, and just below where Pillow suspects a decompression bomb

_MAX_CHANNELS = 4  # RGBA; an axis no longer than this is more likely colour than width
_FILE_NAME = re.compile(
    r".+\.(jpe?g|jfif|png|gif|bmp|tiff?|webp|avif|hei[cf]|jp2|p[bgp]m)\s*", re.IGNORECASE
)
_PROBED_CELLS = 100


@dataclass(frozen=True, eq=False)
class ChannelsFirst:
    """Wraps an array on disk whose channels are last, and moves them in each slice read."""

    source: Any

    @property
    def shape(self) -> tuple[int, ...]:
        n_samples, height, width, n_channels = self.source.shape
        return n_samples, n_channels, height, width

    @property
    def dtype(self) -> np.dtype:
        return self.source.dtype

    def __getitem__(self, rows: slice) -> np.ndarray:
        return np.moveaxis(np.asarray(self.source[rows]), -1, 1)


def with_channels_first(images: Any) -> Any:
    """Move the channels of images to their second axis, if they are last, without a copy."""
    shape: tuple[int, ...] = getattr(images, "shape", ())
    if len(shape) != 4 or not shape[3] <= _MAX_CHANNELS < shape[1]:
        return images
    return np.moveaxis(images, -1, 1) if isinstance(images, np.ndarray) else ChannelsFirst(images)


def is_picture(shape: tuple[int, ...]) -> bool:
    """Tell whether samples of this shape are grey, RGB or RGBA pictures, channels first."""
    return len(shape) == 2 or (len(shape) == 3 and shape[0] in (1, 3, 4))


def is_pil_image(cell: Any) -> bool:
    return hasattr(cell, "getbands")


def is_photo_name(text: str) -> bool:
    return _FILE_NAME.fullmatch(text) is not None


def are_photos(cells: Sequence[Any] | np.ndarray) -> bool:
    """Tell whether most of the first filled cells are photos."""
    votes = []
    for cell in cells:
        if isinstance(cell, np.ndarray):  # other matrices are more often time series
            votes.append(cell.ndim == 3 or (cell.ndim == 2 and cell.dtype == np.uint8))
        elif is_pil_image(cell) or isinstance(cell, os.PathLike):
            votes.append(True)
        elif not is_missing(cell):
            votes.append(isinstance(cell, str) and is_photo_name(cell))
        if len(votes) == _PROBED_CELLS:
            break
    return 2 * sum(votes) > len(votes)


def photo_cells(cells: np.ndarray) -> np.ndarray:
    """Replace each missing cell by None, and strip the space around each path."""

    def cleaned(cell: Any) -> Any:
        if isinstance(cell, np.ndarray):
            return None if cell.dtype.kind == "f" and np.isnan(cell).all() else cell
        return None if is_missing(cell) else cell.strip() if isinstance(cell, str) else cell

    return np.fromiter(map(cleaned, cells), object, len(cells))


def open_photo(photo: Any, side: int) -> Any:
    """Open a photo as an upright PIL image in RGB, with white behind what is transparent.

    A large one is reduced, but keeps at least ``side`` pixels each way. An unreadable one gives a
    ``ValueError`` that names it.
    """
    pillow, operations = _pillow("Image"), _pillow("ImageOps")
    with _opened(photo) as image:
        if image is not photo:
            image.draft(None, (side, side))  # a JPEG is then decoded at a fraction of its size
        image = operations.exif_transpose(image)
        if image.mode.startswith(("I", "F")):  # more than 8 bits, which convert would clip
            image = _from_array(np.asarray(image))
        if image.has_transparency_data:
            white = pillow.new("RGBA", image.size, "white")
            image = pillow.alpha_composite(white, image.convert("RGBA"))
        return image.convert("RGB").reduce(max(1, min(image.size) // side))


def photo_digest(photo: Any) -> bytes:
    """Hash the photo's content. A file's header is checked too, but it is not decoded."""
    if isinstance(photo, np.ndarray):
        _check_size(*_channels_last(photo).shape[1::-1])
        return hashlib.sha256(f"{photo.shape} {photo.dtype}".encode() + photo.tobytes()).digest()
    with _opened(photo) as image:
        path = _path(photo)
        if path:
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        about = image.size, image.mode, image.getpalette(), image.info.get("transparency")
        return hashlib.sha256(f"{about} {image.getexif()}".encode() + image.tobytes()).digest()


@contextmanager
def _opened(photo: Any) -> Iterator[Any]:
    pillow, path = _pillow("Image"), _path(photo)
    try:
        if path:
            # Given a path, Pillow would map a TIFF into memory, and scramble a rotated one.
            with open(path, "rb") as file, pillow.open(file) as image:
                _check_size(*image.size)
                yield image
        elif isinstance(photo, np.ndarray):
            yield _from_array(photo)
        elif is_pil_image(photo):
            _check_size(*photo.size)
            yield photo
        else:
            raise ValueError(f"{photo!r:.60} is no path, PIL image or array")
    except (pillow.DecompressionBombError, pillow.DecompressionBombWarning):
        raise ValueError(f"{_name(path)} has more than {MAX_PIXELS:,} pixels") from None
    except FileNotFoundError:
        raise ValueError(f"there is no file {path!r} (from the folder {os.getcwd()!r})") from None
    except (OSError, SyntaxError, ValueError) as error:  # Pillow's decoders raise all of these
        if path and path.lower().endswith((".heic", ".heif")):
            raise ValueError(f"{_name(path)} is HEIC. Save it as JPEG") from error
        raise ValueError(f"{_name(path)} cannot be read: {error}") from error


def _path(photo: Any) -> str | None:
    """Give a photo's file, if it is a path or a PIL image that has not been loaded yet.

    Reading such an image itself would keep its pixels in memory.
    """
    if isinstance(photo, str | os.PathLike):
        return os.fsdecode(photo)
    is_unread = getattr(photo, "tile", None) and photo.tell() == 0
    return photo.filename if is_unread and os.path.isfile(photo.filename) else None


def _name(path: str | None) -> str:
    return f"the file {path!r}" if path else "the photo"


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError(f"it has {width} by {height} pixels, and the limit is {MAX_PIXELS:,}")


def _channels_last(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 3:
        pixels = with_channels_first(pixels[None])[0]
    if not is_picture(pixels.shape) or pixels.dtype.kind not in "biuf":
        raise ValueError(f"a {pixels.dtype} array of shape {pixels.shape} is not grey, RGB or RGBA")
    if pixels.ndim == 2:
        return pixels
    return pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0)


def _from_array(pixels: np.ndarray) -> Any:
    """Take values up to 1, 255 or (if whole) 65,535 as they are, and stretch any others to fit."""
    x = _channels_last(pixels)
    is_16_bit = x.dtype.kind in "iu" and x.min() >= 0 and x.max() < 2**16
    if x.dtype != np.uint8 or x.max() <= 1:
        x = np.nan_to_num(x.astype(np.float32), nan=np.nanmean(x))
        low, high = float(x.min()), float(x.max())
        if is_16_bit and high > 255:
            low, high = 0, 2**16 - 1
        elif low >= 0 and high <= 255:
            low, high = 0, 1 if high <= 1 else 255
        x = np.rint((x - low) * (255 / ((high - low) or 1))).astype(np.uint8)
    return _pillow("Image").fromarray(np.ascontiguousarray(x))


def _pillow(module: str) -> Any:
    return import_extra(f"PIL.{module}", "pretrained", "Reading photos", project="Pillow")
