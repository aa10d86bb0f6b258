"""Deciding what a run will compute: the fitted kernels, the tile size, and the key of every tile."""

from collections import Counter
from collections.abc import Sequence

from graphgram.arrays import spans
from graphgram.errors import InputError
from graphgram.graphs import Contents
from graphgram.hashing import digest, digest_bytes
from graphgram.kernels.registry import NamedKernel
from graphgram.stages.run import Run
from graphgram.store.manifest import Dataset, Member, Plan
from graphgram.store.shards import read_digests, read_shard
from graphgram.store.tiles import GROUP

_LARGEST_TILE, _SMALLEST_TILE = 1024, 64
_NODES_PER_STRIP = 40_000  # An MMD tile this size takes a few seconds.
_FEWEST_STRIPS, _WORTH_A_TASK = 4, 256


def fit_stack(run: Run) -> list[NamedKernel]:
    dataset = run.dataset
    return [
        NamedKernel(names, kernel.fit(read_shard(run.objects, shard) for shard in dataset.shards))
        for names, kernel in run.config.stack(
            Contents(dataset.node_labels, dataset.node_attributes, dataset.edge_labels)
        )
    ]


def make_plan(run: Run, stack: Sequence[NamedKernel]) -> Plan:
    dataset, objects = run.dataset, run.objects
    tile = _choose_tile(dataset) if run.config.gram.tile == "auto" else run.config.gram.tile
    _check_disk(run, tile, arrays=1 + sum(len(names) for names, _ in stack))

    members, repeats = [], Counter[str]()  # One kernel may be in the stack twice, and each array needs a key.
    for names, kernel in stack:
        for name, member in zip(names, kernel.members(), strict=True):
            members.append(
                Member(
                    name=name,
                    key=digest(member.key, tile, repeats[member.key]),
                    kind=member.kind,
                    version=member.version,
                    settings=member.model_dump(mode="json"),
                    state=member.state,
                    features=kernel.key,
                )
            )
            repeats[member.key] += 1
    digests = read_digests(objects, dataset.shards)
    blocks = [digest_bytes(digests[rows].tobytes()) for rows in spans(dataset.graphs, tile)]
    return Plan(mode="exact", tile=tile, blocks=blocks, members=members)


def _choose_tile(dataset: Dataset) -> int:
    """From the graphs alone, so that a run with other workers reuses the tiles."""
    by_work = _NODES_PER_STRIP * dataset.graphs / dataset.nodes
    by_count = max(_WORTH_A_TASK, dataset.graphs / _FEWEST_STRIPS)
    tile = _LARGEST_TILE
    while tile > max(_SMALLEST_TILE, min(by_work, by_count)):
        tile //= 2
    return tile


def _check_disk(run: Run, tile: int, arrays: int) -> None:
    needed = arrays * 4 * (-(-run.dataset.graphs // tile) * tile) ** 2
    available = run.objects.free_bytes() + sum(size for _, size in run.objects.list(GROUP))
    if needed > available:
        raise InputError(
            f"{run.objects.root}: {arrays} matrices of {run.dataset.graphs:,} graphs take {needed / 1e9:,.1f} GB, "
            f"but the disk has room for {available / 1e9:,.1f} GB. Use fewer kernels or graphs, or a larger disk."
        )
