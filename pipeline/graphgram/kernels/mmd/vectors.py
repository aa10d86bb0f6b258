"""Level-L node vectors: how they are computed, stored and laid out for comparison."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, diags_array, eye_array

from graphgram.graphs import Graphs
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
_FEWEST_ROUNDED = 3  # In fewer dimensions, near pairs are too common.
# If rounding moves two vectors by e and e', it moves a Gaussian of any bandwidth by at most 0.74 (e + e') / |x - y|.
# That is under 1e-6 once the squared distance passes this many times e^2 + e'^2.
_DOUBT = 1.1e12


class Vectors(NamedTuple):
    """Node vectors with a dense part, from attributes, and a sparse part, from one-hot labels.

    Either part may be empty. The sparse part is in CSR form, so thousands of labels cost nothing.
    """

    dense: Floats
    starts: Ints
    columns: Ints
    shares: Floats
    width: int
    rounded: Floats  # `dense` in float32, if it is wide enough for that to pay, and else with no columns.
    doubts: Floats  # A squared distance between rounded vectors is trusted if it exceeds the sum of theirs.

    @classmethod
    def of(
        cls, dense: Floats, starts: Ints, columns: Ints, shares: Floats, width: int
    ) -> "Vectors":
        wide = dense if dense.shape[1] >= _FEWEST_ROUNDED else dense[:, :0]
        with np.errstate(over="ignore"):
            rounded = wide.astype(np.float32)
            doubts = (_DOUBT * np.square(wide - rounded).sum(axis=1)).astype(np.float32)
        return cls(dense, starts, columns, shares, width, rounded, doubts)

    def take(self, rows: Ints) -> "Vectors":
        starts, entries = take_runs(self.starts, rows)
        return Vectors.of(
            self.dense[rows], starts, self.columns[entries], self.shares[entries], self.width
        )


class Clouds(NamedTuple):
    """The node vectors of consecutive graphs."""

    offsets: Ints
    vectors: Vectors
    hashes: Array


def smoothing(graphs: Graphs) -> csr_array:
    """U = D^-1/2 (A + I) D^-1/2, for the whole batch."""
    looped = graphs.adjacency() + eye_array(int(graphs.node_offsets[-1]), format="csr")
    inverse_root = diags_array(looped.sum(axis=1) ** -0.5)
    return (inverse_root @ looped @ inverse_root).tocsr().sorted_indices()


def propagate(
    graphs: Graphs, labels: Ints | None, attributes: Floats | None, levels: int
) -> pa.Table:
    """U^L Z for each graph, in float64: narrow Gaussians would see float32's rounding."""
    nodes, step = int(graphs.node_offsets[-1]), smoothing(graphs)
    dense = np.empty((nodes, 0)) if attributes is None else np.ascontiguousarray(attributes)
    seen, sparse = one_hot(labels, nodes)
    for _ in range(levels):
        dense, sparse = step @ dense, step @ sparse
    return tabulate(graphs.node_offsets, dense, (seen, sparse))


def tabulate(
    node_offsets: Ints, dense: Floats, labelled: tuple[Ints, csr_array] | None = None
) -> pa.Table:
    """Node vectors as a row for each graph. `labelled` is the sparse part: its columns' labels, and its values."""
    seen, sparse = labelled or one_hot(None, len(dense))
    sparse.sort_indices()

    starts, codes = sparse.indptr.astype(np.int64), seen[sparse.indices]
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
    """Node vectors that have no sparse part, ready to compare."""
    points, starts = np.ascontiguousarray(points), np.zeros(len(points) + 1, np.int64)
    nothing = np.empty(0, np.uint64)
    hashes = _hash_rows(points.view(np.uint64), starts, nothing, nothing)
    return Clouds(
        offsets, Vectors.of(points, starts, np.empty(0, np.int64), np.empty(0), 0), hashes
    )


def unpack(a: pa.Table, b: pa.Table) -> tuple[Clouds, Clouds]:
    """Both sides of a block, with their labels numbered alike."""
    tables = [a] if a is b else [a, b]
    labels = [from_lists(table["labels"])[1] for table in tables]
    seen = np.unique(np.concatenate([np.unique(side) for side in labels]))
    clouds = []
    for table, codes in zip(tables, labels, strict=True):
        offsets, hashes = from_lists(table["hashes"])
        # Copied, or numba would compile everything twice: for read-only arrays, and for selections of them.
        vectors = Vectors.of(
            dense=from_lists(table["attributes"])[1].copy().reshape(len(hashes), -1),
            starts=offsets_of(from_lists(table["label_counts"])[1]),
            columns=np.searchsorted(seen, codes),
            shares=from_lists(table["shares"])[1].copy(),
            width=len(seen),
        )
        clouds.append(Clouds(offsets, vectors, hashes))
    return clouds[0], clouds[-1]


def one_hot(labels: Ints | None, nodes: int) -> tuple[Ints, csr_array]:
    if labels is None:
        return np.empty(0, np.int64), csr_array((nodes, 0))
    seen, columns = np.unique(labels, return_inverse=True)
    return seen, csr_array(
        (np.ones(nodes), columns, np.arange(nodes + 1)), shape=(nodes, len(seen))
    )


@jit()
def _hash_rows(dense: Array, starts: Ints, codes: Array, shares: Array) -> Array:
    hashes = np.zeros(len(dense), np.uint64)
    for row in range(len(dense)):
        for bits in dense[row]:
            hashes[row] = mix(hashes[row], bits)
        for entry in range(starts[row], starts[row + 1]):
            hashes[row] = mix(mix(hashes[row], codes[entry]), shares[entry])
    return hashes
