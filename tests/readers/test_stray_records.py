"""Files as people have them: repeated ids, odd rows and columns, and records in any order."""

import json
import tempfile
import warnings
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem

from graphgram import GraphgramWarning, InputError, WeisfeilerLehmanKernel, read_graphs
from graphgram.identities import identities
from graphgram.readers import summaries


def mol(smiles, title=""):
    return title + Chem.MolToMolBlock(Chem.MolFromSmiles(smiles))


def sdf(*records):
    return "".join(f"{mol(smiles, title)}$$$$\n" for smiles, title in records)


def mol2(name, element):
    return (
        f"@<TRIPOS>MOLECULE\n{name}\n 2 1 0 0 0\nSMALL\nNO_CHARGES\n\n@<TRIPOS>ATOM\n"
        f"1 X1 0 0 0 {element} 1 UNL 0\n2 X2 1.5 0 0 {element} 1 UNL 0\n@<TRIPOS>BOND\n1 1 2 1\n"
    )


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("files", "ids"),
    [
        ({"m.sdf": sdf(("C", "a"), ("C", "a"), ("N", "b"), ("O", "a"))}, ["a", "a#2", "b", "a#3"]),
        ({"m.smi": "C a\nN a#2\nO a\nS a#2\n"}, ["a", "a#2", "a#3", "a#2#2"]),
        ({"1.smi": "C a\n", "2.smi": "N a\n"}, ["a", "a#2"]),
        ({"m.mol2": "# by hand\n" + mol2("a", "Cl") * 2 + mol2("*****", "Br")}, ["a", "a#2", "m"]),
        ({"g.jsonl": lines({"id": "a", "edge_index": [[0], [n]]} for n in (1, 2))}, ["a", "a#2"]),
        ({"p/lig.mol": mol("C"), "q/lig.mol": mol("N")}, ["p/lig", "q/lig"]),
    ],
)
@pytest.mark.parametrize("shard_size", [1, 100])
def test_graphs_that_share_their_formats_own_name_are_all_kept(save, files, ids, shard_size):
    assert read_graphs(save(files), shard_size=shard_size).ids.tolist() == ids


def test_a_copy_or_a_given_id_is_rejected_unless_numbering_is_asked_for(save):
    path = save({"m.csv": "id,smiles\na,CO\na,CN\nb,C\na,OC\n", "m.smi": "CO a\nCN a\nC b\nOC a\n"})
    with pytest.warns(GraphgramWarning, match="line 4: an earlier graph has the same id"):
        assert read_graphs(path / "m.smi").ids.tolist() == ["a", "a#2", "b"]
    with pytest.warns(GraphgramWarning, match="Left out 2 of 4"):
        assert read_graphs(path / "m.csv", id_column="id").ids.tolist() == ["a", "b"]
    numbered = read_graphs(path / "m.csv", id_column="id", repeated_ids="number")
    assert numbered.ids.tolist() == ["a", "a#2", "b", "a#3"]


def graphml(nodes, edges="", own=""):
    listed = "".join(
        f'<node id="{n}">'
        + "".join(f'<data key="{k}">{v}</data>' for k, v in data.items())
        + "</node>"
        for n, data in enumerate(nodes)
    )
    return f"<graphml><graph>{own}{listed}{edges}</graph></graphml>"


def test_what_first_appears_late_is_not_lost(save):
    edge = '<edge source="0" target="1"><data key="label">double</data></edge>'
    late = graphml([{"label": "C"}] * 2, edge, '<data key="class">7</data>')
    path = save({f"d/{n}.graphml": graphml([{}]) for n in range(250)} | {"d/z.graphml": late})
    graphs = read_graphs(path / "d", shard_size=64)
    assert (graphs.contents, graphs.classes[-1]) == ((True, 0, True), "7")

    rows = [{"edge_index": [[], []], "node_feat": [1]}] * 250
    rows.append({"id": "z", "edge_index": [[0], [1]], "node_feat": [1, 2.5], "edge_attr": [3]})
    graphs = read_graphs(save({"g.jsonl": lines(rows)}) / "g.jsonl")
    assert (len(graphs), graphs.contents, graphs.ids[-1]) == (251, (False, 1, True), "z")

    titled = [("C", "")] * 250 + [("N", "y"), ("O", "z")]
    assert read_graphs(save({"m.sdf": sdf(*titled)}) / "m.sdf").ids[-2:].tolist() == ["y", "z"]


