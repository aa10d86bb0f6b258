"""A graph as an SVG drawing of nodes and links. No text of the user's goes into it."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from graphgram.graphs import Graphs
from graphgram.report.figures import STYLE_COUNT, colour_of
from graphgram.support.arrays import Floats, Ints

MOST_NODES = 150
WIDTH = 200
HEIGHT = 150
_MARGIN = 10
_MOST_EDGES = 1000
_LAYOUT_STEPS = 60
_SKETCH_LIMITS = (50, 150, 15)  # These are the nodes, the edges and the steps of the layout.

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
    adjacency = graph.adjacency()
    nodes = np.arange(adjacency.shape[0])
    if len(nodes) > most_nodes:
        hub = int(adjacency.sum(axis=1).argmax())
        hops_from_hub = csgraph.shortest_path(adjacency, unweighted=True, indices=hub)
        nodes = np.argsort(hops_from_hub, kind="stable")[:most_nodes]
        adjacency = adjacency[nodes][:, nodes]
    points = _place_nodes(csgraph.shortest_path(adjacency, unweighted=True), steps)
    edges = np.argwhere(np.triu(adjacency.toarray()))
    node_styles = [0] * len(nodes)
    if graph.node_labels is not None:
        node_styles = [styles[label] for label in graph.node_labels[nodes].tolist()]
    return fit_to_canvas(points), edges[:: 1 + len(edges) // most_edges], node_styles


def _place_nodes(hops: Floats, steps: int) -> Floats:
    """Return points whose distances resemble `hops`, with their long axis horizontal.

    This is stress majorisation, started from classical scaling (Gansner et al. 2004).
    """
    connected = np.isfinite(hops)
    hops = np.where(connected, hops, hops[connected].max() + 1)
    squares = hops**2 - (hops**2).mean(axis=0)
    values, vectors = np.linalg.eigh((squares.mean(axis=1, keepdims=True) - squares) / 2)
    # The jitter parts nodes that have the same neighbours.
    points = np.random.default_rng(0).normal(scale=0.05, size=(len(hops), 2))
    points += vectors[:, :-3:-1] * np.sqrt(np.abs(values[:-3:-1]))

    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    inverse_laplacian = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    for _ in range(steps):
        pulls = weights * hops / np.maximum(cdist(points, points), 1e-9)
        points = inverse_laplacian @ (pulls.sum(axis=1, keepdims=True) * points - pulls @ points)
    return points


def fit_to_canvas(points: Floats) -> Floats:
    canvas = np.array([WIDTH, HEIGHT])
    centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
    extent = np.maximum(np.ptp(centred, axis=0), 4)  # A tiny graph is not stretched to fill it.
    return centred * np.min((canvas - 2 * _MARGIN) / extent) + canvas / 2
