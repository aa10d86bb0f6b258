"""What becomes of a graph whose id an earlier one has: a numbered id, or a reject."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphgram.readers.ids import IdIndex
from graphgram.support.arrays import Array, Ints

REPEATED_ID = "an earlier graph has the same id"
NUMBERED_NOTE = "graphs numbered because their id repeats"


class Repeats(NamedTuple):
    """The fates of the graphs in one part that have a repeated id, by their positions."""

    rejected: Ints
    new_ids: dict[int, str]


class RepeatedIds:
    """Goes through a collection in order. The second graph with the id `a` becomes `a#2`."""

    def __init__(self, numbers: bool, keeps_copies: bool) -> None:
        """Unless it `numbers`, every repeat is rejected. Unless it `keeps_copies`, copies are."""
        self._numbers = numbers
        self._rejects_copies = numbers and not keeps_copies
        self._seen = IdIndex()
        self._marks = array("I")  # The start of the hash of the first graph under each id.
        self._later_marks: set[tuple[int, int]] = set()
        self._counts: dict[int, int] = {}  # How often each id that repeats has been used.
        self.numbered = 0
        self._example = ""

    @property
    def notes(self) -> list[str]:
        """Say how many graphs have been numbered so far, if any have."""
        if not self.numbered:
            return []
        return [f"{NUMBERED_NOTE}: {self.numbered:,}, such as {self._example}"]

    def settle(self, ids: Sequence[str], hashes: Array) -> Repeats:
        """Decide about the next graphs, of which `hashes` are equal for copies."""
        marks = np.frombuffer(hashes.tobytes(), np.uint32)[:: hashes.itemsize // 4]
        numbers, repeats = self._add(ids, marks)
        rejected: list[int] = []
        kept: list[int] = []
        for position in repeats.tolist():
            is_kept = self._numbers and not self._is_copy(numbers[position], int(marks[position]))
            (kept if is_kept else rejected).append(position)

        new_ids: dict[int, str] = {}
        while kept:  # A numbered id may itself be taken.
            for position in kept:
                count = self._counts[numbers[position]] = self._counts.get(numbers[position], 1) + 1
                new_ids[position] = f"{ids[position]}#{count}"
            _, taken = self._add([new_ids[position] for position in kept], marks[kept])
            kept = [kept[place] for place in taken]
        self.numbered += len(new_ids)
        self._example = self._example or next(iter(new_ids.values()), "")
        return Repeats(np.array(rejected, np.int64), new_ids)

    def _add(self, ids: Sequence[str], marks: Array) -> tuple[list[int], Ints]:
        """Return each id's number, and the positions of the ids that were met before."""
        seen_before = len(self._seen)
        numbers = self._seen.number(ids)
        distinct, firsts = np.unique(numbers, return_index=True)
        new = firsts[distinct >= seen_before]
        if self._rejects_copies:
            self._marks.frombytes(marks[new].tobytes())
        return numbers.tolist(), np.delete(np.arange(len(ids)), new)

    def _is_copy(self, number: int, mark: int) -> bool:
        if not self._rejects_copies:
            return False
        is_copy = self._marks[number] == mark or (number, mark) in self._later_marks
        self._later_marks.add((number, mark))
        return is_copy
