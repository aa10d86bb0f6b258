"""Counts and averages over each node's surroundings, at a cost that hubs do not make quadratic."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphgram.graphs import Graphs
from graphgram.support.arrays import Floats, Ints, offsets_of, owners
from graphgram.support.interruption import short_spans
from graphgram.support.jit import jit

# A node with more neighbours than this is a hub. Walks through a hub are counted but not followed,
# so each end of an edge costs at most this many steps.
HUB_DEGREE = 256


class TwoSteps(NamedTuple):
    """What the walks of two steps from each node show. Both are exact unless it is beside a hub."""

    # The nodes at distance 2. One that several neighbours lead to counts again for each hub.
    reached: Floats
    # The chance that a random walk is back after four steps. It leaves out the walks round a
    # square that leave or return by a hub, and so is at most 2 / HUB_DEGREE too low.
    return_probability: Floats


class Neighbourhoods:
    """The surroundings of every node in a batch. No value depends on the order of the nodes."""

    def __init__(self, graphs: Graphs) -> None:
        self._starts, self._neighbours = graphs.neighbour_lists()
        self._sources = owners(self._starts)
        self._graph_sizes = np.repeat(graphs.node_counts, graphs.node_counts)
        self.degrees = np.diff(self._starts)

    def mean_over_neighbours(self, values: Floats) -> Floats:
        return self._sum_by_source(values[self._neighbours]) / np.maximum(self.degrees, 1)

    def deviation_over_neighbours(self, values: Floats) -> Floats:
        gaps = values[self._neighbours] - self.mean_over_neighbours(values)[self._sources]
        return np.sqrt(self._sum_by_source(gaps**2) / np.maximum(self.degrees, 1))

    @cached_property
    def triangles(self) -> Ints:
        """The exact number of triangles at each node.

        Each edge is followed only towards its end of higher degree (Chiba and Nishizeki 1985), so
        a hub has few edges to follow.
        """
        count = len(self.degrees)
        ranks = self.degrees * count + np.arange(count)
        rises = ranks[self._sources] < ranks[self._neighbours]
        starts = offsets_of(rises)[self._starts]
        higher = self._neighbours[rises]
        steps = offsets_of(np.diff(starts)[higher])[starts]
        triangles = np.zeros(count, np.int64)
        marks = np.full(count, -1)
        for some in short_spans(steps):
            _count_triangles(starts, higher, some.start, some.stop, marks, triangles)
        return triangles

    @cached_property
    def two_steps(self) -> TwoSteps:
        count = len(self.degrees)
        followed = np.where(self.degrees > HUB_DEGREE, 0, self.degrees)
        steps = offsets_of(followed[self._neighbours])[self._starts]
        shares = 1 / np.maximum(self.degrees, 1)
        share_sums = self._sum_by_source(shares[self._neighbours])
        found = TwoSteps(np.zeros(count), np.zeros(count))
        marks = np.full(count, -1)
        weights = np.zeros(count)
        ends = np.zeros(count, np.int64)
        inputs = self._starts, self._neighbours, shares, share_sums
        for some in short_spans(steps):
            _walk_two_steps(*inputs, some.start, some.stop, marks, weights, ends, found)
        # Every walk was taken to end at distance 2, but each triangle has two that do not.
        reached = found.reached - 2 * self.triangles
        return found._replace(reached=np.minimum(reached, self._graph_sizes - 1 - self.degrees))

    def _sum_by_source(self, values: Floats) -> Floats:
        return np.bincount(self._sources, values, len(self.degrees)).astype(float, copy=False)


@jit(allocates=False)
def _count_triangles(
    starts: Ints, higher: Ints, first: int, stop: int, marks: Ints, triangles: Ints
) -> None:
    """Add each triangle whose lowest corner is in a range of nodes to all three of its corners."""
    for node in range(first, stop):
        for middle in higher[starts[node] : starts[node + 1]]:
            marks[middle] = node
        for middle in higher[starts[node] : starts[node + 1]]:
            closed = 0
            for end in higher[starts[middle] : starts[middle + 1]]:
                closes = marks[end] == node
                triangles[end] += closes
                closed += closes
            triangles[node] += closed
            triangles[middle] += closed


@jit(allocates=False)
def _walk_two_steps(
    starts: Ints,
    neighbours: Ints,
    shares: Floats,
    share_sums: Floats,
    first: int,
    stop: int,
    marks: Ints,
    weights: Floats,
    ends: Ints,
    found: TwoSteps,
) -> None:
    """Fill `found` for a range of nodes, counting as reached every walk that ends at a neighbour.

    A node's share is 1 / degree. With w_k the sum of the shares of the nodes between i and k, a
    walk from i is back after four steps with probability share_i * sum_k share_k * w_k^2.
    """
    for node in range(first, stop):
        middles = neighbours[starts[node] : starts[node + 1]]
        for middle in middles:
            marks[middle] = node
        end_count = 0
        reached = 0
        returning = shares[node] * share_sums[node] ** 2
        for middle in middles:
            degree = starts[middle + 1] - starts[middle]
            if degree > HUB_DEGREE:
                reached += degree - 1
                returning += shares[middle] ** 2 * (share_sums[middle] - shares[node])
                continue
            for end in neighbours[starts[middle] : starts[middle + 1]]:
                if end != node:
                    is_new = weights[end] == 0
                    ends[end_count] = end
                    end_count += is_new
                    reached += is_new or marks[end] == node
                    weights[end] += shares[middle]
        for end in ends[:end_count]:
            returning += shares[end] * weights[end] ** 2
            weights[end] = 0
        found.reached[node] = reached
        found.return_probability[node] = shares[node] * returning
