"""Picking a diverse subset of a store, in passes that each find the graphs still worth a look."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.learn.neighbors.nearest import TIED
from graphgram.learn.picking import closeness_to, pick_from
from graphgram.learn.weights.combined_kernel import Encoded
from graphgram.model.features import StoredFeatures, stored_features
from graphgram.report.lookup import positions_of
from graphgram.serving.structures import with_smiles
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.shards import read_ids_at
from graphgram.store.tables import read_parts
from graphgram.support.arrays import Floats, Ints, as_strings, spans, spread_sample
from graphgram.support.executors import Executor, Threads
from graphgram.support.machine import usable_cores
from graphgram.support.progress import track

POOL_BYTES = 48 << 20
_SAMPLED = 2048
_GRAPHS_PER_TASK = 8192
_PICKS_AT_ONCE = 256


def pick(
    objects: Objects, manifest: CompleteManifest, count: int, unlike: Iterable[Graphs] = ()
) -> pa.Table:
    """Return `count` picks in order. The graphs `unlike` count as picks that came before them."""
    dataset = manifest.dataset
    if not 1 <= count <= dataset.graphs:
        raise InputError(
            f"{objects.root} has {dataset.graphs:,} graphs, so {count:,} cannot be picked. Ask for "
            f"1 to {dataset.graphs:,}."
        )
    features = stored_features(objects, manifest)
    with (
        TemporaryDirectory(prefix="graphgram-pick-") as folder,
        closing(Threads(usable_cores())) as threads,
    ):
        picker = _Picker(features, threads)
        for number, graphs in enumerate(unlike):
            picker.count_as_picks(
                _on_disk(features.kernel.encode_new(graphs), Path(folder, str(number)))
            )
        runs = []
        if not picker.has_picks:  # The start is the most typical graph of the largest cluster.
            first = next(read_parts(objects, manifest.clustering.representatives))["id"][0]
            runs.append(picker.start_with(positions_of(objects, manifest, [first.as_py()])))
        runs += picker.pick(count - len(runs))

    positions, closeness = map(np.concatenate, zip(*runs, strict=True))
    columns = {
        "id": as_strings(read_ids_at(objects, dataset.shards, positions)),
        "rank": np.arange(1, count + 1, dtype=np.int32),
        "similarity": pa.array(closeness, pa.float32(), from_pandas=True),
    }
    return with_smiles(objects, dataset, pa.table(columns), positions)


class _Picker:
    """Holds the picks' features, and for every graph a lower bound on its closeness to them."""

    def __init__(self, features: StoredFeatures, threads: Executor) -> None:
        self._features, self._threads = features, threads
        self._picks: list[Encoded] = []
        self._closeness = np.full(features.size, -np.inf, np.float32)
        self._seen = np.zeros(features.size, np.int32)  # How many of `_picks` that bound covers.
        self._sampled = spread_sample(slice(0, features.size), _SAMPLED, seed=0)
        self._sample = features.at(self._sampled)
        self._pool_size = max(1, POOL_BYTES // self._sample.bytes_per_graph)

    @property
    def has_picks(self) -> bool:
        return bool(self._picks)

    def count_as_picks(self, graphs: Encoded) -> None:
        self._picks += graphs.in_strips(_PICKS_AT_ONCE)

    def start_with(self, positions: Ints) -> tuple[Ints, Floats]:
        self.count_as_picks(self._features.at(positions))
        self._closeness[positions] = np.inf
        return positions, np.full(len(positions), np.nan, np.float32)

    def pick(self, count: int) -> Iterator[tuple[Ints, Floats]]:
        with track("pick: graphs", count) as advance:
            while count:
                positions, pool = self._gather_pool()
                closeness = self._closeness[positions]
                self._closeness[positions] = np.inf
                limit = float(self._closeness.min())  # No graph outside the pool is less close.
                chosen = []
                for rows, values in pick_from(self._features.kernel, pool, closeness, limit, count):
                    chosen.append(rows)
                    count -= len(rows)
                    advance(len(rows))
                    yield positions[rows], values
                self._closeness[positions] = closeness
                if chosen:
                    self.count_as_picks(pool.take(np.concatenate(chosen)))

    def _gather_pool(self) -> tuple[Ints, Encoded]:
        """Return the graphs that are least close to the picks, with their bounds made exact."""
        level = self._level()
        positions, parts = np.empty(0, np.int64), []
        tasks = list(spans(self._features.size, _GRAPHS_PER_TASK))
        for batch in spans(len(tasks), 2 * usable_cores()):
            for found, graphs in self._threads.gather(partial(self._below, level), tasks[batch]):
                positions = np.concatenate([positions, found])
                parts += [graphs] if graphs else []
            if len(positions) > 2 * self._pool_size:  # Many graphs are equally close.
                least = np.argsort(self._closeness[positions], kind="stable")[: self._pool_size]
                least.sort()
                positions, parts = positions[least], [Encoded.joined(parts).take(least)]
        return positions, Encoded.joined(parts)

    def _level(self) -> float:
        """Return the closeness that about a pool's worth of the graphs stay within."""
        self._raise(self._sampled, self._sample, np.inf)
        closeness = np.sort(self._closeness[self._sampled])
        rank = ceil(len(closeness) * self._pool_size / self._features.size)
        return float(closeness[rank]) + TIED if rank < len(closeness) else np.inf

    def _below(self, level: float, span: slice) -> tuple[Ints, Encoded | None]:
        positions = span.start + np.flatnonzero(self._closeness[span] < level)
        if not len(positions):
            return positions, None
        graphs = self._features.at(positions)
        self._raise(positions, graphs, level)
        rows = np.flatnonzero(self._closeness[positions] < level)
        return positions[rows], graphs.take(rows) if len(rows) else None

    def _raise(self, positions: Ints, graphs: Encoded, level: float) -> None:
        """Compare each graph with the picks that it has not met, until it reaches the level."""
        for number in range(self._seen[positions].min(), len(self._picks)):
            is_due = (self._closeness[positions] < level) & (self._seen[positions] <= number)
            if is_due.any():
                due, some = positions[is_due], graphs.take(np.flatnonzero(is_due))
                found = closeness_to(self._features.kernel, some, self._picks[number])
                self._closeness[due] = np.maximum(self._closeness[due], found)
                self._seen[due] = number + 1


def _on_disk(graphs: Encoded, stem: Path) -> Encoded:
    """Move features to files that are mapped into memory, since there may be very many."""
    tables = []
    for term, table in enumerate(graphs.features):
        path = f"{stem}-{term}.arrow"
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table)
        tables.append(pa.ipc.open_file(pa.memory_map(path)).read_all())
    return Encoded(tables, graphs.diagonals)
