"""Squared MMDs on a torch device.

The fused kernel computes them where it can. Otherwise torch does, a block of nodes at a time.
"""

import logging
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from math import ceil

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from graphgram.kernels.mmd.resident import Resident, release, resident
from graphgram.kernels.tensors import (
    assemble,
    out_of_memory,
    retry_in_smaller_pieces,
    to_device,
    to_host,
)
from graphgram.support.arrays import Floats, Ints, from_lists, owners, spans

log = logging.getLogger(__name__)

BLOCK_NODES = 4096
# |x|^2 + |y|^2 - 2xy in float64 is off by about 1e-16 |x|^2, which must stay small beside h.
_PRODUCT_REACH = 1e8
_LOWEST_EXPONENT = -40.0


def squared_distances(
    a: pa.Table, b: pa.Table, bandwidths: Floats, planes: int, device: str
) -> Floats:
    """Return d2 for each pair of graphs, before its rounding error is snapped to zero."""
    return map_squared_distances(lambda d2: d2, a, b, bandwidths, planes, device)


def map_squared_distances(
    finish: Callable[[Tensor], Tensor],
    a: pa.Table,
    b: pa.Table,
    bandwidths: Floats,
    planes: int,
    device: str,
) -> Floats:
    """Return what `finish` makes of each entry of d2, while that is still on the device."""

    def compute_block(rows: slice, columns: slice, block_nodes: int) -> Floats:
        left = resident(a[rows], device)
        right = resident(b[columns], device)
        # A copy to the device would wait for the kernel, so these go first.
        own_a = to_device(from_lists(a[rows]["own"])[1], device).reshape(-1, planes).T
        own_b = to_device(from_lists(b[columns]["own"])[1], device).reshape(-1, planes).T
        means = _mean_gaussians(left, right, bandwidths, block_nodes)
        if planes != len(means):
            means = means.mean(dim=0, keepdim=True)
        d2 = means.mul_(-2).add_(own_a[:, :, None].double() + own_b[:, None]).amax(dim=0)
        # The own means come from the CPU, whose rounding need not cancel this device's.
        are_equal = left.fingerprints[:, None] == right.fingerprints
        return to_host(finish(d2.masked_fill_(are_equal, 0)))

    def work(count: int) -> Floats:
        compute = partial(compute_block, block_nodes=ceil(BLOCK_NODES / count))
        return assemble(compute, len(a), len(b), count)

    return retry_in_smaller_pieces(work, release)


@cache
def fused_kernel_works(device: str) -> bool:
    """Return whether the fused kernel works on this device.

    Triton can be installed and still fail, as it does without a C compiler, so it is tried once.
    """
    if device != "cuda" or find_spec("triton") is None:
        return False
    try:
        from graphgram.kernels.mmd import fused

        fused.try_out(device)
    except Exception as error:
        if out_of_memory(error):
            raise
        log.warning(
            "The fused MMD kernel cannot run here (%s), so slower torch code is used on the GPU. "
            "It needs Triton 3.5 or later and a C compiler.",
            error,
        )
        return False
    return True


def _mean_gaussians(a: Resident, b: Resident, bandwidths: Floats, block_nodes: int) -> Tensor:
    """Return m_h, as bandwidths x graphs of `a` x graphs of `b`."""
    if fused_kernel_works(a.dense.device.type):
        from graphgram.kernels.mmd import fused

        if fused.can_serve(a, b, bandwidths):
            return fused.mean_gaussians(a, b, bandwidths)
    means = a.dense.new_zeros(len(bandwidths), len(a.offsets) - 1, len(b.offsets) - 1)
    by_product = max(a.longest, b.longest) ** 2 < _PRODUCT_REACH * bandwidths.min()
    shared_labels = np.intersect1d(a.labels, b.labels)
    owners_a, owners_b = owners(a.offsets), owners(b.offsets)
    for rows in spans(len(a.dense), block_nodes):
        graphs_a, averaging_a = _averaging_matrix(a, owners_a[rows])
        for columns in spans(len(b.dense), block_nodes):
            graphs_b, averaging_b = _averaging_matrix(b, owners_b[columns])
            distances = _node_distances(a, rows, b, columns, shared_labels, by_product)
            for plane, bandwidth in zip(means, bandwidths.tolist(), strict=True):
                gaussians = (distances / -bandwidth).clamp_(min=_LOWEST_EXPONENT).exp_()
                plane[graphs_a, graphs_b] += averaging_a @ gaussians @ averaging_b.T
                del gaussians  # Its memory is needed for the next bandwidth.
    return means


def _averaging_matrix(side: Resident, graph_of: Ints) -> tuple[slice, Tensor]:
    """Return the graphs that some consecutive nodes belong to, and a matrix of graphs x nodes.

    The matrix holds 1 / (the graph's size) where a node belongs to a graph, and otherwise 0.
    """
    device = side.dense.device
    graphs = slice(graph_of[0], graph_of[-1] + 1)
    numbers = torch.arange(graphs.start, graphs.stop, device=device)
    belongs = numbers[:, None] == torch.tensor(graph_of, device=device)
    return graphs, belongs / side.dense.new_tensor(np.diff(side.offsets)[graphs, None])


def _node_distances(
    a: Resident, rows: slice, b: Resident, columns: slice, shared_labels: Ints, by_product: bool
) -> Tensor:
    """Return the squared distances between some nodes of `a` and some nodes of `b`."""
    distances = (a.shares_of(rows, shared_labels) @ b.shares_of(columns, shared_labels).T).mul_(-2)
    distances += a.share_norms[rows, None] + b.share_norms[columns]
    if a.dense.shape[1]:
        mode = "use_mm_for_euclid_dist" if by_product else "donot_use_mm_for_euclid_dist"
        distances += torch.cdist(a.dense[rows], b.dense[columns], compute_mode=mode).square_()
    return distances.clamp_(min=0)
