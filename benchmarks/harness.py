"""Timing one thing beside its peers, in one process and on one thread each."""

import ctypes
import gzip
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil
from threadpoolctl import threadpool_limits

import graphgram

SMILES = (
    "zinc250k.smi.gz",
    "moses_test.csv.gz",
    "moses_test_scaffolds.csv.gz",
    "qm9.csv.gz",
    "muv.csv.gz",
)
SMILES += ("HIV.csv", "chembl_5thresh.csv.gz")


class Watched(NamedTuple):
    """A command's seconds, its output, and its peaks of resident memory in MB."""

    seconds: float
    output: str
    total: float
    driver: float
    worker: float


class Timing(NamedTuple):
    seconds: float  # The median.
    megabytes: float  # The most that it added to the process's resident memory.
    result: Any


class Targets:
    """Prints each figure beside its target, and remembers whether one was missed."""

    def __init__(self) -> None:
        self.missed = False

    def at_most(self, what: str, value: float, limit: float, form: str = ",.2f") -> None:
        self._report(f"{what}: {value:{form}} (at most {limit:{form}})", value <= limit)

    def at_least(self, what: str, value: float, limit: float | None, form: str = ",.3f") -> None:
        target = "" if limit is None else f" (at least {limit:{form}})"
        self._report(f"{what}: {value:{form}}{target}", limit is None or value >= limit)

    def _report(self, line: str, met: bool) -> None:
        print(line + " MISSED" * (not met), flush=True)
        self.missed |= not met


def command(*arguments: object, **settings: object) -> Watched:
    """Run graphgram. A setting's key has `__` for its dots."""
    flags = [
        part
        for key, value in settings.items()
        for part in ("--set", f"{key.replace('__', '.')}={value}")
    ]
    line = [sys.executable, "-m", "graphgram", *map(str, arguments), *flags]
    started, peaks = time.perf_counter(), [0.0] * 3
    with psutil.Popen(line, stdout=subprocess.PIPE, text=True) as driver:
        while driver.poll() is None:
            with suppress(psutil.NoSuchProcess):
                own, *others = (
                    p.memory_info().rss / 1e6 for p in [driver, *driver.children(recursive=True)]
                )
                peaks = list(map(max, peaks, [own + sum(others), own, max(others, default=0)]))
            time.sleep(min(0.1, (time.perf_counter() - started) / 20))
        seconds, output = time.perf_counter() - started, driver.stdout.read()
    if driver.returncode:
        sys.exit(f"graphgram {arguments[0]} failed with exit code {driver.returncode}.")
    return Watched(seconds, output, *peaks)


def compare_plan(planned: dict[str, Any], ran: Watched, store: Path, targets: Targets) -> None:
    summary = json.loads(command("inspect", store, "--json").output)
    real = {
        "tiles": summary["last_run"]["tiles_computed"],
        "disk_bytes": sum(path.stat().st_size for path in store.rglob("*") if path.is_file()),
        "worker_memory_bytes": ran.worker * 1e6,
        "driver_memory_bytes": ran.driver * 1e6,
        "seconds": ran.seconds,
    }
    for key, value in real.items():
        targets.at_most(
            f"Plan, {key}: {planned[key]:,.0f} for {value:,.0f}, off by",
            max(planned[key] / value, value / planned[key]),
            2,
        )


def dataset(name: str) -> Path:
    folder = os.environ.get("GRAPHGRAM_DATA") or sys.exit(
        "Set GRAPHGRAM_DATA to the folder of datasets."
    )
    return Path(folder) / name


def zinc(count: int) -> "graphgram.Graphs":
    with (
        TemporaryDirectory() as folder,
        gzip.open(dataset("smiles/zinc250k.smi.gz"), "rt") as lines,
    ):
        (source := Path(folder, "zinc.smi")).write_text("".join(islice(lines, count)))
        return graphgram.read_graphs(source)


def race(
    contenders: Mapping[str, Callable[[], Any]],
    rounds: int,
    warm_up: Callable[[], Any] | None = None,
) -> dict[str, Timing]:
    """After a warm-up they take turns, so that noise hits all alike. Memory is that of the first turn."""
    for warm in [warm_up] if warm_up else contenders.values():
        warm()
    times: dict[str, list[float]] = {name: [] for name in contenders}
    peaks, results = {}, {}
    with threadpool_limits(1):
        for turn in range(rounds):
            for name, contender in contenders.items():
                results.pop(name, None)
                before, started = _reset_peak() if turn == 0 else 0, time.perf_counter()
                results[name] = contender()
                times[name].append(time.perf_counter() - started)
                peaks.setdefault(name, peak_megabytes() - before)
    return {
        name: Timing(statistics.median(times[name]), peaks[name], results[name])
        for name in contenders
    }


def _reset_peak() -> float:
    """Freed memory is handed back first, or a contender would use the last one's unseen."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return peak_megabytes()


def peak_megabytes() -> float:
    """Of this process, on Linux. `getrusage` would report the parent's peak if that were higher."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6
