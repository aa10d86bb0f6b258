"""Calls to a kernel, which may be another package's, held to the contract."""

import numpy as np
import pyarrow as pa

from graphgram.errors import GraphgramError, InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, Kernel
from graphgram.support.arrays import Floats


def encode_checked(kernel: Kernel, graphs: Graphs) -> pa.Table:
    if len(table := kernel.encode(graphs)) != len(graphs):
        raise GraphgramError(
            f"The kernel '{kernel.kind}' encoded {len(graphs):,} graphs as {len(table):,} rows, not one row each. "
            "That is a fault in the kernel: tell its authors."
        )
    return table


def compare_checked(
    kernel: Kernel, a: pa.Table, b: pa.Table, device: Device, corner: tuple[int, int] | None = None
) -> Floats:
    """`kernel.compare`, held to its shape and to finite values. `corner` is where the block starts in its matrix."""
    blocks, expected = (
        np.asarray(kernel.compare(a, b, device), np.float32),
        (len(kernel.members()), len(a), len(b)),
    )
    if blocks.shape != expected:
        raise GraphgramError(
            f"The kernel '{kernel.kind}' returned shape {blocks.shape}, not members x rows x columns, {expected}. "
            "That is a fault in the kernel: tell its authors."
        )
    if not np.isfinite(blocks).all():
        row, column = np.argwhere(~np.isfinite(blocks))[0, 1:] + (corner or 0)
        graphs = f"graphs {row} and {column}, counting from 0" if corner else "some pairs of graphs"
        raise InputError(
            f"The kernel '{kernel.kind}' has no finite value for {graphs}. "
            "Look for extreme values in them, or change the kernel's settings."
        )
    return blocks
