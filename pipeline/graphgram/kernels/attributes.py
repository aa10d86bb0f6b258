"""Choosing between node labels and attributes, for kernels that can use either."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, Self

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import NormalisedKernel
from graphgram.support.arrays import Floats, owners

_LARGEST_ATTRIBUTE = 1e100


class NodeFeatureKernel(NormalisedKernel):
    """A kernel that can use node labels or node attributes.

    `fit` settles what `features: auto` means, and learns the attributes' scales if asked to.
    """

    features: Any
    standardize: bool = False

    def fit(self, batches: Iterable[Graphs]) -> Self:
        batches = iter(batches)
        first = next(batches)
        has_attributes = first.node_attributes is not None
        features = self.features
        if features == "auto":
            features = "attributes" if has_attributes else "labels"
        if features != "labels" and not has_attributes:
            raise InputError(
                f"{self.kind} with 'features: {features}' needs node attributes, but graph "
                f"'{first.ids[0]}' has none. Use 'features: labels', which falls back on degrees, "
                "or graphs with attributes."
            )
        state = {}
        if self.standardize and features != "labels":
            state = mean_and_scale(map(_checked_attributes, chain([first], batches)))
        return self.model_copy(update={"features": features}).with_state(**state)

    def check(self, graphs: Graphs) -> None:
        if self.features != "labels":
            _refuse_huge_attributes(graphs)

    def attributes_of(self, graphs: Graphs) -> Floats | None:
        """Return the attributes as the kernel sees them, or None if it uses labels alone."""
        if self.features == "labels" or graphs.node_attributes is None:
            return None
        return self._standardised(graphs.node_attributes)

    def _standardised(self, values: Floats) -> Floats:
        if "mean" not in self.state:
            return values
        return (values - self.state["mean"]) / self.state["scale"]


def mean_and_scale(batches: Iterable[Floats | None]) -> dict[str, list[float]]:
    """Return each column's mean and standard deviation over the rows of all the batches."""
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler()
    for values in batches:
        scaler.partial_fit(values)
    # The last bits depend on the shards and would enter the kernel's key, so both are rounded to
    # nine digits of the spread. Adding 0.0 turns -0.0 into 0.0.
    step = 2.0 ** (np.round(np.log2(scaler.scale_)) - 30)
    mean = np.round(scaler.mean_ / step) * step + 0.0
    scale = np.round(scaler.scale_ / step) * step
    return {"mean": mean.tolist(), "scale": scale.tolist()}


def _checked_attributes(graphs: Graphs) -> Floats | None:
    _refuse_huge_attributes(graphs)
    return graphs.node_attributes


def _refuse_huge_attributes(graphs: Graphs) -> None:
    if graphs.node_attributes is None:
        return
    is_huge = np.abs(graphs.node_attributes).max(axis=1) > _LARGEST_ATTRIBUTE
    if is_huge.any():
        graph = owners(graphs.node_offsets)[is_huge.argmax()]
        raise InputError(
            f"Graph '{graphs.ids[graph]}' has a node attribute beyond {_LARGEST_ATTRIBUTE:g}, "
            "whose square would overflow. Rescale the attributes."
        )
