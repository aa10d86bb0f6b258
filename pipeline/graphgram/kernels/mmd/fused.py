"""Laying out a tile for the Triton kernel, and launching it."""

from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphgram.kernels.mmd.resident import Resident, resident
from graphgram.kernels.mmd.triton_kernel import LONGEST_RUN, ONE, sum_gaussians
from graphgram.kernels.mmd.vectors import vectors_to_table
from graphgram.support.arrays import Floats, Ints, cut_runs, offsets_of, owners, spans

OPTIONS = {"num_warps": 1, "enable_fp_fusion": True}

_MOST_FEATURES = 64
_MOST_BANDWIDTHS = 8  # Any more take another launch.
_REGISTERS_FOR_COLUMNS = 128
_THREADS_PER_WARP = 32
_FEWEST_RUNS_EACH = 16
_MOST_PROGRAMS_DOWN = 65_535  # This is CUDA's limit on a grid's second axis.
_LONGEST_VECTOR = 1e18  # Its square fits in float32.
# Rounding a vector x to float32 moves a Gaussian by up to 5e-8 |x| / sqrt(h), and d2 by four times
# that. Beyond the first limit on |x| / sqrt(h), each number is split into a pair of float32s.
# Beyond the second, even a pair will not do.
_FLOAT32_REACH = 20
_SPLIT_REACH = 1e8


class Shape(NamedTuple):
    """The constants that the kernel is compiled for."""

    FEATURES: int
    SPLIT: int  # This is 1 if each number is a pair of float32s, and otherwise 0.
    BANDWIDTHS: int
    BLOCK: int  # The number of column nodes that one program holds.

    @classmethod
    def of(cls, features: int, split: bool, bandwidths: int) -> "Shape":
        # Widths are rounded up, so that tiles with a few more labels share a kernel.
        if features > 4:
            features = ceil(features / 4) * 4
        registers_per_node = 2 * features if split else features
        nodes_that_fit = _REGISTERS_FOR_COLUMNS // registers_per_node
        if nodes_that_fit >= 4:
            nodes_per_thread = 4
        elif nodes_that_fit >= 2:
            nodes_per_thread = 2
        else:
            nodes_per_thread = 1
        return cls(features, int(split), bandwidths, _THREADS_PER_WARP * nodes_per_thread)


def can_serve(a: Resident, b: Resident, bandwidths: Floats) -> bool:
    """Return whether the vectors are narrow and short enough for the kernel.

    Wider vectors do not fit in registers, and a matrix product suits them.
    """
    features = a.dense.shape[1] + len(np.union1d(a.labels, b.labels))
    longest_allowed = min(_LONGEST_VECTOR, _SPLIT_REACH * bandwidths.min() ** 0.5)
    return features <= _MOST_FEATURES and max(a.longest, b.longest) < longest_allowed


def mean_gaussians(a: Resident, b: Resident, bandwidths: Floats) -> Tensor:
    """Return m_h, as bandwidths x graphs of `a` x graphs of `b`."""
    device = a.dense.device
    labels = np.union1d(a.labels, b.labels)
    split = bool(max(a.longest, b.longest) > _FLOAT32_REACH * bandwidths.min() ** 0.5)
    shape = Shape.of(a.dense.shape[1] + len(labels), split, len(bandwidths))
    rows = _float32_points(a, labels, shape)
    columns = rows if a is b else _float32_points(b, labels, shape)
    columns = columns.T.contiguous()

    run_offsets, run_graphs = (
        torch.tensor(part, dtype=torch.int32, device=device)
        for part in cut_runs(a.offsets, LONGEST_RUN)
    )
    column_owners = torch.tensor(owners(b.offsets), dtype=torch.int32, device=device)
    rates = torch.tensor(-np.log2(np.e) / bandwidths, dtype=torch.float32, device=device)
    row_graphs, column_graphs = len(a.offsets) - 1, len(b.offsets) - 1
    sums = torch.zeros(len(rates), row_graphs, column_graphs, dtype=torch.int64, device=device)

    column_count = len(column_owners)
    run_count = len(run_graphs)
    runs_each = max(_FEWEST_RUNS_EACH, ceil(run_count / _MOST_PROGRAMS_DOWN))
    launch = sum_gaussians[ceil(column_count / shape.BLOCK), ceil(run_count / runs_each)]
    counts = (row_graphs, column_graphs, column_count, run_count, runs_each)
    upper_only = int(a is b)
    for some in spans(len(rates), _MOST_BANDWIDTHS):
        arrays = (rows, run_offsets, run_graphs, columns, column_owners, rates[some], sums[some])
        constants = shape._replace(BANDWIDTHS=some.stop - some.start)
        launch(*arrays, *counts, upper_only, *constants, **OPTIONS)
    if upper_only:
        sums = sums.triu() + sums.triu(1).mT

    sizes_a = a.dense.new_tensor(np.diff(a.offsets))
    sizes_b = a.dense.new_tensor(np.diff(b.offsets))
    return sums / (ONE * torch.outer(sizes_a, sizes_b))


def try_out(device: str) -> None:
    """Raise an exception unless the kernel compiles, runs, and is right on a few graphs."""
    sizes = np.array([1, 300, 7, 40])
    offsets = offsets_of(sizes)
    bandwidths = np.array([0.5, 5.0])
    points = np.random.default_rng(0).normal(size=(offsets[-1], 2))

    distances = np.square(points[:, None] - points).sum(axis=2)
    averaging = (owners(offsets) == np.arange(len(sizes))[:, None]) / sizes[:, None]
    expected = averaging @ np.exp(-distances / bandwidths[:, None, None]) @ averaging.T

    side = resident(vectors_to_table(offsets, points), device)
    found = mean_gaussians(side, side, bandwidths).cpu().numpy()
    if not np.allclose(found, expected, rtol=0, atol=1e-6):
        raise ArithmeticError("its values are wrong")


def _float32_points(side: Resident, labels: Ints, shape: Shape) -> Tensor:
    """Return the vectors in float32. If they are split, what rounding lost of them follows."""
    exact = torch.hstack([side.dense, side.shares_of(slice(0, len(side.dense)), labels)])
    exact = torch.nn.functional.pad(exact, (0, shape.FEATURES - exact.shape[1]))
    rounded = exact.float()
    if not shape.SPLIT:
        return rounded
    return torch.hstack([rounded, (exact - rounded).float()])
