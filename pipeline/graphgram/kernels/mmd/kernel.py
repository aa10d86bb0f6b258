"""From settings and node vectors to similarities."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from graphgram.errors import InputError
from graphgram.graphs import Graphs, edge_data
from graphgram.kernels.attributes import NodeFeatureKernel, mean_and_scale
from graphgram.kernels.base import Depth, Device, OneOrMore, recorded_if_changed, refuse_large
from graphgram.kernels.devices import gpu_for, gpu_if_any
from graphgram.kernels.edge_use import EdgeAwareKernel, typical_weight
from graphgram.kernels.edge_view import EdgeUse
from graphgram.kernels.mmd import cpu, scales, structure
from graphgram.kernels.mmd.embedding import Embedding
from graphgram.kernels.mmd.gaussians import MOST_TERMS
from graphgram.kernels.mmd.sampling import sample_nodes
from graphgram.kernels.mmd.vectors import FactoredVectors, propagate, unpack, vectors_to_table
from graphgram.kernels.sampling import GraphSample, first_graphs
from graphgram.support.arrays import Floats, Ints, from_lists
from graphgram.support.hashing import digest

# Below this, d2 is rounding error, which `distance: root` would magnify a thousandfold.
ROUNDING_ERROR = 5e-7
AUTO_BANDWIDTHS = (0.125, 0.25, 0.5, 1.0, 2.0)

_BANDWIDTH_REACH = 1e30  # float32 holds distances from one over this up to this.
_GRAPHS_FOR_SCALES = 2048
_NODES_AND_EDGES_FOR_SCALES = 1 << 17  # More would only refine means that are already settled.
_GRAPHS_FOR_GAMMA = 128
_GRAPHS_FOR_ERROR = 32
_NODES_EACH_FOR_ERROR = 512
# If the sample for gamma has more nodes than this, an embedding stands in for the exact kernel.
_MOST_NODES_FOR_EXACT_GAMMA = 16_384
_STAND_IN_WIDTH = 8192
_TERMS_PER_OPERATION = 16  # A matrix product takes about so many in the time of one node pair.

Bandwidth = Annotated[float, Field(ge=1e-8, le=1e30)]
Bandwidths = Annotated[OneOrMore[Bandwidth], Field(max_length=MOST_TERMS)]


class MMD(NodeFeatureKernel, EdgeAwareKernel):
    """exp(-gamma d2), where d2 is the squared MMD between two graphs' level-L node vectors."""

    kind = "mmd"
    version = 2
    swept: ClassVar[str | None] = "gamma"
    list_valued = ("bandwidths",)
    _for_large_graphs: ClassVar[str] = "give it 'embedding: 2048', whose cost is linear"

    features: Literal["auto", "labels", "attributes", "both", "structure", "edges"] = "auto"
    weight_unit: PositiveFloat | Literal["auto"] = recorded_if_changed(1.0)
    levels: Depth = 2
    bandwidths: Bandwidths = (0.01, 0.1, 1.0, 10.0, 100.0)
    relative_bandwidths: bool = recorded_if_changed(False)
    reduce: Literal["max", "mean"] = "max"
    distance: Literal["squared", "root"] = "squared"
    gamma: OneOrMore[PositiveFloat | Literal["auto"]] = (1.0,)
    embedding: int | None = recorded_if_changed(None, ge=2, le=65_536)
    seed: int = recorded_if_changed(0, ge=0, lt=2**63)
    max_nodes: PositiveInt = recorded_if_changed(100_000)

    # Settings

    @model_validator(mode="before")
    @classmethod
    def _spell_out_auto_bandwidths(cls, values: Any) -> Any:
        given = values.get("bandwidths") if isinstance(values, Mapping) else None
        if isinstance(given, str) and given == "auto":
            return {**values, "bandwidths": AUTO_BANDWIDTHS, "relative_bandwidths": True}
        return values

    @field_validator("bandwidths")
    @classmethod
    def _sorted(cls, bandwidths: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(bandwidths))

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        if self.embedding and self.embedding < 2 * len(self.bandwidths):
            raise ValueError(
                f"an embedding of {self.embedding} columns is too narrow, as each of the "
                f"{len(self.bandwidths)} bandwidths needs two. Give a width such as 2048."
            )
        return self

    @model_validator(mode="after")
    def _check_edge_use(self) -> Self:
        if self.features == "edges" and not (self.weights or self.directed):
            raise ValueError(
                "'features: edges' describes nodes by their edges' weights and direction alone. "
                "Add 'weights: true', 'directed: true' or both."
            )
        return self

    @property
    def edge_use(self) -> EdgeUse:
        unit = self.state.get("weight_unit", 1) if self.weight_unit == "auto" else self.weight_unit
        return EdgeUse(self.weights, self.directed, unit if self.weights else 1)

    @property
    def _describes_nodes(self) -> bool:
        """Whether the kernel works out its own node features, and ignores those of the input."""
        return self.features in ("structure", "edges")

    @property
    def is_structural(self) -> bool:
        return self.features == "structure"

    @property
    def runs_on_gpu(self) -> bool:  # type: ignore[override]
        # An embedding's products are too quick on a CPU to be worth waiting for a GPU.
        return not self.embedding

    @property
    def key(self) -> str:
        # Neither the limit on nodes nor the measured error changes any value.
        settings = self.model_dump(mode="json", exclude={*self.locations, "max_nodes"})
        state = {name: value for name, value in self.state.items() if name != "embedding_error"}
        if self._describes_nodes:
            state["structure_version"] = structure.VERSION
        return digest(self.kind, self.version, settings, state)

    # Fitting

    def fit(self, batches: Iterable[Graphs]) -> Self:
        """Settle the features, and then measure on a sample whatever the settings leave open."""
        batches = self._within_limit(batches)
        needs_scales = self._describes_nodes or self.relative_bandwidths
        needs_unit = self.weights and self.weight_unit == "auto"
        if not (needs_scales or needs_unit or self.embedding or "auto" in self.gamma):
            return super().fit(batches)
        sample = GraphSample(_GRAPHS_FOR_SCALES if needs_scales else _GRAPHS_FOR_GAMMA, self.seed)
        batches = map(self.edge_use.only_what_is_used, batches)
        stream = sample.watch(map(_unlabelled, batches) if self._describes_nodes else batches)
        kernel = self if self._describes_nodes else super().fit(stream)
        for _ in stream:
            pass

        graphs = first_graphs(sample.graphs, _NODES_AND_EDGES_FOR_SCALES, fewest=_GRAPHS_FOR_GAMMA)
        kernel.check(graphs)
        if needs_unit:
            weights, directions = edge_data(graphs)
            unit = typical_weight(weights[directions])
            kernel = kernel.with_state(**kernel.state, weight_unit=unit)
        if self._describes_nodes:
            spread = mean_and_scale([kernel._structural_features(graphs)])
            kernel = kernel.with_state(**kernel.state, **spread)
        if self.relative_bandwidths:
            unit = kernel._bandwidth_unit(graphs)
            kernel = kernel.with_state(**kernel.state, bandwidth_unit=unit)
        if "auto" in self.gamma:
            median = kernel._median_distance(graphs[:_GRAPHS_FOR_GAMMA])
            kernel = kernel.with_state(**kernel.state, median_distance=median)
        if self.embedding:
            error = kernel._embedding_error(graphs[:_GRAPHS_FOR_ERROR], self.embedding)
            kernel = kernel.with_state(**kernel.state, embedding_error=error)
        return kernel

    def check(self, graphs: Graphs) -> None:
        self._refuse_large(graphs)
        if not self._describes_nodes:
            super().check(graphs)

    def _refuse_large(self, graphs: Graphs) -> None:
        if not self.embedding:
            reason = "it compares every pair of nodes"
            refuse_large(self, graphs, self.max_nodes, reason, self._for_large_graphs)

    def _within_limit(self, batches: Iterable[Graphs]) -> Iterator[Graphs]:
        for graphs in batches:
            self._refuse_large(graphs)
            yield graphs

    def _bandwidth_unit(self, graphs: Graphs) -> float:
        unit = scales.mean_squared_distance(self._factored_vectors(graphs))
        narrowest, widest = unit * self.bandwidths[0], unit * self.bandwidths[-1]
        if narrowest < 1 / _BANDWIDTH_REACH or widest > _BANDWIDTH_REACH:
            raise InputError(
                f"{self.kind}: the mean squared distance between node vectors is {unit:g}, which "
                f"puts a bandwidth outside {1 / _BANDWIDTH_REACH:g} to {_BANDWIDTH_REACH:g}. "
                "Set 'standardize: true', or rescale the attributes."
            )
        return unit

    def _median_distance(self, graphs: Graphs) -> float:
        kernel = self
        if not self.embedding and graphs.node_offsets[-1] > _MOST_NODES_FOR_EXACT_GAMMA:
            kernel = self.model_copy(update={"embedding": _STAND_IN_WIDTH})
        features = kernel.encode(graphs)
        d2 = kernel._squared_distances_on_cpu(features, features)
        return scales.median_positive(self._distances(d2))

    def _embedding_error(self, graphs: Graphs, width: int) -> float:
        """Return the error in d2. A large graph gives both kernels the same sample of its nodes."""
        vectors = sample_nodes(self._factored_vectors(graphs), _NODES_EACH_FOR_ERROR)
        embedded = self.embedded_in(width).encode(vectors)
        found = self._squared_distances_on_cpu(embedded, embedded)
        table = vectors_to_table(vectors.offsets, vectors.dense, (vectors.labels, vectors.shares))
        features = cpu.with_own_means(table, self.absolute_bandwidths, self.planes)
        return scales.relative_error(found, self.squared_distances(features, features))

    # Encoding

    def attributes_of(self, graphs: Graphs) -> Floats | None:
        if self._describes_nodes:
            return self._standardised(self._structural_features(graphs))
        return super().attributes_of(graphs)

    def _structural_features(self, graphs: Graphs) -> Floats:
        return structure.structural_features(graphs, self.edge_use, plain=self.is_structural)

    def node_vectors(self, graphs: Graphs) -> pa.Table:
        """Return each graph's node vectors, in the table that `vectors_to_table` describes."""
        labels, attributes = self._labels_of(graphs), self.attributes_of(graphs)
        return propagate(graphs, labels, attributes, self.levels, self.edge_use)

    def encode(self, graphs: Graphs) -> pa.Table:
        if self.embedding:
            return self.embedded_in(self.embedding).encode(self._factored_vectors(graphs))
        return cpu.with_own_means(self.node_vectors(graphs), self.absolute_bandwidths, self.planes)

    def _labels_of(self, graphs: Graphs) -> Ints | None:
        if self.features == "attributes" or self._describes_nodes:
            return None
        return graphs.labels_or_degrees()

    def _factored_vectors(self, graphs: Graphs) -> FactoredVectors:
        labels, attributes = self._labels_of(graphs), self.attributes_of(graphs)
        return FactoredVectors.of(graphs, labels, attributes, self.levels, self.edge_use)

    def embedded_in(self, width: int) -> Embedding:
        return Embedding(width, self.absolute_bandwidths, self.planes, self.seed)

    # Comparing

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        if self.embedding:
            gpu = gpu_if_any(device, len(a) * len(b) * self.embedding // _TERMS_PER_OPERATION)
        else:
            gpu = gpu_for(device, len(from_lists(a["hashes"])[1]) * len(from_lists(b["hashes"])[1]))
        if gpu:
            from graphgram.kernels.mmd.gpu_similarities import compare

            return compare(self, a, b, gpu)
        return self._similarities(self._squared_distances_on_cpu(a, b))

    def compare_pairs(self, a: pa.Table, b: pa.Table) -> Floats:
        if self.embedding:
            d2 = self.embedded_in(self.embedding).paired_squared_distances(a, b)
        else:
            pairs = np.arange(len(a)), np.arange(len(b))
            own = (self._own_means(a), self._own_means(b))
            d2 = cpu.discrepancies(*unpack(a, b), pairs, *own, self.absolute_bandwidths).max(axis=0)
        return self._similarities(_snap_to_zero(d2))

    def _squared_distances_on_cpu(self, a: pa.Table, b: pa.Table) -> Floats:
        if self.embedding:
            return _snap_to_zero(self.embedded_in(self.embedding).squared_distances(a, b))
        return self.squared_distances(a, b)

    def squared_distances(
        self, a: pa.Table, b: pa.Table, torch_device: str | None = None
    ) -> Floats:
        """Return the exact d2 for each pair of graphs, computed by torch if a device is given."""
        bandwidths = self.absolute_bandwidths
        if torch_device:
            from graphgram.kernels.mmd import gpu

            d2 = gpu.squared_distances(a, b, bandwidths, self.planes, torch_device)
        else:
            own = self._own_means(a), self._own_means(b)
            d2 = cpu.squared_distances(*unpack(a, b), *own, bandwidths)
        return _snap_to_zero(d2)

    @property
    def absolute_bandwidths(self) -> Floats:
        """The values of h, in the units of the node vectors."""
        unit = self.state["bandwidth_unit"] if self.relative_bandwidths else 1
        return unit * np.array(self.bandwidths)

    @property
    def rates(self) -> list[float]:
        """Each member's gamma, as a number."""
        return [1 / self.state["median_distance"] if g == "auto" else g for g in self.gamma]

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

    def _distances(self, d2: Floats) -> Floats:
        return np.sqrt(d2) if self.distance == "root" else d2

    def _similarities(self, d2: Floats) -> Floats:
        distances = self._distances(d2)
        out = np.empty((len(self.gamma), *d2.shape), np.float32)
        for member, rate in zip(out, self.rates, strict=True):
            np.exp(-rate * distances, out=member)
        return out


def _unlabelled(graphs: Graphs) -> Graphs:
    """Drop the labels and attributes, which would steer the sample through the digests."""
    return replace(graphs, node_labels=None, node_attributes=None, edge_labels=None)


def _snap_to_zero(d2: Floats) -> Floats:
    d2[d2 < ROUNDING_ERROR] = 0
    return d2
