"""The start of a repair: shards come back from the sources, and all else that is bad makes way for the stages."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from graphgram.config import Config
from graphgram.errors import InputError, StoreError, name_some
from graphgram.graphs import Graphs, concatenate
from graphgram.readers import Reject
from graphgram.stages.ingest import resume_appended
from graphgram.stages.later import open_later
from graphgram.stages.planning import prepare
from graphgram.stages.run import Outcome, Run
from graphgram.store import results
from graphgram.store.manifest import Shard
from graphgram.store.objects import Fault
from graphgram.store.shards import Catalogue, write_graphs
from graphgram.store.tables import is_intact, read_table
from graphgram.support.arrays import offsets_of
from graphgram.support.hashing import digest_bytes

log = logging.getLogger(__name__)


def clear(run: Run, faults: Sequence[Fault]) -> None:
    """What cannot be brought back is left as it is."""
    paths, dataset = {fault.path for fault in faults}, run.manifest.dataset
    if dataset and run.manifest.complete:
        lost = [number for number, shard in enumerate(dataset.shards) if shard.path in paths]
        if lost or dataset.rejects.path in paths:
            _read_again(run, lost, dataset.rejects.path in paths)
        paths -= {dataset.rejects.path, *(shard.path for shard in dataset.shards)}
    for path in paths:
        run.objects.delete(path)


def ingest(run: Run) -> Outcome:
    """From the store's own shards."""
    if run.dataset.appended:
        resume_appended(run, run.dataset, run.config)
    run.catalogue = Catalogue.read(run.objects, run.dataset.shards)
    prepare(run, run.dataset, run.objects, keep_grid=True, unchecked=[])
    return Outcome(f"{run.dataset.graphs:,} graphs, from the store")


def _read_again(run: Run, lost: list[int], lost_rejects: bool) -> None:
    dataset, ids = run.dataset, _ids(run) if lost else pa.array([], pa.string())
    starts = offsets_of([shard.graphs for shard in dataset.shards])
    wanted = {number: ids[starts[number] : starts[number + 1]].to_pylist() for number in lost}
    names, found, rejects = (
        {name for part in wanted.values() for name in part},
        list[Graphs](),
        list[Reject](),
    )
    for path in dataset.sources if lost or dataset.rejected else ():
        try:
            sources, _ = open_later(
                Config.parse({"source": {"paths": [path]}}), run.objects, run.manifest, True
            )
            for batch in sources.batches(run.executor):
                found.append(
                    batch.graphs[np.flatnonzero([name in names for name in batch.graphs.ids])]
                )
                rejects += batch.rejects
        except InputError as error:
            log.warning(str(error))

    graphs = concatenate(found) if any(map(len, found)) else None
    for number, shard_ids in wanted.items():
        shard = dataset.shards[number]
        dataset.shards[number] = write_graphs(
            run.objects, shard.path, _same_as(run, shard, shard_ids, graphs)
        )
    if lost_rejects:
        if len(rejects) != dataset.rejected:
            log.warning(
                f"The sources now give {len(rejects):,} of the {dataset.rejected:,} rejects that were listed."
            )
        dataset.rejects = results.write_rejects(run.objects, results.rejects_table(rejects))
    run.manifest.save(run.objects)


def _ids(run: Run) -> pa.Array:
    assert run.manifest.clustering, "the store is complete"
    for file in (run.manifest.clustering.clusters, run.manifest.clustering.embedding):
        if is_intact(run.objects, file):
            return read_table(run.objects, file, ["id"])["id"].combine_chunks()
    raise StoreError(
        f"{run.objects.root} has lost both graphs and the tables that name them. Repeat the run."
    )


def _same_as(run: Run, shard: Shard, ids: list[str], graphs: Graphs | None) -> Graphs:
    # Of two with one id, the store took the first.
    place_of = (
        {name: place for place, name in reversed(list(enumerate(graphs.ids)))} if graphs else {}
    )
    if graphs and place_of.keys() >= set(ids):
        again = graphs[[place_of[name] for name in ids]]
        if digest_bytes(again.digests().tobytes()) == shard.content:
            return again
    raise StoreError(
        f"{run.objects.root / shard.path} cannot be rebuilt, since its graphs are no longer in the sources "
        f"({name_some(run.dataset.sources)}; relative paths start from the current folder). "
        "Restore the file or the sources from a backup, or repeat the run."
    )
