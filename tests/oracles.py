"""Slow, obvious float64 versions of the equations. They share no code with the product."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import combinations, permutations

import numpy as np
from scipy.linalg import expm
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import floyd_warshall
from scipy.spatial.distance import cdist

BANDWIDTHS = (0.01, 0.1, 1, 10, 100)


def adjacency(graph):
    matrix = np.zeros((graph.node_counts[0],) * 2)
    for a, b in graph.edges:
        matrix[a, b] = matrix[b, a] = 1
    return matrix


def labels(graph):
    """Return the node labels, or else the degrees."""
    if graph.node_labels is None:
        return adjacency(graph).sum(axis=1).tolist()
    return graph.node_labels.tolist()


def structure(graph):
    """Return the eight features of `features: structure`, before they are standardised."""
    links = adjacency(graph)
    degrees = links.sum(axis=1)
    walk = links / np.maximum(degrees, 1)[:, None]
    log_degrees = np.log1p(degrees)
    clustering = (links @ links @ links).diagonal() / np.maximum(degrees * (degrees - 1), 1)
    deviations = [log_degrees[row > 0].std() if row.any() else 0 for row in links]
    returns = [np.linalg.matrix_power(walk, steps).diagonal() for steps in (2, 4)]
    two_away = (floyd_warshall(links) == 2).sum(axis=1)
    neighbours = [walk @ clustering, walk @ log_degrees, deviations]
    return np.column_stack([log_degrees, clustering, *neighbours, *returns, np.log1p(two_away)])


def node_vectors(graphs, features, levels, standardize=False):
    if features == "structure":
        described = np.vstack([structure(graph) for graph in graphs])
        graphs = replace(graphs, node_attributes=described)
        return node_vectors(graphs, "attributes", levels, standardize=True)
    alphabet = sorted({label for graph in graphs for label in labels(graph)})
    clouds = []
    for graph in graphs:
        parts = []
        if features != "attributes":
            parts.append(np.equal.outer(labels(graph), alphabet).astype(float))
        if features != "labels":
            attributes = graph.node_attributes
            if standardize:
                spread = graphs.node_attributes.std(axis=0)
                scale = np.where(spread > 1e-12, spread, 1)
                attributes = (attributes - graphs.node_attributes.mean(axis=0)) / scale
            parts.append(attributes)
        looped = adjacency(graph) + np.eye(len(parts[0]))
        degrees = looped.sum(axis=1)
        vectors = np.hstack(parts)
        for _ in range(levels):
            vectors = looped / np.sqrt(np.outer(degrees, degrees)) @ vectors
        clouds.append(vectors)
    return clouds


def mmd_d2(
    graphs, features="labels", levels=2, bandwidths=BANDWIDTHS, reduce="max", standardize=False
):
    clouds = node_vectors(graphs, features, levels, standardize)
    means = np.empty((len(bandwidths), len(clouds), len(clouds)))
    for i, j in zip(*np.triu_indices(len(clouds)), strict=True):
        distances = cdist(clouds[i], clouds[j], "sqeuclidean")
        means[:, i, j] = means[:, j, i] = [np.exp(-distances / h).mean() for h in bandwidths]
    own = means.diagonal(axis1=1, axis2=2)
    return getattr(np, reduce)(own[:, :, None] + own[:, None, :] - 2 * means, axis=0)


def wl_colours(graph, iterations, edge_labels):
    """Yield each round's colours. They are whole unfolding trees, so no two can collide."""
    if edge_labels and graph.edge_labels is not None:
        bonds = graph.edge_labels.tolist()
    else:
        bonds = [0] * len(graph.edges)
    colours = labels(graph)
    yield colours
    for _ in range(iterations):
        around = [[] for _ in colours]
        for (a, b), bond in zip(graph.edges, bonds, strict=True):
            around[a].append((bond, colours[b]))
            around[b].append((bond, colours[a]))
        colours = [
            (colour, tuple(sorted(near))) for colour, near in zip(colours, around, strict=True)
        ]
        yield colours


def wl_counts(graph, iterations, edge_labels=False):
    rounds = enumerate(wl_colours(graph, iterations, edge_labels))
    return Counter((depth, colour) for depth, colours in rounds for colour in colours)


def dot(a, b):
    return sum(count * b[key] for key, count in a.items())


def intersection(a, b):
    return sum((a & b).values())


def normalised(items, kernel):
    """Return the cosine-normalised Gram matrix. Items with k_ii = 0 match only each other."""
    raw = np.array([[kernel(a, b) for b in items] for a in items], dtype=float)
    own = raw.diagonal()
    scale = np.sqrt(np.outer(own, own))
    return np.where(scale > 0, raw / np.where(scale > 0, scale, 1), np.outer(own == 0, own == 0))


