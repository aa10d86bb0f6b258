"""Run the whole pipeline on local Dask workers, with a GPU and without, and compare the stores.

Each run has a new process, so its time includes starting the workers and loading torch. The stores
are left in the folder, for `gpu_search.py`. Fails if a pair of runs disagrees.
"""

import argparse
import logging
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

import graphgram
from graphgram.config import load_config
from graphgram.runner import run_pipeline
from graphgram.store.objects import Objects
from graphgram.store.shards import write_graphs
from harness import Targets, dataset, fresh_processes, write_zinc
from synthetic import random_graphs

SAMPLED = 256
LOW_RANK = {"gram.mode": "lowrank"}


class Case(NamedTuple):
    write_source: Callable[[Path], Path]
    settings: dict[str, Any]
    most_difference: float


def write_random(count: int, labels: int, folder: Path) -> Path:
    name = f"random-{count}-{labels}.parquet"
    write_graphs(Objects.at(folder), name, random_graphs(count, 8, nodes=(30, 50), labels=labels))
    return folder / name


CASES = {
    "exact-mmd": Case(
        partial(write_random, 16_384, 0),
        {"kernels": [{"kind": "mmd", "features": "attributes"}], "gram.mode": "exact"},
        1e-5,
    ),
    "embedded": Case(partial(write_random, 16_384, 8), LOW_RANK, 1e-6),
    "molecules": Case(partial(write_zinc, count=100_000), LOW_RANK, 1e-6),
    "small-graphs": Case(lambda _: dataset("tu/DBLP_v1.zip"), LOW_RANK, 1e-5),
    # Training magnifies rounding errors.
    "deep-mmd": Case(
        lambda _: dataset("tu/PROTEINS_full.zip"),
        {"kernels": [{"kind": "deep-mmd", "standardize": True, "epochs": 10}]},
        1e-2,
    ),
}


def timed_run(source: Path, store: Path, settings: dict[str, Any]) -> float:
    logging.basicConfig(filename=store.with_suffix(".log"), format="%(message)s", level="INFO")
    started = time.perf_counter()
    run_pipeline(load_config([str(source)], str(store), None, settings | {"report": False}))
    return time.perf_counter() - started


def compare_stores(on_cpu: Path, on_gpu: Path, most_difference: float, targets: Targets) -> None:
    a, b = graphgram.open(on_cpu), graphgram.open(on_gpu)
    sample = (slice(0, None, max(1, len(a.ids) // SAMPLED)),) * 2
    difference = max(
        np.abs(a.kernel(name)[sample] - b.kernel(name)[sample]).max() for name in a.kernel_names
    )
    targets.at_most("  Difference in the kernels", difference, most_difference, ".1e")
    similarities = (store.neighbor_lists["similarity"].to_numpy() for store in (a, b))
    agreeing = np.mean(np.abs(np.subtract(*similarities)) <= most_difference)
    targets.at_least("  Neighbours that are as similar", agreeing, 0.99, ".2%")
    clusters = (store.clusters["cluster"].to_numpy() for store in (a, b))
    targets.at_least("  Adjusted Rand index of the clusters", adjusted_rand_score(*clusters), None)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the stores and their logs")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--workers", type=int, help="by default, one for each core")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(parents=True)

    targets = Targets()
    for name in arguments.cases:
        case = CASES[name]
        source = case.write_source(folder)
        stores = {device: folder / f"{name}-{device}" for device in ("cpu", "cuda")}
        for device, store in stores.items():
            compute = {"compute.device": device, "compute.workers": arguments.workers}
            with fresh_processes(1) as process:
                seconds = process.submit(timed_run, source, store, case.settings | compute).result()
            print(f"{name}, {device}: {seconds:.1f} s", flush=True)
        compare_stores(*stores.values(), case.most_difference, targets)
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
