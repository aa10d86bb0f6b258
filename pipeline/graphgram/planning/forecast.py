"""What a run into a new store would take, from a sample of its input. Nothing is written.

Kernels, parsing and arithmetic are timed here. The costs of storage and scheduling are constants, fitted
to runs on a local disk.
"""

from typing import Any

from graphgram.config import Config
from graphgram.planning.rates import KernelRates, Rates
from graphgram.planning.refusal import obstacle_to
from graphgram.planning.sizing import SEARCH_TASK_BYTES, Job
from graphgram.planning.survey import Survey, survey
from graphgram.stages.neighbors import RECALL_SAMPLE
from graphgram.stages.planning import room_for_arrays
from graphgram.stages.run import check
from graphgram.stages.workers import SECONDS_NOT_WORTH_A_CLUSTER
from graphgram.support.machine import usable_cores

# Seconds.
_START, _START_OF_WORKERS, _TASK, _FILE = 3.5, 6.0, 6e-3, 1.2e-3
_READ, _WRITE, _CALIBRATE = 3.5e-9, 9e-9, 5e-9  # For an entry.
_CATALOGUE, _INDEX, _SEARCH, _LIST = (
    2e-5,
    2.5e-5,
    1.3e-4,
    1e-6,
)  # For a graph, and the last for a neighbour.
_EIGEN_PASSES, _KMEANS_PASSES = 10, 8


def forecast(config: Config) -> dict[str, Any]:
    sources, objects = check(config)
    found = survey(sources)
    config.cluster.check_size(found.graphs)
    job = Job.of(
        config,
        config.stack(sources.contents, found.nodes / found.graphs),
        found.graphs,
        found.nodes,
    )
    rates = Rates.measure(job, found.sample)
    stages = {stage: round(seconds, 1) for stage, seconds in _seconds(job, found, rates).items()}
    return {
        "store": str(objects.root),
        "graphs": found.graphs,
        "rejected": found.rejected,
        "sampled": len(found.sample),
        "counted": found.whole,
        "kernels": [name for names, _ in job.stack for name in names],
        "mode": job.mode,
        "reason": job.reason,
        "tile": job.tile,
        "tiles": job.tiles,
        "disk_bytes": _disk(job, found, rates),
        "workers": _workers(job),
        "worker_memory_bytes": job.worker_memory,
        "driver_memory_bytes": job.driver_memory,
        "seconds": round(sum(stages.values()), 1),
        "stage_seconds": stages,
        "obstacle": obstacle_to(job, room_for_arrays(objects)),
    }


def _workers(job: Job) -> int | None:
    compute = job.config.compute
    if compute.slurm:
        return compute.slurm.jobs * compute.slurm.workers_per_job
    return compute.workers if compute.scheduler else job.workers


def _disk(job: Job, found: Survey, rates: Rates) -> int:
    sample, cluster = found.sample, job.config.cluster
    shard = 30 + (
        2 * len(sample.edges) + 6 * sample.contents.node_attributes * sample.node_counts.sum()
    ) / len(sample)
    results = (
        30
        + 10 * job.config.neighbors.k
        + 6 * min(cluster.most, 16 if cluster.method == "kmeans" else job.graphs)
    )
    features = sum(kernel.feature_bytes for kernel in rates.kernels)
    return int(
        job.array_bytes
        + job.index_bytes
        + 4 * job.landmarks**2
        + job.graphs * (shard + features + results)
    )


