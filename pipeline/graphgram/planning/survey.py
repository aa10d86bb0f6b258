"""How large the input is, and a sample of it, without parsing it all."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Graphs, concatenate
from graphgram.readers import Sources
from graphgram.readers.batches import RejectPolicy
from graphgram.readers.source import Job, Part

_RECORDS_PER_JOB, _JOBS_PARSED = 64, 64


class Survey(NamedTuple):
    sample: Graphs  # In a random order.
    graphs: int
    nodes: int
    rejected: int
    whole: bool  # Whether the sample is everything, and the counts exact.
    splitting_seconds: float  # For all records.
    parsing_seconds: float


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
        elif (place := self.rng.integers(self.offered)) < _JOBS_PARSED:
            self.kept[place] = job

    def parse(self) -> Iterator[tuple[Part, float, float]]:
        """Each part, with its seconds and the number of jobs that it stands for."""
        for job in self.kept:
            started, part = time.perf_counter(), job()
            yield part, time.perf_counter() - started, self.offered / len(self.kept)


def survey(sources: Sources) -> Survey:
    """Runs of records are counted without being parsed. A source's last run is shorter, so those are sampled apart."""
    rng, started = np.random.default_rng(0), time.perf_counter()
    full, last = _Reservoir(rng), _Reservoir(rng)
    for source in sources.sources:
        held = None
        for job in source.split(_RECORDS_PER_JOB):
            if held:
                full.offer(held)
            held = job
        if held:
            last.offer(held)
    splitting = time.perf_counter() - started

    totals, batches, policy = np.zeros(4), [], RejectPolicy(sources.settings)
    for job in [*full.kept, *last.kept][:1]:
        job()  # The first also loads libraries.
    for part, seconds, weight in [*full.parse(), *last.parse()]:
        totals += weight * np.array(
            [len(part.graphs), part.graphs.node_offsets[-1], len(part.rejects), seconds]
        )
        policy.note(
            round(weight * len(part.graphs)),
            round(weight * len(part.rejects)),
            next(iter(part.rejects), None),
        )
        batches += [part.graphs] if len(part.graphs) else []
    policy.finish()
    if sum(map(len, batches)) < 2:
        raise InputError(
            f"{', '.join(sources.settings.paths)}: comparing takes at least two usable graphs. Add more."
        )
    sample, (graphs, nodes, rejected) = concatenate(batches), map(round, totals[:3])
    whole = max(full.offered, last.offered) <= _JOBS_PARSED
    return Survey(
        sample[rng.permutation(len(sample))],
        graphs,
        nodes,
        rejected,
        whole,
        splitting,
        float(totals[3]),
    )
