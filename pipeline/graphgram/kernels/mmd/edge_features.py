"""The structural features that come from the edges' weights and direction.

Each says how a node differs from the same node in the plain graph, so all are 0 where every weight
is 1 and every edge runs both ways. After any change here, raise `structure.VERSION`.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from graphgram.graphs import Graphs
from graphgram.kernels.edge_view import EdgeUse
from graphgram.support.arrays import Floats, Ints, offsets_of, owners
from graphgram.support.interruption import short_spans
from graphgram.support.jit import jit


class _Links:
    """Every node's links to its neighbours in a batch. An edge is a link at each of its ends."""

    def __init__(self, graphs: Graphs, use: EdgeUse) -> None:
        ends = graphs.endpoints()
        size = int(graphs.node_offsets[-1])
        places = (ends.ravel(), ends[:, ::-1].ravel())
        numbers = csr_array((np.arange(ends.size), places), shape=(size, size)).sorted_indices()
        self._starts = numbers.indptr.astype(np.int64)
        self.sources = owners(self._starts)
        self.neighbours = numbers.indices.astype(np.int64)
        self.degrees = np.diff(self._starts)

        outward, inward = numbers.data, numbers.data ^ 1
        weights, directions = (values.ravel() for values in use.values(graphs))
        self.weights_out, self.weights_in = np.abs(weights[outward]), np.abs(weights[inward])
        self.runs_out, self.runs_in = 1.0 * directions[outward], 1.0 * directions[inward]
        self.weights = use._replace(directed=False).values(graphs)[0].ravel()[outward]

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.sources, values, len(self.degrees)).astype(float, copy=False)

    def mean(self, values: Floats, shares: Floats) -> Floats:
        """Return the mean of the neighbours' values, in which each link has its share."""
        return _ratio(self.total(values[self.neighbours] * shares), self.total(shares))

    @cached_property
    def triangles(self) -> Floats:
        """For each node, its triangles' count, their weights' products and their circulation.

        Each edge is followed only towards its end of higher degree, so a hub has few to follow.
        """
        count = len(self.degrees)
        ranks = self.degrees * count + np.arange(count)
        rises = ranks[self.sources] < ranks[self.neighbours]
        starts = offsets_of(rises)[self._starts]
        higher = self.neighbours[rises]
        inputs = starts, higher, self.weights[rises], (self.runs_out - self.runs_in)[rises]
        sums = np.zeros((3, count))
        links_to = np.full(count, -1)
        for some in short_spans(offsets_of(np.diff(starts)[higher])[starts]):
            _sum_over_triangles(*inputs, some.start, some.stop, links_to, sums)
        return sums


def edge_features(graphs: Graphs, use: EdgeUse) -> list[Floats]:
    """Return the features that `use` asks for, each with a value for every node."""
    if not (use.weights or use.directed):
        return []
    links = _Links(graphs, use)
    features = []
    if use.weights:
        features += _of_weights(links)
    if use.directed:
        features += _of_direction(links)
    if use.weights and use.directed:
        features += _of_both(links)
    return features


def _of_weights(links: _Links) -> list[Floats]:
    weights, sizes = links.weights, np.abs(links.weights)
    equal_shares = np.ones(len(weights))
    strengths, squares = links.total(sizes), links.total(weights**2)

    strength = np.log1p(links.total(weights.clip(min=0))) - np.log1p(links.degrees)
    negative_strength = np.log1p(links.total((-weights).clip(min=0)))
    neighbours_strength = links.mean(strength, equal_shares)
    # This is the disparity of Barthelemy et al. (2005), against that of equal weights.
    unevenness = np.log(np.maximum(_ratio(links.degrees * squares, strengths**2), 1))
    log_strengths = np.log1p(strengths)
    pull_to_the_strong = links.mean(log_strengths, sizes) - links.mean(log_strengths, equal_shares)

    # This is the weighted clustering of Zhang and Horvath (2005), against the plain one.
    triangles, products, _ = links.triangles
    # Subtracting the squares would cancel where one link outweighs the rest, so pairs has a floor.
    pairs = np.maximum(strengths**2 - squares, 1e-9 * squares) / 2
    clustering = np.arcsinh(_ratio(products, pairs)) - np.arcsinh(_per_pair(triangles, links))
    return [
        strength,
        negative_strength,
        neighbours_strength,
        unevenness,
        pull_to_the_strong,
        clustering,
    ]


def _of_direction(links: _Links) -> list[Floats]:
    out_degrees, in_degrees = links.total(links.runs_out), links.total(links.runs_in)
    balance = _ratio(out_degrees - in_degrees, links.degrees)
    return [
        np.log1p(out_degrees) - np.log1p(links.degrees),
        np.log1p(in_degrees) - np.log1p(links.degrees),
        _ratio(links.total(np.abs(links.runs_out - links.runs_in)), links.degrees),
        links.mean(balance, links.runs_out),
        links.mean(balance, links.runs_in),
        _ratio(links.triangles[2], links.triangles[0]),
    ]


def _of_both(links: _Links) -> list[Floats]:
    out_strengths, in_strengths = links.total(links.weights_out), links.total(links.weights_in)
    return [
        np.log1p(out_strengths) - np.log1p(links.total(links.runs_out)),
        np.log1p(in_strengths) - np.log1p(links.total(links.runs_in)),
        _ratio(out_strengths - in_strengths, out_strengths + in_strengths),
    ]


def _per_pair(counts: Floats, links: _Links) -> Floats:
    return _ratio(counts, links.degrees * (links.degrees - 1) / 2)


def _ratio(numerators: Floats, denominators: Floats) -> Floats:
    """Divide, and give 0 where the denominator is 0."""
    out = np.zeros(len(numerators))
    return np.divide(numerators, denominators, out=out, where=denominators > 0)


@jit(allocates=False)
def _sum_over_triangles(
    starts: Ints,
    higher: Ints,
    weights: Floats,
    slopes: Floats,
    first: int,
    stop: int,
    links_to: Ints,
    sums: Floats,
) -> None:
    """Add each triangle whose lowest corner is in a range of nodes to all three of its corners.

    A link's slope is 1 if it runs only outward, -1 if only inward, and otherwise 0. A triangle's
    circulation is then 1 for a cycle, and -1/3 if one corner feeds the other two.
    """
    for node in range(first, stop):
        for link in range(starts[node], starts[node + 1]):
            links_to[higher[link]] = link
        for link in range(starts[node], starts[node + 1]):
            middle = higher[link]
            for onward in range(starts[middle], starts[middle + 1]):
                end = higher[onward]
                closing = links_to[end]
                if closing < starts[node]:  # It is left from an earlier node.
                    continue
                product = weights[link] * weights[onward] * weights[closing]
                there, on, back = slopes[link], slopes[onward], -slopes[closing]
                circulation = (there * on + on * back + back * there) / 3
                for corner in (np.int64(node), middle, end):
                    sums[0, corner] += 1
                    sums[1, corner] += product
                    sums[2, corner] += circulation
