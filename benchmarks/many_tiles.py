"""Watch the driver's memory and the scheduler's load in gram stages of 5,050 and 500,500 tiles.

Fails if they grow.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
from graphgram.stages.run import start
from graphgram.stages.sequence import encode, gram, ingest, train

from graphgram.config import load_config
from harness import Targets, fresh_processes, write_zinc

TILE = 2
MOST_GROWTH = 1.2
SETTINGS = {"kernels": ["vertex"], "gram.tile": TILE, "gram.mode": "exact", "compute.workers": 2}


class Load(NamedTuple):
    tiles: int
    seconds: float
    megabytes: list[float]  # The driver's, as time went by.
    most_tasks: int  # The most that the scheduler held at once.


def watch_gram_stage(strips: int) -> Load:
    from distributed import Scheduler

    with TemporaryDirectory() as folder:
        source = write_zinc(Path(folder), strips * TILE)
        with start(load_config([str(source)], f"{folder}/store", overrides=SETTINGS)) as run:
            for earlier in (ingest, train, encode):
                run.perform(earlier)
            (scheduler,) = Scheduler._instances  # It lives in the driver's process.
            megabytes = []
            most_tasks = 0
            with ThreadPoolExecutor(1) as thread:
                stage = thread.submit(run.perform, gram)
                while not stage.done():
                    megabytes.append(psutil.Process().memory_info().rss / 1e6)
                    most_tasks = max(most_tasks, len(scheduler.tasks))
                    time.sleep(0.2)
                stage.result()
            seconds = run.record.seconds["gram"]
            return Load(run.record.tiles_computed, seconds, megabytes, most_tasks)


def measure(strips: int) -> Load:
    """Watch a gram stage in a process of its own, and print what was seen."""
    with fresh_processes(1) as pool:
        load = pool.submit(watch_gram_stage, strips).result()
    quarter_ends = [len(load.megabytes) * quarter // 4 - 1 for quarter in range(1, 5)]
    quarters = ", ".join(f"{load.megabytes[end]:.0f}" for end in quarter_ends)
    print(
        f"{load.tiles:,} tiles in {load.seconds:.0f} s: {quarters} MB after each quarter; "
        f"at most {load.most_tasks} tasks"
    )
    return load


def main() -> bool:
    small = measure(strips=100)
    large = measure(strips=1000)
    memory_growth = max(large.megabytes) / max(small.megabytes)
    task_growth = large.most_tasks / small.most_tasks
    targets = Targets()
    targets.at_most("Growth of the driver's memory", memory_growth, MOST_GROWTH)
    targets.at_most("Growth of the scheduler's tasks", task_growth, MOST_GROWTH)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
