"""What the stages share while a run holds a store."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import NamedTuple

from graphgram.config import ComputeSettings, Config
from graphgram.dask_executor import DaskExecutor
from graphgram.execute import IN_PROCESS, Executor
from graphgram.kernels.devices import check_device
from graphgram.kernels.registry import NamedKernel
from graphgram.learn.deep.lesson import Lesson
from graphgram.readers import Sources, open_sources
from graphgram.store import lease
from graphgram.store.manifest import STAGES, Dataset, LastRun, Manifest, Plan
from graphgram.store.objects import SCRATCH, Objects

log = logging.getLogger(__name__)

_RECORDED_VERSIONS = ("graphgram", "numpy", "scipy", "numba", "scikit-learn", "pyarrow", "zarr", "dask")


class Outcome(NamedTuple):
    summary: str
    warnings: Sequence[str] = ()


Stage = Callable[["Run"], Outcome]


@dataclass
class Run:
    config: Config
    sources: Sources
    objects: Objects
    manifest: Manifest
    executor: Executor
    record: LastRun
    stack: list[NamedKernel] = field(default_factory=list)  # Fitted by ingest, like the plan. Train completes both.
    intended: Plan | None = None
    lessons: dict[str, Lesson] = field(default_factory=dict)  # By the name of the member.

    @property
    def dataset(self) -> Dataset:
        assert self.manifest.dataset, "ingest comes first"
        return self.manifest.dataset

    @property
    def plan(self) -> Plan:
        assert self.manifest.plan, "encode comes first"
        return self.manifest.plan

    def perform(self, stage: Stage) -> None:
        name, started = stage.__name__, time.perf_counter()
        outcome = stage(self)
        self.record.seconds[name] = round(time.perf_counter() - started, 3)
        self.manifest.finished = [done for done in STAGES if done == name or done in self.manifest.finished]
        self.save()
        log.info("%s: %s (%.1f s)", name, outcome.summary, self.record.seconds[name])
        for warning in outcome.warnings:
            log.warning(warning)

    def reopen(self, stage: str) -> None:
        """Record that `stage` and those after it are unfinished. Call before changing what they wrote."""
        self.manifest.finished = [done for done in STAGES[: STAGES.index(stage)] if done in self.manifest.finished]
        self.save()

    def save(self) -> None:
        self.manifest.last_run = self.record
        self.manifest.save(self.objects)


def check(config: Config) -> tuple[Sources, Objects]:
    """Fail on whatever can be found wrong without writing anything."""
    if not config.compute.scheduler:
        check_device(config.compute.device)
    return open_sources(config.source), Objects.at(config.store_uri)


@contextmanager
def start(config: Config) -> Iterator[Run]:
    """Hold the store and the workers."""
    sources, objects = check(config)
    record = LastRun(
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={package: version(package) for package in _RECORDED_VERSIONS},
    )
    with lease.hold(objects) as manifest:
        if not manifest.complete:
            objects.delete_partial_writes()
        try:
            with closing(_executor(config.compute)) as executor:
                yield Run(config, sources, objects, manifest, executor, record)
        finally:
            objects.delete_all(SCRATCH)


def _executor(compute: ComputeSettings) -> Executor:
    in_process = compute.workers == 0 and not compute.scheduler
    return IN_PROCESS if in_process else DaskExecutor(compute.workers, compute.scheduler)
