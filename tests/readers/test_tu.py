import itertools
import pickle
import tempfile
import tracemalloc
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphgram.errors import GraphgramWarning, InputError
from graphgram.packing import concatenate
from graphgram.readers import SourceSettings, numbers, open_sources, read_graphs
from graphgram.support.hashing import label_code

# A path of three nodes, then one edge.
TOY = {
    "A": "1, 2\n2, 1\n2, 3\n3, 2\n4, 5\n5, 4\n",
    "graph_indicator": "1\n1\n1\n2\n2\n",
    "graph_labels": "1\n-1\n",
    "node_labels": "6\n7\n8\n6\n9\n",
    "node_attributes": "  0.5,  1\n 1.5, -2\n2.5,3\n3.5,4e2\n4.5,5\n",
    "edge_labels": "1\n1\n2\n2\n3\n3\n",
}


def write(folder, encoding="utf-8", **changes):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (TOY | changes).items():
        if text is not None:
            (folder / f"TOY_{name}.txt").write_bytes(text.encode(encoding))
    return folder


def write_zip(path, prefix="TOY//"):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, text in TOY.items():
            archive.writestr(f"{prefix}TOY_{name}.txt", text)
            archive.writestr(f"__MACOSX/{prefix}._TOY_{name}.txt", b"\0\5\x16\7")
    return path


def batches(path, shard_size=1024):
    return list(
        open_sources(SourceSettings(paths=path, shard_size=shard_size, max_rejected=1)).batches()
    )


def lines(rows):
    return "".join(", ".join(map(str, np.atleast_1d(row))) + "\n" for row in rows)


def assert_is_toy(graphs):
    assert graphs.node_counts.tolist() == [3, 2]
    assert graphs.edges.tolist() == [[0, 1], [1, 2], [0, 1]]
    assert graphs.edge_labels.tolist() == [1, 2, 3]
    assert graphs.node_labels.tolist() == [6, 7, 8, 6, 9]
    assert graphs.node_attributes.tolist() == [[0.5, 1], [1.5, -2], [2.5, 3], [3.5, 400], [4.5, 5]]
    assert graphs.classes.tolist() == [1, -1]


@pytest.mark.parametrize("prefix", ["", "TOY//", "TOY/raw/"])
def test_a_zip_gives_the_graphs_and_ids_of_its_folder(tmp_path, prefix):
    zipped = read_graphs(write_zip(tmp_path / "any.zip", prefix))
    assert_is_toy(zipped)
    assert zipped.ids.tolist() == read_graphs(write(tmp_path / "TOY")).ids.tolist()
    assert [name.split(":")[1] for name in zipped.ids] == ["1", "2"]


def test_finds_the_raw_folder_of_pytorch_geometric(tmp_path):
    write(tmp_path / "TOY/raw")
    assert_is_toy(read_graphs(tmp_path / "TOY"))


@pytest.mark.parametrize(
    ("encoding", "change"),
    [
        ("utf-8-sig", str),
        ("utf-16", str),
        ("utf-8", str.rstrip),
        ("utf-8", lambda text: text.replace("\n", "\r\n")),
        ("utf-8", lambda text: text.replace("\n", "\n\n")),
        ("utf-8", lambda text: text.replace(",", "\t")),
    ],
)
def test_files_saved_another_way(tmp_path, encoding, change):
    assert_is_toy(
        read_graphs(write(tmp_path, encoding, **{name: change(TOY[name]) for name in TOY}))
    )


def test_whole_numbers_written_as_floats(tmp_path):
    floats = {"graph_labels": "1.0\n-1.000e+00\n", "node_labels": "6.0\n7.0\n8.0\n6.0\n9.0\n"}
    assert_is_toy(
        read_graphs(write(tmp_path, graph_indicator="1.0\n1.0\n1.0\n2.0\n2.0\n", **floats))
    )


def test_edges_in_one_direction_and_any_order(tmp_path):
    assert_is_toy(read_graphs(write(tmp_path, A="3,2\n4,5\n1,2\n", edge_labels="2\n3\n1\n")))


