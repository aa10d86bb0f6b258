"""Two classes of graphs that differ only in what their edges carry.

Each function draws one graph of a class, as its arcs or edges and their weights.
"""

import numpy as np

REGIONS = 24


def _sparse(rng):
    nodes = rng.integers(20, 41)
    return np.argwhere(np.triu(rng.random((nodes, nodes)) < 4 / nodes, 1))


def _turned(edges, kept):
    return np.where(kept[:, None], edges, edges[:, ::-1])


def heavier(rng, group):
    edges = _sparse(rng)
    return edges, rng.lognormal(0.7 * group, 0.5, len(edges))


def more_uneven(rng, group):
    """The mean weight is the same."""
    edges = _sparse(rng)
    return edges, rng.exponential(1, len(edges)) if group else rng.uniform(0.5, 1.5, len(edges))


def other_modules(rng, group):
    """Every pair of regions is linked, and only the places of the strong links differ."""
    edges = np.column_stack(np.triu_indices(REGIONS, 1))
    module = np.arange(REGIONS) % 3 if group else np.arange(REGIONS) // 8
    return edges, rng.normal(0.1 + 0.4 * (module[edges[:, 0]] == module[edges[:, 1]]), 0.15)


def more_modules(rng, group):
    edges = np.column_stack(np.triu_indices(REGIONS, 1))
    module = rng.permutation(REGIONS) % (2 + group)
    return edges, rng.normal(0.1 + 0.4 * (module[edges[:, 0]] == module[edges[:, 1]]), 0.15)


def towards_hubs(rng, group):
    edges = _sparse(rng)
    degrees = np.bincount(edges.ravel()) + rng.random(edges.max() + 1)
    return _turned(edges, (degrees[edges[:, 0]] > degrees[edges[:, 1]]) != bool(group)), None


def towards_the_root(rng, group):
    edges = np.array([(rng.integers(node), node) for node in range(1, rng.integers(15, 41))])
    return edges[:, ::-1] if group else edges, None


def more_parallel_edges(rng, group):
    edges = _sparse(rng)
    edges = edges.repeat(1 + rng.poisson(0.3 + 1.5 * group, len(edges)), axis=0)
    return _turned(edges, rng.random(len(edges)) < 0.5), None


DIRECTED = (towards_hubs, towards_the_root)
ALL = (heavier, more_uneven, other_modules, more_modules, *DIRECTED, more_parallel_edges)


def write_table(path, draw, count=60, seed=0, first=0):
    """Write the graphs as a table of edges. The class of graph n is n % 2."""
    rng = np.random.default_rng(seed)
    prefix = "region" if draw is other_modules else ""
    lines = []
    for number in range(first, first + count):
        edges, weights = draw(rng, number % 2)
        cells = [""] * len(edges) if weights is None else [f",{weight:.4f}" for weight in weights]
        for (source, target), cell in zip(edges, cells, strict=True):
            lines.append(f"g{number},{prefix}{source},{prefix}{target}{cell}\n")
    path.write_text(
        "graph,source,target" + ("\n" if weights is None else ",weight\n") + "".join(lines)
    )
    return path
