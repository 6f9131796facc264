"""Where torch computes, and in what precision."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


def resolve_device(device: str | torch.device) -> torch.device:
    """The device to train on. Asking for one that is absent is an error."""
    if device == "auto":
        # Not MPS: it has kernels that give wrong results silently, and no test here covers it.
        return torch.device("cuda" if _is_available(torch.device("cuda")) else "cpu")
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
        if device.type == "cuda":
            stack.enter_context(_exact_cuda())
        try:
            yield
        except RuntimeError as error:
            if not _is_out_of_memory(error):
                raise
            raise MemoryError(
                f"The device {device} ran out of memory. Lower batch_size or max_samples, use a "
                "smaller autoencoder, or set device='cpu'."
            ) from error


def _is_out_of_memory(error: RuntimeError) -> bool:
    """MPS has no error class for it, and refuses a single huge tensor in other words."""
    signs = "MPS backend out of memory", "Invalid buffer size"
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


@contextmanager
def _exact_cuda() -> Iterator[None]:
    """Have cuDNN choose the same deterministic kernels every time, and float32 mean float32.

    TF32 keeps ten bits, which loses small distances. Layers that may be rough run in bfloat16.
    """
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    wanted: list[tuple[Any, str, Any]] = [
        (cudnn, "deterministic", True),
        (cudnn, "benchmark", False),
    ]
    if hasattr(cudnn, "conv"):  # from torch 2.9, which may refuse to read the older switches
        owners = cudnn.conv, getattr(cudnn, "rnn"), matmul  # noqa: B009
        wanted += [(o, "fp32_precision", "ieee") for o in owners if o.fp32_precision == "tf32"]
    else:
        wanted += [(cudnn, "allow_tf32", False), (matmul, "allow_tf32", False)]
    with ExitStack() as stack:
        for owner, name, value in wanted:
            # The switches are the whole process's. Putting back only what was changed here keeps
            # fits that overlap in threads from restoring each other's values.
            if (before := getattr(owner, name)) != value:
                setattr(owner, name, value)
                stack.callback(setattr, owner, name, before)
        yield
