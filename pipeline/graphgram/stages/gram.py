"""Features to Gram matrices, with one kernel and one or a few tiles of a row to a task."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from graphgram.kernels.base import Device, Kernel
from graphgram.kernels.checked import compare_checked
from graphgram.kernels.devices import gpu_for
from graphgram.stages.run import Outcome, Run
from graphgram.store.features import Piece, pieces_by_strip, read_features
from graphgram.store.group import arrange
from graphgram.store.tiles import TiledMatrix, batches_of_tiles, stored_matrices
from graphgram.support.arrays import Array, spans
from graphgram.support.progress import track

_STRIPS_PER_PANEL, _TILES_PER_GPU_TASK = 16, 8


class _Column(NamedTuple):
    j: int
    pieces: list[Piece]
    members: list[int]  # Those that lack this tile.


class _Tiles(NamedTuple):
    i: int
    rows: list[Piece]
    columns: list[_Column]
    kernel: Kernel
    targets: list[TiledMatrix]


def gram(run: Run) -> Outcome:
    run.record.tiles_computed = run.record.tiles_reused = 0
    if run.plan.mode == "lowrank":
        return Outcome("no whole matrix in low rank")
    matrices = stored_matrices(run.objects, run.manifest)
    arrange(run.objects, run.manifest, run.catalogue.ids)
    unfinished = {
        member.name: matrices[member.name].clear_unfinished() for member in run.plan.members
    }
    strips, to_do = len(run.plan.blocks), sum(int(tiles.sum()) for tiles in unfinished.values())
    run.record.tiles_reused = len(unfinished) * strips * (strips + 1) // 2 - to_do
    if to_do:
        run.reopen("gram")

    compute = partial(_compute_tiles, run.config.compute.device)
    with track("gram: tiles", to_do) as advance:
        tasks = _tasks(run, matrices, unfinished, to_do // len(unfinished))
        for _, written in run.executor.map(
            compute, tasks, on_gpu=lambda task: task.kernel.runs_on_gpu
        ):
            run.record.tiles_computed += written
            advance(written)
    return Outcome(
        f"{run.record.tiles_computed:,} tiles computed, {run.record.tiles_reused:,} reused"
    )


def _tasks(
    run: Run, matrices: Mapping[str, TiledMatrix], unfinished: Mapping[str, Array], tiles: int
) -> Iterator[_Tiles]:
    """Down one panel of columns after another, so that a worker keeps the panel's features and fetches only a row's.

    Each row has a task of every kernel, so that the pace so far predicts the rest.
    """
    strips = {
        by_id: list(pieces_by_strip(run.dataset.shards, run.plan.tile, by_id))
        for by_id in (False, True)
    }
    compute = run.config.compute
    # A GPU finishes a tile in less time than it takes to hand one out.
    has_gpu = (
        run.executor.has_gpus
        if compute.elsewhere
        else gpu_for(compute.device, run.dataset.nodes**2)
    )
    fewest = _TILES_PER_GPU_TASK if has_gpu else 1
    width = _STRIPS_PER_PANEL * max(1, run.config.source.shard_size // run.plan.tile)
    for panel in spans(len(run.plan.blocks), width):
        for i, (names, kernel) in product(range(panel.stop), run.stack):
            pieces = strips[kernel.by_id]
            lacking = np.array([unfinished[name][i, panel] for name in names])
            for batch in batches_of_tiles(
                np.any(lacking, axis=0), tiles, fewest if kernel.runs_on_gpu else 1
            ):
                members = {panel.start + j: np.flatnonzero(lacking[:, j]).tolist() for j in batch}
                columns = [_Column(j, pieces[j], lack) for j, lack in members.items()]
                yield _Tiles(i, pieces[i], columns, kernel, [matrices[name] for name in names])


def _compute_tiles(device: Device, task: _Tiles) -> int:
    objects, side, key = task.targets[0].objects, task.targets[0].tile, task.kernel.key
    rows = read_features(objects, key, task.rows)
    with ThreadPoolExecutor(1) as writer:
        writing: list[Future[None]] = []
        for j, pieces, members in task.columns:
            columns = rows if task.i == j else read_features(objects, key, pieces)
            blocks = compare_checked(
                task.kernel.select(members), rows, columns, device, (task.i * side, j * side)
            )
            for written in writing:  # The last tile, which was written while this one was computed.
                written.result()
            writing = [
                writer.submit(task.targets[m].write, task.i, j, b)
                for m, b in zip(members, blocks, strict=True)
            ]
    for written in writing:
        written.result()
    return sum(len(column.members) for column in task.columns)
