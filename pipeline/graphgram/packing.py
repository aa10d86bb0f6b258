"""Building a batch of graphs, from lists of edges or from other batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from graphgram.errors import InputError
from graphgram.graphs import Graphs, edge_data
from graphgram.support.arrays import Array, offsets_of
from graphgram.support.edges import DroppedEdges, Listings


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
    smiles: Sequence[str | None] | None = None,
    atom_codes: ArrayLike | None = None,
    edge_weights: ArrayLike | None = None,
    directed: ArrayLike = False,
) -> tuple[Graphs, DroppedEdges]:
    """Build graphs from edges in any order, dropping self loops and adding up parallel edges.

    Edge i belongs to graph `edge_graphs[i]` and joins `edge_ends[i]`, numbered from 0 within that
    graph. `directed` says, for all edges or for each, whether it runs only from its first end to
    its second. Of the labels given to one edge the smallest is kept, whatever their order.
    """
    node_offsets = offsets_of(node_counts)
    ends = np.asarray(edge_ends, np.int64).reshape(-1, 2)
    listings = Listings(
        node_offsets,
        np.asarray(edge_graphs, np.int64),
        ends,
        _optional_array(edge_weights, np.float64),
        np.broadcast_to(np.asarray(directed, bool), len(ends)),
    )
    labels = _optional_array(edge_labels, np.int64)
    graphs = Graphs(
        ids=np.array(ids, dtype=object),
        node_offsets=node_offsets,
        edge_offsets=offsets_of(np.bincount(listings.graphs, minlength=len(ids))),
        edges=listings.edges,
        node_labels=_optional_array(node_labels, np.int64),
        node_attributes=_optional_array(node_attributes, np.float64),
        edge_labels=None if labels is None else listings.smallest(labels),
        classes=_optional_array(classes, object),
        smiles=_optional_array(smiles, object),
        atom_codes=_optional_array(atom_codes, np.int64),
        edge_weights=listings.weights(),
        edge_directions=listings.directions(),
    )
    return graphs, listings.dropped()


def concatenate(batches: Sequence[Graphs]) -> Graphs:
    """Join several batches into one. Graphs from a batch without classes get the class None.

    The result has molecular structures only if every batch does.
    """
    for batch in batches:
        if batch.contents != batches[0].contents:
            raise InputError(
                f"Graphs with {batches[0].contents} cannot be joined with graphs with "
                f"{batch.contents}. Give every graph the same kinds of data."
            )

    def joined(field: str) -> Any:
        parts = [getattr(batch, field) for batch in batches]
        return None if any(part is None for part in parts) else np.concatenate(parts)

    classes = None
    if any(batch.classes is not None for batch in batches):
        classes = np.concatenate([_classes_or_nones(batch) for batch in batches])
    weights = directions = None
    if any(batch.edge_weights is not None for batch in batches):
        weights = np.concatenate([edge_data(batch)[0] for batch in batches])
    if any(batch.edge_directions is not None for batch in batches):
        directions = np.concatenate([edge_data(batch)[1] for batch in batches])
    return Graphs(
        ids=joined("ids"),
        node_offsets=offsets_of(np.concatenate([batch.node_counts for batch in batches])),
        edge_offsets=offsets_of(np.concatenate([np.diff(batch.edge_offsets) for batch in batches])),
        edges=joined("edges"),
        node_labels=joined("node_labels"),
        node_attributes=joined("node_attributes"),
        edge_labels=joined("edge_labels"),
        classes=classes,
        smiles=joined("smiles"),
        atom_codes=joined("atom_codes"),
        edge_weights=weights,
        edge_directions=directions,
    )


def _classes_or_nones(graphs: Graphs) -> Array:
    return np.full(len(graphs), None) if graphs.classes is None else graphs.classes


def _optional_array(values: Any, dtype: type) -> Array | None:
    return None if values is None else np.asarray(values, dtype)
