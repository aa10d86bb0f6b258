"""Ingest's speed on SMILES beside bare RDKit, and its memory at ten times the size. Fails if a target is missed."""

import gzip
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from harness import SMILES, dataset

PER_CORE, ROUNDS, LEAST_SHARE, MOST_GROWTH = 100_000, 3, 0.85, 1.5


def bare_rdkit(path: Path, share: slice) -> float:
    """Seconds to parse, and to list the atoms and bonds. Nothing is kept."""
    from rdkit import Chem

    lines, started = path.read_text().split()[share], time.perf_counter()
    for molecule in map(Chem.MolFromSmiles, lines):
        [atom.GetAtomicNum() for atom in molecule.GetAtoms()]
        [
            (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType())
            for bond in molecule.GetBonds()
        ]
    return time.perf_counter() - started


def ingest(paths: list[Path], workers: int) -> tuple[float, int]:
    """Seconds from the files to written shards, starting the workers included, and how many records were read."""
    from graphgram.config import load_config
    from graphgram.stages.reading import write_dataset
    from graphgram.stages.run import start

    with TemporaryDirectory() as store:
        started = time.perf_counter()
        with start(
            load_config(list(map(str, paths)), store, overrides={"compute.workers": workers})
        ) as run:
            found = write_dataset(run.objects, "", run.sources, run.sources.batches(run.executor))
            return time.perf_counter() - started, found.graphs + found.rejected


def processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, get_context("spawn"))


def peak_megabytes(paths: list[Path], workers: int) -> tuple[float, int]:
    """Summed over the driver and its workers."""
    with processes(1) as pool:
        driver, peak = psutil.Process(pool.submit(os.getpid).result()), 0
        future = pool.submit(ingest, paths, workers)
        while not future.done():
            with suppress(psutil.NoSuchProcess):
                peak = max(
                    peak,
                    sum(p.memory_info().rss for p in [driver, *driver.children(recursive=True)]),
                )
            time.sleep(0.1)
        return peak / 1e6, future.result()[1]


def zinc(folder: Path, count: int) -> Path:
    with gzip.open(dataset("smiles/zinc250k.smi.gz"), "rt") as lines:
        (path := folder / f"{count}.smi").write_text("".join(islice(lines, count)))
    return path


def rings(folder: Path, count: int) -> Path:
    """A TU dataset of labelled rings of 20 nodes."""
    (folder := folder / str(count)).mkdir()
    for start in range(0, 20 * count, 1_000_000):
        nodes = np.arange(start, min(start + 1_000_000, 20 * count))
        following = nodes + 1 - 20 * (nodes % 20 == 19)
        columns = {
            "A": [nodes + 1, following + 1],
            "graph_indicator": [nodes // 20 + 1],
            "node_labels": [nodes % 7],
        }
        for name, values in columns.items():
            with (folder / f"RINGS_{name}.txt").open("a") as file:
                file.writelines(
                    ", ".join(map(str, row)) + "\n" for row in np.transpose(values).tolist()
                )
    return folder


def main() -> None:
    missed = False
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for cores in (1, 2):
            count, ours, theirs = cores * PER_CORE, [], []
            path = zinc(folder, count)
            for _ in range(ROUNDS):
                with processes(cores) as pool:
                    theirs.append(
                        max(
                            pool.map(
                                bare_rdkit,
                                [path] * cores,
                                [slice(n, None, cores) for n in range(cores)],
                            )
                        )
                    )
                    ours.append(pool.submit(ingest, [path], 0 if cores == 1 else cores).result()[0])
            share = median(theirs) / median(ours)
            print(
                f"{cores} core{'s' * (cores > 1)}: {count / median(ours):,.0f} molecules a second against "
                f"{count / median(theirs):,.0f}, {share:.0%} (target {LEAST_SHARE:.0%})",
                flush=True,
            )
            missed |= share < LEAST_SHARE

        cases = {
            "SMILES": ([zinc(folder, 89_000)], [dataset(f"smiles/{name}") for name in SMILES]),
            "TU": ([rings(folder, 100_000)], [rings(folder, 1_000_000)]),
        }
        for name, sizes in cases.items():
            (small, few), (large, many) = (peak_megabytes(paths, workers=2) for paths in sizes)
            print(
                f"{name}: {small:,.0f} MB for {few:,} records and {large:,.0f} MB for {many:,}, "
                f"{large / small:.2f}x (target {MOST_GROWTH}x)",
                flush=True,
            )
            missed |= large > MOST_GROWTH * small
    sys.exit(missed)


if __name__ == "__main__":
    main()
