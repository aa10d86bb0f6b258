"""The combined kernel's Nystrom factor: its landmarks, its strips, its error and its clusters.

The low-rank mode always has one. The exact mode has one for k-means.
"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.context import Combined, Context, Factor, Shuffled, Stack
from graphgram.learn.clustering import factor_clusters
from graphgram.learn.clustering.clusters import Placement, first_distinct
from graphgram.learn.weights.combined_kernel import CombinedKernel
from graphgram.matrix import KernelMatrix, nystrom
from graphgram.model import parts
from graphgram.model.features import StoredFeatures, encoded_shard
from graphgram.modes.base import Clusters
from graphgram.packing import concatenate
from graphgram.store.arrays import stored_factor
from graphgram.store.factor import StoredFactor
from graphgram.store.objects import Objects
from graphgram.store.records import Approximation, Dataset, Plan, StoredFile
from graphgram.store.shards import read_shard
from graphgram.support.arrays import Ints
from graphgram.support.progress import track

_MOST_HELD_OUT = 1024
_FEWEST_HELD_OUT = 32
_TASKS_AIMED_AT = 64
_MOST_STRIPS_PER_TASK = 16


class _Strips(NamedTuple):
    """Some strips to write, with the parts of the features and of the factor that they cover."""

    numbers: list[int]
    features: StoredFeatures
    factor: StoredFactor


def open_factor(
    objects: Objects, dataset: Dataset, plan: Plan, approximation: Approximation | None
) -> Factor | None:
    if approximation is None:
        return None
    return Factor(stored_factor(objects, dataset, plan, approximation), approximation)


def choose_landmarks(
    context: Context, stack: Stack, kernel: CombinedKernel, key: str
) -> Approximation:
    """Store the landmarks, and the projection from similarities to them onto rows of the factor."""
    graphs = stack.graphs.read(context.objects, _landmarks(context, stack).positions)
    landmarks = parts.write_landmarks(context.objects, graphs)
    encoded = encoded_shard(context.objects, landmarks, kernel)
    projection = nystrom.landmark_projection(kernel.compare(encoded, encoded))
    return Approximation(
        key=key,
        landmarks=landmarks,
        projection=parts.write_projection(context.objects, projection.matrix),
        rank=projection.matrix.shape[1],
        negative=projection.negative,
    )


def replace_landmarks(
    context: Context, stack: Stack, kernel: CombinedKernel, stored: Approximation, ids: pa.Array
) -> Approximation:
    """Put other graphs in the place of the landmarks that have these ids.

    The factor's columns keep their meaning, so that clusters which were learned on it still hold.
    """
    objects, store = context.objects, context.objects.committed
    old = read_shard(store, stored.landmarks)
    staying = old[~pc.is_in(pa.array(old.ids, pa.string()), ids).to_numpy(zero_copy_only=False)]
    if len(staying) == len(old):
        return stored
    spare = stack.graphs.read(objects, _landmarks(context, stack).positions)
    spare = spare[~np.isin(spare.ids, staying.ids)][: len(old) - len(staying)]
    landmarks = parts.write_landmarks(objects, concatenate([staying, spare]))
    encoded = encoded_shard(objects, landmarks, kernel)
    basis = nystrom.landmark_projection(kernel.compare(encoded, encoded)).matrix.astype(np.float64)
    projection = basis @ (basis.T @ parts.factor_rows(store, stored, kernel, encoded))
    file = parts.write_projection(objects, projection.astype(np.float32))
    return stored.model_copy(update={"landmarks": landmarks, "projection": file, "error": None})


def write_strips(
    context: Context, features: StoredFeatures, factor: Factor, numbers: list[int]
) -> None:
    tasks = _in_tasks(features, factor.rows, numbers)
    write = partial(_write_strips, factor.approximation)
    runs_on_gpu = features.kernel.runs_on_gpu
    with track("combine: strips of the factor", len(numbers)) as advance:
        for _, written in context.executor.map(write, tasks, on_gpu=lambda _: runs_on_gpu):
            advance(written)


def measure_errors(
    context: Context, combined: Combined[KernelMatrix], factor: Factor
) -> Approximation:
    """Return the approximation with its errors, of which only the outdated ones are measured."""
    dataset, approximation = combined.dataset, factor.approximation
    error = approximation.error
    if error is None:
        error = _error(context, combined, factor.rows, _held_out(context, combined.stack))
    error_since_fit = approximation.error_since_fit
    if dataset.since_fit and approximation.measured_at != dataset.graphs:
        first = max(0, dataset.graphs - max(dataset.since_fit, _FEWEST_HELD_OUT))
        random = np.random.default_rng(context.config.seed)
        latest = random.permutation(np.arange(first, dataset.graphs))[:_MOST_HELD_OUT]
        error_since_fit = _error(context, combined, factor.rows, latest)
    is_clustered = not context.config.cluster.needs_search(dataset.learned_on)
    measured = {
        "error": error,
        "error_since_fit": error_since_fit,
        "measured_at": dataset.graphs,
        "warnings": nystrom.warnings_of(
            error, approximation.negative, error_since_fit, is_clustered
        ),
    }
    return approximation.model_copy(update=measured)


def cluster_factor(context: Context, stack: Stack, factor: StoredFactor) -> Clusters:
    config = context.config
    model, eigenvalues, passes, warnings, stability = factor_clusters.cluster(
        factor,
        config.cluster,
        stack.graphs.sample(context).positions,
        config.seed,
        context.executor,
        config.compute.device,
    )
    place = partial(model.place, device=config.compute.device)
    placements = factor.sweep(place, context.executor)
    stored = parts.write_cluster_model(context.objects, model, factor.shape[0])
    return Clusters(stored, placements, eigenvalues, passes, warnings, stability)


def place_by_factor(
    context: Context, factor: StoredFactor, file: StoredFile, start: int
) -> Iterator[Placement]:
    model = parts.read_factor_clusters(context.objects, file)
    place = partial(model.place, device=context.config.compute.device)
    return factor.sweep(place, context.executor, start=start)


def _landmarks(context: Context, stack: Stack) -> Shuffled:
    """Graphs that came since the fit take no part, so that the choice can be made again."""
    fitted = stack.dataset.fitted
    positions, digests = stack.graphs.sample(context, among=fitted)
    identities = stack.identities(positions, digests)
    chosen = first_distinct(np.arange(len(positions)), identities, context.config.gram.landmarks)
    return Shuffled(positions[chosen], digests[chosen])


def _in_tasks(
    features: StoredFeatures, factor: StoredFactor, numbers: list[int]
) -> Iterator[_Strips]:
    """Group rising strips. A task carries the shards between its own, so they must lie close."""
    per_task = min(1 + len(numbers) // _TASKS_AIMED_AT, _MOST_STRIPS_PER_TASK)
    for _, group in groupby(numbers, lambda number: number // per_task):
        close = list(group)
        rows = slice(factor.strip(close[0]).start, factor.strip(close[-1]).stop)
        yield _Strips(close, features.within(rows), factor.within(rows))


def _write_strips(approximation: Approximation, task: _Strips) -> int:
    numbers, features, factor = task
    for number in numbers:
        graphs = features.rows(factor.strip(number))
        rows = parts.factor_rows(features.objects, approximation, features.kernel, graphs)
        factor.write(number, rows)
    return len(numbers)


def _held_out(context: Context, stack: Stack) -> Ints:
    """Return graphs that are no landmark nor a copy of one. If those are few, any will do."""
    landmarks = stack.identities(*_landmarks(context, stack))
    last = slice(None, -16 * _MOST_HELD_OUT - 1, -1)
    considered, digests = (array[last] for array in stack.graphs.sample(context))
    others = considered[~np.isin(stack.identities(considered, digests), landmarks)]
    return (others if len(others) >= _FEWEST_HELD_OUT else considered)[:_MOST_HELD_OUT]


def _error(
    context: Context, combined: Combined[KernelMatrix], factor: StoredFactor, positions: Ints
) -> float:
    """Return the stored factor's relative error against exact kernel values among some graphs."""
    kernel = combined.features.kernel
    encoded = kernel.encode(combined.graphs.read(context.objects, positions))
    rows = factor.rows_at(positions, context.executor)
    return nystrom.relative_error(kernel.compare(encoded, encoded), rows, combined.dataset.graphs)
