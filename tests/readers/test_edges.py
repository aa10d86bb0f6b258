"""Weights and direction, from every format and library that has them."""

import json
import warnings

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

import graphgram
from builders import bare, make_graphs, weighted_graphs, write_named
from graphgram import GraphgramWarning, InputError, as_graphs, read_graphs
from graphgram.identities import identities
from graphgram.packing import concatenate

with warnings.catch_warnings(action="ignore"):
    from torch_geometric.data import Data

# One pair has a weight in each direction, one weight is negative, and one edge runs backwards.
ARCS = np.array([[0, 2.5, 0, 0], [4, 0, -3, 0], [0, 0, 0, 0], [0, 0, 0.5, 0]])
EDGES = np.array([[0, 2.5, 0, 0], [2.5, 0, -3, 0], [0, -3, 0, 0.5], [0, 0, 0.5, 0]])


def matrix_of(graphs):
    return graphs.adjacency(weights=True, directed=True).toarray()


def network(matrix):
    is_directed = (matrix != matrix.T).any()
    return nx.from_numpy_array(matrix, create_using=nx.DiGraph if is_directed else nx.Graph)


def rows(graph, pattern):
    return "".join(pattern.format(*edge) for edge in graph.edges(data="weight"))


def gxl(graph):
    nodes = "".join(f'<node id="{node}"/>' for node in graph)
    edges = rows(
        graph, '<edge from="{}" to="{}"><attr name="weight"><float>{}</float></attr></edge>'
    )
    mode = "directed" if graph.is_directed() else "undirected"
    return f'<gxl><graph edgemode="{mode}">{nodes}{edges}</graph></gxl>'


def gephi(graph):
    kind = "Directed" if graph.is_directed() else "Undirected"
    return "Source,Target,Type,Weight\n" + rows(graph, "{},{}," + kind + ",{}\n")


def json_line(graph):
    *ends, weights = zip(*graph.edges(data="weight"), strict=True)
    return json.dumps({"edge_index": ends, "edge_weight": weights, "directed": graph.is_directed()})


def as_text(render):
    return lambda graph, path: path.write_text(render(graph))


DECLARING = {
    "g.graphml": nx.write_graphml,
    "g.gml": nx.write_gml,
    "g.gexf": nx.write_gexf,
    "g.gxl": as_text(gxl),
    "g.json": as_text(lambda graph: json.dumps(nx.node_link_data(graph, edges="edges"))),
    "g.csv": as_text(gephi),
    "g.jsonl": as_text(json_line),
    "g.npy": lambda graph, path: np.save(path, nx.to_numpy_array(graph)),
    "g.parquet": lambda graph, path: write_named(path, as_graphs([graph])),
}


@pytest.mark.parametrize("matrix", [ARCS, EDGES], ids=["directed", "undirected"])
@pytest.mark.parametrize("name", DECLARING)
def test_a_format_that_declares_direction_is_believed(tmp_path, name, matrix):
    DECLARING[name](network(matrix), tmp_path / name)
    np.testing.assert_array_equal(matrix_of(read_graphs(tmp_path / name)), matrix)
    undirected = matrix_of(read_graphs(tmp_path / name, directed=False))
    np.testing.assert_array_equal(undirected, EDGES if matrix is EDGES else ARCS + ARCS.T)


def silent_formats(graph):
    ends = rows(graph, "{},{}\n")
    weights = rows(graph, "{2}\n")
    return {
        "tables": {"edges.csv": "graph,source,target,amount\n" + rows(graph, "g,{},{},{}\n")},
        "edge list": {"g.edgelist": rows(graph, "{} {} {}\n")},
        "networkx's edge list": {"g.edgelist": "\n".join(nx.generate_edgelist(graph))},
        "tu": {
            "T_A.txt": "".join(f"{u + 1}, {v + 1}\n" for u, v in graph.edges),
            "T_graph_indicator.txt": "1\n" * 4,
            "T_edge_attributes.txt": weights,
        },
        "ogb": {
            "num-node-list.csv": "4\n",
            "num-edge-list.csv": f"{len(graph.edges)}\n",
            "edge.csv": ends,
            "edge-feat.csv": weights,
        },
    }


