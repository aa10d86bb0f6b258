"""Score the `auto` recipe on a panel of collections, beside `classic` and simple baselines.

It prints Markdown tables and each target's verdict, and fails if a target is missed. A target is
judged only if all of its sets were run.
"""

import argparse
import json
import os
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from functools import partial
from pathlib import Path
from typing import NamedTuple

import graphgram
from graphgram.support.machine import usable_cores
from harness import Targets, fresh_processes
from panel_parts import baselines, recipes, screening, sets, verdicts
from panel_parts.sets import Row, Sample

PARTS = {
    "nmi": "NMI with the true number of clusters",
    "k": "the same with k: auto",
    "screening": "BEDROC(20) of a search for analogues",
    "average": "UMKL-G against the average of its kernels",
    "added": "a constant, a noise or a duplicate kernel in the stack",
}


class Job(NamedTuple):
    """Some scores of one set."""

    name: str
    set_name: str
    score: Callable[[Sample], Row]
    depends_on_auto: bool = False


def main() -> None:
    arguments = parse_arguments()
    jobs = list(jobs_for(arguments.sets, arguments.parts))
    if arguments.without_auto:
        jobs = [job for job in jobs if not job.depends_on_auto]
    scores = run_jobs(jobs, arguments.graphs, arguments.cache, arguments.processes)
    verdicts.print_tables(scores)
    targets = Targets()
    verdicts.judge(scores, targets)
    sys.exit(int(targets.failed))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sets",
        nargs="+",
        choices=[*sets.GROUPS, *sets.ALL],
        default=sets.ALL,
        metavar="SET",
        help=f"Groups ({', '.join(sets.GROUPS)}) or sets ({', '.join(sets.ALL)}).",
    )
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=PARTS,
        default=list(PARTS),
        help="; ".join(f"{part}: {meaning}" for part, meaning in PARTS.items()),
    )
    parser.add_argument("--graphs", type=int, default=2000, help="The most graphs in a sample.")
    parser.add_argument("--processes", type=int, default=usable_cores())
    parser.add_argument(
        "--cache", type=Path, help="A folder that keeps the scores of classic and the baselines."
    )
    parser.add_argument(
        "--without-auto", action="store_true", help="Score only classic and the baselines."
    )
    return parser.parse_args()


def jobs_for(chosen: Sequence[str], parts: Sequence[str]) -> Iterator[Job]:
    names = [name for choice in chosen for name in sets.GROUPS.get(choice, [choice])]
    for name in dict.fromkeys(names):
        wanted = {"nmi"}
        if name in sets.PANEL:
            wanted |= {"average", "added"}
        if name in sets.FOR_AUTO_K:
            wanted.add("k")
        wanted &= set(parts)
        if wanted:
            yield Job("auto", name, partial(recipes.auto, parts=wanted), depends_on_auto=True)
        if wanted & {"nmi", "k"}:
            yield Job("classic", name, recipes.classic)
            yield Job("baselines", name, baselines.score)
    if "screening" in parts:
        yield Job("auto", sets.SCREENING, screening.auto, depends_on_auto=True)
        yield Job("classic", sets.SCREENING, screening.classic)
        yield Job("baselines", sets.SCREENING, screening.ecfp4)


def run_jobs(
    jobs: Sequence[Job], most_graphs: int, cache: Path | None, processes: int
) -> dict[str, Row]:
    """Run the jobs, one to a process, and return the scores by set and then by method."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    scores: dict[str, Row] = defaultdict(dict)
    with fresh_processes(processes) as pool:
        futures = {pool.submit(run_job, job, most_graphs, cache): job for job in jobs}
        try:
            for future in as_completed(futures):
                scores[futures[future].set_name] |= future.result()
        finally:
            pool.shutdown(cancel_futures=True)
    return dict(scores)


def run_job(job: Job, most_graphs: int, cache: Path | None) -> Row:
    file = None
    if cache and not job.depends_on_auto:
        file = cache / f"{job.set_name}-{most_graphs}-{job.name}.json"
        if file.exists():
            return json.loads(file.read_text())

    started = time.perf_counter()
    # Useless kernels are added on purpose, and some sets have records that give no graph.
    with warnings.catch_warnings(action="ignore", category=graphgram.GraphgramWarning):
        row = job.score(Sample.read(job.set_name, most_graphs))
    seconds = time.perf_counter() - started
    figures = ", ".join(f"{method} {value:.3g}" for method, value in row.items())
    print(f"{job.set_name} ({seconds:.0f} s): {figures}", file=sys.stderr, flush=True)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished = file.with_suffix(f".{os.getpid()}.part")
        unfinished.write_text(json.dumps(row))
        unfinished.replace(file)
    return row


if __name__ == "__main__":
    main()