def test_counts_loops_and_repeats(tmp_path):
    [batch] = batches(write(tmp_path, A="1,1\n1,2\n1,2\n2,1\n", edge_labels=None))
    assert batch.graphs.edges.tolist() == [[0, 1]]
    assert batch.dropped[:2] == (1, 1)


def test_only_structure_is_needed_and_edges_may_be_none(tmp_path):
    graphs = read_graphs(
        write(tmp_path, **dict.fromkeys(TOY) | {"A": "", "graph_indicator": "1\n2\n2\n"})
    )
    assert graphs.node_counts.tolist() == [1, 2]
    assert graphs.contents == (False, 0, False)
    assert graphs.classes is None


@pytest.mark.parametrize(
    "labels",
    [[(0, 1), (1, 0), (0, 1), (2, 2), (1, 0)], [0.5, 1, 2, 0.5, 3], [2**62 + 1, 2**62, 1, 2, 3]],
)
def test_labels_get_the_shared_codes(tmp_path, labels):
    graphs = read_graphs(write(tmp_path, node_labels=lines(labels)))
    assert graphs.node_labels.tolist() == [label_code(label) for label in labels]


@pytest.mark.parametrize(
    ("text", "classes"), [("0.25\nnan\n", ["0.25", None]), ("0,1\n1,1\n", ["0, 1", "1, 1"])]
)
def test_classes_that_are_not_whole_numbers(tmp_path, text, classes):
    assert read_graphs(write(tmp_path, graph_labels=text)).classes.tolist() == classes


@pytest.mark.parametrize("value", ["nan", "NaN", "-inf", "1e999"])
def test_a_bad_attribute_rejects_only_its_graph(tmp_path, value):
    [batch] = batches(write(tmp_path, node_attributes=f"0\n\n{value}\n{value}\n3\n4\n"))
    [reject] = batch.rejects
    assert (Path(reject.file).name, reject.line) == ("TOY_node_attributes.txt", 3)
    assert (reject.id[-2:], reject.reason) == (":1", "a node attribute is NaN or infinite")
    assert batch.graphs.node_attributes.tolist() == [[3], [4]]
    assert batch.graphs.node_labels.tolist() == [6, 9]
    assert batch.graphs.edge_labels.tolist() == [3]
    assert batch.graphs.classes.tolist() == ["-1"]


@pytest.mark.parametrize("shard_size", [1, 2, 10])
def test_graphs_without_nodes_are_rejected_and_classes_stay_aligned(tmp_path, shard_size):
    write(tmp_path, graph_indicator="2\n2\n2\n5\n5\n", graph_labels="10\n20\n30\n40\n50\n")
    found = batches(tmp_path, shard_size)
    assert concatenate([batch.graphs for batch in found]).classes.tolist() == ["20", "50"]
    assert [reject.line for batch in found for reject in batch.rejects] == [1, 3, 4]


