"""MMD's similarities on a torch device, from node vectors or from mean embeddings."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa
import torch
from torch import Tensor

from graphgram.kernels.mmd import gpu
from graphgram.kernels.mmd.kernel import MMD, ROUNDING_ERROR
from graphgram.kernels.tensors import to_device, whole_blocks
from graphgram.support.arrays import Floats, Ints


class DeviceEmbeddings:
    """The left side of many blocks. It stays in 16 bits, and only a block's rows are widened.

    Products add up exactly in float64, so d2 is the CPU's to the last bit.
    """

    def __init__(self, kernel: MMD, width: int, device: str, table: pa.Table) -> None:
        self._kernel = kernel
        self._embedding = kernel.embedded_in(width)
        self._device = device
        self._means = self._move(table)

    def against(self, others: pa.Table) -> Callable[[Ints], Tensor]:
        """Return a function from some held rows to their blocks, as members x rows x `others`."""
        right = self._move(others).double()
        right_norms = right.square().sum(dim=2)[:, None]
        # A GPU would divide by a plain number through its reciprocal, which rounds differently.
        divisor = right.new_full((1, 1), self._embedding.divisor)

        def blocks(rows: Ints) -> Tensor:
            left = self._means[:, to_device(rows, self._device)].double()
            norms = left.square().sum(dim=2)[:, :, None] + right_norms
            d2 = norms.baddbmm_(left, right.mT, alpha=-2).amax(dim=0)
            return _similarities(self._kernel, d2.div_(divisor))

        return blocks

    def _move(self, table: pa.Table) -> Tensor:
        """Return the means as planes x graphs x columns. They travel in the order of the table."""
        by_graph = self._embedding.planes_of(table).swapaxes(0, 1)
        return to_device(by_graph, self._device).swapaxes(0, 1)


def compare(kernel: MMD, a: pa.Table, b: pa.Table, device: str) -> Floats:
    """Return what `kernel.compare` does, computed on the device."""
    if kernel.embedding:
        return whole_blocks(partial(DeviceEmbeddings, kernel, kernel.embedding, device), a, b)
    finish = partial(_similarities, kernel)
    bandwidths = kernel.absolute_bandwidths
    return gpu.map_squared_distances(finish, a, b, bandwidths, kernel.planes, device)


def _similarities(kernel: MMD, d2: Tensor) -> Tensor:
    distances = d2.masked_fill_(d2 < ROUNDING_ERROR, 0)
    if kernel.distance == "root":
        distances.sqrt_()
    return torch.stack([(distances * -rate).exp_().float() for rate in kernel.rates])
