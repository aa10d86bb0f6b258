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


def race(contenders: Mapping[str, Callable[[], Any]], rounds: int = 3) -> tuple[dict[str, float], dict[str, Any]]:
    """Median seconds and results by name. After a warm-up they take turns, so that noise hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    with threadpool_limits(1):
        results = {name: contender() for name, contender in contenders.items()}
        for _ in range(rounds):
            for name, contender in contenders.items():
                started = time.perf_counter()
                contender()
                times[name].append(time.perf_counter() - started)
    return {name: statistics.median(taken) for name, taken in times.items()}, results