CELLS = st.sampled_from([None, 0, 1, 7, 0.25, "C", "N", "x1", "1, 2"])
DATA = st.dictionaries(st.sampled_from(["label", "kind", "x", "weight"]), CELLS, max_size=3)
GRAPHS = st.lists(
    st.tuples(st.lists(DATA, min_size=2, max_size=4), st.lists(DATA, max_size=2), CELLS),
    min_size=2,
    max_size=8,
)


def as_json(graphs):
    yield (
        "g.json",
        lines(
            {
                "graph": {"name": name, "class": own_class},
                "nodes": nodes,
                "links": [{"source": 0, "target": 1} | data for data in edges],
            }
            for name, (nodes, edges, own_class) in graphs
        ),
    )


def as_rows(graphs):
    yield (
        "g.jsonl",
        lines(
            {
                "name": name,
                "y": own_class,
                "num_nodes": len(nodes),
                "node_feat": [data["x"] for data in nodes if "x" in data] or None,
                "edge_index": [[0] * len(edges), [1] * len(edges)],
                "edge_attr": [data.get("weight") for data in edges],
            }
            for name, (nodes, edges, own_class) in graphs
        ),
    )


def as_tables(graphs):
    def cells(data):
        return "\t".join(str(data.get(key) or "") for key in ("label", "kind", "x", "weight"))

    header = "\tlabel\tkind\tx\tweight\n"
    nodes = [
        f"{name}\t{n}\t{cells(d)}\n" for name, (some, *_) in graphs for n, d in enumerate(some)
    ]
    edges = [f"{name}\t0\t1\t{cells(d)}\n" for name, (_, some, _) in graphs for d in some]
    yield "nodes.tsv", "".join([f"name\tnode{header}", *nodes])
    yield "edges.tsv", "".join([f"name\tsource\ttarget{header}", *reversed(edges)])


@pytest.mark.parametrize("write", [as_json, as_rows, as_tables])
@settings(max_examples=40)
@given(graphs=GRAPHS, random=st.randoms(use_true_random=False), size=st.sampled_from([1, 3, 100]))
def test_the_result_does_not_depend_on_the_order_of_the_records(write, graphs, random, size):
    def outcome(named, shard_size):
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            for name, text in write(named):
                Path(folder, name).write_text(text)
            try:
                found = read_graphs(folder, id_column="name", shard_size=shard_size, max_rejected=1)
            except InputError as error:
                return type(error)
        classes = [None] * len(found) if found.classes is None else found.classes
        return found.contents, sorted(zip(found.ids, identities(found), classes, strict=True))

    named = [(f"g{n}", graph) for n, graph in enumerate(graphs)]
    assert outcome(random.sample(named, len(named)), size) == outcome(named, 1024)


def test_a_large_count_of_values_is_estimated_well_and_adds_up():
    total = summaries.ColumnSummary.of([range(3000)])
    total.add(summaries.ColumnSummary.of([range(2000, 5000)]))
    assert total.distinct == pytest.approx(5000, rel=0.15)


def test_a_key_that_only_some_nodes_have_rejects_nothing(save):
    files = {
        f"{n}.graphml": graphml([{"x": 0.5, "y": 1.5}, {"x": n + 0.5}, {"x": 0.1, "hub": 1}])
        for n in range(3)
    }
    with pytest.warns(GraphgramWarning, match="columns hub, y are not used. Only some nodes have"):
        graphs = read_graphs(save(files))
    assert (len(graphs), graphs.contents) == (3, (False, 1, False))
    with pytest.raises(InputError, match=r"0\.graphml, line 1: .*column y.*node_attributes"):
        read_graphs(save(files), node_attributes=["x", "y"], node_labels=[])


@pytest.mark.parametrize(
    "identifier",
    [lambda g, n: {"SUID": 9 * n}, lambda g, n: {"row": n}, lambda g, n: {"tag": f"k{g}x{n}"}],
)
def test_identifiers_are_no_labels_however_small_the_graphs(save, identifier):
    files = {
        f"{g}.graphml": graphml([identifier(g, n) | {"kind": "A"} for n in range(3)])
        for g in (0, 1)
    }
    graphs = read_graphs(save(files))
    assert len(set(graphs.node_labels)) == 1
    assert WeisfeilerLehmanKernel().fit_transform(graphs)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("cell", ["{}, {}", "[{}, {}]", "{} {}", "[{} {} ]", "{};{}", "({},{})"])
def test_a_vector_in_a_cell_is_attributes(save, cell):
    nodes = f'graph,node,feat\ng,a,"{cell.format(1, 0)}"\ng,b,"{cell.format(2, -3)}"\n'
    graphs = read_graphs(save({"nodes.csv": nodes, "edges.csv": "graph,source,target\ng,a,b\n"}))
    assert (graphs.node_labels, graphs.node_attributes.tolist()) == (None, [[1, 0], [2, -3]])


