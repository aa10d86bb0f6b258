"""The combined kernel's Nystrom factor: its landmarks, its strips, and how far it is off."""

from functools import partial

import numpy as np

from graphgram.learn.clustering.clusters import first_distinct
from graphgram.matrix import nystrom
from graphgram.model import parts
from graphgram.model.features import StoredFeatures, encoded_shard
from graphgram.stages.run import Run
from graphgram.store.factor import StoredFactor, stored_factor
from graphgram.store.manifest import Approximation
from graphgram.store.shards import read_graphs_at
from graphgram.store.tables import is_intact
from graphgram.support.arrays import Ints
from graphgram.support.hashing import digest
from graphgram.support.progress import track

_VERSION = 1
_HELD_OUT, _FEWEST_HELD_OUT = 1024, 32
_TASKS_AIMED_AT, _MOST_STRIPS_PER_TASK = 64, 16


def choose_approximation(run: Run) -> None:
    """Settle the landmarks, if the mode or the way of clustering needs a factor."""
    assert run.manifest.combination, "the weights come first"
    stored, key = (
        run.manifest.approximation,
        digest(_VERSION, run.manifest.combination.key, run.config.gram.landmarks),
    )
    if run.plan.mode == "exact" and run.config.cluster.method != "kmeans":
        if stored:
            run.manifest.approximation = None
            run.reopen("combine")
    elif not (
        stored
        and stored.key == key
        and all(is_intact(run.objects, f) for f in (stored.landmarks, stored.projection))
    ):
        run.manifest.approximation = None
        run.reopen("combine")
        run.manifest.approximation = _new_approximation(run, key)
        run.save()


def store_factor(run: Run) -> None:
    factor, approximation = stored_factor(run.objects, run.manifest), run.manifest.approximation
    assert factor and approximation, "the landmarks come first"  # noqa: PT018
    if unfinished := factor.clear_unfinished():
        run.reopen("combine")
        step = min(1 + len(unfinished) // _TASKS_AIMED_AT, _MOST_STRIPS_PER_TASK)
        work = (unfinished[start : start + step] for start in range(0, len(unfinished), step))
        with track("combine: strips of the factor", len(unfinished)) as advance:
            features = run.features
            write, gpu = (
                partial(_write_strips, features, approximation, factor),
                features.kernel.runs_on_gpu,
            )
            for _, written in run.executor.map(write, work, on_gpu=lambda _: gpu):
                advance(written)
    if run.plan.mode == "lowrank":
        run.record.tiles_computed, run.record.tiles_reused = (
            len(unfinished),
            len(factor.blocks) - len(unfinished),
        )

    if approximation.error is None:
        approximation.error = _error(run, factor, _held_out(run))
    if run.frozen and approximation.measured_at != run.dataset.graphs:
        latest = np.arange(
            max(0, run.dataset.graphs - max(run.dataset.since_fit, _FEWEST_HELD_OUT)),
            run.dataset.graphs,
        )
        drawn = np.random.default_rng(run.config.seed).permutation(latest)[:_HELD_OUT]
        approximation.error_since_fit = _error(run, factor, drawn)
    approximation.measured_at = run.dataset.graphs
    approximation.warnings = nystrom.warnings_of(
        approximation.error, approximation.negative, approximation.error_since_fit
    )


def _new_approximation(run: Run, key: str) -> Approximation:
    chosen = first_distinct(run.shuffled(), run.identities, run.config.gram.landmarks)
    landmarks = parts.write_landmarks(
        run.objects, read_graphs_at(run.objects, run.dataset.shards, chosen)
    )
    kernel = run.features.kernel
    encoded = encoded_shard(run.objects, landmarks, kernel)
    projection = nystrom.project(kernel.compare(encoded, encoded))
    return Approximation(
        key=key,
        landmarks=landmarks,
        projection=parts.write_projection(run.objects, projection.matrix),
        rank=projection.matrix.shape[1],
        negative=projection.negative,
    )


def _write_strips(
    features: StoredFeatures, approximation: Approximation, factor: StoredFactor, numbers: list[int]
) -> int:
    strips = factor.strips()
    for number in numbers:
        graphs = features.rows(strips[number])
        factor.write(
            number, parts.factor_rows(features.objects, approximation, features.kernel, graphs)
        )
    return len(numbers)


def _held_out(run: Run) -> Ints:
    """Graphs that are no landmark nor a copy of one. If there are hardly any such, all will do."""
    shuffled, identities = run.shuffled(), run.identities
    landmarks = first_distinct(shuffled, identities, run.config.gram.landmarks)
    considered = shuffled[::-1][: 16 * _HELD_OUT]
    others = considered[~np.isin(identities[considered], identities[landmarks])]
    return (others if len(others) >= _FEWEST_HELD_OUT else considered)[:_HELD_OUT]


def _error(run: Run, factor: StoredFactor, positions: Ints) -> float:
    """Of the factor as it is stored."""
    kernel = run.features.kernel
    encoded = kernel.encode(read_graphs_at(run.objects, run.dataset.shards, positions))
    rows = factor.rows_at(positions, run.executor)
    return nystrom.relative_error(kernel.compare(encoded, encoded), rows, run.dataset.graphs)
