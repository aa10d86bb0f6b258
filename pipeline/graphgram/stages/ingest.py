"""Files to Parquet shards."""

import logging

import numpy as np

from graphgram.config import LEARNING, Config
from graphgram.errors import InputError, StoreError, name_some
from graphgram.model import parts
from graphgram.planning.refusal import obstacle_to, refuse_unfit
from graphgram.planning.sizing import Job
from graphgram.planning.survey import survey
from graphgram.readers import Reject
from graphgram.readers.batches import RejectPolicy
from graphgram.stages.planning import prepare, room_for_arrays
from graphgram.stages.reading import reject_warnings, write_dataset
from graphgram.stages.run import Outcome, Run
from graphgram.store import results, shards
from graphgram.store.manifest import Dataset
from graphgram.store.objects import SCRATCH
from graphgram.store.tables import is_intact, read_table
from graphgram.support.arrays import offsets_of
from graphgram.support.hashing import digest

log = logging.getLogger(__name__)

_STAGING = f"{SCRATCH}/ingest"
_BYTES_WORTH_A_SURVEY = 2_500_000
_SURVEY_ERROR = 0.2


def ingest(run: Run) -> Outcome:
    """Reads into scratch space and plans the run first, so that a refusal leaves the store as it was."""
    key, stored = digest(run.sources.key, run.config.source.shard_size), run.manifest.dataset
    recorded, home = Config.parse(run.manifest.settings), run.objects
    if stored and stored.appended and stored.origin == run.sources.key:
        dataset = resume_appended(run, stored, recorded)
    elif (
        stored
        and stored.key == key
        and all(is_intact(home, file) for file in [*stored.shards, stored.rejects])
    ):
        dataset = stored
        _apply_reject_policy(run, stored)
    else:
        _refuse_early(run)
        run.objects.delete_all(_STAGING)
        home = run.objects.below(_STAGING)
        dataset = write_dataset(home, key, run.sources, run.sources.batches(run.executor))
    run.catalogue = shards.Catalogue.read(home, dataset.shards)
    if stored and stored.appended and dataset is not stored:
        _refuse_to_drop_appended(run, stored)
    keep_grid = bool(dataset.appended) and recorded.gram == run.config.gram
    job = prepare(run, dataset, home, keep_grid, unchecked=dataset.shards)
    if dataset is not stored:
        _replace(run)
    run.manifest.dataset = dataset
    run.manifest.settings["source"] = run.config.source.model_dump(mode="json", exclude={"paths"})
    if not dataset.appended:
        dataset.sources = list(run.config.source.paths)
    dataset.warnings = reject_warnings(run.objects, dataset) + run.sources.warnings
    log.info("mode: %s (%s)", job.mode, job.reason)
    state = ", unchanged" * (dataset is stored) + f", {dataset.appended:,} of them appended" * bool(
        dataset.appended
    )
    return Outcome(
        f"{dataset.graphs:,} graphs, {dataset.rejected:,} rejected{state}", dataset.warnings
    )


def resume_appended(run: Run, stored: Dataset, recorded: Config) -> Dataset:
    """These sources gave only the collection's start, so it cannot be read again."""
    if damaged := next(
        (shard for shard in stored.shards if not is_intact(run.objects, shard)), None
    ):
        raise StoreError(
            f"{run.objects.root / damaged.path} is damaged or missing, and these sources alone would not bring back "
            f"the appended graphs. Try 'graphgram verify --repair', or run with every source: "
            f"{name_some(stored.sources)}."
        )
    if not is_intact(run.objects, stored.rejects):
        log.warning(
            f"{results.REJECTS} was lost, so the {stored.rejected:,} earlier rejects are no longer listed."
        )
        stored.rejects = results.write_rejects(run.objects, results.rejects_table([]))
    run.thawed = any(
        recorded.learning()[key] != run.config.learning()[key]
        for key in LEARNING
        if key != "neighbors"
    )
    if (clustering := run.manifest.clustering) and is_intact(run.objects, clustering.clusters):
        run.earlier_clusters = read_table(run.objects, clustering.clusters)["cluster"].to_numpy()
    return stored


def _refuse_to_drop_appended(run: Run, stored: Dataset) -> None:
    starts = offsets_of([shard.graphs for shard in stored.shards])
    later = [
        shard
        for shard, start in zip(stored.shards, starts, strict=False)
        if start >= stored.graphs - stored.appended
    ]
    if not (readable := [shard for shard in later if is_intact(run.objects, shard)]):
        return
    appended = shards.Catalogue.read(run.objects, readable)
    if (lost := ~np.isin(appended.digests, run.catalogue.digests)).any():
        raise InputError(
            f"{run.objects.root}: these sources, as they are now read, would replace the collection, and they lack "
            f"{lost.sum():,} graphs that were appended to it, such as '{appended.ids[lost.argmax()]}'. Run with every "
            f"source ({name_some(stored.sources)}), use 'graphgram append', or run into a new store."
        )


def _refuse_early(run: Run) -> None:
    """From a sample, to spare a long read. A close call is left to the exact count."""
    paths = {file.path for source in run.sources.sources for file in source.files}
    if sum(path.stat().st_size for path in paths) < _BYTES_WORTH_A_SURVEY:
        return
    try:
        found, room = survey(run.sources), room_for_arrays(run.objects)
    except InputError:
        return  # The full read will find the first fault, and count the rejects exactly.
    stack = run.config.stack(run.sources.contents, found.nodes / found.graphs)
    graphs, nodes = (1 + int((1 - _SURVEY_ERROR) * count) for count in (found.graphs, found.nodes))
    job, smaller = (
        Job.of(run.config, stack, found.graphs, found.nodes),
        Job.of(run.config, stack, graphs, nodes),
    )
    if obstacle_to(smaller, room):
        refuse_unfit(job, f"{run.objects.root}, judged by a sample", room)


def _apply_reject_policy(run: Run, stored: Dataset) -> None:
    """The graphs were read by an earlier run, which may have allowed more."""
    policy, rejects = RejectPolicy(run.config.source), read_table(run.objects, stored.rejects)
    policy.note(
        stored.graphs,
        stored.rejected,
        Reject(**rejects[:1].to_pylist()[0]) if stored.rejected else None,
    )
    policy.finish()


def _replace(run: Run) -> None:
    manifest = run.manifest
    manifest.dataset = manifest.plan = None
    manifest.networks = {}
    manifest.forget_learning()
    run.reopen("ingest")
    for path in results.LEARNED:
        run.objects.delete(path)
    run.objects.delete_all(parts.FOLDER)
    run.objects.delete_all(shards.FOLDER)
    for folder in (shards.FOLDER, results.FOLDER):
        run.objects.move_all(f"{_STAGING}/{folder}", folder)
