"""The combined kernel, its clusters and its neighbours, from a factor."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from graphgram.config import Config
from graphgram.context import Combined, Context, Factor, Stack, TileCounts
from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, Kernel
from graphgram.kernels.checked import compare_checked
from graphgram.learn.clustering.clusters import Placement
from graphgram.matrix import Dense, KernelMatrix
from graphgram.model.cells import Cells
from graphgram.model.features import ComputedMatrix, member_features
from graphgram.model.neighbor_model import NeighborModel
from graphgram.modes.base import Clusters, LearningSet, Missing, Mode, Neighbors, Reach, Search
from graphgram.modes.factor import cluster_factor, place_by_factor, write_strips
from graphgram.modes.lists import Entries
from graphgram.modes.low_rank import close_pairs
from graphgram.modes.low_rank.cost import LowRankCost
from graphgram.modes.low_rank.partition import wanted_layers
from graphgram.modes.low_rank.placing import place_stored, search_stored
from graphgram.modes.low_rank.search import search_cells
from graphgram.store.factor import StoredFactor
from graphgram.store.manifest import PlannedManifest, incomplete
from graphgram.store.objects import Objects
from graphgram.store.records import CombineResult, Dataset, Layer, NeighborResult, Plan, StoredFile
from graphgram.support.arrays import Floats, spans
from graphgram.support.executors import IN_PROCESS
from graphgram.support.progress import track

# A batch reads each cell that any of its graphs visits, so a larger one is cheaper.
_NODES_PER_QUERY = 200_000


class LowRankMode(Mode[StoredFactor]):
    """No whole matrix is stored. A sample stands for the collection when weights are learned."""

    name = "lowrank"
    cost = LowRankCost

    def member_matrix(self, objects: Objects, manifest: PlannedManifest, name: str) -> KernelMatrix:
        if "encode" not in manifest.finished:
            raise incomplete(objects)
        return ComputedMatrix(member_features(objects, manifest, name))

    def learning_set(self, context: Context, stack: Stack) -> LearningSet:
        config = context.config
        positions = stack.graphs.sample(context).positions[: int(config.combine.sample)]
        matrices = _compare_sample(context, stack, stack.graphs.read(context.objects, positions))
        return LearningSet(matrices, positions, np.arange(len(positions)), IN_PROCESS)

    def combined_matrix(
        self,
        objects: Objects,
        dataset: Dataset,
        plan: Plan,
        combination: CombineResult,
        factor: Factor | None,
    ) -> StoredFactor:
        if factor is None:
            raise incomplete(objects)
        return factor.rows

    def find_missing(self, combined: Combined[StoredFactor]) -> Missing:
        return Missing(np.zeros((0, 0), bool), combined.matrix.clear_unfinished())

    def build(
        self, context: Context, combined: Combined[StoredFactor], missing: Missing
    ) -> TileCounts:
        if combined.factor and missing.strips:
            write_strips(context, combined.features, combined.factor, missing.strips)
        return TileCounts(len(missing.strips), len(combined.matrix.blocks) - len(missing.strips))

    def wanted_layers(
        self, config: Config, combined: Combined[StoredFactor], stored: Sequence[Layer]
    ) -> dict[str, slice]:
        is_searched = config.neighbors.k or config.cluster.needs_search(combined.dataset.learned_on)
        return wanted_layers(combined, stored) if is_searched else {}

    def cluster(self, context: Context, combined: Combined[StoredFactor]) -> Clusters:
        return cluster_factor(context, combined.stack, combined.matrix)

    def place(
        self, context: Context, combined: Combined[StoredFactor], model: StoredFile, start: int
    ) -> Iterator[Placement]:
        return place_by_factor(context, combined.matrix, model, start)

    def place_by_neighbors(
        self, context: Context, combined: Combined[StoredFactor], model: NeighborModel, start: int
    ) -> Iterator[Placement]:
        return place_stored(context, combined, model, start)

    def find_neighbors(
        self,
        context: Context,
        combined: Combined[StoredFactor],
        earlier: NeighborResult | None,
        links: int = 0,
    ) -> Neighbors:
        return search_cells(context, combined, earlier, links)

    def search_from(
        self, context: Context, combined: Combined[StoredFactor], rows: slice, probes: int
    ) -> Search:
        features, factor = combined.features.within(rows), combined.matrix.within(rows)
        layers = [Cells(context.objects, layer, features.kernel) for layer in combined.layers]
        return partial(search_stored, layers, probes, features, factor)

    def measure_reach(
        self, context: Context, combined: Combined[StoredFactor], threshold: float
    ) -> Reach:
        return close_pairs.measure_reach(context, combined, threshold)

    def find_close(
        self,
        context: Context,
        combined: Combined[StoredFactor],
        threshold: float,
        start: int,
        probes: int,
    ) -> Iterator[Entries]:
        return close_pairs.find_close(context, combined, threshold, start, probes)

    def search_key(self, combined: Combined[StoredFactor]) -> str:
        return combined.matrix.spec.key

    def graphs_per_query(self, dataset: Dataset, plan: Plan) -> int:
        return max(plan.tile, _NODES_PER_QUERY * dataset.graphs // dataset.nodes)


def _compare_sample(context: Context, stack: Stack, graphs: Graphs) -> dict[str, KernelMatrix]:
    """Return each member's matrix among `graphs`, computed a tile to a task."""
    shape = (len(graphs), len(graphs))
    values = {member.name: np.empty(shape, np.float32) for member in stack.plan.members}
    upper_tiles = list(combinations_with_replacement(spans(len(graphs), stack.plan.tile), 2))
    tiles = [(named, rows, columns) for named in stack.kernels for rows, columns in upper_tiles]
    tasks = (
        (named.kernel, graphs[rows], None if rows == columns else graphs[columns])
        for named, rows, columns in tiles
    )
    compare = partial(_compare_graphs, context.config.compute.device)
    with track("combine: tiles of the sample", len(tiles)) as advance:
        finished = context.executor.map(compare, tasks, on_gpu=lambda task: task[0].runs_on_gpu)
        for number, blocks in finished:
            named, rows, columns = tiles[number]
            for name, block in zip(named.names, blocks, strict=True):
                values[name][rows, columns] = block
                values[name][columns, rows] = block.T
            advance(1)
    return {name: Dense(matrix) for name, matrix in values.items()}


def _compare_graphs(device: Device, task: tuple[Kernel, Graphs, Graphs | None]) -> Floats:
    kernel, rows, columns = task
    row_features = kernel.encode(rows)
    column_features = row_features if columns is None else kernel.encode(columns)
    return compare_checked(kernel, row_features, column_features, device)
