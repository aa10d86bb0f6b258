"""The propagation kernel (Neumann, Garnett, Bauckhage and Kersting 2016)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat
from scipy.sparse import csr_array, diags_array

from graphgram.graphs import Graphs
from graphgram.kernels.attributes import NodeFeatureKernel
from graphgram.kernels.base import Depth, OneOrMore, refuse_costly
from graphgram.kernels.histograms import HistogramKernel, count_keys
from graphgram.kernels.mixing import hash_rows, mix
from graphgram.support.arrays import Floats, Ints, from_lists
from graphgram.support.jit import jit

# Each kind of random number has a stream of its own.
_LABEL_SLOPES, _LABEL_OFFSETS, _ATTRIBUTE_SLOPES, _ATTRIBUTE_OFFSETS = range(4)


class Propagation(HistogramKernel, NodeFeatureKernel):
    """The pairs of nodes that fall in the same random bin, as their features spread over edges.

    The random numbers are hashes of the seed, the round and the label, so they need no vocabulary.
    """

    kind = "propagation"
    swept = "iterations"

    features: Literal["auto", "labels", "attributes", "both"] = "auto"
    iterations: OneOrMore[Depth] = (4,)
    metric: Literal["l1", "l2"] = "l1"
    label_width: float = Field(default=0.01, ge=1e-12)
    attribute_width: float = Field(default=4.0, ge=1e-100)
    seed: int = Field(default=0, ge=0, lt=2**63)
    max_steps: PositiveFloat = 1e10

    @property
    def rounds(self) -> Sequence[int]:
        return [depth + 1 for depth in self.iterations]

    def check(self, graphs: Graphs) -> None:
        super().check(graphs)
        if self.features != "attributes":
            histograms = count_keys(graphs.node_offsets, graphs.labels_or_degrees()[None])
            distinct_labels = from_lists(histograms["sizes"])[1]
            sizes = graphs.node_counts + 2.0 * np.diff(graphs.edge_offsets)
            steps = max(self.rounds) * distinct_labels * sizes
            refuse_costly(self, graphs, steps, self.max_steps, "use wl, whose cost is linear")

    def encode(self, graphs: Graphs) -> pa.Table:
        transitions = _transitions(graphs)
        attributes = self.attributes_of(graphs)
        projections = None
        if self.features != "attributes":
            projections = self._project_labels(graphs, transitions)

        keys = []
        for round_ in range(max(self.rounds)):
            bins = [np.full(graphs.node_offsets[-1], float(round_))]
            if projections is not None:
                offset = _uniform(self.seed, _LABEL_OFFSETS, round_, 0)
                bins.append(np.floor(projections[round_] / self.label_width + offset))
            if attributes is not None:
                bins.append(self._bin_attributes(attributes, round_))
                attributes = transitions @ attributes
            # A bin's number may be beyond any integer, so its bits are hashed. Adding 0 mends -0.0.
            keys.append(hash_rows((np.column_stack(bins) + 0.0).view(np.int64)))
        return count_keys(graphs.node_offsets, np.array(keys))

    def _project_labels(self, graphs: Graphs, transitions: csr_array) -> Floats:
        """Return a random projection of each node's distribution of labels, as rounds x nodes."""
        projections = np.zeros((max(self.rounds), graphs.node_offsets[-1]))
        starts, neighbours = (
            part.astype(np.int64) for part in (transitions.indptr, transitions.indices)
        )
        labels = graphs.labels_or_degrees().astype(np.int64)
        is_l1 = self.metric == "l1"
        _project(graphs.node_offsets, starts, neighbours, labels, self.seed, is_l1, projections)
        return projections

    def _bin_attributes(self, attributes: Floats, round_: int) -> Floats:
        """Return each attribute's bin. Two nodes match if all of theirs do."""
        columns = range(attributes.shape[1])
        is_l1 = self.metric == "l1"
        slopes = [_slope(self.seed, _ATTRIBUTE_SLOPES, round_, n, is_l1) for n in columns]
        offsets = [_uniform(self.seed, _ATTRIBUTE_OFFSETS, round_, n) for n in columns]
        return np.floor(attributes * slopes / self.attribute_width + offsets)


def _transitions(graphs: Graphs) -> csr_array:
    """Return the matrix that averages each node's neighbours. An isolated node stays as it is."""
    adjacency = graphs.adjacency()
    degrees = adjacency.sum(axis=1)
    with_loops = adjacency + diags_array(1.0 * (degrees == 0))
    return csr_array(diags_array(1 / np.maximum(degrees, 1)) @ with_loops).sorted_indices()


@jit()
def _project(
    offsets: Ints, starts: Ints, neighbours: Ints, labels: Ints, seed: int, is_l1: bool, out: Floats
) -> None:
    """Spread one label at a time, so that there is never an array of nodes x labels."""
    shares, next_shares = np.empty(len(labels)), np.empty(len(labels))
    for graph in range(len(offsets) - 1):
        first, last = offsets[graph], offsets[graph + 1]
        for label in np.unique(labels[first:last]):
            for node in range(first, last):
                shares[node] = labels[node] == label
            for round_ in range(len(out)):
                slope = _slope(seed, _LABEL_SLOPES, round_, label, is_l1)
                for node in range(first, last):
                    # The l2 distance between roots is the Hellinger distance.
                    out[round_, node] += slope * (shares[node] if is_l1 else np.sqrt(shares[node]))
                    total = 0.0
                    for entry in range(starts[node], starts[node + 1]):
                        total += shares[neighbours[entry]]
                    next_shares[node] = total / (starts[node + 1] - starts[node])
                shares, next_shares = next_shares, shares


@jit(allocates=False)
def _uniform(seed: int, stream: int, round_: int, item: int) -> float:
    """Return a random number between 0 and 1 that depends on the arguments alone."""
    state = mix(mix(np.uint64(seed), np.uint64(stream)), np.uint64(round_))
    return (float(mix(state, np.uint64(item)) >> np.uint64(12)) + 0.5) / 2.0**52


@jit(allocates=False)
def _slope(seed: int, stream: int, round_: int, item: int, is_l1: bool) -> float:
    """Return a Cauchy number, whose projections keep l1 distances, or a normal one for l2."""
    angle = np.pi * (_uniform(seed, stream, 2 * round_, item) - 0.5)
    if is_l1:
        return np.tan(angle)
    return np.sin(angle) * np.sqrt(-2 * np.log(_uniform(seed, stream, 2 * round_ + 1, item)))
