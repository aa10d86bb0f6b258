"""Deciding what a run will compute, and refusing it if need be, before the store is changed."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from graphgram.context import Context, Ingested, Stack
from graphgram.errors import InputError
from graphgram.kernels.registry import NamedKernel, expand
from graphgram.kernels.trainable import Trainable, TrainingJob
from graphgram.model.recipe import whole_profile
from graphgram.model.stack import load_kernels, record_kernels, record_members
from graphgram.modes.base import Mode
from graphgram.planning.refusal import refuse_unfit
from graphgram.planning.room import room_for_arrays, room_for_refit, room_in_place
from graphgram.planning.sizing import choose_mode
from graphgram.store.arrays import member_tiles
from graphgram.store.catalogue import Catalogue
from graphgram.store.manifest import Manifest
from graphgram.store.objects import Objects
from graphgram.store.records import Plan, Shard
from graphgram.store.shards import read_shard, read_whole_column
from graphgram.support.arrays import spans
from graphgram.support.executors import IN_PROCESS
from graphgram.support.hashing import digest, digest_bytes

_MOST_GRAPHS = 2**31 - 1  # Positions are 32-bit numbers.
_SHARDS_PER_TASK = 32


@dataclass(frozen=True)
class Prepared:
    """All that the stages after `ingest` start from."""

    mode: Mode[Any]
    reason: str  # Why that mode was chosen.
    stack: Stack  # Its kernels are fitted, and those that have a job are still to be trained.
    jobs: dict[str, TrainingJob]
    entries: list[Any]  # What the kernels were made from. There are none if they were loaded.


def prepare(
    context: Context,
    graphs: Ingested,
    stored: Manifest,
    *,
    unchecked: Sequence[Shard],
    keep_grid: bool,
    in_place: bool,
) -> Prepared:
    """Fit the kernels, choose the mode, and raise an `InputError` if the run cannot be done.

    `stored` is the manifest from before the run. The kernels must accept the graphs of the
    `unchecked` shards. `keep_grid` keeps the stored mode and tile size. `in_place` says that the
    arrays will be overwritten, and not staged beside the stored ones.
    """
    config, dataset = context.config, graphs.dataset
    config.cluster.check_size(dataset.learned_on)
    if dataset.graphs > _MOST_GRAPHS:
        raise InputError(
            f"{context.objects.root}: a store holds at most {_MOST_GRAPHS:,} graphs, and this one "
            f"would have {dataset.graphs:,}. Divide the sources among several stores."
        )
    frozen_plan = stored.plan if dataset.frozen else None
    if frozen_plan:
        entries = []
        kernels = load_kernels(context.objects, frozen_plan, stored.networks)
    else:
        entries = config.stack(whole_profile(context.objects, dataset))
        kernels = _fit_kernels(context, dataset.shards, entries)
    _check_graphs(context, kernels, unchecked)

    kept = stored.plan if keep_grid else None
    mode, cost = choose_mode(config, kernels, dataset.graphs, dataset.nodes, kept)
    by_id = any(kernel.by_id for _, kernel in kernels)
    graphs = replace(graphs, by_details=any(kernel.by_details for _, kernel in kernels))
    blocks, id_blocks, detail_blocks = _strip_digests(context, graphs, cost.tile, by_id)
    fitted_on = digest(blocks, id_blocks, *detail_blocks)
    plan = Plan(
        mode=mode.name,
        tile=cost.tile,
        blocks=blocks,
        id_blocks=id_blocks,
        members=record_members(kernels, cost.tile),
        kernels=record_kernels(kernels),
        fitted_on=frozen_plan.fitted_on if frozen_plan else fitted_on,
        detail_blocks=detail_blocks,
    )
    refuse_unfit(cost, str(context.objects.root), _room(context, graphs, stored, plan, in_place))

    if frozen_plan:
        stack = Stack(graphs, plan, kernels, stored.networks)
        return Prepared(mode, cost.reason, stack, {}, entries)
    jobs = _training_jobs(context, graphs, kernels)
    return Prepared(mode, cost.reason, Stack(graphs, plan, kernels, {}), jobs, entries)


def _fit_kernels(context: Context, shards: list[Shard], entries: list[Any]) -> list[NamedKernel]:
    return [
        NamedKernel(names, kernel.fit(read_shard(context.objects, shard) for shard in shards))
        for names, kernel in expand(entries)
    ]


def _check_graphs(context: Context, kernels: list[NamedKernel], shards: Sequence[Shard]) -> None:
    """Raise for the first graph that a kernel refuses. A few shards are not worth a worker."""
    executor = context.executor if len(shards) > _SHARDS_PER_TASK else IN_PROCESS
    tasks = (shards[span] for span in spans(len(shards), _SHARDS_PER_TASK))
    deque(executor.in_order(partial(_check_shards, context.objects, kernels), tasks), maxlen=0)


def _check_shards(objects: Objects, kernels: list[NamedKernel], shards: Sequence[Shard]) -> None:
    for shard in shards:
        batch = read_shard(objects, shard)
        for _, kernel in kernels:
            kernel.check(batch)


def _strip_digests(
    context: Context, graphs: Ingested, tile: int, by_id: bool
) -> tuple[list[str], list[str], list[str]]:
    """Return digests of each strip's graphs, of those with their ids, and of their details.

    The last two lists are empty unless a kernel depends on what they cover.
    """
    blocks, id_blocks, detail_blocks = [], [], []
    for strip in Catalogue.in_runs(context.objects, graphs.dataset.shards, tile):
        blocks.append(digest_bytes(strip.digests.tobytes()))
        if by_id:
            id_blocks.append(digest(blocks[-1], strip.ids.to_pylist()))
        if graphs.by_details:
            detail_blocks.append(digest_bytes(strip.details.tobytes()))
    return blocks, id_blocks, detail_blocks


def _room(context: Context, graphs: Ingested, stored: Manifest, plan: Plan, in_place: bool) -> int:
    objects = context.objects
    member_keys = {matrix.key for matrix in member_tiles(objects, graphs.dataset, plan).values()}
    if in_place:
        return room_in_place(objects.committed, stored.plan, plan, member_keys)
    if graphs.dataset.frozen:
        return room_for_arrays(objects)
    return room_for_refit(objects, stored.plan, member_keys)


def _training_jobs(
    context: Context, graphs: Ingested, kernels: Sequence[NamedKernel]
) -> dict[str, TrainingJob]:
    trainable = {names[0]: kernel for names, kernel in kernels if isinstance(kernel, Trainable)}
    if not trainable:
        return {}
    if not context.config.compute.is_remote:
        for kernel in trainable.values():
            kernel.check_can_train()
    catalogue = Catalogue.read(context.objects, graphs.dataset.shards)
    ids = catalogue.ids.to_numpy(zero_copy_only=False)
    classes = read_whole_column(context.objects, graphs.dataset.shards, "class").to_pylist()
    return {
        name: TrainingJob.of(kernel, ids, catalogue.digests, classes)
        for name, kernel in trainable.items()
    }
