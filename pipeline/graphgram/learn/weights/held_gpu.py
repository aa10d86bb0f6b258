"""Graphs that stay on a torch device, where the combined kernel's blocks are also summed."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from graphgram.kernels.base import Kernel
from graphgram.kernels.histograms.gpu import DeviceHistograms
from graphgram.kernels.mmd import resident
from graphgram.kernels.mmd.gpu_similarities import DeviceEmbeddings
from graphgram.kernels.tensors import OnDevice, out_of_memory, to_device, to_host
from graphgram.learn.weights.combined_kernel import CombinedKernel, Encoded
from graphgram.learn.weights.held import HeldTable, is_embedded, is_histogram
from graphgram.matrix.views import UNDERFLOW
from graphgram.support.arrays import Floats, Ints


class HeldOnDevice:
    """Graphs on a device. A block for which it has no memory is left to the kernels themselves."""

    is_on_gpu = True
    rows_at_once = 4096

    def __init__(self, kernel: CombinedKernel, graphs: Encoded, device: str) -> None:
        self._kernel = kernel
        self._graphs = graphs
        self._device = device
        self._terms: list[OnDevice] | None = None

    def against(self, others: Encoded) -> Callable[[Ints], Floats]:
        @cache
        def comparers() -> list[Callable[[Ints], Tensor]]:
            terms = zip(self._held_terms(), others.features, strict=True)
            return [term.against(table) for term, table in terms]

        def similarities(rows: Ints) -> Floats:
            try:
                blocks = [compare(rows) for compare in comparers()]
                return to_host(self._calibrated_sum(blocks, rows, others))
            except RuntimeError as error:
                if not out_of_memory(error):
                    raise
            # Those halve their blocks until they fit.
            comparers.cache_clear()
            resident.release()
            return self._kernel.compare(self._graphs.take(rows), others)

        return similarities

    def _held_terms(self) -> list[OnDevice]:
        if self._terms is None:
            terms = zip(self._kernel.terms, self._graphs.features, strict=True)
            self._terms = [self._hold(term.used, table) for term, table in terms]
        return self._terms

    def _hold(self, kernel: Kernel, table: pa.Table) -> OnDevice:
        if is_histogram(kernel):
            return DeviceHistograms(
                table, kernel.rounds, kernel.overlap, self._device, kernel.normalize
            )
        if is_embedded(kernel) and kernel.embedding:
            return DeviceEmbeddings(kernel, kernel.embedding, self._device, table)
        return _Copied(HeldTable(kernel, table, self._kernel.device), self._device)

    def _calibrated_sum(self, blocks: list[Tensor], rows: Ints, others: Encoded) -> Tensor:
        """Do as `calibrated_sum` does in float32, step for step, so that both round alike."""
        total = torch.zeros(len(rows), len(others), device=self._device)
        for n, term in enumerate(self._kernel.terms):
            if any(scale is not None for scale in term.scales):
                diagonals = np.hstack([self._graphs.diagonals[n][:, rows], others.diagonals[n]])
                own, other = to_device(diagonals, self._device).tensor_split([len(rows)], dim=1)
            for member, (weight, scale) in enumerate(zip(term.weights, term.scales, strict=True)):
                values = blocks[n][member]
                if scale is not None:
                    distances = (own[member, :, None] + other[member] - 2 * values).clamp_(min=0)
                    values = distances.mul_(-1 / scale).clamp_(min=UNDERFLOW).exp_()
                total += weight * values
        return total


class _Copied:
    """A kernel that has no layout for a device. Its blocks are copied there to be summed."""

    def __init__(self, held: HeldTable, device: str) -> None:
        self._held = held
        self._device = device

    def against(self, others: pa.Table) -> Callable[[Ints], Tensor]:
        blocks = self._held.against(others)
        return lambda rows: to_device(blocks(rows), self._device)
