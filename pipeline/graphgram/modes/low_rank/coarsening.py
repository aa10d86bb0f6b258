"""Merging a large neighbour graph into supernodes, on the workers, until the driver can hold it.

Each node is merged with the one to which it is most closely linked (Sarfraz et al. 2019), so a
graph always stays with its nearest neighbour and with its copies. The groups are the nodes of the
next level. At level 0 the nodes are the graphs, numbered by slot. A level is stored in blocks.
"""

from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.learn.clustering.neighbor_graph import link_weights
from graphgram.learn.clustering.partition import series_resolution
from graphgram.learn.clustering.supernodes import Edges, Supernodes
from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.modes.low_rank.rounds import Round
from graphgram.modes.low_rank.slots import positions_of, slots_of
from graphgram.modes.low_rank.trees import Trees
from graphgram.store.interim import Blocks, Interim
from graphgram.store.shuffle import Lines, shuffle
from graphgram.support.arrays import Floats, Ints, spans
from graphgram.support.executors import Executor
from graphgram.support.progress import track

MOST_SUPERNODES = 1 << 17
EDGES_FOR_THE_DRIVER = 1 << 22

_SUPERNODES_PER_CLUSTER = 16
_LEAST_SHRINKING = 0.9  # A level that keeps a larger share of the nodes is the last.
_EDGES_PER_BLOCK = 1 << 21


class _Written(NamedTuple):
    """The extent of a block."""

    edges: int
    weight: float


