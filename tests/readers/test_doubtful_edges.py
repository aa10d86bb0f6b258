"""Lists and columns of edges that could be read in more than one way."""

import networkx as nx
import numpy as np
import pytest

from graphgram import GraphgramWarning, InputError, as_graphs, read_graphs
from graphgram.readers import limits


def table(column, cells):
    rows = (f"g{n % 2},{n},{n + 2},{cell}\n" for n, cell in enumerate(cells))
    return {"edges.csv": f"graph,source,target,{column}\n" + "".join(rows)}


def gexf(edges, nodes="abc", kind="directed"):
    nodes = "".join(f'<node id="{node}"/>' for node in nodes)
    body = f'<graph defaultedgetype="{kind}"><nodes>{nodes}</nodes><edges>{edges}</edges></graph>'
    return {"g.gexf": f"<gexf>{body}</gexf>"}


def weights(graphs):
    return sorted(graphs.edge_weights.max(axis=1))


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("amount", ["$2.50", "$4.00"] * 4),
        ("amount", [f"${n}.50" for n in range(24)]),
        ("paid", ["2.50 EUR", "4 EUR"] * 4),
        ("order_amount", [5, 15, 25] * 4),
        ("order_total", range(0, 400, 17)),
        ("eur", range(0, 170, 17)),
        ("duration", [1, 1, 50, 50]),
        ("label", [0.1, 0.1, 0.3, 0.3]),
    ],
)
def test_what_may_be_amounts_is_named_if_it_is_no_weight(save, column, cells):
    with pytest.warns(GraphgramWarning, match=rf"column {column} .*source\.edge_weights"):
        read_graphs(save(table(column, cells)))


@pytest.mark.parametrize(
    ("column", "cells"),
    [("in_ring", [0, 0, 1, 1]), ("bond_order", [1, 1.5, 2, 1] * 2), ("flow_type", "aabb")],
)
def test_flags_and_categories_are_labels_with_no_warning(save, column, cells):
    assert read_graphs(save(table(column, cells))).edge_labels is not None


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"g.csv": "Source,Target,Weight\na,#b,2\n# A remark\n#b,c,3\n%d,c,4\n"}, [2, 3, 4]),
        ({"g.edgelist": "# A remark\na #b 2\n#b c 3\n"}, [2, 3]),
        ({"g.edgelist": "#remark\na b 2\n#b c 3\n"}, [2]),
        ({"g.edgelist": "New York,Boston,3\nSan Jose,New York,5\n"}, [3, 5]),
        ({"g.edgelist": "a b 1,5\nb c 2,5\n"}, [1.5, 2.5]),
        ({"g.edgelist": "gene1 gene2 score\na b 0.5\nb c 0.7\n"}, [0.5, 0.7]),
        ({"g.edgelist": "source target score\na b 0.5\nb c 0.7\n"}, [0.5, 0.7]),
        ({"g.edgelist": "the cat 2\nfrom to 4\nto the 1\n"}, [1, 2, 4]),
        ({"g.edgelist": "from to 4\nto the 1\n"}, [1, 4]),
        ({"g.edgelist": "a b\na b\nfrom to\n"}, [1, 2]),
        ({"g.edgelist": "u v {'weight': 2}\nv w {'weight': 3}\n"}, [2, 3]),
        ({"g.csv": "source,target,amount\na,b,0.5\nb,c,0.7\n"}, [0.5, 0.7]),
        ({"g.csv": "Source;Target;Weight\na;b;12,5\nb;c;1 250,75\n"}, [12.5, 1250.75]),
        ({"a.csv": "From,To,Weight\na,b,2\n", "b.csv": "from,to,weight\na,b,3\n"}, [2, 3]),
        ({"g.txt": "t # 0\nv 0 1\nv 1 2\ne 0 1 0.35\n"}, [0.35]),
    ],
)
def test_every_edge_is_read_with_its_weight(save, files, expected):
    graphs = read_graphs(save(files))
    assert weights(graphs) == expected
    assert graphs.edge_labels is None


@pytest.mark.parametrize(
    ("files", "message", "expected"),
    [
        ({"g.edgelist": "a b NA\nb c 4\n"}, "1 of the edges have no number", [1, 4]),
        (table("weight", [2, "1 250", 3]), "1 of the edges have no number", [1, 2, 3]),
        (table("r,p_value", ["0.5,0.01", "0.7,0.02"]), "column p_value is not used", [0.5, 0.7]),
    ],
)
def test_what_is_no_weight_draws_a_warning(save, files, message, expected):
    with pytest.warns(GraphgramWarning, match=message):
        graphs = read_graphs(save(files))
    assert (weights(graphs), graphs.edge_labels) == (expected, None)


