"""Map a function over work items: here, on threads, or (see `dask_executor`) on a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Executor:
    """Works through the items in this process, one at a time."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[int, Result]]:
        """Each item's position and result, as it finishes."""
        return enumerate(map(function, items))

    def in_order(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """The results in the items' order, with only a few items ahead of the one that is awaited."""
        return map(function, items)

    def gather(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """The results in the items' order, so that sums over them do not depend on timing."""
        results = dict(self.map(function, items))
        return [results[position] for position in range(len(results))]

    def close(self) -> None:
        """Stop whatever this executor started."""


class Threads(Executor):
    """For compiled work that releases the GIL."""

    def __init__(self, count: int) -> None:
        self._pool = ThreadPoolExecutor(count)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[int, Result]]:
        return enumerate(self._pool.map(function, items))

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


IN_PROCESS = Executor()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
