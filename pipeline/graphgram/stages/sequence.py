"""The ways through the stages: a run, an append, and a repair."""

from collections.abc import Callable

from graphgram.config import Config
from graphgram.errors import StoreBusyError
from graphgram.readers import Sources
from graphgram.stages import append, repair
from graphgram.stages.cluster import cluster
from graphgram.stages.combine import combine
from graphgram.stages.encode import encode
from graphgram.stages.gram import gram
from graphgram.stages.ingest import ingest
from graphgram.stages.neighbors import neighbors
from graphgram.stages.publish import publish
from graphgram.stages.run import Run, Stage, hold, start
from graphgram.stages.train import train
from graphgram.stages.verify import find_faults
from graphgram.stages.workers import workers_for
from graphgram.store import journal, lease
from graphgram.store.manifest import Appended
from graphgram.store.objects import Fault, Objects

_AFTER_INGEST: tuple[Stage, ...] = (train, encode, gram, combine, cluster, neighbors)

Perform = Callable[[Run, Stage], None]


def run_all(config: Config, perform: Perform = Run.perform) -> None:
    with start(config) as run:
        for stage in (ingest, *_AFTER_INGEST):
            perform(run, stage)
        publish(run)


def append_all(
    config: Config, refit: bool = False, perform: Perform = Run.perform, allow_empty: bool = False
) -> Appended:
    """The same stages, on a staged copy of the store that is committed at the end."""
    with append.start(config, refit, allow_empty) as (run, staged):
        before = run.manifest.dataset
        perform(run, append.ingest)
        assert run.record.appended
        for stage in _AFTER_INGEST if refit or run.record.appended.added else ():
            perform(run, stage)
        if refit or run.dataset != before:
            run.held.check()
            staged.commit()
            publish(run)
        else:
            staged.abandon()
    return run.record.appended


def verify_all(config: Config, mend: bool) -> list[Fault]:
    """What was bad. Only `config.conduct` counts: a repair goes by the store's own settings."""
    objects, manifest = journal.read(Objects.at(config.store_uri))
    if not mend:
        if lease.status(objects)[0]:
            raise StoreBusyError(
                f"{objects.root} is in use by a live run, which would look like damage. Wait for it."
            )
        with workers_for(objects, config.compute, writing=False) as executor:
            return find_faults(objects, manifest, executor)
    with hold(config, Sources((), (), config.source), Objects(objects.root)) as run:
        faults = find_faults(run.objects, run.manifest, run.executor)
        run.manifest.repairing |= bool(faults) and run.manifest.complete
        repair.clear(run, faults)
        # An unfinished run's settings are not on record, so only repeating it can finish it.
        if run.manifest.repairing:
            run.manifest.save(run.objects)
            run.config = Config.parse(run.manifest.settings).model_copy(update=config.conduct)
            for stage in (repair.ingest, *_AFTER_INGEST):
                run.perform(stage)
            publish(run)
        return faults
