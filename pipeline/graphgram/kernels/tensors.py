"""Work on a torch device, in pieces that shrink when its memory runs out."""

from collections.abc import Callable, Iterator
from math import ceil
from typing import TypeVar

import numpy as np
import torch

from graphgram.errors import GraphgramError
from graphgram.support.arrays import Floats, spans

_Result = TypeVar("_Result")
_MOST_HALVINGS = 8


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


def product(a: Floats, b: Floats, device: str) -> Floats:
    """Return `a @ b`, computed on the device."""
    return _by_blocks(torch.matmul, a, b, device)


def sums_of_minima(a: Floats, b: Floats, device: str) -> Floats:
    """Return what `a @ b` would be with the minimum of two entries in place of their product."""

    def minima(rows: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
        # The smaller of x and y is (x + y - |x - y|) / 2.
        sums = rows.sum(dim=1, keepdim=True) + columns.sum(dim=0)
        return (sums - torch.cdist(rows, columns.T, p=1)) / 2

    return _by_blocks(minima, a, b, device)


def _by_blocks(
    operation: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    a: Floats,
    b: Floats,
    device: str,
) -> Floats:
    """Apply `operation` to the rows of `a` and the columns of `b`, in blocks that fit."""
    dtype = np.result_type(a, b)
    a = a.astype(dtype, order="C")
    b = b.astype(dtype, order="C")

    def compute_block(rows: slice, columns: slice) -> Floats:
        left = torch.from_numpy(a[rows]).to(device)
        right = torch.from_numpy(b[:, columns]).to(device)
        return operation(left, right).cpu().numpy()

    return retry_in_smaller_pieces(lambda count: assemble(compute_block, len(a), b.shape[1], count))
