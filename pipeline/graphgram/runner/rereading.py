"""Reading a store's sources again, for the shards and the rejects that it has lost."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from graphgram.context import Context
from graphgram.errors import InputError, StoreError, name_some
from graphgram.graphs import Graphs, without_edge_data, without_structures
from graphgram.identities import detail_digests
from graphgram.model.removal import RemovedRecords
from graphgram.model.sources import recorded_reading, reopen_input
from graphgram.packing import concatenate
from graphgram.readers import Batch, Reject
from graphgram.readers.recorded import RecordedReading
from graphgram.store import results
from graphgram.store.manifest import IngestedManifest
from graphgram.store.objects import Fault, Objects
from graphgram.store.partitioned import PartedTable
from graphgram.store.records import ClusterResult, Dataset, Input, Shard
from graphgram.store.shards import write_graphs
from graphgram.store.tables import is_intact
from graphgram.support.arrays import offsets_of
from graphgram.support.hashing import digest_bytes

log = logging.getLogger(__name__)


def reread_lost_files(
    context: Context, manifest: IngestedManifest, faults: Sequence[Fault]
) -> Dataset:
    """Write the lost shards and rejects again, and return the dataset with their checksums."""
    objects, dataset, clustering = context.objects, manifest.dataset, manifest.clustering
    if clustering is None or clustering.dataset != dataset.key:
        return dataset  # Nothing says which graphs each shard held, so the run must read them.
    if dataset.removed_ids and not is_intact(objects, dataset.removed_ids):
        dataset = dataset.model_copy(update={"removed_ids": None})
    bad_paths = {fault.path for fault in faults}
    lost = [number for number, shard in enumerate(dataset.shards) if shard.path in bad_paths]
    ids_by_shard = _ids_by_shard(objects, dataset, clustering, lost)
    has_lost_rejects = not is_intact(objects, dataset.rejects)

    wanted = {name for ids in ids_by_shard.values() for name in ids}
    found: list[Graphs] = []
    rejects: list[Reject] = []
    if wanted or (has_lost_rejects and dataset.rejected):
        removed, outdated = RemovedRecords(objects, dataset), []
        for number, entry in enumerate(dataset.inputs):
            for batch in read_inputs(context, manifest, [entry]):
                graphs = batch.graphs[np.flatnonzero([id in wanted for id in batch.graphs.ids])]
                was_removed = np.array([removed.has(number, id) for id in graphs.ids], bool)
                found.append(graphs[~was_removed])
                outdated.append(graphs[was_removed])
                rejects += [one for one in batch.rejects if not removed.has(number, one.id)]
        found += outdated

    shards = list(dataset.shards)
    for number, ids in ids_by_shard.items():
        same = _same_graphs(shards[number], ids, found)
        if same is None:
            raise StoreError(
                f"{objects.root / shards[number].path} cannot be rebuilt, since its graphs are no "
                f"longer in the sources ({name_some(dataset.sources)}). Restore the file or the "
                "sources from a backup, or repeat the run."
            )
        shards[number] = write_graphs(objects, shards[number].path, same)

    rejects_file = dataset.rejects
    if has_lost_rejects:
        if len(rejects) != dataset.rejected:
            log.warning(
                f"The sources now give {len(rejects):,} of the {dataset.rejected:,} rejects that "
                "were listed."
            )
        rejects_file = results.write_rejects(objects, [results.rejects_table(rejects)])
    inputs = [_without_lost_rejects(objects, entry) for entry in dataset.inputs]
    return dataset.model_copy(update={"shards": shards, "rejects": rejects_file, "inputs": inputs})


def _ids_by_shard(
    objects: Objects, dataset: Dataset, clustering: ClusterResult, numbers: list[int]
) -> dict[int, list[str]]:
    starts = offsets_of([shard.graphs for shard in dataset.shards]).tolist()
    return {n: _stored_ids(objects, clustering, slice(starts[n], starts[n + 1])) for n in numbers}


def _stored_ids(objects: Objects, clustering: ClusterResult, rows: slice) -> list[str]:
    for parts in filter(None, [clustering.clusters, clustering.embedding]):
        with suppress(StoreError):
            tables = PartedTable(objects, parts).lines_of(rows, ["id"])
            return [name for table in tables for name in table["id"].to_pylist()]
    raise StoreError(
        f"{objects.root} has lost both graphs and the tables that name them. Repeat the run."
    )


def read_inputs(
    context: Context, manifest: IngestedManifest, inputs: Sequence[Input]
) -> Iterator[Batch]:
    """Yield the batches of some of a store's inputs, leaving out files that cannot be read."""
    reading = recorded_reading(context.objects, manifest)
    for entry in inputs:
        yield from _read_what_remains(context, entry, reading, entry.settings["paths"])


def _read_what_remains(
    context: Context, entry: Input, reading: RecordedReading, paths: Sequence[str]
) -> Iterator[Batch]:
    """Read some paths together or, if that fails, each that can be read alone."""
    try:
        yield from reopen_input(entry, reading, paths).batches(context.executor)
    except InputError as error:
        if len(paths) == 1:
            log.warning(str(error))
            return
        for path in paths:
            yield from _read_what_remains(context, entry, reading, [path])


def _same_graphs(shard: Shard, ids: list[str], found: list[Graphs]) -> Graphs | None:
    """Return the graphs with these ids, if they are what the shard held.

    A shard with structures goes by those, so a molecule may since have been spelled another way.
    """
    usable = [batch for batch in found if batch.has_structures or not shard.structures]
    if not any(map(len, usable)):
        return None
    candidates = concatenate(usable)
    positions: dict[str, int] = {}
    for position, name in enumerate(candidates.ids):
        positions.setdefault(name, position)  # Of two with one id, the store took the first.
    if not positions.keys() >= set(ids):
        return None
    graphs = candidates[[positions[name] for name in ids]]
    if shard.details:
        is_same = digest_bytes(detail_digests(graphs).tobytes()) == shard.details
        if not is_same or shard.structures:
            return graphs if is_same else None
    else:
        graphs = without_edge_data(without_structures(graphs))
    return graphs if digest_bytes(graphs.digests().tobytes()) == shard.content else None


def _without_lost_rejects(objects: Objects, entry: Input) -> Input:
    lists = {"rejects": entry.rejects, "renamed": entry.renamed}
    lost = [name for name, file in lists.items() if file and not is_intact(objects, file)]
    return entry.model_copy(update=dict.fromkeys(lost))
