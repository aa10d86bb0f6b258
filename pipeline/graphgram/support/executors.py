"""Map a function over work items: here, on threads, or (see `compute`) on a cluster."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def never(item: object) -> bool:
    return False


class Executor:
    """Works through the items in this process, one at a time."""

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
        """Each item's position and result, as it finishes. `on_gpu` picks those that a worker with a GPU should get."""
        return enumerate(map(function, items))

    def in_order(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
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

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_gpu: Callable[[Item], bool] = never,
    ) -> Iterator[tuple[int, Result]]:
        return enumerate(self._pool.map(function, items))

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class CheckedExecutor(Executor):
    """Hands out no further item once `check` raises."""

    def __init__(self, executor: Executor, check: Callable[[], None]) -> None:
        self._executor, self._check = executor, check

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
    """Works in this process for some seconds in all, and only then turns to an executor that is slow to start."""

    def __init__(self, executor: Executor, seconds: float) -> None:
        self._executor, self._seconds = executor, seconds

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_gpu: Callable[[Item], bool] = never,
    ) -> Iterator[tuple[int, Result]]:
        waiting, done = iter(items), 0
        for done, result in enumerate(self._here(function, waiting), 1):
            yield done - 1, result
        yield from (
            (done + position, result)
            for position, result in self._executor.map(function, waiting, on_gpu)
        )

    def in_order(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        yield from self._here(function, waiting := iter(items))
        yield from self._executor.in_order(function, waiting)

    def close(self) -> None:
        self._executor.close()

    def _here(
        self, function: Callable[[Item], Result], waiting: Iterator[Item]
    ) -> Iterator[Result]:
        for item in waiting if self._seconds > 0 else ():
            started, result = time.monotonic(), function(item)
            self._seconds -= time.monotonic() - started
            yield result
            if self._seconds <= 0:
                return


IN_PROCESS = Executor()
