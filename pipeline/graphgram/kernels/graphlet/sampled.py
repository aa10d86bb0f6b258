"""Frequencies of graphlets on up to eight nodes, from seeded samples.

A graphlet is a 64-bit word whose byte i holds the neighbours of its node i.
"""

from functools import lru_cache
from itertools import chain, combinations
from math import comb

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.histograms import new_places, tally, to_table
from graphgram.kernels.mixing import mix
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.hashing import digest_bytes
from graphgram.support.jit import jit

_MOST_CLASSES = 12_346  # Graphs on eight nodes.
_MEMO_BITS = 16
_BITS_SET = np.array([byte.bit_count() for byte in range(256)])


def count_samples(graphs: Graphs, size: int, samples: int, seed: int) -> pa.Table:
    """Histograms of classes. A graph with no more than `samples` subsets of nodes is counted exactly."""
    starts, neighbours = graphs.neighbour_lists()
    room = len(graphs) * min(samples, _MOST_CLASSES)
    keys, counts = np.empty(room, np.int64), np.zeros(room)
    places = new_places(_MOST_CLASSES)
    bits, memo = np.zeros(len(starts), np.int64), np.full((1 << _MEMO_BITS, 2), -1)
    subsets = np.empty((samples, size), np.int64)
    ends = np.zeros(len(graphs) + 1, np.int64)

    for graph, nodes in enumerate(graphs.node_counts.tolist()):
        if comb(nodes, size) <= samples:
            chosen = _all_subsets(nodes, size)
        else:
            # Seeded by the structure, so that neither the batch nor the labels change the draw.
            edges = graphs.edges[graphs.edge_offsets[graph] : graphs.edge_offsets[graph + 1]]
            stream = int(
                digest_bytes(b"%d %d " % (seed, nodes) + edges.astype("<i4").tobytes())[:15], 16
            )
            chosen = _draw_subsets(nodes, stream, subsets)
        words = _induced(chosen + graphs.node_offsets[graph], starts, neighbours, bits)
        ends[graph + 1] = _tally_classes(words, size, memo, places, keys, counts, ends[graph])
    return to_table(np.diff(ends)[:, None], keys[: ends[-1]], counts[: ends[-1]])


@lru_cache(maxsize=16)
def _all_subsets(nodes: int, size: int) -> Ints:
    return np.fromiter(chain.from_iterable(combinations(range(nodes), size)), np.int64).reshape(
        -1, size
    )


@jit(allocates=False)
def _draw_subsets(nodes: int, stream: int, subsets: Ints) -> Ints:
    """Floyd's method, on a generator of our own so that stored features outlive NumPy's."""
    samples, size = subsets.shape
    for sample in range(samples):
        for place in range(size):
            top = nodes - size + place
            random = mix(np.uint64(stream), np.uint64(sample * size + place)) >> np.uint64(32)
            pick = np.int64((random * np.uint64(top + 1)) >> np.uint64(32))
            for earlier in range(place):
                if subsets[sample, earlier] == pick:
                    pick = top
            subsets[sample, place] = pick
    return subsets


@jit()
def _induced(subsets: Ints, starts: Ints, neighbours: Ints, bits: Ints) -> Ints:
    words = np.zeros(len(subsets), np.int64)
    for sample, subset in enumerate(subsets):
        for place, node in enumerate(subset):
            bits[node] = 1 << place
        for place, node in enumerate(subset):
            for neighbour in neighbours[starts[node] : starts[node + 1]]:
                words[sample] |= bits[neighbour] << (8 * place)
        for node in subset:
            bits[node] = 0
    return words


@jit()
def _tally_classes(
    words: Ints, size: int, memo: Ints, places: Ints, keys: Array, counts: Floats, first: int
) -> int:
    used = first
    for word in words:
        remembered = memo[mix(np.uint64(0), np.uint64(word)) >> np.uint64(64 - _MEMO_BITS)]
        if remembered[0] != word:
            remembered[0], remembered[1] = word, class_of(word, size)
        used = tally(remembered[1], places, keys, counts, first, used)
    return used


@jit()
def class_of(word: int, size: int) -> np.int64:
    """A hash that two graphlets share only if they are isomorphic.

    It refines node colours by each pair's adjacency and common neighbours. That does not separate
    graphs in general, but it does all those with up to eight nodes, as a test counts.
    """
    colours = np.zeros((4, size), np.uint64)
    for depth in range(3):
        for node in range(size):
            mine = (word >> (8 * node)) & 255
            for other in range(size):
                link = (
                    4 * _BITS_SET[mine & (word >> (8 * other))]
                    + 2 * ((mine >> other) & 1)
                    + (node == other)
                )
                colours[depth + 1, node] += mix(colours[depth, other], np.uint64(link))
    total = np.uint64(0)
    for colour in colours[3]:
        total += colour
    return np.int64(total)
