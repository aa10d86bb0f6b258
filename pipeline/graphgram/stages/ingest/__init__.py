"""Files to Parquet shards."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

from graphgram.context import Context, Ingested
from graphgram.errors import InputError, RejectLimitError, StoreError, name_some
from graphgram.model.removal import Removal
from graphgram.model.sources import working_folder
from graphgram.readers import Reject, Sources
from graphgram.readers.batches import RejectPolicy
from graphgram.stages.ingest import parsing, removing
from graphgram.stages.ingest.sieve import Sieve
from graphgram.stages.ingest.writing import write_dataset, write_longer_dataset
from graphgram.store import results
from graphgram.store.records import Appended, Dataset
from graphgram.store.tables import is_intact, read_parts
from graphgram.support.hashing import digest

log = logging.getLogger(__name__)


class Extended(NamedTuple):
    graphs: Ingested
    counts: Appended
    warnings: list[str]


def key(sources: Sources) -> str:
    return digest(sources.key, sources.settings.shard_size, *sources.further_digests)


def survey(context: Context, sources: Sources) -> None:
    """Settle what the sources' columns mean, which takes a pass over them."""
    parsing.survey(sources, context.objects, context.executor)


def fit(context: Context, sources: Sources) -> Ingested:
    """Read the sources into a new collection."""
    graphs = write_dataset(context, key(sources), sources)
    return replace(graphs, dataset=_with_warnings(context, graphs.dataset, sources.warnings))


def keep(context: Context, stored: Dataset, sources: Sources) -> Ingested:
    """Take the stored collection for what `sources` would give, though they may have moved."""
    if stored.is_edited:
        dataset = _mend_edited(context, stored)
    else:
        _apply_reject_policy(context, stored)
        paths = list(sources.settings.paths)
        place = {"settings": {"paths": paths}, "working_folder": working_folder()}
        inputs = [stored.inputs[0].model_copy(update=place), *stored.inputs[1:]]
        dataset = stored.model_copy(update={"sources": paths, "inputs": inputs})
    return Ingested(_with_warnings(context, dataset, sources.warnings))


def extend(context: Context, stored: Ingested, sources: Sources, given: dict[str, Any]) -> Extended:
    """Add the graphs that the collection lacks. `given` has the settings that opened `sources`."""
    if not sources.sources:
        return Extended(stored, Appended(), [])
    if not stored.dataset.has_some_structures:
        sources = replace(sources, keeps_structures=False)
    sources = replace(sources, keeps_edge_data=stored.dataset.keeps_edge_data)
    sieve = Sieve(context.objects, stored.dataset)
    try:
        longer = write_longer_dataset(context, stored, sources, given, sieve.sift)
    except RejectLimitError as error:
        if not sieve.conflicts:
            raise
        raise InputError(f"{error} Nothing was appended. {sieve.conflict_advice}") from None

    dataset = longer.dataset
    if dataset.rejected != stored.dataset.rejected:
        dataset = _with_warnings(context, dataset, [])
    counts = Appended(
        added=dataset.graphs - stored.dataset.graphs,
        known=sieve.known,
        conflicts=len(sieve.conflicts),
        rejected=sieve.rejected,
    )
    cautions = dataset.cautions[len(stored.dataset.cautions) :]
    return Extended(replace(longer, dataset=dataset), counts, sieve.warnings() + cautions)


def without(context: Context, stored: Dataset, removal: Removal) -> Dataset:
    """Take some graphs out of the collection."""
    return _with_warnings(context, removing.without(context, stored, removal), [])


def _with_warnings(context: Context, dataset: Dataset, of_sources: list[str]) -> Dataset:
    warnings = _reject_warnings(context, dataset) + of_sources + dataset.cautions
    return dataset.model_copy(update={"warnings": warnings})


def _reject_warnings(context: Context, dataset: Dataset) -> list[str]:
    described = results.describe_rejects(read_parts(context.objects, dataset.rejects))
    return [f"{described} All are in {results.REJECTS}."] if described else []


def _mend_edited(context: Context, stored: Dataset) -> Dataset:
    """Graphs have come or gone since the run, so the collection cannot be read again."""
    objects = context.objects
    for shard in stored.shards:
        if not is_intact(objects, shard):
            raise StoreError(
                f"{objects.root / shard.path} is damaged or missing, and these sources alone "
                "would not give the same graphs. Try 'graphgram verify --repair', or "
                f"run with every source: {name_some(stored.sources)}."
            )
    if is_intact(objects, stored.rejects):
        return stored
    log.warning(
        f"{results.REJECTS} was lost, so the {stored.rejected:,} earlier rejects are no longer "
        "listed."
    )
    emptied = results.write_rejects(objects, [results.rejects_table([])])
    return stored.model_copy(update={"rejects": emptied})


def _apply_reject_policy(context: Context, stored: Dataset) -> None:
    """The graphs were read by an earlier run, which may have allowed more rejects."""
    rows = next(read_parts(context.objects, stored.rejects))[:1].to_pylist()
    policy = RejectPolicy(context.config.source)
    policy.note(stored.graphs, stored.rejected, Reject(**rows[0]) if rows else None)
    policy.finish()
