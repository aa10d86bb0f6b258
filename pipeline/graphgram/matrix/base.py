"""A symmetric matrix that is read a block at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from graphgram.support.arrays import Array, Floats, Ints, spans
from graphgram.support.executors import IN_PROCESS, Executor


class KernelMatrix(ABC):
    """A symmetric matrix, divided into square tiles. A strip is one row of tiles.

    It is picklable, so that each pass over it runs on an executor, with one strip to a task.
    """

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def tile(self) -> int:
        """The side of the blocks that are cheapest to read."""

    @abstractmethod
    def block(self, rows: slice, columns: slice) -> Floats:
        """Return the entries in two ranges, each with a start and a stop.

        Callers must not write to the result.
        """

    def strip(self, number: int) -> slice:
        """Return the rows of one strip."""
        return slice(number * self.tile, min((number + 1) * self.tile, self.shape[0]))

    def strips(self) -> list[slice]:
        """Return the rows of each strip."""
        return list(spans(self.shape[0], self.tile))

    def matmat(self, vectors: Floats, executor: Executor = IN_PROCESS) -> Floats:
        """Return this matrix times the columns of `vectors`, in float64."""
        with self._shared(vectors) as fetch:
            products = executor.gather(partial(self._multiply_strip, fetch), self.strips())
        return np.vstack(products)

    def diagonal(self, executor: Executor = IN_PROCESS) -> Floats:
        return np.concatenate(executor.gather(self._diagonal_of_strip, self.strips()))

    def take(self, rows: Ints, columns: Ints, executor: Executor = IN_PROCESS) -> Floats:
        """Return the entries at any rows and columns, reading only the tiles that hold them."""
        if not len(rows) or not len(columns):
            return np.empty((len(rows), len(columns)), np.float32)
        groups = list(self._by_strip(rows))
        tasks = [(strip, rows[places] - strip.start) for strip, places in groups]
        parts = executor.gather(partial(self._take_from_strip, columns), tasks)
        taken = np.empty((len(rows), len(columns)), parts[0].dtype)
        for (_, places), part in zip(groups, parts, strict=True):
            taken[places] = part
        return taken

    def take_in_runs(self, rows: Ints, columns: Ints, size: int) -> Iterator[Floats]:
        """Yield what `take` would return, `size` rows at a time."""
        return (self.take(rows[span], columns) for span in spans(len(rows), size))

    def sums_within(self, groups: Ints, executor: Executor = IN_PROCESS) -> Iterator[Floats]:
        """Yield each row's sum over the columns of its own group, a strip at a time."""
        with self._shared(groups) as fetch:
            sums = executor.gather(partial(self._sum_strip_within, fetch), self.strips())
        return iter(sums)

    def _shared(self, vectors: Array) -> AbstractContextManager[Callable[[], Array]]:
        """Give a picklable function through which a task gets `vectors`, until the block ends."""
        return nullcontext(partial(np.asarray, vectors))

    def _multiply_strip(self, fetch: Callable[[], Floats], rows: slice) -> Floats:
        # This needs float64, as a flat kernel's structure lies far below its leading eigenvalue.
        vectors = fetch()
        product = np.zeros((rows.stop - rows.start, vectors.shape[1]))
        for columns in self.strips():
            product += self.block(rows, columns).astype(np.float64, copy=False) @ vectors[columns]
        return product

    def _sum_strip_within(self, fetch: Callable[[], Ints], rows: slice) -> Floats:
        groups = fetch()
        sums = np.zeros(rows.stop - rows.start)
        for columns in self.strips():
            same_group = groups[rows, None] == groups[columns]
            sums += (self.block(rows, columns) * same_group).sum(axis=1, dtype=np.float64)
        return sums

    def _diagonal_of_strip(self, rows: slice) -> Floats:
        return self.block(rows, rows).diagonal().copy()

    def _take_from_strip(self, columns: Ints, task: tuple[slice, Ints]) -> Floats:
        strip, rows_in_strip = task
        parts = []
        places_taken = []
        for span, places in self._by_strip(columns):
            # `take` is several times quicker than indexing by columns.
            some_rows = self.block(strip, span)[rows_in_strip]
            parts.append(some_rows.take(columns[places] - span.start, axis=1))
            places_taken.append(places)
        original_order = np.argsort(np.concatenate(places_taken))
        return np.hstack(parts).take(original_order, axis=1)

    def _by_strip(self, indices: Ints) -> Iterator[tuple[slice, Ints]]:
        """Yield each strip that holds some of `indices`, with their places in `indices`."""
        strip_numbers = indices // self.tile
        order = np.argsort(strip_numbers, kind="stable")
        boundaries = np.flatnonzero(np.diff(strip_numbers[order])) + 1
        for places in np.split(order, boundaries):
            yield self.strip(int(strip_numbers[places[0]])), places


@dataclass(frozen=True, eq=False)
class Dense(KernelMatrix):
    """A matrix held in memory."""

    values: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.values), len(self.values)

    @property
    def tile(self) -> int:
        return 512

    def block(self, rows: slice, columns: slice) -> Floats:
        return self.values[rows, columns]
