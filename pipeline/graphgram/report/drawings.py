"""A graph as an SVG drawing of nodes and links. No text of the user's goes into it."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csgraph

from graphgram.graphs import Graphs
from graphgram.learn.clustering.eigensolver import dense_eigenpairs
from graphgram.report.figures import STYLE_COUNT, colour_of
from graphgram.support.arrays import Floats, Ints
from graphgram.support.jit import jit

MOST_NODES = 150
WIDTH = 200
HEIGHT = 150
_MARGIN = 10
_MOST_EDGES = 1000
_LAYOUT_STEPS = 60
_SKETCH_LIMITS = (50, 150, 15)  # These are the nodes, the edges and the steps of the layout.
# This parts nodes that have the same neighbours.
_JITTER = np.random.default_rng(0).normal(scale=0.05, size=(MOST_NODES, 2))

Sketch = dict[str, Any]


def draw_graph(graph: Graphs, styles: Mapping[int, int]) -> str:
    """Draw a graph, or the nodes of a large one that lie nearest to its best connected node.

    `styles` gives each node label the number of its colour.
    """
    points, edges, node_styles = _lay_out(graph, styles, MOST_NODES, _MOST_EDGES, _LAYOUT_STEPS)
    places = [f"{x:.1f} {y:.1f}" for x, y in points]
    links = "".join(f"M{places[first]}L{places[second]}" for first, second in edges)
    dots = "".join(
        f'<path d="M{place}h0" stroke="{colour_of(style)}"/>'
        for place, style in zip(places, node_styles, strict=True)
    )
    dot_size = 8 if len(points) < 40 else 5
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" height="{HEIGHT}">'
        f'<path d="{links}" stroke="#888"/>'
        f'<g stroke-width="{dot_size}" stroke-linecap="round">{dots}</g></svg>'
    )


def sketch_graph(graph: Graphs, styles: Mapping[int, int]) -> Sketch:
    """Return a smaller drawing, as the numbers from which the page's script makes it."""
    points, edges, node_styles = _lay_out(graph, styles, *_SKETCH_LIMITS)
    return {
        "points": points.round().astype(int).ravel().tolist(),
        "edges": np.column_stack([edges, np.ones(len(edges), int)]).ravel().tolist(),
        "colours": [min(style, STYLE_COUNT) for style in node_styles],
    }


def rank_node_labels(graphs: Graphs) -> dict[int, int]:
    """Number the node labels from the commonest down."""
    if graphs.node_labels is None:
        return {}
    counts = Counter(graphs.node_labels.tolist())
    return {label: rank for rank, (label, _) in enumerate(counts.most_common())}


def _lay_out(
    graph: Graphs, styles: Mapping[int, int], most_nodes: int, most_edges: int, steps: int
) -> tuple[Floats, Ints, list[int]]:
    """Return the points of the nodes that are drawn, the edges among them, and their styles."""
    nodes, edges = np.arange(graph.node_counts[0]), graph.edges
    if len(nodes) > most_nodes:
        adjacency = graph.adjacency()
        hub = int(adjacency.sum(axis=1).argmax())
        hops_from_hub = csgraph.shortest_path(adjacency, unweighted=True, indices=hub)
        nodes = np.argsort(hops_from_hub, kind="stable")[:most_nodes]
        edges = np.argwhere(np.triu(adjacency[nodes][:, nodes].toarray()))
    points = _place_nodes(len(nodes), edges.astype(np.int64, order="C"), steps)
    node_styles = [0] * len(nodes)
    if graph.node_labels is not None:
        node_styles = [styles[label] for label in graph.node_labels[nodes].tolist()]
    return fit_to_canvas(points), edges[:: 1 + len(edges) // most_edges], node_styles


def _place_nodes(count: int, edges: Ints, steps: int) -> Floats:
    """Return points whose distances resemble the hops between them, with the long axis horizontal.

    This is stress majorisation, started from classical scaling (Gansner et al. 2004).
    """
    hops = _hops(count, edges)
    hops = np.minimum(hops, hops[hops < count].max() + 1)  # Components are drawn side by side.
    squares = hops**2 - (hops**2).mean(axis=0)
    products = (squares.mean(axis=1, keepdims=True) - squares) / 2
    values, vectors = dense_eigenpairs(products, min(count, 2))
    points = _JITTER[:count] + vectors * np.sqrt(np.abs(values))

    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    # The constant makes the Laplacian invertible, and changes nothing as the pulls sum to zero.
    inverse_laplacian = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1)
    for _ in range(steps):
        points = inverse_laplacian @ _pulls(points, hops)
    return points


@jit()
def _hops(count: int, edges: Ints) -> Floats:
    """Return the distances by Floyd and Warshall's method, with `count` where there is no path."""
    hops = np.full((count, count), float(count))
    for node in range(count):
        hops[node, node] = 0
    for edge in edges:
        hops[edge[0], edge[1]] = hops[edge[1], edge[0]] = 1
    for via in range(count):
        for row in hops:
            to_via = row[via]
            for other in range(count):
                row[other] = min(row[other], to_via + hops[via, other])
    return hops


@jit()
def _pulls(points: Floats, hops: Floats) -> Floats:
    """Return for each point the sum of its directions from the others, each over their hops."""
    pulls = np.zeros_like(points)
    for one in range(len(points)):
        for other in range(one):
            x, y = points[one, 0] - points[other, 0], points[one, 1] - points[other, 1]
            scale = 1 / (hops[one, other] * max((x * x + y * y) ** 0.5, 1e-9))
            pulls[one, 0] += scale * x
            pulls[one, 1] += scale * y
            pulls[other, 0] -= scale * x
            pulls[other, 1] -= scale * y
    return pulls


def fit_to_canvas(points: Floats) -> Floats:
    canvas = np.array([WIDTH, HEIGHT])
    centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
    extent = np.maximum(np.ptp(centred, axis=0), 4)  # A tiny graph is not stretched to fill it.
    return centred * np.min((canvas - 2 * _MARGIN) / extent) + canvas / 2
