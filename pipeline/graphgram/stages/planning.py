"""Deciding what a run will compute, and refusing it if need be, before the store is changed."""

from collections import Counter
from collections.abc import Sequence

from graphgram.kernels.registry import NamedKernel
from graphgram.kernels.trainable import Trainable, TrainingJob
from graphgram.model.stack import record_stack, restore_stack
from graphgram.planning.refusal import refuse_unfit
from graphgram.planning.sizing import Job
from graphgram.stages.run import Run
from graphgram.store.chunks import GROUP
from graphgram.store.factor import FACTOR
from graphgram.store.group import RETIRED, grid_key, retired_folder
from graphgram.store.journal import Staged
from graphgram.store.manifest import Dataset, Member, Plan, Shard
from graphgram.store.objects import Objects
from graphgram.store.shards import read_shard, read_whole_column
from graphgram.store.tiles import COMBINED
from graphgram.support.arrays import spans
from graphgram.support.hashing import digest, digest_bytes
from graphgram.support.remote import Url


def prepare(
    run: Run, dataset: Dataset, home: Objects, keep_grid: bool, unchecked: Sequence[Shard]
) -> Job:
    """Give `run` its fitted kernels, plan and training jobs, for a dataset whose shards are in `home`."""
    run.config.cluster.check_size(dataset.graphs)
    stored, frozen = run.manifest.plan, run.keeps_learning_for(dataset)
    stack = restore_stack(run.objects, run.manifest) if frozen else _fit(run, dataset, home)
    for shard in unchecked:
        graphs = read_shard(home, shard)
        for _, kernel in stack:
            kernel.check(graphs)

    job = Job.of(run.config, stack, dataset.graphs, dataset.nodes, stored if keep_grid else None)
    strips = list(spans(dataset.graphs, job.tile))
    blocks, id_blocks = [digest_bytes(run.catalogue.digests[rows].tobytes()) for rows in strips], []
    if any(kernel.by_id for _, kernel in stack):
        id_blocks = [
            digest(b, run.catalogue.ids[rows].to_pylist())
            for b, rows in zip(blocks, strips, strict=True)
        ]
    plan = Plan(
        mode=job.mode,
        tile=job.tile,
        blocks=blocks,
        id_blocks=id_blocks,
        members=members_of(stack, job.tile),
        kernels=record_stack(stack),
        fitted_on=stored.fitted_on if stored and frozen else digest(blocks, id_blocks),
    )
    refuse_unfit(job, str(run.objects.root), _room(run, plan, refit=not frozen))
    run.stack, run.intended = stack, plan
    run.training_jobs = {} if frozen else _make_training_jobs(run, dataset, home)
    return job


def members_of(stack: Sequence[NamedKernel], tile: int) -> list[Member]:
    members, repeats = (
        [],
        Counter[str](),
    )  # One kernel may be in the stack twice, and each array needs a key.
    for names, kernel in stack:
        for name, member in zip(names, kernel.members(), strict=True):
            members.append(
                Member(
                    name=name,
                    key=digest(member.key, tile, repeats[member.key]),
                    kind=member.kind,
                    version=member.version,
                    settings=member.model_dump(mode="json"),
                    features=kernel.key,
                    by_id=kernel.by_id,
                )
            )
            repeats[member.key] += 1
    return members


def room_for_arrays(objects: Objects) -> int:
    if isinstance(objects.root, Url) or not objects.exists:
        return objects.free_bytes()
    return objects.free_bytes() + objects.bytes_below(GROUP) + objects.bytes_below(RETIRED)


def _fit(run: Run, dataset: Dataset, home: Objects) -> list[NamedKernel]:
    return [
        NamedKernel(names, kernel.fit(read_shard(home, shard) for shard in dataset.shards))
        for names, kernel in run.config.stack(dataset.contents, dataset.nodes / dataset.graphs)
    ]


def _make_training_jobs(run: Run, dataset: Dataset, home: Objects) -> dict[str, TrainingJob]:
    """Return what each trainable kernel is to learn from, by its name."""
    trainable = {names[0]: kernel for names, kernel in run.stack if isinstance(kernel, Trainable)}
    if not trainable:
        return {}
    if not run.config.compute.elsewhere:
        for kernel in trainable.values():
            kernel.check_can_train()
    ids = run.catalogue.ids.to_numpy(zero_copy_only=False)
    classes = read_whole_column(home, dataset.shards, "class").to_pylist()
    return {
        name: TrainingJob.of(kernel, ids, run.catalogue.digests, classes)
        for name, kernel in trainable.items()
    }


def _room(run: Run, plan: Plan, refit: bool) -> int:
    stored, grid, kept = run.manifest.plan, grid_key(plan.blocks), []
    keys = {member.key for member in plan.members if plan.mode == "exact"}
    replaced = (
        [f"{GROUP}/{member.name}" for member in stored.members if member.key not in keys]
        if stored
        else []
    )
    if isinstance(run.objects, Staged):
        # What a refit replaces stays until it commits.
        kept = [*replaced, f"{GROUP}/{COMBINED}", f"{GROUP}/{FACTOR}"] if refit else []
    elif stored and stored.blocks == plan.blocks:
        # Kernels outside the stack keep their space.
        kept = replaced + [
            retired_folder(grid, key) for key in run.objects.folders(f"{RETIRED}/{grid}") - keys
        ]
    return room_for_arrays(run.objects) - sum(map(run.committed.bytes_below, kept))
