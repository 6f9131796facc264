"""Where torch computes, and in what precision.

torch has process-wide switches for rounding and determinism. They are set here for a while, and
only what was changed is put back, so fits that overlap in threads do not restore each other's
values.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch

from .parallel import safe_after_fork


def resolve_device(device: str | torch.device) -> torch.device:
    """Give the device to train on. Asking for one that does not work is an error."""
    if device == "auto":
        # Not MPS: it has kernels that give wrong results silently, and no test here covers it.
        return usable_device("cuda")
    try:
        chosen = torch.device(device)
    except RuntimeError:
        raise ValueError(
            f"device must be 'auto', 'cpu', 'cuda', 'cuda:N' or 'mps'; got {device!r}."
        ) from None
    usable = usable_device(chosen)
    if usable.type != chosen.type:
        raise ValueError(
            f"device={str(device)!r} is not available on this machine with torch "
            f"{torch.__version__}, or is too old or too new for it. Use device='auto' or "
            "device='cpu'."
        )
    return usable


def inference_device(device: str | torch.device) -> torch.device:
    """Give the device to predict on: a CUDA device only if it is named, and works.

    Prediction is mostly NumPy's work, which the CPU shares among threads. So ``"auto"`` gains
    nothing from a GPU, and does not start CUDA. MPS lacks float64.
    """
    is_named = device != "auto" and torch.device(device).type == "cuda"
    return usable_device(device if is_named else "cpu")


def usable_device(device: str | torch.device) -> torch.device:
    """Give the device if it works, and else the CPU. A CUDA device gets its index."""
    chosen = torch.device("cuda" if device == "auto" else device)
    if chosen.type == "mps" and torch.backends.mps.is_available():
        return chosen
    if chosen.type == "cuda" and torch.cuda.is_available():
        # This fails in a forked process, and on a GPU for which this torch has no kernels.
        with suppress(RuntimeError):
            index = torch.cuda.current_device() if chosen.index is None else chosen.index
            if index < torch.cuda.device_count():
                torch.ones(1, device=torch.device("cuda", index)).add_(1).item()
                return torch.device("cuda", index)
    return torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Tell whether the hardware has bfloat16 instructions. Emulating them is slow."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    # torch has no public test for this; should the private one go, float32 is always right.
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


@contextmanager
def isolated(device: torch.device) -> Iterator[None]:
    """Undo the caller's torch modes for a while, and say what to do when a GPU is full."""
    with ExitStack() as stack:
        stack.enter_context(safe_after_fork())
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for kind in {"cpu", device.type}:
            stack.enter_context(torch.autocast(kind, enabled=False))
        if torch.get_default_device().type != "cpu":  # this context slows every call a little
            stack.enter_context(torch.device("cpu"))
        stack.enter_context(exact_matmul())
        if device.type == "cuda":
            stack.enter_context(deterministic_cudnn())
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
def exact_matmul() -> Iterator[None]:
    """Have matrix products keep float32's digits. TF32 and bfloat16 lose small distances.

    Convolutions compute no distances, so they keep the user's setting.
    """
    lowered = [(owner, own) for owner, own, value in _switches() if value in ("tf32", "bf16")]
    precision = "highest"
    with suppress(RuntimeError):  # torch refuses to say once the newer switches have been used
        precision = torch.get_float32_matmul_precision()
    with ExitStack() as stack:
        if precision != "highest":  # this setter overwrites the newer switches too
            for owner, own, _ in _switches():
                stack.callback(setattr, owner, "fp32_precision", own)
            stack.callback(torch.set_float32_matmul_precision, precision)
            torch.set_float32_matmul_precision("highest")
        else:
            for owner, own in lowered:
                stack.callback(setattr, owner, "fp32_precision", own)
                owner.fp32_precision = "ieee"
        yield


@contextmanager
def exact_convolutions(needed: bool) -> Iterator[None]:
    """Have cuDNN keep float32's digits, where by default it rounds to TF32."""
    convolutions: Any = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    with ExitStack() as stack:
        if needed and convolutions.fp32_precision == "tf32":
            stack.callback(setattr, convolutions, "fp32_precision", "tf32")
            convolutions.fp32_precision = "ieee"
        yield


@contextmanager
def deterministic_cudnn() -> Iterator[None]:
    """Have cuDNN choose the same deterministic kernels every time."""
    with ExitStack() as stack:
        for name, value in ("deterministic", True), ("benchmark", False):
            if getattr(torch.backends.cudnn, name) != value:
                setattr(torch.backends.cudnn, name, value)
                stack.callback(setattr, torch.backends.cudnn, name, not value)
        yield


def _switches() -> Iterator[tuple[Any, str, str]]:
    """Give each backend's switch, what it is set to, and the value that then holds.

    One that is set to "none" follows its parent, and reads as the parent's value.
    """
    backends: Any = torch.backends
    pairs = (backends.cuda.matmul, backends.cudnn), (backends.mkldnn.matmul, backends.mkldnn)
    for owner, parent in pairs:
        value = owner.fp32_precision
        yield owner, "none" if value == parent.fp32_precision else value, value
