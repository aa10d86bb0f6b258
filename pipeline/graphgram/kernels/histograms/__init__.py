"""Sparse histograms over 64-bit keys, which are the features of most classical kernels.

A histogram is cut into rounds, such as Weisfeiler-Lehman's, and compared over its first few.
Keys are matched within a block, so there is no vocabulary for the collection.
"""

from graphgram.kernels.histograms.counting import (
    count_keys,
    divided_by,
    from_dense,
    from_each,
    new_buckets,
    tally,
    to_table,
)
from graphgram.kernels.histograms.kernel import HistogramKernel
from graphgram.kernels.histograms.layout import Overlap
from graphgram.kernels.histograms.products import similarities

__all__ = [
    "HistogramKernel",
    "Overlap",
    "count_keys",
    "divided_by",
    "from_dense",
    "from_each",
    "new_buckets",
    "similarities",
    "tally",
    "to_table",
]
