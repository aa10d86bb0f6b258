"""A batch of graphs as packed arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from graphgram.errors import InputError
from graphgram.support.arrays import Array, Floats, Ints, offsets_of, owners, take_runs

DIGEST_BYTES = 16


class Contents(NamedTuple):
    """What a batch carries beside its structure. Batches that agree on this can be joined."""

    node_labels: bool
    node_attributes: int
    edge_labels: bool

    def __str__(self) -> str:
        return (
            f"{'node labels' if self.node_labels else 'no node labels'}, "
            f"{self.node_attributes or 'no'} node attributes, "
            f"{'edge labels' if self.edge_labels else 'no edge labels'}"
        )


class DroppedEdges(NamedTuple):
    """What making the graphs simple left out. Listing an edge once each way is not a repeat."""

    self_loops: int = 0
    repeats: int = 0
    one_way: int = 0  # Edges that were kept, but listed in one direction only.


@dataclass(frozen=True, eq=False, repr=False)
class Graphs:
    """Undirected simple graphs, each with at least one node.

    Any index gives another `Graphs`. docs/plugins.md lists the public members.
    """

    ids: Array
    node_offsets: Ints
    edge_offsets: Ints
    edges: Ints  # E x 2, sorted, smaller end first, numbered from 0 within each graph
    node_labels: Ints | None = None
    node_attributes: Floats | None = None
    edge_labels: Ints | None = None
    classes: Array | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator["Graphs"]:
        return (self[position] for position in range(len(self)))

    def __repr__(self) -> str:
        return f"<Graphs: {len(self):,} graphs, {self.contents}>"

    @property
    def shape(self) -> tuple[int]:
        """Lets scikit-learn split a batch as it does an array."""
        return (len(self),)

    def __getitem__(self, index: Any) -> "Graphs":
        if isinstance(index, slice | int):
            chosen = np.array(range(len(self))[index], dtype=np.int64, ndmin=1)
        else:
            chosen = np.atleast_1d(np.arange(len(self))[index])
        node_offsets, nodes = take_runs(self.node_offsets, chosen)
        edge_offsets, edges = take_runs(self.edge_offsets, chosen)
        return Graphs(
            ids=self.ids[chosen],
            node_offsets=node_offsets,
            edge_offsets=edge_offsets,
            edges=self.edges[edges],
            node_labels=_take(self.node_labels, nodes),
            node_attributes=_take(self.node_attributes, nodes),
            edge_labels=_take(self.edge_labels, edges),
            classes=_take(self.classes, chosen),
        )

    @property
    def node_counts(self) -> Ints:
        return np.diff(self.node_offsets)

    @property
    def contents(self) -> Contents:
        width = 0 if self.node_attributes is None else self.node_attributes.shape[1]
        return Contents(self.node_labels is not None, width, self.edge_labels is not None)

    def endpoints(self) -> Ints:
        """`edges`, with the nodes numbered across the whole batch."""
        return self.edges + self.node_offsets[owners(self.edge_offsets), None]

    def adjacency(self) -> csr_array:
        """The block-diagonal adjacency matrix of the whole batch."""
        low, high = self.endpoints().T
        size = int(self.node_offsets[-1])
        return csr_array(
            (np.ones(2 * len(low)), (np.r_[high, low], np.r_[low, high])), shape=(size, size)
        )

    def neighbour_lists(self) -> tuple[Ints, Ints]:
        """For compiled loops: where each node's neighbours start, and those neighbours, in rising order."""
        adjacency = self.adjacency().sorted_indices()
        return adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int64)

    def labels_or_degrees(self) -> Ints:
        if self.node_labels is not None:
            return self.node_labels
        return np.bincount(self.endpoints().ravel(), minlength=self.node_offsets[-1])

    def digests(self) -> Array:
        """A 16-byte hash of each graph's content. Ids and classes are no part of it."""
        header = repr(tuple(self.contents)).encode()
        columns = [
            (np.ascontiguousarray(values, dtype), offsets.tolist())
            for values, dtype, offsets in [
                (self.edges, "<i4", self.edge_offsets),
                (self.edge_labels, "<i8", self.edge_offsets),
                (self.node_labels, "<i8", self.node_offsets),
                (self.node_attributes, "<f8", self.node_offsets),
            ]
            if values is not None
        ]
        hashes = bytearray()
        for graph, nodes in enumerate(self.node_counts.tolist()):
            content = blake2b(b"%b %d " % (header, nodes), digest_size=DIGEST_BYTES)
            for values, offsets in columns:
                content.update(values[offsets[graph] : offsets[graph + 1]].tobytes())
            hashes += content.digest()
        return np.frombuffer(hashes, f"S{DIGEST_BYTES}")


