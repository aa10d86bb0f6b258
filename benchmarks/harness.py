"""What the benchmarks share: datasets, targets, and ways to time a function or a command."""

import ctypes
import gzip
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import islice
from math import inf
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil
from threadpoolctl import threadpool_limits

import graphgram

SHARE_TO_HOLD = 0.75  # Times on shared cores vary by this much from run to run.
SMILES_FILES = (
    "zinc250k.smi.gz",
    "moses_test.csv.gz",
    "moses_test_scaffolds.csv.gz",
    "qm9.csv.gz",
    "muv.csv.gz",
    "HIV.csv",
    "chembl_5thresh.csv.gz",
)


class CommandResult(NamedTuple):
    """A command's time, its output, and its peaks of resident memory."""

    seconds: float
    output: str
    total_megabytes: float
    driver_megabytes: float
    worker_megabytes: float


class Timing(NamedTuple):
    """A function's median time, the most that it added to resident memory, and its result."""

    seconds: float
    megabytes: float
    result: Any


class Targets:
    """Prints each figure beside its target, and remembers whether one has failed.

    A figure fails if it misses its target. Where the target has never been met, `reached` is the
    figure in docs/performance.md, and only a clear fall below that is a failure.
    """

    def __init__(self) -> None:
        self.failed = False

    def at_most(
        self, what: str, value: float, limit: float, form: str = ",.2f", reached: float = -inf
    ) -> None:
        line = f"{what}: {value:{form}} (at most {limit:{form}})"
        self._report(line, value - limit, value <= reached / SHARE_TO_HOLD, form)

    def at_least(
        self, what: str, value: float, limit: float | None, form: str = ",.3f", reached: float = inf
    ) -> None:
        if limit is None:
            print(f"{what}: {value:{form}}", flush=True)
            return
        line = f"{what}: {value:{form}} (at least {limit:{form}})"
        self._report(line, limit - value, value >= reached * SHARE_TO_HOLD, form)

    def _report(self, line: str, distance: float, is_held: bool, form: str) -> None:
        if not distance <= 0:  # A NaN fails too.
            line += f", {distance:{form}} from the target" + ("" if is_held else ": FAILED")
            self.failed |= not is_held
        print(line, flush=True)


def dataset(name: str) -> Path:
    folder = os.environ.get("GRAPHGRAM_DATA")
    if not folder:
        sys.exit("Set GRAPHGRAM_DATA to the folder of datasets.")
    return Path(folder) / name


def all_smiles() -> list[Path]:
    return [dataset(f"smiles/{name}") for name in SMILES_FILES]


def read_tu(name: str) -> "graphgram.Graphs":
    return graphgram.read_graphs(dataset(f"tu/{name}.zip"))


def write_zinc(folder: Path, count: int) -> Path:
    """Write the first `count` molecules of ZINC to a file in `folder`, and return its path."""
    path = folder / f"zinc-{count}.smi"
    with gzip.open(dataset("smiles/zinc250k.smi.gz"), "rt") as lines:
        path.write_text("".join(islice(lines, count)))
    return path


def read_zinc(count: int) -> "graphgram.Graphs":
    with TemporaryDirectory() as folder:
        return graphgram.read_graphs(write_zinc(Path(folder), count))


def fresh_processes(count: int) -> ProcessPoolExecutor:
    """Return a pool whose processes inherit none of this one's memory."""
    return ProcessPoolExecutor(count, get_context("spawn"))


def command_line(*arguments: object, settings: Mapping[str, object] | None = None) -> list[str]:
    line = [sys.executable, "-m", "graphgram", *map(str, arguments)]
    for key, value in (settings or {}).items():
        line += ["--set", f"{key}={value}"]
    return line


def run_command(*arguments: object, settings: Mapping[str, object] | None = None) -> CommandResult:
    """Run graphgram, and watch its memory. Exit if it fails."""
    line = command_line(*arguments, settings=settings)
    total_peak = driver_peak = worker_peak = 0.0
    started = time.perf_counter()
    with psutil.Popen(line, stdout=subprocess.PIPE, text=True) as driver:
        while driver.poll() is None:
            with suppress(psutil.NoSuchProcess):
                own, *workers = megabytes_by_process(driver)
                total_peak = max(total_peak, own + sum(workers))
                driver_peak = max(driver_peak, own)
                worker_peak = max([worker_peak, *workers])
            # Short naps at first, so that they add little to a quick command's time.
            time.sleep(min(0.1, (time.perf_counter() - started) / 20))
        seconds = time.perf_counter() - started
        output = driver.stdout.read()
    if driver.returncode:
        sys.exit(f"graphgram {arguments[0]} failed with exit code {driver.returncode}.")
    return CommandResult(seconds, output, total_peak, driver_peak, worker_peak)


def json_of(*arguments: object, settings: Mapping[str, object] | None = None) -> dict[str, Any]:
    """Return what a command prints with `--json`."""
    return json.loads(run_command(*arguments, "--json", settings=settings).output)


def megabytes_by_process(parent: psutil.Process) -> list[float]:
    """Return the resident memory of a process, and then of each of its descendants."""
    family = [parent, *parent.children(recursive=True)]
    return [process.memory_info().rss / 1e6 for process in family]


def compare_plan(plan: dict[str, Any], run: CommandResult, store: Path, targets: Targets) -> None:
    """Require each of a plan's estimates to be within a factor of two of what the run took."""
    measured = {
        "tiles": json_of("inspect", store)["last_run"]["tiles_computed"],
        "disk_bytes": sum(path.stat().st_size for path in store.rglob("*") if path.is_file()),
        "worker_memory_bytes": run.worker_megabytes * 1e6,
        "driver_memory_bytes": run.driver_megabytes * 1e6,
        "seconds": run.seconds,
    }
    for key, value in measured.items():
        factor = max(plan[key] / value, value / plan[key])
        targets.at_most(f"Plan, {key}: {plan[key]:,.0f} for {value:,.0f}, off by", factor, 2)


def race(
    contenders: Mapping[str, Callable[[], Any]],
    rounds: int,
    warm_up: Callable[[], Any] | None = None,
) -> dict[str, Timing]:
    """Time some functions in this process, on one thread each.

    After a warm-up they take turns, so that noise hits all alike. Memory is that of the first turn.
    """
    if warm_up:
        warm_up()
    else:
        for contender in contenders.values():
            contender()

    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    megabytes = {}
    results = {}
    with threadpool_limits(1):
        for turn in range(rounds):
            for name, contender in contenders.items():
                results.pop(name, None)  # Frees the last turn's result.
                if turn == 0:
                    baseline = _reset_peak()
                started = time.perf_counter()
                results[name] = contender()
                seconds[name].append(time.perf_counter() - started)
                if turn == 0:
                    megabytes[name] = peak_megabytes() - baseline
    return {
        name: Timing(statistics.median(seconds[name]), megabytes[name], results[name])
        for name in contenders
    }


def _reset_peak() -> float:
    """Lower the recorded peak of memory to what is in use now, and return that."""
    # Freed memory is handed back first, or a contender would use the last one's unseen.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return peak_megabytes()


def peak_megabytes() -> float:
    """Return this process's peak of resident memory, on Linux."""
    # `getrusage` would report the parent's peak if that were higher.
    lines = Path("/proc/self/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6
