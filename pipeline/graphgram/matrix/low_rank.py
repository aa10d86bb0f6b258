"""A matrix F F^T, known by the rows of its N x r factor F."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple, Self, TypeVar

import numpy as np

from graphgram.matrix.base import KernelMatrix
from graphgram.support.arrays import Array, Floats, Ints, cover, spans, sums_by_group
from graphgram.support.executors import IN_PROCESS, Executor

_ROWS_PER_TASK = 16_384
_Result = TypeVar("_Result")


class LowRank(KernelMatrix):
    """A kernel matrix that is held as its factor.

    A pass over the factor holds one strip at a time, and its result does not depend on the workers.
    """

    @property
    @abstractmethod
    def rank(self) -> int: ...

    @abstractmethod
    def rows(self, span: slice) -> Floats:
        """Return a range of the factor's rows. Callers must not write to them."""

    def within(self, rows: slice) -> Self:
        """Return a factor that need only give these rows, for a task to carry."""
        return self

    def strips_of_rows(self, span: slice) -> Iterator[Floats]:
        """Yield a range of the factor's rows, one strip at a time."""
        for number, inside in cover(span, self.tile):
            first = number * self.tile
            yield self.rows(slice(first + inside.start, first + inside.stop))

    def sweep(
        self, function: Callable[..., _Result], executor: Executor, *beside: Array, start: int = 0
    ) -> Iterator[_Result]:
        """Yield `function` of each strip of the factor, in order, from row `start` on.

        The function also gets the same rows of each of the arrays `beside`.
        """
        results = executor.in_order(partial(_sweep, function), self._tasks(beside, start))
        return chain.from_iterable(results)

    def total(self, function: Callable[..., Floats], executor: Executor, *beside: Array) -> Floats:
        """Return the sum of what `sweep` would yield."""
        subtotals = executor.in_order(partial(_total, function), self._tasks(beside, 0))
        return np.asarray(sum(subtotals))

    def rows_at(
        self,
        positions: Ints,
        executor: Executor = IN_PROCESS,
        through: Callable[[Floats], Floats] = np.asarray,
    ) -> Floats:
        """Return any rows of the factor, reading only the strips that hold them.

        The workers apply the function `through` to the rows before they send them.
        """
        distinct, places = np.unique(positions, return_inverse=True)
        boundaries = np.flatnonzero(np.diff(distinct // self._rows_per_task)) + 1
        tasks = (
            (self.within(slice(int(some[0]), int(some[-1]) + 1)), some)
            for some in np.split(distinct, boundaries)
        )
        return np.vstack(executor.gather(partial(_rows_at, through), tasks))[places]

    def block(self, rows: slice, columns: slice) -> Floats:
        return self.rows(rows) @ self.rows(columns).T

    def take(self, rows: Ints, columns: Ints, executor: Executor = IN_PROCESS) -> Floats:
        if len(rows) > len(columns):  # Only the shorter side is held in memory.
            return self.take(columns, rows, executor).T
        taken = np.empty((len(rows), len(columns)), np.float32)
        if taken.size:
            held = self.rows_at(rows, executor)
            for strip, places in self._by_strip(columns):
                taken[:, places] = held @ self.rows(strip)[columns[places] - strip.start].T
        return taken

    def sums_within(self, groups: Ints, executor: Executor = IN_PROCESS) -> Iterator[Floats]:
        group_count = int(groups.max()) + 1
        group_sums = self.total(partial(sums_by_group, group_count), executor, groups)
        with self._shared(group_sums.astype(np.float32)) as fetch:
            yield from self.sweep(partial(_dot_with_own_group, fetch), executor, groups)

    @property
    def _rows_per_task(self) -> int:
        """A whole number of strips, small enough that a pass has about eight tasks or more."""
        most_rows = min(_ROWS_PER_TASK, self.shape[0] // 8)
        return self.tile * max(1, most_rows // self.tile)

    def _tasks(self, beside: tuple[Array, ...], start: int) -> Iterator["_Task"]:
        for span in spans(self.shape[0], self._rows_per_task):
            if span.stop > start:
                rows = slice(max(span.start, start), span.stop)
                yield _Task(self.within(rows), rows, [array[rows] for array in beside])


class _Task(NamedTuple):
    factor: LowRank
    rows: slice
    beside: list[Array]  # These hold the same rows of the arrays beside the factor.


def leading_columns(count: int, rows: Floats) -> Floats:
    """Return a copy of the first columns. A view would keep the other columns in memory."""
    return rows[:, :count].copy()


def _apply(function: Callable[..., _Result], task: _Task) -> Iterator[_Result]:
    done = 0
    for rows in task.factor.strips_of_rows(task.rows):
        same_rows = slice(done, done + len(rows))
        yield function(rows, *(array[same_rows] for array in task.beside))
        done += len(rows)


def _sweep(function: Callable[..., _Result], task: _Task) -> list[_Result]:
    return list(_apply(function, task))


def _total(function: Callable[..., Floats], task: _Task) -> Floats:
    return np.asarray(sum(_apply(function, task)))


def _rows_at(through: Callable[[Floats], Floats], task: tuple[LowRank, Ints]) -> Floats:
    factor, positions = task
    parts = [
        through(factor.rows(strip)[positions[places] - strip.start])
        for strip, places in factor._by_strip(positions)
    ]
    return np.vstack(parts)


def _dot_with_own_group(group_sums: Callable[[], Floats], rows: Floats, groups: Ints) -> Floats:
    return np.einsum("ij,ij->i", rows, group_sums()[groups], dtype=np.float64)
