"""Features to Gram matrices. A task computes one or a few tiles of a row, for one kernel.

The graphs are cut into strips of `plan.tile`, and tile (i, j) compares strip i with strip j. A
strip's features come from pieces of shards. A panel is a run of strips, taken as columns.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from itertools import product
from math import inf
from typing import NamedTuple

import numpy as np

from graphgram.context import Context, Stack, TileCounts
from graphgram.kernels.base import Device, Kernel
from graphgram.kernels.checked import compare_checked
from graphgram.kernels.devices import gpus_for_workers, wants_gpu
from graphgram.kernels.mmd.kernel import MMD
from graphgram.model.removal import Removal
from graphgram.store.arrays import member_tiles
from graphgram.store.features import Piece, pieces_by_strip, read_features
from graphgram.store.records import Dataset, Plan
from graphgram.store.tiles import TiledMatrix, batches_of_tiles
from graphgram.support.arrays import Array, spans
from graphgram.support.progress import track
from graphgram.support.usage import measured_threads

_STRIPS_PER_PANEL = 16
_TILES_PER_GPU_TASK = 8  # A GPU finishes a tile in less time than it takes to hand one out.

MissingTiles = Mapping[str, Array]
"""For each member that is stored whole, a strips x strips array, true at each tile to compute."""


class _Column(NamedTuple):
    j: int
    pieces: list[Piece]
    members: list[int]  # These are the kernel's members that lack the tile.


class _Task(NamedTuple):
    i: int
    rows: list[Piece]
    columns: list[_Column]
    kernel: Kernel
    targets: list[TiledMatrix]  # There is one for each of the kernel's members.
    on_gpu: bool


def find_missing(context: Context, stack: Stack) -> MissingTiles:
    """Delete the tiles that are stale or half written, and return those that are not stored."""
    matrices = member_tiles(context.objects, stack.dataset, stack.plan)
    return {name: matrix.clear_unfinished() for name, matrix in matrices.items()}


def extend(context: Context, stack: Stack, missing: MissingTiles) -> TileCounts:
    count = sum(int(tiles.sum()) for tiles in missing.values())
    if count:
        tasks = _tasks(context, stack, missing, count // len(missing))
        compute = partial(_compute_tiles, context.config.compute.device)
        finished = context.executor.map(compute, tasks, on_gpu=lambda task: task.on_gpu)
        with track("gram: tiles", count) as advance:
            for _, written in finished:
                advance(written)
    strips = len(stack.plan.blocks)
    return TileCounts(computed=count, reused=len(missing) * strips * (strips + 1) // 2 - count)


def copy_remaining(
    context: Context, stack: Stack, old_dataset: Dataset, old_plan: Plan, removal: Removal
) -> None:
    """Fill the tiles that a removal has shifted from the old ones, which saves computing them."""
    old = member_tiles(context.objects.committed, old_dataset, old_plan)
    tasks = [
        (old[name], matrix, i, columns)
        for name, matrix in member_tiles(context.objects, stack.dataset, stack.plan).items()
        if name in old and old[name].key == matrix.key
        for i, unfinished in enumerate(matrix.clear_unfinished())
        for columns in batches_of_tiles(unfinished, 0, _STRIPS_PER_PANEL)
    ]
    with track("remove: runs of tiles", len(tasks)) as advance:
        for _ in context.executor.map(partial(_copy_tiles, removal), tasks):
            advance(1)


def _copy_tiles(removal: Removal, task: tuple[TiledMatrix, TiledMatrix, int, list[int]]) -> None:
    source, target, i, columns = task
    rows = removal.old_positions(np.r_[target.strip(i)])
    for j in columns:
        target.write(i, j, source.take(rows, removal.old_positions(np.r_[target.strip(j)])))


def _tasks(
    context: Context, stack: Stack, missing: MissingTiles, tiles_per_member: int
) -> Iterator[_Task]:
    """Go down one panel of columns after another.

    A worker then keeps the panel's features, and fetches only those of a row. Each row has a task
    of every kernel, so that the pace so far predicts the rest.
    """
    dataset, plan = stack.dataset, stack.plan
    matrices = member_tiles(context.objects, dataset, plan)
    pieces_of = {
        names: list(pieces_by_strip(dataset.shards, plan.tile, kernel))
        for names, kernel in stack.kernels
    }
    on_gpu = {names: _goes_to_gpu(context, stack, kernel) for names, kernel in stack.kernels}
    width = _STRIPS_PER_PANEL * max(1, context.config.source.shard_size // plan.tile)
    for panel in spans(len(plan.blocks), width):
        for i, (names, kernel) in product(range(panel.stop), stack.kernels):
            pieces = pieces_of[names]
            lacking = np.array([missing[name][i, panel] for name in names])
            fewest = _TILES_PER_GPU_TASK if on_gpu[names] else 1
            targets = [matrices[name] for name in names]
            for offsets in batches_of_tiles(np.any(lacking, axis=0), tiles_per_member, fewest):
                columns = [_column(panel.start + n, pieces, lacking[:, n]) for n in offsets]
                yield _Task(i, pieces[i], columns, kernel, targets, on_gpu[names])


def _column(j: int, pieces: list[list[Piece]], is_lacking: Array) -> _Column:
    return _Column(j, pieces[j], members=np.flatnonzero(is_lacking).tolist())


def _goes_to_gpu(context: Context, stack: Stack, kernel: Kernel) -> bool:
    """Return whether a kernel's tiles are kept for the workers that have a GPU."""
    compute, dataset = context.config.compute, stack.dataset
    nodes_in_strip = dataset.nodes * min(1, stack.plan.tile / dataset.graphs)
    # A small MMD tile stays on the CPU wherever it lands, so it should not wait for a GPU.
    operations = nodes_in_strip**2 if isinstance(kernel, MMD) else inf
    if not (kernel.runs_on_gpu and wants_gpu(compute.device, operations)):
        return False
    if compute.is_remote:
        return context.executor.has_gpus
    return bool(gpus_for_workers(compute.device))


def _compute_tiles(device: Device, task: _Task) -> int:
    """Compute a task's tiles, writing each on another thread while the next is computed."""
    objects, side = task.targets[0].objects, task.targets[0].tile
    rows = read_features(objects, task.kernel.key, task.rows)
    writes: list[Future[None]] = []
    with measured_threads(1) as writer:
        for j, pieces, members in task.columns:
            columns = rows if task.i == j else read_features(objects, task.kernel.key, pieces)
            corner = (task.i * side, j * side)
            blocks = compare_checked(task.kernel.select(members), rows, columns, device, corner)
            for write in writes:
                write.result()
            writes = [
                writer.submit(task.targets[member].write, task.i, j, block)
                for member, block in zip(members, blocks, strict=True)
            ]
    for write in writes:
        write.result()
    return sum(len(column.members) for column in task.columns)
