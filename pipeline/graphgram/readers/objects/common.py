"""What the converters share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgram.arrays import Array
from graphgram.graphs import Graphs, pack


def positional_id(position: int) -> str:
    """Marked, so that it is never mistaken for a row of a user's matrix: positions change with every split."""
    return f"#{position}"


def pack_each(ids: Sequence[str], node_counts: Sequence[int], edges: Sequence[Array], **columns: Any) -> Graphs:
    """From each graph's edges, as E x 2."""
    edge_graphs = np.repeat(np.arange(len(ids)), [len(ends) for ends in edges])
    return pack(ids, node_counts, edge_graphs, np.concatenate(edges), **columns)[0]
