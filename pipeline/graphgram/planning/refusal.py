"""Refusing a run that cannot fit, and finding the changes with which it would."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from rich.filesize import decimal

from graphgram.config import Config
from graphgram.errors import InputError
from graphgram.kernels.registry import expand
from graphgram.modes import LOW_RANK
from graphgram.modes.cost import Cost
from graphgram.planning.room import room_for_arrays
from graphgram.planning.sizing import choose_mode
from graphgram.planning.survey import survey
from graphgram.readers import Sources
from graphgram.store.objects import Objects
from graphgram.support.machine import usable_memory

# Nothing smaller than these is suggested.
_FEWEST_ROWS = 64
_SMALLEST_SAMPLE = 256

_BYTES_WORTH_A_SURVEY = 2_500_000
_SURVEY_ERROR = 0.2


def refuse_unfit(cost: Cost, store: str, room: int) -> None:
    obstacle = obstacle_to(cost, room)
    if obstacle:
        raise InputError(f"{store}: {obstacle}")


def refuse_unfit_sources(config: Config, sources: Sources, objects: Objects) -> None:
    """Judge large sources by a sample, to spare a long read. A close call is left to the count."""
    if sources.stored_bytes < _BYTES_WORTH_A_SURVEY:
        return
    try:
        found = survey(sources)
    except InputError:
        return  # The full read will find the first fault, and count the rejects exactly.
    room = room_for_arrays(objects)
    kernels = expand(config.stack(found.profile))
    _, likely = choose_mode(config, kernels, found.graphs, found.nodes)
    fewest_graphs = 1 + int((1 - _SURVEY_ERROR) * found.graphs)
    fewest_nodes = 1 + int((1 - _SURVEY_ERROR) * found.nodes)
    _, at_best = choose_mode(config, kernels, fewest_graphs, fewest_nodes)
    if _shortage(at_best, room):
        refuse_unfit(likely, f"{objects.root}, judged by a sample", room)


def obstacle_to(cost: Cost, room: int) -> str | None:
    """Say why a run does not fit, given `room` bytes of disk, and what would. None if it fits."""
    shortage = _shortage(cost, room)
    if shortage is None:
        return None
    remedies: dict[str, str] = {}
    for key, value, other in _cheaper_runs(cost):
        if key not in remedies and not other.contradiction and _shortage(other, room) is None:
            remedies[key] = f"--set {key}={value}"
    options = list(remedies.values())
    most_graphs = _most_graphs_that_fit(cost, room)
    if most_graphs > 1:
        options.append(f"at most {most_graphs:,} graphs")
    if not options:
        return f"{shortage}. Give it more room."
    return f"{shortage}. It would fit with {', or '.join(options)}."


def _shortage(cost: Cost, room: int) -> str | None:
    if cost.array_bytes > room:
        return (
            f"{cost.arrays_take} {decimal(cost.array_bytes)}, "
            f"but the disk has room for {decimal(max(room, 0))}"
        )
    limit = cost.config.compute.memory
    if limit and cost.worker_memory > limit:
        return (
            f"a worker needs about {decimal(cost.worker_memory)}, "
            f"but compute.memory is {decimal(limit)}"
        )
    needed = cost.driver_memory + cost.local_workers * cost.worker_memory
    if needed > usable_memory():
        return (
            f"the run needs about {decimal(needed)} of memory, "
            f"but this machine has {decimal(usable_memory())}"
        )
    return None


def _most_graphs_that_fit(cost: Cost, room: int) -> int:
    """Find the number by a binary search, one bit at a time."""
    fitting = 0
    for bit in reversed(range(cost.graphs.bit_length())):
        graphs = fitting + (1 << bit)
        fewer = replace(cost, graphs=graphs, nodes=cost.nodes * graphs // cost.graphs)
        if _shortage(fewer, room) is None:
            fitting = graphs
    return fitting


def _cheaper_runs(cost: Cost) -> Iterator[tuple[str, object, Cost]]:
    """Yield runs that differ in one setting, with its key and value, the least changed first."""
    config, cluster = cost.config, cost.config.cluster
    yield "gram.mode", LOW_RANK.name, LOW_RANK.cost(**vars(cost))
    if config.compute.memory:
        gigabytes = ceil(cost.worker_memory / 10**8) / 10
        with_memory = cost.with_setting("compute", memory=cost.worker_memory)
        yield "compute.memory", f"{gigabytes:g}GB", with_memory
    if cluster.method == "spectral" and cluster.k != "auto":
        yield "cluster.method", "kmeans", cost.with_setting("cluster", method="kmeans")

    halved = [  # Each has its section, its name, its present value and its least.
        ("gram", "landmarks", cost.landmarks, _FEWEST_ROWS),
        ("combine", "sample", cost.sample, _SMALLEST_SAMPLE),
        ("neighbors", "k", config.neighbors.k, 1),
        ("cluster", "k", 0 if cluster.k == "auto" else cluster.k, 2),
        ("compute", "workers", cost.local_workers, 1),
    ]
    for halvings in range(1, 12):
        tile = cost.tile >> halvings
        if tile >= _FEWEST_ROWS:
            yield "gram.tile", tile, replace(cost, tile=tile)
        for section, name, present, least in halved:
            value = present >> halvings
            if value >= least:
                yield f"{section}.{name}", value, cost.with_setting(section, **{name: value})
