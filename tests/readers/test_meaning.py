"""What each format's quirks and faults come to, on the smallest files that have them."""

import json
from unittest.mock import ANY

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rdkit import Chem

from graphgram import GraphgramWarning, InputError, read_graphs
from graphgram.readers import SourceSettings, karateclub, open_sources
from graphgram.support.hashing import label_code

EDGES = "graph,source,target\ng,a,b\n"
OGB = {"num-node-list.csv": "2\n3\n", "num-edge-list.csv": "1\n1\n", "edge.csv": "0,1\n1,2\n"}


def read(path, **settings):
    sources = open_sources(SourceSettings(paths=path, max_rejected=1, **settings))
    (batch,) = sources.batches()
    return (
        batch.graphs,
        [(reject.line, reject.id, reject.reason) for reject in batch.rejects],
        sources.notes,
    )


def lines(*rows):
    return "".join(
        json.dumps({"edge_index": [[0], [1]], "num_nodes": 2} | row) + "\n" for row in rows
    )


def graphml(body, keys=""):
    return f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}\n{body}\n</graphml>'


def sdf(smiles, title="", **fields):
    block = Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(smiles)))
    return (
        title
        + block
        + "".join(f">  <{name}>\n{value}\n\n" for name, value in fields.items())
        + "$$$$\n"
    )


@pytest.mark.parametrize(
    ("nodes", "settings", "labels", "attributes"),
    [
        ("element,charge\ng,a,C,0\ng,b,NA,-1", {}, [(0, "C"), (-1, "NA")], None),
        ("element,x\ng,a,C,0.5\ng,b,O,2", {}, ["C", "O"], [[0.5], [2]]),
        ("label,charge\ng,a,3.0,0\ng,b,3,-1", {}, [3, 3], [[0], [-1]]),
        ("name,x\ng,a,first,0.5\ng,b,second,2", {}, None, [[0.5], [2]]),
        ("x,y\ng,a,1,2\ng,b,3,4", {"node_attributes": ["Y", "x"]}, None, [[2, 1], [4, 3]]),
        ("Unnamed: 0,ring\ng,a,0,True\ng,b,1,true", {}, [1, 1], None),
        ("x,y\ng,a,0.5,2\ng,b,3,4", {"node_labels": "x", "node_attributes": []}, [0.5, 3], None),
        ('x\ng,a,"1,234"\ng,b,"5,678"', {"decimal": "comma"}, None, [[1.234], [5.678]]),
        ('x\ng,a,"1,234"\ng,b,0.5', {}, None, [[1234], [0.5]]),
        ('x\ng,a,"1.234,5"\ng,b,"0,5"', {}, None, [[1234.5], [0.5]]),
    ],
)
def test_which_columns_are_labels_and_which_attributes(save, nodes, settings, labels, attributes):
    graphs = read_graphs(
        save({"nodes.csv": f"graph,node,{nodes}\n", "edges.csv": EDGES}), **settings
    )
    assert (graphs.node_labels is None, graphs.node_attributes is None) == (
        labels is None,
        attributes is None,
    )
    assert labels is None or graphs.node_labels.tolist() == [label_code(label) for label in labels]
    assert attributes is None or graphs.node_attributes.tolist() == attributes


def test_a_serial_number_is_no_label_and_that_is_said(save):
    rows = "".join(f"{n},g,{chr(97 + n)},{n + 100},C\n" for n in range(12))
    graphs, _, notes = read(
        save({"nodes.csv": f",graph,node,serial,element\n{rows}", "edges.csv": EDGES})
    )
    assert set(graphs.node_labels) == {label_code("C")}
    assert notes == ["node labels from column element", "not used: node column serial"]


@pytest.mark.parametrize(
    ("values", "used"), [([1, 1.5], True), ([0.3, 1], False), (["single", "double"], True)]
)
def test_edge_values_are_labels_unless_they_are_real(save, values, used):
    graphs, _, notes = read(
        save({"g.jsonl": lines(*({"edge_attr": [[value]]} for value in values))})
    )
    assert graphs.contents.edge_labels == used
    assert notes == ["edge labels from column 1" if used else "edge weights from column 1"]