def test_unix_times_are_weights_only_if_asked(save):
    path = save({"g.edges": "1 2 1600000000\n2 3 1600000500\n"})
    with pytest.warns(GraphgramWarning, match=r"column time .*source\.edge_weights"):
        assert read_graphs(path).edge_weights is None
    assert weights(read_graphs(path, edge_weights="time")) == [1600000000, 1600000500]


def test_one_table_with_an_unknown_column_asks_what_it_is(save):
    path = save({"g.csv": "patient,source,target\n1,a,b\n2,b,c\n"}) / "g.csv"
    with pytest.raises(InputError, match=r"source\.id_column.*source\.format to 'edgelist'"):
        read_graphs(path)


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": "From,To,Type\na,b,Directed\n", "b.csv": "from,to,type\na,b,Directed\n"},
        table("directed", ["true", "TRUE"]),
    ],
)
def test_declared_direction_is_kept(save, files):
    graphs = read_graphs(save(files))
    assert (graphs.edge_directions.sum(axis=1).tolist(), graphs.edge_labels) == ([1, 1], None)


def test_an_edge_with_no_direction_leaves_the_others_theirs(save):
    with pytest.warns(GraphgramWarning, match=r"1 of the edges .*column Type.*source\.directed"):
        graphs = read_graphs(save(table("Type", ["Directed", "Directed", "NA"])))
    assert sorted(graphs.edge_directions.sum(axis=1)) == [1, 1, 2]


@pytest.mark.parametrize("data", [{}, {"weight": None}])
def test_a_networkx_edge_with_no_weight_weighs_one(data):
    with pytest.warns(GraphgramWarning, match="1 of the edges have no 'weight'"):
        assert weights(as_graphs([nx.Graph([(0, 1, {"weight": 3}), (1, 2, data)])])) == [1, 3]


def test_networkx_amounts_are_named_if_they_are_no_weights():
    with pytest.warns(GraphgramWarning, match=r"data \(amount\)"):
        as_graphs([nx.Graph([(0, 1, {"kind": "x", "note": "y", "amount": 3})])], edge_labels="kind")
    with pytest.warns(GraphgramWarning, match="'label' are taken as categories"):
        as_graphs([nx.Graph([(0, 1, {"label": 0.3})])])


def test_gexf_edges_add_up_as_in_other_formats(save):
    arc = '<edge source="a" target="b" weight="2"/>'
    mixed = gexf(arc + '<edge source="b" target="a" type="mutual" weight="3"/>')
    assert read_graphs(save(mixed)).edge_weights.tolist() == [[5, 3]]
    both_ways = gexf(arc + '<edge source="b" target="a" weight="2"/>', kind="undirected")
    assert read_graphs(save(both_ways)).edge_weights.tolist() == [[2, 2]]


def test_gexf_with_a_repeated_node_or_a_changing_weight_is_rejected(save):
    with pytest.raises(InputError, match="the node 'a' is listed twice"):
        read_graphs(save(gexf("", nodes="aba")), strict=True)
    values = "".join(f'<attvalue for="weight" value="{n}" start="{n}"/>' for n in (5, 7))
    edge = f'<edge source="a" target="b"><attvalues>{values}</attvalues></edge>'
    with pytest.raises(InputError, match="'weight' changes over time"):
        read_graphs(save(gexf(edge)), strict=True)


def test_sizes_are_checked_before_the_graphs_are_made(tmp_path, monkeypatch):
    monkeypatch.setattr(nx, "from_sparse6_bytes", None)
    (tmp_path / "g.s6").write_text(":~WY__??\n" * 1500)
    with pytest.raises(InputError, match=r"g\.s6, line 51: the graphs claim 5,100,000 nodes"):
        read_graphs(tmp_path / "g.s6")
    monkeypatch.setattr(limits, "MOST_EDGES", 11)
    np.save(tmp_path / "g.npy", np.ones((4, 4), bool))
    with pytest.raises(InputError, match=r"g\.npy, line 1: a graph has 12 edges"):
        read_graphs(tmp_path / "g.npy")


def test_in_a_cubic_stack_the_graphs_come_first(tmp_path):
    stack = np.zeros((3, 3, 3))
    stack[:, 0, 1] = stack[:, 1, 0] = [2, 3, 4]
    np.save(tmp_path / "g.npy", stack)
    assert weights(read_graphs(tmp_path / "g.npy")) == [2, 3, 4]
