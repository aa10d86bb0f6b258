"""A store's graphs and their classes, as its users index them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from graphgram.graphs import Graphs
from graphgram.readers.in_memory import simplest_type
from graphgram.serving.stored_kernel import Positions, selected
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset
from graphgram.store.shards import as_targets, read_graphs_at, read_shard, read_whole_column
from graphgram.support.arrays import Array, Ints


class StoredGraphs:
    """The graphs of a store. Indexing reads only the shards that hold those asked for.

    Get one from `Collection.graphs`. It takes a position, a slice, an id, or a sequence of
    positions, booleans or ids, and always gives a `Graphs`, with the classes.

    Examples
    --------
    >>> import graphgram
    >>> graphs = graphgram.open("out").graphs
    >>> graphs[:2].ids.tolist()
    ['ethanol', 'propanol']
    >>> (benzene,) = graphs["benzene"].to_rdkit()
    >>> benzene.GetNumAtoms()
    6
    """

    def __init__(
        self,
        objects: Objects,
        dataset: Dataset,
        positions: Positions,
        classes: Callable[[], Array | None],
    ) -> None:
        self._objects = objects
        self._dataset = dataset
        self._positions = positions
        self._classes = classes

    def __len__(self) -> int:
        return self._dataset.graphs

    def __repr__(self) -> str:
        return f"<StoredGraphs: {len(self):,} graphs, {self._dataset.contents}>"

    def __iter__(self) -> Iterator[Graphs]:
        return (graph for batch in self.in_batches() for graph in batch)

    def __getitem__(self, index: Any) -> Graphs:
        if hasattr(index, "to_pylist"):  # This is a column of one of the store's tables.
            index = index.to_pylist()
        if isinstance(index, str):
            index = [index]
        if np.ndim(index) == 1 and isinstance(next(iter(index), None), str):
            index = self._positions(index)
        positions = selected(index, len(self)).ravel()
        if not len(positions):
            return self[0][:0]
        graphs = read_graphs_at(self._objects, self._dataset.shards, positions)
        return self._with_classes(graphs, positions)

    def in_batches(self) -> Iterator[Graphs]:
        """Yield all the graphs in order, a shard at a time."""
        start = 0
        for shard in self._dataset.shards:
            positions = np.arange(start, start + shard.graphs)
            yield self._with_classes(read_shard(self._objects, shard), positions)
            start += shard.graphs

    def _with_classes(self, graphs: Graphs, positions: Ints) -> Graphs:
        classes = self._classes()
        return graphs if classes is None else replace(graphs, classes=classes[positions])


def read_classes(objects: Objects, dataset: Dataset) -> Array | None:
    """Return the classes as `Collection.classes` describes them."""
    if not dataset.classes:
        return None
    names = read_whole_column(objects, dataset.shards, "class")
    classes = simplest_type(names.to_numpy(zero_copy_only=False))
    numbers = as_targets([names])
    if classes is None or classes.dtype != object or numbers is None:
        return classes
    are_all_numbers = np.isnan(numbers).sum() == names.null_count
    return numbers if are_all_numbers else classes
