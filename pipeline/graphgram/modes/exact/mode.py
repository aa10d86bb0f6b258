"""The combined kernel, its clusters and its neighbours, from stored tiles."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from graphgram.context import Combined, Context, Factor, Stack, TileCounts
from graphgram.learn.clustering import spectral
from graphgram.learn.clustering.clusters import Placement
from graphgram.learn.clustering.neighbor_clusters import NeighborClusters
from graphgram.learn.neighbors.nearest import TIED, NeighborLists
from graphgram.learn.weights.combine import combined_matrix
from graphgram.matrix import KernelMatrix
from graphgram.model import parts
from graphgram.model.neighbor_model import NeighborModel
from graphgram.modes.base import Clusters, LearningSet, Missing, Mode, Neighbors, Search
from graphgram.modes.exact.cost import ExactCost
from graphgram.modes.factor import cluster_factor, place_by_factor, write_strips
from graphgram.modes.links import HeldLinks
from graphgram.modes.lists import Entries, list_length
from graphgram.store.arrays import combined_tiles, member_tiles
from graphgram.store.manifest import PlannedManifest
from graphgram.store.objects import Objects
from graphgram.store.records import CombineResult, Dataset, NeighborResult, Plan, StoredFile
from graphgram.store.shuffle import Lines
from graphgram.store.tiles import TiledMatrix, batches_of_tiles
from graphgram.support.arrays import Array, Floats, Ints, by_group, spans
from graphgram.support.progress import track

_ReadModel = Callable[[], spectral.Extension | NeighborClusters]


class _Scanned(NamedTuple):
    nearest: NeighborLists
    links: NeighborLists
    diagonal: Floats


class Exact(Mode[TiledMatrix]):
    """k-means needs points, so for that method this mode stores a factor beside the tiles."""

    name = "exact"
    cost = ExactCost

    def member_matrix(self, objects: Objects, manifest: PlannedManifest, name: str) -> KernelMatrix:
        return member_tiles(objects, manifest.dataset, manifest.plan)[name]

    def learning_set(self, context: Context, stack: Stack) -> LearningSet:
        return LearningSet(
            matrices=member_tiles(context.objects, stack.dataset, stack.plan),
            positions=np.arange(stack.dataset.graphs),
            shuffled=stack.graphs.shuffled(context).positions,
            executor=context.executor,
        )

    def combined_matrix(
        self,
        objects: Objects,
        dataset: Dataset,
        plan: Plan,
        combination: CombineResult,
        factor: Factor | None,
    ) -> TiledMatrix:
        return combined_tiles(objects, dataset, plan, combination)

    def find_missing(self, combined: Combined[TiledMatrix]) -> Missing:
        strips = combined.factor.rows.clear_unfinished() if combined.factor else []
        return Missing(combined.matrix.clear_unfinished(), strips)

    def build(
        self, context: Context, combined: Combined[TiledMatrix], missing: Missing
    ) -> TileCounts:
        if missing.tiles.any():
            _write_combined_tiles(context, combined, missing.tiles)
        if combined.factor and missing.strips:
            write_strips(context, combined.features, combined.factor, missing.strips)
        return TileCounts()

    def cluster(self, context: Context, combined: Combined[TiledMatrix]) -> Clusters:
        if combined.factor:
            return cluster_factor(context, combined.stack, combined.factor.rows)
        config = context.config
        found = spectral.cluster(combined.matrix, config.cluster, config.seed, context.executor)
        placements = iter([Placement(found.embedding, found.clusters, found.outliers)])
        return Clusters(
            parts.write_cluster_model(context.objects, found.extension, combined.dataset.graphs),
            placements,
            found.eigenvalues,
            found.passes,
            found.warnings,
            found.stability,
        )

    def place(
        self, context: Context, combined: Combined[TiledMatrix], model: StoredFile, start: int
    ) -> Iterator[Placement]:
        if combined.factor:
            return place_by_factor(context, combined.factor.rows, model, start)
        read_model = partial(parts.read_dense_model, context.objects, model)
        return _place_strips(context, combined.matrix, read_model, start)

    def place_by_neighbors(
        self, context: Context, combined: Combined[TiledMatrix], model: NeighborModel, start: int
    ) -> Iterator[Placement]:
        return _place_strips(context, combined.matrix, model.first, start)

    def find_neighbors(
        self,
        context: Context,
        combined: Combined[TiledMatrix],
        earlier: NeighborResult | None,
        links: int = 0,
    ) -> Neighbors:
        k = list_length(context.config, combined.dataset.graphs)
        start = earlier.graphs if earlier else 0
        matrix, held = combined.matrix, None
        if links:
            held = HeldLinks.empty(combined.graphs.shuffled(context), links, matrix)
        scan = partial(_scan_strip, matrix, k, start, links, held.places if held else None)
        strips = matrix.strips()
        entries: list[Lines] = []
        with track("neighbors: strips", len(strips)) as advance:
            for number, found in context.executor.map(scan, strips):
                owners = np.arange(strips[number].start, strips[number].stop)
                entries.append(partial(list, [Entries.of(owners, found.nearest).table]))
                if held:
                    held.links.lists.offer(owners[:, None], *found.links)
                    held.links.diagonal[owners] = found.diagonal
                advance(1)
        return Neighbors(entries, links=held)

    def search_from(
        self, context: Context, combined: Combined[TiledMatrix], rows: slice, probes: int
    ) -> Search:
        return partial(_search_rows, combined.matrix)

    def find_close(
        self,
        context: Context,
        combined: Combined[TiledMatrix],
        threshold: float,
        start: int,
        probes: int,
    ) -> Iterator[Entries]:
        scan = partial(_close_in_strip, combined.matrix, threshold - TIED)
        return context.executor.in_order(scan, _strips_from(combined.matrix, start))

    def graphs_per_query(self, dataset: Dataset, plan: Plan) -> int:
        return plan.tile


def _write_combined_tiles(context: Context, combined: Combined[TiledMatrix], wanted: Array) -> None:
    members = member_tiles(context.objects, combined.dataset, combined.stack.plan)
    combination = combined.combination
    weighted = combined_matrix(members, combination.weights, combination.scales, context.executor)
    count = int(wanted.sum())
    tasks = ((i, batch) for i, row in enumerate(wanted) for batch in batches_of_tiles(row, count))
    copy = partial(_copy_tiles, weighted, combined.matrix)
    with track("combine: tiles", count) as advance:
        for _, written in context.executor.map(copy, tasks):
            advance(written)


def _copy_tiles(source: KernelMatrix, target: TiledMatrix, task: tuple[int, list[int]]) -> int:
    i, columns = task
    strips = target.strips()
    for j in columns:
        target.write(i, j, source.block(strips[i], strips[j]))
    return len(columns)


def _place_strips(
    context: Context, matrix: KernelMatrix, read_model: _ReadModel, start: int
) -> Iterator[Placement]:
    place = partial(_place_strip, read_model, matrix)
    return context.executor.in_order(place, _strips_from(matrix, start))


def _strips_from(matrix: KernelMatrix, start: int) -> list[slice]:
    strips = matrix.strips()
    return [slice(max(rows.start, start), rows.stop) for rows in strips if rows.stop > start]


def _close_in_strip(matrix: KernelMatrix, least: float, rows: slice) -> Entries:
    found = [
        Entries.reaching(least, np.r_[rows], np.r_[columns], matrix.block(rows, columns))
        for columns in matrix.strips()
    ]
    return Entries.joined(found)


def _search_rows(matrix: KernelMatrix, positions: Ints, count: int) -> NeighborLists:
    found = NeighborLists.empty(len(positions), count)
    for strip, places in by_group(positions // matrix.tile):
        rows = matrix.strip(strip)
        for columns in matrix.strips():
            block = matrix.block(rows, columns)[positions[places] - rows.start]
            found.offer_all(places, np.r_[columns], block)
    return found


def _place_strip(read_model: _ReadModel, matrix: KernelMatrix, rows: slice) -> Placement:
    model = read_model()
    clustered = spans(len(model.diagonal), matrix.tile)
    return model.place(matrix.block(rows, columns) for columns in clustered)


def _scan_strip(
    matrix: KernelMatrix, k: int, start: int, links: int, places: Ints | None, rows: slice
) -> _Scanned:
    """Find the neighbours of a strip's graphs, skipping tiles that lie wholly before `start`."""
    own = np.arange(rows.start, rows.stop)
    nearest, linked = NeighborLists.empty(len(own), k), NeighborLists.empty(len(own), links)
    diagonal = np.empty(0, np.float32)
    for columns in matrix.strips():
        if max(rows.stop, columns.stop) > start:
            block = matrix.block(rows, columns)
            nearest.offer_block(block, columns.start, own)
            if links:
                linked.offer_block(block, columns.start, own, names=places)
            if columns == rows:
                diagonal = block.diagonal().copy()
    return _Scanned(nearest, linked, diagonal)
