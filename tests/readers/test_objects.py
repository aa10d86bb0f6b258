"""networkx graphs, PyG objects and adjacency matrices."""

import copy
import warnings
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.sparse import coo_array, csr_matrix
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.datasets import TUDataset

import graphgram
import oracles
from builders import random_graphs, to_networkx
from graphgram import as_graphs

WL = graphgram.WeisfeilerLehmanKernel(edge_labels=True)


def to_pyg(graphs, x, edge_attr=lambda labels: torch.eye(2)[labels]):
    return [
        Data(
            x=x(graph),
            edge_index=torch.tensor(np.r_[graph.edges, graph.edges[:, ::-1]].T, dtype=torch.long),
            edge_attr=edge_attr(torch.tensor(graph.edge_labels).repeat(2)),
        )
        for graph in graphs
    ]


def assert_same_kernel(estimator, converted, graphs):
    expected = estimator.fit_transform(graphs)
    np.testing.assert_array_equal(estimator.fit_transform(converted), expected)
    np.testing.assert_array_equal(
        estimator.fit(converted[:8]).transform(converted[8:]), expected[8:, :8]
    )


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
def test_networkx_gives_the_same_graphs_and_is_left_alone(kind):
    graphs = random_graphs(0)
    converted = [
        kind(nx.relabel_nodes(graph, lambda node: ("n", -node))) for graph in to_networkx(graphs)
    ]
    converted[0].add_edge(("n", 0), ("n", 0), label=1)
    before = copy.deepcopy(converted)
    np.testing.assert_array_equal(as_graphs(converted).digests(), graphs.digests())
    assert all(map(nx.utils.graphs_equal, converted, before))


def test_text_labels_under_other_keys_agree_between_calls():
    def molecule(*elements):
        graph = nx.path_graph(len(elements))
        nx.set_node_attributes(graph, dict(enumerate(elements)), "element")
        return graph

    train = as_graphs([molecule("C", "O"), molecule("N", "N")], node_labels="element")
    test = as_graphs(
        [molecule("Xe", "N", "N", "Xe"), molecule("O", "C")], node_labels="element", ids=["a", 7]
    )
    np.testing.assert_allclose(
        graphgram.VertexHistogramKernel().fit(train).transform(test), [[0, 0.5**0.5], [1, 0]]
    )
    assert test.ids.tolist() == ["a", "7"]
    with pytest.warns(graphgram.GraphgramWarning, match=r"\(element\) are not used"):
        as_graphs([molecule("C")])
    with pytest.warns(graphgram.GraphgramWarning, match=r"\(order\) are not used"):
        as_graphs([nx.Graph([(0, 1, {"order": 2})])])


def test_graphs_with_no_edges_meet_a_kernel_fitted_on_labelled_edges():
    graphs = to_networkx(random_graphs(0, count=30))
    bare = [position for position, graph in enumerate(graphs) if not graph.edges]
    np.testing.assert_array_equal(
        WL.fit(graphs).transform([graphs[n] for n in bare]), WL.fit_transform(graphs)[bare]
    )


@pytest.mark.parametrize(
    "x",
    [
        lambda graph: torch.eye(3)[graph.node_labels + 1],
        lambda graph: torch.tensor(graph.node_labels),
        lambda graph: torch.tensor(np.c_[graph.node_labels > 0, graph.node_labels < 0]).long(),
        lambda graph: torch.tensor(graph.node_labels + 7.0).bfloat16(),
    ],
    ids=["one-hot", "integers", "columns of integers", "whole floats"],
)
def test_pyg_categories_are_labels(x):
    graphs = random_graphs(1)
    converted = to_pyg(graphs, x)
    assert_same_kernel(WL, converted, graphs)
    np.testing.assert_array_equal(
        WL.fit_transform(Batch.from_data_list(converted)), WL.fit_transform(graphs)
    )


def test_pyg_reals_are_attributes_and_keys_can_be_named():
    graphs = random_graphs(2)
    converted = to_pyg(
        graphs,
        lambda graph: torch.tensor(graph.node_attributes, requires_grad=True),
        lambda e: e + 0.5,
    )
    assert set(as_graphs(converted).edge_weights.ravel()) == {0.5, 1.5}
    unnamed = as_graphs(converted, edge_weights=False)
    assert unnamed.contents == (False, 2, False)
    assert_same_kernel(graphgram.MMDKernel(), unnamed, graphs)

    for data, graph in zip(converted, graphs, strict=True):
        data.z, data.edge_attr = torch.tensor(graph.node_labels), data.edge_attr - 0.5
    named = as_graphs(converted, node_labels="z", node_attributes="x", edge_labels="edge_attr")
    np.testing.assert_array_equal(named.digests(), graphs.digests())


