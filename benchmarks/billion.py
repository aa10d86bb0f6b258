"""Hand out the factor's tasks for plans of a million and of a billion graphs, and compute nothing.

The lists of shards and strips, the tasks and the code that makes them are real. A stand-in gives
each task's result, and pickles some of the tasks. What the driver holds for each graph is left out.
"""

import pickle
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np

from graphgram.config import Config
from graphgram.context import Context, Factor
from graphgram.kernels.registry import expand
from graphgram.learn.weights.combined_kernel import CombinedKernel
from graphgram.model.features import StoredFeatures
from graphgram.modes.factor import write_strips
from graphgram.readers.settings import SourceSettings
from graphgram.stages.cluster.embedding import Placed
from graphgram.stages.cluster.table import write_clusters
from graphgram.store.chunks import ArraySpec
from graphgram.store.factor import FACTOR, StoredFactor
from graphgram.store.objects import Objects
from graphgram.store.records import Approximation, Shard, StoredFile
from graphgram.support.arrays import spans
from graphgram.support.executors import Executor, never
from graphgram.support.hashing import digest_bytes
from harness import Targets, fresh_processes, peak_megabytes

SHARD_SIZE = SourceSettings().shard_size
TILE = 1024
RANK = 1024
SAMPLED = 16_384
PICKLED_ONE_IN = 16
MOST_GROWTH = 2


class StandIn(Executor):
    """Notes the largest task of each kind, and answers every task with `result`."""

    def __init__(self) -> None:
        self.largest = Counter[str]()
        self.kind = ""
        self.result: Callable[[Any], Any] = lambda item: 0

    def expect(self, kind: str, result: Callable[[Any], Any]) -> "StandIn":
        self.kind, self.result = kind, result
        return self

    def in_order(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        for number, item in enumerate(items):
            if number % PICKLED_ONE_IN == 0:
                size = len(pickle.dumps((function, item)))
                self.largest[self.kind] = max(self.largest[self.kind], size)
            yield self.result(item)

    def map(
        self, function: Callable[[Any], Any], items: Iterable[Any], on_gpu: Any = never
    ) -> Iterator[tuple[int, Any]]:
        return enumerate(self.in_order(function, items))


def key(kind: str, number: int) -> str:
    return digest_bytes(f"{kind} {number}".encode())


def shard(number: int, graphs: int) -> Shard:
    return Shard(
        path=f"graphs/part-{number:08}.parquet",
        crc32c=number,
        graphs=graphs,
        content=key("content", number),
        ids=key("ids", number),
    )


def plan(folder: Path, graphs: int) -> tuple[StoredFeatures, Factor]:
    """Return the features and the factor of a store that is never read."""
    objects = Objects(folder)
    shards = [shard(n, rows.stop - rows.start) for n, rows in enumerate(spans(graphs, SHARD_SIZE))]
    blocks = tuple(key("strip", n) for n, _ in enumerate(spans(graphs, TILE)))
    (named,) = expand([{"kind": "wl", "iterations": 2}])
    kernel = CombinedKernel.of([named], dict.fromkeys(named.names, 1.0))
    spec = ArraySpec(FACTOR, key("factor", 0), (graphs, RANK), (TILE, RANK), ("id", "component"))
    approximation = Approximation(
        key=spec.key,
        landmarks=shard(0, RANK),
        projection=StoredFile(path="model/projection.npz", crc32c=0),
        rank=RANK,
        negative=0,
    )
    factor = Factor(StoredFactor(objects, spec, blocks), approximation)
    return StoredFeatures(objects, shards, TILE, kernel), factor


def hand_out(folder: Path, graphs: int) -> tuple[Counter[str], float]:
    """Return the most bytes of each kind of task, and this process's peak in megabytes."""
    features, factor = plan(folder, graphs)
    workers = StandIn()
    context = Context(Config.model_construct(), features.objects, workers)

    workers.expect("writing strips", lambda task: len(task.numbers))
    write_strips(context, features, factor, list(range(len(factor.rows.blocks))))
    factor.rows.total(partial(np.sum, axis=0), workers.expect("a pass", lambda task: 0))
    sample = np.random.default_rng(0).integers(graphs, size=SAMPLED)
    factor.rows.rows_at(sample, workers.expect("a sample", lambda task: task[1][:, None]))
    workers.expect("writing clusters", lambda task: None)
    zeros = np.broadcast_to(np.int32(0), graphs)
    placed = Placed(0, zeros, np.broadcast_to(False, graphs), [])
    combined = SimpleNamespace(dataset=SimpleNamespace(graphs=graphs), features=features)
    write_clusters(context, combined, placed, shard(0, 20), np.arange(20))
    return workers.largest, peak_megabytes()


def measure(graphs: int) -> tuple[Counter[str], float]:
    with fresh_processes(1) as pool, TemporaryDirectory() as folder:
        return pool.submit(hand_out, Path(folder), graphs).result()


def main() -> bool:
    (small, small_peak), (large, large_peak) = measure(10**6), measure(10**9)
    targets = Targets()
    for kind in small:
        what = f"A task of {kind}: {small[kind]:,} bytes, then {large[kind]:,}, a growth of"
        targets.at_most(what, large[kind] / small[kind], MOST_GROWTH)
    what = f"The driver: {small_peak:,.0f} MB, then {large_peak:,.0f}, a growth of"
    targets.at_most(what, large_peak / small_peak, MOST_GROWTH, reached=9)
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
