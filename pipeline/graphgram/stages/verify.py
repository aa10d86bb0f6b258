"""Reading every file of a store, and holding it to the manifest and its checksum."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import call

from graphgram.errors import StoreError
from graphgram.model.stack import read_checkpoint
from graphgram.store import features, networks
from graphgram.store.factor import FACTOR
from graphgram.store.group import check_metadata, planned_arrays
from graphgram.store.manifest import File, Manifest
from graphgram.store.objects import Fault, Objects
from graphgram.store.tables import is_intact
from graphgram.store.tiles import COMBINED
from graphgram.support.executors import Executor
from graphgram.support.progress import track

_Check = Callable[[], list[Fault]]
_FILES_PER_TASK = 64


def find_faults(objects: Objects, manifest: Manifest, executor: Executor) -> list[Fault]:
    """What a stage has not finished is no fault by being absent."""
    checks, faults = list(_checks(objects, manifest)), set[Fault]()
    with track("verify: parts", len(checks)) as advance:
        for _, found in executor.map(call, checks):
            faults.update(found)
            advance(1)
    if "combine" in manifest.finished:
        faults.update(check_metadata(objects, manifest))
    return list({fault.path: fault for fault in sorted(faults)}.values())


def _checks(objects: Objects, manifest: Manifest) -> Iterator[_Check]:
    small: Iterator[_Check] = iter(
        [
            *(partial(_check_file, objects, file) for file in manifest.files()),
            *(
                partial(_check_features, objects, name, rows, "encode" in manifest.finished)
                for name, rows in features.planned_features(manifest).items()
            ),
            *(
                partial(
                    _check_network,
                    objects,
                    manifest.networks[kernel.names[0]].key,
                )
                for kernel in (
                    manifest.plan.kernels if manifest.plan and "encode" in manifest.finished else ()
                )
                if kernel.names[0] in manifest.networks
            ),
        ]
    )
    while batch := list(islice(small, _FILES_PER_TASK)):
        yield partial(_check_all, batch)
    for array in planned_arrays(objects, manifest):
        stage = "combine" if array.spec.name in (COMBINED, FACTOR) else "gram"
        yield from (
            partial(array.check_strip, strip, stage in manifest.finished)
            for strip in range(len(array.blocks))
        )


def _check_all(checks: list[_Check]) -> list[Fault]:
    return [fault for check in checks for fault in check()]


def _check_file(objects: Objects, file: File) -> list[Fault]:
    return [] if is_intact(objects, file) else [objects.fault_at(file.path)]


def _check_features(objects: Objects, name: str, rows: int, promised: bool) -> list[Fault]:
    path = f"{features.FOLDER}/{name}"
    with suppress(StoreError):
        if not (promised or objects.has(path)) or len(features.read_whole(objects, name)) == rows:
            return []
    return [objects.fault_at(path)]


def _check_network(objects: Objects, key: str) -> list[Fault]:
    try:
        read_checkpoint(objects, key)
    except StoreError:
        return [objects.fault_at(networks.checkpoint_path(key))]
    return []
