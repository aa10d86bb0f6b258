"""Whether there is a GPU to use."""

import ctypes
from functools import cache
from importlib.util import find_spec
from typing import get_args

from graphgram.errors import InputError, suggest
from graphgram.kernels.base import Device


def check_device(device: str) -> None:
    """Refuse an unknown device, or a GPU that is not there, before any work starts."""
    if device not in get_args(Device):
        raise InputError(f"device: there is no device '{device}'. {suggest(str(device), get_args(Device))}")
    if device == "cuda":
        uses_gpu("cuda")


def uses_gpu(device: Device) -> bool:
    """Whether work for `device` runs on a GPU. Asking for one that is not there is an error."""
    if device == "cpu":
        return False
    obstacle = _gpu_obstacle()
    if obstacle and device == "cuda":
        raise InputError(
            f"The device 'cuda' was asked for, but there is no usable GPU: {obstacle}. "
            "Set the device (compute.device) to 'cpu' or 'auto', or run on a machine with a CUDA GPU."
        )
    return obstacle is None


@cache
def _gpu_obstacle() -> str | None:
    try:
        ctypes.CDLL("libcuda.so.1")  # Spares machines without a driver the seconds that torch takes to load.
    except OSError:
        return "this machine has no NVIDIA driver"
    if find_spec("torch") is None:
        return "torch is not installed (it comes with graphgram's 'torch' extra)"
    import torch

    return None if torch.cuda.is_available() else f"torch {torch.__version__} finds no CUDA device"
