"""Timing one thing beside its peers, in one process and on one thread each."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits


def dataset(name: str) -> Path:
    folder = os.environ.get("GRAPHGRAM_DATA") or sys.exit("Set GRAPHGRAM_DATA to the folder of datasets.")
    return Path(folder) / name


def race(
    contenders: Mapping[str, Callable[[], Any]], rounds: int, warm_up: Callable[[], Any] | None = None
) -> tuple[dict[str, float], dict[str, Any]]:
    """Median seconds and results by name. After a warm-up they take turns, so that noise hits all alike."""
    for warm in [warm_up] if warm_up else contenders.values():
        warm()
    times: dict[str, list[float]] = {name: [] for name in contenders}
    results: dict[str, Any] = {}
    with threadpool_limits(1):
        for _ in range(rounds):
            for name, contender in contenders.items():
                results.pop(name, None)
                started = time.perf_counter()
                results[name] = contender()
                times[name].append(time.perf_counter() - started)
    return {name: statistics.median(taken) for name, taken in times.items()}, results


def peak_megabytes() -> float:
    """Of this process, on Linux. `getrusage` would report the parent's peak if that were higher."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6
