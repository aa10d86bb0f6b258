"""Graphs like those of the MMD-GK paper's timing case (Sun and Fan 2024)."""

import numpy as np

from graphgram.graphs import Graphs
from graphgram.packing import pack


def random_graphs(
    count: int, features: int, nodes: tuple[int, int] = (15, 25), labels: int = 0
) -> Graphs:
    """Return graphs with two and a half edges to a node, and normal attributes."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(*nodes, size=count, endpoint=True)
    edges = [
        rng.permutation(np.column_stack(np.triu_indices(size, 1)))[: 5 * size // 2]
        for size in sizes
    ]
    graphs, _ = pack(
        [str(number) for number in range(count)],
        sizes,
        np.repeat(np.arange(count), list(map(len, edges))),
        np.concatenate(edges),
        node_labels=rng.integers(labels, size=sizes.sum()) if labels else None,
        node_attributes=rng.normal(size=(sizes.sum(), features)) if features else None,
    )
    return graphs
