"""Which graphlets are counted, and how."""

import pyarrow as pa
from pydantic import Field

from graphgram.graphs import Graphs
from graphgram.kernels.graphlet.exact import count_exactly
from graphgram.kernels.graphlet.sampled import count_samples
from graphgram.kernels.histograms import HistogramKernel, from_dense


class Graphlet(HistogramKernel):
    """The dot product of the frequencies of induced subgraphs on `size` nodes, by isomorphism class."""

    kind = "graphlet"

    size: int = Field(default=4, ge=3, le=8)
    samples: int = Field(default=2000, ge=1, le=10_000_000)
    seed: int = Field(default=0, ge=0, lt=2**32)

    def encode(self, graphs: Graphs) -> pa.Table:
        if self.size <= 4:
            return from_dense(count_exactly(graphs, self.size))
        return count_samples(graphs, self.size, self.samples, self.seed)
