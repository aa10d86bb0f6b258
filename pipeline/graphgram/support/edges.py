"""Merging the edges that a source lists, so that each pair of nodes has one."""

from typing import NamedTuple

import numpy as np

from graphgram.support.arrays import Array, Floats, Ints

LARGEST_WEIGHT = 1e60  # A product of three weights must not overflow.

# A graph is an adjacency list if more than this share of its repeated edges are mirror images.
_MIRRORED_SHARE = 0.75
_ROUNDING = 1e-6  # Correlations computed in float32 are symmetric only to about this.


class DroppedEdges(NamedTuple):
    """How many listings were left out or merged to make the graphs simple.

    An edge that is listed once in each direction is not a repeat.
    """

    self_loops: int = 0
    repeats: int = 0
    one_way: int = 0  # Undirected edges that were listed in one direction only.
    uneven: int = 0  # Those of them whose graph lists other edges in both directions.


class Listings:
    """Edges in any order and direction, sorted so that the listings of one edge are together."""

    def __init__(
        self, node_offsets: Ints, graphs: Ints, ends: Ints, weights: Floats | None, arcs: Array
    ) -> None:
        """`arcs` marks the listings that have a direction."""
        source, target = ends.T
        low, high = np.minimum(source, target), np.maximum(source, target)
        codes = (node_offsets[graphs] + low) * np.diff(node_offsets).max(initial=1) + high
        non_loops = np.flatnonzero(low != high)
        # Adding the weights in rising order keeps a sum's last bits the same in any listing.
        keys = [codes[non_loops]] if weights is None else [weights[non_loops], codes[non_loops]]
        self._order = non_loops[np.lexsort(keys)]
        self._starts = np.flatnonzero(np.diff(codes[self._order], prepend=-1))
        self._self_loops = len(graphs) - len(non_loops)
        self._weights = None if weights is None else weights[self._order]
        self._arcs = arcs[self._order]
        self._is_forward = (source < target)[self._order]
        self._counts = self._by_direction(np.ones(len(self._order)))

        kept = self._order[self._starts]
        self.graphs = graphs[kept]
        self.edges = np.column_stack([low[kept], high[kept]]).astype(np.int32)

    def smallest(self, values: Ints) -> Ints:
        """Return for each edge the smallest of its listings' values."""
        return np.minimum.reduceat(values[self._order], self._starts)

    def dropped(self) -> DroppedEdges:
        is_listed = self._counts > 0
        has_no_arc = ~np.logical_or.reduceat(self._arcs, self._starts)
        both_ways = is_listed[:, 0] & is_listed[:, 1]
        one_way = has_no_arc & ~both_ways
        return DroppedEdges(
            self_loops=self._self_loops,
            repeats=len(self._order) - int(is_listed.sum()),
            one_way=int(one_way.sum()),
            uneven=int((one_way & (self._in_each_graph(has_no_arc & both_ways) > 0)).sum()),
        )

    def directions(self) -> Array | None:
        """Return whether each edge runs up and down, or None if all run both ways."""
        if not self._arcs.any():
            return None
        is_undirected = np.logical_or.reduceat(~self._arcs, self._starts)
        directions = (self._counts > 0) | is_undirected[:, None]
        return None if directions.all() else directions

    def weights(self) -> Floats | None:
        """Return each edge's weight up and down, or None if every weight is 1."""
        is_simple = self._counts.max(initial=0) <= 1
        if self._weights is None and is_simple and not self._arcs.any():
            return None
        each = np.ones(len(self._order)) if self._weights is None else self._weights
        weights = self._by_direction(each * self._arcs) + self._undirected_weights(each)[:, None]
        directions = self.directions()
        is_unit = (weights == (1 if directions is None else directions)).all()
        return None if is_unit else weights + 0.0  # This turns -0.0 into 0.0.

    def _undirected_weights(self, each: Floats) -> Floats:
        """Add up parallel edges, but not the two listings that an adjacency list has of each."""
        count_up, count_down = self._by_direction(1.0 - self._arcs).T
        up, down = self._by_direction(each * ~self._arcs).T
        is_repeated = count_up + count_down > 1
        is_mirrored = is_repeated & (count_up == count_down) & np.isclose(up, down, atol=0)
        repeated, mirrored = self._in_each_graph(is_repeated), self._in_each_graph(is_mirrored)
        counts_once = is_mirrored & (mirrored > _MIRRORED_SHARE * repeated)
        return (up + down) / np.where(counts_once, 2, 1)

    def _by_direction(self, values: Floats) -> Floats:
        """Return the sums of each edge's values, over its listings up and its listings down."""
        up = np.add.reduceat(values * self._is_forward, self._starts)
        down = np.add.reduceat(values * ~self._is_forward, self._starts)
        return np.column_stack([up, down])

    def _in_each_graph(self, marks: Array) -> Array:
        """Return for each edge how many edges of its graph are marked."""
        return np.bincount(self.graphs, marks)[self.graphs]


def are_equal_but_for_rounding(weights: Floats, mirrored: Floats) -> bool:
    """Return whether a matrix is symmetric, given each entry and the one across from it."""
    largest = np.abs(weights).max(initial=0)
    with np.errstate(invalid="ignore"):
        is_near = np.abs(weights - mirrored) <= _ROUNDING * largest
    return bool((is_near & (mirrored != 0)).all())
