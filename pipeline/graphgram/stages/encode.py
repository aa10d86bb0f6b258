"""Shards to features. A task encodes a shard, or only one kernel of it if there are few shards."""

from collections import defaultdict
from functools import partial

from graphgram.context import Context, Stack
from graphgram.kernels.base import Kernel
from graphgram.kernels.checked import encode_checked
from graphgram.store import features
from graphgram.store.objects import Objects
from graphgram.store.records import Shard
from graphgram.store.shards import read_shard
from graphgram.support.progress import track

_ENOUGH_TASKS = 32

FeatureFiles = dict[str, tuple[Kernel, Shard]]
"""The kernel and the shard that each file of features comes from, by the file's name."""


def wanted_files(stack: Stack) -> FeatureFiles:
    return {
        features.name_of(kernel.key, shard.key(kernel)): (kernel, shard)
        for _, kernel in stack.kernels
        for shard in stack.dataset.shards
    }


def find_missing(context: Context, wanted: FeatureFiles) -> FeatureFiles:
    """Delete the features that are not wanted, and return those that are not stored."""
    objects = context.objects
    kernel_keys = {kernel.key for kernel, _ in wanted.values()}
    for key in objects.folders(features.FOLDER) - kernel_keys:
        objects.delete_all(f"{features.FOLDER}/{key}")
    stored = {name for name, size in objects.list(features.FOLDER) if size}
    for name in stored - wanted.keys():
        objects.delete(f"{features.FOLDER}/{name}")
    return {name: origin for name, origin in wanted.items() if name not in stored}


def extend(context: Context, missing: FeatureFiles) -> None:
    by_shard = defaultdict[Shard, list[Kernel]](list)
    for kernel, shard in missing.values():
        by_shard[shard].append(kernel)
    tasks = list(by_shard.items())
    if len(tasks) < _ENOUGH_TASKS:
        tasks = [(shard, [kernel]) for shard, kernels in tasks for kernel in kernels]
    with track("encode: shards", len(missing)) as advance:
        for _, written in context.executor.map(partial(_encode_shard, context.objects), tasks):
            advance(written)


def _encode_shard(objects: Objects, task: tuple[Shard, list[Kernel]]) -> int:
    shard, kernels = task
    graphs = read_shard(objects, shard)
    for kernel in kernels:
        name = features.name_of(kernel.key, shard.key(kernel))
        features.write_features(objects, name, encode_checked(kernel, graphs))
    return len(kernels)
