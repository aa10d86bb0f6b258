"""A batch of graphs as packed arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphgram.support.arrays import Array, Floats, Ints, owners, take_runs

DIGEST_BYTES = 16


class Contents(NamedTuple):
    """What a batch carries beside its structure. Batches that agree on this can be joined."""

    node_labels: bool
    node_attributes: int
    edge_labels: bool

    @property
    def has_structures(self) -> bool:
        """Whether the graphs are molecules that the fingerprint kernels can take."""
        return False

    def with_structures(self, present: bool) -> "Contents":
        """Return equal contents, whose `has_structures` is `present`."""
        return _MoleculeContents(*self) if present else Contents(*self)

    def __str__(self) -> str:
        node_labels = "node labels" if self.node_labels else "no node labels"
        edge_labels = "edge labels" if self.edge_labels else "no edge labels"
        return f"{node_labels}, {self.node_attributes or 'no'} node attributes, {edge_labels}"


class _MoleculeContents(Contents):
    """This is a class and not a fourth field, since callers unpack and compare the three."""

    @property
    def has_structures(self) -> bool:
        return True


class EdgeCounts(NamedTuple):
    """How many edges there are, and how many of them say more than that two nodes are linked."""

    edges: int = 0
    weighted: int = 0  # These have a weight other than 1.
    directed: int = 0  # These run one way only, or weigh more in one direction.

    @classmethod
    def of(cls, graphs: "Graphs") -> "EdgeCounts":
        if not has_edge_data(graphs):
            return cls(len(graphs.edges))
        weights, directions = edge_data(graphs)
        is_weighted = (weights != directions).any(axis=1)
        is_directed = ~directions.all(axis=1) | (weights[:, 0] != weights[:, 1])
        return cls(len(graphs.edges), int(is_weighted.sum()), int(is_directed.sum()))


@dataclass(frozen=True, eq=False, repr=False)
class Graphs:
    """A batch of graphs, each with at least one node, and at most one edge for a pair of nodes.

    Get one from `read_graphs` or `as_graphs`. The nodes of all the graphs lie end to end in one
    set of arrays, and so do the edges. Offsets say which part belongs to which graph.

    Index a batch as you would a NumPy array: by a position, a slice, a list of positions or a
    mask. The result is always another `Graphs`, and iterating gives batches of one graph.

    Parameters
    ----------
    ids : ndarray of str, shape (n_graphs,)
        The graphs' names.
    node_offsets : ndarray of int, shape (n_graphs + 1,)
        Graph g owns the nodes from ``node_offsets[g]`` up to ``node_offsets[g + 1]``.
    edge_offsets : ndarray of int, shape (n_graphs + 1,)
        Graph g owns the edges from ``edge_offsets[g]`` up to ``edge_offsets[g + 1]``.
    edges : ndarray of int, shape (n_edges, 2)
        Each edge once, with its smaller end first. Within each graph, the edges are sorted and
        the nodes are numbered from 0.
    node_labels : ndarray of int64, shape (n_nodes,), optional
        A code for each node's discrete label, such as its element.
    node_attributes : ndarray of float64, shape (n_nodes, n_attributes), optional
        A real vector for each node.
    edge_labels : ndarray of int64, shape (n_edges,), optional
        A code for each edge's discrete label, such as its bond type.
    classes : ndarray of str or numbers, shape (n_graphs,), optional
        Each graph's known class or target, or None for a graph that has none.
    smiles : ndarray of str, shape (n_graphs,), optional
        Each molecule's canonical SMILES, with its charges, isotopes and stereochemistry.
    atom_codes : ndarray of int64, shape (n_nodes, 3), optional
        What fingerprints need to know of each atom: in the molecule as given, in its parent, and
        in the neutral parent. The readers of molecules set it together with `smiles`.
    edge_weights : ndarray of float64, shape (n_edges, 2), optional
        Each edge's weight from its smaller end to its larger, and back. The two are equal for an
        undirected edge, and 0 for a direction in which the edge does not run. Parallel edges are
        added up. None means that every weight is 1.
    edge_directions : ndarray of bool, shape (n_edges, 2), optional
        Whether each edge runs from its smaller end to its larger, and whether it runs back. None
        means that every edge runs both ways.

    Attributes
    ----------
    node_counts : ndarray of int, shape (n_graphs,)
        The number of nodes in each graph. Every parameter is an attribute too.
    contents : Contents
        Which labels and attributes the batch carries.
    has_structures : bool
        Whether the graphs are molecules that have their `smiles` and `atom_codes`.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = graphgram.as_graphs([nx.path_graph(3), nx.cycle_graph(4), nx.path_graph(2)])
    >>> graphs
    <Graphs: 3 graphs, no node labels, no node attributes, no edge labels>
    >>> graphs.node_counts.tolist()
    [3, 4, 2]
    >>> graphs[1].edges.tolist()
    [[0, 1], [0, 3], [1, 2], [2, 3]]
    >>> small = graphs[graphs.node_counts < 4]
    >>> small.labels_or_degrees().tolist()
    [1, 2, 1, 1, 1]
    """

    ids: Array
    node_offsets: Ints
    edge_offsets: Ints
    edges: Ints
    node_labels: Ints | None = None
    node_attributes: Floats | None = None
    edge_labels: Ints | None = None
    classes: Array | None = None
    smiles: Array | None = None
    atom_codes: Ints | None = None
    edge_weights: Floats | None = None
    edge_directions: Array | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator["Graphs"]:
        return (self[position] for position in range(len(self)))

    def __repr__(self) -> str:
        counts = EdgeCounts.of(self)
        parts = [f"{len(self):,} graphs", str(self.contents)]
        if counts.weighted:
            parts.append("weighted")
        if counts.directed:
            parts.append("directed")
        return f"<Graphs: {', '.join(parts)}>"

    @property
    def shape(self) -> tuple[int]:
        """The number of graphs as a 1-tuple, which lets scikit-learn split a batch."""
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
            smiles=_take(self.smiles, chosen),
            atom_codes=_take(self.atom_codes, nodes),
            edge_weights=_take(self.edge_weights, edges),
            edge_directions=_take(self.edge_directions, edges),
        )

    @property
    def node_counts(self) -> Ints:
        """The number of nodes in each graph."""
        return np.diff(self.node_offsets)

    @property
    def contents(self) -> Contents:
        """Whether there are node labels and edge labels, and how many node attributes."""
        width = 0 if self.node_attributes is None else self.node_attributes.shape[1]
        contents = Contents(self.node_labels is not None, width, self.edge_labels is not None)
        return contents.with_structures(self.has_structures)

    @property
    def has_structures(self) -> bool:
        """Whether the graphs are molecules with all that fingerprints need."""
        return self.smiles is not None and self.atom_codes is not None

    def endpoints(self) -> Ints:
        """Return the edges, with the nodes numbered across the whole batch.

        Returns
        -------
        ndarray of int, shape (n_edges, 2)
            The ends of each edge, as positions in `node_labels` and `node_attributes`.
        """
        return self.edges + self.node_offsets[owners(self.edge_offsets), None]

    def adjacency(self, *, weights: bool = False, directed: bool = False) -> csr_array:
        """Return the adjacency matrix of the whole batch.

        Parameters
        ----------
        weights : bool, default=False
            Give each edge its weight, and not 1.0.
        directed : bool, default=False
            Put an edge from i to j in row i alone. Otherwise the matrix is symmetric, and an edge
            with a weight in each direction has their mean.

        Returns
        -------
        scipy.sparse.csr_array, shape (n_nodes, n_nodes)
            A matrix with an entry for each edge, and a diagonal block for each graph.
        """
        low, high = self.endpoints().T
        rows = np.concatenate([high, low])
        columns = np.concatenate([low, high])
        values: Floats = np.ones(len(rows))
        if (weights or directed) and has_edge_data(self):
            both_ways, directions = edge_data(self, weights=weights, directed=directed)
            runs = directions[:, ::-1].ravel(order="F")
            values = both_ways[:, ::-1].ravel(order="F")[runs]
            rows, columns = rows[runs], columns[runs]
        size = int(self.node_offsets[-1])
        return csr_array((values, (rows, columns)), shape=(size, size))

    def neighbour_lists(self) -> tuple[Ints, Ints]:
        """Return every node's neighbours as two plain arrays, which suit compiled loops.

        Returns
        -------
        starts : ndarray of int64, shape (n_nodes + 1,)
            The neighbours of node i are ``neighbours[starts[i] : starts[i + 1]]``.
        neighbours : ndarray of int64, shape (2 * n_edges,)
            Each node's neighbours in rising order, numbered across the whole batch.
        """
        adjacency = self.adjacency().sorted_indices()
        return adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int64)

    def labels_or_degrees(self) -> Ints:
        """Return the node labels as the built-in kernels see them.

        Returns
        -------
        ndarray of int, shape (n_nodes,)
            Each node's label, or its degree if the batch has no node labels.
        """
        if self.node_labels is not None:
            return self.node_labels
        return np.bincount(self.endpoints().ravel(), minlength=self.node_offsets[-1])

    def to_networkx(self) -> list[Any]:
        """Return the graphs as networkx graphs, which `as_graphs` turns back into these.

        Nodes have a ``label`` and ``attributes``, edges a ``label`` and a ``weight``, and graphs an
        ``id`` and a ``class``, wherever the batch has those. A label that was text is its code.

        Returns
        -------
        list of networkx.Graph
            They are of the type ``DiGraph`` if any edge of the batch is directed.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphgram
        >>> (ring,) = graphgram.as_graphs([nx.cycle_graph(3)], ids=["ring"]).to_networkx()
        >>> ring.graph, list(ring.edges)
        ({'id': 'ring'}, [(0, 1), (0, 2), (1, 2)])
        """
        from graphgram.conversions import to_networkx

        return to_networkx(self)

    def to_rdkit(self) -> list[Any]:
        """Return the molecules as RDKit's, each with its id as its ``_Name``.

        They are made from `smiles`, so their atoms may be in another order than the nodes.

        Returns
        -------
        list of rdkit.Chem.Mol

        Raises
        ------
        InputError
            If the graphs are not molecules with their structures.
        """
        from graphgram.conversions import to_rdkit

        return to_rdkit(self)

    def digests(self) -> Array:
        """Return a hash of each graph's structure, labels and attributes.

        Ids, classes, `smiles`, weights and directions are no part of it. It does depend on the
        order of the nodes, so it finds copies of a graph and not every isomorphic one.

        Returns
        -------
        ndarray of bytes, shape (n_graphs,)
            Sixteen bytes for each graph.
        """
        header = repr(tuple(self.contents)).encode()
        fields = [
            (self.edges, "<i4", self.edge_offsets),
            (self.edge_labels, "<i8", self.edge_offsets),
            (self.node_labels, "<i8", self.node_offsets),
            (self.node_attributes, "<f8", self.node_offsets),
        ]
        columns = [
            (np.ascontiguousarray(values, dtype), offsets.tolist())
            for values, dtype, offsets in fields
            if values is not None
        ]
        hashes = bytearray()
        for graph, nodes in enumerate(self.node_counts.tolist()):
            content = blake2b(b"%b %d " % (header, nodes), digest_size=DIGEST_BYTES)
            for values, offsets in columns:
                content.update(values[offsets[graph] : offsets[graph + 1]].tobytes())
            hashes += content.digest()
        return np.frombuffer(hashes, f"S{DIGEST_BYTES}")


def has_edge_data(graphs: Graphs) -> bool:
    return graphs.edge_weights is not None or graphs.edge_directions is not None


def edge_data(graphs: Graphs, weights: bool = True, directed: bool = True) -> tuple[Floats, Array]:
    """Return `edge_weights` and `edge_directions` in full, as seen with or without each."""
    directions = graphs.edge_directions
    if directions is None:
        directions = np.ones(graphs.edges.shape, bool)
    values = graphs.edge_weights
    if values is None or not weights:
        values = directions.astype(float)
    if directed:
        return values, directions
    means = values.sum(axis=1, keepdims=True) / directions.sum(axis=1, keepdims=True)
    return means.repeat(2, axis=1), np.ones_like(directions)


def without_structures(graphs: Graphs) -> Graphs:
    return replace(graphs, smiles=None, atom_codes=None)


def without_edge_data(graphs: Graphs) -> Graphs:
    return replace(graphs, edge_weights=None, edge_directions=None)


def _take(values: Array | None, positions: Ints) -> Array | None:
    return None if values is None else values[positions]
