"""Converting a collection of objects, all at once or a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from math import isnan
from os import PathLike
from typing import Any

import numpy as np
from scipy.sparse import issparse

from graphgram.errors import InputError
from graphgram.graphs import Graphs, edge_data, has_edge_data
from graphgram.packing import concatenate
from graphgram.readers.objects.adjacency import from_matrices
from graphgram.readers.objects.common import FeatureKeys, positional_id
from graphgram.readers.objects.grakel import as_networkx, is_grakel
from graphgram.readers.objects.molecules import from_rdkit
from graphgram.readers.objects.networkx import from_networkx
from graphgram.readers.objects.properties import (
    USUAL_CLASS_KEYS,
    USUAL_ID_KEYS,
    Property,
    as_classes,
)
from graphgram.readers.objects.pyg import from_pyg, keys_of_dataset, settled_keys
from graphgram.support.arrays import Ints, owners, spans

_ACCEPTED = (
    "networkx graphs, PyG Data objects, RDKit molecules, adjacency matrices, GraKeL's lists, or "
    "what graphgram.read_graphs returns"
)
_USUAL_KEYS = FeatureKeys(None, None, None)


class Converter:
    """Converts one collection. Its first batch settles what the later ones must carry."""

    def __init__(
        self,
        keys: FeatureKeys = _USUAL_KEYS,
        directed: bool | None = None,
        ids: Iterable[object] | str | None = None,
        classes: Iterable[object] | str | None = None,
        known_labels: Ints | None = None,
    ) -> None:
        """`known_labels` are those of any graphs that these will be compared with."""
        if directed:
            raise InputError(
                "directed: graphs in memory say themselves whether they are. "
                "Leave the argument out."
            )
        self._keys = keys
        self._directed = directed
        self._ids = Property("ids", ids, USUAL_ID_KEYS)
        self._classes = Property("classes", classes, USUAL_CLASS_KEYS)
        self._known_labels = known_labels
        self._count = 0

    def convert_all(self, items: Any) -> Graphs:
        (graphs,) = self.batches(items, size=None)
        return graphs

    def batches(self, items: Any, size: int | None) -> Iterator[Graphs]:
        """Yield the graphs about `size` at a time, and hold no more of the objects than that."""
        asked = {name: key for name, key in self._keys._asdict().items() if key is not None}
        keys = keys_of_dataset(items)._replace(**asked)
        first = None
        for group in _in_groups(items, size):
            graphs = self._convert(group, keys)
            if first is None:
                first = graphs
                if _library_of(group[0]) == "PyG":
                    keys = settled_keys(keys, first)
                if size and self._known_labels is None:
                    labels = graphs.node_labels
                    self._known_labels = np.unique([] if labels is None else labels)
            yield _like(first, graphs)
        if first is None:
            raise InputError(
                f"There are no graphs. Give one or more, all of one type: {_ACCEPTED}."
            )
        self._ids.finish()
        self._classes.finish()

    def _convert(self, items: list[Any], keys: FeatureKeys) -> Graphs:
        library = self._library_of_all(items)
        if any(keys) and library not in ("networkx", "PyG"):
            raise InputError(
                "Only networkx and PyG graphs have keys for labels and attributes. "
                "Leave those arguments out."
            )
        joined = None
        if library == "graphgram":
            joined = items[0] if len(items) == 1 else concatenate(items)
        count = len(items if joined is None else joined)
        positions = range(self._count, self._count + count)
        self._count += count
        given_ids = self._ids.of_next(items, library, count)
        classes = as_classes(self._classes.of_next(items, library, count))
        usual_ids = map(positional_id, positions) if joined is None else joined.ids
        ids = [b if _is_missing(a) else str(a) for a, b in zip(given_ids, usual_ids, strict=True)]

        if joined is None:
            graphs = self._from_objects(items, ids, library, keys)
        else:
            graphs = replace(joined, ids=np.array(ids, object))
        _check_usable(graphs)
        if classes is not None:
            graphs = replace(graphs, classes=classes)
        return _with_edge_data(graphs, keys.edge_weights is not False, self._directed is None)

    def _from_objects(
        self, items: list[Any], ids: list[str], library: str, keys: FeatureKeys
    ) -> Graphs:
        if library == "networkx":
            return from_networkx(items, ids, keys, self._directed, self._known_labels)
        if library == "GraKeL":
            # In GraKeL a node's name is never its label.
            return from_networkx(as_networkx(items, ids), ids, keys, None, np.empty(0, np.int64))
        if library == "PyG":
            return from_pyg(items, ids, keys, self._directed)
        if library == "RDKit":
            return from_rdkit(items, ids, self._count - len(items))
        return from_matrices(items, ids, keys.edge_weights is None, self._directed)

    def _library_of_all(self, items: list[Any]) -> str:
        missing = [position for position, item in enumerate(items) if item is None]
        libraries = sorted({_library_of(item) for item in items if item is not None})
        if missing:
            name = positional_id(self._count + missing[0])
            if libraries == ["RDKit"]:
                raise InputError(
                    f"Molecule '{name}' is None, as RDKit could not read it. Leave it out."
                )
            raise InputError(f"Graph '{name}' is None. Leave it out.")
        if len(libraries) > 1:
            raise InputError(
                f"The graphs are of mixed types ({', '.join(libraries)}). Give one or more, all of "
                f"one type: {_ACCEPTED}."
            )
        return libraries[0]


def is_plain_iterable(items: Any) -> bool:
    """Return whether `items` means only what it yields. A dataset, say, knows its columns too."""
    is_special = any(
        hasattr(items, name) for name in ("to_data_list", "in_batches", "num_node_labels")
    )
    is_sequence = isinstance(items, Iterable) and not isinstance(items, Graphs | Mapping | bytes)
    return is_sequence and not is_special and not is_one_graph(items)


def _is_missing(name: Any) -> bool:
    return name is None or (isinstance(name, float) and isnan(name))


def is_one_graph(item: Any) -> bool:
    holds_objects = isinstance(item, np.ndarray) and item.dtype == object
    is_matrix = issparse(item) or (getattr(item, "ndim", 0) == 2 and not holds_objects)
    return is_matrix or _library_of(item) in ("networkx", "PyG", "RDKit")


def _in_groups(items: Any, size: int | None) -> Iterator[list[Any]]:
    """Yield lists of the objects, each of which but the last holds `size` graphs or more."""
    group, count = [], 0
    for item in _objects(items, size):
        group.append(item)
        count += len(item) if isinstance(item, Graphs) else 1
        if size and count >= size:
            yield group
            group, count = [], 0
    if count:
        yield group


def _objects(items: Any, size: int | None) -> Iterable[Any]:
    if isinstance(items, Graphs):
        return [items] if size is None else map(items.__getitem__, spans(len(items), size))
    if hasattr(items, "to_data_list"):
        return items.to_data_list()
    if hasattr(items, "in_batches"):  # These are a store's graphs.
        return items.in_batches()
    if is_one_graph(items):
        raise InputError(
            f"Expected a sequence of graphs, but got one {type(items).__name__}. Put it in a list."
        )
    is_sequence = isinstance(items, Iterable) or hasattr(items, "__getitem__")
    if not is_sequence or isinstance(items, str | bytes | PathLike | Mapping):
        raise InputError(f"Expected a sequence of graphs, but got {items!r:.80}. Give {_ACCEPTED}.")
    # A PyG DataLoader yields batches.
    return chain.from_iterable(
        item.to_data_list() if hasattr(item, "to_data_list") else [item] for item in items
    )


def _library_of(item: Any) -> str:
    if isinstance(item, Graphs):
        return "graphgram"
    if hasattr(item, "is_multigraph"):
        return "networkx"
    if hasattr(item, "GetAtomWithIdx"):
        return "RDKit"
    if hasattr(item, "edge_stores"):
        return "PyG"
    return "GraKeL" if is_grakel(item) else "matrix"


def _like(first: Graphs, graphs: Graphs) -> Graphs:
    """Return a later batch, or refuse it if it carries other kinds of data than the first."""
    if first.edge_labels is not None and not len(graphs.edges):
        graphs = replace(graphs, edge_labels=np.empty(0, np.int64))
    if graphs.contents != first.contents:
        raise InputError(
            f"The first graphs have {first.contents}, but those from '{graphs.ids[0]}' on have "
            f"{graphs.contents}. Give every graph the same kinds of data, and name their keys with "
            "node_labels, node_attributes and edge_labels."
        )
    return graphs


def _with_edge_data(graphs: Graphs, keeps_weights: bool, keeps_direction: bool) -> Graphs:
    if not has_edge_data(graphs) or (keeps_weights and keeps_direction):
        return graphs
    weights, directions = edge_data(graphs, keeps_weights, keeps_direction)
    return replace(
        graphs,
        edge_weights=None if (weights == directions).all() else weights,
        edge_directions=None if directions.all() else directions,
    )


def _check_usable(graphs: Graphs) -> None:
    if not graphs.node_counts.all():
        name = graphs.ids[graphs.node_counts.argmin()]
        raise InputError(f"Graph '{name}' has no nodes. Leave it out.")
    if graphs.node_attributes is None:
        return
    finite = np.isfinite(graphs.node_attributes).all(axis=1)
    if not finite.all():
        name = graphs.ids[owners(graphs.node_offsets)[finite.argmin()]]
        raise InputError(
            f"Graph '{name}' has a NaN or infinite node attribute. "
            "Replace it, or leave the graph out."
        )
