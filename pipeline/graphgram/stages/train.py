"""Shards to frozen networks, a network to a task, for the kernels that have one."""

import time
from functools import partial

from graphgram.kernels.base import Device
from graphgram.kernels.registry import NamedKernel
from graphgram.learn.deep.checkpoint import Checkpoint
from graphgram.learn.deep.lesson import Lesson, require_torch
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
    lessons = {lesson.key: lesson for lesson in run.lessons.values()}
    trained = _finish(run, list(lessons.values()))

    records, frozen = {}, {}
    for name, lesson in run.lessons.items():
        checkpoint = _load(run.objects, lesson)
        frozen[name] = lesson.kernel.with_layers(checkpoint.layers)
        records[name] = Network(
            key=lesson.key,
            used_classes=lesson.kernel.uses_classes,
            graphs=len(lesson.positions),
            loss_curve=checkpoint.loss_curve,
            trained_on=networks.write_trained_on(
                run.objects, lesson.key, run.dataset.shards, lesson.positions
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
    reused = sum(lesson.kernel.epochs for lesson in lessons.values()) - trained
    return Outcome(
        f"{trained:,} epochs trained, {reused:,} reused" if lessons else "no kernel has a network"
    )


def _finish(run: Run, lessons: list[Lesson]) -> int:
    """Train in rounds that each end with a checkpoint, and return how many epochs that took."""
    left = {
        lesson.key: lesson.kernel.epochs - _load(run.objects, lesson).epochs for lesson in lessons
    }
    if total := sum(left.values()):
        run.reopen("train")
    one_round = partial(_train_a_while, run.objects, run.dataset.shards, run.config.compute.device)
    with track("train: epochs", total) as advance:
        while unfinished := [lesson for lesson in lessons if left[lesson.key]]:
            for position, still_left in run.executor.map(
                one_round, unfinished, on_gpu=lambda _: True
            ):
                advance(left[unfinished[position].key] - still_left)
                left[unfinished[position].key] = still_left
    return total


def _train_a_while(objects: Objects, shards: list[Shard], device: Device, lesson: Lesson) -> int:
    require_torch()
    from graphgram.learn.deep import training

    start, deadline = _load(objects, lesson), time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
    for checkpoint in training.train(
        lesson, start, partial(read_graphs_at, objects, shards), device
    ):
        if not (left := lesson.kernel.epochs - checkpoint.epochs) or time.monotonic() > deadline:
            objects.put(networks.checkpoint_path(lesson.key), checkpoint.to_npz())
            return left
    return 0  # A worker that died had just finished.


def _load(objects: Objects, lesson: Lesson) -> Checkpoint:
    if objects.find(networks.checkpoint_path(lesson.key)) is None:
        return Checkpoint.first(lesson.kernel)
    return read_checkpoint(objects, lesson.key, lesson.kernel.levels)
