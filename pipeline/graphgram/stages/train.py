"""Shards to trained networks, a network to a task, for the kernels that have one."""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from graphgram.context import Context, Stack
from graphgram.kernels.base import Device
from graphgram.kernels.registry import NamedKernel
from graphgram.kernels.trainable import Checkpoint, TrainingJob
from graphgram.model.stack import read_checkpoint, record_kernels, record_members
from graphgram.store import networks
from graphgram.store.objects import Objects
from graphgram.store.records import Network, Shard
from graphgram.store.shards import read_graphs_at
from graphgram.support.progress import track

SECONDS_BETWEEN_CHECKPOINTS = 10.0

Jobs = Mapping[str, TrainingJob]
"""What each trainable kernel is to learn from, by the name of its member."""


def find_missing(context: Context, jobs: Jobs) -> dict[str, int]:
    """Return the number of epochs that remain, by the key of each job."""
    return {
        job.key: job.kernel.epochs - _latest_checkpoint(context.objects, job).epochs
        for job in jobs.values()
    }


def fit(context: Context, untrained: Stack, jobs: Jobs, missing: Mapping[str, int]) -> Stack:
    """Train from the latest checkpoints, and return the stack with its kernels trained."""
    objects, shards = context.objects, untrained.dataset.shards
    _train_in_rounds(context, shards, {job.key: job for job in jobs.values()}, dict(missing))

    records, trained = {}, {}
    for name, job in jobs.items():
        checkpoint = _latest_checkpoint(objects, job)
        trained[name] = job.trained_kernel(checkpoint)
        if not checkpoint.epochs:  # No round has stored a network that trains for no epochs.
            objects.put_if_changed(networks.checkpoint_path(job.key), checkpoint.to_npz())
        records[name] = Network(
            key=job.key,
            used_classes=job.kernel.uses_classes,
            graphs=len(job.positions),
            loss_curve=list(checkpoint.loss_curve),
            trained_on=networks.write_trained_on(objects, job.key, shards, job.positions),
            checkpoint=networks.checkpoint_file(objects, job.key),
        )
    kernels = [
        NamedKernel(names, trained.get(names[0], kernel)) for names, kernel in untrained.kernels
    ]
    # A trained kernel has another key, and so have its members.
    keys = {
        "members": record_members(kernels, untrained.plan.tile),
        "kernels": record_kernels(kernels),
    }
    return Stack(untrained.graphs, untrained.plan.model_copy(update=keys), kernels, records)


def keep(context: Context, stack: Stack) -> Stack:
    """Return a stack that is trained already, with the checksums that format 1 did not record."""
    records = {
        name: network.model_copy(
            update={"checkpoint": networks.checkpoint_file(context.objects, network.key)}
        )
        for name, network in stack.networks.items()
    }
    return replace(stack, networks=records)


def _train_in_rounds(
    context: Context, shards: list[Shard], jobs: Mapping[str, TrainingJob], left: dict[str, int]
) -> None:
    """Each round ends with a checkpoint, so a worker that dies loses at most one round."""
    one_round = partial(_train_a_while, context.objects, shards, context.config.compute.device)
    with track("train: epochs", sum(left.values())) as advance:
        while any(left.values()):
            unfinished = [job for key, job in jobs.items() if left[key]]
            finished = context.executor.map(one_round, unfinished, on_gpu=lambda _: True)
            for position, still_left in finished:
                key = unfinished[position].key
                advance(left[key] - still_left)
                left[key] = still_left


def _train_a_while(objects: Objects, shards: list[Shard], device: Device, job: TrainingJob) -> int:
    """Train for one round, store a checkpoint, and return how many epochs remain."""
    deadline = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
    fetch = partial(read_graphs_at, objects, shards)
    for checkpoint in job.train(_latest_checkpoint(objects, job), fetch, device):
        left = job.kernel.epochs - checkpoint.epochs
        if not left or time.monotonic() > deadline:
            objects.put(networks.checkpoint_path(job.key), checkpoint.to_npz())
            return left
    return 0  # A worker finished this job just before it died.


def _latest_checkpoint(objects: Objects, job: TrainingJob) -> Checkpoint:
    if objects.has(networks.checkpoint_path(job.key)):
        return read_checkpoint(objects, job.key)
    return job.kernel.first_checkpoint()
