"""The gram stage beside bare `compare` calls on the same tiles, and its workers' idle time on DD. Fails on a miss."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations_with_replacement
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from threadpoolctl import threadpool_limits

import graphgram
from graphgram.config import load_config
from graphgram.kernels.mmd.kernel import MMD
from graphgram.stages.run import start
from graphgram.stages.sequence import encode, gram, ingest, train
from graphgram.store.objects import Objects
from graphgram.store.shards import write_graphs
from graphgram.support.arrays import spans
from harness import Targets, dataset
from synthetic import random_graphs

GRAPHS, TILE = 14_336, 1024


def bare(source: Path, share: int, shares: int) -> float:
    """Seconds for one process's share of the tiles, from features in memory, with nothing written."""
    graphs = graphgram.read_graphs(source)
    kernel = MMD().fit([graphs])
    strips = [kernel.encode(graphs[rows]) for rows in spans(len(graphs), TILE)]
    tiles = sorted(combinations_with_replacement(strips, 2), key=lambda tile: tile[0] is tile[1])
    kernel.compare(strips[0][:8], strips[1][:8])
    with threadpool_limits(1):
        started = time.perf_counter()
        for rows, columns in tiles[share::shares]:
            kernel.compare(rows, columns)
        return time.perf_counter() - started


def in_processes(source: Path, count: int) -> float:
    with ProcessPoolExecutor(count, get_context("spawn")) as pool:
        return max(pool.map(bare, [source] * count, range(count), [count] * count))


def stage(source: Path, workers: int, **settings: Any) -> tuple[float, list[float]]:
    """Its seconds, and those for which each worker was busy."""
    from distributed import Scheduler
    from distributed.diagnostics.task_stream import TaskStreamPlugin

    settings |= {"kernels": ["mmd"], "compute.workers": workers, "compute.device": "cpu"}
    with (
        TemporaryDirectory() as store,
        start(load_config([str(source)], store, overrides=settings)) as run,
    ):
        for earlier in (ingest, train, encode):
            run.perform(earlier)
        (scheduler,) = (
            one for one in Scheduler._instances if one.workers
        )  # It lives in the driver's process.
        scheduler.add_plugin(stream := TaskStreamPlugin(scheduler))
        run.perform(gram)
        busy = dict.fromkeys(scheduler.workers, 0.0)
        for task in stream.buffer:
            busy[task["worker"]] += sum(
                s["stop"] - s["start"] for s in task["startstops"] if s["action"] == "compute"
            )
        return run.record.seconds["gram"], list(busy.values())


def main(folder: Path) -> bool:
    targets, source = Targets(), folder / "graphs.parquet"
    write_graphs(Objects(folder), source.name, random_graphs(GRAPHS, features=3, nodes=(15, 35)))
    bare(source, 0, 1000)  # Compiles the kernel.
    for count, rounds, target in ((1, 1, 0.85), (2, 3, 0.9)):
        turns = [
            (in_processes(source, count), stage(source, count, **{"gram.tile": TILE})[0])
            for _ in range(rounds)
        ]
        alone, staged = map(median, zip(*turns, strict=True))
        what = f"{count} worker{'s' * (count > 1)}: {staged:.1f} s against {alone:.1f} s for bare processes"
        targets.at_least(what, alone / staged, target, ".0%")
    seconds, busy = stage(dataset("tu/DD.zip"), 2)
    targets.at_most(
        f"DD in {seconds:.1f} s: the idler worker's idle share", 1 - min(busy) / seconds, 0.1, ".1%"
    )
    return targets.missed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
