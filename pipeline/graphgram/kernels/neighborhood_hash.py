"""The neighbourhood hash kernel (Hido and Kashima 2009)."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import Field

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, OneOrMore
from graphgram.kernels.histograms import HistogramKernel, Overlap, count_keys, similarities
from graphgram.kernels.histograms.products import paired_similarities
from graphgram.kernels.mixing import hash_rows, mix
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.jit import jit


class NeighborhoodHash(HistogramKernel):
    """The mean over rounds 1 to `iterations` of the Jaccard index of the nodes' bit labels."""

    kind = "neighborhood-hash"
    swept = "iterations"
    overlap = Overlap.RATIO

    iterations: OneOrMore[Annotated[int, Field(ge=1, le=100)]] = (3,)
    count_sensitive: bool = False
    bits: int = Field(default=64, ge=2, le=64)
    seed: int = Field(default=0, ge=0, lt=2**63)

    @property
    def rounds(self) -> Sequence[int]:
        return self.iterations

    def bit_labels(self, labels: Ints) -> Array:
        """Return the random bits that stand for each label."""
        hashes = hash_rows(np.column_stack([np.full(len(labels), self.seed), labels]))
        return hashes.view(np.uint64) >> np.uint64(64 - self.bits)

    def encode(self, graphs: Graphs) -> pa.Table:
        starts, neighbours = graphs.neighbour_lists()
        labels = self.bit_labels(graphs.labels_or_degrees())
        keys = _hash_rounds(
            labels, starts, neighbours, max(self.iterations), self.bits, self.count_sensitive
        )
        table = count_keys(graphs.node_offsets, keys)
        return table.append_column("nodes", pa.array(graphs.node_counts))

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        matches = similarities(a, b, self._every_round, Overlap.MINIMUM, device, normalize=False)
        return self._mean_ratios(matches, a["nodes"].to_numpy()[:, None] + b["nodes"].to_numpy())

    def compare_pairs(self, a: pa.Table, b: pa.Table) -> Floats:
        matches = paired_similarities(a, b, self._every_round, Overlap.MINIMUM, normalize=False)
        return self._mean_ratios(matches, a["nodes"].to_numpy() + b["nodes"].to_numpy())

    @property
    def _every_round(self) -> range:
        return range(1, max(self.iterations) + 1)

    def _mean_ratios(self, matches: Floats, nodes: Ints) -> Floats:
        """Return each member's values, from the matches up to each round and the pairs' nodes."""
        both = nodes.astype(np.float32)
        total = np.zeros_like(both)
        out = np.empty((len(self.iterations), *both.shape), np.float32)
        for round_, so_far in enumerate(matches):
            shared = so_far - matches[round_ - 1] if round_ else so_far
            total += shared / (both - shared)
            out[np.equal(self.iterations, round_ + 1)] = total / (round_ + 1)
        return out


@jit()
def _hash_rounds(
    labels: Array, starts: Ints, neighbours: Ints, rounds: int, bits: int, count_sensitive: bool
) -> Array:
    """Return a key for each node's bit label in rounds 1 to `rounds`, as rounds x nodes."""
    keys = np.empty((rounds, len(labels)), np.uint64)
    for round_ in range(rounds):
        hashed = np.empty_like(labels)
        for node in range(len(labels)):
            around = neighbours[starts[node] : starts[node + 1]]
            value = _rotated(labels[node], 1, bits)
            if count_sensitive:
                value ^= _counted(np.sort(labels[around]), bits)
            else:
                for neighbour in around:
                    value ^= labels[neighbour]
            hashed[node] = value
            keys[round_, node] = mix(np.uint64(round_), value)
        labels = hashed
    return keys


@jit(allocates=False)
def _counted(labels: Array, bits: int) -> np.uint64:
    """Hash sorted labels with their counts, so that two equal ones do not cancel."""
    value = np.uint64(0)
    count = 0
    for position, label in enumerate(labels):
        count += 1
        if position + 1 == len(labels) or labels[position + 1] != label:
            value ^= _rotated(label ^ np.uint64(count), count, bits)
            count = 0
    return value


@jit(allocates=False)
def _rotated(label: np.uint64, places: int, bits: int) -> np.uint64:
    mask = ~np.uint64(0) >> np.uint64(64 - bits)
    left, right = np.uint64(places % bits), np.uint64(-places % bits)
    return ((label << left) | ((label & mask) >> right)) & mask
