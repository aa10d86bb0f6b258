"""Classes, lists of keys, and GraKeL's input, for `as_graphs`."""

import grakel
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from rdkit import Chem
from scipy.sparse import csr_matrix
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

import graphgram
from builders import make_graphs


def pyg(y, nodes=3, **data):
    return Data(
        edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=nodes, y=torch.tensor(y), **data
    )


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([pyg([1]), pyg([0])], [1, 0]),
        (Batch.from_data_list([pyg([[0.5]]), pyg([[2.0]])]), [0.5, 2.0]),
        ([pyg([[1, 0, 1]]), pyg([[0, 0, 1]])], ["1, 0, 1", "0, 0, 1"]),
        ([pyg([0, 1, 1]), pyg([0, 1], nodes=2)], None),
        ([pyg([0, 1, 1]), Data(num_nodes=1, y=torch.tensor([1]))], None),
        ([nx.Graph([(0, 1)], **{"class": "a"}), nx.Graph([(0, 1)])], ["a", None]),
    ],
)
def test_objects_keep_their_own_classes(items, expected):
    classes = graphgram.as_graphs(items).classes
    assert (classes if classes is None else classes.tolist()) == expected


@pytest.mark.parametrize("classes", [[3, 4], np.array([[3], [4]]), torch.tensor([3, 4]), "atoms"])
def test_given_classes_take_the_place_of_those(classes):
    graphs = graphgram.as_graphs([pyg([0], atoms=3), pyg([1], atoms=4)], classes=classes)
    assert graphs.classes.tolist() == [3, 4]
    assert graphgram.as_graphs(graphs, classes=["a", "b"]).classes.tolist() == ["a", "b"]


def test_lists_of_keys_give_what_they_give_in_a_file(tmp_path):
    graph = nx.Graph([(0, 1, {"order": 1, "ring": True}), (1, 2, {"order": 1, "ring": False})])
    for node, (element, charge) in enumerate([("C", 0), ("C", 1), ("N", 0)]):
        graph.add_node(node, element=element, charge=charge, x=node / 2, y=-1.5)
    nx.write_graphml(graph, tmp_path / "graph.graphml")
    keys = {
        "node_labels": ["element", "charge"],
        "node_attributes": ["y", "x"],
        "edge_labels": ["order", "ring"],
    }
    found = graphgram.as_graphs([graph], **keys)
    assert found.node_attributes.tolist() == [[-1.5, 0], [-1.5, 0.5], [-1.5, 1]]
    assert (len(set(found.node_labels)), len(set(found.edge_labels))) == (3, 2)
    assert found.digests() == graphgram.read_graphs(tmp_path / "graph.graphml", **keys).digests()


def test_lists_of_pyg_keys_and_empty_lists():
    data = pyg(
        [0], x=torch.tensor([[0.5], [1.5], [2.5]]), pos=torch.ones(3, 2), z=torch.tensor([6, 6, 8])
    )
    graphs = graphgram.as_graphs([data], node_labels=["z"], node_attributes=("x", "pos"))
    assert graphs.node_labels.tolist() == [6, 6, 8]
    assert graphs.node_attributes.tolist() == [[0.5, 1, 1], [1.5, 1, 1], [2.5, 1, 1]]
    assert graphgram.as_graphs([data], node_attributes=[]).node_attributes is None
    labelled = nx.Graph([(0, 1, {"label": 1, "weight": 2})])
    nx.set_node_attributes(labelled, 5, "label")
    bare = graphgram.as_graphs([labelled], node_labels=[], edge_labels=[], edge_weights=[])
    assert (bare.node_labels, bare.edge_labels, bare.edge_weights) == (None, None, None)


def test_bad_lists_of_keys_are_refused():
    graph = nx.Graph([(0, 1, {"a": 1, "b": 2})])
    with pytest.raises(graphgram.InputError, match="No edge has the key 'c'"):
        graphgram.as_graphs([graph], edge_labels=["a", "c"])
    with pytest.raises(graphgram.InputError, match="an edge has one weight"):
        graphgram.as_graphs([graph], edge_weights=["a", "b"])


