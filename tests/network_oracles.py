"""Slow, obvious versions of the kernels on paths, subgraphs and networks, from their papers."""

from collections import Counter
from itertools import product

import networkx as nx
import numpy as np
from scipy.linalg import expm

import oracles


def as_networkx(graph):
    converted = nx.Graph()
    converted.add_nodes_from((n, {"label": label}) for n, label in enumerate(oracles.labels(graph)))
    bonds = [0] * len(graph.edges) if graph.edge_labels is None else graph.edge_labels.tolist()
    for (a, b), bond in zip(graph.edges.tolist(), bonds, strict=True):
        converted.add_edge(a, b, label=bond)
    return converted


def invariant(subgraph, root):
    """Return Costa and De Grave's code for a rooted graph."""
    codes = {}
    for node, distances in nx.all_pairs_shortest_path_length(subgraph):
        seen = sorted((d, subgraph.nodes[other]["label"]) for other, d in distances.items())
        codes[node] = (distances[root], tuple(seen))
    edges = [(*sorted([codes[a], codes[b]]), bond) for a, b, bond in subgraph.edges(data="label")]
    return codes[root], tuple(sorted(edges))


def nspd_features(graph, radius, distance):
    graph = as_networkx(graph)
    features = Counter()
    for r, d in product(range(radius + 1), range(distance + 1)):
        codes = {root: invariant(nx.ego_graph(graph, root, r), root) for root in graph}
        pairs = Counter(
            (r, d, codes[a], codes[b])
            for a in graph
            for b in nx.descendants_at_distance(graph, a, d)
        )
        norm = np.sqrt(oracles.dot(pairs, pairs))
        features.update({key: count / norm for key, count in pairs.items()})
    return features


def graph_hopper(a, b, node_kernel):
    """Add up the node kernel, a matrix, along every two shortest paths of equal length."""

    def paths(graph):
        graph = as_networkx(graph)
        ends = [(u, v) for u in graph for v in nx.node_connected_component(graph, u)]
        return [path for pair in ends for path in nx.all_shortest_paths(graph, *pair)]

    return sum(node_kernel[p, q].sum() for p, q in product(paths(a), paths(b)) if len(p) == len(q))


def labelled_random_walk(a, b, series, rate, edge_labels):
    a, b = as_networkx(a), as_networkx(b)
    pairs = [(u, v) for u in a for v in b if a.nodes[u] == b.nodes[v]]
    if not pairs:
        return 0
    linked = [
        [
            a.has_edge(u, x) and b.has_edge(v, y) and (not edge_labels or a[u][x] == b[v][y])
            for x, y in pairs
        ]
        for u, v in pairs
    ]
    step = rate * np.array(linked)
    return (
        expm(step) if series == "exponential" else np.linalg.inv(np.eye(len(step)) - step)
    ).sum()


def cores(graph):
    """Return the lists of the nodes of each k-core, from k = 0."""
    numbers = nx.core_number(as_networkx(graph))
    return [[n for n in numbers if numbers[n] >= k] for k in range(max(numbers.values()) + 1)]


def gntk(a, b, x, y, blocks, layers, aggregation, jumping_knowledge):
    """Run Du et al.'s recursion on the union of two graphs, whose node features are x and y."""
    links = np.eye(len(x) + len(y))
    links[: len(x), : len(x)] += oracles.adjacency(a)
    links[len(x) :, len(x) :] += oracles.adjacency(b)
    if aggregation == "mean":
        links /= links.sum(axis=1, keepdims=True)
    sigma = theta = np.vstack([x, y]) @ np.vstack([x, y]).T
    readouts = [theta]
    for _ in range(blocks):
        sigma, theta = links @ sigma @ links.T, links @ theta @ links.T
        for _ in range(layers):
            scales = np.sqrt(np.outer(sigma.diagonal(), sigma.diagonal()))
            angle = np.arccos(np.clip(sigma / scales, -1, 1))
            sigma = scales * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / np.pi
            theta = theta * (np.pi - angle) / np.pi + sigma
        readouts.append(theta)
    return (sum(readouts) if jumping_knowledge else theta)[: len(x), len(x) :].sum()