@pytest.mark.parametrize("shard_size", [1, 1024])
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("node_labels", "6\n7\n8\n6\n", "line 4: the file ends too soon"),
        ("node_labels", "6\n7\n8\n6\n9\n1\n", "line 6: the file is too long"),
        ("node_labels", "6\n7\nO\n6\n9\n", "line 3: expected numbers but found 'O'"),
        ("node_labels", "6\nnan\n8\n6\n9\n", "line 2: a label is NaN"),
        ("node_attributes", "1,2\n1,2\n1\n1,2\n1,2\n", "line 3: expected 2 values but found 1"),
        ("node_attributes", "1,2\n1,\n1,2\n1,2\n1,2\n", "line 2: expected numbers"),
        ("edge_labels", "1\n1\n", "line 2: the file ends too soon"),
        ("edge_labels", "1\n" * 7, "line 7: the file is too long"),
        ("edge_labels", ",\n", "line 1: the file ends too soon"),
        ("graph_labels", "1\n", "line 1: the file ends too soon"),
        ("graph_labels", "1\n2\n3\n", "line 3: the file is too long"),
        ("A", "1,2\n" * 5 + "3,4\n", "line 6: the edge 3, 4 joins nodes of two graphs"),
        ("A", "4,3\n" + "1,2\n" * 5, "line 1: the edge 4, 3 joins nodes of two graphs"),
        ("A", "1,2\n\n5,6\n", "line 3: the edge 5, 6 has a node out of range"),
        ("A", "0,1\n", "line 1: the edge 0, 1 has a node out of range"),
        ("A", "1,2\n1,2.5\n", "line 2: nodes and graphs need whole numbers"),
        ("A", "from,to\n1,2\n", "line 1: expected numbers"),
        ("A", None, "is missing"),
        ("graph_indicator", "0\n0\n0\n1\n1\n", "line 1: there is no graph 0"),
        ("graph_indicator", "1\n1\n2\n1\n2\n", "line 4: graph 1 comes after a later graph"),
        ("graph_indicator", "1\n1\n1\n2\n99999999999\n", "line 5: graph 99999999999 is out of all"),
        ("graph_indicator", "", "the file is empty"),
    ],
)
def test_damage_is_named_with_its_file_and_line(tmp_path, name, text, message, shard_size):
    with pytest.raises(InputError, match=f"TOY_{name}.txt.*{message}"):
        batches(write(tmp_path, **{name: text}), shard_size)


def test_lines_are_counted_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(numbers, "BLOCK_CHARACTERS", 3)
    assert_is_toy(read_graphs(write(tmp_path)))
    with pytest.raises(InputError, match="line 9: expected numbers"):
        read_graphs(write(tmp_path, node_labels="6\n7\n\n\n\n\n8\n6\nx\n"))


def test_a_folder_needs_exactly_one_dataset(tmp_path):
    with pytest.raises(InputError, match="no file of graphs in it"):
        read_graphs(tmp_path)
    write(tmp_path / "one")
    write(tmp_path / "two")
    with pytest.raises(InputError, match="holds 2 datasets"):
        read_graphs(tmp_path)


@pytest.mark.parametrize("format", ["auto", "tu"])
def test_one_file_of_a_dataset_brings_the_others(tmp_path, format):
    assert read_graphs(write(tmp_path) / "TOY_A.txt", format=format).classes.tolist() == [1, -1]


def test_a_cut_off_zip(tmp_path):
    path = write_zip(tmp_path / "TOY.zip")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"TOY\.zip: the archive is damaged or cut off"):
        read_graphs(path)


@given(st.data())
def test_a_changed_byte_in_a_zip_gives_a_result_or_a_clean_error(data):
    with tempfile.TemporaryDirectory() as folder:
        path = write_zip(Path(folder, "TOY.zip"))
        content = bytearray(path.read_bytes())
        content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
        path.write_bytes(content)
        try:
            graphs = read_graphs(path)
        except InputError:
            return
    assert graphs.edges.tolist() == [[0, 1], [1, 2], [0, 1]]


@given(st.lists(st.integers(1, 5), min_size=1, max_size=8), st.integers(1, 4), st.randoms())
def test_shuffled_edges_read_back_at_any_shard_size(sizes, shard_size, random):
    expected = [
        [pair for pair in itertools.combinations(range(size), 2) if random.random() < 0.6]
        for size in sizes
    ]
    firsts = np.cumsum([1, *sizes])
    edges = [
        firsts[g] + random.sample(pair, 2) for g, pairs in enumerate(expected) for pair in pairs
    ]
    random.shuffle(edges)
    files = {
        "A": lines(edges),
        "graph_indicator": lines(np.repeat(np.arange(len(sizes)) + 1, sizes)),
    }
    with tempfile.TemporaryDirectory() as folder:
        found = batches(write(Path(folder), **dict.fromkeys(TOY) | files), shard_size)
    graphs = concatenate([batch.graphs for batch in found])
    assert graphs.node_counts.tolist() == sizes
    assert [list(map(tuple, graph.edges.tolist())) for graph in graphs] == expected


