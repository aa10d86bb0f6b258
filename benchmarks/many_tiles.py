"""Watch the driver's memory and the scheduler's load in gram stages of 5,050 and 500,500 tiles.

Fails if they grow.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from harness import Targets, fresh_processes, write_zinc
from one_stage import run_through_gram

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

    megabytes: list[float] = []
    task_counts: list[int] = []
    ended = threading.Event()

    def sample() -> None:
        (scheduler,) = Scheduler._instances  # It lives in the driver's process.
        while not ended.wait(0.2):
            megabytes.append(psutil.Process().memory_info().rss / 1e6)
            task_counts.append(len(scheduler.tasks))

    @contextmanager
    def sampling() -> Iterator[None]:
        threading.Thread(target=sample, daemon=True).start()
        yield
        ended.set()

    with TemporaryDirectory() as folder:
        last_run = run_through_gram(write_zinc(Path(folder), strips * TILE), SETTINGS, sampling)
    return Load(
        last_run["tiles_computed"], last_run["seconds"]["gram"], megabytes, max(task_counts)
    )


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
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
