"""Base kernels to weights, and those to the combined kernel: as tiles, as a factor, or both."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, Kernel
from graphgram.kernels.checked import compare_checked
from graphgram.learn.weights.combine import (
    Combination,
    LearningInputs,
    combined_matrix,
    learn_weights,
)
from graphgram.learn.weights.graph_vectors import mean_feature_products
from graphgram.matrix import Dense, KernelMatrix
from graphgram.stages.factor import choose_approximation, store_factor
from graphgram.stages.run import Outcome, Run
from graphgram.store.group import arrange
from graphgram.store.manifest import CombineResult
from graphgram.store.shards import read_graphs_at
from graphgram.store.tiles import COMBINED, TiledMatrix, batches_of_tiles, stored_matrices
from graphgram.support.arrays import Floats, Ints, spans
from graphgram.support.executors import IN_PROCESS, Threads
from graphgram.support.hashing import digest
from graphgram.support.machine import usable_cores
from graphgram.support.progress import track

_VERSION = 1


def combine(run: Run) -> Outcome:
    settings = run.config.combine.model_dump(mode="json") | {"seed": run.config.seed}
    key = digest(
        _VERSION,
        settings,
        run.config.cluster.model_dump(include={"k", "max_k"})
        if "eigengap" in run.config.combine.start
        else None,
        run.plan.mode,
        run.plan.fitted_on,
        [(member.name, member.key) for member in run.plan.members],
    )
    result = run.manifest.combination
    if result is None or not (run.frozen or result.key == key):
        result = CombineResult(key=key, settings=settings, **asdict(_learn(run)))
        run.manifest.forget_learning()
        run.manifest.combination = result
        run.reopen("combine")

    choose_approximation(run)
    arrange(run.objects, run.manifest, run.catalogue.ids)
    summary = f"loss {result.loss:.4g}, learned on {result.learned_on:,} graphs"
    if run.plan.mode == "exact":
        _store_combined(run, result)
    if approximation := run.manifest.approximation:
        store_factor(run)
        summary += (
            f"; a factor of rank {approximation.rank:,}, with an error of {approximation.error:.2%}"
        )
    return Outcome(summary, result.warnings + (approximation.warnings if approximation else []))


def _learn(run: Run) -> Combination:
    """In low rank, the sample stands for the collection."""
    positions: Ints = np.arange(run.dataset.graphs)
    shuffled, stack, executor = run.shuffled(), _base_matrices(run), run.executor
    if run.plan.mode == "lowrank":
        positions = shuffled[: int(run.config.combine.sample)]
        shuffled, executor = np.arange(len(positions)), IN_PROCESS
        stack = _compute_sample(run, read_graphs_at(run.objects, run.dataset.shards, positions))

    def products(chosen: Ints) -> Floats:
        return mean_feature_products(
            read_graphs_at(run.objects, run.dataset.shards, positions[chosen])
        )

    context = LearningInputs(
        shuffled, run.config.seed, run.config.cluster, products, run.config.compute.device
    )
    with closing(Threads(usable_cores())) as threads:
        return learn_weights(stack, run.config.combine, context, executor, threads)


def _base_matrices(run: Run) -> Mapping[str, KernelMatrix]:
    return {
        name: matrix
        for name, matrix in stored_matrices(run.objects, run.manifest).items()
        if name != COMBINED
    }


def _compute_sample(run: Run, graphs: Graphs) -> Mapping[str, KernelMatrix]:
    values = {
        member.name: np.empty((len(graphs), len(graphs)), np.float32) for member in run.plan.members
    }
    corners = list(combinations_with_replacement(spans(len(graphs), run.plan.tile), 2))
    places = [(named, rows, columns) for named in run.stack for rows, columns in corners]
    work = (
        (named.kernel, graphs[rows], None if rows == columns else graphs[columns])
        for named, rows, columns in places
    )
    with track("combine: tiles of the sample", len(places)) as advance:
        compare = partial(_compare_graphs, run.config.compute.device)
        for position, blocks in run.executor.map(
            compare, work, on_gpu=lambda item: item[0].runs_on_gpu
        ):
            named, rows, columns = places[position]
            for name, block in zip(named.names, blocks, strict=True):
                values[name][rows, columns], values[name][columns, rows] = block, block.T
            advance(1)
    return {name: Dense(matrix) for name, matrix in values.items()}


def _compare_graphs(device: Device, work: tuple[Kernel, Graphs, Graphs | None]) -> Floats:
    kernel, rows, columns = work
    mine = kernel.encode(rows)
    return compare_checked(
        kernel, mine, mine if columns is None else kernel.encode(columns), device
    )


def _store_combined(run: Run, result: CombineResult) -> None:
    target = stored_matrices(run.objects, run.manifest)[COMBINED]
    unfinished = target.clear_unfinished()
    if not (to_do := int(unfinished.sum())):
        return
    run.reopen("combine")
    view = combined_matrix(_base_matrices(run), result.weights, result.scales, run.executor)
    work = (
        (i, batch) for i, row in enumerate(unfinished) for batch in batches_of_tiles(row, to_do)
    )
    with track("combine: tiles", to_do) as advance:
        for _, written in run.executor.map(partial(_copy_tiles, view, target), work):
            advance(written)


def _copy_tiles(source: KernelMatrix, target: TiledMatrix, work: tuple[int, list[int]]) -> int:
    (i, columns), strips = work, target.strips()
    for j in columns:
        target.write(i, j, source.block(strips[i], strips[j]))
    return len(columns)
