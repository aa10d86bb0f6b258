import gzip
import tracemalloc
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import writers
from builders import make_graphs
from graphgram import GraphgramWarning, InputError, read_graphs
from graphgram.readers import limits

LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
ABSURD = 10**12


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "g.jsonl",
            f'{{"edge_index": [[], []], "num_nodes": {ABSURD}}}',
            "line 1: .*over the limit of 1,000,000",
        ),
        (
            "g.jsonl",
            f'{{"edge_index": [[0], [{ABSURD}]]}}',
            "line 1: .*over the limit of 1,000,000",
        ),
        (
            "g.jsonl",
            '{"edge_index": ' + "[" * 100_000,
            "line 1: the JSON nests deeper than the limit of 64",
        ),
        ("g.json", f'{{"a": [[0, {ABSURD}]]}}', "line 1: .*outside 0 to 1,000,000"),
        ("g.txt", f"1\n{ABSURD} 0\n0 0\n", "line 2: .*over the limit of 1,000,000"),
        ("g.txt", f"{ABSURD}\n1 0\n0 0\n", "ends after 1 of"),
        (
            "g.graphml",
            f'<!DOCTYPE g [<!ENTITY e0 "ha">{LAUGHS}]><graphml>&e9;</graphml>',
            "declares an XML entity",
        ),
        ("g.graphml", "<graphml>" + "<a>" * 100_000, "nests deeper than the limit of 64"),
        ("g.gml", "graph [ " * 100_000, "nests deeper than the limit of 64"),
        ("g.smi", "C\n" + "C" * 30_000_000, "line 2: this line is longer than the limit"),
        (
            "edges.csv",
            "graph,source,target\n" + "g" * 30_000_000,
            "line 2: this line is longer than the limit",
        ),
    ],
    ids=lambda value: value[:24],
)
def test_a_refusal_takes_little_memory(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_graphs(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("limit", ["MOST_NODES", "MOST_EDGES"])
@pytest.mark.parametrize("write", writers.WRITERS, ids=lambda write: write.__name__)
def test_every_format_holds_a_graph_to_the_limits(tmp_path, monkeypatch, write, limit):
    specs = [(2, [(0, 1)]), (9, [(n, n + 1) for n in range(8)])]
    path = write(
        tmp_path, make_graphs(specs, node_labels=[0] * 11, edge_labels=[0] * 9, classes=["0", "1"])
    )
    monkeypatch.setattr(limits, limit, 7)
    with pytest.raises(InputError, match=r"line \d+: .*(limit of 7|0 to 7)"):
        read_graphs(path)


@pytest.mark.parametrize(
    "write", [writers.jsonl, writers.graphml, writers.karateclub], ids=lambda w: w.__name__
)
def test_a_record_is_held_to_its_length(tmp_path, monkeypatch, write):
    path = write(
        tmp_path,
        make_graphs([(400, [(0, 1)])], node_labels=[0] * 400, edge_labels=[0], classes=["0"]),
    )
    monkeypatch.setattr(limits, "LONGEST_RECORD", 1000)
    monkeypatch.setattr("graphgram.readers.karateclub._BLOCK_CHARACTERS", 100)
    with pytest.raises(InputError, match="longer than the limit of 1,000"):
        read_graphs(path)


def test_an_endless_line_of_numbers(tmp_path):
    (tmp_path / "T_graph_indicator.txt").write_text("1\n" + "1" * 5_000_000)
    (tmp_path / "T_A.txt").touch()
    with pytest.raises(InputError, match=r"T_graph_indicator\.txt, line 2: this line is longer"):
        read_graphs(tmp_path)


def test_an_endless_smiles_is_rejected_unparsed(tmp_path):
    (tmp_path / "m.smi").write_text("C\nN\n" + "C" * 100_000)
    with pytest.warns(GraphgramWarning, match="line 3: the SMILES is longer than the limit"):
        assert len(read_graphs(tmp_path / "m.smi")) == 2


@pytest.mark.parametrize("packing", ["gzip", "zip", "gzip in zip"])
def test_an_archive_that_expands_too_far(tmp_path, monkeypatch, packing):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 1 << 20)
    content, path = b"C\n" * (1 << 21), tmp_path / ("m.smi.gz" if packing == "gzip" else "m.zip")
    content = gzip.compress(content) if "gzip" in packing else content
    if packing == "gzip":
        path.write_bytes(content)
    else:
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            archive.writestr("m.smi", content)
    with pytest.raises(InputError, match="over the limit of 250 times"):
        read_graphs(path)


def test_a_zip_is_read_in_place_whatever_its_members_are_called(tmp_path):
    (folder := tmp_path / "inner").mkdir()
    with ZipFile(folder / "m.zip", "w") as archive:
        archive.writestr("../up.smi", "C a\n")
        archive.writestr(f"{tmp_path}/absolute.smi", "N b\n")
    assert sorted(read_graphs(folder / "m.zip").ids) == ["a", "b"]
    assert sorted(tmp_path.rglob("*")) == [folder, folder / "m.zip"]


def test_a_small_file_that_claims_more_nodes_than_memory_holds(tmp_path):
    (tmp_path / "g.jsonl").write_text('{"edge_index": [[0], [1]], "num_nodes": 1000000}\n' * 300)
    for shard_size in (1, 1024):
        with pytest.raises(InputError, match=r"g\.jsonl: the graphs claim .* Check the counts"):
            read_graphs(tmp_path / "g.jsonl", shard_size=shard_size)

    (tmp_path / "g.s6").write_bytes(b":~~??BsH?\n" * 300)
    with pytest.raises(InputError, match=r"g\.s6, line 1: the graph claims 1,000,000 nodes"):
        read_graphs(tmp_path / "g.s6")

    row = pa.table({"edge_index": [[[0], [1]]], "node_feat": [np.zeros(10**6, np.int8)]})
    pq.write_table(pa.concat_tables([row] * 40), tmp_path / "g.parquet", compression="zstd")
    with pytest.raises(InputError, match=r"g\.parquet: its lists hold 39,999,960 values"):
        read_graphs(tmp_path / "g.parquet")

    with (tmp_path / "g.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (300, 10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match=r"g\.npy: the array is cut off"):
        read_graphs(tmp_path / "g.npy")


def test_objects_in_an_array_are_never_unpickled(tmp_path):
    np.save(tmp_path / "g.npy", np.full((2, 2, 2), {}), allow_pickle=True)
    with pytest.raises(InputError, match="Python objects are never loaded"):
        read_graphs(tmp_path / "g.npy")
