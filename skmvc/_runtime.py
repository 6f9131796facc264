"""Where and how torch computes: the device, the precision, and private random generators."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch


def resolve_device(device: str | torch.device) -> torch.device:
    """The device to train on. Asking for one that is absent is an error."""
    if device == "auto":
        return next(filter(_is_available, map(torch.device, ["cuda", "mps", "cpu"])))
    try:
        chosen = torch.device(device)
    except RuntimeError:
        raise ValueError(
            f"device must be 'auto', 'cpu', 'cuda', 'cuda:N' or 'mps'; got {device!r}."
        ) from None
    if not _is_available(chosen):
        raise ValueError(
            f"device={str(device)!r} is not available on this machine with torch "
            f"{torch.__version__}. Use device='auto' or device='cpu'."
        )
    return chosen


def inference_device(device: str | torch.device) -> torch.device:
    """The device to predict on: the CPU where a model's GPU is absent or lacks float64."""
    chosen = torch.device("cuda" if device == "auto" else device)
    return chosen if chosen.type == "cuda" and _is_available(chosen) else torch.device("cpu")


def _is_available(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_available() and (device.index or 0) < torch.cuda.device_count()
    return device.type == "cpu" or (device.type == "mps" and torch.backends.mps.is_available())


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bfloat16 instructions. Emulating them is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    # torch has no public test for this; should the private one go, float32 is always right.
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def make_generator(rng: np.random.Generator, device: torch.device | str = "cpu") -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))


@contextmanager
def isolated(device: torch.device) -> Iterator[None]:
    """Undo the caller's torch modes for a while, and say what to do when a GPU is full."""
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for kind in {"cpu", device.type}:
            stack.enter_context(torch.autocast(kind, enabled=False))
        if torch.get_default_device().type != "cpu":  # this context slows every call a little
            stack.enter_context(torch.device("cpu"))
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise MemoryError(
                f"The device {device} ran out of memory. Lower batch_size or max_samples, use a "
                "smaller autoencoder, or set device='cpu'."
            ) from error


@contextmanager
def borrowed_global_generator(needed: bool, seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's global generator, which users' modules draw on, and put it back after."""
    if not needed:
        yield
        return
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield
