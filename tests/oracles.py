"""Slow, obvious float64 versions of the equations. They share no code with the product."""

from collections import Counter

import numpy as np
from scipy.spatial.distance import cdist

BANDWIDTHS = (0.01, 0.1, 1, 10, 100)


def adjacency(graph):
    matrix = np.zeros((graph.node_counts[0],) * 2)
    for a, b in graph.edges:
        matrix[a, b] = matrix[b, a] = 1
    return matrix


def labels(graph):
    return (adjacency(graph).sum(axis=1) if graph.node_labels is None else graph.node_labels).tolist()


def node_vectors(graphs, features, levels, standardize=False):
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
                attributes = (attributes - graphs.node_attributes.mean(axis=0)) / np.where(spread > 1e-12, spread, 1)
            parts.append(attributes)
        looped = adjacency(graph) + np.eye(len(parts[0]))
        degrees = looped.sum(axis=1)
        vectors = np.hstack(parts)
        for _ in range(levels):
            vectors = looped / np.sqrt(np.outer(degrees, degrees)) @ vectors
        clouds.append(vectors)
    return clouds


def mmd_d2(graphs, features="labels", levels=2, bandwidths=BANDWIDTHS, reduce="max", standardize=False):
    clouds = node_vectors(graphs, features, levels, standardize)
    means = np.empty((len(bandwidths), len(clouds), len(clouds)))
    for i, j in zip(*np.triu_indices(len(clouds)), strict=True):
        distances = cdist(clouds[i], clouds[j], "sqeuclidean")
        means[:, i, j] = means[:, j, i] = [np.exp(-distances / h).mean() for h in bandwidths]
    own = means.diagonal(axis1=1, axis2=2)
    return getattr(np, reduce)(own[:, :, None] + own[:, None, :] - 2 * means, axis=0)


def wl_counts(graph, iterations, edge_labels=False):
    """Colours are whole unfolding trees, so no two can collide."""
    use = edge_labels and graph.edge_labels is not None
    bonds = graph.edge_labels.tolist() if use else [0] * len(graph.edges)
    colours = labels(graph)
    counts = Counter((0, colour) for colour in colours)
    for depth in range(1, iterations + 1):
        around = [[] for _ in colours]
        for (a, b), bond in zip(graph.edges, bonds, strict=True):
            around[a].append((bond, colours[b]))
            around[b].append((bond, colours[a]))
        colours = [(colour, tuple(sorted(near))) for colour, near in zip(colours, around, strict=True)]
        counts.update((depth, colour) for colour in colours)
    return counts


def dot(a, b):
    return sum(count * b[key] for key, count in a.items())


def intersection(a, b):
    return sum((a & b).values())


def normalised(items, kernel):
    raw = np.array([[kernel(a, b) for b in items] for a in items], dtype=float)
    own = raw.diagonal()
    scale = np.sqrt(np.outer(own, own))
    return np.where(scale > 0, raw / np.where(scale > 0, scale, 1), np.outer(own == 0, own == 0))


def calibrated(kernel):
    distances = kernel.diagonal()[:, None] + kernel.diagonal() - 2 * kernel
    return np.exp(-distances / np.median(distances[distances > 1e-9]))


def umklg_loss(stack, weights, power):
    """On torch tensors, so that autograd can differentiate it."""
    combined = (weights[:, None, None] * stack).sum(dim=0).clamp(min=1e-12)
    q = combined / combined.sum(dim=1, keepdim=True)
    p = combined**power / (combined**power).sum(dim=1, keepdim=True)
    return (q * (q / p).log()).sum(dim=1).mean()
