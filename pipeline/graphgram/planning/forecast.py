"""What a run into a new store would take, from a sample of its input. Nothing is written."""

from contextlib import suppress
from typing import Any

from graphgram.config import Config
from graphgram.errors import GraphgramError
from graphgram.kernels.registry import expand
from graphgram.model.recipe import built_with
from graphgram.model.workers import check_compute, seconds_not_worth_a_cluster
from graphgram.modes.cost import Cost
from graphgram.modes.rates import SECONDS_PER_FILE, Rates
from graphgram.planning.rates import measure_rates
from graphgram.planning.refusal import obstacle_to
from graphgram.planning.room import room_for_arrays
from graphgram.planning.sizing import choose_mode
from graphgram.planning.survey import Survey, survey
from graphgram.readers import Sources, open_sources
from graphgram.store import journal
from graphgram.store.objects import Objects
from graphgram.support.machine import usable_cores

# These are fitted to runs on a local disk.
_SECONDS_TO_START = 3.5
_SECONDS_TO_START_WORKERS = 6.0
_SECONDS_TO_CATALOGUE_A_GRAPH = 2e-5
_SECONDS_PER_LINK = 3e-6
_SECONDS_TO_LIST_A_NEIGHBOR = 1e-6
_MOST_USEFUL_THREADS = 4  # Learning the weights on a sample gains nothing from more.


def forecast(config: Config) -> dict[str, Any]:
    """Return what `graphgram plan --json` prints."""
    config.cluster.check_k()
    check_compute(config.compute)
    sources = open_sources(config.source)
    objects = Objects.at(config.store_uri)
    config = _with_recipe(config, sources, objects)
    found = survey(sources)
    config.cluster.check_size(found.graphs)
    kernels = expand(config.stack(found.profile))
    mode, cost = choose_mode(config, kernels, found.graphs, found.nodes)
    rates = measure_rates(cost, found.sample)
    stages = {stage: round(seconds, 1) for stage, seconds in _seconds(cost, found, rates).items()}
    return {
        "store": str(objects.root),
        "graphs": found.graphs,
        "rejected": found.rejected,
        "sampled": len(found.sample),
        "counted": found.whole,
        "recipe": config.recipe,
        "kernels": [name for names, _ in kernels for name in names],
        "mode": mode.name,
        "reason": cost.reason,
        "tile": cost.tile,
        "tiles": cost.tiles,
        "disk_bytes": _disk_bytes(cost, found, rates),
        "workers": _workers(cost),
        "worker_memory_bytes": cost.worker_memory,
        "driver_memory_bytes": cost.driver_memory,
        "seconds": round(sum(stages.values()), 1),
        "stage_seconds": stages,
        "obstacle": obstacle_to(cost, room_for_arrays(objects)),
    }


def _with_recipe(given: Config, sources: Sources, objects: Objects) -> Config:
    """Return the settings under the recipe that a run would use, which may be the store's."""
    inherited = None
    with suppress(GraphgramError):  # Most often there is no store yet.
        _, manifest = journal.read(objects)
        inherited = built_with(manifest, sources, given)
    return given.with_recipe(inherited)


def _workers(cost: Cost) -> int | None:
    """Return the number of workers, or None for a cluster whose size is not given."""
    compute = cost.config.compute
    if compute.slurm:
        return compute.slurm.jobs * compute.slurm.workers_per_job
    return compute.workers if compute.scheduler else cost.local_workers


def _disk_bytes(cost: Cost, found: Survey, rates: Rates) -> int:
    sample, cluster = found.sample, cost.config.cluster
    attributes = sample.contents.node_attributes * sample.node_counts.sum()
    shard = 30 + (2 * len(sample.edges) + 6 * attributes) / len(sample)
    coordinates = min(cluster.most_clusters, 16 if cluster.method == "kmeans" else cost.graphs)
    results = 30 + 10 * cost.config.neighbors.k + 6 * coordinates
    features = sum(kernel.feature_bytes for kernel in rates.kernels)
    model = 2 * 4 * cost.landmarks**2  # The projection is stored twice.
    arrays = cost.array_bytes + cost.cell_bytes(rates)
    return int(arrays + model + cost.graphs * (shard + features + results))


def _seconds(cost: Cost, found: Survey, rates: Rates) -> dict[str, float]:
    config = cost.config
    if config.compute.is_remote:
        cores = _workers(cost) or 1
    else:
        cores = max(1, min(cost.local_workers, usable_cores()))
    if config.combine.sample == "all":
        weighing = rates.weighing * cost.graphs**2 / cores
    else:
        weighing = rates.weighing * cost.sample**2 / min(_MOST_USEFUL_THREADS, usable_cores())
    reading = found.splitting_seconds + found.parsing_seconds / cores
    per_shard = cost.seconds_per_task + 4 * SECONDS_PER_FILE
    encoding = sum(cost.graphs * kernel.graph + cost.shards * per_shard for kernel in rates.kernels)
    training = sum(kernel.training for kernel in rates.kernels)
    seconds = {
        "ingest": reading + cost.graphs * _SECONDS_TO_CATALOGUE_A_GRAPH,
        "train": training / min(cores, len(rates.kernels)),
        "encode": encoding / cores,
        "gram": 0.0,
        "combine": weighing,
        "cluster": cost.graphs * rates.combined_pair / cores + cost.links * _SECONDS_PER_LINK,
        "neighbors": cost.graphs * config.neighbors.k * _SECONDS_TO_LIST_A_NEIGHBOR,
    }
    for stage, on_one_core in cost.seconds(rates).items():
        seconds[stage] += on_one_core / cores

    start = _SECONDS_TO_START
    is_brief = cores * sum(seconds.values()) < seconds_not_worth_a_cluster()
    if cost.local_workers and not (config.compute.on_demand and is_brief):
        start += _SECONDS_TO_START_WORKERS
    return {"start": start, **seconds}