def test_pyg_labels_agree_across_encodings_and_ids_are_plain():
    forms = [torch.eye(2), torch.eye(3)[:2], torch.tensor([0, 1])]
    assert [as_graphs([Data(x=x)]).node_labels.tolist() for x in forms] == [[0, 1]] * 3
    batch = Batch.from_data_list([Data(x=forms[2], pos=torch.ones(2, 3), id=5)])
    graphs = as_graphs(batch, node_attributes="pos")
    assert (graphs.ids.tolist(), graphs.contents) == (["5"], (True, 3, False))


@pytest.mark.parametrize("name", ["ENZYMES", "Cuneiform"])
@pytest.mark.parametrize("reals", [True, False])
def test_a_real_tudataset_gives_the_kernel_of_its_files(data, tmp_path, name, reals):
    (raw := tmp_path / name / "raw").mkdir(parents=True)
    with zipfile.ZipFile(data / f"tu/{name}.zip") as archive:
        for member in (member for member in archive.namelist() if member.endswith(".txt")):
            (raw / Path(member).name).write_bytes(archive.read(member))
    with warnings.catch_warnings(action="ignore"):
        dataset = TUDataset(str(tmp_path), name, use_node_attr=reals, use_edge_attr=reals)[:40]
    graphs = graphgram.read_graphs(data / f"tu/{name}.zip", edge_weights=[])[:40]
    assert_same_kernel(WL, dataset, graphs)
    assert as_graphs(dataset).contents.node_attributes == reals * graphs.contents.node_attributes
    if reals and name == "ENZYMES":
        with pytest.warns(graphgram.GraphgramWarning, match="last columns of 'x'"):
            as_graphs(list(dataset))
        assert_same_kernel(WL, as_graphs(list(dataset), node_labels=slice(18, None)), graphs)


@pytest.mark.parametrize(
    "form", [np.asarray, np.ndarray.tolist, coo_array, csr_matrix, torch.tensor]
)
def test_adjacency_matrices(form):
    graphs = random_graphs(3, labels=0, attributes=0)
    assert_same_kernel(
        graphgram.ShortestPathKernel(), [form(oracles.adjacency(graph)) for graph in graphs], graphs
    )


def test_a_stack_of_matrices():
    graphs = as_graphs(np.array([[[0, 0], [0, 0]], [[0, 2.5], [2.5, 0]]]))
    assert (graphs.edge_offsets.tolist(), graphs.edges.tolist()) == ([0, 0, 1], [[0, 1]])


def with_nodes(*data):
    graph = nx.Graph()
    graph.add_nodes_from(enumerate(data))
    return graph


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([], "no graphs"),
        ("MUTAG.zip", "read_graphs"),
        (None, "Expected a sequence"),
        (nx.path_graph(3), "Put it in a list"),
        (np.eye(3), "Put it in a list"),
        (["CCO"], "'#0' is a str"),
        ([nx.path_graph(3), np.eye(3)], "mixed types"),
        ([nx.path_graph(3), nx.Graph()], "'#1' has no nodes"),
        ([with_nodes({"label": 1}), with_nodes({})], "'#1': node 0 has no 'label'"),
        ([with_nodes({"attributes": [1, 2]}, {"attributes": [1]})], "node 1 has the attributes"),
        ([with_nodes({"attributes": 1}), with_nodes({"attributes": np.nan})], "'#1' has a NaN"),
        ([np.ones((2, 3))], "must be square"),
        ([Data(num_nodes=2, edge_index=torch.tensor([[0], [2]]))], "from 0 to 1"),
        ([Data(x=torch.ones(2, 1)), Data(num_nodes=2)], "'#1': 'x' is missing"),
        ([Data(x=torch.ones(2, 1), adj=torch.ones(2, 2))], "has 'adj'"),
        ([HeteroData(a={"x": torch.ones(2, 1)})], "heterogeneous"),
    ],
)
def test_bad_objects_are_refused(items, message):
    with pytest.raises(graphgram.InputError, match=message):
        as_graphs(items)
