"""The start of an append: which graphs are new, and under which settings they join the collection."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from graphgram.config import LEARNING, Config
from graphgram.errors import InputError, NoMatchError, name_some
from graphgram.readers import Reject, Sources
from graphgram.readers.ids import IdIndex
from graphgram.readers.listing import list_sources
from graphgram.readers.source import Part
from graphgram.stages.later import complete_dataset, open_later
from graphgram.stages.planning import prepare
from graphgram.stages.reading import reject_warnings, write_dataset
from graphgram.stages.run import Outcome, Run, hold
from graphgram.stages.workers import check_compute
from graphgram.store import journal
from graphgram.store.manifest import Appended, Dataset, Manifest
from graphgram.store.objects import Objects
from graphgram.store.shards import Catalogue
from graphgram.store.tables import read_file, read_table
from graphgram.support.arrays import spans
from graphgram.support.hashing import digest

log = logging.getLogger(__name__)

CONFLICT = "the store has a different graph under this id"
_IDS_AT_ONCE = 1 << 17


@contextmanager
def start(config: Config, refit: bool, allow_empty: bool) -> Iterator[tuple[Run, journal.Staged]]:
    """Hold the store and the workers. The run writes to the staged change alone."""
    objects = check(config)
    with hold(config, Sources((), (), config.source), objects) as run:
        dataset = complete_dataset(objects, run.manifest)
        if paths := [path for path in config.source.paths if not (allow_empty and _is_empty(path))]:
            present = config.model_copy(
                update={"source": config.source.model_copy(update={"paths": tuple(paths)})}
            )
            run.sources, warnings = open_later(present, objects, run.manifest, with_classes=True)
            for warning in warnings:
                log.warning(warning)
        run.config, run.record.appended = (
            _settings(config, run.manifest, refit),
            Appended(refit=refit),
        )
        run.objects = staged = journal.begin(
            objects, digest(dataset.key, run.sources.key, run.config.learning(), refit)
        )
        try:
            yield run, staged
        except InputError:
            if not journal.committed(objects):
                staged.abandon()  # The same command would fail again, so its work is of no use.
            raise


def _is_empty(path: str) -> bool:
    try:
        return not any(listing.files for listing in list_sources([path]))
    except NoMatchError:
        return True


def check(config: Config) -> Objects:
    if not config.store:
        raise InputError(
            "There is no store to append to. Name it with --store, or set 'store' in the config."
        )
    check_compute(config.compute)
    Manifest.load(objects := Objects.at(config.store))  # Taking the lease would create a store.
    return objects


def ingest(run: Run) -> Outcome:
    """Leaves the dataset as it was if the sources bring nothing new."""
    assert run.record.appended, "this is an append"
    run.manifest = Manifest.load(
        run.committed
    )  # An attempt that failed may have extended it already.
    stored, refit = run.dataset, run.record.appended.refit
    catalogue = Catalogue.read(run.objects, stored.shards)
    sieve, dataset = _Sieve.of(catalogue, Appended(refit=refit)), stored.model_copy()
    if run.sources.sources:
        batches = run.sources.batches(run.executor, sieve.sift)
        try:
            dataset = _joined(
                stored, write_dataset(run.objects, stored.key, run.sources, batches, stored)
            )
        except InputError as error:
            if CONFLICT not in str(error):
                raise
            raise InputError(f"{error} Nothing was appended. {sieve.conflict_advice}") from None
    counts, added = sieve.counts, dataset.shards[len(stored.shards) :]
    counts.added, run.record.appended = dataset.graphs - stored.graphs, counts

    if refit or added:
        run.catalogue = catalogue.joined(Catalogue.read(run.objects, added)) if added else catalogue
        if refit:
            assert run.manifest.clustering, "the store is complete"
            dataset.since_fit = 0
            run.earlier_clusters = read_table(run.committed, run.manifest.clustering.clusters)[
                "cluster"
            ].to_numpy()
        else:
            _check_model(run)
        prepare(
            run, dataset, run.objects, keep_grid=True, unchecked=dataset.shards if refit else added
        )
    if dataset.rejected != stored.rejected:
        dataset.warnings = reject_warnings(run.objects, dataset)
    run.manifest.dataset = dataset
    summary = f"{counts.added:,} graphs added, {counts.known:,} known already, {counts.rejected:,} rejected"
    return Outcome(summary, sieve.warnings())


@dataclass
class _Sieve:
    """Leaves out the graphs that the store has, and rejects those whose id it has for another."""

    catalogue: Catalogue
    index: IdIndex
    counts: Appended
    conflicts: list[str]
    first_reject: Reject | None = None

    @classmethod
    def of(cls, catalogue: Catalogue, counts: Appended) -> "_Sieve":
        return cls(catalogue, IdIndex(), counts, [])

    def sift(self, part: Part) -> Part:
        rejects, stored, graphs = part.rejects, len(self.catalogue.ids), part.graphs
        if not len(self.index):
            for rows in spans(stored, _IDS_AT_ONCE):
                self.index.number(self.catalogue.ids[rows].to_pylist())
        numbers = self.index.number(graphs.ids.tolist()) if len(graphs) else np.empty(0, int)
        if len(known := np.flatnonzero(numbers < stored)):
            other = known[graphs[known].digests() != self.catalogue.digests[numbers[known]]]
            conflicts = [part.reject(place, CONFLICT) for place in other]
            rejects = sorted(rejects + conflicts, key=lambda reject: (reject.file, reject.line))
            graphs = graphs[np.flatnonzero(numbers >= stored)]
            self.conflicts += [reject.id for reject in conflicts]
            self.counts.known += len(known) - len(other)
            self.counts.conflicts += len(other)
        self.counts.rejected += len(rejects)
        self.first_reject = self.first_reject or next(
            (r for r in rejects if r.reason != CONFLICT), None
        )
        return Part(graphs, rejects, part.dropped)

    @property
    def conflict_advice(self) -> str:
        return (
            f"The store has a different graph under the id{'s' * (len(self.conflicts) > 1)} "
            f"{name_some(self.conflicts)}, and keeps its own. To add the new, give them new ids."
        )

    def warnings(self) -> list[str]:
        found = []
        if first := self.first_reject:
            count = self.counts.rejected - self.counts.conflicts
            found.append(
                f"{count:,} record{'s' * (count > 1)} gave no graph, first at {first.file}, line {first.line}: "
                f"{first.reason.rstrip('.')}. See results/rejects.parquet."
            )
        if self.conflicts:
            found.append(f"{self.conflict_advice} See results/rejects.parquet.")
        return found


def _joined(stored: Dataset, longer: Dataset) -> Dataset:
    if (longer.graphs, longer.rejected) == (stored.graphs, stored.rejected):
        return stored.model_copy()
    count = longer.graphs - stored.graphs
    added = [(shard.content, shard.ids) for shard in longer.shards[len(stored.shards) :]]
    lists = {
        key: list(dict.fromkeys(getattr(stored, key) + getattr(longer, key)))
        for key in ("sources", "formats", "notes")
    }
    return longer.model_copy(
        update={
            "key": digest(stored.key, added) if added else stored.key,
            "appended": stored.appended + count,
            "since_fit": stored.since_fit + count,
            **stored.model_dump(include={"origin", "columns", "qualified", "warnings"}),
            **lists,
        }
    )


def _settings(given: Config, manifest: Manifest, refit: bool) -> Config:
    """Without a refit, what was learned stays, and so do the settings that it was learned under."""
    assert manifest.plan, "the store is complete"
    recorded, wanted = Config.parse(manifest.settings), given.over(manifest.settings)
    gram, plan = given.gram, manifest.plan
    if gram.mode not in ("auto", plan.mode) or gram.tile not in ("auto", plan.tile):
        log.warning(
            f"A store keeps its mode ({plan.mode}) and tile size ({plan.tile}). Only a run changes them."
        )
    kept = {"mode": recorded.gram.mode, "tile": recorded.gram.tile}
    wanted = wanted.model_copy(update={"gram": wanted.gram.model_copy(update=kept)})
    if refit:
        return wanted
    if changed := [key for key in LEARNING if wanted.learning()[key] != recorded.learning()[key]]:
        log.warning(
            f"The store's own settings are used for {name_some(changed)}. Add --refit to change them."
        )
    return wanted.model_copy(update={key: getattr(recorded, key) for key in LEARNING})


def _check_model(run: Run) -> None:
    """A run would learn a damaged part again, which an append must not."""
    for file in set(run.manifest.files()).difference(run.dataset.shards):
        read_file(run.committed, file)
