"""Finding the nodes and edges that belong to each shard of a TU dataset."""

import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.files import File
from graphgram.readers.numbers import open_optional_rows, read_blocks
from graphgram.readers.streams import explained
from graphgram.readers.tu.files import TUFiles, WeightColumn
from graphgram.support.arrays import Ints
from graphgram.support.edges import LARGEST_WEIGHT

# The columns of a row of edges that follow its two ends. WEIGHT, if present, has a float's bits.
LABEL, LINE, WEIGHT = 2, 3, 4

# Each number that the indicator skips is a graph with no nodes, so a typo could make billions.
_MOST_GRAPHS_PER_NODE = 100


def node_offsets_of(indicator: File) -> Ints:
    """Return where each graph's nodes start, and where the last one's end."""
    tallies = []  # For each block, its graphs and how many of its lines each has.
    last_graph = 0
    last_line = 0
    nodes_of_last_graph = 0
    for rows in read_blocks(indicator, width=1):
        graphs = rows.as_indices()[:, 0]
        rows.refuse(graphs < 1, "there is no graph {0}. Number the graphs from 1.")
        rows.refuse(
            np.diff(graphs, prepend=last_graph) < 0,
            "graph {0} comes after a later graph. Number the nodes graph by graph, in order.",
        )
        numbers, counts = np.unique(graphs, return_counts=True)
        tallies.append((numbers, counts))
        sizes = counts.copy()
        if numbers[0] == last_graph:  # That graph began in an earlier block.
            sizes[0] += nodes_of_last_graph
        problem = limits.size_problem(nodes=int(sizes.max()), edges=0)
        if problem:
            rows.refuse(graphs == numbers[sizes.argmax()], problem)
        last_graph = int(graphs[-1])
        last_line = rows.lines[-1]
        nodes_of_last_graph = sizes[-1]
    if not tallies:
        raise InputError(f"{indicator}: the file is empty. It needs one line for each node.")
    nodes = sum(int(counts.sum()) for _, counts in tallies)
    if last_graph > _MOST_GRAPHS_PER_NODE * nodes:
        raise InputError(
            f"{indicator}, line {last_line}: graph {last_graph} is out of all proportion to the "
            f"{nodes:,} nodes. Number the graphs 1, 2, 3 and so on."
        )
    offsets = np.zeros(last_graph + 1, np.int64)
    for numbers, counts in tallies:
        offsets[numbers] += counts
    return np.cumsum(offsets, out=offsets)


def edges_by_shard(
    files: TUFiles, weights: WeightColumn | None, node_offsets: Ints, size: int
) -> Generator[Ints, None, None]:
    """Yield the edges that start in each shard, in the rows that `_read_edges` gives.

    A shard has `size` graphs. The format allows edges in any order, so they are first sorted into
    one temporary file for each shard.
    """
    counts = np.zeros(len(node_offsets) - 1, np.int32)
    with explained("The temporary folder"), TemporaryDirectory(prefix="graphgram-") as folder:
        for edges in _read_edges(files, weights, nodes=int(node_offsets[-1])):
            graphs = np.searchsorted(node_offsets, edges[:, 0]) - 1
            np.add.at(counts, graphs, np.int32(1))
            problem = limits.size_problem(nodes=0, edges=int(counts[graphs].max()))
            if problem:
                line = edges[counts[graphs].argmax(), LINE]
                raise InputError(f"{files.edges}, line {line}: {problem}")
            shards = graphs // size
            order = np.argsort(shards, kind="stable")
            starts = np.flatnonzero(np.diff(shards[order], prepend=-1))
            for chosen in np.split(order, starts[1:]):
                with Path(folder, str(shards[chosen[0]])).open("ab") as spill:
                    spill.write(edges.take(chosen, axis=0).data)
        for shard in range(math.ceil(len(counts) / size)):
            path = Path(folder, str(shard))
            content = path.read_bytes() if path.exists() else b""
            yield np.frombuffer(content, np.int64).reshape(-1, WEIGHT + 1 if weights else WEIGHT)


def _read_edges(files: TUFiles, weights: WeightColumn | None, nodes: int) -> Iterator[Ints]:
    """Yield blocks of edges in the file's order, as rows of source, target, label and line.

    If there are weights, the bits of each make a fifth column.
    """
    with ExitStack() as stack:
        each_edge = f"line of {files.edges}"
        labels = open_optional_rows(stack, files.edge_labels, each_edge)
        attributes = open_optional_rows(stack, weights.file if weights else None, each_edge)
        for rows in read_blocks(files.edges, width=2):
            ends = rows.as_indices()
            rows.refuse(
                (ends < 1) | (ends > nodes),
                f"the edge {{0}}, {{1}} has a node out of range, as the graph indicator lists "
                f"{nodes:,} nodes. Check that it is complete, and that nodes are numbered from 1.",
            )
            codes = labels.take(len(ends)).as_labels() if labels else np.zeros(len(ends), np.int64)
            columns = [ends, codes, rows.lines]
            if weights and attributes:
                found = attributes.take(len(ends))
                values = found.values[:, weights.column].astype(float)
                found.refuse(
                    ~(np.abs(values) <= LARGEST_WEIGHT),
                    "the weight is NaN or too large. Correct it, or set source.edge_weights to [].",
                )
                columns.append(values.view(np.int64))
            yield np.column_stack(columns)
