"""Measure ingest's speed on SMILES beside bare RDKit, and its memory at ten times the size.

Fails if a figure has fallen.
"""

import os
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from harness import Targets, all_smiles, fresh_processes, megabytes_by_process, write_zinc

MOLECULES_PER_CORE = 100_000
ROUNDS = 3
LEAST_SHARE = 0.85
SHARE_REACHED = 0.76
MOST_GROWTH = 1.5
RING_SIZE = 20
NODES_AT_ONCE = 1_000_000


def time_bare_rdkit(path: Path, share: slice) -> float:
    """Return the seconds to parse some lines, and list their atoms and bonds. Nothing is kept."""
    from rdkit import Chem

    lines = path.read_text().split()[share]
    started = time.perf_counter()
    for molecule in map(Chem.MolFromSmiles, lines):
        [atom.GetAtomicNum() for atom in molecule.GetAtoms()]
        [
            (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType())
            for bond in molecule.GetBonds()
        ]
    return time.perf_counter() - started


def time_ingest(paths: list[Path], workers: int) -> tuple[float, int]:
    """Return the seconds from the files to written shards, and how many records were read.

    The time includes starting the workers.
    """
    from graphgram.config import load_config
    from graphgram.runner import check_run
    from graphgram.runner.runner import hold
    from graphgram.stages.ingest.writing import write_dataset

    with TemporaryDirectory() as store:
        started = time.perf_counter()
        config = load_config(list(map(str, paths)), store, overrides={"compute.workers": workers})
        sources, objects = check_run(config)
        with hold(objects, config.compute) as runner:
            found = write_dataset(runner.context(config), "", sources).dataset
            return time.perf_counter() - started, found.graphs + found.rejected


def measure_memory(paths: list[Path], workers: int) -> tuple[float, int]:
    """Return the peak megabytes of the driver and its workers together, and the records read."""
    with fresh_processes(1) as pool:
        driver = psutil.Process(pool.submit(os.getpid).result())
        future = pool.submit(time_ingest, paths, workers)
        peak = 0.0
        while not future.done():
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(megabytes_by_process(driver)))
            time.sleep(0.1)
        _, records = future.result()
        return peak, records


def write_rings(parent: Path, count: int) -> Path:
    """Write a TU dataset of labelled rings, and return its folder."""
    folder = parent / f"rings-{count}"
    folder.mkdir()
    total = RING_SIZE * count
    for start in range(0, total, NODES_AT_ONCE):
        nodes = np.arange(start, min(start + NODES_AT_ONCE, total))
        rings, places = np.divmod(nodes, RING_SIZE)
        following = rings * RING_SIZE + (places + 1) % RING_SIZE
        tables = {
            "A": [nodes + 1, following + 1],
            "graph_indicator": [rings + 1],
            "node_labels": [nodes % 7],
        }
        for name, columns in tables.items():
            rows = np.transpose(columns).tolist()
            with (folder / f"RINGS_{name}.txt").open("a") as file:
                file.writelines(", ".join(map(str, row)) + "\n" for row in rows)
    return folder


def compare_speed(folder: Path, cores: int, targets: Targets) -> None:
    count = cores * MOLECULES_PER_CORE
    path = write_zinc(folder, count)
    shares = [slice(core, None, cores) for core in range(cores)]
    workers = 0 if cores == 1 else cores
    our_seconds = []
    rdkit_seconds = []
    for _ in range(ROUNDS):
        with fresh_processes(cores) as pool:
            rdkit_seconds.append(max(pool.map(partial(time_bare_rdkit, path), shares)))
            seconds, _ = pool.submit(time_ingest, [path], workers).result()
            our_seconds.append(seconds)
    our_rate = count / median(our_seconds)
    rdkit_rate = count / median(rdkit_seconds)
    share = our_rate / rdkit_rate
    where = "1 core" if cores == 1 else f"{cores} cores"
    what = f"{where}: {our_rate:,.0f} molecules a second against {rdkit_rate:,.0f}"
    targets.at_least(what, share, LEAST_SHARE, ".0%", reached=SHARE_REACHED)


def compare_memory(name: str, small: list[Path], large: list[Path], targets: Targets) -> None:
    small_megabytes, small_records = measure_memory(small, workers=2)
    large_megabytes, large_records = measure_memory(large, workers=2)
    what = (
        f"{name}: {small_megabytes:,.0f} MB for {small_records:,} records "
        f"and {large_megabytes:,.0f} MB for {large_records:,}"
    )
    targets.at_most(what, large_megabytes / small_megabytes, MOST_GROWTH)


def main(folder: Path) -> bool:
    targets = Targets()
    for cores in (1, 2):
        compare_speed(folder, cores, targets)
    compare_memory("SMILES", [write_zinc(folder, 89_000)], all_smiles(), targets)
    small, large = ([write_rings(folder, count)] for count in (100_000, 1_000_000))
    compare_memory("TU", small, large, targets)
    return targets.failed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
