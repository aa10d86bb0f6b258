"""Where each graph lies among the cells of all the layers.

A graph's slot is its place when those cells are laid end to end. Its address holds its position in
the collection in the high bits and its slot in the low ones, so addresses sort as positions do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.model.cells import Cells, Members
from graphgram.store.cells import read_directory
from graphgram.store.objects import Objects
from graphgram.store.records import Layer
from graphgram.support.arrays import Ints, offsets_of

_SLOT_BITS = 32


def positions_of(addresses: Ints) -> Ints:
    """Return the positions in some addresses. Here and in `slots_of`, NOBODY stays NOBODY."""
    return (addresses >> _SLOT_BITS).astype(np.int32)


def slots_of(addresses: Ints) -> Ints:
    return np.where(addresses == NOBODY, NOBODY, addresses % (1 << _SLOT_BITS)).astype(np.int32)


class Starts(NamedTuple):
    """Where each of something starts, and where the last one ends."""

    layer_cells: Ints
    region_cells: Ints
    cell_slots: Ints
    region_slots: Ints


@dataclass(frozen=True)
class Slots:
    """The layers, with their cells and regions numbered throughout. This is small to pickle."""

    layers: Sequence[Cells]

    @property
    def starts(self) -> Starts:
        return _starts(self.layers[0].objects, tuple(cells.layer for cells in self.layers))

    def regions(self, start: int = 0) -> range:
        """Return the regions of the layers that hold the graphs from position `start` on."""
        first = max(cells.layer.start for cells in self.layers if cells.layer.start <= start)
        region_slots = self.starts.region_slots
        return range(int(np.searchsorted(region_slots, first)), len(region_slots) - 1)

    def cells_at(self, slots: Ints) -> Ints:
        return np.searchsorted(self.starts.cell_slots, slots, "right") - 1

    def regions_at(self, slots: Ints) -> Ints:
        return np.searchsorted(self.starts.region_slots, slots, "right") - 1

    def cells_of(self, region: int) -> range:
        return range(*self.starts.region_cells[region : region + 2])

    def read(self, cell: int, with_points: bool = False) -> Members:
        layer_cells = self.starts.layer_cells
        layer = int(np.searchsorted(layer_cells, cell, "right")) - 1
        cells, number = self.layers[layer], int(cell - layer_cells[layer])
        return cells.read(number) if with_points else cells.read_features(number)

    def addresses(self, cell: int, positions: Ints) -> Ints:
        """Return the addresses of all of a cell's members, given their positions."""
        slots = self.starts.cell_slots[cell] + np.arange(len(positions))
        return positions.astype(np.int64) << _SLOT_BITS | slots


@lru_cache(maxsize=2)
def _starts(objects: Objects, layers: tuple[Layer, ...]) -> Starts:
    directories = [read_directory(objects, layer.directory) for layer in layers]
    cell_slots = offsets_of(np.concatenate([directory.sizes for directory in directories]))
    numbers = np.concatenate([*(directory.numbers for directory in directories), [0]])
    region_cells = np.flatnonzero(numbers == 0)
    layer_cells = offsets_of([layer.cells for layer in layers])
    return Starts(layer_cells, region_cells, cell_slots, cell_slots[region_cells])
