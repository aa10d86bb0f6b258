"""The part of a store that its report shows, bounded however large the store is."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from math import isqrt

import numpy as np
import pyarrow as pa

from graphgram.errors import InputError
from graphgram.learn.evaluation.scores import count_by_class
from graphgram.learn.weights.screen import pattern_of
from graphgram.matrix import KernelMatrix
from graphgram.matrix.views import calibrate
from graphgram.modes import matrix_of
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.partitioned import PartedTable
from graphgram.store.shards import ShardIndex
from graphgram.store.tables import read_table
from graphgram.store.tiles import COMBINED, TiledMatrix
from graphgram.support.arrays import Floats, Ints, offsets_of

MOST_KERNELS = 12
_GRAPHS_ON_MAP = 2000
_GRAPHS_IN_HEAT_MAP = 400
_GRAPHS_IN_SMALL_HEAT_MAPS = 128
_MOST_STRIPS = 64
_MOST_BYTES_READ = 1 << 30
_MOST_NODES_COMPARED = 20_000


@dataclass(frozen=True)
class ReportSample:
    """The graphs and kernel values that the figures show.

    The tables have the columns of `clusters`, and `class`. The matrices are in order of cluster.
    """

    mapped: pa.Table  # The graphs on the map.
    points: Floats  # Their coordinates.
    variance_shown: float  # The share of the variance that the map's two axes hold.
    in_heat_map: pa.Table  # The graphs in the combined kernel's heat map.
    combined: Floats  # The combined kernel among those graphs.
    bases: dict[str, Floats]  # The members with the most weight, among fewer graphs.
    agreement: Floats  # The correlations between those members.
    confusion: Counter[tuple[str, int]]  # Counts of all the graphs, by class and cluster.

    @classmethod
    def of(cls, objects: Objects, manifest: CompleteManifest) -> "ReportSample":
        """Read the sample from a complete store. It is the same every time."""
        dataset, plan, combination = manifest.dataset, manifest.plan, manifest.combination
        combined = matrix_of(objects, manifest, COMBINED)
        by_weight = sorted(combination.weights, key=combination.weights.__getitem__, reverse=True)
        names = by_weight[:MOST_KERNELS]

        # Reading one graph's values costs as much as reading its whole strip, so each sample
        # comes from as many strips as can be afforded.
        affordable_tiles = max(1, _MOST_BYTES_READ // (4 * plan.tile**2))
        if isinstance(combined, TiledMatrix):
            heat_map_strips = isqrt(affordable_tiles)
            base_count = _GRAPHS_IN_SMALL_HEAT_MAPS
        else:
            heat_map_strips = affordable_tiles
            # The members are not stored, and computing them takes longer for larger graphs.
            affordable_graphs = 8 + _MOST_NODES_COMPARED * dataset.graphs // dataset.nodes
            base_count = min(_GRAPHS_IN_SMALL_HEAT_MAPS, affordable_graphs)
        heat_map_strips = min(heat_map_strips, _MOST_STRIPS)
        map_strips = max(heat_map_strips, 2 * affordable_tiles // heat_map_strips)
        base_strips = max(1, isqrt(2 * affordable_tiles // len(names)))

        heat_map_rows = _draw(combined, _GRAPHS_IN_HEAT_MAP, heat_map_strips)
        map_rows = _draw(combined, _GRAPHS_ON_MAP, map_strips)
        base_rows = _draw(combined, base_count, base_strips)
        drawn = np.unique(np.concatenate([heat_map_rows, map_rows, base_rows]))
        table, confusion = _read_clusters(objects, manifest, drawn)

        def lines_at(positions: Ints) -> pa.Table:
            return table.take(np.searchsorted(drawn, positions))

        heat_map_rows = heat_map_rows[_by_cluster(lines_at(heat_map_rows))]
        base_rows = base_rows[_by_cluster(lines_at(base_rows))]

        values = combined.take(np.concatenate([heat_map_rows, map_rows]), heat_map_rows)
        among, across = np.split(values, [len(heat_map_rows)])
        points, variance_shown = _principal_components(among, across)
        bases = {}
        for name in names:
            with suppress(InputError):  # In low rank a kernel needs its files, or its plugin.
                bases[name] = matrix_of(objects, manifest, name).take(base_rows, base_rows)
        return cls(
            mapped=lines_at(map_rows),
            points=points,
            variance_shown=variance_shown,
            in_heat_map=lines_at(heat_map_rows),
            combined=among,
            bases=bases,
            agreement=_agreement(bases, combination.scales),
            confusion=confusion,
        )


def _draw(matrix: KernelMatrix, count: int, strip_count: int) -> Ints:
    """Draw `count` rows, the same every time, from strips spread evenly over the collection."""
    strips = matrix.strips()
    spread = np.linspace(0, len(strips) - 1, min(strip_count, _MOST_STRIPS))
    chosen = [strips[number] for number in np.unique(spread.round().astype(int))]
    starts = np.array([rows.start for rows in chosen])
    offsets = offsets_of([rows.stop - rows.start for rows in chosen])
    drawn = np.sort(np.random.default_rng(0).permutation(offsets[-1])[:count])
    strip_of = np.searchsorted(offsets, drawn, side="right") - 1
    return starts[strip_of] + drawn - offsets[strip_of]


def _read_clusters(
    objects: Objects, manifest: CompleteManifest, drawn: Ints
) -> tuple[pa.Table, Counter[tuple[str, int]]]:
    """Return the lines of the graphs at some rising positions, and count those of all."""
    dataset, shards = manifest.dataset, ShardIndex.of(manifest.dataset.shards)
    lines, confusion = [], Counter[tuple[str, int]]()
    for part, rows in PartedTable(objects, manifest.clustering.clusters).located():
        table = read_table(objects, part)
        if dataset.classes and not dataset.real_targets:
            classes = shards.read(objects, rows, ["class"])["class"]
        else:
            classes = pa.nulls(len(table), pa.string())
        table = table.append_column("class", classes)
        confusion.update(count_by_class(table))
        lines.append(table.take(drawn[(rows.start <= drawn) & (drawn < rows.stop)] - rows.start))
    return pa.concat_tables(lines), confusion


def _by_cluster(lines: pa.Table) -> Ints:
    """Return an order by cluster, and within one by falling similarity to its representative."""
    return np.lexsort((-lines["similarity"].to_numpy(), lines["cluster"].to_numpy()))


def _principal_components(among: Floats, across: Floats) -> tuple[Floats, float]:
    """Return two coordinates for each row of `across`, and the share of the variance in them.

    Kernel PCA is fitted to the Gram matrix `among`. `across` holds the similarities of other
    graphs to the graphs of that matrix.
    """
    means = among.mean(axis=0, dtype=np.float64)

    def centred(block: Floats) -> Floats:
        shifted = block - means
        return shifted - shifted.mean(axis=1, keepdims=True)

    values, vectors = np.linalg.eigh(centred(among))
    values = np.maximum(values[::-1], 1e-9)
    axes = vectors[:, :-3:-1]
    # An eigenvector's sign is arbitrary, so its largest entry is made positive.
    largest_entries = axes[np.abs(axes).argmax(axis=0), [0, 1]]
    axes = axes * np.sign(largest_entries)
    points = centred(across) @ axes / np.sqrt(values[:2])
    return points, float(values[:2].sum() / values.sum())


def _agreement(bases: dict[str, Floats], scales: dict[str, float] | None) -> Floats:
    """Return the correlations of the kernels as they are combined, less row and column effects."""
    if not bases or any(len(block) < 4 for block in bases.values()):
        return np.eye(len(bases))
    patterns = []
    for name, block in bases.items():
        if scales and name in scales:
            block = calibrate(block, block.diagonal(), block.diagonal(), scales[name])
        patterns.append(pattern_of(block).ravel())
    stacked = np.array(patterns)
    return stacked @ stacked.T
