"""Files to Parquet shards."""

from collections import Counter

import pyarrow as pa

from graphgram.errors import InputError
from graphgram.hashing import digest
from graphgram.progress import track
from graphgram.stages.run import Outcome, Run
from graphgram.store import results, shards
from graphgram.store.group import RETIRED
from graphgram.store.manifest import Dataset, Shard
from graphgram.store.objects import SCRATCH
from graphgram.store.tables import all_present

_STAGING = f"{SCRATCH}/ingest"


def ingest(run: Run) -> Outcome:
    key, stored = digest(run.sources.key, run.config.source.shard_size), run.manifest.dataset
    unchanged = (
        stored is not None
        and stored.key == key
        and all_present(run.objects, shards.FOLDER, stored.shards)
        and all_present(run.objects, results.FOLDER, [stored.rejects])
    )
    dataset = run.dataset if unchanged else _stage(run, key)
    # Settings that these graphs cannot meet also leave the store as it was.
    run.config.cluster.check_size(dataset.graphs)
    if not unchanged:
        _commit(run, dataset)
    summary = f"{dataset.graphs:,} graphs, {dataset.rejected:,} rejected"
    return Outcome(summary + (", unchanged" if unchanged else ""), dataset.warnings)


def _stage(run: Run, key: str) -> Dataset:
    """Read everything into scratch space, so that bad input leaves the store as it was."""
    run.objects.delete_all(_STAGING)
    written: list[Shard] = []
    rejects, totals = [results.rejects_table([])], Counter[str]()
    with track("ingest: graphs") as advance:
        for batch in run.sources.batches():
            if len(graphs := batch.graphs):
                written.append(shards.write_shard(run.objects, _STAGING, len(written), graphs))
                contents = graphs.contents
            if batch.rejects:
                rejects.append(results.rejects_table(batch.rejects))
            totals.update(graphs=len(graphs), nodes=int(graphs.node_offsets[-1]), edges=len(graphs.edges))
            totals.update(self_loops_dropped=batch.dropped.self_loops, repeats_dropped=batch.dropped.repeats)
            advance(len(graphs))

    rejected = pa.concat_tables(rejects)
    if totals["graphs"] < 2:
        raise InputError(
            f"{', '.join(run.config.source.paths)}: comparing takes at least two usable graphs, and there "
            f"{'is one' if totals['graphs'] else 'are none'}. {_describe(rejected) or 'Add more graphs.'}"
        )
    return Dataset(
        key=key,
        sources=list(run.config.source.paths),
        shards=written,
        rejected=len(rejected),
        rejects=results.write_rejects(run.objects, _STAGING, rejected),
        warnings=[f"{_describe(rejected)} All are in {results.REJECTS}."] if len(rejected) else [],
        **totals,
        **contents._asdict(),
    )


def _describe(rejected: pa.Table) -> str:
    if not len(rejected):
        return ""
    first = rejected[:1].to_pylist()[0]
    count = f"{len(rejected):,} records were" if len(rejected) > 1 else "1 record was"
    return f"{count} rejected, first at {first['file']}, line {first['line']}: {first['reason'].rstrip('.')}."


def _commit(run: Run, dataset: Dataset) -> None:
    manifest = run.manifest
    contents = [shard.content for shard in manifest.dataset.shards] if manifest.dataset else None
    manifest.dataset = manifest.plan = manifest.combination = manifest.clustering = None
    run.reopen("ingest")
    if contents != [shard.content for shard in dataset.shards]:
        run.objects.delete_all(RETIRED)
    for folder in (shards.FOLDER, results.FOLDER):
        run.objects.delete_all(folder)
        run.objects.move_all(f"{_STAGING}/{folder}", folder)
    manifest.dataset = dataset
