"""Files to Parquet shards."""

from collections import Counter

import pyarrow as pa

from graphgram.errors import InputError
from graphgram.hashing import digest
from graphgram.progress import track
from graphgram.readers import Reject
from graphgram.readers.batches import RejectPolicy
from graphgram.readers.values import is_measurement
from graphgram.stages.planning import make_lessons, make_plan
from graphgram.stages.run import Outcome, Run
from graphgram.store import results, shards
from graphgram.store.manifest import MOST_CLASSES_COUNTED, Dataset, Shard
from graphgram.store.objects import SCRATCH, Objects
from graphgram.store.tables import is_intact, read_table

_STAGING = f"{SCRATCH}/ingest"
_MOST_NUMERIC_CLASSES = 20


def ingest(run: Run) -> Outcome:
    """Reads into scratch space and plans the run first, so that a refusal leaves the store as it was."""
    key, stored = digest(run.sources.key, run.config.source.shard_size), run.manifest.dataset
    if stored and stored.key == key and all(is_intact(run.objects, f) for f in [*stored.shards, stored.rejects]):
        dataset, home = stored, run.objects
        _apply_reject_policy(run, stored)
    else:
        run.objects.delete_all(_STAGING)
        home = run.objects.below(_STAGING)
        dataset = read_sources(run, key, home)
    run.stack, run.intended = make_plan(run, dataset, home)
    run.lessons = make_lessons(run.stack, dataset, home)
    if dataset is not stored:
        _commit(run, dataset)
    dataset.sources, dataset.warnings = list(run.config.source.paths), _warnings(run, dataset)
    summary = f"{dataset.graphs:,} graphs, {dataset.rejected:,} rejected"
    return Outcome(summary + (", unchanged" if dataset is stored else ""), dataset.warnings)


def read_sources(run: Run, key: str, home: Objects) -> Dataset:
    written: list[Shard] = []
    classes: set[str] = set()
    rejects, totals = [results.rejects_table([])], Counter[str]()
    with track("ingest: graphs") as advance:
        for batch in run.sources.batches(run.executor):
            if len(graphs := batch.graphs):
                written.append(shards.write_shard(home, len(written), graphs))
                contents = graphs.contents
            if batch.rejects:
                rejects.append(results.rejects_table(batch.rejects))
            totals.update(graphs=len(graphs), nodes=int(graphs.node_offsets[-1]), edges=len(graphs.edges))
            totals.update(self_loops_dropped=batch.dropped.self_loops, repeats_dropped=batch.dropped.repeats)
            totals.update(one_way_edges=batch.dropped.one_way)
            named = [] if graphs.classes is None else [name for name in graphs.classes if name is not None]
            totals.update(without_class=len(graphs) - len(named))
            classes.update(named if len(classes) < MOST_CLASSES_COUNTED else ())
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
        classes=min(len(classes), MOST_CLASSES_COUNTED),
        real_targets=_are_measurements(classes, totals["graphs"] - totals["without_class"]),
        formats=run.sources.formats,
        notes=run.sources.notes,
        shards=written,
        rejected=len(rejected),
        rejects=results.write_rejects(home, rejected),
        warnings=[],
        **totals,
        **contents._asdict(),
    )


def _are_measurements(classes: set[str], graphs: int) -> bool:
    return len(classes) > min(_MOST_NUMERIC_CLASSES, graphs / 2) and any(map(is_measurement, classes))


def _apply_reject_policy(run: Run, stored: Dataset) -> None:
    """The graphs were read by an earlier run, which may have allowed more."""
    policy, rejects = RejectPolicy(run.config.source), read_table(run.objects, stored.rejects)
    policy.note(stored.graphs, stored.rejected, Reject(**rejects[:1].to_pylist()[0]) if stored.rejected else None)
    policy.finish()


def _describe(rejected: pa.Table) -> str:
    if not len(rejected):
        return ""
    first = rejected[:1].to_pylist()[0]
    count = f"{len(rejected):,} records were" if len(rejected) > 1 else "1 record was"
    return f"{count} rejected, first at {first['file']}, line {first['line']}: {first['reason'].rstrip('.')}."


def _warnings(run: Run, dataset: Dataset) -> list[str]:
    rejected = _describe(read_table(run.objects, dataset.rejects))
    return [f"{rejected} All are in {results.REJECTS}."] * bool(rejected) + run.sources.warnings


def _commit(run: Run, dataset: Dataset) -> None:
    manifest = run.manifest
    manifest.dataset = manifest.plan = manifest.combination = manifest.clustering = None
    manifest.networks = {}
    run.reopen("ingest")
    run.objects.delete(results.CLUSTERS)
    run.objects.delete(results.EMBEDDING)
    run.objects.delete_all(shards.FOLDER)
    for folder in (shards.FOLDER, results.FOLDER):
        run.objects.move_all(f"{_STAGING}/{folder}", folder)
    manifest.dataset = dataset
