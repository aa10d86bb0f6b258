"""Numbering the trees that nodes form when each points at another, on the workers.

Two nodes that point at each other are the top of a tree, and so is one that points at itself.
Each pass makes every node point at its target's target, so few passes reach the top.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.store.interim import Blocks, Interim
from graphgram.support.arrays import Ints, offsets_of
from graphgram.support.executors import Executor

_MOST_JUMPS = 10  # Only a cycle of several nodes, which rounding can cause, goes on for longer.


@dataclass(frozen=True)
class Trees:
    files: Interim

    @property
    def pointers(self) -> Blocks:
        """Each node's `target`. One that is NOBODY puts the node in no tree."""
        return self._after(0)

    @property
    def numbers(self) -> Blocks:
        """The number of each node's `tree`, or NOBODY."""
        return Blocks(self.files.below("numbers"))

    def find(self, executor: Executor) -> int:
        """Write the `numbers`, given the `pointers`, and return how many trees there are."""
        starts = self.pointers.starts
        blocks = range(len(starts) - 1)
        for step in range(1, _MOST_JUMPS + 1):
            Blocks.create(self._after(step).files, starts)
            if not sum(executor.gather(partial(self._jump, step), blocks)):
                break
        tops = Blocks.create(self.files.below("tops"), starts)
        firsts = offsets_of(executor.gather(partial(self._find_tops, step, tops), blocks))
        tops.files.put("firsts", {"firsts": firsts})
        Blocks.create(self.numbers.files, starts)
        executor.gather(partial(self._number, tops), blocks)
        return int(firsts[-1])

    def _after(self, jumps: int) -> Blocks:
        return Blocks(self.files.below(jumps))

    def _read(self, jumps: int, block: int) -> tuple[Ints, Ints, Ints]:
        """Return a block's nodes, their targets, and the targets of those."""
        pointers = self._after(jumps)
        nodes = np.arange(*pointers.starts[block : block + 2], dtype=np.int32)
        (targets,) = pointers.read(block, "target")
        (further,) = pointers.at(np.where(targets == NOBODY, nodes, targets), "target")
        return nodes, targets, further

    def _jump(self, step: int, block: int) -> bool:
        """Return whether any node's target has changed."""
        nodes, targets, further = self._read(step - 1, block)
        jumped = np.where(further == nodes, np.minimum(nodes, targets), further)
        self._after(step).write(block, target=jumped)
        return bool((jumped != targets).any())

    def _find_tops(self, jumps: int, tops: Blocks, block: int) -> int:
        """A node that has reached no top becomes one. Return how many the block has."""
        nodes, targets, further = self._read(jumps, block)
        top = np.where(further == targets, targets, nodes)
        tops.write(block, top=top, rank=np.cumsum(top == nodes, dtype=np.int32) - 1)
        return int((top == nodes).sum())

    def _number(self, tops: Blocks, block: int) -> None:
        (top,) = tops.read(block, "top")
        found = top[top != NOBODY]
        (ranks,) = tops.at(found, "rank")
        firsts = tops.files.get("firsts")["firsts"]
        top[top != NOBODY] = ranks + firsts[np.searchsorted(tops.starts, found, "right") - 1]
        self.numbers.write(block, tree=top)
