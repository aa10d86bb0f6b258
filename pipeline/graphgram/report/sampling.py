"""The part of a store that its report shows, bounded however large the store is."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from math import isqrt

import numpy as np
import pyarrow as pa

from graphgram.errors import InputError
from graphgram.learn.weights.screen import pattern_of
from graphgram.matrix import KernelMatrix
from graphgram.matrix.views import calibrate
from graphgram.model.matrices import matrix_of
from graphgram.store.manifest import Manifest
from graphgram.store.objects import Objects
from graphgram.store.shards import read_column
from graphgram.store.tables import read_table
from graphgram.store.tiles import COMBINED
from graphgram.support.arrays import Floats, Ints, offsets_of

MOST_KERNELS = 12
_ON_THE_MAP, _IN_THE_HEAT_MAP, _IN_SMALL_MAPS = 2000, 400, 128
_MOST_STRIPS, _BYTES_READ, _NODES_COMPARED = 64, 1 << 30, 20_000


@dataclass(frozen=True)
class Sample:
    """Tables have the columns of `clusters`, and `class`. Matrices are in order of cluster."""

    mapped: pa.Table
    points: Floats
    variance_shown: float
    heat: pa.Table
    combined: Floats
    bases: dict[str, Floats]  # The weightiest members.
    agreement: Floats
    confusion: Counter[tuple[str, int]]  # Of all the graphs, by class and cluster.

    @classmethod
    def of(cls, objects: Objects, manifest: Manifest) -> "Sample":
        dataset, plan, combination = manifest.dataset, manifest.plan, manifest.combination
        assert dataset and plan and combination and manifest.clustering, "the store is complete"  # noqa: PT018
        table, classes = (
            read_table(objects, manifest.clustering.clusters),
            pa.nulls(dataset.graphs, pa.string()),
        )
        if dataset.classes and not dataset.real_targets:
            classes = pa.chunked_array(read_column(objects, dataset.shards, "class"))
        table, combined = (
            table.append_column("class", classes),
            matrix_of(objects, manifest, COMBINED),
        )
        names = sorted(combination.weights, key=combination.weights.__getitem__, reverse=True)[
            :MOST_KERNELS
        ]

        # A graph costs the reading of its strip, so the samples come from as many strips as can be afforded.
        tiles, exact = max(1, _BYTES_READ // (4 * plan.tile**2)), plan.mode == "exact"
        strips = min(isqrt(tiles) if exact else tiles, _MOST_STRIPS)
        heat = _by_cluster(table, _draw(combined, _IN_THE_HEAT_MAP, strips))
        mapped = _draw(combined, _ON_THE_MAP, max(strips, min(2 * tiles // strips, _MOST_STRIPS)))
        count = (
            _IN_SMALL_MAPS
            if exact
            else min(_IN_SMALL_MAPS, 8 + _NODES_COMPARED * dataset.graphs // dataset.nodes)
        )
        few = _by_cluster(
            table, _draw(combined, count, min(isqrt(2 * tiles // len(names)) or 1, _MOST_STRIPS))
        )

        among, across = np.split(combined.take(np.concatenate([heat, mapped]), heat), [len(heat)])
        bases = {}
        for name in names:
            with suppress(InputError):  # In low rank a kernel needs its files, or its plugin.
                bases[name] = matrix_of(objects, manifest, name).take(few, few)
        return cls(
            table.take(mapped),
            *_principal_components(among, across),
            table.take(heat),
            among,
            bases,
            _agreement(bases, combination.scales),
            _confusion(table),
        )


def _draw(matrix: KernelMatrix, count: int, most_strips: int) -> Ints:
    """From strips that are spread evenly over the collection. The same every time."""
    strips = matrix.strips()
    chosen = [
        strips[n]
        for n in np.unique(np.linspace(0, len(strips) - 1, most_strips).round().astype(int))
    ]
    offsets = offsets_of([rows.stop - rows.start for rows in chosen])
    drawn = np.sort(np.random.default_rng(0).permutation(offsets[-1])[:count])
    homes = np.searchsorted(offsets, drawn, side="right") - 1
    return np.array([rows.start for rows in chosen])[homes] + drawn - offsets[homes]


def _by_cluster(table: pa.Table, positions: Ints) -> Ints:
    rows = table.take(positions)
    return positions[np.lexsort((-rows["similarity"].to_numpy(), rows["cluster"].to_numpy()))]


def _principal_components(among: Floats, across: Floats) -> tuple[Floats, float]:
    """Kernel PCA of some graphs, applied to others by their similarities `across`; and the share of variance in it."""
    means = among.mean(axis=0, dtype=np.float64)

    def centred(block: Floats) -> Floats:
        return (block - means) - (block - means).mean(axis=1, keepdims=True)

    values, vectors = np.linalg.eigh(centred(among))
    values, axes = np.maximum(values[::-1], 1e-9), vectors[:, :-3:-1]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    return centred(across) @ axes / np.sqrt(values[:2]), float(values[:2].sum() / values.sum())


def _agreement(bases: dict[str, Floats], scales: dict[str, float] | None) -> Floats:
    """The correlations of the kernels as they are combined, once row and column effects are taken out."""
    if len(next(iter(bases.values()), ())) < 4:
        return np.eye(len(bases))
    used = (
        calibrate(k, k.diagonal(), k.diagonal(), scales[name]) if scales else k
        for name, k in bases.items()
    )
    patterns = np.array([pattern_of(block).ravel() for block in used])
    return patterns @ patterns.T


def _confusion(table: pa.Table) -> Counter[tuple[str, int]]:
    counts = (
        table.select(["class", "cluster"])
        .drop_null()
        .group_by(["class", "cluster"])
        .aggregate([([], "count_all")])
    )
    return Counter({(row["class"], row["cluster"]): row["count_all"] for row in counts.to_pylist()})
