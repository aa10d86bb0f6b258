"""A matrix F F^T, known by the rows of its N x r factor F."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from graphgram.matrix.base import KernelMatrix
from graphgram.support.arrays import Array, Floats, Ints, cover, spans, sums_by_group
from graphgram.support.executors import IN_PROCESS, Executor

_ROWS_PER_TASK = 16_384
_Result = TypeVar("_Result")


class LowRank(KernelMatrix):
    """Passes over the factor hold a strip at a time, and their results do not depend on the workers."""

    @property
    @abstractmethod
    def rank(self) -> int: ...

    @abstractmethod
    def rows(self, span: slice) -> Floats:
        """Of the factor. Callers must not write to them."""

    def strips_of_rows(self, span: slice) -> Iterator[Floats]:
        for strip, inside in cover(span, self.tile):
            yield self.rows(
                slice(strip * self.tile + inside.start, strip * self.tile + inside.stop)
            )

    def sweep(
        self, function: Callable[..., _Result], executor: Executor, *beside: Array, start: int = 0
    ) -> Iterator[_Result]:
        """`function` of each strip of the factor from row `start` on, and of the same rows of the arrays `beside`."""
        return chain.from_iterable(
            executor.in_order(partial(self._sweep, function), self._tasks(beside, start))
        )

    def total(self, function: Callable[..., Floats], executor: Executor, *beside: Array) -> Floats:
        """The sum of what `sweep` would give."""
        return np.asarray(
            sum(executor.in_order(partial(self._total, function), self._tasks(beside, 0)))
        )

    def rows_at(
        self,
        positions: Ints,
        executor: Executor = IN_PROCESS,
        through: Callable[[Floats], Floats] = np.asarray,
    ) -> Floats:
        """Any rows of the factor, reading only the strips that hold them. The workers put them `through` a function."""
        distinct, places = np.unique(positions, return_inverse=True)
        work = np.split(distinct, np.flatnonzero(np.diff(distinct // self._rows_per_task)) + 1)
        return np.vstack(executor.gather(partial(self._rows_at, through), work))[places]

    def block(self, rows: slice, columns: slice) -> Floats:
        return self.rows(rows) @ self.rows(columns).T

    def take(self, rows: Ints, columns: Ints, executor: Executor = IN_PROCESS) -> Floats:
        if len(rows) > len(columns):
            return self.take(columns, rows, executor).T
        taken = np.empty((len(rows), len(columns)), np.float32)
        if taken.size:
            held = self.rows_at(rows, executor)
            for strip, places in self._by_strip(columns):
                taken[:, places] = held @ self.rows(strip)[columns[places] - strip.start].T
        return taken

    def sums_within(self, groups: Ints, executor: Executor = IN_PROCESS) -> Floats:
        sums = self.total(partial(sums_by_group, int(groups.max()) + 1), executor, groups).astype(
            np.float32
        )
        return np.concatenate(list(self.sweep(partial(_dot_with_own, sums), executor, groups)))

    @property
    def _rows_per_task(self) -> int:
        return self.tile * max(1, min(_ROWS_PER_TASK, self.shape[0] // 8) // self.tile)

    def _tasks(self, beside: tuple[Array, ...], start: int) -> Iterator[tuple[slice, list[Array]]]:
        for span in spans(self.shape[0], self._rows_per_task):
            if span.stop > start:
                rows = slice(max(span.start, start), span.stop)
                yield rows, [array[rows] for array in beside]

    def _apply(
        self, function: Callable[..., _Result], task: tuple[slice, list[Array]]
    ) -> Iterator[_Result]:
        (span, beside), done = task, 0
        for rows in self.strips_of_rows(span):
            yield function(rows, *(array[done : done + len(rows)] for array in beside))
            done += len(rows)

    def _sweep(
        self, function: Callable[..., _Result], task: tuple[slice, list[Array]]
    ) -> list[_Result]:
        return list(self._apply(function, task))

    def _total(self, function: Callable[..., Floats], task: tuple[slice, list[Array]]) -> Floats:
        return np.asarray(sum(self._apply(function, task)))

    def _rows_at(self, through: Callable[[Floats], Floats], positions: Ints) -> Floats:
        groups = self._by_strip(positions)
        return np.vstack(
            [through(self.rows(strip)[positions[places] - strip.start]) for strip, places in groups]
        )


def leading_columns(count: int, rows: Floats) -> Floats:
    """A copy, which does not keep the other columns in memory."""
    return rows[:, :count].copy()


def _dot_with_own(sums: Floats, rows: Floats, groups: Ints) -> Floats:
    return np.einsum("ij,ij->i", rows, sums[groups], dtype=np.float64)
