"""From the clusters of supernodes to the model, which has the cluster and point of each graph."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from graphgram.context import Context
from graphgram.learn.clustering.neighbor_clusters import NeighborClusters
from graphgram.learn.clustering.neighbor_graph import VOTERS, as_points
from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.model import parts
from graphgram.modes.low_rank.coarsening import Coarsening
from graphgram.modes.low_rank.slots import positions_of
from graphgram.store.interim import Blocks
from graphgram.store.objects import Objects
from graphgram.store.partitioned import part_spans
from graphgram.store.records import Part
from graphgram.store.results import points_table
from graphgram.store.shuffle import Lines, shuffle
from graphgram.support.arrays import Floats, Ints


@dataclass(frozen=True)
class Lifting:
    """What the tasks share."""

    coarsening: Coarsening
    levels: int
    probes: int

    def write_model(self, context: Context, clusters: Ints, points: Floats) -> list[Part]:
        """Write the model, given each supernode's cluster and point."""
        executor, files, final = context.executor, self.coarsening.files, self.coarsening.final
        # A spare last row serves the outliers, whose supernode is NOBODY.
        clusters = np.append(clusters, 0).astype(np.int32)
        points = np.pad(points, ((0, 1), (0, 0))).astype(np.float32)
        files.put("division", {"clusters": clusters, "points": points})
        starts = final.slots.starts.region_slots
        Blocks.create(self._supernodes.files, starts)
        executor.gather(self._find_supernodes, final.regions)

        lines = (partial(self._placements, region) for region in final.regions)
        ranges = part_spans(int(starts[-1]))
        by_part = shuffle(executor, files.below("placements"), lines, "position", ranges)
        return executor.gather(partial(self._write_part, context.objects), enumerate(by_part))

    @property
    def _supernodes(self) -> Blocks:
        """Each graph's `supernode` at the last level, by slot."""
        return Blocks(self.coarsening.files.below("supernodes"))

    def _find_supernodes(self, region: int) -> None:
        nodes: Ints = np.arange(*self._supernodes.starts[region : region + 2])
        for level in range(self.levels):
            nodes = self.coarsening.lift(nodes, level)
        self._supernodes.write(region, supernode=nodes)

    def _placements(self, region: int) -> list[pa.Table]:
        """A graph's point is the weighted mean of those of its neighbours' supernodes."""
        clusters, centres = self.coarsening.files.get("division").values()
        addresses, diagonal = self.coarsening.final.settled_arrays(region, "addresses", "diagonal")
        targets, weights = (links[:, :VOTERS] for links in self.coarsening.weighted_links(region))
        (own,) = self._supernodes.read(region, "supernode")
        (nearby,) = self._supernodes.at(np.maximum(targets, 0), "supernode")
        points = as_points(np.einsum("gv,gvc->gc", weights, centres[nearby]))
        columns = {
            "position": positions_of(addresses),
            "cluster": clusters[own],
            "outlier": own == NOBODY,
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
