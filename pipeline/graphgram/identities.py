"""Hashes that tell copies of a graph, by more than `Graphs.digests` covers."""

from hashlib import blake2b

import numpy as np

from graphgram.graphs import DIGEST_BYTES, Graphs, edge_data, has_edge_data
from graphgram.support.arrays import Array, owners


def detail_digests(graphs: Graphs) -> Array:
    """Return a hash of what `Graphs.digests` leaves out, or empty bytes where there is nothing.

    For a molecule, it is the same however the molecule was spelled. For another graph it covers
    the weights and directions, together with the graph.
    """
    details = np.zeros(len(graphs), f"S{DIGEST_BYTES}")
    if graphs.smiles is not None and graphs.has_structures:
        details[:] = [_hash(text.encode()) for text in graphs.smiles]
    elif has_edge_data(graphs):
        weights, directions = edge_data(graphs)
        is_special = ((weights != 1) | ~directions).any(axis=1)
        digests = graphs.digests()
        for graph in np.unique(owners(graphs.edge_offsets)[is_special]):
            edges = slice(*graphs.edge_offsets[graph : graph + 2])
            values = weights[edges].astype("<f8").tobytes() + directions[edges].tobytes()
            details[graph] = _hash(bytes(digests[graph]) + values)
    return details


def identities(graphs: Graphs) -> Array:
    """Return a hash that is equal for copies of a graph, and for spellings of a molecule."""
    details = detail_digests(graphs)
    is_missing = details == b""
    return np.where(is_missing, graphs.digests(), details) if is_missing.any() else details


def joined_digests(digests: Array, details: Array) -> Array:
    """Return values that sort as `digests` do, but tell apart graphs whose details differ."""
    return np.column_stack([digests, details]).view(f"S{2 * DIGEST_BYTES}").ravel()


def _hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=DIGEST_BYTES).digest()
