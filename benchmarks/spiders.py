"""Any number of generated graphs in planted families, written as shards.

A spider is a body with legs, and a leg is a path whose nodes have one label. A family fixes its
legs' labels, and shares some of them with other families. The legs' lengths vary at random, so a
family is a continuum, in which a graph's neighbours differ from it in a leg or two.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from graphgram.support.arrays import offsets_of, owners, spans, to_lists

FAMILIES = 12
LEGS = 7
LONGEST_LEG = 8
LABELS = 24

_GRAPHS_PER_FILE = 100_000


def spiders(rows: slice) -> pa.Table:
    """Return the graphs at a range of positions, with their families as classes."""
    palettes = np.random.default_rng(0).permuted(np.tile(np.arange(LABELS), (FAMILIES, 1)), axis=1)
    count, random = rows.stop - rows.start, np.random.default_rng([1, rows.start])
    families = random.integers(FAMILIES, size=count)
    # The body is a first leg of one node, with a label that all families share.
    lengths = np.insert(random.integers(1, LONGEST_LEG + 1, (count, LEGS)), 0, 1, axis=1)
    labels = np.insert(palettes[families, :LEGS], 0, LABELS, axis=1)

    node_offsets, leg_offsets = offsets_of(lengths.sum(axis=1)), offsets_of(lengths.ravel())
    nodes = np.arange(node_offsets[-1]) - node_offsets[owners(node_offsets)]
    parents = nodes - 1
    parents[leg_offsets[:-1]] = 0
    edge_offsets = node_offsets - np.arange(count + 1)
    columns = {
        "id": [f"spider-{number}" for number in range(rows.start, rows.stop)],
        "class": pa.array(families).cast(pa.string()),
        "nodes": np.diff(node_offsets),
        "sources": to_lists(edge_offsets, parents[nodes > 0].astype(np.int32)),
        "targets": to_lists(edge_offsets, nodes[nodes > 0].astype(np.int32)),
        "node_labels": to_lists(node_offsets, labels.ravel()[owners(leg_offsets)]),
    }
    return pa.table(columns)


def write_spiders(folder: Path, count: int) -> Path:
    folder.mkdir()
    for rows in spans(count, _GRAPHS_PER_FILE):
        pq.write_table(spiders(rows), folder / f"{rows.start:010}.parquet", compression="zstd")
    return folder