def test_bad_json_records_are_rejected_with_their_lines(save):
    good = {"node_feat": [[1], [2]]}
    rows = [
        good | {"id": "a"},
        {"id": "b", "node_feat": [[1]]},
        {"id": "c", "num_nodes": 0, "edge_index": [[], []]},
    ]
    rows += [
        good | {"id": "a"},
        good | {"id": "d", "edge_index": [[0, 1], [1]]},
        good,
        good | {"id": 7.0, "y": [0, None]},
    ]
    graphs, rejects, _ = read(save({"g.jsonl": "\n" + lines(*rows) + '{"edge_index": [[0'}))
    assert (graphs.ids.tolist(), graphs.classes.tolist()) == (["a", ANY, "7"], [None, None, "0, "])
    assert [(line, name, reason[:19]) for line, name, reason in rejects[:-1]] == [
        (3, "b", "node_feat is 1 x 1,"),
        (4, "c", "the graph has no no"),
        (5, "a", "an earlier graph ha"),
        (6, "d", "edge_index is not t"),
    ]
    assert (rejects[-1][0], rejects[-1][2][:26]) == (9, "the line is not valid JSON")


def test_tables_alone_in_parts_or_without_headers(save, tmp_path):
    graphs, _, notes = read(save({"only/e.csv": "Graph;From;To\ng;a;b\nh;a;b\ng;b;c\n"}) / "only")
    assert (graphs.node_counts.tolist(), notes[0][:17]) == ([3, 2], "no table of nodes")
    parts = {
        "p/nodes-1.csv": "graph,node,label\ng,a,1\n",
        "p/nodes-2.csv": "label,node,graph\n2,b,g\n",
        "p/edges.csv": EDGES,
    }
    assert read_graphs(save(parts) / "p").node_labels.tolist() == [1, 2]
    save({"h/nodes.csv": "g,a,5\ng,b,6\n", "h/edges.csv": "g,a,b\n"})
    with pytest.raises(InputError, match=r"edges\.csv: no header names.*source\.source_column"):
        read_graphs(tmp_path / "h")
    assert read_graphs(
        tmp_path / "h", id_column=1, node_column=2, source_column=2, target_column=3
    ).node_labels.tolist() == [5, 6]


def test_tables_with_columns_of_their_own_names(save):
    path = save(
        {
            "a.csv": "mol,atom,y\nm,1,on\nm,2,on\nn,1,on\nn,2,off\n",
            "b.csv": "mol,one,two\nm,1.0,2.0\n",
        }
    )
    named = {
        "id_column": "mol",
        "node_column": "atom",
        "source_column": "one",
        "target_column": "two",
    }
    graphs, rejects, _ = read([path / "a.csv", path / "b.csv"], class_column="y", **named)
    assert (graphs.classes.tolist(), graphs.edges.tolist(), graphs.node_labels) == (
        ["on"],
        [[0, 1]],
        None,
    )
    assert rejects == [(4, "n", "its rows give it several classes: off, on")]


def test_graphml_defaults_several_graphs_and_flaws(save):
    key = '<key id="k" for="node" attr.name="label"><default>C</default></key>'
    body = (
        '<graph id="one"><edge source="a" target="b"/><node id="a"/>'
        '<node id="b"><data key="k">O</data></node></graph>\n'
        '<graph id="twice"><node id="a"/><node id="a"/></graph>\n<graph/>\n'
        '<graph><node id="a"/><hyperedge/></graph>'
    )
    graphs, rejects, _ = read(save({"set.xml": graphml(body, key)}))
    assert (graphs.ids.tolist(), graphs.node_labels.tolist()) == (
        ["set:one"],
        [label_code("C"), label_code("O")],
    )
    assert [reject[:2] for reject in rejects] == [(3, "set:twice"), (4, "set:3"), (5, "set:4")]


def test_files_in_subfolders_keep_apart_and_sort_by_number(save):
    text = "graph [ node [ id 0 ] ]"
    found = read_graphs(save({"b/g1.gml": text, "a/g10.gml": text, "a/g2.gml": text}))
    assert found.ids.tolist() == ["a/g2", "a/g10", "b/g1"]


@pytest.mark.parametrize(
    ("labels", "expected"), [("xyz", None), ("CCO", [label_code(e) for e in "CCO"])]
)
def test_a_gml_label_that_names_its_node_is_no_label(save, labels, expected):
    nodes = "".join(
        f'node [ id {n} label "{label}" graphics [ x 1.5 ] ]\n' for n, label in enumerate(labels)
    )
    edges = "edge [ source 0 target 1 ] edge [ source 0 target 1 ]"
    graphs = read_graphs(
        save({"g.gml": f'# a comment\nCreator "igraph"\ngraph\n[\n{nodes}{edges}]'})
    )
    assert (graphs.node_labels is not None and graphs.node_labels.tolist()) == (expected or False)
    assert graphs.edges.tolist() == [[0, 1]]


