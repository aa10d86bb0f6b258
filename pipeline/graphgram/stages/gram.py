"""Features to Gram matrices, a tile and a kernel to a task."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from graphgram.arrays import Array
from graphgram.kernels.base import Device, Kernel, compare_checked
from graphgram.progress import track
from graphgram.stages.run import Outcome, Run
from graphgram.store.features import Piece, pieces_by_strip, read_features
from graphgram.store.group import arrange
from graphgram.store.tiles import TiledMatrix, stored_matrices


class _Tile(NamedTuple):
    i: int
    j: int
    rows: list[Piece]
    columns: list[Piece]
    features: str
    kernel: Kernel  # Cut down to the members that lack this tile.
    targets: list[TiledMatrix]


def gram(run: Run) -> Outcome:
    matrices = stored_matrices(run.objects, run.manifest)
    arrange(run.objects, run.dataset, run.plan, matrices)
    unfinished = {member.name: matrices[member.name].clear_unfinished() for member in run.plan.members}
    strips, to_do = len(run.plan.blocks), sum(int(tiles.sum()) for tiles in unfinished.values())
    run.record.tiles_reused = len(unfinished) * strips * (strips + 1) // 2 - to_do
    run.record.tiles_computed = 0
    if to_do:
        run.reopen("gram")

    compute = partial(_compute_tile, run.config.compute.device)
    with track("gram: tiles", to_do) as advance:
        for _, written in run.executor.map(compute, _tiles(run, matrices, unfinished)):
            run.record.tiles_computed += written
            advance(written)
    return Outcome(f"{run.record.tiles_computed:,} tiles computed, {run.record.tiles_reused:,} reused")


def _tiles(run: Run, matrices: Mapping[str, TiledMatrix], unfinished: Mapping[str, Array]) -> Iterator[_Tile]:
    """A strip of every kernel at a time, so that the pace so far predicts the rest."""
    strips = {by_id: list(pieces_by_strip(run.dataset.shards, run.plan.tile, by_id)) for by_id in (False, True)}
    for i in range(len(run.plan.blocks)):
        for names, kernel in run.stack:
            pieces = strips[kernel.by_id]
            lacking = np.array([unfinished[name][i] for name in names])
            for j in np.flatnonzero(lacking.any(axis=0)).tolist():
                members = np.flatnonzero(lacking[:, j]).tolist()
                targets = [matrices[names[member]] for member in members]
                yield _Tile(i, j, pieces[i], pieces[j], kernel.key, kernel.select(members), targets)


def _compute_tile(device: Device, tile: _Tile) -> int:
    objects = tile.targets[0].objects
    rows = read_features(objects, tile.features, tile.rows)
    columns = rows if tile.i == tile.j else read_features(objects, tile.features, tile.columns)
    side = tile.targets[0].tile
    blocks = compare_checked(tile.kernel, rows, columns, device, (tile.i * side, tile.j * side))
    for target, values in zip(tile.targets, blocks, strict=True):
        target.write(tile.i, tile.j, values)
    return len(tile.targets)
