"""Level-L node vectors: how they are computed, stored and laid out for comparison."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, diags_array, eye_array

from graphgram.graphs import Graphs
from graphgram.kernels.edge_view import PLAIN_EDGES, EdgeUse
from graphgram.kernels.mixing import mix
from graphgram.support.arrays import (
    Array,
    Floats,
    Ints,
    from_lists,
    offsets_of,
    take_runs,
    to_lists,
)
from graphgram.support.jit import jit

# Equal neighbourhoods summed in another order must give the same bits to count as repeats.
_SHARE_GRID = 2.0**40
# In fewer dimensions than this, pairs that are too near for float32 are too common for it to pay.
_FEWEST_DIMENSIONS_TO_ROUND = 3
# If rounding moves two vectors by e and e', it moves a Gaussian of any bandwidth by at most
# 0.74 (e + e') / |x - y|. That is under 1e-6 once the squared distance passes this many times
# e^2 + e'^2.
_ERROR_FLOOR_FACTOR = 1.1e12


class Vectors(NamedTuple):
    """Node vectors with a dense part, from attributes, and a sparse part, from one-hot labels.

    Either part may be empty. The sparse part is in CSR form, so thousands of labels cost nothing.
    Its values are called shares: each is how much of one label has spread to one node.
    """

    dense: Floats
    starts: Ints
    columns: Ints
    shares: Floats
    label_count: int
    # This is `dense` in float32, which is quicker. It has no columns if `dense` has too few.
    rounded: Floats
    # A squared distance between two rounded vectors is trusted if it exceeds the sum of theirs.
    error_floors: Floats

    @classmethod
    def of(
        cls, dense: Floats, starts: Ints, columns: Ints, shares: Floats, label_count: int
    ) -> "Vectors":
        """Return the vectors with these two parts, working out the other fields."""
        to_round = dense if dense.shape[1] >= _FEWEST_DIMENSIONS_TO_ROUND else dense[:, :0]
        with np.errstate(over="ignore"):
            rounded = to_round.astype(np.float32)
            squared_errors = np.square(to_round - rounded).sum(axis=1)
            error_floors = (_ERROR_FLOOR_FACTOR * squared_errors).astype(np.float32)
        return cls(dense, starts, columns, shares, label_count, rounded, error_floors)

    def take(self, rows: Ints) -> "Vectors":
        starts, entries = take_runs(self.starts, rows)
        return Vectors.of(
            self.dense[rows], starts, self.columns[entries], self.shares[entries], self.label_count
        )


class Clouds(NamedTuple):
    """The node vectors of consecutive graphs."""

    offsets: Ints  # Where each graph's nodes start.
    vectors: Vectors
    hashes: Array  # Nodes with equal vectors have equal hashes.


class FactoredVectors(NamedTuple):
    """Node vectors whose sparse part is left as the product step^steps_left @ shares.

    Multiplied out, it could be quadratic in a graph's size, as a hub hands every neighbour's label
    to every other.
    """

    offsets: Ints  # Where each graph's nodes start.
    dense: Floats
    labels: Ints  # The label of each column of `shares`.
    shares: csr_array
    step: csr_array
    steps_left: int

    @classmethod
    def of(
        cls,
        graphs: Graphs,
        labels: Ints | None,
        attributes: Floats | None,
        levels: int,
        use: EdgeUse = PLAIN_EDGES,
    ) -> "FactoredVectors":
        """Return the same vectors as `propagate` does."""
        nodes = int(graphs.node_offsets[-1])
        step = propagation_matrix(graphs, use) if levels else csr_array((nodes, nodes))
        dense = np.empty((nodes, 0)) if attributes is None else np.array(attributes, order="C")
        for _ in range(levels):
            dense = step @ dense
        column_labels, shares = one_hot(labels, nodes)
        steps_left = 0
        if levels and labels is not None:
            shares = step @ shares  # One step makes no more entries than there are edges.
            steps_left = levels - 1
        return cls(graphs.node_offsets, dense, column_labels, shares, step, steps_left)


def propagation_matrix(graphs: Graphs, use: EdgeUse = PLAIN_EDGES) -> csr_array:
    """Return U = D^-1/2 (A + I) D^-1/2 for the whole batch.

    Features flow along directed edges: A is then transposed, with the in-degrees on its left and
    the out-degrees on its right. Degrees add up the weights' sizes, whatever their signs.
    """
    adjacency = use.adjacency(graphs)
    if use.directed:
        adjacency = adjacency.T.tocsr()
    looped = adjacency + eye_array(int(graphs.node_offsets[-1]), format="csr")
    sizes = abs(looped)
    left = diags_array(sizes.sum(axis=1) ** -0.5)
    right = diags_array(sizes.sum(axis=0) ** -0.5) if use.directed else left
    return (left @ looped @ right).tocsr().sorted_indices()


def propagate(
    graphs: Graphs,
    labels: Ints | None,
    attributes: Floats | None,
    levels: int,
    use: EdgeUse = PLAIN_EDGES,
) -> pa.Table:
    """Return the table of node vectors U^L Z, where Z holds attributes, one-hot labels or both.

    They are in float64, since narrow Gaussians would see float32's rounding.
    """
    nodes = int(graphs.node_offsets[-1])
    step = propagation_matrix(graphs, use)
    dense = np.empty((nodes, 0)) if attributes is None else np.ascontiguousarray(attributes)
    column_labels, sparse = one_hot(labels, nodes)
    for _ in range(levels):
        dense = step @ dense
        sparse = step @ sparse
    return vectors_to_table(graphs.node_offsets, dense, (column_labels, sparse))


def vectors_to_table(
    node_offsets: Ints, dense: Floats, labelled: tuple[Ints, csr_array] | None = None
) -> pa.Table:
    """Return node vectors as a table with a row for each graph.

    `labelled` is the sparse part, if there is one: the label of each column, and the matrix. For
    each node the table lists a hash, the dense part, and how many labels and shares it has.
    """
    column_labels, sparse = labelled or one_hot(None, len(dense))
    sparse.sort_indices()

    starts = sparse.indptr.astype(np.int64)
    codes = column_labels[sparse.indices]
    shares = np.round(sparse.data * _SHARE_GRID) / _SHARE_GRID
    hashes = _hash_rows(
        dense.view(np.uint64), starts, codes.view(np.uint64), shares.view(np.uint64)
    )
    return pa.table(
        {
            "hashes": to_lists(node_offsets, hashes),
            "attributes": to_lists(node_offsets * dense.shape[1], dense.ravel()),
            "label_counts": to_lists(node_offsets, np.diff(starts).astype(np.int32)),
            "labels": to_lists(starts[node_offsets], codes),
            "shares": to_lists(starts[node_offsets], shares),
        }
    )


def dense_clouds(offsets: Ints, points: Floats) -> Clouds:
    """Return node vectors that have no sparse part, ready to compare."""
    points = np.ascontiguousarray(points)
    starts = np.zeros(len(points) + 1, np.int64)
    nothing = np.empty(0, np.uint64)
    hashes = _hash_rows(points.view(np.uint64), starts, nothing, nothing)
    vectors = Vectors.of(points, starts, np.empty(0, np.int64), np.empty(0), label_count=0)
    return Clouds(offsets, vectors, hashes)


def unpack(a: pa.Table, b: pa.Table) -> tuple[Clouds, Clouds]:
    """Return both sides of a block ready to compare, with their labels numbered alike.

    If `a is b`, the two results are one object too.
    """
    tables = [a] if a is b else [a, b]
    labels = [from_lists(table["labels"])[1] for table in tables]
    distinct = np.unique(np.concatenate([np.unique(side) for side in labels]))
    clouds = []
    for table, codes in zip(tables, labels, strict=True):
        offsets, hashes = from_lists(table["hashes"])
        # Without the copies, numba would compile everything twice: once for Arrow's read-only
        # arrays, and once for selections from them.
        vectors = Vectors.of(
            dense=from_lists(table["attributes"])[1].copy().reshape(len(hashes), -1),
            starts=offsets_of(from_lists(table["label_counts"])[1]),
            columns=np.searchsorted(distinct, codes),
            shares=from_lists(table["shares"])[1].copy(),
            label_count=len(distinct),
        )
        clouds.append(Clouds(offsets, vectors, hashes))
    return clouds[0], clouds[-1]


def one_hot(labels: Ints | None, nodes: int) -> tuple[Ints, csr_array]:
    """Return the distinct labels, and a matrix of nodes x labels with a 1 at each node's label."""
    if labels is None:
        return np.empty(0, np.int64), csr_array((nodes, 0))
    distinct, columns = np.unique(labels, return_inverse=True)
    starts = np.arange(nodes + 1)
    return distinct, csr_array((np.ones(nodes), columns, starts), shape=(nodes, len(distinct)))


@jit()
def _hash_rows(dense: Array, starts: Ints, codes: Array, shares: Array) -> Array:
    """Return a hash of each node's vector, whose numbers are given as their 64 bits."""
    hashes = np.zeros(len(dense), np.uint64)
    for row in range(len(dense)):
        for bits in dense[row]:
            hashes[row] = mix(hashes[row], bits)
        for entry in range(starts[row], starts[row + 1]):
            hashes[row] = mix(mix(hashes[row], codes[entry]), shares[entry])
    return hashes
