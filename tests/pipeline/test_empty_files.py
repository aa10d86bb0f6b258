"""Files with no record, which a nightly export leaves on a quiet night."""

import gzip

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import graphgram
from builders import random_smiles
from graphgram.config import load_config
from graphgram.runner import append_graphs
from running import run

EMPTY = {
    "header.csv": b"smiles,id\n",
    "header.tsv": b"\xef\xbb\xbfid\tSMILES\r\n\r\n",
    "header.csv.gz": gzip.compress(b"smiles,id\n"),
    "nothing.csv": b"",
    "nothing.smi": b"\n",
    "nothing.sdf": b"",
    "again.sdf": b"",
    "nothing.jsonl": b"",
    "nothing.json": b"[ ]\n",
}


@pytest.fixture
def incoming(tmp_path):
    (folder := tmp_path / "incoming").mkdir()
    for name, content in EMPTY.items():
        (folder / name).write_bytes(content)
    pq.write_table(pa.table({"smiles": pa.array([], pa.string())}), folder / "nothing.parquet")
    workbook = openpyxl.Workbook()
    workbook.active.append(["smiles", "id"])
    workbook.save(folder / "header.xlsx")
    return folder


@pytest.mark.slow
def test_allow_empty_accepts_them_alone_and_together(incoming, out, tmp_path):
    (old := tmp_path / "old.smi").write_text("\n".join(random_smiles(0, 12)))
    run(old, out, {"kernels": ["ecfp"]})

    def added(source, **options):
        settings = {"compute.workers": 0, "report": False}
        return append_graphs(load_config([str(source)], str(out), None, settings), **options).added

    for source in (*incoming.iterdir(), incoming, incoming / "*.csv"):
        assert added(source, allow_empty=True) == 0
    with pytest.raises(graphgram.InputError, match=r"header\.csv: there are no molecules"):
        added(incoming / "header.csv")
    for broken in ("Xx1ccccc1,foo", r"smiles,id\nCCO,x", "name,note\naspirin,\ntea,ok,extra"):
        (incoming / "new.csv").write_text(broken)
        with pytest.raises(graphgram.InputError, match=r"new\.csv"):
            added(incoming, allow_empty=True)
    (incoming / "new.csv").write_text("smiles,id\nCCCCCCCCCBr,new\n")
    assert added(incoming, allow_empty=True) == 1


def test_among_other_files_they_draw_a_warning(incoming):
    (incoming / "new.csv").write_text("smiles,id\nCCO,new\n")
    with pytest.warns(graphgram.GraphgramWarning, match=r"no record in .*header\.csv"):
        assert graphgram.read_graphs(incoming / "*.csv").node_counts.tolist() == [3]
