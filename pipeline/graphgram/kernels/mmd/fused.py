"""Laying out a tile for the Triton kernel, and launching it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphgram.kernels.mmd.resident import Resident, resident
from graphgram.kernels.mmd.triton_kernel import LONGEST_RUN, ONE, sum_gaussians
from graphgram.kernels.mmd.vectors import tabulate
from graphgram.support.arrays import Floats, Ints, cut_runs, offsets_of, owners, spans

OPTIONS = {"num_warps": 1, "enable_fp_fusion": True}

_MOST_FEATURES, _MOST_BANDWIDTHS = 64, 8
_REGISTERS_FOR_COLUMNS, _WARP = 128, 32
_FEWEST_RUNS_EACH, _MOST_PROGRAMS_DOWN = 16, 65_535
_LONGEST_VECTOR = 1e18  # Its square fits in float32.
# Rounding a vector x to float32 moves a Gaussian by up to 5e-8 |x| / sqrt(h), and d2 by four times that.
_FLOAT32_REACH = 20
_SPLIT_REACH = 1e8  # Likewise for a pair of float32s.


class Shape(NamedTuple):
    """What the kernel is compiled for."""

    FEATURES: int
    SPLIT: int
    BANDWIDTHS: int
    BLOCK: int

    @classmethod
    def of(cls, features: int, split: bool, bandwidths: int) -> "Shape":
        """Widths are rounded up, so that tiles with a few more labels share a kernel."""
        features = features if features <= 4 else -(-features // 4) * 4
        fitting = _REGISTERS_FOR_COLUMNS // (features * (1 + split))
        return cls(
            features,
            int(split),
            bandwidths,
            _WARP * (4 if fitting >= 4 else 2 if fitting >= 2 else 1),
        )


def can_serve(a: Resident, b: Resident, bandwidths: Floats) -> bool:
    """Wider vectors do not fit in registers, and a matrix product suits them."""
    return a.dense.shape[1] + len(np.union1d(a.labels, b.labels)) <= _MOST_FEATURES and max(
        a.reach, b.reach
    ) < min(_LONGEST_VECTOR, _SPLIT_REACH * bandwidths.min() ** 0.5)


def mean_gaussians(a: Resident, b: Resident, bandwidths: Floats) -> Tensor:
    """m_h, as bandwidths x graphs of `a` x graphs of `b`."""
    labels, device = np.union1d(a.labels, b.labels), a.dense.device
    split = bool(max(a.reach, b.reach) > _FLOAT32_REACH * bandwidths.min() ** 0.5)
    shape = Shape.of(a.dense.shape[1] + len(labels), split, len(bandwidths))
    rows = _points(a, labels, shape)
    columns = (rows if a is b else _points(b, labels, shape)).T.contiguous()
    run_offsets, run_graphs, column_owners = (
        torch.tensor(part, dtype=torch.int32, device=device)
        for part in (*cut_runs(a.offsets, LONGEST_RUN), owners(b.offsets))
    )
    rates = torch.tensor(-np.log2(np.e) / bandwidths, dtype=torch.float32, device=device)
    sums = torch.zeros(
        len(rates), len(a.offsets) - 1, len(b.offsets) - 1, dtype=torch.int64, device=device
    )

    runs_each = max(_FEWEST_RUNS_EACH, -(-len(run_graphs) // _MOST_PROGRAMS_DOWN))
    launch = sum_gaussians[-(-len(column_owners) // shape.BLOCK), -(-len(run_graphs) // runs_each)]
    counts = (*sums.shape[1:], len(column_owners), len(run_graphs), runs_each, int(a is b))
    for some in spans(len(rates), _MOST_BANDWIDTHS):
        arrays = (rows, run_offsets, run_graphs, columns, column_owners, rates[some], sums[some])
        launch(*arrays, *counts, *shape._replace(BANDWIDTHS=some.stop - some.start), **OPTIONS)
    if a is b:
        sums = sums.triu() + sums.triu(1).mT
    return sums / (
        ONE * torch.outer(*(a.dense.new_tensor(np.diff(side.offsets)) for side in (a, b)))
    )


def try_out(device: str) -> None:
    """Raises unless the kernel compiles, runs, and is right on a few graphs."""
    offsets, bandwidths = offsets_of([1, 300, 7, 40]), np.array([0.5, 5.0])
    points = np.random.default_rng(0).normal(size=(offsets[-1], 2))
    side = resident(tabulate(offsets, points), device)
    shares = (owners(offsets) == np.arange(len(offsets) - 1)[:, None]) / np.diff(offsets)[:, None]
    expected = (
        shares
        @ np.exp(-np.square(points[:, None] - points).sum(axis=2) / bandwidths[:, None, None])
        @ shares.T
    )
    if not np.allclose(
        mean_gaussians(side, side, bandwidths).cpu().numpy(), expected, rtol=0, atol=1e-6
    ):
        raise ArithmeticError("its values are wrong")


def _points(side: Resident, labels: Ints, shape: Shape) -> Tensor:
    exact = torch.hstack([side.dense, side.shares_of(slice(0, len(side.dense)), labels)])
    exact = torch.nn.functional.pad(exact, (0, shape.FEATURES - exact.shape[1]))
    return (
        torch.hstack([exact.float(), (exact - exact.float()).float()])
        if shape.SPLIT
        else exact.float()
    )