ARCS = [(0, 1), (1, 0), (1, 2), (2, 1)]
MATRIX = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
NODES = {0: 8, 1: 6, 2: 6, 3: 11}
BONDS = dict(zip(ARCS, [2, 2, 1, 1], strict=True))
STRUCTURES = [
    set(ARCS),
    ARCS,
    [(*arc, 1.0) for arc in ARCS],
    dict.fromkeys(ARCS, 1),
    {0: [1], 1: [0, 2], 2: [1], 3: []},
    {0: {1: 1.0}, 1: {0: 1.0, 2: 1.0}, 2: {1: 1.0}, 3: {}},
    MATRIX,
    np.array(MATRIX),
    csr_matrix(MATRIX),
]
EXPECTED = make_graphs([(4, ARCS)], node_labels=[8, 6, 6, 11], edge_labels=[2, 2, 1, 1])


@pytest.mark.parametrize(
    "item",
    [
        *([structure, NODES, BONDS] for structure in STRUCTURES),
        (MATRIX, NODES, {(0, 1): 2, (2, 1): 1}),
        *(
            grakel.Graph(structure, NODES, BONDS, graph_format=form)
            for structure in (MATRIX, STRUCTURES[5])
            for form in ("auto", "all", "adjacency", "dictionary")
        ),
    ],
)
def test_every_form_of_grakels_input_gives_one_graph(item):
    graphs = graphgram.as_graphs([item])
    assert graphs.digests() == EXPECTED.digests()
    assert (graphs.edge_weights, graphs.edge_directions) == (None, None)


def test_grakels_vectors_are_attributes_and_its_names_are_no_labels():
    vectors = {"a": [0.5, 1], "b": np.array([2, 3])}
    graphs = graphgram.as_graphs([[{("a", "b"): 2.5}, vectors, {}]])
    assert (graphs.node_attributes.tolist(), graphs.node_labels) == ([[0.5, 1], [2, 3]], None)
    assert graphs.edge_weights.tolist() == [[2.5, 0]]
    named = [[{("north", "south"), ("east", "west")}]] * 3
    assert graphgram.as_graphs(named).node_labels is None


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ([set(ARCS), {0: 1, 1: 1}], "node 2 has no 'label'"),
        ([np.ones((2, 3)), {}], "its matrix is 2 x 3"),
        ([set(ARCS), ["C", "C", "O"]], "not as GraKeL takes it"),
    ],
)
def test_bad_grakel_input_is_refused(item, message):
    with pytest.raises(graphgram.InputError, match=f"Graph '#0'.*{message}"):
        graphgram.as_graphs([item])


@pytest.mark.parametrize("first", [(1.0, 2.0), (1, 2), (np.float32(1), np.float32(2))])
def test_grakels_tuples_are_attributes_if_any_of_them_holds_floats(first):
    items = [
        [{(0, 1), (1, 0)}, {0: first, 1: first}],
        [{(0, 1), (1, 0)}, {0: (0.0, 3.0), 1: first}],
    ]
    for given in (items, np.array(items, dtype=object)):
        graphs = graphgram.as_graphs(given)
        assert graphs.node_attributes.tolist() == [[1, 2], [1, 2], [0, 3], [1, 2]]
        assert graphs.node_labels is None


def test_a_data_loader_gives_the_graphs_of_its_batches():
    graphs = graphgram.as_graphs(DataLoader([pyg([n]) for n in range(7)], batch_size=3))
    assert graphs.classes.tolist() == list(range(7))


@pytest.mark.parametrize("column", [pd.Series([1, None, 3], dtype="Int64"), pa.array([1, None, 3])])
def test_what_a_column_lacks_is_missing(column):
    graphs = graphgram.as_graphs([nx.path_graph(2)] * 3, ids=column, classes=column)
    assert graphs.classes.tolist() == [1, None, 3]
    assert graphs.ids.tolist() == ["1", "#1", "3"]


@pytest.mark.parametrize("classes", [{0: "a"}, pd.DataFrame({"y": ["a"]})])
def test_a_mapping_or_a_table_is_not_read_as_its_keys(classes):
    with pytest.raises(graphgram.InputError, match="Give one list or column"):
        graphgram.as_graphs([nx.path_graph(2)], classes=classes)


def test_ids_are_kept_as_they_print_and_a_blank_title_is_none():
    molecules = [Chem.MolFromSmiles(text) for text in ("CC", "CO ethanol")]
    molecules[0].SetProp("_Name", "")
    assert graphgram.as_graphs(molecules, ids="_Name").ids.tolist() == ["#0", "ethanol"]
    ids = ["", np.datetime64("2020-01-01", "ns")]
    assert graphgram.as_graphs(molecules, ids=ids).ids.tolist() == list(map(str, ids))
