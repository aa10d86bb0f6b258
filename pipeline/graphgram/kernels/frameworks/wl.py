"""The Weisfeiler-Lehman framework (Shervashidze et al. 2011), which is `wl` with a `base`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import model_validator

from graphgram.graphs import Graphs
from graphgram.kernels.base import Depth, OneOrMore
from graphgram.kernels.frameworks.base import Framework
from graphgram.kernels.wl import ColourKernel
from graphgram.support.arrays import Ints


class WLFramework(Framework, ColourKernel):
    """The sum of the base kernel over rounds 0 to `iterations`, with the colours as labels."""

    kind = "wl"
    swept = "iterations"

    iterations: OneOrMore[Depth] = (3,)
    node_labels: bool = True

    @model_validator(mode="after")
    def _check_base_sees_colours(self) -> Self:
        if self.weights:
            raise ValueError("with a base, wl does not bin weights. Give 'weights' to the base.")
        base = self.base_kernel
        takes_labels = getattr(base, "node_labels", base.kind != "edge")
        if base.is_structural or not takes_labels or self.base.get("features") == "attributes":
            raise ValueError(
                f"with these settings the base '{base.kind}' ignores node labels, and so the "
                "colours. Give it 'node_labels: true' or 'features: labels', or choose another."
            )
        return self

    @property
    def depths(self) -> Sequence[int]:
        return [depth + 1 for depth in self.iterations]

    def fit(self, batches: Iterable[Graphs]) -> Self:
        base = self.base
        if base.get("features") == "auto":  # That would choose attributes over the colours.
            base = base | {"features": "labels"}
        return Framework.fit(self.model_copy(update={"base": base}), batches)

    def layers(self, graphs: Graphs) -> Iterator[tuple[Ints, Graphs]]:
        if not self.node_labels:
            graphs = replace(graphs, node_labels=None)
        for colours in self._colours(graphs, max(self.iterations)):
            yield np.arange(len(graphs)), replace(graphs, node_labels=colours.view(np.int64))
