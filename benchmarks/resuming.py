"""Kill a run at 80% of its ingest, and another at 80% of its search, and run each again.

A finished part leaves a file. What a rerun repeats is the files that it writes again, and the
parts that were under way, which are at most one for each worker. Fails if a target is missed.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Targets, command_line
from spiders import write_spiders
from ten_million import SETTINGS

GRAPHS = 500_000
PARTS = {
    "ingest": "scratch/parsed/*/part-*[0-9]",
    "search": "cells/progress/*/receipts/*/compared/*.npz",
}
SMALL_REGIONS = {"gram.tile": 128}  # These give the search about as many parts as 2 million would.


def watch(source: Path, store: Path, pattern: str, kill_at: float) -> set[tuple[Path, int]]:
    """Run until `kill_at` files of parts have been seen. Return each with its time of writing."""
    line = command_line("run", source, "--store", store, settings=SETTINGS | SMALL_REGIONS)
    seen: set[tuple[Path, int]] = set()
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, process_group=0) as run:
        while run.poll() is None:
            seen |= parts_in(store, pattern)
            if len(seen) >= kill_at:
                os.killpg(run.pid, signal.SIGKILL)
            time.sleep(0.2)
    if run.returncode > 0:
        sys.exit(f"graphgram failed with exit code {run.returncode}.")
    return seen | parts_in(store, pattern)


def parts_in(store: Path, pattern: str) -> set[tuple[Path, int]]:
    try:
        return {(path, path.stat().st_mtime_ns) for path in store.glob(pattern)}
    except FileNotFoundError:  # The stage has ended, and is clearing its parts away.
        return set()


def main(folder: Path) -> bool:
    targets, source = Targets(), write_spiders(folder / "source", GRAPHS)
    for stage, pattern in PARTS.items():
        in_all = len(watch(source, folder / f"clean-{stage}", pattern, float("inf")))
        before = watch(source, folder / stage, pattern, 0.8 * in_all)
        after = watch(source, folder / stage, pattern, float("inf"))
        repeated = len(before | after) - in_all + SETTINGS["compute.workers"]
        what = f"The {stage}, killed after {len(before):,} of {in_all:,} parts, repeats at most"
        targets.at_most(what, repeated / in_all, 0.1, ".1%")
    return targets.failed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
