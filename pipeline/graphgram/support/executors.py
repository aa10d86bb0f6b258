"""Map a function over work items: here, on threads, or (see `compute`) on a cluster."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from graphgram.support.interruption import cancel_on

Item = TypeVar("Item")
Result = TypeVar("Result")


def never(item: object) -> bool:
    """Choose no item. This is the default for `on_gpu`."""
    return False


class Executor:
    """Maps a function over items. This base class does so in this process, one at a time."""

    @property
    def has_gpus(self) -> bool:
        """Whether work that can use a GPU is sent to workers that offer one."""
        return False

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_gpu: Callable[[Item], bool] = never,
    ) -> Iterator[tuple[int, Result]]:
        """Yield each item's position and result, as it finishes.

        `on_gpu` picks the items that a worker with a GPU should get.
        """
        return enumerate(map(function, items))

    def in_order(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield the results in the items' order, working only a few items ahead."""
        return map(function, items)

    def gather(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Return the results in the items' order, so that their sum does not depend on timing."""
        results = dict(self.map(function, items))
        return [results[position] for position in range(len(results))]

    def close(self) -> None:
        """Stop whatever this executor started."""


class Threads(Executor):
    """Works on a pool of threads, which suits compiled work that releases the GIL."""

    def __init__(self, count: int) -> None:
        self._closed = threading.Event()
        self._pool = ThreadPoolExecutor(count, initializer=cancel_on, initargs=(self._closed,))

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_gpu: Callable[[Item], bool] = never,
    ) -> Iterator[tuple[int, Result]]:
        return enumerate(self._pool.map(function, items))

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)


class CheckedExecutor(Executor):
    """Hands out no further item once `check` raises."""

    def __init__(self, executor: Executor, check: Callable[[], None]) -> None:
        self._executor = executor
        self._check = check

    @property
    def has_gpus(self) -> bool:
        return self._executor.has_gpus

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_gpu: Callable[[Item], bool] = never,
    ) -> Iterator[tuple[int, Result]]:
        return self._executor.map(function, map(self._checked, items), on_gpu)

    def in_order(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        return self._executor.in_order(function, map(self._checked, items))

    def _checked(self, item: Item) -> Item:
        self._check()
        return item


class LocalFirst(Executor):
    """Works in this process for some seconds in all, then turns to one that is slow to start."""

    def __init__(self, executor: Executor, seconds: float) -> None:
        self._executor = executor
        self._seconds_left = seconds

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_gpu: Callable[[Item], bool] = never,
    ) -> Iterator[tuple[int, Result]]:
        waiting = iter(items)
        done_locally = 0
        for result in self._work_locally(function, waiting):
            yield done_locally, result
            done_locally += 1
        for position, result in self._executor.map(function, waiting, on_gpu):
            yield done_locally + position, result

    def in_order(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        waiting = iter(items)
        yield from self._work_locally(function, waiting)
        yield from self._executor.in_order(function, waiting)

    def close(self) -> None:
        self._executor.close()

    def _work_locally(
        self, function: Callable[[Item], Result], waiting: Iterator[Item]
    ) -> Iterator[Result]:
        """Take items from `waiting` until the time is used up, and leave the rest in it."""
        if self._seconds_left <= 0:
            return
        for item in waiting:
            started = time.monotonic()
            result = function(item)
            self._seconds_left -= time.monotonic() - started
            yield result
            if self._seconds_left <= 0:
                return


IN_PROCESS = Executor()
