"""Whether there is a GPU to use, and products on it if so."""

import ctypes
from functools import cache
from importlib.util import find_spec
from math import inf
from typing import get_args

from graphgram.errors import InputError, suggest
from graphgram.kernels.base import Device
from graphgram.support.arrays import Floats

_GPU = "cuda"
_WORTH_A_TRIP = 1 << 26  # Operations. Fewer are done here before torch has loaded.


def check_device(device: str) -> None:
    """Refuse an unknown device, or a GPU that is not there, before any work starts."""
    if device not in get_args(Device):
        raise InputError(
            f"device: there is no device '{device}'. {suggest(str(device), get_args(Device))}"
        )
    if device == "cuda":
        gpu_for("cuda")


def gpu_if_any(device: Device, operations: float = inf) -> str | None:
    """For work that is not sent to a GPU, but uses one where it lands."""
    return gpu_for("cpu" if device == "cpu" else "auto", operations)


def multiply(a: Floats, b: Floats, device: Device) -> Floats:
    if not (gpu := gpu_if_any(device, a.size * b.shape[1])):
        return a @ b
    from graphgram.kernels.tensors import product

    return product(a, b, gpu)


def gpu_for(device: Device, operations: float = inf) -> str | None:
    """torch's name for the GPU that work for `device` runs on, if any. Asking for one that is not there is an error."""
    if device == "cpu" or (device == "auto" and operations < _WORTH_A_TRIP):
        return None
    obstacle = _gpu_obstacle()
    if obstacle and device == "cuda":
        raise InputError(
            f"The device 'cuda' was asked for, but there is no usable GPU: {obstacle}. "
            "Set the device (compute.device) to 'cpu' or 'auto', or run on a machine with a CUDA GPU."
        )
    return None if obstacle else _GPU


@cache
def _gpu_obstacle() -> str | None:
    try:
        ctypes.CDLL(
            "libcuda.so.1"
        )  # Spares machines without a driver the seconds that torch takes to load.
    except OSError:
        return "this machine has no NVIDIA driver"
    if find_spec("torch") is None:
        return "torch is not installed (it comes with graphgram's 'torch' extra)"
    import torch

    return None if torch.cuda.is_available() else f"torch {torch.__version__} finds no CUDA device"
