"""A symmetric matrix that is read a block at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from graphgram.support.arrays import Array, Floats, Ints, spans
from graphgram.support.executors import IN_PROCESS, Executor


class KernelMatrix(ABC):
    """Picklable, so that each pass over it runs on an executor, one strip of rows to a task."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def tile(self) -> int:
        """The side of the blocks that are cheapest to read."""

    @abstractmethod
    def block(self, rows: slice, columns: slice) -> Floats:
        """The entries in two ranges, each with a start and a stop. Callers must not write to it."""

    def strips(self) -> list[slice]:
        return list(spans(self.shape[0], self.tile))

    def matmat(self, vectors: Floats, executor: Executor = IN_PROCESS) -> Floats:
        with self._shared(vectors) as fetch:
            return np.vstack(executor.gather(partial(self._multiply_strip, fetch), self.strips()))

    def diagonal(self, executor: Executor = IN_PROCESS) -> Floats:
        return np.concatenate(executor.gather(self._diagonal_of_strip, self.strips()))

    def take(self, rows: Ints, columns: Ints, executor: Executor = IN_PROCESS) -> Floats:
        """The entries at any rows and columns, reading only the tiles that hold them."""
        if not len(rows) or not len(columns):
            return np.empty((len(rows), len(columns)), np.float32)
        groups = list(self._by_strip(rows))
        work = [(strip, rows[places] - strip.start) for strip, places in groups]
        parts = executor.gather(partial(self._take_from_strip, columns), work)
        taken = np.empty((len(rows), len(columns)), parts[0].dtype)
        for (_, places), part in zip(groups, parts, strict=True):
            taken[places] = part
        return taken

    def sums_within(self, groups: Ints, executor: Executor = IN_PROCESS) -> Floats:
        """Each row's sum over the columns of its own group."""
        with self._shared(groups) as fetch:
            return np.concatenate(
                executor.gather(partial(self._sum_strip_within, fetch), self.strips())
            )

    @contextmanager
    def _shared(self, vectors: Array) -> Iterator[Callable[[], Array]]:
        """A picklable function through which a task gets `vectors`."""
        yield partial(np.asarray, vectors)

    def _multiply_strip(self, fetch: Callable[[], Floats], rows: slice) -> Floats:
        # In float64: a flat kernel's structure lies far below its leading eigenvalue.
        vectors = fetch()
        product = np.zeros((rows.stop - rows.start, vectors.shape[1]))
        for columns in self.strips():
            product += self.block(rows, columns).astype(np.float64, copy=False) @ vectors[columns]
        return product

    def _sum_strip_within(self, fetch: Callable[[], Ints], rows: slice) -> Floats:
        groups, sums = fetch(), np.zeros(rows.stop - rows.start)
        for columns in self.strips():
            sums += (self.block(rows, columns) * (groups[rows, None] == groups[columns])).sum(
                axis=1, dtype=np.float64
            )
        return sums

    def _diagonal_of_strip(self, rows: slice) -> Floats:
        return self.block(rows, rows).diagonal().copy()

    def _take_from_strip(self, columns: Ints, work: tuple[slice, Ints]) -> Floats:
        strip, rows = work
        groups = list(self._by_strip(columns))
        parts = [
            self.block(strip, other)[rows][:, columns[places] - other.start]
            for other, places in groups
        ]
        return np.hstack(parts)[:, np.argsort(np.concatenate([places for _, places in groups]))]

    def _by_strip(self, indices: Ints) -> Iterator[tuple[slice, Ints]]:
        """The strips that hold some of `indices`, each with the places of those."""
        order = np.argsort(indices // self.tile, kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(indices[order] // self.tile)) + 1):
            start = int(indices[places[0]]) // self.tile * self.tile
            yield slice(start, min(start + self.tile, self.shape[0])), places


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
