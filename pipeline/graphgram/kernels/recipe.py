"""The stack that runs when none is given. docs/reproduction.md gives the evidence."""

from typing import Any

from graphgram.graphs import Contents

# MMD's cost grows with the square of the graphs' size, and the counts see the labels too.
_MOST_MEAN_NODES_FOR_LABEL_MMD = 200


def default_kernels(contents: Contents, mean_nodes: float) -> list[dict[str, Any]]:
    """Return the entries of the default stack for graphs with these contents and this mean size.

    All are semidefinite views of a graph's parts: how many of each it has, and in what proportions.
    Min-max keeps the counts, and so the size, which a cosine throws away. No kernel looks past a
    node's neighbours, because deeper colours are nearly all unique. That makes a kernel give every
    pair about the same similarity, and UMKL-G favours such kernels.
    """
    counts = {"kind": "minmax", "iterations": [0, 1]}
    proportions = {"kind": "mmd", "reduce": "mean", "levels": 1}
    stack: list[dict[str, Any]] = [counts | {"name": "shape", "node_labels": False}]
    if contents.node_labels:
        stack.append(counts | {"name": "labels"})
    if contents.edge_labels:
        stack.append({"kind": "wl-oa", "name": "edge-labels", "iterations": 1, "edge_labels": True})
    if mean_nodes <= _MOST_MEAN_NODES_FOR_LABEL_MMD:
        stack.append(proportions | {"name": "mmd-labels", "features": "labels"})
    if contents.node_attributes:
        stack.append(
            proportions | {"name": "mmd-attributes", "features": "attributes", "standardize": True}
        )
    return stack
