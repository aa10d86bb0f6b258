"""Deciding what a run will compute, and refusing it if need be, before the store is changed."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice

from rich.filesize import decimal

from graphgram.arrays import spans
from graphgram.errors import InputError
from graphgram.graphs import Contents
from graphgram.hashing import digest, digest_bytes
from graphgram.kernels.mmd.deep import DeepMMD
from graphgram.kernels.registry import NamedKernel
from graphgram.learn.deep.lesson import Lesson
from graphgram.stages.run import Run
from graphgram.store.group import RETIRED, grid_key, retired_folder
from graphgram.store.manifest import Dataset, Member, Plan
from graphgram.store.objects import Objects
from graphgram.store.shards import read_column, read_digests, read_shard, read_whole_column
from graphgram.store.tiles import GROUP

_LARGEST_TILE, _SMALLEST_TILE = 1024, 64
_NODES_PER_STRIP = 40_000  # An MMD tile this size takes a few seconds.
_FEWEST_STRIPS, _WORTH_A_TASK = 4, 256


def make_plan(run: Run, dataset: Dataset, home: Objects) -> tuple[list[NamedKernel], Plan]:
    """The fitted kernels and the key of every tile, for a dataset whose shards are in `home`."""
    run.config.cluster.check_size(dataset.graphs)
    stack = _fit(run, dataset, home)
    tile = _choose_tile(dataset) if run.config.gram.tile == "auto" else run.config.gram.tile
    digests = read_digests(home, dataset.shards)
    blocks = [digest_bytes(digests[rows].tobytes()) for rows in spans(dataset.graphs, tile)]
    id_blocks = []
    if any(kernel.by_id for _, kernel in stack):
        ids = chain.from_iterable(part.to_pylist() for part in read_column(home, dataset.shards, "id"))
        id_blocks = [digest(block, list(islice(ids, tile))) for block in blocks]
    plan = Plan(mode="exact", tile=tile, blocks=blocks, id_blocks=id_blocks, members=members_of(stack, tile))
    _check_disk(run, dataset, plan)
    return stack, plan


def make_lessons(stack: Sequence[NamedKernel], dataset: Dataset, home: Objects) -> dict[str, Lesson]:
    """What each kernel with a network is to learn from, by its name."""
    deep = {names[0]: kernel for names, kernel in stack if isinstance(kernel, DeepMMD)}
    if not deep:
        return {}
    ids = read_whole_column(home, dataset.shards, "id").to_numpy(zero_copy_only=False)
    digests, classes = read_digests(home, dataset.shards), read_whole_column(home, dataset.shards, "class").to_pylist()
    return {name: Lesson.of(kernel, ids, digests, classes) for name, kernel in deep.items()}


def _fit(run: Run, dataset: Dataset, home: Objects) -> list[NamedKernel]:
    contents = Contents(dataset.node_labels, dataset.node_attributes, dataset.edge_labels)
    stack = [
        NamedKernel(names, kernel.fit(read_shard(home, shard) for shard in dataset.shards))
        for names, kernel in run.config.stack(contents, dataset.nodes / dataset.graphs)
    ]
    for shard in dataset.shards:
        graphs = read_shard(home, shard)
        for _, kernel in stack:
            kernel.check(graphs)
    return stack


def members_of(stack: Sequence[NamedKernel], tile: int) -> list[Member]:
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
                    by_id=kernel.by_id,
                )
            )
            repeats[member.key] += 1
    return members


def _choose_tile(dataset: Dataset) -> int:
    """From the graphs alone, so that a run with other workers reuses the tiles."""
    by_work = _NODES_PER_STRIP * dataset.graphs / dataset.nodes
    by_count = max(_WORTH_A_TASK, dataset.graphs / _FEWEST_STRIPS)
    tile = _LARGEST_TILE
    while tile > max(_SMALLEST_TILE, min(by_work, by_count)):
        tile //= 2
    return tile


def _check_disk(run: Run, dataset: Dataset, plan: Plan) -> None:
    objects, stored, grid = run.objects, run.manifest.plan, grid_key(plan.blocks)
    available = objects.free_bytes() + objects.bytes_below(GROUP) + objects.bytes_below(RETIRED)
    if stored and stored.blocks == plan.blocks:
        # Kernels outside the stack keep their space.
        keys = {member.key for member in plan.members}
        kept = [f"{GROUP}/{member.name}" for member in stored.members if member.key not in keys]
        kept += [retired_folder(grid, key) for key in objects.folders(f"{RETIRED}/{grid}") - keys]
        available -= sum(map(objects.bytes_below, kept))
    arrays = len(plan.members) + 1
    needed = arrays * 4 * (len(plan.blocks) * plan.tile) ** 2
    if needed > available:
        raise InputError(
            f"{objects.root}: {arrays} matrices of {dataset.graphs:,} graphs take {decimal(needed)}, but the disk "
            f"has room for {decimal(available)}. Use fewer kernels or graphs, or a larger disk."
        )
