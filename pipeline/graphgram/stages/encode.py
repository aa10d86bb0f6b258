"""Shards to features, a shard to a task, or a kernel of it if there are few."""

from collections import defaultdict
from functools import partial

from graphgram.kernels.base import Kernel
from graphgram.kernels.checked import encode_checked
from graphgram.stages.run import Outcome, Run
from graphgram.store import features
from graphgram.store.manifest import Shard
from graphgram.store.objects import Objects
from graphgram.store.shards import read_shard
from graphgram.support.progress import track

_ENOUGH_TASKS = 32


def encode(run: Run) -> Outcome:
    if run.intended != run.manifest.plan:
        run.manifest.plan = run.intended
        if not run.frozen:
            run.manifest.forget_learning()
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

    missing = defaultdict[Shard, list[Kernel]](list)
    for name, (kernel, shard) in wanted.items():
        if name not in stored:
            missing[shard].append(kernel)
    work, to_do = list(missing.items()), sum(map(len, missing.values()))
    if len(work) < _ENOUGH_TASKS:
        work = [(shard, [kernel]) for shard, lacking in work for kernel in lacking]
    with track("encode: shards", to_do) as advance:
        for position, _ in run.executor.map(partial(_encode_shard, run.objects), work):
            advance(len(work[position][1]))
    return Outcome(f"{to_do:,} feature shards computed, {len(wanted) - to_do:,} reused")


def _encode_shard(objects: Objects, work: tuple[Shard, list[Kernel]]) -> None:
    shard, kernels = work
    graphs = read_shard(objects, shard)
    for kernel in kernels:
        table = encode_checked(kernel, graphs)
        features.write_features(
            objects, features.name_of(kernel.key, shard.key(kernel.by_id)), table
        )