def test_karateclub_is_read_across_blocks(save, monkeypatch):
    monkeypatch.setattr(karateclub, "_BLOCK_CHARACTERS", 7)
    graphs, rejects, _ = read(
        save({"g.json": json.dumps({'a"}': [[1, 5]], "b": [], "c": [[0, 1], [1, 2]]}, indent=1)})
    )
    assert (graphs.ids.tolist(), graphs.node_counts.tolist()) == (['a"}', "c"], [2, 3])
    assert rejects == [(8, "b", "the graph has no nodes")]


def test_a_blank_ogb_class_is_missing_and_moves_no_other(save):
    assert read_graphs(save(OGB | {"graph-label.csv": "\n1\n"})).classes.tolist() == [None, "1"]
    assert read_graphs(save(OGB | {"graph-label.csv": '1\n""\n'})).classes.tolist() == ["1", None]


def test_sdf_and_parquet_give_the_graphs_of_the_smiles(save, tmp_path):
    smiles = {"007": "CC(=O)[O-].[Na+]", "é": "c1ccccc1O"}
    pq.write_table(
        pa.table({"n": list(smiles), "structure": list(smiles.values()), "y": [1.0, None]}),
        tmp_path / "m.pq",
    )
    save({"m.smi": "".join(f"{s} {name}\n" for name, s in smiles.items())})
    save({"m.sdf": sdf(smiles["007"], "007", Y=1) + "\n" + sdf(smiles["é"], "é")})
    expected = read_graphs(tmp_path / "m.smi")
    for found in (
        read_graphs(tmp_path / "m.sdf", class_column="y"),
        read_graphs(tmp_path / "m.pq", id_column="n", class_column=3),
    ):
        assert found.digests().tolist() == expected.digests().tolist()
        assert (found.ids.tolist(), found.classes.tolist()) == (["007", "é"], ["1", None])


def test_sdf_ids_and_bad_records(save):
    pentavalent = sdf("CC(C)(C)C", "same", key="b").replace("  2  3  1", "  2  3  2")
    path = save({"m.sdf": sdf("C", "same", key="a") + pentavalent + sdf("N", "same")})
    graphs, rejects, notes = read(path)
    assert ([name[-2:] for name in graphs.ids], "titles" in notes[-1]) == ([":1", ":3"], True)
    graphs, rejects, _ = read(path, id_column="key")
    assert graphs.ids.tolist() == ["a"]
    assert [(name, "valence" in reason) for _, name, reason in rejects] == [
        ("b", True),
        ("", False),
    ]
    assert rejects[0][0] == sdf("C", key="a").count("\n") + 1