@pytest.mark.parametrize("name", silent_formats(nx.Graph()))
def test_the_setting_gives_direction_to_the_other_formats(save, name):
    path = save(silent_formats(network(ARCS))[name])
    np.testing.assert_array_equal(matrix_of(read_graphs(path, directed=True)), ARCS)
    with pytest.warns(GraphgramWarning, match=r"direction is not used.*source\.directed"):
        np.testing.assert_array_equal(matrix_of(read_graphs(path)), ARCS + ARCS.T)
    path = save(silent_formats(network(EDGES))[name])
    np.testing.assert_array_equal(matrix_of(read_graphs(path)), EDGES)


def pyg(matrix, key):
    ends = np.nonzero(matrix)
    return Data(num_nodes=4, edge_index=torch.tensor(np.array(ends)), **{key: matrix[ends]})


@pytest.mark.parametrize("matrix", [ARCS, EDGES], ids=["directed", "undirected"])
@pytest.mark.parametrize(
    "convert",
    [
        network,
        np.asarray,
        csr_matrix,
        lambda m: pyg(m, "edge_weight"),
        lambda m: pyg(m, "edge_attr"),
    ],
)
def test_objects_keep_their_weights_and_direction(convert, matrix):
    items = [convert(matrix)]
    np.testing.assert_array_equal(matrix_of(as_graphs(items)), matrix)
    np.testing.assert_array_equal(matrix_of(as_graphs(items, edge_weights=False)), matrix != 0)
    plain = as_graphs(items, edge_weights=False, directed=False)
    assert (plain.edge_weights, plain.edge_directions) == (None, None)


def test_a_correlation_matrix_is_undirected_whatever_its_rounding_and_diagonal(tmp_path):
    series = np.random.default_rng(0).normal(size=(3, 5, 40))
    stack = np.array([np.corrcoef(one) for one in series], np.float32)
    stack[:, 0, 1] = np.nextafter(stack[:, 0, 1], 9)
    stack[:, range(5), range(5)] = np.inf
    np.save(tmp_path / "first.npy", stack)
    np.save(tmp_path / "last.npy", np.asfortranarray(stack.transpose(1, 2, 0)))
    for name in ("first.npy", "last.npy"):
        graphs = read_graphs(tmp_path / name)
        assert (len(graphs), graphs.edge_directions) == (3, None)
        np.testing.assert_array_equal(np.triu(matrix_of(graphs[2]), 1), np.triu(stack[2], 1))


@pytest.mark.parametrize(
    ("listed", "directed", "weights"),
    [
        ([(0, 1), (1, 0), (1, 2), (2, 1)], False, None),
        ([(0, 1), (1, 0), (1, 2)], False, None),
        ([(0, 1), (0, 1), (1, 2)], False, [[2, 2], [1, 1]]),
        ([(0, 1), (1, 0)] * 2 + [(1, 2), (2, 1)], False, [[2, 2], [1, 1]]),
        ([(0, 1), (1, 0), (1, 2), (1, 2), (2, 1)], False, [[2, 2], [3, 3]]),
        ([(0, 1), (1, 0), (2, 1), (2, 1)], True, [[1, 1], [0, 2]]),
    ],
    ids=["both ways", "mixed", "parallel", "parallel both ways", "multigraph", "directed"],
)
def test_parallel_edges_add_up_but_an_adjacency_list_counts_once(listed, directed, weights):
    found = make_graphs([(3, listed)], directed=directed).edge_weights
    assert found is None if weights is None else found.tolist() == weights


@given(st.permutations(range(12)))
def test_a_sum_of_weights_is_the_same_to_the_bit_in_any_order(order):
    weights = np.random.default_rng(0).lognormal(0, 5, 12)
    sums = [make_graphs([(2, [(0, 1)] * 12)], edge_weights=w) for w in (weights, weights[order])]
    assert sums[0].edge_weights.tolist() == sums[1].edge_weights.tolist()


def test_weights_survive_slicing_and_joining_with_plain_graphs():
    weighted, plain = bare(weighted_graphs(0)), make_graphs([(2, [(0, 1)])])
    joined = concatenate([plain, weighted])
    assert matrix_of(joined[0]).tolist() == [[0, 1], [1, 0]]
    assert identities(joined[0]) == identities(plain)
    np.testing.assert_array_equal(matrix_of(joined[1:]), matrix_of(weighted))


def table(save, column, cells):
    lines = "".join(f"g{n % 2},{n},{n + 2},{cell}\n" for n, cell in enumerate(cells))
    return save({"edges.csv": f"graph,source,target,{column}\n{lines}"})


