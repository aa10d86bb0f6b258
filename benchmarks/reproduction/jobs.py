"""Jobs that run one to a core, and whose results are kept."""

import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import graphgram
from graphgram.support.hashing import digest
from graphgram.support.machine import usable_cores
from harness import dataset

Row = dict[str, Any]


class Job(NamedTuple):
    function: Callable[..., Iterable[Row]]  # Takes the graphs, then the settings.
    dataset: str
    settings: dict[str, Any]

    def file(self, folder: Path) -> Path:
        return folder / f"{self.dataset}-{self.function.__name__}-{digest(self.settings)[:8]}.json"


def run_jobs(jobs: Sequence[Job], folder: Path) -> list[Row]:
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
        futures = [
            pool.submit(_run, job, job.file(folder))
            for job in jobs
            if not job.file(folder).exists()
        ]
        try:
            for done, future in enumerate(as_completed(futures), 1):
                print(f"{done} of {len(futures)}: {future.result()}", file=sys.stderr, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    return [row for job in jobs for row in json.loads(job.file(folder).read_text())]


def _run(job: Job, file: Path) -> str:
    started = time.perf_counter()
    with warnings.catch_warnings(
        action="ignore", category=graphgram.GraphgramWarning
    ):  # Grids hold poor kernels.
        graphs = graphgram.read_graphs(dataset(f"tu/{job.dataset}.zip"))
        rows = [{"dataset": job.dataset, **row} for row in job.function(graphs, **job.settings)]
    file.with_suffix(".part").write_text(json.dumps(rows, indent=1))
    file.with_suffix(".part").replace(file)
    return f"{file.stem}, {time.perf_counter() - started:.0f} s"