@dataclass(frozen=True)
class Coarsening:
    """What the tasks share."""

    files: Interim
    final: Round  # The lists of this round of the search give the links.
    links: int
    least_similarity: float

    def run(self, executor: Executor, most_clusters: int) -> tuple[Supernodes, int]:
        """Return the nodes of the last level, and the number of that level."""
        starts = self.final.slots.starts.region_slots
        for files in (self._nodes(0).files, self._trees(0).pointers.files):
            Blocks.create(files, starts)
        written = executor.gather(self._write_graphs, self.final.regions)
        resolution = series_resolution(int(starts[-1]))
        enough = max(MOST_SUPERNODES, _SUPERNODES_PER_CLUSTER * most_clusters)
        level, nodes = 0, int(starts[-1])
        with track("cluster: levels of supernodes") as advance:
            while True:
                earlier, nodes = nodes, self._trees(level).find(executor)
                if not nodes:
                    return Supernodes.joined([]), level + 1
                written = self._contract(executor, level, nodes, written)
                level += 1
                advance(1)
                blocks = range(len(written))
                if nodes <= enough or nodes > _LEAST_SHRINKING * earlier:
                    read = partial(self._read_pruned, level, ceil(EDGES_FOR_THE_DRIVER / nodes))
                    return Supernodes.joined(executor.gather(read, blocks)), level
                penalty = resolution / sum(block.weight for block in written)
                Blocks.create(self._trees(level).pointers.files, self._nodes(level).starts)
                executor.gather(partial(self._point, level, penalty), blocks)

    def weighted_links(self, region: int) -> tuple[Ints, Floats]:
        """Return the slots to which a region's graphs link, and the weights of those links."""
        searchers = self.final.settled(region)
        weights = link_weights(searchers.similarities[:, : self.links], self.least_similarity)
        return np.where(weights > 0, slots_of(searchers.rows[:, : self.links]), NOBODY), weights

    def lift(self, nodes: Ints, level: int) -> Ints:
        """Return the node of the next level that holds each of some nodes, or NOBODY."""
        lifted = np.full(nodes.shape, NOBODY, np.int32)
        (lifted[nodes != NOBODY],) = self._trees(level).numbers.at(nodes[nodes != NOBODY], "tree")
        return lifted

    def _nodes(self, level: int) -> Blocks:
        """Each node's number of graphs (`count`), the position of its `first`, and its `volume`."""
        return Blocks(self.files.below(level, "nodes"))

    def _edges(self, level: int) -> Interim:
        """The edges from each block's nodes. Above level 0, each has a like one coming back."""
        return self.files.below(level, "edges")

    def _trees(self, level: int) -> Trees:
        return Trees(self.files.below(level, "trees"))

    def _write_graphs(self, region: int) -> _Written:
        targets, weights = self.weighted_links(region)
        (addresses,) = self.final.settled_arrays(region, "addresses")
        rows, ranks = np.nonzero(weights)
        edges = Edges(slots_of(addresses)[rows], targets[rows, ranks], weights[rows, ranks])
        self._edges(0).put(region, edges._asdict())
        counts = np.ones(len(addresses), np.int64)
        self._nodes(0).write(region, count=counts, first=positions_of(addresses))
        self._trees(0).pointers.write(region, target=targets[:, 0])
        return _Written(2 * len(rows), 2 * float(weights.sum()))

    def _point(self, level: int, penalty: float, block: int) -> None:
        edges, nodes = Edges(**self._edges(level).get(block)), self._nodes(level)
        (volumes,) = nodes.at(np.stack([edges.sources, edges.targets]), "volume")
        own = slice(*nodes.starts[block : block + 2])
        targets = edges.closest(own, volumes.prod(axis=0), penalty)
        self._trees(level).pointers.write(block, target=targets)

    def _contract(
        self, executor: Executor, level: int, nodes: int, written: list[_Written]
    ) -> list[_Written]:
        """Write the next level, which has so many nodes."""
        blocks = ceil(sum(block.edges for block in written) / _EDGES_PER_BLOCK)
        ranges = list(spans(nodes, ceil(nodes / blocks)))
        Blocks.create(self._nodes(level + 1).files, np.array([0, *(rows.stop for rows in ranges)]))
        files = self.files.below(level, "moved")
        edges = (partial(self._lifted_edges, level, block) for block in range(len(written)))
        members = (partial(self._lifted_nodes, level, block) for block in range(len(written)))
        tasks = zip(
            shuffle(executor, files.below("edges"), edges, "sources", ranges),
            shuffle(executor, files.below("nodes"), members, "tree", ranges),
            strict=True,
        )
        merged = executor.gather(partial(self._write_merged, level + 1), enumerate(tasks))
        files.delete()
        self._edges(level).delete()
        return merged

    def _lifted_edges(self, level: int, block: int) -> list[pa.Table]:
        edges = Edges(**self._edges(level).get(block))
        sources, targets = self.lift(np.stack([edges.sources, edges.targets]), level)
        lifted = Edges(sources, targets, edges.weights).summed()
        table = pa.table(lifted._asdict())
        return [table] if level else [table, pa.table(lifted.reversed()._asdict())]

    def _lifted_nodes(self, level: int, block: int) -> list[pa.Table]:
        counts, firsts = self._nodes(level).read(block, "count", "first")
        (trees,) = self._trees(level).numbers.read(block, "tree")
        table = pa.table({"tree": trees, "count": counts, "first": firsts})
        return [table.filter(trees != NOBODY)]

    def _write_merged(self, level: int, task: tuple[int, tuple[Lines, Lines]]) -> _Written:
        block, (edge_lines, member_lines) = task
        edges = Edges(*map(np.asarray, pa.concat_tables(edge_lines()).columns)).summed()
        self._edges(level).put(block, edges._asdict())
        trees, counts, firsts = map(np.asarray, pa.concat_tables(member_lines()).columns)
        by_size = np.lexsort((firsts, -counts))
        numbers, largest = np.unique(trees[by_size], return_index=True)
        self._nodes(level).write(
            block,
            count=np.bincount(trees - numbers[0], counts).astype(np.int64),
            first=firsts[by_size[largest]],
            volume=np.bincount(edges.sources - numbers[0], edges.weights, len(numbers)),
        )
        return _Written(len(edges.weights), float(edges.weights.sum(dtype=np.float64)))

    def _read_pruned(self, level: int, most_edges: int, block: int) -> Supernodes:
        edges = Edges(**self._edges(level).get(block)).pruned(most_edges)
        return Supernodes(edges, *self._nodes(level).read(block, "count", "first"))
