"""What the stages share while a run holds a store."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from graphgram.config import Config
from graphgram.errors import GraphgramError
from graphgram.kernels.registry import NamedKernel
from graphgram.kernels.trainable import TrainingJob
from graphgram.learn.weights.combine import shuffle_by_content
from graphgram.model.features import StoredFeatures
from graphgram.model.stack import combined_kernel
from graphgram.readers import Sources, open_sources
from graphgram.report import PAGE
from graphgram.stages.garbage import partial_writes
from graphgram.stages.workers import check_compute, workers_for
from graphgram.store import journal, lease
from graphgram.store.manifest import STAGES, Dataset, LastRun, Manifest, Plan, Result
from graphgram.store.objects import SCRATCH, Objects
from graphgram.store.shards import Catalogue
from graphgram.store.tables import is_intact
from graphgram.support.arrays import Array, Ints
from graphgram.support.executors import CheckedExecutor, Executor
from graphgram.support.progress import describe, listening

log = logging.getLogger(__name__)

_RECORDED_VERSIONS = (
    "graphgram",
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "pyarrow",
    "zarr",
    "dask",
)


class Outcome(NamedTuple):
    summary: str
    warnings: Sequence[str] = ()


Stage = Callable[["Run"], Outcome]


@dataclass
class Run:
    config: Config
    sources: Sources  # An append that only refits has none in it.
    objects: Objects
    manifest: Manifest
    executor: Executor
    record: LastRun
    held: lease.Lease
    stack: list[NamedKernel] = field(
        default_factory=list
    )  # Fitted by ingest, like the plan. Train completes both.
    intended: Plan | None = None
    training_jobs: dict[str, TrainingJob] = field(default_factory=dict)  # By the member's name.
    catalogue: Catalogue = field(init=False)  # Read by ingest.
    earlier_clusters: Ints | None = None  # Whose numbers new clusters keep.
    thawed: bool = False  # Whether other settings call for learning again.

    @property
    def dataset(self) -> Dataset:
        assert self.manifest.dataset, "ingest comes first"
        return self.manifest.dataset

    @property
    def plan(self) -> Plan:
        assert self.manifest.plan, "encode comes first"
        return self.manifest.plan

    @property
    def frozen(self) -> bool:
        """Whether what was learned is kept, and only applied to the graphs that came since."""
        return self.keeps_learning_for(self.dataset)

    @property
    def features(self) -> StoredFeatures:
        """Under the combined kernel."""
        kernel = combined_kernel(self.stack, self.manifest, self.config.compute.device)
        return StoredFeatures(self.objects, self.dataset.shards, self.plan.tile, kernel)

    @property
    def committed(self) -> Objects:
        """The store without what an append has staged."""
        return Objects(self.objects.root)

    @property
    def identities(self) -> Array:
        """Equal for graphs that no kernel of the stack could tell apart."""
        return np.arange(self.dataset.graphs) if self.plan.id_blocks else self.catalogue.digests

    def keeps_learning_for(self, dataset: Dataset) -> bool:
        return dataset.since_fit > 0 and not self.thawed

    def shuffled(self) -> Ints:
        return shuffle_by_content(self.catalogue.digests, self.config.seed)

    def can_keep(self, result: Result, key: str) -> bool:
        current = result.key == key and result.dataset == self.dataset.key
        return current and all(is_intact(self.objects, file) for file in result.files)

    def can_extend(self, result: Result, key: str) -> bool:
        return self.frozen and result.key == key and result.graphs < self.dataset.graphs

    def perform(self, stage: Stage) -> None:
        name, started = stage.__name__, time.perf_counter()
        self.held.holder.stage, self.held.holder.progress = name, None
        outcome = stage(self)
        self.record.seconds[name] = round(time.perf_counter() - started, 3)
        self.manifest.finished = [
            done for done in STAGES if done == name or done in self.manifest.finished
        ]
        if name == STAGES[-1]:
            self.manifest.settings |= self.config.learning()
            self.manifest.repairing = False
        self.save()
        fields = {"stage": name, "seconds": self.record.seconds[name]}
        log.info(
            "%s: %s (%.1f s)", name, outcome.summary, fields["seconds"], extra={"fields": fields}
        )
        for warning in outcome.warnings:
            log.warning(warning)

    def reopen(self, stage: str) -> None:
        """Record that `stage` and those after it are unfinished. Call before changing what they wrote."""
        if self.manifest.complete:
            self.objects.delete(PAGE)
        if self.thawed and self.manifest.dataset:
            self.manifest.dataset.since_fit = 0
        self.manifest.finished = [
            done for done in STAGES[: STAGES.index(stage)] if done in self.manifest.finished
        ]
        self.save()

    def save(self) -> None:
        self.held.check()
        self.manifest.last_run = self.record
        self.manifest.save(self.objects)


def check(config: Config) -> tuple[Sources, Objects]:
    """Fail on whatever can be found wrong without writing anything."""
    config.cluster.check_k()
    check_compute(config.compute)
    return open_sources(config.source), Objects.at(config.store_uri)


@contextmanager
def start(config: Config) -> Iterator[Run]:
    """Hold the store and the workers."""
    with hold(config, *check(config)) as run:
        run.objects.delete_all(journal.FOLDER)  # What a killed append left.
        run.manifest.repairing = False
        yield run


@contextmanager
def hold(config: Config, sources: Sources, objects: Objects) -> Iterator[Run]:
    with lease.hold(objects) as (manifest, held), listening(partial(_note_progress, held)):
        for path in () if manifest.complete else partial_writes(objects):
            path.unlink()
        try:
            with workers_for(objects, config.compute, writing=True) as executor:
                yield Run(
                    config,
                    sources,
                    objects,
                    manifest,
                    CheckedExecutor(executor, held.check),
                    new_record(),
                    held,
                )
        finally:
            with suppress(
                GraphgramError
            ):  # Would hide the error that is on its way. The next run cleans up.
                held.check()
                objects.delete_all(SCRATCH)


def _note_progress(held: lease.Lease, what: str, done: int, total: int | None) -> None:
    held.holder.progress = describe(what, done, total)


def new_record() -> LastRun:
    return LastRun(
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={package: version(package) for package in _RECORDED_VERSIONS},
    )
