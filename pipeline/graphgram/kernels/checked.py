"""Calls to a kernel that check what it returns, since it may come from another package."""

import numpy as np
import pyarrow as pa

from graphgram.errors import GraphgramError, InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, Kernel
from graphgram.support.arrays import Floats


def encode_checked(kernel: Kernel, graphs: Graphs) -> pa.Table:
    """Call `kernel.encode`, and check that it returns one row for each graph."""
    table = kernel.encode(graphs)
    if len(table) != len(graphs):
        raise GraphgramError(
            f"The kernel '{kernel.kind}' encoded {len(graphs):,} graphs as {len(table):,} rows, "
            "not one row each. That is a fault in the kernel: tell its authors."
        )
    return table


def compare_checked(
    kernel: Kernel, a: pa.Table, b: pa.Table, device: Device, corner: tuple[int, int] | None = None
) -> Floats:
    """Call `kernel.compare`, and check that its result has the right shape and finite values.

    `corner` is the row and column at which the block starts in its matrix. With it, an error can
    say which graphs are at fault.
    """
    blocks = np.asarray(kernel.compare(a, b, device), np.float32)
    expected = (len(kernel.members()), len(a), len(b))
    if blocks.shape != expected:
        raise GraphgramError(
            f"The kernel '{kernel.kind}' returned shape {blocks.shape}, not members x rows x "
            f"columns, {expected}. That is a fault in the kernel: tell its authors."
        )
    if not np.isfinite(blocks).all():
        graphs = "some pairs of graphs"
        if corner is not None:
            _, row, column = np.argwhere(~np.isfinite(blocks))[0]
            graphs = f"graphs {corner[0] + row} and {corner[1] + column}, counting from 0"
        raise InputError(
            f"The kernel '{kernel.kind}' has no finite value for {graphs}. "
            "Look for extreme values in them, or change the kernel's settings."
        )
    return blocks