def calibrated(kernel):
    distances = kernel.diagonal()[:, None] + kernel.diagonal() - 2 * kernel
    return np.exp(-distances / np.median(distances[distances > 1e-9]))


def umklg_loss(stack, weights, power):
    """Return the loss from torch tensors, so that autograd can differentiate it."""
    combined = (weights[:, None, None] * stack).sum(dim=0).clamp(min=1e-12)
    q = combined / combined.sum(dim=1, keepdim=True)
    p = combined**power / (combined**power).sum(dim=1, keepdim=True)
    return (q * (q / p).log()).sum(dim=1).mean()


def min_over_max(a, b):
    return intersection(a, b) / sum((a | b).values())


def path_counts(graph, node_labels=True):
    names = labels(graph) if node_labels else [0] * graph.node_counts[0]
    distances = floyd_warshall(adjacency(graph))
    return Counter(
        (names[a], names[b], d)
        for (a, b), d in np.ndenumerate(distances)
        if a != b and np.isfinite(d)
    )


@cache
def _canonical(size, entries):
    matrix = np.frombuffer(entries).reshape(size, size)
    return min(matrix[np.ix_(order, order)].tobytes() for order in permutations(range(size)))


def graphlet_counts(graph, size):
    matrix = adjacency(graph)
    subsets = combinations(range(len(matrix)), size)
    return Counter(_canonical(size, matrix[np.ix_(nodes, nodes)].tobytes()) for nodes in subsets)


def random_walk(a, b, series, rate):
    product = rate * np.kron(adjacency(a), adjacency(b))
    if series == "exponential":
        return expm(product).sum()
    return np.linalg.inv(np.eye(len(product)) - product).sum()


def wasserstein(costs):
    """Return W1 between uniform masses, by assigning equally many copies of both sides' nodes."""
    copies = np.repeat(np.repeat(costs, costs.shape[1], axis=0), costs.shape[0], axis=1)
    return copies[linear_sum_assignment(copies)].mean()


def wwl_on_labels(a, b, iterations, edge_labels):
    def colours_by_node(graph):
        return list(zip(*wl_colours(graph, iterations, edge_labels), strict=True))

    def hamming(x, y):
        return np.mean([p != q for p, q in zip(x, y, strict=True)])

    rows, columns = colours_by_node(a), colours_by_node(b)
    return wasserstein(np.array([[hamming(x, y) for y in columns] for x in rows]))


def wwl_on_attributes(a, b, iterations):
    def embed(graph):
        rounds = [graph.node_attributes]
        for _ in range(iterations):
            last = rounds[-1]
            averaged = last.copy()
            for node, links in enumerate(adjacency(graph)):
                if links.any():
                    averaged[node] = (last[node] + last[links > 0].mean(axis=0)) / 2
            rounds.append(averaged)
        return np.hstack(rounds)

    return wasserstein(cdist(embed(a), embed(b)))


def has_simple_spectrum(graph):
    """Return whether no eigenvalue repeats, which makes the eigenvectors unique up to sign."""
    return bool(np.all(np.diff(np.linalg.eigvalsh(adjacency(graph))) > 1e-4))


def pyramid_match(a, b, dimensions, levels):
    def cells(graph, level):
        values, vectors = np.linalg.eigh(adjacency(graph))
        order = sorted(range(len(values)), key=lambda n: (-round(abs(values[n]), 8), -values[n]))
        leading = order[:dimensions]
        return Counter(
            (label, axis, min(int(round(abs(x), 8) * 2**level), 2**level - 1))
            for label, point in zip(labels(graph), vectors[:, leading], strict=True)
            for axis, x in enumerate(point)
        )

    matches = [intersection(cells(a, level), cells(b, level)) for level in range(levels + 1)]
    return matches[levels] + sum(
        (matches[n] - matches[n + 1]) / 2 ** (levels - n) for n in range(levels)
    )


def combined(stack, weights, scales):
    """Return the weighted sum of the calibrated kernels. Each argument is keyed by kernel name."""
    total = 0
    for name, kernel in stack.items():
        kernel = np.asarray(kernel, float)
        distances = kernel.diagonal()[:, None] + kernel.diagonal() - 2 * kernel
        total = total + weights[name] * np.exp(-np.maximum(distances, 0) / scales[name])
    return total


def normalised_cut(kernel, clusters):
    affinity = kernel - np.diag(kernel.diagonal())
    return sum(
        affinity[clusters == c][:, clusters != c].sum() / affinity[clusters == c].sum()
        for c in set(clusters)
    )
