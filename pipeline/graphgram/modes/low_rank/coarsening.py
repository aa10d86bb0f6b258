"""Merging a large neighbour graph into supernodes, on the workers, until the driver can hold it.

Each level of the graph is stored in blocks of rows. At level 0 the nodes are the graphs, numbered
by slot, and a block is a region. A task groups the nodes within one block. The groups are the nodes
of the next level, whose blocks each cover several of the last.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphgram.learn.clustering import supernodes
from graphgram.learn.clustering.neighbor_graph import VOTERS, is_same, link_weights
from graphgram.learn.clustering.supernodes import Supernodes
from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.modes.low_rank.rounds import Round
from graphgram.modes.low_rank.slots import positions_of, slots_of
from graphgram.store.interim import Blocks, Interim
from graphgram.support.arrays import Ints, offsets_of
from graphgram.support.executors import Executor
from graphgram.support.progress import track

MOST_SUPERNODES = 1 << 16  # A block has no more, and the driver is given about as many.

_SUPERNODES_PER_CLUSTER = 16
_LEAST_SHRINKING = 0.9  # A level that keeps a larger share of the nodes is the last.


class Coarse(NamedTuple):
    supernodes: Supernodes
    levels: int  # This is how many times the nodes were merged.


@dataclass(frozen=True)
class Coarsening:
    """What the tasks share."""

    files: Interim
    final: Round  # The lists of this round of the search give the links.
    links: int
    least_similarity: float
    seed: int

    @property
    def voters(self) -> Blocks:
        """By slot: each graph's first `targets` and their `weights`, and its `original`."""
        return Blocks(self.files.below("voters"))

    def run(self, executor: Executor, most_clusters: int) -> Coarse:
        starts = self.final.slots.starts.region_slots
        Blocks.create(self.voters.files, starts)
        total_weight = sum(executor.gather(self._link, self.final.regions))
        penalty = supernodes.penalty_for(int(starts[-1]), total_weight)
        enough = max(MOST_SUPERNODES, _SUPERNODES_PER_CLUSTER * most_clusters)
        level = 0
        with track("cluster: levels of supernodes") as advance:
            while True:
                nodes = starts[-1]
                starts = self._merge_level(executor, level, starts, penalty)
                level += 1
                advance(1)
                if starts[-1] <= enough or starts[-1] > _LEAST_SHRINKING * nodes:
                    blocks = [self._read(level, block) for block in range(len(starts) - 1)]
                    return Coarse(Supernodes.joined(blocks), level)

    def lift(self, nodes: Ints, level: int) -> Ints:
        """Return the node of the next level that holds each of some nodes, or NOBODY."""
        groups, is_node = self._groups(level), nodes != NOBODY
        (own,) = groups.at(nodes[is_node], "groups")
        blocks = np.searchsorted(groups.starts, nodes[is_node], "right") - 1
        firsts = groups.files.get("firsts")["firsts"]
        lifted = np.full(nodes.shape, NOBODY, np.int32)
        lifted[is_node] = np.where(own == NOBODY, NOBODY, own + firsts[blocks])
        return lifted

    def _merge_level(self, executor: Executor, level: int, starts: Ints, penalty: float) -> Ints:
        """Write the next level, and return where each of its blocks starts."""
        groups = Blocks.create(self._groups(level).files, starts)
        counts = executor.gather(partial(self._group, level, penalty), range(len(starts) - 1))
        firsts = offsets_of(counts)
        groups.files.put("firsts", {"firsts": firsts})
        runs = list(_runs_of_blocks(counts))
        executor.gather(partial(self._contract, level, int(firsts[-1])), enumerate(runs))
        return firsts[[0, *(run.stop for run in runs)]]

    def _link(self, region: int) -> float:
        """Write a block of level 0 and its voters, and return the weight of its links."""
        searchers = self.final.settled(region)
        addresses, others = searchers.addresses, searchers.rows[:, : self.links]
        similarities = searchers.similarities[:, : self.links]
        weights, targets = link_weights(similarities, self.least_similarity), slots_of(others)
        rows, ranks = np.nonzero(weights)
        shape = (len(addresses), self.final.slots.starts.region_slots[-1])
        matrix = csr_array((weights[rows, ranks], (rows, targets[rows, ranks])), shape=shape)
        counts = np.ones(len(addresses), np.int64)
        self._write(0, region, Supernodes(matrix, counts, positions_of(addresses)))

        # A graph's original is the earliest of itself and the copies in its list.
        rows, ranks = np.nonzero(is_same(similarities, searchers.diagonal[:, None]) & (weights > 0))
        (diagonals,) = self.final.leads.at(targets[rows, ranks], "diagonal")
        are_copies = is_same(similarities[rows, ranks], diagonals)
        originals, has_copy = addresses.copy(), np.zeros(len(addresses), bool)
        np.minimum.at(originals, rows[are_copies], others[rows, ranks][are_copies])
        has_copy[rows[are_copies]] = True
        self.voters.write(
            region,
            targets=targets[:, :VOTERS],
            weights=weights[:, :VOTERS],
            original=slots_of(originals),
            has_copy=has_copy,
            position=positions_of(addresses),
            diagonal=searchers.diagonal,
        )
        return float(weights.sum(dtype=np.float64))

    def _group(self, level: int, penalty: float, block: int) -> int:
        groups = self._groups(level)
        links = self._read(level, block).links
        found = supernodes.group_within_block(links, int(groups.starts[block]), penalty, self.seed)
        groups.write(block, groups=found)
        return int(found.max(initial=NOBODY)) + 1

    def _contract(self, level: int, next_nodes: int, task: tuple[int, range]) -> None:
        number, blocks = task
        merged = []
        for block in blocks:
            nodes = self._read(level, block)
            (groups,) = self._groups(level).read(block)
            first = int(self._groups(level).files.get("firsts")["firsts"][block])
            targets = self.lift(nodes.links.indices, level)
            merged.append(nodes.merged(groups, first, targets, next_nodes))
        self._write(level + 1, number, Supernodes.joined(merged))

    def _groups(self, level: int) -> Blocks:
        """Each node's group within its block. The file `firsts` numbers them throughout."""
        return Blocks(self.files.below("groups", level))

    def _write(self, level: int, block: int, nodes: Supernodes) -> None:
        links = nodes.links
        arrays = {"data": links.data, "indices": links.indices, "indptr": links.indptr}
        rest = {"shape": links.shape, "counts": nodes.counts, "firsts": nodes.firsts}
        self.files.below("levels", level).put(block, arrays | rest)

    def _read(self, level: int, block: int) -> Supernodes:
        *links, shape, counts, firsts = self.files.below("levels", level).get(block).values()
        return Supernodes(csr_array(tuple(links), shape=tuple(shape)), counts, firsts)


def _runs_of_blocks(counts: list[int]) -> Iterator[range]:
    """Yield runs of blocks that have at most `MOST_SUPERNODES` groups, or else a single block."""
    first = groups = 0
    for block, count in enumerate(counts):
        if groups and groups + count > MOST_SUPERNODES:
            yield range(first, block)
            first, groups = block, 0
        groups += count
    yield range(first, len(counts))