def pack(
    ids: Sequence[str] | Array,
    node_counts: ArrayLike,
    edge_graphs: ArrayLike,
    edge_ends: ArrayLike,
    *,
    node_labels: ArrayLike | None = None,
    node_attributes: ArrayLike | None = None,
    edge_labels: ArrayLike | None = None,
    classes: Sequence[str | None] | Array | None = None,
) -> tuple[Graphs, DroppedEdges]:
    """Simple undirected graphs from edges in any order and direction.

    Edge i belongs to graph `edge_graphs[i]` and joins `edge_ends[i]`, numbered from 0 within that
    graph. Of the labels given to one edge the smallest is kept, so their order does not matter.
    """
    node_offsets = offsets_of(node_counts)
    graph = np.asarray(edge_graphs, np.int64)
    source, target = np.asarray(edge_ends, np.int64).reshape(-1, 2).T
    low, high = np.minimum(source, target), np.maximum(source, target)

    proper = np.flatnonzero(low != high)
    pair = (node_offsets[graph] + low) * np.diff(node_offsets).max(initial=1) + high
    order = proper[np.argsort(pair[proper], kind="stable")]
    starts = np.flatnonzero(np.diff(pair[order], prepend=-1))
    kept = order[starts]

    forward = (source < target)[order]
    directions = (
        np.logical_or.reduceat(forward, starts).sum()
        + np.logical_or.reduceat(~forward, starts).sum()
    )
    if edge_labels is not None:
        edge_labels = np.minimum.reduceat(np.asarray(edge_labels, np.int64)[order], starts)
    graphs = Graphs(
        ids=np.array(ids, dtype=object),
        node_offsets=node_offsets,
        edge_offsets=offsets_of(np.bincount(graph[kept], minlength=len(ids))),
        edges=np.column_stack([low[kept], high[kept]]).astype(np.int32),
        node_labels=_as(node_labels, np.int64),
        node_attributes=_as(node_attributes, np.float64),
        edge_labels=_as(edge_labels, np.int64),
        classes=_as(classes, object),
    )
    return graphs, DroppedEdges(
        len(graph) - len(proper), len(proper) - int(directions), 2 * len(kept) - int(directions)
    )


def concatenate(batches: Sequence[Graphs]) -> Graphs:
    """One batch from several. Graphs from a batch without classes get the class None."""
    for batch in batches:
        if batch.contents != batches[0].contents:
            raise InputError(
                f"Graphs with {batches[0].contents} cannot be joined with graphs with {batch.contents}. "
                "Give every graph the same kinds of data."
            )

    def joined(field: str) -> Any:
        parts = [getattr(batch, field) for batch in batches]
        return None if parts[0] is None else np.concatenate(parts)

    classes = None
    if any(batch.classes is not None for batch in batches):
        classes = np.concatenate(
            [np.full(len(b), None) if b.classes is None else b.classes for b in batches]
        )
    return Graphs(
        ids=joined("ids"),
        node_offsets=offsets_of(np.concatenate([batch.node_counts for batch in batches])),
        edge_offsets=offsets_of(np.concatenate([np.diff(batch.edge_offsets) for batch in batches])),
        edges=joined("edges"),
        node_labels=joined("node_labels"),
        node_attributes=joined("node_attributes"),
        edge_labels=joined("edge_labels"),
        classes=classes,
    )


def _take(values: Array | None, positions: Ints) -> Array | None:
    return None if values is None else values[positions]


def _as(values: Any, dtype: type) -> Array | None:
    return None if values is None else np.asarray(values, dtype)
