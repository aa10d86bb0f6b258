"""Small graphs and datasets for tests."""

import networkx as nx
import numpy as np

from graphgram.graphs import pack
from graphgram.store.objects import Objects
from graphgram.store.shards import write_graphs


def make_graphs(specs, **columns):
    """From (node count, edge list) pairs."""
    owners = [graph for graph, (_, edges) in enumerate(specs) for _ in edges]
    ends = [edge for _, edges in specs for edge in edges]
    return pack(
        [f"g{n}" for n in range(len(specs))], [nodes for nodes, _ in specs], owners, ends, **columns
    )[0]


def random_graphs(seed, count=12, most_nodes=9, labels=3, attributes=2):
    """Includes single nodes, graphs with no edges, isolated nodes and disconnected graphs."""
    rng = np.random.default_rng(seed)
    specs = []
    for nodes in rng.integers(1, most_nodes + 1, count):
        linked = np.triu(rng.random((nodes, nodes)) < rng.choice([0, 2, 3, 5]) / nodes, 1)
        specs.append((nodes, np.argwhere(linked).tolist()))
    nodes, edges = sum(n for n, _ in specs), sum(len(e) for _, e in specs)
    return make_graphs(
        specs,
        node_labels=rng.integers(-1, labels - 1, nodes) if labels else None,
        node_attributes=rng.normal(size=(nodes, attributes)) if attributes else None,
        edge_labels=rng.integers(0, 2, edges),
        classes=[str(label) for label in rng.integers(0, 2, count)],
    )


def renumbered(graphs, seed):
    """The same graphs with their nodes in another order."""
    rng = np.random.default_rng(seed)
    new = np.concatenate([rng.permutation(nodes) for nodes in graphs.node_counts])
    old = np.argsort(new + np.repeat(graphs.node_offsets[:-1], graphs.node_counts))
    return pack(
        graphs.ids,
        graphs.node_counts,
        np.repeat(np.arange(len(graphs)), np.diff(graphs.edge_offsets)),
        new[graphs.endpoints()],
        node_labels=None if graphs.node_labels is None else graphs.node_labels[old],
        node_attributes=None if graphs.node_attributes is None else graphs.node_attributes[old],
        edge_labels=graphs.edge_labels,
    )[0]


def to_networkx(graphs):
    converted = []
    for graph in graphs:
        converted.append(other := nx.Graph())
        other.add_nodes_from(range(graph.node_counts[0]))
        other.add_edges_from(edges := [tuple(edge) for edge in graph.edges.tolist()])
        for key, values in (("label", graph.node_labels), ("attributes", graph.node_attributes)):
            if values is not None:
                nx.set_node_attributes(other, dict(enumerate(values.tolist())), key)
        if graph.edge_labels is not None:
            nx.set_edge_attributes(
                other, dict(zip(edges, graph.edge_labels.tolist(), strict=True)), "label"
            )
    return converted


def write_tu(folder, graphs):
    folder.mkdir(parents=True, exist_ok=True)
    files = {
        "A": graphs.endpoints() + 1,
        "graph_indicator": np.repeat(np.arange(len(graphs)), graphs.node_counts) + 1,
        "graph_labels": graphs.classes,
        "node_labels": graphs.node_labels,
        "node_attributes": graphs.node_attributes,
        "edge_labels": graphs.edge_labels,
    }
    for name, values in files.items():
        if values is not None:
            np.savetxt(folder / f"DS_{name}.txt", values, fmt="%s", delimiter=", ")
    return folder


def write_named(path, graphs):
    """As a shard, which keeps the ids."""
    write_graphs(Objects(path.parent), path.name, graphs)
    return path


def blobs(sizes, seed=0, spread=0.3, gap=2.0):
    """A Gaussian kernel on well separated groups of points, and each point's group."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    points = gap * np.eye(len(sizes))[groups] + np.random.default_rng(seed).normal(
        0, spread, (len(groups), len(sizes))
    )
    return np.exp(-np.square(points[:, None] - points).sum(axis=2)), groups
