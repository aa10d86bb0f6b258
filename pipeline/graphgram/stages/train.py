"""Shards to frozen networks, a network to a task, for the kernels that have one."""

import time
from functools import partial

from graphgram.kernels.base import Device
from graphgram.kernels.registry import NamedKernel
from graphgram.kernels.trainable import Checkpoint, TrainingJob
from graphgram.model.stack import read_checkpoint, record_stack
from graphgram.stages.planning import members_of
from graphgram.stages.run import Outcome, Run
from graphgram.store import networks
from graphgram.store.manifest import Network, Shard
from graphgram.store.objects import Objects
from graphgram.store.shards import read_graphs_at
from graphgram.support.progress import track

SECONDS_BETWEEN_CHECKPOINTS = 10.0


def train(run: Run) -> Outcome:
    if run.frozen:
        return Outcome("frozen" if run.manifest.networks else "no kernel has a network")
    jobs = {job.key: job for job in run.training_jobs.values()}
    trained = _finish(run, list(jobs.values()))

    records, frozen = {}, {}
    for name, job in run.training_jobs.items():
        checkpoint = _load(run.objects, job)
        frozen[name] = job.trained_kernel(checkpoint)
        records[name] = Network(
            key=job.key,
            used_classes=job.kernel.uses_classes,
            graphs=len(job.positions),
            loss_curve=list(checkpoint.loss_curve),
            trained_on=networks.write_trained_on(
                run.objects, job.key, run.dataset.shards, job.positions
            ),
        )
    if records != run.manifest.networks:
        run.manifest.networks = records
        run.reopen("train")

    assert run.intended, "ingest comes first"
    run.stack = [NamedKernel(names, frozen.get(names[0], kernel)) for names, kernel in run.stack]
    run.intended.members, run.intended.kernels = (
        members_of(run.stack, run.intended.tile),
        record_stack(run.stack),
    )
    reused = sum(job.kernel.epochs for job in jobs.values()) - trained
    return Outcome(
        f"{trained:,} epochs trained, {reused:,} reused" if jobs else "no kernel has a network"
    )


def _finish(run: Run, jobs: list[TrainingJob]) -> int:
    """Train in rounds that each end with a checkpoint, and return how many epochs that took."""
    left = {job.key: job.kernel.epochs - _load(run.objects, job).epochs for job in jobs}
    if total := sum(left.values()):
        run.reopen("train")
    one_round = partial(_train_a_while, run.objects, run.dataset.shards, run.config.compute.device)
    with track("train: epochs", total) as advance:
        while unfinished := [job for job in jobs if left[job.key]]:
            for position, still_left in run.executor.map(
                one_round, unfinished, on_gpu=lambda _: True
            ):
                advance(left[unfinished[position].key] - still_left)
                left[unfinished[position].key] = still_left
    return total


def _train_a_while(objects: Objects, shards: list[Shard], device: Device, job: TrainingJob) -> int:
    start, deadline = _load(objects, job), time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
    for checkpoint in job.train(start, partial(read_graphs_at, objects, shards), device):
        if not (left := job.kernel.epochs - checkpoint.epochs) or time.monotonic() > deadline:
            objects.put(networks.checkpoint_path(job.key), checkpoint.to_npz())
            return left
    return 0  # A worker that died had just finished.


def _load(objects: Objects, job: TrainingJob) -> Checkpoint:
    if objects.find(networks.checkpoint_path(job.key)) is None:
        return job.kernel.first_checkpoint()
    return read_checkpoint(objects, job.key)
