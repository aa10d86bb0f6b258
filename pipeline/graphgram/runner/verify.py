"""Reading every file of a store, and holding it to the manifest and its checksum."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from operator import call

from graphgram.config import Config
from graphgram.errors import StoreBusyError, StoreError
from graphgram.model.stack import read_checkpoint
from graphgram.model.workers import workers_for
from graphgram.store import backups, cells, features, journal, lease, manifest_file, networks
from graphgram.store.arrays import planned_arrays
from graphgram.store.factor import FACTOR, StoredFactor
from graphgram.store.group import check_metadata
from graphgram.store.manifest import Manifest, PlannedManifest
from graphgram.store.objects import Fault, Objects
from graphgram.store.records import StoredFile
from graphgram.store.tables import is_intact
from graphgram.store.tiles import COMBINED
from graphgram.support.arrays import spans
from graphgram.support.executors import Executor
from graphgram.support.progress import track

_Check = Callable[[], list[Fault]]
_FILES_PER_TASK = 64


def verify_store(config: Config) -> list[Fault]:
    """Return the store's faults. It is neither changed nor held."""
    objects = journal.view(Objects.at(config.store_uri))
    manifest, _ = manifest_file.load_either(objects)
    running, _ = lease.status(objects)
    if running:
        raise StoreBusyError(
            f"{objects.root} is in use by a live run, which would look like damage. Wait for it."
        )
    with workers_for(objects, config.compute, writing=False) as executor:
        return find_faults(objects, manifest, executor)


def find_faults(objects: Objects, manifest: Manifest, executor: Executor) -> list[Fault]:
    """Return each bad file once. What a stage has not finished is no fault by being absent."""
    checks = list(_checks(objects, manifest))
    faults = set(_check_manifest(objects, manifest))
    with track("verify: parts", len(checks)) as advance:
        for _, found in executor.map(call, checks):
            faults.update(found)
            advance(1)
    if "combine" in manifest.finished:
        faults.update(check_metadata(objects, PlannedManifest.of(objects, manifest)))
    return list({fault.path: fault for fault in sorted(faults)}.values())


def _checks(objects: Objects, manifest: Manifest) -> Iterator[_Check]:
    small = list(_small_checks(objects, manifest))
    for span in spans(len(small), _FILES_PER_TASK):
        yield partial(_check_all, small[span])
    for array in planned_arrays(objects, manifest):
        stage = "combine" if array.spec.name in (COMBINED, FACTOR) else "gram"
        for strip in range(len(array.blocks)):
            part = array.within(array.strip(strip)) if isinstance(array, StoredFactor) else array
            yield partial(part.check_strip, strip, stage in manifest.finished)


def _small_checks(objects: Objects, manifest: Manifest) -> Iterator[_Check]:
    files = manifest.finished_files() + manifest_file.page_files(manifest)
    if manifest.has_backups:
        files += map(backups.copy_of, set(files).intersection(manifest.irreplaceable_files()))
    if "combine" in manifest.finished:
        files += [file for layer in manifest.layers for file in cells.files_of(objects, layer)]
    for file in files:
        yield partial(_check_file, objects, file)
    promised = "encode" in manifest.finished
    for name, rows in features.planned_features(manifest).items():
        yield partial(_check_features, objects, name, rows, promised)
    if "train" in manifest.finished:
        for network in manifest.networks.values():
            yield partial(_check_checkpoint, objects, network.key)


def _check_all(checks: list[_Check]) -> list[Fault]:
    return [fault for check in checks for fault in check()]


def _check_manifest(objects: Objects, manifest: Manifest) -> list[Fault]:
    _, is_lost = manifest_file.load_either(objects)
    if is_lost:
        return [objects.fault_at(manifest_file.PATH)]
    if manifest.has_backups and manifest_file.load_copy(objects) is None:
        return [objects.fault_at(manifest_file.COPY)]
    return []


def _check_file(objects: Objects, file: StoredFile) -> list[Fault]:
    return [] if is_intact(objects, file) else [objects.fault_at(file.path)]


def _check_features(objects: Objects, name: str, rows: int, promised: bool) -> list[Fault]:
    path = f"{features.FOLDER}/{name}"
    if not (promised or objects.has(path)):
        return []
    with suppress(StoreError):
        if len(features.read_whole(objects, name)) == rows:
            return []
    return [objects.fault_at(path)]


def _check_checkpoint(objects: Objects, key: str) -> list[Fault]:
    try:
        read_checkpoint(objects, key)
    except StoreError:
        return [objects.fault_at(networks.checkpoint_path(key))]
    return []
