"""A line for each cluster: its size and tightness, its classes, and what sets it apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.learn.evaluation.enrichment import enrichment
from graphgram.report.traits import describe_traits
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.partitioned import PartedTable
from graphgram.store.shard_index import ShardIndex
from graphgram.store.shards import as_targets
from graphgram.store.tables import read_table
from graphgram.support.arrays import Array, Floats, Ints, offsets_of

MOST_CLASS_COLUMNS = 20
SIGNIFICANT = 0.05
_MEMBERS_DESCRIBED = 100


@dataclass(frozen=True)
class Clusters:
    """A store's clusters with their members, at about 40 bytes for each."""

    objects: Objects
    manifest: CompleteManifest
    ranges: list[slice]  # The graphs that were read. Each array has an entry for each of them.
    of_graph: Ints
    similarities: Floats  # Each graph's similarity to its cluster's first representative.

    @classmethod
    def read(
        cls, objects: Objects, manifest: CompleteManifest, most_parts: int | None = None
    ) -> "Clusters":
        """Read every graph's cluster, or only those in some evenly spaced parts of the table."""
        located = list(PartedTable(objects, manifest.clustering.clusters).located())
        chosen = [located[number] for number in _evenly(len(located), most_parts or len(located))]
        lines = PartedTable(objects, [part for part, _ in chosen]).read(["cluster", "similarity"])
        return cls(objects, manifest, [rows for _, rows in chosen], *map(np.asarray, lines.columns))

    @cached_property
    def positions(self) -> Ints:
        return np.concatenate([np.arange(r.start, r.stop, dtype=np.int32) for r in self.ranges])

    def at(self, positions: Ints) -> Ints:
        """Return the clusters of some of the graphs that were read."""
        return self.of_graph[np.searchsorted(self.positions, positions)]

    def members(self, cluster: int, most: int) -> Ints:
        """Return up to `most` members, evenly spaced from the most central to the least."""
        order, offsets = self._by_cluster
        members = order[offsets[cluster] : offsets[cluster + 1]]
        return self.positions[members[_evenly(len(members), most)]]

    @cached_property
    def classes(self) -> tuple[Ints, list[str]]:
        """Each graph's class as a number, or -1, and the classes' names."""
        dataset = self.manifest.dataset
        if not dataset.classes or dataset.real_targets:
            return np.full(len(self.of_graph), -1, np.int8), []
        numbers: dict[str, int] = {}
        codes = []
        for column in self._read_classes():
            local = column.dictionary_encode()
            known = [
                numbers.setdefault(name, len(numbers)) for name in local.dictionary.to_pylist()
            ]
            codes.append(np.array([*known, -1], np.int32)[local.indices.fill_null(-1)])
        return np.concatenate(codes), list(numbers)

    @cached_property
    def targets(self) -> Floats | None:
        """Each graph's real-valued target, if the graphs have such."""
        return as_targets(self._read_classes()) if self.manifest.dataset.real_targets else None

    @cached_property
    def counts(self) -> tuple[Ints, Ints, Ints]:
        """Each pair of a cluster and a class that occurs, and its number of graphs."""
        codes, _ = self.classes
        keys = self.of_graph[codes >= 0].astype(np.int64) << 32 | codes[codes >= 0]
        pairs, counts = np.unique(keys, return_counts=True)
        return pairs >> 32, pairs % (1 << 32), counts

    def statistics(self) -> pa.Table:
        """Return the columns that need no look at the graphs, with the most notable rows first."""
        representatives = read_table(self.objects, self.manifest.clustering.representatives)
        firsts = representatives.filter(pc.field("rank") == 1)
        firsts = firsts.filter(np.isin(firsts["cluster"], self.of_graph))
        numbers, sizes = firsts["cluster"].to_numpy(), firsts["size"].to_numpy()
        members_read = np.bincount(self.of_graph)[numbers]
        columns = {
            "cluster": numbers,
            "size": sizes,
            "tightness": np.bincount(self.of_graph, self.similarities)[numbers] / members_read,
            "representative": firsts["id"],
        }
        notability: Floats = np.zeros(len(numbers))
        if len(self.classes[1]) > 1:
            more, notability = self._class_columns(numbers)
            columns |= more
        if self.targets is not None:
            columns |= self._target_columns(numbers, self.targets)
        return pa.table(columns).take(np.lexsort((-sizes, notability)))

    def with_traits(self, table: pa.Table, most: int = _MEMBERS_DESCRIBED) -> Iterator[pa.Table]:
        """Add what sets each of the table's clusters apart, judged from `most` of its members."""
        members = (self.members(cluster, most) for cluster in table["cluster"].to_pylist())
        start = 0
        for traits in describe_traits(self.objects, self.manifest.dataset, members):
            lines, start = table[start : start + len(traits)], start + len(traits)
            for place, name in enumerate(traits.column_names):
                lines = lines.add_column(4 + place, name, traits[name])
            yield lines

    def _read_classes(self) -> Iterator[pa.Array]:
        shards = ShardIndex.of(self.manifest.dataset.shards)
        for rows in self.ranges:
            yield shards.read(self.objects, rows, ["class"])["class"].combine_chunks()

    @cached_property
    def _by_cluster(self) -> tuple[Ints, Ints]:
        order = np.lexsort((-self.similarities, self.of_graph))
        return order, offsets_of(np.bincount(self.of_graph))

    def _class_columns(self, numbers: Ints) -> tuple[dict[str, Any], Floats]:
        """Return the columns, and a key that puts the enriched clusters first."""
        clusters, classes, counts = self.counts
        shares, ratios, p_values = enrichment(clusters, classes, counts)
        names, totals = self.classes[1], np.bincount(classes, counts)

        def by_cluster(values: Array, pairs: Ints, missing: Any) -> Array:
            column = np.full(self.of_graph.max() + 1, missing, values.dtype)
            column[clusters[pairs]] = values[pairs]
            return column[numbers]

        order = np.lexsort((-ratios, p_values, clusters))
        best = order[np.unique(clusters[order], return_index=True)[1]]
        best_class = by_cluster(classes, best, -1)
        has_none = best_class < 0
        columns = {
            "class": pa.array(names).take(pa.array(best_class, mask=has_none)),
            "count": by_cluster(counts, best, 0),
        }
        measures = {"share": (shares, 0), "enrichment": (ratios, 0), "p_value": (p_values, 1)}
        commonest = np.argsort(-totals, kind="stable")[:MOST_CLASS_COLUMNS]
        chosen = {"": best} | {f"_{names[n]}": np.flatnonzero(classes == n) for n in commonest}
        for suffix, pairs in chosen.items():
            for name, (values, missing) in measures.items():
                columns[name + suffix] = pa.array(by_cluster(values, pairs, missing), mask=has_none)

        # A cluster without any active is seldom the news, so the majority's clusters come later.
        p_value = by_cluster(p_values, best, 1)
        is_majority = totals[best_class] > 2 / 3 * totals.sum()
        return columns, np.where(p_value < SIGNIFICANT, is_majority + p_value, 2)

    def _target_columns(self, numbers: Ints, targets: Floats) -> dict[str, Any]:
        known = np.flatnonzero(np.isfinite(targets))
        values = targets[known[np.lexsort((targets[known], self.of_graph[known]))]]
        counts = np.bincount(self.of_graph[known], minlength=self.of_graph.max() + 1)
        starts, counts = offsets_of(counts)[numbers], counts[numbers]

        def quantile(share: float) -> pa.Array:
            between = np.interp(starts + share * (counts - 1), np.arange(len(values)), values)
            return pa.array(between, mask=counts == 0)

        spread = pc.subtract(quantile(0.75), quantile(0.25))
        return {"measured": counts, "median": quantile(0.5), "iqr": spread}


def _evenly(size: int, most: int) -> Ints:
    return np.linspace(0, size - 1, min(most, size)).round().astype(np.int64)
