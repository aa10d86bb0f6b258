"""Storing each graph's point, as its placement arrives."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.context import Context, Ingested
from graphgram.learn.clustering.clusters import Placement
from graphgram.store import results
from graphgram.store.partitioned import PartedTable, part_spans, plan_parts, unchanged_parts
from graphgram.store.records import Part
from graphgram.support.arrays import Array, Ints, as_strings, regrouped


class Placed(NamedTuple):
    """The clusters of the graphs from `start` on, and the embedding of all the graphs."""

    start: int
    clusters: Ints  # These are numbered as the model numbers them.
    outliers: Array
    embedding: list[Part]


def write_embedding(
    context: Context,
    graphs: Ingested,
    placements: Iterable[Placement],
    earlier: Sequence[Part] = (),
) -> Placed:
    """Store the points after those in the `earlier` parts, of which only the last may change.

    They go straight to the files, since there may be a thousand columns of them.
    """
    objects, size = context.objects, graphs.dataset.graphs
    start = sum(part.graphs for part in earlier)
    clusters, outliers = np.empty(size - start, np.int32), np.empty(size - start, bool)

    def new_points() -> Iterator[pa.Table]:
        done = 0
        for placement in placements:
            rows = slice(done, done + len(placement.clusters))
            clusters[rows], outliers[rows], done = placement.clusters, placement.outliers, rows.stop
            yield results.points_table(placement.points)

    planned = plan_parts(objects, results.EMBEDDING, part_spans(size))
    parts = unchanged_parts(earlier, planned)
    changed = planned[len(parts) :]
    moved = PartedTable(objects.committed, earlier[len(parts) :]).stream(["embedding"])
    runs = regrouped(chain(moved, new_points()), planned[0].graphs)
    for plan, points in zip(changed, runs, strict=True):
        ids = graphs.shards.read_ids(objects, plan.rows)
        parts.append(plan.write(objects, _with_ids(ids, points)))
    return Placed(start, clusters, outliers, parts)


def _with_ids(ids: pa.Array, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    start = 0
    for table in tables:
        yield table.add_column(0, "id", as_strings(ids[start : start + len(table)]))
        start += len(table)
