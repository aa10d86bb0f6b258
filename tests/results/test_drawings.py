import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import graphgram
from graphgram.report.drawings import HEIGHT, WIDTH, draw_graph, sketch_graph


def points_of(graph):
    return np.reshape(sketch_graph(graphgram.as_graphs([graph]), {})["points"], (-1, 2))


@pytest.mark.parametrize("graph", [nx.path_graph(9), nx.cycle_graph(12), nx.ladder_graph(8)])
def test_distances_in_a_sketch_follow_the_hops(graph):
    hops = squareform(nx.floyd_warshall_numpy(graph))
    assert np.corrcoef(pdist(points_of(graph)), hops)[0, 1] > 0.97


@pytest.mark.parametrize(
    "graph",
    [
        nx.empty_graph(1),
        nx.empty_graph(2),
        nx.star_graph(8),
        nx.disjoint_union(nx.cycle_graph(5), nx.path_graph(4)),
        nx.grid_2d_graph(20, 20),
    ],
)
def test_nodes_lie_apart_and_on_the_canvas(graph):
    points = points_of(graph)
    assert len(np.unique(points, axis=0)) == min(len(graph), 50)
    assert np.all((points >= 0) & (points <= [WIDTH, HEIGHT]))
    assert draw_graph(graphgram.as_graphs([graph]), {}).count("h0") == min(len(graph), 150)


@pytest.mark.parametrize("family", [nx.star_graph, nx.complete_graph, nx.empty_graph])
def test_graphs_with_many_equal_eigenvalues_are_drawn(family):
    for size in range(20, 50):
        graph = family(size)
        assert points_of(graph).shape == (len(graph), 2)
