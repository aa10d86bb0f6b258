"""How large the input is, and a sample of it, without parsing it all."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from graphgram.config.recipes import Profile
from graphgram.errors import InputError
from graphgram.graphs import Graphs, without_structures
from graphgram.packing import concatenate
from graphgram.readers import Sources
from graphgram.readers.batches import RejectPolicy
from graphgram.readers.parts import Job, Part

_RECORDS_PER_JOB = 64
_JOBS_PARSED = 64


class Survey(NamedTuple):
    """A sample of the input's graphs, with estimates of the counts and times for all of it."""

    sample: Graphs  # These are in a random order.
    graphs: int
    nodes: int
    rejected: int
    whole: bool  # Whether the sample is everything, and the counts exact.
    splitting_seconds: float
    parsing_seconds: float

    @property
    def profile(self) -> Profile:
        """What a recipe would be told. The largest graph is only the sample's largest."""
        profile = Profile.of(self.sample)
        return profile._replace(graphs=self.graphs, mean_nodes=self.nodes / self.graphs)


class _ParsedJob(NamedTuple):
    part: Part
    seconds: float
    weight: float  # The number of jobs that this one stands for.


@dataclass
class _Reservoir:
    """A uniform sample of the jobs that it is offered."""

    rng: np.random.Generator
    kept: list[Job] = field(default_factory=list)
    offered: int = 0

    def offer(self, job: Job) -> None:
        self.offered += 1
        if len(self.kept) < _JOBS_PARSED:
            self.kept.append(job)
            return
        place = self.rng.integers(self.offered)
        if place < _JOBS_PARSED:
            self.kept[place] = job

    def parse(self) -> Iterator[_ParsedJob]:
        """Run and time each job that was kept."""
        for job in self.kept:
            started = time.perf_counter()
            part = job()
            yield _ParsedJob(part, time.perf_counter() - started, self.offered / len(self.kept))


def survey(sources: Sources) -> Survey:
    """Split the sources into jobs, each a run of records, and parse only a sample of those."""
    rng = np.random.default_rng(0)
    started = time.perf_counter()
    full_jobs, last_jobs = _sample_jobs(sources, rng)
    splitting_seconds = time.perf_counter() - started

    kept = full_jobs.kept + last_jobs.kept
    if kept:
        kept[0]()  # The first job to run also loads libraries, which should not be timed.
    parsed = [*full_jobs.parse(), *last_jobs.parse()]
    _check_rejects(sources, parsed)
    batches = [job.part.graphs for job in parsed if len(job.part.graphs)]
    if sum(map(len, batches)) < 2:
        names = ", ".join(sources.settings.paths)
        raise InputError(f"{names}: comparing takes at least two usable graphs. Add more.")

    sample = concatenate(batches)
    sources.check_size(int(sample.node_offsets[-1]), len(sample.edges))
    if not sources.has_structures:
        sample = without_structures(sample)
    return Survey(
        sample=sample[rng.permutation(len(sample))],
        graphs=round(sum(job.weight * len(job.part.graphs) for job in parsed)),
        nodes=round(sum(job.weight * int(job.part.graphs.node_offsets[-1]) for job in parsed)),
        rejected=round(sum(job.weight * len(job.part.rejects) for job in parsed)),
        whole=max(full_jobs.offered, last_jobs.offered) <= _JOBS_PARSED,
        splitting_seconds=splitting_seconds,
        parsing_seconds=sum(job.weight * job.seconds for job in parsed),
    )


def _sample_jobs(sources: Sources, rng: np.random.Generator) -> tuple[_Reservoir, _Reservoir]:
    """Return a sample of the full jobs, and one of each source's last job, which is shorter."""
    full_jobs = _Reservoir(rng)
    last_jobs = _Reservoir(rng)
    for source in sources.sources:
        previous = None
        for job in source.split(_RECORDS_PER_JOB):
            if previous:
                full_jobs.offer(previous)
            previous = job
        if previous:
            last_jobs.offer(previous)
    return full_jobs, last_jobs


def _check_rejects(sources: Sources, parsed: list[_ParsedJob]) -> None:
    """Fail if the whole input would have more rejects than the settings allow."""
    policy = RejectPolicy(sources.settings)
    for part, _, weight in parsed:
        graphs = round(weight * len(part.graphs))
        rejected = round(weight * len(part.rejects))
        policy.note(graphs, rejected, next(iter(part.rejects), None))
    policy.finish()