@pytest.mark.parametrize(
    ("column", "cells"),
    [("Amount (EUR)", [5, 5, 20, 20]), ("nCalls", [1, 2, 2, 9]), ("fibres", range(0, 300, 7))],
)
def test_an_amount_is_a_weight_and_no_category(save, column, cells):
    graphs = read_graphs(table(save, column, cells))
    assert graphs.edge_labels is None
    assert sorted(graphs.edge_weights[:, 0]) == sorted(cells)


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        ("eur", [5, 5, 20, 20, 100, 100], "column eur are taken as edge labels.*edge_weights"),
        ("timestamp", np.arange(60) // 4 * 1.5 + 0.1, "edge column timestamp is not used"),
        ("a,b", ["0.1,0.2", "0.3,0.4"] * 2, "edge columns a, b are not used"),
        ("amount", [5, 7, "", "n/a", 9], "2 of the edges have no number in column amount"),
    ],
)
def test_a_doubtful_or_unused_column_of_edges_draws_a_warning(save, column, cells, message):
    with pytest.warns(GraphgramWarning, match=message):
        read_graphs(table(save, column, cells))


def test_the_settings_decide_and_silence_the_warnings(save):
    path = table(save, "a,b", ["0.1,0.2", "0.3,0.4"])
    assert read_graphs(path, edge_weights="B").edge_weights[:, 0].tolist() == [0.2, 0.4]
    assert read_graphs(path, edge_weights=[]).edge_weights is None
    with pytest.raises(InputError, match=r"source\.edge_weights names 'c'.*Choose from: a, b"):
        read_graphs(path, edge_weights="c")


def test_objects_with_data_that_is_not_used_or_cannot_be():
    graph = nx.Graph([(0, 1, {"label": 1, "amount": 3.0})])
    with pytest.warns(GraphgramWarning, match=r"edges' data \(amount\).*edge_weights=KEY"):
        as_graphs([graph])
    assert as_graphs([graph], edge_weights="amount").edge_weights.tolist() == [[3, 3]]
    with pytest.raises(InputError, match="'#0' has an edge whose weight is NaN"):
        as_graphs([nx.Graph([(0, 1, {"weight": np.nan})])])
    with pytest.warns(GraphgramWarning, match="weights are not used.*'weights: true'"):
        graphgram.WeisfeilerLehmanKernel().fit([EDGES])
    with pytest.warns(GraphgramWarning, match="direction is not used.*'directed: true'"):
        graphgram.MMDKernel(weights=True).fit([ARCS])


REGIONS = ["V1", "M1", "Insula", "Thalamus", "Putamen"]


def brains(names):
    graphs = [nx.path_graph(5), nx.star_graph(4), nx.cycle_graph(5)]
    return [nx.relabel_nodes(graph, dict(enumerate(names))) for graph in graphs]


@pytest.mark.parametrize(
    "write", [nx.write_graphml, nx.write_gml, nx.write_gexf, nx.write_edgelist]
)
@pytest.mark.parametrize("names", [REGIONS, [f"n{n}" for n in range(5)], "abcde"])
def test_shared_names_are_labels_but_a_numbering_is_not(tmp_path, write, names):
    for number, graph in enumerate(brains(names)):
        write(graph, tmp_path / f"{number}.{write.__name__.removeprefix('write_')}")
    found, converted = read_graphs(tmp_path), as_graphs(brains(names))
    if names is REGIONS:
        assert len(set(found.node_labels)) == 5
        assert set(found.node_labels) == set(converted.node_labels)
    else:
        assert (found.node_labels, converted.node_labels) == (None, None)
        assert len(set(read_graphs(tmp_path, node_labels="node_id").node_labels)) == 5


def test_one_query_has_names_for_labels_exactly_if_the_fitted_graphs_had():
    shared = graphgram.WeisfeilerLehmanKernel().fit(brains(REGIONS))
    assert shared.transform(brains(REGIONS)[:1])[0, 0] == pytest.approx(1)
    assert shared.transform(brains(np.roll(REGIONS, 1).tolist())[:1])[0, 0] < 0.5
    unshared = graphgram.WeisfeilerLehmanKernel().fit(brains(range(5)))
    assert unshared.transform(brains(REGIONS))[0, 0] == pytest.approx(1)
