"""From settings and node vectors to similarities."""

from collections.abc import Iterable
from itertools import chain
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, NonNegativeInt, PositiveFloat, field_validator

from graphgram.arrays import Floats, from_lists, to_lists
from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, Kernel, OneOrMore
from graphgram.kernels.devices import uses_gpu
from graphgram.kernels.mmd import cpu
from graphgram.kernels.mmd.gaussians import MOST_TERMS
from graphgram.kernels.mmd.vectors import propagate, unpack

# Below this, d2 is rounding error, which `distance: root` would magnify a thousandfold.
ROUNDING_ERROR = 5e-7

Bandwidth = Annotated[float, Field(ge=1e-8, le=1e30)]


class MMD(Kernel):
    """exp(-gamma d2), where d2 is the squared MMD between two graphs' level-L node vectors."""

    kind = "mmd"
    swept = "gamma"
    list_valued = ("bandwidths",)

    features: Literal["auto", "labels", "attributes", "both"] = "auto"
    standardize: bool = False
    levels: NonNegativeInt = 2
    bandwidths: Annotated[OneOrMore[Bandwidth], Field(max_length=MOST_TERMS)] = (0.01, 0.1, 1.0, 10.0, 100.0)
    reduce: Literal["max", "mean"] = "max"
    distance: Literal["squared", "root"] = "squared"
    gamma: OneOrMore[PositiveFloat] = (1.0,)

    @field_validator("bandwidths")
    @classmethod
    def _sorted(cls, bandwidths: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(bandwidths))

    def fit(self, batches: Iterable[Graphs]) -> Self:
        batches = iter(batches)
        first = next(batches)
        has_attributes = first.node_attributes is not None
        features = self.features
        if features == "auto":
            features = "attributes" if has_attributes else "labels"
        if features != "labels" and not has_attributes:
            raise InputError(
                f"mmd with 'features: {features}' needs node attributes, but graph '{first.ids[0]}' has "
                "none. Use 'features: labels', which falls back on degrees, or graphs with attributes."
            )
        state = {}
        if self.standardize and features != "labels":
            from sklearn.preprocessing import StandardScaler

            scaler = StandardScaler()
            for graphs in chain([first], batches):
                scaler.partial_fit(graphs.node_attributes)
            state = {"mean": scaler.mean_.tolist(), "scale": scaler.scale_.tolist()}
        return self.model_copy(update={"features": features, "state": state})

    def encode(self, graphs: Graphs) -> pa.Table:
        labels = None if self.features == "attributes" else graphs.labels_or_degrees()
        attributes = None if self.features == "labels" else graphs.node_attributes
        if self.state and attributes is not None:
            attributes = (attributes - self.state["mean"]) / self.state["scale"]
        table = propagate(graphs, labels, attributes, self.levels)
        own = cpu.self_means(unpack(table, table)[0], np.array(self.bandwidths), self._planes)
        return table.append_column("own", to_lists(np.arange(len(graphs) + 1) * self._planes, own.T.ravel()))

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        d2 = self.squared_distances(a, b, torch_device="cuda" if uses_gpu(device) else None)
        distances = np.sqrt(d2) if self.distance == "root" else d2
        return np.stack([np.exp(-gamma * distances).astype(np.float32) for gamma in self.gamma])

    def squared_distances(self, a: pa.Table, b: pa.Table, torch_device: str | None = None) -> Floats:
        arguments = (*unpack(a, b), np.array(self.bandwidths), self._planes)
        if torch_device:
            from graphgram.kernels.mmd import gpu

            cross = gpu.cross_means(*arguments, torch_device)
        else:
            cross = cpu.cross_means(*arguments)
        own_a, own_b = (from_lists(side["own"])[1].reshape(-1, self._planes).T for side in (a, b))
        d2 = np.zeros(cross.shape[1:])
        for plane, mine, theirs in zip(cross, own_a, own_b, strict=True):
            plane *= -2
            plane += mine[:, None] + theirs
            np.maximum(d2, plane, out=d2)
        d2[d2 < ROUNDING_ERROR] = 0
        return d2

    @property
    def _planes(self) -> int:
        """A mean over bandwidths commutes with the sums over nodes; a maximum does not."""
        return len(self.bandwidths) if self.reduce == "max" else 1
