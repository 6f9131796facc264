"""A CUDA device that is really the CPU, but is as strict as CUDA about where tensors are.

A tensor is on it if its storage carries a tag, so views and ``.data`` follow. It checks placement
only: not kernels, streams or graphs, and only in the thread that entered it.
"""

from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")

_ACROSS_DEVICES = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "_parse_to"}
_INDEXING = {"__getitem__", "__setitem__"}
_SHAPE_FROM_SECOND = {"view_as", "expand_as", "reshape_as"}
_TO_NUMPY = {"numpy", "__array__"}
# On CUDA these add floats in an order that varies from run to run.
_UNORDERED_SUMS = {"cumsum", "index_add", "scatter_add", "bincount", "histc"}


class DeviceFault(AssertionError):
    """Not a RuntimeError, so that the code under test cannot catch it by accident."""


class _Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.on_gpu = torch.device(device).type == "cuda"

    @property
    def device(self):
        return CUDA if self.on_gpu else CPU


def _tensors(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


def _on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_pretend_gpu", False)


def _place(tensor, on_gpu):
    if _on_gpu(tensor) != on_gpu:
        tensor = tensor.clone()
        tensor.untyped_storage().on_pretend_gpu = on_gpu
    return tensor


def _move(name, tensor, *args, **kwargs):
    """``Tensor.to`` and its relatives."""
    if name in ("cpu", "cuda"):
        return _place(tensor, name == "cuda")
    copy = kwargs.pop("copy", False)
    device, dtype, _, layout = torch._C._nn._parse_to(*args, **kwargs)
    on_gpu = _on_gpu(tensor) if device is None else device.type == "cuda"
    if args and isinstance(args[0], Tensor):
        on_gpu = _on_gpu(args[0])
    moved = tensor.to(dtype=dtype, copy=copy, memory_format=layout or torch.preserve_format)
    if moved is not tensor:
        moved.untyped_storage().on_pretend_gpu = on_gpu
    return _place(moved, on_gpu)


def _check(name, args, kwargs, inputs, on_gpu):
    """Refuse what CUDA would refuse, or would not repeat exactly."""
    if name in _INDEXING:  # a device tensor takes indices from the CPU, but not values
        inputs = list(_tensors([args[0], *args[2:]])) if _on_gpu(args[0]) else inputs
        if name == "__setitem__" and isinstance(args[1], int | slice):
            inputs = []  # a plain copy
    if any(map(_on_gpu, inputs)) and any(t.ndim and not _on_gpu(t) for t in inputs):
        raise DeviceFault(f"{name} got tensors on both cuda and cpu")
    generator = kwargs.get("generator")
    if generator is not None and (generator.device.type == "cuda") != on_gpu:
        raise DeviceFault(f"{name} got a {generator.device.type} generator for the other device")
    if on_gpu and name in _TO_NUMPY:
        raise DeviceFault("a cuda tensor cannot be converted to numpy")
    if (
        on_gpu
        and name.rstrip("_") in _UNORDERED_SUMS
        and any(t.is_floating_point() for t in inputs)
    ):
        raise DeviceFault(f"{name} is not deterministic on cuda")


class PretendGPU(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.calls = set()  # the names of the functions that ran on the device

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if name == "__get__" and _on_gpu(args[0]):
            answers = {"device": CUDA, "is_cuda": True, "is_cpu": False}
            if (attribute := getattr(func.__self__, "__name__", "")) in answers:
                return answers[attribute]
        if name in ("to", "type_as", "cpu", "cuda"):
            return _move(name, *args, **kwargs)
        if name == "pin_memory":
            return args[0].clone()
        if name in _ACROSS_DEVICES | _SHAPE_FROM_SECOND:
            return func(*args, **kwargs)

        inputs = list(_tensors([*args, *kwargs.values()]))
        on_gpu = any(map(_on_gpu, inputs))
        if explicit := kwargs.get("device") is not None:
            on_gpu = torch.device(kwargs["device"]).type == "cuda"
            kwargs["device"] = CPU if on_gpu else kwargs["device"]
        _check(name, args, kwargs, inputs, on_gpu)
        result = func(*args, **kwargs)
        if explicit and isinstance(result, Tensor):  # as_tensor must not share the host's memory
            return _place(result, on_gpu)
        if on_gpu:
            self.calls.add(name)
            for tensor in _tensors([result]):
                tensor.untyped_storage().on_pretend_gpu = True
        return result


@contextmanager
def pretend_gpu(free_memory=2**33):
    """Make ``device="cuda"`` work. The device lacks bfloat16, so results match float32's."""
    answers = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "get_device_capability": lambda device=None: (7, 0),
        "current_device": lambda: 0,
        "is_bf16_supported": lambda *args, **kwargs: True,
        "is_current_stream_capturing": lambda: False,
        "mem_get_info": lambda device=None: (free_memory, free_memory),
        "device": nullcontext,
        # Its global generator is the CPU's.
        "get_rng_state": lambda device=None: torch.get_rng_state(),
        "set_rng_state": lambda state, device=None: torch.set_rng_state(state),
        "manual_seed": torch.default_generator.manual_seed,
    }
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(torch.cuda, **answers))
        stack.enter_context(patch.object(torch, "Generator", _Generator))
        yield stack.enter_context(PretendGPU())
