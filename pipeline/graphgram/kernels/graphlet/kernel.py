"""Which graphlets are counted, and how."""

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.graphlet.exact import clique_steps, count_exactly
from graphgram.kernels.graphlet.sampled import count_samples
from graphgram.kernels.histograms import HistogramKernel, divided_by, from_dense


class Graphlet(HistogramKernel):
    """The dot product of the frequencies of induced subgraphs on `size` nodes, by their class."""

    kind = "graphlet"

    size: int = Field(default=4, ge=3, le=8)
    samples: int = Field(default=2000, ge=1, le=1_000_000)
    seed: int = Field(default=0, ge=0, lt=2**32)
    max_steps: PositiveFloat = 1e11

    def check(self, graphs: Graphs) -> None:
        if self.size != 4:
            return
        steps = clique_steps(graphs)
        if steps.max() > self.max_steps:
            raise InputError(
                f"graphlet: graph '{graphs.ids[steps.argmax()]}' is so dense that counting its "
                f"4-node graphlets takes up to {steps.max():.2g} steps, over the limit of "
                f"{self.max_steps:.2g}. Raise the kernel's max_steps if you can afford that, or "
                "use size 3, or a sampled size of 5 or more."
            )

    @property
    def is_structural(self) -> bool:
        return True

    def encode(self, graphs: Graphs) -> pa.Table:
        if self.size <= 4:
            counts = from_dense(count_exactly(graphs, self.size))
        else:
            counts = count_samples(graphs, self.size, self.samples, self.seed)
        return counts if self.normalize else divided_by(np.add, counts)