def test_memory_grows_by_a_few_bytes_for_each_graph(tmp_path, monkeypatch):
    monkeypatch.setattr(numbers, "BLOCK_CHARACTERS", 1 << 14)

    def peak(count):
        order = np.random.default_rng(0).permutation(count).tolist()
        files = {
            "A": "".join(f"{2 * graph + 1},{2 * graph + 2}\n" for graph in order),
            "graph_indicator": "".join(f"{graph + 1}\n" * 2 for graph in range(count)),
        }
        folder = write(tmp_path / str(count), **dict.fromkeys(TOY) | files)
        sources = open_sources(SourceSettings(paths=folder))
        tracemalloc.start()
        try:
            assert sum(len(batch.graphs.edges) for batch in sources.batches()) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(50_000) - peak(5_000) < 32 * 45_000  # Only counts are kept for every graph.


def test_jobs_can_be_sent_to_other_processes(tmp_path):
    [source] = open_sources(SourceSettings(paths=write(tmp_path))).sources
    jobs = pickle.loads(pickle.dumps(list(source.split(1))))
    assert [job().graphs.node_labels.tolist() for job in reversed(jobs)] == [[6, 9], [6, 7, 8]]


@pytest.mark.parametrize(
    ("name", "class_sizes", "contents"),
    [
        ("MUTAG", [63, 125], (True, 0, True)),
        ("BZR", [319, 86], (True, 3, False)),
        ("COX2", [365, 102], (True, 3, False)),
        ("DHFR", [295, 461], (True, 3, False)),
        ("PTC_FM", [206, 143], (True, 0, True)),
        ("PROTEINS", [663, 450], (True, 1, False)),
        ("PROTEINS_full", [663, 450], (True, 29, False)),
        ("ENZYMES", [100] * 6, (True, 18, False)),
        ("IMDB-BINARY", [500, 500], (False, 0, False)),
        ("DD", [691, 487], (True, 0, False)),
        ("NCI1", [2053, 2057], (True, 0, False)),
        ("DBLP_v1", [9530, 9926], (True, 0, True)),
    ],
)
def test_public_datasets(data, name, class_sizes, contents):
    graphs = read_graphs(data / f"tu/{name}.zip")
    assert np.unique(graphs.classes, return_counts=True)[1].tolist() == class_sizes
    assert graphs.contents == contents


def test_mutag_matches_a_plain_reading_of_its_files(data, mutag):
    ends = np.loadtxt(data / "tu/MUTAG/MUTAG_A.txt", int, delimiter=",") - 1
    labels = np.loadtxt(data / "tu/MUTAG/MUTAG_edge_labels.txt", int)
    expected = sorted(row for row in np.column_stack([ends, labels]).tolist() if row[0] < row[1])
    assert np.column_stack([mutag.endpoints(), mutag.edge_labels]).tolist() == expected
    assert mutag.ids.tolist() == read_graphs(data / "tu/MUTAG").ids.tolist()


def test_cuneiform_has_two_columns_of_labels(data):
    with pytest.warns(GraphgramWarning, match="edge_attributes.txt: its 2 columns are not used"):
        graphs = read_graphs(data / "tu/Cuneiform.zip")
    assert (len(graphs), len(set(graphs.classes))) == (267, 30)
    assert graphs.node_labels[:2].tolist() == [label_code((0, 0)), label_code((1, 0))]


def test_fingerprint_has_graphs_without_nodes(data):
    with pytest.warns(GraphgramWarning, match="Left out 651 of 2,800 records"):
        graphs = read_graphs(data / "tu/Fingerprint.zip", edge_weights=[])
    with ZipFile(data / "tu/Fingerprint.zip") as archive:
        classes = archive.read("Fingerprint//Fingerprint_graph_labels.txt").split()
    assert len(graphs) == 2149
    assert graphs.classes.tolist() == [
        int(classes[int(name.split(":")[1]) - 1]) for name in graphs.ids
    ]
