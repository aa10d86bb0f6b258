"""From the clusters of supernodes to those of the graphs, and the model that holds them.

The borders of supernodes are rough, so each graph then goes where its nearest neighbours are.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from graphgram.context import Context
from graphgram.learn.clustering.choosing import Division
from graphgram.learn.clustering.neighbor_clusters import NeighborClusters, most_favoured
from graphgram.learn.clustering.neighbor_graph import VOTERS, as_points
from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.model import parts
from graphgram.modes.low_rank.coarsening import Coarsening
from graphgram.store.interim import Blocks
from graphgram.store.objects import Objects
from graphgram.store.partitioned import part_spans
from graphgram.store.records import Part
from graphgram.store.results import points_table
from graphgram.store.shuffle import Lines, shuffle
from graphgram.support.arrays import Ints

_VOTES = 2


@dataclass(frozen=True)
class Voting:
    """What the tasks share."""

    coarsening: Coarsening
    levels: int
    probes: int

    def run(self, context: Context, division: Division, graphs: int) -> tuple[list[Part], int]:
        """Write the model. Return its parts, and the number of its clusters."""
        executor, files = context.executor, self.coarsening.files
        regions = self.coarsening.final.regions
        # A spare last row serves the outliers, whose supernode is NOBODY.
        clusters = np.append(division.clusters, NOBODY).astype(np.int32)
        points = np.pad(division.points, ((0, 1), (0, 0))).astype(np.float32)
        files.put("division", {"clusters": clusters, "points": points})
        for step in range(_VOTES + 2):
            Blocks.create(self._after(step).files, self.coarsening.voters.starts)
        executor.gather(self._start, regions)
        for step in range(1, _VOTES + 1):
            executor.gather(partial(self._vote, step), regions)

        sizes = np.zeros(max(1, clusters.max() + 1), np.int64)
        for _, (found, counts) in executor.map(self._follow_originals, regions):
            sizes[found] += counts
        numbers = np.argsort(np.argsort(-sizes, kind="stable"))
        files.put("numbers", {"numbers": np.append(numbers, 0).astype(np.int32)})

        ranges = part_spans(graphs)
        lines = (partial(self._placements, region) for region in regions)
        by_part = shuffle(executor, files.below("placements"), lines, "position", ranges)
        write = partial(self._write_part, context.objects)
        return executor.gather(write, enumerate(by_part)), max(1, int((sizes > 0).sum()))

    def _after(self, step: int) -> Blocks:
        """Each graph's `cluster` after some steps, by slot."""
        return Blocks(self.coarsening.files.below("votes", step))

    def _slots_of(self, region: int) -> Ints:
        return np.arange(*self.coarsening.voters.starts[region : region + 2])

    def _start(self, region: int) -> None:
        nodes = self._slots_of(region)
        for level in range(self.levels):
            nodes = self.coarsening.lift(nodes, level)
        clusters = self.coarsening.files.get("division", "clusters")["clusters"]
        self._after(0).write(region, cluster=clusters[nodes], supernode=nodes)

    def _ballots(self, region: int) -> list[np.ndarray]:
        """Return each graph's voters and their weights. It counts as its own nearest neighbour."""
        targets, weights = self.coarsening.voters.read(region, "targets", "weights")
        own = self._slots_of(region)[:, None]
        voters = np.hstack([own, np.where(weights > 0, targets, own)])
        return [voters, np.hstack([weights[:, :1], weights])]

    def _vote(self, step: int, region: int) -> None:
        voters, weights = self._ballots(region)
        (votes,) = self._after(step - 1).at(voters, "cluster")
        self._after(step).write(region, cluster=most_favoured(votes, weights))

    def _follow_originals(self, region: int) -> tuple[Ints, Ints]:
        """Give copies one cluster. Return the region's clusters, and how many graphs each has."""
        (originals,) = self.coarsening.voters.read(region, "original")
        # A graph that lists only some of its copies may not know of the earliest.
        (originals,) = self.coarsening.voters.at(originals, "original")
        (clusters,) = self._after(_VOTES).at(originals, "cluster")
        self._after(_VOTES + 1).write(region, cluster=clusters, original=originals)
        return np.unique(clusters[clusters != NOBODY], return_counts=True)

    def _placements(self, region: int) -> list[pa.Table]:
        files = self.coarsening.files
        fields = ("position", "diagonal", "has_copy")
        positions, diagonal, has_copy = self.coarsening.voters.read(region, *fields)
        clusters, originals = self._after(_VOTES + 1).read(region, "cluster", "original")
        voters, weights = self._ballots(region)
        voters[has_copy] = originals[has_copy, None]  # So copies get one point, too.
        weights[has_copy] = 1
        (supernodes,) = self._after(0).at(voters, "supernode")
        centres = files.get("division", "points")["points"]
        points = as_points(np.einsum("gv,gvc->gc", weights, centres[supernodes]))
        columns = {
            "position": positions,
            "cluster": files.get("numbers")["numbers"][clusters],
            "outlier": clusters == NOBODY,
            "diagonal": diagonal,
            "point": points_table(points)["embedding"],
        }
        return [pa.table(columns)]

    def _write_part(self, objects: Objects, task: tuple[int, Lines]) -> Part:
        number, lines = task
        table = pa.concat_tables(lines()).sort_by("position")
        points = table["point"].combine_chunks().flatten().to_numpy()
        model = NeighborClusters(
            embedding=points.reshape(len(table), -1),
            clusters=table["cluster"].to_numpy(),
            outliers=table["outlier"].to_numpy(),
            diagonal=table["diagonal"].to_numpy(),
            order=np.arange(len(table), dtype=np.int32),
            voters=min(VOTERS, self.coarsening.links),
            least_similarity=self.coarsening.least_similarity,
            probes=self.probes,
        )
        return parts.write_model_part(objects, number, model)
