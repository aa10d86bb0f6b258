"""From settings and node vectors to similarities."""

from typing import Annotated, ClassVar, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat, field_validator

from graphgram.graphs import Graphs
from graphgram.kernels.attributes import NodeFeatureKernel
from graphgram.kernels.base import Depth, Device, OneOrMore
from graphgram.kernels.devices import gpu_for
from graphgram.kernels.mmd import cpu
from graphgram.kernels.mmd.gaussians import MOST_TERMS
from graphgram.kernels.mmd.vectors import propagate, unpack
from graphgram.support.arrays import Floats, from_lists

# Below this, d2 is rounding error, which `distance: root` would magnify a thousandfold.
ROUNDING_ERROR = 5e-7

Bandwidth = Annotated[float, Field(ge=1e-8, le=1e30)]
Bandwidths = Annotated[OneOrMore[Bandwidth], Field(max_length=MOST_TERMS)]


class MMD(NodeFeatureKernel):
    """exp(-gamma d2), where d2 is the squared MMD between two graphs' level-L node vectors."""

    kind = "mmd"
    version = 2
    swept: ClassVar[str | None] = "gamma"
    list_valued = ("bandwidths",)
    runs_on_gpu = True

    features: Literal["auto", "labels", "attributes", "both"] = "auto"
    levels: Depth = 2
    bandwidths: Bandwidths = (0.01, 0.1, 1.0, 10.0, 100.0)
    reduce: Literal["max", "mean"] = "max"
    distance: Literal["squared", "root"] = "squared"
    gamma: OneOrMore[PositiveFloat] = (1.0,)

    @field_validator("bandwidths")
    @classmethod
    def _sorted(cls, bandwidths: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(bandwidths))

    def node_vectors(self, graphs: Graphs) -> pa.Table:
        """Return each graph's node vectors, in the table that `vectors_to_table` describes."""
        labels = None if self.features == "attributes" else graphs.labels_or_degrees()
        return propagate(graphs, labels, self.attributes_of(graphs), self.levels)

    def encode(self, graphs: Graphs) -> pa.Table:
        return cpu.with_own_means(self.node_vectors(graphs), np.array(self.bandwidths), self.planes)

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        node_pairs = len(from_lists(a["hashes"])[1]) * len(from_lists(b["hashes"])[1])
        return self._similarities(self.squared_distances(a, b, gpu_for(device, node_pairs)))

    def compare_pairs(self, a: pa.Table, b: pa.Table) -> Floats:
        cross = cpu.paired_means(*unpack(a, b), np.array(self.bandwidths), self.planes)
        d2_by_plane = (self._own_means(a) + self._own_means(b)) - 2 * cross
        return self._similarities(_snap_to_zero(d2_by_plane.max(axis=0)))

    def squared_distances(
        self, a: pa.Table, b: pa.Table, torch_device: str | None = None
    ) -> Floats:
        """Return d2 for each pair of graphs, computed by torch if a device is given."""
        bandwidths = np.array(self.bandwidths)
        if torch_device:
            from graphgram.kernels.mmd import gpu

            d2 = gpu.squared_distances(a, b, bandwidths, self.planes, torch_device)
        else:
            cross = cpu.cross_means(*unpack(a, b), bandwidths, self.planes)
            d2 = cpu.discrepancies(cross, self._own_means(a), self._own_means(b))
        return _snap_to_zero(d2)

    @property
    def planes(self) -> int:
        """How many means are kept for each pair of graphs.

        A mean over the bandwidths commutes with the sums over nodes, so it needs only one. A
        maximum does not, so it needs one for each bandwidth.
        """
        return len(self.bandwidths) if self.reduce == "max" else 1

    def _own_means(self, features: pa.Table) -> Floats:
        """Return each graph's m_h with itself, as planes x graphs."""
        return from_lists(features["own"])[1].reshape(-1, self.planes).T.copy()

    def _similarities(self, d2: Floats) -> Floats:
        distances = np.sqrt(d2) if self.distance == "root" else d2
        out = np.empty((len(self.gamma), *d2.shape), np.float32)
        for member, gamma in zip(out, self.gamma, strict=True):
            np.exp(-gamma * distances, out=member)
        return out


def _snap_to_zero(d2: Floats) -> Floats:
    d2[d2 < ROUNDING_ERROR] = 0
    return d2
