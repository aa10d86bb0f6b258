"""Shards to features, a shard and a kernel to a task."""

from functools import partial

from graphgram.errors import GraphgramError
from graphgram.kernels.base import Kernel
from graphgram.progress import track
from graphgram.stages.run import Outcome, Run
from graphgram.store import features
from graphgram.store.manifest import Shard
from graphgram.store.objects import Objects
from graphgram.store.shards import read_shard


def encode(run: Run) -> Outcome:
    if run.intended != run.manifest.plan:
        run.manifest.plan, run.manifest.combination, run.manifest.clustering = run.intended, None, None
        run.reopen("encode")

    kernels = {kernel.key: kernel for _, kernel in run.stack}
    wanted = {
        features.name_of(key, shard.key(kernel.by_id)): (kernel, shard)
        for key, kernel in kernels.items()
        for shard in run.dataset.shards
    }
    stored = {name for name, size in run.objects.list(features.FOLDER) if size}
    for key in run.objects.folders(features.FOLDER) - kernels.keys():
        run.objects.delete_all(f"{features.FOLDER}/{key}")
    for name in stored - wanted.keys():
        run.objects.delete(f"{features.FOLDER}/{name}")

    missing = [work for name, work in wanted.items() if name not in stored]
    with track("encode: shards", len(missing)) as advance:
        for _ in run.executor.map(partial(_encode_shard, run.objects), missing):
            advance(1)
    return Outcome(f"{len(missing):,} feature shards computed, {len(wanted) - len(missing):,} reused")


def _encode_shard(objects: Objects, work: tuple[Kernel, Shard]) -> None:
    kernel, shard = work
    table = kernel.encode(read_shard(objects, shard))
    if len(table) != shard.graphs:
        raise GraphgramError(
            f"The kernel '{kernel.kind}' encoded {shard.graphs:,} graphs as {len(table):,} rows, not one row each. "
            "That is a fault in the kernel: tell its authors."
        )
    features.write_features(objects, features.name_of(kernel.key, shard.key(kernel.by_id)), table)
