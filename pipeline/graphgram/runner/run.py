"""A run: from files to a complete store, which may be new, unfinished or another collection's."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from graphgram.config import Config
from graphgram.errors import GraphgramError
from graphgram.kernels.registry import expand
from graphgram.model.recipe import built_with
from graphgram.model.workers import check_compute
from graphgram.planning.preparation import Prepared, prepare
from graphgram.planning.refusal import refuse_unfit_sources
from graphgram.readers import Sources, find_sources
from graphgram.runner import decisions, replacement, structures
from graphgram.runner.decisions import Fit, Keep
from graphgram.runner.publishing import publish
from graphgram.runner.runner import Outcome, Perform, Runner, directly, hold
from graphgram.runner.sequence import run_stages
from graphgram.stages import ingest
from graphgram.store import backups, journal, lease, manifest_file, parsed
from graphgram.store.manifest import IngestedManifest, Manifest
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset
from graphgram.store.tables import is_intact
from graphgram.support.hashing import digest

log = logging.getLogger(__name__)

_BYTES_WORTH_WORKERS = 2_500_000


def check_run(config: Config) -> tuple[Sources, Objects]:
    """Open the sources, and fail on whatever can be found wrong before the store is changed."""
    config.cluster.check_k()
    check_compute(config.compute)
    store = Objects.at(config.store_uri)
    # The store may be among its own sources, and cannot be read in the middle of a commit.
    if store.has(manifest_file.PATH) and journal.pending(store):
        with lease.hold(store):
            journal.finish_pending(store)
    sources = find_sources(config.source)
    if sources.stored_bytes < _BYTES_WORTH_WORKERS:  # Larger ones are surveyed by `ingest`.
        sources.survey()
    return sources, store


def run_pipeline(given: Config, perform: Perform = directly) -> None:
    sources, store = check_run(given)
    with hold(store, given.compute, perform) as runner:
        config = given.with_recipe(built_with(runner.manifest, sources, given))
        backups.recover(runner.objects, runner.manifest.irreplaceable_files())
        if decisions.must_refit(runner.manifest, config, sources.key):
            # What was learned before the appends could not be learned again, so it stays until
            # the new results are committed.
            key = digest("run", sources.key, config.learning(), _stored_key(runner.manifest))
            with runner.change(key) as change:
                _run_all_stages(runner, config, given, sources, refit=True)
                change.commit()
        else:
            journal.drop_uncommitted(runner.objects)
            _run_all_stages(runner, config, given, sources, refit=False)
        publish(runner, config)


def _run_all_stages(
    runner: Runner, config: Config, given: Config, sources: Sources, refit: bool
) -> None:
    before = runner.manifest
    prepared = runner.run_stage("ingest", partial(_ingest, runner, config, sources, refit))
    # People may have come to rely on the numbers that appends and refits have kept.
    keep_numbers = prepared.stack.dataset.is_edited or (
        _stored_key(before) == prepared.stack.dataset.key
        and not decisions.changed_settings(before, config)
    )
    run_stages(runner, config, prepared, keep_numbers=keep_numbers, given=given.given())


def _ingest(runner: Runner, config: Config, sources: Sources, refit: bool) -> Outcome[Prepared]:
    if not refit:
        runner.reload()  # An attempt that failed may have begun to commit a new collection.
    intact = partial(is_intact, runner.objects)
    decision = decisions.for_ingest(runner.manifest, sources.key, ingest.key(sources), intact)
    if isinstance(decision, Keep):
        decision = _with_details(runner, config, sources, decision.stored, refit)
    match decision:
        case Keep(stored):
            prepared = _keep_collection(runner, config, sources, stored, refit)
        case Fit():
            prepared = _read_collection(runner, config, sources)
    log.info("mode: %s (%s)", prepared.mode.name, prepared.reason)

    dataset = prepared.stack.dataset
    summary = f"{dataset.graphs:,} graphs, {dataset.rejected:,} rejected"
    if isinstance(decision, Keep):
        summary += ", unchanged"
    if dataset.appended:
        summary += f", {dataset.appended:,} of them appended"
    if dataset.removed:
        summary += f"; {dataset.removed:,} stay removed"
    parts = _ingest_parts(runner.manifest, config, dataset)
    return Outcome(prepared, summary, dataset.warnings, parts)


def _with_details(
    runner: Runner, config: Config, sources: Sources, stored: Dataset, refit: bool
) -> Keep[Dataset] | Fit:
    """Keep the collection, unless it is of format 1 and lacks something that the kernels need."""
    if stored.is_edited and not refit:
        return Keep(stored)  # Its kernels stay as they are.
    if not stored.is_edited and _lacks_edge_data(config, stored):
        log.info("ingest: reading the sources again, for the edges' weights and direction")
        return Fit()
    if not structures.lacks_structures(runner.objects, config, stored, sources):
        return Keep(stored)
    log.info("ingest: reading the sources again, for the molecules' structures")
    if not stored.is_edited:
        return Fit()
    # A refit's writes are staged, so the shards are safe until it is committed.
    manifest = IngestedManifest.of(runner.objects, runner.manifest)
    return Keep(structures.add_structures(runner.context(config), manifest, sources))


def _lacks_edge_data(config: Config, stored: Dataset) -> bool:
    if stored.keeps_edge_data or {"smiles", "sdf"}.issuperset(stored.formats):
        return False
    if config.kernels is None:
        return config.recipe == "auto"
    return any(kernel.uses_weights or kernel.uses_direction for _, kernel in expand(config.kernels))


def _keep_collection(
    runner: Runner, config: Config, sources: Sources, stored: Dataset, refit: bool
) -> Prepared:
    context, manifest = runner.context(config), runner.manifest
    graphs = ingest.keep(context, stored, sources)
    if refit:
        graphs = replace(graphs, dataset=graphs.dataset.for_refit())
    keep_grid = stored.is_edited and "gram" not in decisions.changed_settings(manifest, config)
    return prepare(
        context, graphs, manifest, unchecked=stored.shards, keep_grid=keep_grid, in_place=not refit
    )


def _read_collection(runner: Runner, config: Config, sources: Sources) -> Prepared:
    """Read and plan in a staged change, so that a refusal or a crash leaves the store as it was."""
    store = runner.objects  # This stays the committed view, while the runner's becomes staged.
    before = runner.manifest
    ingest.survey(runner.context(config), sources)
    refuse_unfit_sources(config, sources, store)
    journal.drop_uncommitted(store)
    # Workers that outlive a run on other sources must not write shards into this change.
    key = f"{journal.REPLACEMENT}_{ingest.key(sources)}"
    try:
        with runner.change(key) as change:
            cleared = replacement.make_way(change, before, sources.key)
            context = runner.context(config)
            graphs = ingest.fit(context, sources)
            loss = replacement.find_loss(change, before, graphs)
            shards = graphs.dataset.shards
            prepared = prepare(
                context, graphs, before, unchecked=shards, keep_grid=False, in_place=True
            )
            # Nothing else can refuse the run now, so this is the time to warn and to ask.
            replacement.warn_of_returning(store, before.dataset, runner.objects, graphs.dataset)
            replacement.confirm(store, before, cleared, graphs, loss)
            parts = _ingest_parts(cleared, config, graphs.dataset) | {"finished": ["ingest"]}
            runner.record(**dict(cleared) | parts)
            change.commit()
    finally:
        # A later run resumes from the parsed parts, and has no use for what was staged.
        with suppress(GraphgramError):
            journal.drop_uncommitted(store)
    store.delete_all(parsed.FOLDER)
    return prepared


def _ingest_parts(manifest: Manifest, config: Config, dataset: Dataset) -> dict[str, Any]:
    source = config.source.model_dump(mode="json", exclude={"paths"})
    settings = manifest.settings | {"source": source}
    if manifest.provisional:
        settings["recipe"] = config.recipe  # A run that is cut short resumes under it.
    return {"dataset": dataset, "settings": settings, "repairing": False}


def _stored_key(manifest: Manifest) -> str | None:
    return manifest.dataset.key if manifest.dataset else None
