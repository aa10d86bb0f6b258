"""Gram matrices to weights and the combined kernel."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict
from functools import partial

import numpy as np

from graphgram.arrays import Floats, Ints
from graphgram.execute import Threads, usable_cores
from graphgram.hashing import digest
from graphgram.learn.combine import Context, combined_matrix, learn_weights, shuffle_by_content
from graphgram.learn.graph_vectors import mean_feature_products
from graphgram.matrix import KernelMatrix
from graphgram.progress import track
from graphgram.stages.run import Outcome, Run
from graphgram.store.group import arrange
from graphgram.store.manifest import CombineResult
from graphgram.store.shards import read_digests, read_graphs_at
from graphgram.store.tiles import COMBINED, TiledMatrix, stored_matrices

_VERSION = 1


def combine(run: Run) -> Outcome:
    settings = run.config.combine.model_dump(mode="json") | {"seed": run.config.seed}
    key = digest(
        _VERSION,
        settings,
        run.config.cluster.model_dump(include={"k", "max_k"}) if "eigengap" in run.config.combine.start else None,
        run.plan.blocks,
        run.plan.id_blocks,
        [(member.name, member.key) for member in run.plan.members],
    )
    stack = {name: matrix for name, matrix in stored_matrices(run.objects, run.manifest).items() if name != COMBINED}
    result = run.manifest.combination
    if result is None or result.key != key:
        shuffled = shuffle_by_content(read_digests(run.objects, run.dataset.shards), run.config.seed)
        context = Context(shuffled, run.config.seed, run.config.cluster, partial(_products, run))
        with closing(Threads(usable_cores())) as threads:
            learned = learn_weights(stack, run.config.combine, context, run.executor, threads)
        result = CombineResult(key=key, settings=settings, **asdict(learned))
        run.manifest.combination, run.manifest.clustering = result, None
        run.reopen("combine")
    _store_combined(run, stack, result)
    return Outcome(f"loss {result.loss:.4g}, learned on {result.learned_on:,} graphs", result.warnings)


def _products(run: Run, positions: Ints) -> Floats:
    return mean_feature_products(read_graphs_at(run.objects, run.dataset.shards, positions))


def _store_combined(run: Run, stack: Mapping[str, KernelMatrix], result: CombineResult) -> None:
    matrices = stored_matrices(run.objects, run.manifest)
    arrange(run.objects, run.dataset, run.plan, matrices)
    unfinished = np.argwhere(matrices[COMBINED].clear_unfinished())
    if not len(unfinished):
        return
    run.reopen("combine")
    view = combined_matrix(stack, result.weights, result.scales, run.executor)
    with track("combine: tiles", len(unfinished)) as advance:
        for _ in run.executor.map(partial(_copy_tile, view, matrices[COMBINED]), map(tuple, unfinished)):
            advance(1)


def _copy_tile(source: KernelMatrix, target: TiledMatrix, place: tuple[int, int]) -> None:
    (i, j), strips = place, target.strips()
    target.write(i, j, source.block(strips[i], strips[j]))
