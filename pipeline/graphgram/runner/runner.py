"""Holding a store: the lease, the workers, and the one object that writes the manifest."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Generic, TypeVar

from graphgram.compute.settings import ComputeSettings
from graphgram.config import Config
from graphgram.context import Context
from graphgram.errors import GraphgramError, InputError
from graphgram.model.workers import check_compute, workers_for
from graphgram.store import backups, journal, lease, manifest_file, parsed
from graphgram.store.leftovers import partial_parts, partial_writes
from graphgram.store.manifest import STAGES, Manifest
from graphgram.store.objects import SCRATCH, Objects
from graphgram.store.records import LastRun, StoredFile
from graphgram.store.results import REPORT
from graphgram.support.executors import CheckedExecutor, Executor
from graphgram.support.progress import describe, listening
from graphgram.support.usage import Usage, measuring

log = logging.getLogger(__name__)

_RECORDED_PACKAGES = "graphgram numpy scipy numba scikit-learn pyarrow zarr dask"

Result = TypeVar("Result")
Perform = Callable[[str, Callable[[], Any]], Any]
"""Calls a stage's work, given with its name, and returns its result. It may call it again."""


def directly(stage: str, work: Callable[[], Result]) -> Result:
    return work()


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """What a stage's work hands back to the runner."""

    result: Result  # This goes on to the later stages.
    summary: str  # This is logged, as are the warnings.
    warnings: Sequence[str] = ()
    parts: Mapping[str, Any] = field(default_factory=dict)  # These go into the manifest.
    counts: Mapping[str, Any] = field(default_factory=dict)  # These go into its `last_run`.


class Runner:
    """Calls the stages of a run on a store that it holds, and records their results.

    Every write through `objects`, and every task that the executor hands out, first checks that
    the lease is still held.
    """

    def __init__(
        self,
        store: Objects,
        manifest: Manifest,
        held: lease.Lease,
        executor: Executor,
        perform: Perform,
    ) -> None:
        self._store = store
        self._lease = held
        self._executor = executor
        self._perform = perform
        self._backed_up: set[StoredFile] = set()
        self._last_run = LastRun(
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            versions={package: version(package) for package in _RECORDED_PACKAGES.split()},
        )
        self.objects = store  # During a change, this is the staged view of the store.
        self.manifest = manifest

    def context(self, config: Config) -> Context:
        return Context(config, self.objects, self._executor)

    def run_stage(self, stage: str, work: Callable[[], Outcome[Result]]) -> Result:
        """Do a stage's work, and record that the stage is finished."""

        def attempt() -> Result:
            self.announce(stage)
            started = time.perf_counter()
            with measuring() as usage:
                outcome = work()
            seconds = round(time.perf_counter() - started, 3)
            self._finish(stage, outcome, seconds, usage)
            fields = {"stage": stage, "seconds": seconds, **usage.model_dump()}
            log.info("%s: %s (%.1f s)", stage, outcome.summary, seconds, extra={"fields": fields})
            for warning in outcome.warnings:
                log.warning(warning)
            return outcome.result

        return self._perform(stage, attempt)

    def announce(self, activity: str) -> None:
        """Check the lease, and let the heartbeat say what the run is now doing."""
        self._lease.check()
        self._lease.holder.stage = activity
        self._lease.holder.progress = None

    def reopen(self, stage: str, **parts: Any) -> None:
        """Record that `stage` and the later ones are unfinished, before their files change."""
        if self.manifest.complete:
            self.objects.delete(REPORT)
        earlier = STAGES[: STAGES.index(stage)]
        finished = [name for name in self.manifest.finished if name in earlier]
        self.record(**parts, finished=finished, last_run=self._last_run)

    def record(self, **parts: Any) -> None:
        """Write the manifest with some parts replaced, after copies of what it depends on."""
        manifest = self.manifest.updated(**parts)
        irreplaceable = set(manifest.irreplaceable_files())
        self._backed_up &= irreplaceable
        self._backed_up |= backups.back_up(self.objects, irreplaceable - self._backed_up)
        manifest_file.save(self.objects, manifest)
        self.manifest = manifest

    @contextmanager
    def change(self, key: str) -> Iterator[journal.Staged]:
        """Stage every write, until the change is committed. Without a commit, nothing changes.

        After a failure the staged work stays, for another attempt under the same `key`. That is
        not so after bad input, since the same command would only fail again.
        """
        staged = journal.begin(self._store, key)
        self.objects = staged
        try:
            yield staged
        except InputError:
            journal.drop_uncommitted(self._store)
            raise
        finally:
            self.objects = self._store
            self._backed_up = set()
        journal.drop_uncommitted(self._store)
        self.reload()

    def reload(self) -> None:
        """Go back to the manifest that is committed, after finishing any commit that was begun."""
        journal.finish_pending(self._store)
        self.manifest, _ = manifest_file.load_either(self._store)

    def _finish(self, stage: str, outcome: Outcome[Any], seconds: float, usage: Usage) -> None:
        # A worker that died may have left half a part, though the run went on without it.
        for path in partial_parts(self._store):
            path.unlink(missing_ok=True)
        measured = {
            "seconds": self._last_run.seconds | {stage: seconds},
            "usage": self._last_run.usage | {stage: usage},
        }
        self._last_run = self._last_run.model_copy(update=measured | dict(outcome.counts))
        finished = [name for name in STAGES if name == stage or name in self.manifest.finished]
        ended = {"repairing": False, "provisional": False} if stage == STAGES[-1] else {}
        self.record(**outcome.parts, **ended, finished=finished, last_run=self._last_run)


def existing_store(config: Config) -> Objects:
    """Return the store, or raise if there is none. `hold` would create one."""
    check_compute(config.compute)
    store = Objects.at(config.store_uri)
    journal.read(store)
    return store


@contextmanager
def hold(
    store: Objects, compute: ComputeSettings, perform: Perform = directly, clean_up: bool = True
) -> Iterator[Runner]:
    """Take the store, creating it if need be, and start the workers.

    With `clean_up`, the temporary files of this run and of killed ones are removed at the end.
    They stay if they include parsed parts, from which the same command could resume.
    """
    with lease.hold(store) as held:

        def note_progress(what: str, done: int, total: int | None) -> None:
            held.holder.progress = describe(what, done, total)

        guarded = Objects(store.root, before_write=held.check)
        journal.finish_pending(guarded)
        if not (guarded.has(manifest_file.PATH) or guarded.has(manifest_file.COPY)):
            manifest_file.save(guarded, Manifest())
        manifest, _ = manifest_file.load_either(guarded)
        if clean_up and not manifest.complete:
            for path in partial_writes(guarded):
                path.unlink()
        may_resume = False
        try:
            with listening(note_progress), workers_for(guarded, compute, writing=True) as workers:
                executor = CheckedExecutor(workers, held.check)
                yield Runner(guarded, manifest, held, executor, perform)
        except BaseException as error:
            may_resume = not isinstance(error, InputError)
            raise
        finally:
            # Format 1 kept new shards in scratch, so a killed store may have its only ones there.
            may_hold_graphs = manifest.format_version == 1 and manifest.dataset is None
            if clean_up and not may_hold_graphs:
                # An error here would hide the one that is on its way. The next run cleans up.
                with suppress(GraphgramError):
                    if not (may_resume and guarded.folders(parsed.FOLDER)):
                        guarded.delete_all(SCRATCH)
