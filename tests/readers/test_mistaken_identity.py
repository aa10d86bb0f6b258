"""Files that look like something that they are not."""

import networkx as nx
import pytest
from rdkit import Chem

from builders import random_graphs, write_tu
from graphgram import GraphgramWarning, read_graphs
from graphgram.support.hashing import label_code

NODE = "graph [ node [ id 0 ] ]"
EDGES = "graph,source,target\ng,a,b\nh,a,b\n"
CO = [label_code("C"), label_code("O")] * 2


@pytest.mark.parametrize(
    "listed", [None, "g1\ng2\ng10", "set\\g1.gml\nset\\g2.gml.gz\nset/g10.GML"]
)
def test_listed_classes_do_not_follow_the_order_of_the_arguments(save, listed):
    files = {f"set/g{n}.gml": NODE for n in (1, 10, 2)}
    folder = save(files | {"set.label": "a b c"} | ({"set.list": listed} if listed else {}))
    graphs = read_graphs([folder / name for name in files])
    assert dict(zip(graphs.ids, graphs.classes, strict=True)) == {"g1": "a", "g2": "b", "g10": "c"}


def test_graphs_with_the_names_of_paperwork_are_read(save):
    assert (
        len(
            read_graphs(save({"citation_1.gml": NODE, "release.gml": NODE, "README.txt": "SMILES"}))
        )
        == 2
    )


def test_only_a_store_is_taken_for_one(save):
    paths = ["deeds/a.gml", "deeds/lease/b.gml", "loans/c.gml", "out/d.gml"]
    folder = save(dict.fromkeys(paths, NODE) | {"out/lease": "", "out/manifest.json": "{}"})
    assert len(read_graphs(folder)) == 3
    (folder / "out/backups").mkdir()
    (folder / "out/manifest.json").rename(folder / "out/backups/manifest.json")
    assert len(read_graphs(folder)) == 3


@pytest.mark.parametrize("pattern", ["a_{}.csv", "a_{}.CSV", "A_{}.CSV"])
def test_a_table_of_nodes_is_found_in_any_case(save, pattern):
    case = str.upper if pattern.isupper() else str.lower
    folder = save(
        {
            pattern.format(case("edges")): "Source,Target\nx,y\n",
            pattern.format(case("nodes")): "Id\nx\ny\nalone\n",
        }
    )
    graphs = read_graphs(folder)
    assert (graphs.ids.tolist(), graphs.node_counts.tolist()) == ([pattern[0]], [3])


def test_files_beside_a_dataset_are_named(save, tmp_path):
    write_tu(tmp_path / "DS/raw", random_graphs(0))
    with pytest.warns(GraphgramWarning, match=r"Not read: [^,]*mine\.smi\."):
        assert len(read_graphs(save({"mine.smi": "C\n", "DS/processed.bin": ""}))) == 12


def test_two_folders_may_share_file_names(save):
    folder = save({"train/g.gml": NODE, "test/g.gml": NODE + " "})
    assert read_graphs(folder / "train", folder / "test").ids.tolist() == ["train/g", "test/g"]


def test_mol_files_go_by_their_names(save):
    block = "Untitled" + Chem.MolToMolBlock(Chem.MolFromSmiles("CO"))
    assert read_graphs(save({"a.mol": block, "b.mol": block})).ids.tolist() == ["a", "b"]


def test_a_table_of_smiles_with_a_source_and_a_target_is_no_table_of_edges(save):
    path = save({"m.csv": "mol_id,smiles,source,target\nm1,CCO,chembl,EGFR\n"})
    assert read_graphs(path, class_column="target").node_labels.tolist() == [6, 6, 8]


@pytest.mark.parametrize(
    "files",
    [
        {
            "nodes.csv": "graph,node,label\ng,a,C\ng,b,O\nh,a,C\nh,b,O\n",
            "graphs.csv": "graph,label\ng,0\nh,1\n",
        },
        {"node_labels.csv": "graph,node,element,class\ng,a,C,0\ng,b,O,0\nh,a,C,1\nh,b,O,1\n"},
        {
            "nodes1.csv": "graph,node,el,y\ng,a,C,0\ng,b,O,0\nh,a,C,1\n",
            "nodes2.csv": "Y,graph,node,EL\n1,h,b,O\n",
        },
    ],
)
def test_classes_and_node_labels_keep_apart(save, files):
    graphs = read_graphs(save(files | {"edges.csv": EDGES}))
    assert (graphs.node_labels.tolist(), graphs.classes.tolist(), graphs.node_attributes) == (
        CO,
        [0, 1],
        None,
    )


def test_row_numbers_are_no_edge_labels_and_reals_are_no_new_nodes(save):
    rows = "".join(f"{n},g,{n},{(n + 1) % 12}.0,{n + 50}\n" for n in range(12))
    with pytest.warns(GraphgramWarning, match="line 14: the graph has no nodes"):
        graphs = read_graphs(
            save({"edges.csv": f"__index_level_0__,graph,u,v,serial\n{rows}12,h,,,\n"})
        )
    assert (graphs.node_counts.tolist(), graphs.edge_labels) == ([12], None)


def test_gephis_names_and_drawing_are_no_features(tmp_path):
    graph = nx.path_graph(10)
    for node, data in graph.nodes(data=True):
        data |= {
            "label": f"atom {node}",
            "element": "C",
            "x": node / 3,
            "y": 0.5,
            "size": 10,
            "r": 0,
            "g": 0,
            "b": 9,
        }
    nx.write_graphml(graph, tmp_path / "g.graphml")
    graphs = read_graphs(tmp_path)
    assert (set(graphs.node_labels), graphs.node_attributes) == ({label_code("C")}, None)


def test_yeds_labels_and_a_default_class_are_read(save):
    nodes = "".join(
        f'<node id="{n}"><data key="d">'
        f"<y:Shape><y:NodeLabel>{e}<y:Model/></y:NodeLabel></y:Shape></data></node>"
        for n, e in enumerate("COCO")
    )
    key = '<key id="c" for="graph" attr.name="class"><default>3</default></key>'
    graphs = read_graphs(
        save({"g.graphml": f'<graphml xmlns:y="y">{key}<graph>{nodes}</graph></graphml>'})
    )
    assert (graphs.node_labels.tolist(), graphs.classes.tolist()) == (CO, [3])


def test_a_datasets_description_is_no_file_of_graphs(save):
    files = {
        "dataset_info.json": '{"features": {"edge_index": {}}}',
        "train.json": '{"edge_index": [[0], [1]]}',
    }
    with pytest.warns(GraphgramWarning, match="dataset_info"):
        assert len(read_graphs(save(files))) == 1
