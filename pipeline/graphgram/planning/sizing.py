"""Choosing a run's mode and tile size. This is the only place where the mode is chosen."""

from collections.abc import Sequence
from typing import Any

from rich.filesize import decimal

from graphgram.config import Config
from graphgram.errors import InputError
from graphgram.kernels.registry import NamedKernel
from graphgram.modes import EXACT, LOW_RANK, MODES
from graphgram.modes.base import Mode
from graphgram.modes.cost import Cost
from graphgram.store.records import Plan

_LARGEST_TILE = 1024
_SMALLEST_TILE = 64
_NODES_PER_STRIP = 40_000  # An MMD tile of this size takes a few seconds.
_FEWEST_STRIPS = 4
_GRAPHS_WORTH_A_TASK = 256


def choose_mode(
    config: Config,
    kernels: Sequence[NamedKernel],
    graphs: int,
    nodes: int,
    kept: Plan | None = None,
) -> tuple[Mode[Any], Cost]:
    """Return the mode and its cost: as in the plan `kept`, or else as the settings lead to."""
    gram = config.gram
    tile = _choose_tile(graphs, nodes) if gram.tile == "auto" else gram.tile
    if kept:
        mode, tile, reason = MODES[kept.mode], kept.tile, "as the store is"
    elif gram.mode != "auto":
        mode, reason = MODES[gram.mode], "as gram.mode says"
    else:
        needed = EXACT.cost(config, kernels, graphs, nodes, tile, reason="").array_bytes
        budget = f"the gram.budget of {decimal(gram.budget)}"
        if needed <= gram.budget:
            mode, reason = EXACT, f"the matrices take {decimal(needed)}, within {budget}"
        else:
            mode, reason = LOW_RANK, f"exact matrices would take {decimal(needed)}, over {budget}"
    cost = mode.cost(config, kernels, graphs, nodes, tile, reason)
    if cost.contradiction:
        raise InputError(cost.contradiction)
    return mode, cost


def _choose_tile(graphs: int, nodes: int) -> int:
    """The size depends on the graphs alone, so that a run with other workers reuses the tiles."""
    by_work = _NODES_PER_STRIP * graphs / nodes
    by_count = max(_GRAPHS_WORTH_A_TASK, graphs / _FEWEST_STRIPS)
    tile = _LARGEST_TILE
    while tile > max(_SMALLEST_TILE, min(by_work, by_count)):
        tile //= 2
    return tile
