"""Choosing between the CPU and a GPU, without loading torch until it is needed."""

import ctypes
import logging
import os
from functools import cache
from importlib.util import find_spec
from math import inf
from typing import get_args

from graphgram.errors import InputError, suggest
from graphgram.kernels.base import Device
from graphgram.support.arrays import Floats

log = logging.getLogger(__name__)

VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"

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
    if not wants_gpu(device, operations):
        return None
    obstacle = _gpu_obstacle()
    if obstacle and device == "cuda":
        raise InputError(
            f"The device 'cuda' was asked for, but there is no usable GPU: {obstacle}. "
            "Set the device (compute.device) to 'cpu' or 'auto', or run on a machine with a "
            "CUDA GPU."
        )
    return None if obstacle else _GPU


def wants_gpu(device: Device, operations: float = inf) -> bool:
    """Return whether some work belongs on a GPU, if there is one."""
    return device == "cuda" or (device == "auto" and operations >= _FEWEST_GPU_OPERATIONS)


def gpus_for_workers(device: Device, operations: float = inf) -> list[str]:
    """Return the value of CUDA_VISIBLE_DEVICES that picks each GPU here, without loading torch."""
    if not wants_gpu(device, operations) or find_spec("torch") is None:
        return []
    count = _count_gpus()
    if not count:
        return []
    listed = os.environ.get(VISIBLE_GPUS)
    return listed.split(",")[:count] if listed else list(map(str, range(count)))


def try_gpu() -> tuple[bool, str]:
    """Return whether this process can use a GPU, with the GPU's name or else the reason."""
    obstacle = _gpu_obstacle()
    return (False, obstacle) if obstacle else (True, _gpu_name())


def _gpu_name() -> str:
    import torch

    card = torch.cuda.get_device_properties(_GPU)
    return f"{card.name} (GPU-{card.uuid})"


@cache
def _count_gpus() -> int | None:
    """Return how many GPUs the driver shows this process, or None if there is no driver."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value


@cache
def _gpu_obstacle() -> str | None:
    """Return the reason why no GPU can be used here, or None if one can."""
    # Asking the driver first spares a process without a GPU the seconds that torch takes.
    count = _count_gpus()
    if count is None:
        return "this machine has no NVIDIA driver, or libcuda.so.1 is not on the library path"
    if not count:
        return "the NVIDIA driver shows this process no GPU"
    if find_spec("torch") is None:
        return "torch is not installed (it comes with graphgram's 'torch' extra)"
    import torch

    if not torch.cuda.is_available():
        return f"torch {torch.__version__} finds no CUDA device"
    try:
        # torch also finds a card that it has no kernels for, or that another process has locked.
        torch.arange(4.0, device=_GPU).exp().sum().item()
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        obstacle = f"torch {torch.__version__} cannot compute on it ({reason})"
        log.warning("The GPU is not used: %s.", obstacle)
        return obstacle
    return None