def _seconds(job: Job, found: Survey, rates: Rates) -> dict[str, float]:
    remote = job.config.compute.elsewhere
    cores = max(1, (_workers(job) or 1) if remote else min(job.workers, usable_cores()))
    task = _TASK * (remote or job.workers > 0)
    shards = -(-job.graphs // job.config.source.shard_size)
    used = [
        (kernel, members)
        for (names, _), kernel in zip(job.stack, rates.kernels, strict=True)
        if (members := sum(rates.weights[name] > 0 for name in names))
    ]
    steps = (
        job.graphs**2 / cores
        if job.config.combine.sample == "all"
        else job.sample**2 / min(4, usable_cores())
    )
    seconds = {
        "start": _START,
        "ingest": found.splitting_seconds + found.parsing_seconds / cores + job.graphs * _CATALOGUE,
        "train": sum(kernel.training for kernel in rates.kernels) / min(cores, len(rates.kernels)),
        "encode": sum(
            job.graphs * kernel.graph + shards * (task + 4 * _FILE) for kernel in rates.kernels
        )
        / cores,
        "gram": 0.0,
        "combine": rates.weighing * steps,
        "cluster": job.graphs * sum(kernel.pair for kernel, _ in used) / cores,
        "neighbors": job.graphs * job.config.neighbors.k * _LIST,
    }
    parts = (
        [_exact(job, rates, used, task)]
        if job.mode == "exact"
        else [_low_rank(job, rates, used, shards)]
    )
    for part in parts + [_factor(job, rates, used)] * bool(job.landmarks):
        for stage, on_one_core in part.items():
            seconds[stage] += on_one_core / cores
    brief = (
        job.config.compute.on_demand
        and cores * (sum(seconds.values()) - _START) < SECONDS_NOT_WORTH_A_CLUSTER
    )
    seconds["start"] += _START_OF_WORKERS * (job.workers > 0 and not brief)
    return seconds


def _exact(
    job: Job, rates: Rates, used: list[tuple[KernelRates, int]], task: float
) -> dict[str, float]:
    entries, tiles, padded = job.graphs**2, job.strips**2, (job.strips * job.tile) ** 2
    one_pass = padded * _READ + tiles * _FILE / 4 + job.strips * task
    storing = padded * _WRITE + tiles * _FILE / 2
    computing = entries / 2 * sum(kernel.entry for kernel in rates.kernels) + len(
        job.stack
    ) * tiles / 2 * (task + _FILE)
    weighted = sum(members for _, members in used)
    spectral = _EIGEN_PASSES * (
        one_pass + 2 * entries * (job.config.cluster.most + 15) * rates.product + entries * _READ
    )
    return {
        "gram": computing + job.members * storing,
        "combine": (2 * job.members + weighted / 2) * one_pass
        + (2 * job.members + weighted / 2) * entries * _CALIBRATE
        + storing,
        "cluster": 2 * one_pass + spectral * (not job.landmarks),
        "neighbors": 2 * one_pass,
    }


def _factor(job: Job, rates: Rates, used: list[tuple[KernelRates, int]]) -> dict[str, float]:
    entries, cluster = job.graphs * job.landmarks, job.config.cluster
    panel = (
        entries * (_entry(used) + job.landmarks * rates.product + _WRITE)
        + job.strips * len(used) * _FILE
    )
    passes = _KMEANS_PASSES * entries * (2 * _READ + 2 * cluster.most * rates.product)
    return {
        "combine": panel,
        "cluster": passes
        + entries * job.landmarks * rates.product * (cluster.method == "spectral"),
    }


def _low_rank(
    job: Job, rates: Rates, used: list[tuple[KernelRates, int]], shards: int
) -> dict[str, float]:
    candidates = job.config.neighbors.candidates
    searches = max(
        1,
        job.graphs
        * (17 * candidates + sum(2 * kernel.feature_bytes for kernel, _ in used))
        / SEARCH_TASK_BYTES,
    )
    ranking = (
        job.graphs * candidates * sum(kernel.pair for kernel, _ in used)
        + searches * shards * len(used) * _FILE
    )
    return {
        "combine": job.sample**2 * sum(kernel.entry for kernel in rates.kernels),
        "neighbors": job.graphs * (2 * _INDEX + _SEARCH + RECALL_SAMPLE * _entry(used)) + ranking,
    }


def _entry(used: list[tuple[KernelRates, int]]) -> float:
    """Of the combined kernel."""
    return sum(kernel.entry + members * _CALIBRATE for kernel, members in used)