def test_a_folder_of_several_formats_names_what_it_left_unread(save):
    path = save(
        {
            "a.smi": "C a\n",
            "b.sdf": sdf("N", "b"),
            "c.csv": "mol\nCCO\nCC\n",
            "notes.csv": "day,rain\nMonday,3\n",
        }
    )
    with pytest.warns(GraphgramWarning, match=r"Not read.*notes\.csv"):
        assert read_graphs(path).node_counts.tolist() == [1, 1, 3, 2]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"g.jsonl": lines({}, {"edge_index": [[0], [2]]})},
            "g.jsonl, line 2: the edge 0, 2 has a node out of range",
        ),
        ({"g.jsonl": '{"arcs": []}\n'}, "none of its records has an 'edge_index'"),
        ({"g.txt": "1\n2 0\n0 1 1\n0 1 2\n"}, "g.txt, line 4: node 2 is out of range"),
        ({"g.txt": "2\n1 0\n0 0\n"}, "g.txt, line 3: the file ends after 1 of 2 graphs"),
        ({"g.txt": "1\n1 0\n0 0\n1 0\n0 0\n"}, "g.txt, line 4: the file goes on"),
        (
            {"g.txt": "1\n2 0\n0 2 1\n0 0\n"},
            "g.txt, line 3: the node has fewer than the 2 neighbours",
        ),
        (OGB | {"edge.csv": "0,1\n"}, "edge.csv, line 1: the file ends too soon"),
        (
            OGB | {"edge.csv": "0,2\n1,2\n"},
            "edge.csv, line 1: the edge 0, 2 has a node out of range",
        ),
        (OGB | {"node-feat.csv": "1\n" * 6}, "node-feat.csv, line 6: the file is too long"),
        (OGB | {"graph-label.csv": "1\n"}, "graph-label.csv, line 2: the file ends too soon"),
        (
            {"nodes.csv": "graph,node\ng,a\nh,b\n", "edges.csv": EDGES},
            "edges.csv, line 2: .*cannot join two graphs",
        ),
        (
            {"nodes.csv": "graph,node\nh,a\n", "edges.csv": EDGES},
            "edges.csv, line 2: .*nodes.csv has no graph 'g'",
        ),
        (
            {"nodes.csv": "graph,node\ng,a,1\n", "edges.csv": EDGES},
            "nodes.csv, line 2: the row has 3 cells",
        ),
        (
            {"nodes.csv": 'graph,node,x\ng,a,"1,234"\ng,b,2\n', "edges.csv": EDGES},
            "1,234 may mark.*source.decimal",
        ),
        ({"nodes.csv": "graph,node\ng,a\n"}, "nodes.csv: no table of edges goes with it"),
        (
            {"g.graphml": graphml('<graph>\n<edge source="a" target="b"/></graph>')},
            "g.graphml, line 3: .*node 'a'",
        ),
        ({"g.graphml": graphml("<graph>")}, "g.graphml, line 3: the XML is damaged or cut off"),
        ({"g.gml": "graph [\nnode [ id 0 ]\n"}, "g.gml, line 3: .*cut off"),
        (
            {"d/g.gml": "graph [ node [ id 0 ] ]", "d.label": "0 1"},
            "d.label: it has 2 classes, but .* has 1 files",
        ),
        ({"g.json": '{"a": [[0, 1]],\n"b": [[0,'}, "g.json, line 2: the JSON is cut off"),
        (
            {"g.json": '{"a": [[0, 1]]}', "target.csv": "id,target\nb,1\n"},
            "target.csv: no row is for the graph 'a'",
        ),
        (
            {"g.json": '{"a": [[0, 1]]}', "target.csv": "a,0\nb,1\n"},
            "target.csv, line 2: .* has no graph 'b'",
        ),
        ({"m.sdf": sdf("C") + sdf("CC")[:150]}, r"m.sdf, line \d+: .*cut off"),
        (
            {"m.sdf": sdf("C").replace("$$$$\n", "") + sdf("N")},
            "m.sdf, line 1: two molecules have no line",
        ),
        ({"edges.txt": "0 1 5\n1 2 7\n"}, "edges.txt: no header names"),
        (
            {
                "nodes1.csv": "graph,node,x\ng,a,1\n",
                "nodes2.csv": "graph,node\ng,b\n",
                "edges.csv": EDGES,
            },
            "same columns",
        ),
        (
            {"d/g.gml": "graph [ node [ id 0 ] ]", "d.label": "0", "d.list": "h.gml"},
            "does not list g.gml",
        ),
        (
            {"m.csv": 'smiles,name\nCCO,"a\nCCN,b\nCCC,c"\n'},
            "m.csv, line 2: a quoted cell is not closed",
        ),
        ({"m.xlsx": "PK"}, "m.xlsx: the archive is damaged"),
        ({"m.xls": "x"}, "m.xls: this is a spreadsheet. Save it as .xlsx or CSV"),
        ({"g.edgelist": "a b\nb c\nc\n"}, "g.edgelist, line 3: expected the two ends"),
        ({"g.edgelist": "a b {'w': f()}\n"}, "g.edgelist, line 1: the edge's data is no dict"),
        ({"g.txt": "t # 0\nv 0 C\ne 0 1 1\n"}, "g.txt, line 3: expected a node, or an edge"),
        ({"g.json": '{"nodes": [],\n"links": [}'}, "g.json, line 2: the JSON is damaged"),
        (
            {
                "g.gexf": "<gexf><graph>\n"
                '<edges><edge source="a" target="a"/></edges></graph></gexf>'
            },
            "g.gexf, line 2: the edge has the node 'a'",
        ),
        ({"g.gxl": '<gxl><graph>\n<edge from="a"/></graph></gxl>'}, "g.gxl, line 2: .* has no to"),
        ({"data.pt": ""}, "data.pt: this is a pickle"),
        ({"g.parquet": "PAR1 and no more"}, "g.parquet: the Parquet file is damaged or cut off"),
    ],
)
def test_structural_damage_names_the_file_and_the_line(save, files, message):
    with pytest.raises(InputError, match=message):
        read_graphs(save(files))
