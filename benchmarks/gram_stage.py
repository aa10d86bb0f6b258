"""Time the gram stage beside bare `compare` calls on the same tiles. Fails if a target is missed.

It also measures how long the workers stand idle on DD, whose graphs differ much in size.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

import graphgram
from graphgram.kernels.mmd.kernel import MMD
from graphgram.store.objects import Objects
from graphgram.store.shards import write_graphs
from graphgram.support.arrays import spans
from harness import Targets, dataset, fresh_processes
from one_stage import run_through_gram
from synthetic import random_graphs

GRAPHS = 14_336
TILE = 1024


def time_bare_tiles(source: Path, share: int, shares: int) -> float:
    """Return the seconds for one share of the tiles, with features in memory and no writing."""
    graphs = graphgram.read_graphs(source)
    kernel = MMD().fit([graphs])
    strips = [kernel.encode(graphs[rows]) for rows in spans(len(graphs), TILE)]
    # The cheaper tiles on the diagonal come last, so that they are dealt out evenly.
    tiles = sorted(combinations_with_replacement(strips, 2), key=lambda tile: tile[0] is tile[1])
    kernel.compare(strips[0][:8], strips[1][:8])  # Loads the compiled code.
    with threadpool_limits(1):
        started = time.perf_counter()
        for rows, columns in tiles[share::shares]:
            kernel.compare(rows, columns)
        return time.perf_counter() - started


def time_bare_processes(source: Path, count: int) -> float:
    """Return the seconds that the slowest of `count` processes takes for its share."""
    with fresh_processes(count) as pool:
        return max(pool.map(partial(time_bare_tiles, source, shares=count), range(count)))


def time_stage(source: Path, workers: int, tile: int | str = "auto") -> tuple[float, list[float]]:
    """Return the gram stage's seconds, and those for which each worker was busy."""
    from distributed import Scheduler
    from distributed.diagnostics.task_stream import TaskStreamPlugin

    settings = {
        "kernels": ["mmd"],
        "gram.tile": tile,
        "compute.workers": workers,
        "compute.device": "cpu",
    }
    busy: dict[str, float] = {}

    @contextmanager
    def timing_tasks() -> Iterator[None]:
        # The scheduler lives in the driver's process.
        (scheduler,) = (instance for instance in Scheduler._instances if instance.workers)
        stream = TaskStreamPlugin(scheduler)
        scheduler.add_plugin(stream)
        yield
        busy.update(dict.fromkeys(scheduler.workers, 0.0))
        for task in stream.buffer:
            for period in task["startstops"]:
                if period["action"] == "compute":
                    busy[task["worker"]] += period["stop"] - period["start"]

    last_run = run_through_gram(source, settings, timing_tasks)
    return last_run["seconds"]["gram"], list(busy.values())


def compare(source: Path, workers: int, rounds: int, least_share: float, targets: Targets) -> None:
    bare_seconds = []
    stage_seconds = []
    for _ in range(rounds):
        bare_seconds.append(time_bare_processes(source, workers))
        seconds, _ = time_stage(source, workers, TILE)
        stage_seconds.append(seconds)
    bare = median(bare_seconds)
    staged = median(stage_seconds)
    who = "1 worker" if workers == 1 else f"{workers} workers"
    what = f"{who}: {staged:.1f} s against {bare:.1f} s for bare processes"
    targets.at_least(what, bare / staged, least_share, ".0%")


def main(folder: Path) -> bool:
    source = folder / "graphs.parquet"
    write_graphs(Objects(folder), source.name, random_graphs(GRAPHS, features=3, nodes=(15, 35)))
    time_bare_tiles(source, share=0, shares=1000)  # Compiles the kernel.

    targets = Targets()
    compare(source, workers=1, rounds=1, least_share=0.85, targets=targets)
    compare(source, workers=2, rounds=3, least_share=0.9, targets=targets)
    seconds, busy = time_stage(dataset("tu/DD.zip"), workers=2)
    idle_share = 1 - min(busy) / seconds
    targets.at_most(f"DD in {seconds:.1f} s: the idler worker's idle share", idle_share, 0.1, ".1%")
    return targets.failed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
