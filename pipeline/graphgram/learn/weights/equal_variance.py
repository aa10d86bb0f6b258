"""Calibration to equal variance, under which a kernel cannot win by seeing less than the others.

For small deviations, UMKL-G's loss is proportional to the variance of a row of the combined kernel
over its squared mean. So it favours the kernel that varies least, which is often the one that sees
least. If every kernel's rows are first given the same mean and the same variance, no kernel is
flatter than another. The loss can then only be lowered by mixing kernels that disagree: each
independent view of the graphs gets a share, and kernels that repeat one view split theirs.

The shares are turned back into weights for the kernels as they are. The combined kernel so stays
a weighted mean of its members: symmetric, semidefinite if they are, and on their own scale.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Floats
from graphgram.support.executors import Executor

_ROUNDING = 1e-5
_LARGEST_DEVIATION = 0.5  # The standardised values stay this near to 1, so they are positive.


@dataclass(frozen=True, eq=False)
class Standardised(KernelMatrix):
    """A kernel as the loss sees it: 1, plus a multiple of each value's offset from its row's mean.

    A graph's similarity to itself says nothing about the others, so the diagonal is 1.
    """

    base: KernelMatrix
    row_means: Floats
    factor: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape

    @property
    def tile(self) -> int:
        return self.base.tile

    def block(self, rows: slice, columns: slice) -> Floats:
        offsets = self.base.block(rows, columns) - self.row_means[rows, None]
        shared = np.arange(max(rows.start, columns.start), min(rows.stop, columns.stop))
        offsets[shared - rows.start, shared - columns.start] = 0
        return (1 + self.factor * offsets).astype(np.float32)


def is_similarity(sample: Floats) -> bool:
    """Tell whether a kernel's values lie between 0 and 1, with 1 on the diagonal."""
    in_range = sample.min() >= -_ROUNDING and sample.max() <= 1 + _ROUNDING
    return bool(in_range and sample.diagonal().min() >= 1 - _ROUNDING)


def varies(sample: Floats) -> bool:
    """Tell whether any graph is more similar to some others than to the rest."""
    return bool(_deviation(sample) > _ROUNDING * np.abs(sample.diagonal()).max())


def inverse_deviations(samples: Mapping[str, Floats]) -> Floats:
    """Return the factor that gives each kernel's rows the variance of the least varied kernel."""
    deviations = np.maximum([_deviation(sample) for sample in samples.values()], _ROUNDING)
    return deviations.min() / deviations


def standardise(
    similarities: Mapping[str, KernelMatrix], factors: Floats, executor: Executor
) -> dict[str, KernelMatrix]:
    """Return views of the kernels whose rows all have mean 1 and, overall, the same variance."""
    standardised: dict[str, KernelMatrix] = {}
    for (name, matrix), factor in zip(similarities.items(), factors, strict=True):
        size = matrix.shape[0]
        sums = matrix.matmat(np.ones((size, 1)), executor)[:, 0] - matrix.diagonal(executor)
        # An offset is at most 1, and so is a factor.
        scale = _LARGEST_DEVIATION * float(factor)
        standardised[name] = Standardised(matrix, sums / max(1, size - 1), scale)
    return standardised


def as_weights(shares: Floats, factors: Floats) -> Floats:
    """Return the weights that give the kernels these shares of the variation. They sum to 1."""
    weights = shares * factors
    return weights / weights.sum()


def _deviation(sample: Floats) -> float:
    """Return the standard deviation of the off-diagonal values about their rows' means."""
    size = len(sample)
    if size < 2:
        return 0.0
    others = sample[~np.eye(size, dtype=bool)].reshape(size, size - 1)
    return float(np.sqrt(others.var(axis=1, dtype=np.float64).mean()))
