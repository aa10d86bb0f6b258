"""Frequencies of graphlets on up to eight nodes, from seeded samples.

A graphlet is a 64-bit word whose byte i holds the neighbours of its node i.
"""

from functools import lru_cache
from itertools import chain, combinations
from math import comb

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.histograms import new_buckets, tally, to_table
from graphgram.kernels.mixing import mix
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.hashing import digest_bytes
from graphgram.support.jit import jit

_MOST_CLASSES = 12_346  # This is how many graphs there are on eight nodes.
_CACHE_BITS = 16
_BITS_SET = np.array([byte.bit_count() for byte in range(256)])


def count_samples(graphs: Graphs, size: int, samples: int, seed: int) -> pa.Table:
    """Return each graph's histogram of the classes of its sampled graphlets.

    A graph with no more than `samples` subsets of nodes is counted exactly.
    """
    starts, neighbours = graphs.neighbour_lists()
    capacity = len(graphs) * min(samples, _MOST_CLASSES)
    keys = np.empty(capacity, np.int64)
    counts = np.zeros(capacity)
    ends = np.zeros(len(graphs) + 1, np.int64)

    # All the graphs share this scratch space.
    buckets = new_buckets(_MOST_CLASSES)
    bits = np.zeros(len(starts), np.int64)
    cache = np.full((1 << _CACHE_BITS, 2), -1)
    drawn = np.empty((samples, size), np.int64)

    for graph, nodes in enumerate(graphs.node_counts.tolist()):
        if comb(nodes, size) <= samples:
            subsets = _all_subsets(nodes, size)
        else:
            edges = graphs.edges[graphs.edge_offsets[graph] : graphs.edge_offsets[graph + 1]]
            subsets = _draw_subsets(nodes, _graph_seed(seed, nodes, edges), drawn)
        words = _induced_graphlets(subsets + graphs.node_offsets[graph], starts, neighbours, bits)
        ends[graph + 1] = _tally_classes(words, size, cache, buckets, keys, counts, ends[graph])
    return to_table(np.diff(ends)[:, None], keys[: ends[-1]], counts[: ends[-1]])


def _graph_seed(seed: int, nodes: int, edges: Ints) -> int:
    """Mix the seed with a graph's structure, so that neither batch nor labels change the draw."""
    hex_digest = digest_bytes(b"%d %d " % (seed, nodes) + edges.astype("<i4").tobytes())
    return int(hex_digest[:15], 16)


@lru_cache(maxsize=16)
def _all_subsets(nodes: int, size: int) -> Ints:
    members = chain.from_iterable(combinations(range(nodes), size))
    return np.fromiter(members, np.int64).reshape(-1, size)


@jit(allocates=False)
def _draw_subsets(nodes: int, seed: int, subsets: Ints) -> Ints:
    """Fill each row of `subsets` with distinct random nodes, by Floyd's method.

    The random numbers are hashes, so that stored features outlive changes to NumPy's generators.
    """
    samples, size = subsets.shape
    for sample in range(samples):
        for place in range(size):
            top = nodes - size + place
            random = mix(np.uint64(seed), np.uint64(sample * size + place)) >> np.uint64(32)
            # This scales 32 random bits to a node from 0 to `top`.
            pick = np.int64((random * np.uint64(top + 1)) >> np.uint64(32))
            for earlier in range(place):
                if subsets[sample, earlier] == pick:
                    pick = top
            subsets[sample, place] = pick
    return subsets


@jit()
def _induced_graphlets(subsets: Ints, starts: Ints, neighbours: Ints, bits: Ints) -> Ints:
    """Return the word of the graphlet on each subset. `bits` is 0 outside the current subset."""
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
    words: Ints, size: int, cache: Ints, buckets: Ints, keys: Array, counts: Floats, first: int
) -> int:
    """Count the words' classes in a histogram that starts at `first`, and return its end.

    Each row of `cache` holds a recent word and its class, since the same words keep coming up.
    """
    used = first
    for word in words:
        cached = cache[mix(np.uint64(0), np.uint64(word)) >> np.uint64(64 - _CACHE_BITS)]
        if cached[0] != word:
            cached[0] = word
            cached[1] = class_of(word, size)
        used = tally(cached[1], buckets, keys, counts, first, used)
    return used


@jit()
def class_of(word: int, size: int) -> np.int64:
    """Return a hash that two graphlets share only if they are isomorphic.

    It refines node colours by each pair's adjacency and common neighbours. That does not separate
    graphs in general, but it does all those with up to eight nodes, as a test counts.
    """
    colours = np.zeros((4, size), np.uint64)
    for depth in range(3):
        for node in range(size):
            neighbours = (word >> (8 * node)) & 255
            for other in range(size):
                common = _BITS_SET[neighbours & (word >> (8 * other))]
                adjacent = (neighbours >> other) & 1
                link = 4 * common + 2 * adjacent + (node == other)
                colours[depth + 1, node] += mix(colours[depth, other], np.uint64(link))
    total = np.uint64(0)
    for colour in colours[3]:
        total += colour
    return np.int64(total)
