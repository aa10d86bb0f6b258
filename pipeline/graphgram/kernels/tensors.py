"""Work on a torch device, in pieces that shrink when its memory runs out."""

from collections.abc import Callable, Iterator
from math import ceil
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from graphgram.errors import GraphgramError
from graphgram.support.arrays import Array, Floats, Ints, spans

_Result = TypeVar("_Result")
_MOST_HALVINGS = 8
_MOST_PINNED_BYTES = 64 << 20  # torch keeps pinned memory for later, and the system cannot swap it.


class OnDevice(Protocol):
    """Some graphs' features, which stay on a device to be compared with many others."""

    def against(self, others: pa.Table) -> Callable[[Ints], Tensor]:
        """Return a function from some held rows to their blocks, as members x rows x `others`."""


def retry_in_smaller_pieces(
    work: Callable[[int], _Result], release: Callable[[], None] = lambda: None
) -> _Result:
    """Call `work(1)`, then `work(2)`, `work(4)` and so on for as long as memory runs out.

    The argument says how many times smaller `work` must make its pieces. After each failure,
    `release` is called to free whatever is only kept for speed.
    """
    for halvings in range(_MOST_HALVINGS + 1):
        try:
            return work(1 << halvings)
        except RuntimeError as error:
            if not out_of_memory(error):
                raise
        release()
        torch.cuda.empty_cache()
    raise GraphgramError(
        "The GPU has no memory left for even a small block. Give each GPU fewer workers "
        "(compute.workers), or set compute.device to cpu, then run again: finished work is kept."
    )


def out_of_memory(error: Exception) -> bool:
    """Return whether an error means that the GPU's memory ran out."""
    if isinstance(error, torch.OutOfMemoryError):
        return True
    # Only torch's allocator has a class for it. The driver, cuBLAS and Triton say so in words.
    return "out of memory" in str(error) or "ALLOC_FAILED" in str(error)


def pieces(size: int, count: int) -> Iterator[slice]:
    """Cut `range(size)` into at most `count` consecutive slices."""
    return spans(size, max(1, ceil(size / count)))


def assemble(
    compute_block: Callable[[slice, slice], Floats], height: int, width: int, count: int
) -> Floats:
    """Build a matrix from `count` x `count` blocks, each computed from its rows and columns."""
    blocks = [
        [compute_block(rows, columns) for columns in pieces(width, count)]
        for rows in pieces(height, count)
    ]
    return blocks[0][0] if count == 1 else np.block(blocks)


def to_device(array: Array, device: str) -> Tensor:
    """Return a copy of an array on the device. The array may be read-only, as Arrow's are."""
    return torch.tensor(array, device=device)


def to_host(tensor: Tensor) -> Array:
    """Return a tensor's values, by way of pinned memory, which a GPU writes to much sooner."""
    if not tensor.is_cuda or tensor.nbytes > _MOST_PINNED_BYTES:
        return tensor.cpu().numpy()
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True).copy_(tensor).numpy()


def whole_blocks(hold: Callable[[pa.Table], OnDevice], a: pa.Table, b: pa.Table) -> Floats:
    """Compare all of `a`, as `hold` lays it out on a device, with all of `b`."""

    def compute_block(rows: slice, columns: slice) -> Floats:
        return to_host(hold(a[rows]).against(b[columns])(np.arange(rows.stop - rows.start)))

    return retry_in_smaller_pieces(lambda count: assemble(compute_block, len(a), len(b), count))


def product(a: Floats, b: Floats, device: str) -> Floats:
    """Return `a @ b`, computed on the device in blocks that fit."""
    dtype = np.result_type(a, b)
    a = a.astype(dtype, order="C", copy=False)
    b = b.astype(dtype, order="C", copy=False)

    def compute_block(rows: slice, columns: slice) -> Floats:
        return to_host(torch.matmul(to_device(a[rows], device), to_device(b[:, columns], device)))

    return retry_in_smaller_pieces(lambda count: assemble(compute_block, len(a), b.shape[1], count))
