"""Choosing between the CPU and a GPU, without loading torch until it is needed."""

import ctypes
from functools import cache
from importlib.util import find_spec
from math import inf
from typing import get_args

from graphgram.errors import InputError, suggest
from graphgram.kernels.base import Device
from graphgram.support.arrays import Floats

_GPU = "cuda"
# The CPU finishes fewer operations than this before torch has loaded.
_FEWEST_GPU_OPERATIONS = 1 << 26


def check_device(device: str) -> None:
    """Refuse an unknown device, or a GPU that is not there, before any work starts."""
    if device not in get_args(Device):
        raise InputError(
            f"device: there is no device '{device}'. {suggest(str(device), get_args(Device))}"
        )
    if device == "cuda":
        gpu_for("cuda")


def gpu_if_any(device: Device, operations: float = inf) -> str | None:
    """Return this machine's GPU as `gpu_for` does, but never insist on one.

    This is for work that may land on any worker, and uses a GPU only if that worker has one.
    """
    return gpu_for("cpu" if device == "cpu" else "auto", operations)


def multiply(a: Floats, b: Floats, device: Device) -> Floats:
    """Return `a @ b`, computed on a GPU if there is one and the product is large."""
    gpu = gpu_if_any(device, a.size * b.shape[1])
    if gpu is None:
        return a @ b
    from graphgram.kernels.tensors import product

    return product(a, b, gpu)


def gpu_for(device: Device, operations: float = inf) -> str | None:
    """Return torch's name for the GPU that some work should run on, or None for the CPU.

    Asking for 'cuda' on a machine with no usable GPU is an error.
    """
    if device == "cpu" or (device == "auto" and operations < _FEWEST_GPU_OPERATIONS):
        return None
    obstacle = _gpu_obstacle()
    if obstacle and device == "cuda":
        raise InputError(
            f"The device 'cuda' was asked for, but there is no usable GPU: {obstacle}. "
            "Set the device (compute.device) to 'cpu' or 'auto', or run on a machine with a "
            "CUDA GPU."
        )
    return None if obstacle else _GPU


@cache
def _gpu_obstacle() -> str | None:
    """Return the reason why no GPU can be used here, or None if one can."""
    # Looking for the driver first spares a machine without one the seconds that torch takes.
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "this machine has no NVIDIA driver"
    if find_spec("torch") is None:
        return "torch is not installed (it comes with graphgram's 'torch' extra)"
    import torch

    return None if torch.cuda.is_available() else f"torch {torch.__version__} finds no CUDA device"
