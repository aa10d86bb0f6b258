"""The part of a store that its report shows, bounded however large the store is."""

from contextlib import suppress
from dataclasses import dataclass
from math import isqrt

import numpy as np

from graphgram.errors import InputError
from graphgram.learn.weights.held import is_embedded, is_histogram
from graphgram.learn.weights.screen import pattern_of
from graphgram.matrix import KernelMatrix
from graphgram.matrix.views import calibrate
from graphgram.model.features import ComputedMatrix, stored_features
from graphgram.modes import matrix_of
from graphgram.report.clusters import Clusters
from graphgram.report.projection import project
from graphgram.store.tiles import COMBINED, TiledMatrix
from graphgram.support.arrays import Floats, Ints

MOST_KERNELS = 12
_GRAPHS_ON_MAP = 1200
_MAPPED_OF_LEADING = 24
_GRAPHS_IN_HEAT_MAP = 400
_GRAPHS_IN_SMALL_HEAT_MAPS = 128
_MOST_STRIPS = 64
_MOST_BYTES_READ = 1 << 30
_MOST_NODES_COMPARED = 20_000


@dataclass(frozen=True)
class ReportSample:
    """The graphs and kernel values that the figures show. The matrices are in order of cluster."""

    mapped: Ints  # The positions of the graphs on the map.
    points: Floats  # Their coordinates.
    in_heat_map: Ints  # The positions of the graphs in the combined kernel's heat map.
    combined: Floats  # The combined kernel among those graphs.
    bases: dict[str, Floats]  # The members with the most weight, among fewer graphs.
    agreement: Floats  # The correlations between those members.

    @classmethod
    def of(cls, clusters: Clusters, leading: list[int]) -> "ReportSample":
        """Read the sample, which is the same every time. The map favours the `leading` clusters."""
        objects, manifest = clusters.objects, clusters.manifest
        dataset, plan, combination = manifest.dataset, manifest.plan, manifest.combination
        combined = matrix_of(objects, manifest, COMBINED)
        by_weight = sorted(combination.weights, key=combination.weights.__getitem__, reverse=True)
        names = by_weight[:MOST_KERNELS]

        # Reading one graph's values costs as much as reading its whole strip, so each sample
        # comes from as many strips as can be afforded.
        affordable_tiles = max(1, _MOST_BYTES_READ // (4 * plan.tile**2))
        strips, base_count = isqrt(affordable_tiles), _GRAPHS_IN_SMALL_HEAT_MAPS
        if not isinstance(combined, TiledMatrix):
            strips = affordable_tiles
            # The members are not stored, and computing them takes longer for larger graphs.
            base_count = min(base_count, 8 + _MOST_NODES_COMPARED * dataset.graphs // dataset.nodes)
        exact = _quick_exact_matrix(clusters)
        if exact and (len(plan.blocks) > strips or not isinstance(combined, TiledMatrix)):
            combined, strips = exact, _MOST_STRIPS

        shuffled = _draw(clusters, strips)
        mapped = _favouring(shuffled, clusters.at(shuffled), leading)
        heat_map_rows = _by_cluster(clusters, shuffled[:_GRAPHS_IN_HEAT_MAP])
        base_strips = max(1, isqrt(2 * affordable_tiles // len(names)))
        base_rows = _by_cluster(clusters, _draw(clusters, base_strips)[:base_count])

        both = np.union1d(mapped, heat_map_rows)
        values = combined.take(both, both)
        on_map, in_heat_map = (np.searchsorted(both, rows) for rows in (mapped, heat_map_rows))
        bases = {}
        for name in names:
            with suppress(InputError):  # In low rank a kernel needs its files, or its plugin.
                bases[name] = matrix_of(objects, manifest, name).take(base_rows, base_rows)
        return cls(
            mapped=mapped,
            points=project(values[np.ix_(on_map, on_map)]),
            in_heat_map=heat_map_rows,
            combined=values[np.ix_(in_heat_map, in_heat_map)],
            bases=bases,
            agreement=_agreement(bases, combination.scales),
        )


def _quick_exact_matrix(clusters: Clusters) -> KernelMatrix | None:
    """Return the combined kernel from the features, if comparing those costs next to nothing."""
    with suppress(InputError):
        features = stored_features(clusters.objects, clusters.manifest, "cpu")
        if all(is_histogram(term.used) or is_embedded(term.used) for term in features.kernel.terms):
            return ComputedMatrix(features)
    return None


def _draw(clusters: Clusters, strip_count: int) -> Ints:
    """Shuffle the graphs of some strips that are spread evenly over the collection."""
    strip_of = clusters.positions // clusters.manifest.plan.tile
    strips = np.unique(strip_of)
    spread = np.linspace(0, len(strips) - 1, min(strip_count, _MOST_STRIPS)).round().astype(int)
    return np.random.default_rng(0).permutation(
        clusters.positions[np.isin(strip_of, strips[spread])]
    )


def _favouring(shuffled: Ints, cluster_of: Ints, leading: list[int]) -> Ints:
    """Choose the graphs for the map, starting with some from each of the `leading` clusters.

    A plain sample would have too few graphs of a small cluster to show it as a group.
    """
    favoured = [shuffled[cluster_of == cluster][:_MAPPED_OF_LEADING] for cluster in leading]
    drawn = np.concatenate([*favoured, shuffled])
    _, firsts = np.unique(drawn, return_index=True)
    return np.sort(drawn[np.sort(firsts)[:_GRAPHS_ON_MAP]])


def _by_cluster(clusters: Clusters, positions: Ints) -> Ints:
    """Order graphs by cluster, and within one by falling similarity to its representative."""
    positions = np.sort(positions)
    places = np.searchsorted(clusters.positions, positions)
    return positions[np.lexsort((-clusters.similarities[places], clusters.of_graph[places]))]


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
