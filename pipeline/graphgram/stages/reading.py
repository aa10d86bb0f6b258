"""Sources to shards and a description of them, for a run and for an append."""

from collections import Counter
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from graphgram.errors import InputError
from graphgram.readers import Batch, Sources
from graphgram.readers.values import is_measurement
from graphgram.store import results, shards
from graphgram.store.manifest import MOST_CLASSES_COUNTED, Dataset
from graphgram.store.objects import Objects
from graphgram.store.tables import read_table
from graphgram.support.progress import track

_MOST_NUMERIC_CLASSES = 20
_TOTALS = {
    "graphs",
    "nodes",
    "edges",
    "self_loops_dropped",
    "repeats_dropped",
    "one_way_edges",
    "without_class",
}


def write_dataset(
    home: Objects,
    key: str,
    sources: Sources,
    batches: Iterable[Batch],
    earlier: Dataset | None = None,
) -> Dataset:
    """The graphs of `earlier`, which stay where they are, and then those of `batches`."""
    written, classes = list(earlier.shards) if earlier else [], _classes_of(home, earlier)
    totals = Counter[str](earlier.model_dump(include=_TOTALS) if earlier else {})
    rejects = [results.rejects_table([])]
    with track("ingest: graphs") as advance:
        for batch in batches:
            if batch.rejects:
                rejects.append(results.rejects_table(batch.rejects))
            if len(graphs := batch.graphs):
                written.append(shards.write_shard(home, len(written), graphs))
                totals.update(
                    graphs=len(graphs), nodes=int(graphs.node_offsets[-1]), edges=len(graphs.edges)
                )
                totals.update(
                    self_loops_dropped=batch.dropped.self_loops,
                    repeats_dropped=batch.dropped.repeats,
                )
                totals.update(one_way_edges=batch.dropped.one_way)
                named = (
                    []
                    if graphs.classes is None
                    else [name for name in graphs.classes if name is not None]
                )
                totals.update(without_class=len(graphs) - len(named))
                classes.update(named if len(classes) < MOST_CLASSES_COUNTED else ())
            advance(len(graphs))

    rejected = pa.concat_tables(rejects)
    if totals["graphs"] < 2:
        raise InputError(
            f"{', '.join(sources.settings.paths)}: comparing takes at least two usable graphs, and there "
            f"{'is one' if totals['graphs'] else 'are none'}. {describe_rejects(rejected) or 'Add more graphs.'}"
        )
    if earlier:
        rejected = _added_to(read_table(Objects(home.root), earlier.rejects), rejected)
    return Dataset(
        key=key,
        sources=list(sources.settings.paths),
        classes=min(len(classes), MOST_CLASSES_COUNTED),
        real_targets=_are_measurements(classes, totals["graphs"] - totals["without_class"]),
        files=({source.digest: source.name for source in sources.sources})
        | (earlier.files if earlier else {}),
        formats=sources.formats,
        notes=sources.notes,
        shards=written,
        rejected=len(rejected),
        rejects=results.write_rejects(home, rejected),
        warnings=[],
        origin=sources.key,
        columns=sources.sources[0].columns,
        qualified=sources.qualified,
        **totals,
        **sources.contents._asdict(),
    )


def describe_rejects(rejected: pa.Table) -> str:
    if not len(rejected):
        return ""
    first = rejected[:1].to_pylist()[0]
    count = f"{len(rejected):,} records were" if len(rejected) > 1 else "1 record was"
    return f"{count} rejected, first at {first['file']}, line {first['line']}: {first['reason'].rstrip('.')}."


def reject_warnings(objects: Objects, dataset: Dataset) -> list[str]:
    rejected = describe_rejects(read_table(objects, dataset.rejects))
    return [f"{rejected} All are in {results.REJECTS}."] if rejected else []


def _classes_of(home: Objects, dataset: Dataset | None) -> set[str]:
    if not (dataset and dataset.classes):
        return set()
    named = pc.unique(shards.read_whole_column(home, dataset.shards, "class")).drop_null()
    return set(named[:MOST_CLASSES_COUNTED].to_pylist())


def _are_measurements(classes: set[str], graphs: int) -> bool:
    return len(classes) > min(_MOST_NUMERIC_CLASSES, graphs / 2) and any(
        map(is_measurement, classes)
    )


def _added_to(earlier: pa.Table, rejected: pa.Table) -> pa.Table:
    """Each record once, wherever its file now is."""

    def records(table: pa.Table) -> pa.ChunkedArray:
        return pc.binary_join_element_wise(
            table["id"], table["line"].cast(pa.string()), table["reason"], "\n"
        )

    return pa.concat_tables(
        [earlier, rejected.filter(pc.invert(pc.is_in(records(rejected), records(earlier))))]
    )
