"""Which nodes and edges belong to each shard of a TU dataset."""

from collections.abc import Generator, Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.files import File, explained
from graphgram.readers.numbers import open_rows, read_blocks
from graphgram.readers.tu.layout import Files
from graphgram.support.arrays import Ints

# Each number that the indicator skips is a graph with no nodes, so a typo could make billions.
_MOST_GRAPHS_PER_NODE = 100


def node_offsets_of(indicator: File) -> Ints:
    """Where each graph's nodes start, and where the last one's end."""
    runs, last_graph, last_line, carried = [], 0, 0, 0
    for rows in read_blocks(indicator, width=1):
        graphs = rows.as_indices()[:, 0]
        rows.refuse(graphs < 1, "there is no graph {0}. Number the graphs from 1.")
        rows.refuse(
            np.diff(graphs, prepend=last_graph) < 0,
            "graph {0} comes after a later graph. Number the nodes graph by graph, in order.",
        )
        runs.append(np.unique(graphs, return_counts=True))
        numbers, counts = runs[-1]
        sizes = counts + carried * (numbers == last_graph)
        if problem := limits.oversize(int(sizes.max()), 0):
            rows.refuse(graphs == numbers[sizes.argmax()], problem)
        last_graph, last_line, carried = int(graphs[-1]), rows.lines[-1], sizes[-1]
    if not runs:
        raise InputError(f"{indicator}: the file is empty. It needs one line for each node.")
    if last_graph > _MOST_GRAPHS_PER_NODE * (nodes := sum(int(counts.sum()) for _, counts in runs)):
        raise InputError(
            f"{indicator}, line {last_line}: graph {last_graph} is out of all proportion to the "
            f"{nodes:,} nodes. Number the graphs 1, 2, 3 and so on."
        )
    offsets = np.zeros(last_graph + 1, np.int64)
    for numbers, counts in runs:
        offsets[numbers] += counts
    return np.cumsum(offsets, out=offsets)


def edges_by_shard(files: Files, node_offsets: Ints, size: int) -> Generator[Ints, None, None]:
    """For each run of `size` graphs, the edges that start in it, as rows of source, target, label and line.

    The format allows edges in any order, so they are sorted into one temporary file for each shard.
    """
    counts = np.zeros(len(node_offsets) - 1, np.int32)
    with explained("The temporary folder"), TemporaryDirectory(prefix="graphgram-") as folder:
        for edges in _read_edges(files, nodes=int(node_offsets[-1])):
            graphs = np.searchsorted(node_offsets, edges[:, 0]) - 1
            np.add.at(counts, graphs, np.int32(1))
            if problem := limits.oversize(0, int(counts[graphs].max())):
                raise InputError(
                    f"{files.edges}, line {edges[counts[graphs].argmax(), 3]}: {problem}"
                )
            shards = graphs // size
            order = np.argsort(shards, kind="stable")
            starts = np.flatnonzero(np.diff(shards[order], prepend=-1))
            for chosen in np.split(order, starts[1:]):
                with Path(folder, str(shards[chosen[0]])).open("ab") as spill:
                    spill.write(edges.take(chosen, axis=0).data)
        for shard in range(-(-len(counts) // size)):
            path = Path(folder, str(shard))
            yield np.frombuffer(path.read_bytes() if path.exists() else b"", np.int64).reshape(
                -1, 4
            )


def _read_edges(files: Files, nodes: int) -> Iterator[Ints]:
    each_edge = f"line of {files.edges}"
    with open_rows(files.edge_labels, each_edge) if files.edge_labels else nullcontext() as labels:
        for rows in read_blocks(files.edges, width=2):
            ends = rows.as_indices()
            rows.refuse(
                (ends < 1) | (ends > nodes),
                f"the edge {{0}}, {{1}} has a node out of range, as the graph indicator lists {nodes:,} "
                "nodes. Check that it is complete, and that nodes are numbered from 1.",
            )
            codes = labels.take(len(ends)).as_labels() if labels else np.zeros(len(ends), np.int64)
            yield np.column_stack([ends, codes, rows.lines])
