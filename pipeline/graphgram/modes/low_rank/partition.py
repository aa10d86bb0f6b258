"""Moving the graphs' features into cells.

A group of graphs that is too large for one task is split by k-means on a sample. The workers then
pass its graphs on to the parts, through files in the store's scratch folder. A group that is small
enough is a region, which one task divides into cells.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.neighbors import cells as grouping
from graphgram.matrix import LowRank
from graphgram.model.cells import Members
from graphgram.model.features import StoredFeatures
from graphgram.store import cells
from graphgram.store.cells import Directory
from graphgram.store.factor import StoredFactor
from graphgram.store.objects import SCRATCH, Objects
from graphgram.store.records import Layer
from graphgram.store.shards import shards_between
from graphgram.store.tables import from_arrow_stream, to_arrow_stream
from graphgram.support.arrays import Floats, by_group, spans
from graphgram.support.hashing import digest
from graphgram.support.progress import track

CELL_SIZE = 512
REGION_BYTES = 96 << 20

_VERSION = 1
_MOST_CELLS_IN_REGION = 128
_MOST_PARTS = 64  # A split into more would write many small files.
_SAMPLED_PER_PART = 256
_BYTES_PER_POINT = 2 * grouping.COLUMNS
_SCRATCH = f"{SCRATCH}/{cells.FOLDER}"


@dataclass(frozen=True)
class _Stored:
    """Consecutive graphs, where the earlier stages left them."""

    features: StoredFeatures
    factor: LowRank
    rows: slice

    def __len__(self) -> int:
        return int(self.rows.stop - self.rows.start)

    def points(self) -> Floats:
        return np.vstack(list(map(grouping.as_cell_points, self.factor.strips_of_rows(self.rows))))

    def read(self) -> Members:
        positions = np.arange(self.rows.start, self.rows.stop)
        return Members.of(positions, self.points(), self.features.rows(self.rows))


@dataclass(frozen=True)
class _Moved:
    """Some graphs on their way to a cell."""

    objects: Objects
    path: str
    graphs: int

    def __len__(self) -> int:
        return self.graphs

    @classmethod
    def write(cls, objects: Objects, path: str, members: Members) -> "_Moved":
        objects.put(path, to_arrow_stream(members.table))
        return cls(objects, path, len(members))

    def points(self) -> Floats:
        return self.read().points

    def read(self) -> Members:
        return Members(from_arrow_stream(self.objects.get(self.path)))


_Pieces = list[_Stored | _Moved]


class _Group(NamedTuple):
    name: str  # The part that it was at each split, as in "0.12.3".
    pieces: _Pieces

    @property
    def graphs(self) -> int:
        return sum(map(len, self.pieces))


def wanted_layers(combined: Combined[StoredFactor], stored: Sequence[Layer]) -> dict[str, slice]:
    """Return the graphs of each layer that the store should have, by the layer's key.

    The first holds the graphs that everything was learned on. An append adds a layer, and merges
    it with the later ones before it while they are at most twice its size. So the layers stay few,
    and a graph is moved only a few times.
    """
    dataset = combined.dataset
    fitted = dataset.fitted
    starts = [layer.start for layer in stored if fitted <= layer.start < dataset.graphs]
    covered = max([fitted, *(layer.start + layer.graphs for layer in stored)])
    if covered < dataset.graphs:
        starts.append(covered)
        while len(starts) > 1 and starts[-1] - starts[-2] <= 2 * (dataset.graphs - starts[-1]):
            starts.pop()
    bounds = sorted({0, fitted, *starts, dataset.graphs})
    return {_key(combined, rows): rows for rows in map(slice, bounds, bounds[1:])}


def write_layer(context: Context, combined: Combined[StoredFactor], key: str, rows: slice) -> Layer:
    """Group some consecutive graphs into cells, and store the cells."""
    features, seed = combined.features, context.config.seed
    cell_size = min(CELL_SIZE, features.tile)
    first_cell = features.rows(slice(rows.start, min(rows.stop, rows.start + cell_size)))
    fitting = REGION_BYTES // (first_cell.bytes_per_graph + _BYTES_PER_POINT)
    most = max(cell_size, min(fitting, _MOST_CELLS_IN_REGION * cell_size))
    graphs = rows.stop - rows.start
    pieces: _Pieces = [
        _Stored(features.within(span), combined.matrix.within(span), span)
        for span in spans(rows.stop, ceil(most / 2), rows.start)
    ]
    regions = _split_until_small(context, _Group("0", pieces), most)

    directories = []
    write = partial(_write_region, context.objects, key, cell_size, seed)
    with track("combine: graphs put in cells", graphs) as advance:
        for directory in context.executor.in_order(write, regions):
            directories.append(directory)
            advance(int(directory.sizes.sum()))
    context.objects.delete_all(_SCRATCH)
    directory = Directory.joined(directories)
    file = cells.write_directory(context.objects, key, directory)
    return Layer(key=key, start=rows.start, graphs=graphs, cells=len(directory), directory=file)


def _key(combined: Combined[StoredFactor], rows: slice) -> str:
    features = combined.features
    shards = shards_between(combined.dataset.shards, rows)
    contents = [shard.key(term.kernel) for term in features.kernel.terms for shard in shards]
    extent = [rows.start, rows.stop, features.tile]
    return digest(_VERSION, features.kernel.key, combined.matrix.spec.key, contents, extent)


def _split_until_small(context: Context, whole: _Group, most: int) -> list[_Group]:
    regions: list[_Group] = []
    groups = [whole]
    while groups:
        regions += [group for group in groups if group.graphs <= most]
        groups = _split(context, [group for group in groups if group.graphs > most], most)
    return regions


def _split(context: Context, groups: list[_Group], most: int) -> list[_Group]:
    """Return the parts of the groups. The workers take the batches of all the groups together."""
    batches = [
        (group, number, batch)
        for group in groups
        for number, batch in enumerate(_batches(group.pieces, most // 2))
    ]
    counts = {group.name: min(_MOST_PARTS, ceil(1.5 * group.graphs / most)) for group in groups}
    steps = (
        (batch, max(1, group.graphs // (_SAMPLED_PER_PART * counts[group.name])))
        for group, _, batch in batches
    )
    centres = {}
    samples = context.executor.in_order(_sample_points, steps)
    for group in groups:
        own = [next(samples) for _ in _batches(group.pieces, most // 2)]
        centres[group.name] = grouping.find_centres(
            np.vstack(own), counts[group.name], context.config.seed
        )

    tasks = ((group.name, number, batch, centres[group.name]) for group, number, batch in batches)
    parts: dict[str, _Pieces] = {}
    with track("combine: graphs moved", sum(group.graphs for group in groups)) as advance:
        for moved in context.executor.in_order(partial(_move, context.objects), tasks):
            for name, piece in moved.items():
                parts.setdefault(name, []).append(piece)
                advance(len(piece))
    sizes = {group.name: group.graphs for group in groups}
    return [
        smaller
        for name in sorted(parts)
        for smaller in _cut_if_stuck(
            _Group(name, parts[name]), sizes[name.rpartition(".")[0]], most
        )
    ]


def _cut_if_stuck(part: _Group, parent_graphs: int, most: int) -> list[_Group]:
    """A part that is nearly its whole parent is mostly equal points, which no k-means splits."""
    if part.graphs <= most or 10 * part.graphs <= 9 * parent_graphs:
        return [part]
    batches = enumerate(_batches(part.pieces, most))
    return [_Group(f"{part.name}.{number}", batch) for number, batch in batches]


def _batches(pieces: _Pieces, most: int) -> Iterator[_Pieces]:
    """Yield runs of pieces that hold at most `most` graphs, or else a single piece."""
    batch: _Pieces = []
    graphs = 0
    for piece in pieces:
        if batch and graphs + len(piece) > most:
            yield batch
            batch, graphs = [], 0
        batch.append(piece)
        graphs += len(piece)
    yield batch


def _sample_points(task: tuple[_Pieces, int]) -> Floats:
    pieces, step = task
    return np.vstack([piece.points()[::step] for piece in pieces])


def _move(objects: Objects, task: tuple[str, int, _Pieces, Floats]) -> dict[str, _Moved]:
    """Write a batch's graphs to the parts whose centres are nearest, and return those by name."""
    group, number, pieces, centres = task
    members = Members.joined([piece.read() for piece in pieces])
    nearest = grouping.nearest_centres(members.points, centres, 1)[:, 0]
    moved = {}
    for part, rows in by_group(nearest):
        name = f"{group}.{part}"
        moved[name] = _Moved.write(objects, f"{_SCRATCH}/{name}-{number}", members.take(rows))
    return moved


def _write_region(
    objects: Objects, key: str, cell_size: int, seed: int, region: _Group
) -> Directory:
    members = Members.joined([piece.read() for piece in region.pieces])
    points = members.points
    divided = grouping.divide(points, cell_size, seed)
    files = [
        cells.write_cell(objects, key, region.name, number, members.take(rows).table)
        for number, rows in enumerate(divided)
    ]
    return Directory(
        regions=np.full(len(divided), region.name),
        numbers=np.arange(len(divided)),
        centres=np.array([grouping.centre_of(points[rows]) for rows in divided]),
        sizes=np.array([len(rows) for rows in divided]),
        checksums=np.array([file.crc32c for file in files], np.int64),
    )
