"""The base of kernels that differ only in what they count."""

from collections.abc import Sequence
from typing import ClassVar

import pyarrow as pa

from graphgram.kernels.base import CosineKernel, Device
from graphgram.kernels.histograms.layout import Overlap
from graphgram.kernels.histograms.products import paired_similarities, similarities
from graphgram.support.arrays import Floats


class HistogramKernel(CosineKernel):
    """A kernel that compares histograms. A subclass need only build them in `encode`."""

    overlap: ClassVar[Overlap] = Overlap.PRODUCT

    @property
    def can_be_raw(self) -> bool:
        return self.overlap != Overlap.RATIO

    @property
    def rounds(self) -> Sequence[int]:
        """How many rounds each member compares."""
        return [1]

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        return similarities(a, b, self.rounds, self.overlap, device, self.normalize)

    def compare_pairs(self, a: pa.Table, b: pa.Table) -> Floats:
        return paired_similarities(a, b, self.rounds, self.overlap, self.normalize)
