"""Work on a torch device, in pieces that shrink when its memory runs out."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import torch

from graphgram.errors import GraphgramError
from graphgram.support.arrays import Floats, spans

_Result = TypeVar("_Result")
_MOST_HALVINGS = 8


def shrinking(
    work: Callable[[int], _Result], release: Callable[[], None] = lambda: None
) -> _Result:
    """`work` is told how many times smaller its pieces must be. `release` frees what is only kept for speed."""
    for halvings in range(_MOST_HALVINGS + 1):
        try:
            return work(1 << halvings)
        except RuntimeError as error:
            if not out_of_memory(error):
                raise
        release()
        torch.cuda.empty_cache()
    raise GraphgramError(
        "The GPU has no memory left for even a small block. Give each GPU fewer workers (compute.workers), or set "
        "compute.device to cpu, then run again: finished work is kept."
    )


def out_of_memory(error: Exception) -> bool:
    """Only torch's allocator has a class for it. The driver, cuBLAS and Triton say so in words."""
    return isinstance(error, torch.OutOfMemoryError) or any(
        words in str(error) for words in ("out of memory", "ALLOC_FAILED")
    )


def pieces(size: int, count: int) -> Iterator[slice]:
    return spans(size, max(1, -(-size // count)))


def assemble(
    of_block: Callable[[slice, slice], Floats], height: int, width: int, count: int
) -> Floats:
    """A matrix from `count` x `count` blocks."""
    blocks = [
        [of_block(rows, columns) for columns in pieces(width, count)]
        for rows in pieces(height, count)
    ]
    return blocks[0][0] if count == 1 else np.block(blocks)


def product(a: Floats, b: Floats, device: str) -> Floats:
    return _by_blocks(torch.matmul, a, b, device)


def sums_of_minima(a: Floats, b: Floats, device: str) -> Floats:
    """For each row of `a` and column of `b`. The smaller of x and y is (x + y - |x - y|) / 2."""

    def minima(rows: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
        return (
            rows.sum(dim=1, keepdim=True) + columns.sum(dim=0) - torch.cdist(rows, columns.T, p=1)
        ) / 2

    return _by_blocks(minima, a, b, device)


def _by_blocks(
    operation: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    a: Floats,
    b: Floats,
    device: str,
) -> Floats:
    a, b = (side.astype(np.result_type(a, b), order="C") for side in (a, b))

    def of_block(rows: slice, columns: slice) -> Floats:
        return (
            operation(*(torch.from_numpy(side).to(device) for side in (a[rows], b[:, columns])))
            .cpu()
            .numpy()
        )

    return shrinking(lambda count: assemble(of_block, len(a), b.shape[1], count))
