"""The driver's memory and the scheduler's load through gram stages of 5,050 and 500,500 tiles. Fails if they grow."""

import gzip
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from graphgram.config import load_config
from graphgram.stages.run import start
from graphgram.stages.sequence import encode, gram, ingest, train
from harness import Targets, dataset

TILE, MOST_GROWTH = 2, 1.2


def gram_stage(strips: int) -> tuple[int, float, list[float], int]:
    """The tiles computed, the seconds, the driver's MB as time went by, and the most tasks that the scheduler held."""
    with (
        TemporaryDirectory() as folder,
        gzip.open(dataset("smiles/zinc250k.smi.gz"), "rt") as lines,
    ):
        (source := Path(folder, "zinc.smi")).write_text("".join(islice(lines, strips * TILE)))
        settings = {
            "kernels": ["vertex"],
            "gram.tile": TILE,
            "gram.mode": "exact",
            "compute.workers": 2,
        }
        with start(load_config([str(source)], f"{folder}/store", overrides=settings)) as run:
            for stage in (ingest, train, encode):
                run.perform(stage)
            from distributed import Scheduler

            (scheduler,), megabytes, tasks = (
                Scheduler._instances,
                [],
                0,
            )  # It lives in the driver's process.
            with ThreadPoolExecutor(1) as thread:
                stage = thread.submit(run.perform, gram)
                while not stage.done():
                    megabytes.append(psutil.Process().memory_info().rss / 1e6)
                    tasks = max(tasks, len(scheduler.tasks))
                    time.sleep(0.2)
                stage.result()
            return run.record.tiles_computed, run.record.seconds["gram"], megabytes, tasks


def main() -> bool:
    targets, peaks = Targets(), []
    for strips in (100, 1000):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            tiles, seconds, megabytes, tasks = fresh.submit(gram_stage, strips).result()
        quarters = ", ".join(f"{megabytes[len(megabytes) * n // 4 - 1]:.0f}" for n in range(1, 5))
        print(
            f"{tiles:,} tiles in {seconds:.0f} s: {quarters} MB after each quarter; at most {tasks} tasks"
        )
        peaks.append((max(megabytes), tasks))
    targets.at_most("Growth of the driver's memory", peaks[1][0] / peaks[0][0], MOST_GROWTH)
    targets.at_most("Growth of the scheduler's tasks", peaks[1][1] / peaks[0][1], MOST_GROWTH)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
