"""An append: the stages of a run, on a staged view of the store that is committed at the end."""

import logging
from dataclasses import replace
from functools import partial

from graphgram.config import LEARNING, Config
from graphgram.context import Context, Ingested
from graphgram.errors import InputError, NoMatchError, name_some
from graphgram.model.recipe import given_settings, recorded_config
from graphgram.model.sources import recorded_reading
from graphgram.planning.preparation import Prepared, prepare
from graphgram.readers import Sources, SourceSettings
from graphgram.readers.errors import EmptyFileError
from graphgram.readers.listing import list_sources
from graphgram.readers.recorded import open_as_recorded
from graphgram.runner import decisions
from graphgram.runner.publishing import publish
from graphgram.runner.runner import Outcome, Perform, Runner, directly, existing_store, hold
from graphgram.runner.sequence import run_stages
from graphgram.runner.structures import missing_structures_warnings
from graphgram.stages import ingest
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.records import Appended
from graphgram.store.tables import read_file
from graphgram.support.hashing import digest

log = logging.getLogger(__name__)


def check_append(config: Config) -> Objects:
    """Return the store, or fail on whatever can be found wrong without taking it."""
    if not config.store:
        raise InputError(
            "There is no store to append to. Name it with --store, or set 'store' in the config."
        )
    return existing_store(config)


def append_graphs(
    given: Config, refit: bool = False, allow_empty: bool = False, perform: Perform = directly
) -> Appended:
    """Add the graphs of `given.source`, all or none. With `refit`, learn everything again."""
    with hold(check_append(given), given.compute, perform) as runner:
        stored = CompleteManifest.of(runner.objects, runner.manifest)
        sources = _open_sources(runner.context(given), stored, allow_empty)
        asked = given.over(given_settings(stored) | {"source": stored.settings["source"]})
        config = _settings(given, asked, stored, refit)
        key = digest(stored.dataset.key, sources.key, config.learning(), refit)
        with runner.change(key) as change:
            work = partial(_ingest, runner, config, stored, sources, given.source, refit)
            counts, prepared = runner.run_stage("ingest", work)
            if prepared:
                in_force = asked.given() if refit else given_settings(stored)
                run_stages(runner, config, prepared, keep_numbers=True, given=in_force)
            has_changed = refit or runner.manifest.dataset != stored.dataset
            if has_changed:
                change.commit()
        if has_changed:
            publish(runner, config)
    return counts


def _ingest(
    runner: Runner,
    config: Config,
    stored: CompleteManifest,
    sources: Sources,
    given: SourceSettings,
    refit: bool,
) -> Outcome[tuple[Appended, Prepared | None]]:
    """Read the new graphs. Nothing is prepared if the later stages have nothing to do."""
    context = runner.context(config)
    graphs = Ingested(stored.dataset)
    settings = given.model_dump(mode="json", exclude_unset=True)
    settings["paths"] = list(sources.settings.paths)
    graphs, counts, warnings = ingest.extend(context, graphs, sources, settings)
    counts = counts.model_copy(update={"refit": refit})
    warnings = warnings + missing_structures_warnings(graphs.dataset, config, counts)

    prepared = None
    if refit:
        graphs = replace(graphs, dataset=graphs.dataset.for_refit())
        unchecked = graphs.dataset.shards
    else:
        unchecked = graphs.dataset.shards[len(stored.dataset.shards) :]
    if counts.added and not refit:
        _check_results(context.objects.committed, stored)
    if counts.added or refit:
        prepared = prepare(
            context, graphs, stored, unchecked=unchecked, keep_grid=True, in_place=False
        )
    summary = (
        f"{counts.added:,} graphs added, {counts.known:,} known already, "
        f"{counts.rejected:,} rejected"
    )
    parts = {"dataset": graphs.dataset}
    return Outcome((counts, prepared), summary, warnings, parts, {"appended": counts})


def _open_sources(context: Context, stored: CompleteManifest, allow_empty: bool) -> Sources:
    given = context.config
    paths = tuple(path for path in given.source.paths if not (allow_empty and _has_no_file(path)))
    settings = given.source.model_copy(update={"paths": paths})
    if not paths:
        return Sources((), (), settings)
    reading = recorded_reading(context.objects, stored)
    try:
        sources, warnings = open_as_recorded(
            settings, reading, is_query=False, executor=context.executor
        )
    except EmptyFileError:
        if not allow_empty:
            raise
        log.info("there is no record in %s", name_some(paths))
        return Sources((), (), settings.model_copy(update={"paths": ()}))
    for warning in warnings:
        log.warning(warning)
    return sources


def _has_no_file(path: str) -> bool:
    try:
        return not any(listing.files for listing in list_sources([path]))
    except NoMatchError:
        return True


def _settings(given: Config, asked: Config, stored: CompleteManifest, refit: bool) -> Config:
    """Without a refit, what was learned stays, and so do the settings that it was learned under.

    `asked` holds the settings given now over those given earlier, with none from a recipe.
    """
    plan, recorded = stored.plan, recorded_config(stored)
    if given.gram.mode not in ("auto", plan.mode) or given.gram.tile not in ("auto", plan.tile):
        log.warning(
            f"A store keeps its mode ({plan.mode}) and tile size ({plan.tile}). "
            "Only a run changes them, so gram.mode and gram.tile are ignored here."
        )
    wanted = asked.with_recipe(recorded.recipe)
    gram = wanted.gram.model_copy(update=recorded.gram.model_dump(include={"mode", "tile"}))
    wanted = wanted.model_copy(update={"gram": gram})
    if refit:
        return wanted
    changed = [key for key in decisions.changed_settings(stored, wanted) if key in given.given()]
    if changed:
        log.warning(
            f"The store's own settings are used for {name_some(changed)}. "
            "Add --refit to change them."
        )
    return wanted.model_copy(update={section: getattr(recorded, section) for section in LEARNING})


def _check_results(store: Objects, stored: CompleteManifest) -> None:
    """Raise if a file is damaged. The stages would learn it again, which an append must not do."""
    for file in set(stored.files()).difference(stored.dataset.shards):
        read_file(store, file)
