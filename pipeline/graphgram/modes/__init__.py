"""The two ways to hold a combined kernel: exactly, as tiles, or in low rank, as a factor."""

from typing import Any

from graphgram.matrix import KernelMatrix
from graphgram.modes.base import Mode
from graphgram.modes.exact.mode import Exact
from graphgram.modes.factor import open_factor
from graphgram.modes.low_rank.mode import LowRankMode
from graphgram.store.manifest import CombinedManifest, PlannedManifest
from graphgram.store.objects import Objects
from graphgram.store.records import ModeName
from graphgram.store.tiles import COMBINED

EXACT = Exact()
LOW_RANK = LowRankMode()
MODES: dict[ModeName, Mode[Any]] = {EXACT.name: EXACT, LOW_RANK.name: LOW_RANK}


def matrix_of(objects: Objects, manifest: PlannedManifest, name: str) -> KernelMatrix:
    """Return a stored member, or "combined". In low rank only the second is an approximation."""
    mode = MODES[manifest.plan.mode]
    if name != COMBINED:
        return mode.member_matrix(objects, manifest, name)
    combination = CombinedManifest.of(objects, manifest).combination
    factor = open_factor(objects, manifest.dataset, manifest.plan, manifest.approximation)
    return mode.combined_matrix(objects, manifest.dataset, manifest.plan, combination, factor)
