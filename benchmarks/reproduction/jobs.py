"""Jobs that run one to a core, and whose results are kept."""

import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import Any, NamedTuple

import graphgram
from graphgram.support.hashing import digest
from graphgram.support.machine import usable_cores
from harness import fresh_processes, read_tu

Row = dict[str, Any]  # One method's scores, under one setting.


class Job(NamedTuple):
    function: Callable[..., Iterable[Row]]  # It takes the graphs, then the settings.
    dataset: str
    settings: dict[str, Any]

    def result_file(self, folder: Path) -> Path:
        return folder / f"{self.dataset}-{self.function.__name__}-{digest(self.settings)[:8]}.json"


def run_jobs(jobs: Sequence[Job], folder: Path) -> list[Row]:
    """Run the jobs that have no result in `folder` yet, and return the rows of them all."""
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    unfinished = [job for job in jobs if not job.result_file(folder).exists()]
    with fresh_processes(usable_cores()) as pool:
        futures = [pool.submit(_run, job, job.result_file(folder)) for job in unfinished]
        try:
            for done, future in enumerate(as_completed(futures), 1):
                print(f"{done} of {len(futures)}: {future.result()}", file=sys.stderr, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    return [row for job in jobs for row in json.loads(job.result_file(folder).read_text())]


def _run(job: Job, file: Path) -> str:
    """Write a job's rows to `file`, whole or not at all, and return a line of progress."""
    started = time.perf_counter()
    # The grids hold poor kernels, which draw warnings.
    with warnings.catch_warnings(action="ignore", category=graphgram.GraphgramWarning):
        graphs = read_tu(job.dataset)
        rows = [{"dataset": job.dataset, **row} for row in job.function(graphs, **job.settings)]
    partial_file = file.with_suffix(".part")
    partial_file.write_text(json.dumps(rows, indent=1))
    partial_file.replace(file)
    return f"{file.stem}, {time.perf_counter() - started:.0f} s"
