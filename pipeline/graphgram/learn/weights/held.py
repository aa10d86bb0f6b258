"""The combined kernel between some graphs, which are laid out once, and many groups of others."""

from collections.abc import Callable
from typing import Protocol, TypeGuard

import numpy as np
import pyarrow as pa

from graphgram.kernels.base import Device, Kernel
from graphgram.kernels.checked import compare_checked
from graphgram.kernels.devices import gpu_if_any
from graphgram.kernels.histograms import HistogramKernel
from graphgram.kernels.histograms.products import HeldHistograms
from graphgram.kernels.mmd.kernel import MMD
from graphgram.kernels.rows import take_rows
from graphgram.learn.weights.combined_kernel import CombinedKernel, Encoded
from graphgram.matrix.views import calibrated_sum
from graphgram.support.arrays import Floats, Ints


class Held(Protocol):
    """Some graphs, ready to be compared under a combined kernel."""

    is_on_gpu: bool
    rows_at_once: int  # A block should have no more rows than this.

    def against(self, others: Encoded) -> Callable[[Ints], Floats]:
        """Return a function from some held rows to their similarities to all the `others`."""


def hold(kernel: CombinedKernel, graphs: Encoded, pairs: int) -> Held:
    """Lay the graphs out on a GPU if that repays comparing so many `pairs`, and else on the CPU."""
    if any(is_histogram(term.used) or is_embedded(term.used) for term in kernel.terms):
        # A pair of graphs costs the CPU about as much as four pairs of nodes.
        gpu = gpu_if_any(kernel.device, 4 * pairs)
        if gpu:
            from graphgram.learn.weights.held_gpu import HeldOnDevice  # This imports torch.

            return HeldOnDevice(kernel, graphs, gpu)
    return HeldOnHost(kernel, graphs)


def is_histogram(kernel: Kernel) -> TypeGuard[HistogramKernel]:
    """Return whether a kernel compares histograms. A subclass may have a way of its own."""
    return type(kernel).compare is HistogramKernel.compare


def is_embedded(kernel: Kernel) -> TypeGuard[MMD]:
    """Return whether a kernel compares mean embeddings."""
    return (
        isinstance(kernel, MMD) and type(kernel).compare is MMD.compare and bool(kernel.embedding)
    )


class HeldTable:
    """The features of any kernel, whose rows are taken and compared through its own interface."""

    def __init__(self, kernel: Kernel, table: pa.Table, device: Device) -> None:
        self._kernel = kernel
        self._table = table
        self._device: Device = device

    def against(self, others: pa.Table) -> Callable[[Ints], Floats]:
        def blocks(rows: Ints) -> Floats:
            return compare_checked(self._kernel, take_rows(self._table, rows), others, self._device)

        return blocks


class HeldOnHost:
    """Graphs in the host's memory."""

    is_on_gpu = False
    rows_at_once = 1024

    def __init__(self, kernel: CombinedKernel, graphs: Encoded) -> None:
        self._kernel = kernel
        self._diagonals = graphs.diagonals
        self._terms = [
            HeldHistograms(table, term.used.rounds, term.used.overlap, term.used.normalize)
            if is_histogram(term.used)
            else HeldTable(term.used, table, kernel.device)
            for term, table in zip(kernel.terms, graphs.features, strict=True)
        ]

    def against(self, others: Encoded) -> Callable[[Ints], Floats]:
        terms = zip(self._terms, others.features, strict=True)
        comparers = [term.against(table) for term, table in terms]

        def similarities(rows: Ints) -> Floats:
            blocks = [compare(rows) for compare in comparers]
            diagonals = [diagonal[:, rows] for diagonal in self._diagonals]
            summands = self._kernel.summands(blocks, diagonals, others.diagonals)
            return calibrated_sum(summands, (len(rows), len(others)), np.float32)

        return similarities
