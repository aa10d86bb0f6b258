"""Refusing a job that cannot fit, and finding the changes with which it would."""

from collections.abc import Iterator
from dataclasses import replace

from rich.filesize import decimal

from graphgram.errors import InputError
from graphgram.planning.sizing import Job
from graphgram.support.machine import usable_memory

_FEWEST_ROWS, _SMALLEST_SAMPLE = 64, 256  # Nothing smaller is suggested.


def refuse_unfit(job: Job, store: str, room: int) -> None:
    if obstacle := obstacle_to(job, room):
        raise InputError(f"{store}: {obstacle}")


def obstacle_to(job: Job, room: int) -> str | None:
    """Why `job` cannot run with `room` bytes of disk, and what could, if so."""
    if (problem := _problem(job, room)) is None:
        return None
    remedies: dict[str, str] = {}
    for key, value, other in _smaller(job):
        if key not in remedies and not other.contradiction and _problem(other, room) is None:
            remedies[key] = f"{key}={value}"
    fitting = 0
    for step in (1 << power for power in reversed(range(job.graphs.bit_length()))):
        fewer = replace(
            job, graphs=fitting + step, nodes=job.nodes * (fitting + step) // job.graphs
        )
        fitting += step * (_problem(fewer, room) is None)
    options = [f"--set {remedy}" for remedy in remedies.values()] + [
        f"at most {fitting:,} graphs"
    ] * (fitting > 1)
    return f"{problem}. " + (
        f"It would fit with {', or '.join(options)}." if options else "Give it more room."
    )


def _problem(job: Job, room: int) -> str | None:
    limit, needed = job.config.compute.memory, job.driver_memory + job.workers * job.worker_memory
    if job.array_bytes > room:
        what = f"{job.members + 1} matrices of {job.graphs:,} graphs take"
        what = what if job.mode == "exact" else f"the factor of {job.graphs:,} graphs takes"
        return (
            f"{what} {decimal(job.array_bytes)}, but the disk has room for {decimal(max(room, 0))}"
        )
    if limit and job.worker_memory > limit:
        return f"a worker needs about {decimal(job.worker_memory)}, but compute.memory is {decimal(limit)}"
    if needed > usable_memory():
        return f"the run needs about {decimal(needed)} of memory, but this machine has {decimal(usable_memory())}"
    return None


def _smaller(job: Job) -> Iterator[tuple[str, object, Job]]:
    """Jobs that differ in one setting, the least changed first."""
    if job.mode == "exact":
        yield "gram.mode", "lowrank", replace(job, mode="lowrank")
    if job.config.compute.memory:
        gigabytes = -(-job.worker_memory // 10**8) / 10
        yield (
            "compute.memory",
            f"{gigabytes:g}GB",
            job.with_setting("compute", memory=job.worker_memory),
        )
    if job.config.cluster.method == "spectral" and job.config.cluster.k != "auto":
        yield "cluster.method", "kmeans", job.with_setting("cluster", method="kmeans")
    for halvings in range(1, 12):
        if (tile := job.tile >> halvings) >= _FEWEST_ROWS:
            yield "gram.tile", tile, replace(job, tile=tile)
        if (landmarks := job.landmarks >> halvings) >= _FEWEST_ROWS:
            yield "gram.landmarks", landmarks, job.with_setting("gram", landmarks=landmarks)
        if (sample := job.sample >> halvings) >= _SMALLEST_SAMPLE:
            yield "combine.sample", sample, job.with_setting("combine", sample=sample)
        if k := job.config.neighbors.k >> halvings:
            yield "neighbors.k", k, job.with_setting("neighbors", k=k)
        if job.config.cluster.k != "auto" and (k := job.config.cluster.k >> halvings) > 1:
            yield "cluster.k", k, job.with_setting("cluster", k=k)
        if workers := job.workers >> halvings:
            yield "compute.workers", workers, job.with_setting("compute", workers=workers)