@pytest.mark.parametrize(
    ("name", "text", "sizes"),
    [
        ("edges.csv", "graph,source,target\ng,a,b\n\ufeffgraph,source,target\nh,a,b\n", [2, 2]),
        ("g.csv", "Source,Target\na,b\nSource,Target\nb,c\n", [3]),
        ("m.csv", "id,smiles\na,C\nid,smiles\nb,CC\n", [1, 2]),
        ("m.tsv", 'name\tsmiles\n"a\tC\nb\tCC\nc"\tCCC\n', [1, 2, 3]),
        ("m.tsv", 'smiles\tname\nC\t"5 nail\nCC\t2",3"-diol\n', [1, 2]),
        ("m.csv", 'id,smiles,name\n1,C,"odd\n2,CC,even\n', [1, 2]),
        ("m.csv", 'id,smiles,name\n1,C,"two\nlines"\n2,CC,even\n', [1, 2]),
        ("edges.tsv", 'graph\tsource\ttarget\ng\t"a\tb\ng\tb\tc\t\tmore\n', [3]),
        ("m.tsv", "id\tsmiles\tchains\n1\tC\tMK\tGA\n2\tCC\tMK\n", [1, 2]),
        ("m.csv", "id,smiles,name\n1,C,1,2-diol\n2,CC,x\n", [1, 2]),
    ],
)
def test_stray_rows_quotes_and_cells(save, name, text, sizes):
    assert read_graphs(save({name: text}), strict=True).node_counts.tolist() == sizes


@pytest.mark.parametrize(
    ("name", "text"),
    [("edges.csv", "graph,source,target\ng,a,b\ng,a,\n"), ("g.csv", "Source,Target\na,b\na,\n")],
)
def test_a_blank_end_is_named(save, name, text):
    with pytest.raises(InputError, match=f"{name}, line 3: the row has an empty cell"):
        read_graphs(save({name: text}), strict=True)


def test_the_nodes_in_a_group_belong_to_the_graph(save):
    members = '<node id="a"/><node id="b"/><edge source="a" target="b"/>'
    group = f'<node id="g"><graph>{members}</graph></node>'
    graphs = read_graphs(
        save({"g.graphml": graphml([{}], f'{group}<edge source="0" target="a"/>')})
    )
    assert (graphs.node_counts.tolist(), graphs.edges.tolist()) == ([4], [[0, 2], [2, 3]])


def test_graph2vec_json(save):
    graph = {"edges": [[0, 1], [1, 2]], "features": {"2": "4", "0": "4", "1": "5"}}
    graphs = read_graphs(save({"0.json": json.dumps(graph)}))
    assert (graphs.node_labels.tolist(), graphs.edges.tolist()) == ([4, 4, 5], [[0, 2], [1, 2]])


MOLECULES = ["CCO", "C[C@H](N)C(=O)O", "c1ccccc1"]
INCHIS = [Chem.MolToInchi(Chem.MolFromSmiles(text)) for text in MOLECULES]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", "id,InChI\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate(INCHIS))),
        ("m.txt", "\n".join(INCHIS)),
        ("m.csv", "".join(f'"{i}",{s}\n' for i, s in zip(INCHIS[::-1], MOLECULES, strict=True))),
        ("m.jsonl", lines({"Canonical SMILES": text, "y": 1} for text in MOLECULES)),
        ("m.jsonl", lines({"inchi": text} for text in INCHIS)),
    ],
)
def test_molecules_as_inchi_or_in_json_lines(save, name, text):
    assert read_graphs(save({name: text})).smiles.tolist() == MOLECULES


def test_a_workbook_with_a_title_and_another_sheet(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Hits"], [], ["No", "SMILES", "Active"], [7, "CCO", 0], [8, "C(", 1], [9.0, "N", 1]]
    for row in rows:
        book.active.append(row)
    book.create_sheet("Notes").append(["Screened in May"])
    book.save(tmp_path / "hits.xlsx")
    with pytest.warns(GraphgramWarning) as caught:
        graphs = read_graphs(tmp_path / "hits.xlsx", id_column="no", class_column="active")
    assert (graphs.ids.tolist(), graphs.classes.tolist()) == (["7", "9"], [0, 1])
    assert "hits.xlsx/Notes.csv" in str(caught[0].message)
    assert "hits.xlsx/Sheet.csv, line 5" in str(caught[1].message)
