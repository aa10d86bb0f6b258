"""Squared MMDs on a torch device: by the fused kernel where it can serve, and otherwise by blocks of nodes."""

import logging
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from graphgram.kernels.mmd.resident import Resident, release, resident
from graphgram.kernels.tensors import assemble, out_of_memory, shrinking
from graphgram.support.arrays import Floats, Ints, from_lists, owners, spans

log = logging.getLogger(__name__)

BLOCK_NODES = 4096
# |x|^2 + |y|^2 - 2xy in float64 is off by about 1e-16 |x|^2, which must stay small beside h.
_PRODUCT_REACH = 1e8
_UNDERFLOW = -40.0


def squared_distances(
    a: pa.Table, b: pa.Table, bandwidths: Floats, planes: int, device: str
) -> Floats:
    """d2, the largest over the planes, before it is snapped to zero."""

    def of_block(rows: slice, columns: slice, nodes: int) -> Floats:
        left, right = resident(a[rows], device), resident(b[columns], device)
        means = _mean_gaussians(left, right, bandwidths, nodes)
        means = means if planes == len(means) else means.mean(dim=0, keepdim=True)
        mine, theirs = (
            means.new_tensor(from_lists(side["own"])[1]).reshape(-1, planes).T
            for side in (a[rows], b[columns])
        )
        d2 = means.mul_(-2).add_(mine[:, :, None] + theirs[:, None]).amax(dim=0)
        # The own means come from the CPU, whose rounding need not cancel this device's.
        return d2.masked_fill_(left.fingerprints[:, None] == right.fingerprints, 0).cpu().numpy()

    def work(count: int) -> Floats:
        return assemble(partial(of_block, nodes=-(-BLOCK_NODES // count)), len(a), len(b), count)

    return shrinking(work, release)


@cache
def fuses_on(device: str) -> bool:
    """Triton can be installed and still fail, as it does without a C compiler, so it is tried once."""
    if device != "cuda" or find_spec("triton") is None:
        return False
    try:
        from graphgram.kernels.mmd import fused

        fused.try_out(device)
    except Exception as error:
        if out_of_memory(error):
            raise
        log.warning(
            "The fused MMD kernel cannot run here (%s), so the slower torch path is used.", error
        )
        return False
    return True


def _mean_gaussians(a: Resident, b: Resident, bandwidths: Floats, block: int) -> Tensor:
    if fuses_on(a.dense.device.type):
        from graphgram.kernels.mmd import fused

        if fused.can_serve(a, b, bandwidths):
            return fused.mean_gaussians(a, b, bandwidths)
    means = a.dense.new_zeros(len(bandwidths), len(a.offsets) - 1, len(b.offsets) - 1)
    by_product = max(a.reach, b.reach) ** 2 < _PRODUCT_REACH * bandwidths.min()
    shared, owners_a, owners_b = (
        np.intersect1d(a.labels, b.labels),
        owners(a.offsets),
        owners(b.offsets),
    )
    for rows in spans(len(a.dense), block):
        mine, left = _membership(a, owners_a[rows])
        for columns in spans(len(b.dense), block):
            theirs, right = _membership(b, owners_b[columns])
            distances = _node_distances(a, rows, b, columns, shared, by_product)
            for plane, bandwidth in zip(means, bandwidths.tolist(), strict=True):
                plane[mine, theirs] += (
                    left @ (distances / -bandwidth).clamp_(min=_UNDERFLOW).exp_() @ right.T
                )
    return means


def _membership(side: Resident, graph_of: Ints) -> tuple[slice, Tensor]:
    """The graphs that some nodes belong to, and a row for each that sums to those nodes' share of it."""
    graphs, on_device = (
        slice(graph_of[0], graph_of[-1] + 1),
        torch.tensor(graph_of, device=side.dense.device),
    )
    members = torch.arange(graphs.start, graphs.stop, device=on_device.device)[:, None] == on_device
    return graphs, members / side.dense.new_tensor(np.diff(side.offsets)[graphs, None])


def _node_distances(
    a: Resident, rows: slice, b: Resident, columns: slice, shared: Ints, by_product: bool
) -> Tensor:
    distances = (a.shares_of(rows, shared) @ b.shares_of(columns, shared).T).mul_(-2)
    distances += a.share_norms[rows, None] + b.share_norms[columns]
    if a.dense.shape[1]:
        mode = "use_mm_for_euclid_dist" if by_product else "donot_use_mm_for_euclid_dist"
        distances += torch.cdist(a.dense[rows], b.dense[columns], compute_mode=mode).square_()
    return distances.clamp_(min=0)
