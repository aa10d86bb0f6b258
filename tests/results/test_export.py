import csv
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rdkit import Chem
from sklearn.datasets import load_svmlight_file

import graphgram
from running import append, cli, column, run

TABLE = """name,smiles,=cmd(),logp,code,cluster
a,C(C,bad,9,000,x
a,CCO,@SUM(A1),-0.5,007,x
b,CCN,-2+3,,012,y
+c,c1ccccc1,"two, words",1e3,345,z
"""


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def molecules(tmp_path):
    (tmp_path / "in.csv").write_text(TABLE)
    return run(tmp_path / "in.csv", tmp_path / "out", {"source.id_column": "name"})


def test_tables_hold_what_the_store_does(store, tmp_path):
    tables = {
        "clusters": store.clusters,
        "neighbors": store.neighbor_lists,
        "embedding": store.embedding,
        "representatives": store.representatives,
        "rejects": store.rejects,
    }
    for what, table in tables.items():
        for suffix in ("parquet", "csv"):
            store.export(what, tmp_path / f"{what}.{suffix}")
        assert pq.read_table(tmp_path / f"{what}.parquet") == table
        assert len(rows_of(tmp_path / f"{what}.csv")) == 1 + len(table)
    header, *rows = rows_of(tmp_path / "embedding.csv")
    assert header[:2] == ["id", "embedding_0"]
    assert [row[0] for row in rows[2:4]] == ["'=1+1", "-5"]
    np.testing.assert_array_equal(
        np.array([row[1:] for row in rows], np.float32), column(store.embedding, "embedding")
    )


def test_a_join_keeps_text_harmless_and_numbers_numbers(molecules, tmp_path):
    molecules.export("clusters", tmp_path / "a.csv", join=True)
    assert [[row[0], *row[4:]] for row in rows_of(tmp_path / "a.csv")] == [
        ["id", "smiles", "'=cmd()", "logp", "code", "input_cluster"],
        ["a", "CCO", "'@SUM(A1)", "-0.5", "007", "x"],
        ["b", "CCN", "'-2+3", "", "012", "y"],
        ["'+c", "c1ccccc1", "two, words", "1e3", "345", "z"],
    ]
    molecules.export("neighbors", tmp_path / "a.parquet", join=True, ids=["a", "+c"])
    table = pq.read_table(tmp_path / "a.parquet")
    assert table["logp"].to_pylist() == [-0.5, -0.5, 1000, 1000]
    assert table["code"].type == pa.string()
    molecules.export("rejects", tmp_path / "b.parquet", join=True)
    assert pq.read_table(tmp_path / "b.parquet")["smiles"].to_pylist() == ["C(C"]


def test_a_join_follows_appends_other_formats_and_moved_files(molecules, tmp_path, caplog):
    (tmp_path / "new.sdf").write_text(
        Chem.MolToMolBlock(Chem.MolFromSmiles("CF")) + "> <name>\nd\n\n> <logp>\n7\n\n$$$$\n"
    )
    store = append(tmp_path / "new.sdf", tmp_path / "out")
    out = tmp_path / "a.parquet"
    store.export("clusters", out, join=True)
    assert pq.read_table(out)["logp"].to_pylist() == [-0.5, None, 1000, 7]
    (tmp_path / "in.csv").rename(tmp_path / "moved.csv")
    with pytest.raises(graphgram.InputError, match=r"in\.csv.*--source"):
        store.export("clusters", out, join=True)
    store.export("clusters", out, join=[tmp_path / "moved.csv"])
    assert pq.read_table(out)["logp"].to_pylist()[::3] == [-0.5, None]
    assert "such as d," in caplog.text
    assert "is not as the store read it" not in caplog.text
    (tmp_path / "moved.csv").write_text(TABLE.replace("007", "008"))
    store.export("clusters", out, join=[tmp_path / "moved.csv"])
    assert "moved.csv is not as the store read it" in caplog.text


def test_records_that_share_an_id_or_a_line_are_not_confused(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "a.csv").write_text("id,smiles,note\n1,CCO,a1\n2,CCN,a2\n3,CCF,a3\n")
    (folder / "b.csv").write_text("id,smiles,note\n1,CCBr,b1\n1,CCCl,b2\n4,CC,b3\n")
    store = run(folder, tmp_path / "out", {"source.id_column": "id"})
    for what, notes in {"clusters": ["a1", "a2", "a3", "b3"], "rejects": ["b1", "b2"]}.items():
        store.export(what, tmp_path / "out.parquet", join=True)
        assert pq.read_table(tmp_path / "out.parquet")["note"].to_pylist() == notes
    with pytest.raises(graphgram.InputError, match="over a source"):
        store.export("clusters", folder / "a.csv")


def test_json_lines_join_their_keys_and_other_formats_their_classes(store, graphs, tmp_path):
    lines = [
        {"edge_index": [[0], [n]], "y": [n % 2], "mass": n * 5e19, "ok": n > 1} for n in range(1, 5)
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    out = tmp_path / "a.parquet"
    run(tmp_path / "in.jsonl", tmp_path / "out").export("clusters", out, join=True)
    assert pq.read_table(out, columns=["y", "mass", "ok"])[:2].to_pydict() == {
        "y": [1, 0],
        "mass": [5e19, 1e20],
        "ok": [False, True],
    }
    store.export("clusters", out, join=True)
    assert pq.read_table(out)["class"].to_pylist() == graphs.classes.tolist()


def test_kernels(store, tmp_path):
    store.export("mmd", tmp_path / "k.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "k.npy"), store.kernel("mmd")[:])
    assert (tmp_path / "k.ids.txt").read_text().splitlines() == store.ids
    rows = [33, 2, 17]
    columns = [5, 39]
    store.export(
        "combined",
        tmp_path / "k.libsvm",
        ids=np.take(store.ids, rows),
        columns=np.take(store.ids, columns),
    )
    values, labels = load_svmlight_file(tmp_path / "k.libsvm", zero_based=True)
    np.testing.assert_allclose(
        values.toarray(), np.c_[[1, 2, 3], store.kernel("combined")[rows, columns]], rtol=1e-6
    )
    assert labels.tolist() == [2, 1, 2]
    assert len((tmp_path / "k.ids.txt").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("what", "name", "options", "message"),
    [
        ("cluster", "a.csv", {}, "Did you mean 'clusters'"),
        ("clusters", "a.npy", {}, r"must end in \.csv or \.parquet"),
        ("combined", "a.csv", {}, r"must end in \.npy"),
        ("clusters", "in.csv", {}, "over a source"),
        ("combined", "a.npy", {"ids": ["a", "nobody"]}, "no graph with the id 'nobody'"),
        ("clusters", "a.csv", {"ids": []}, "is empty"),
        ("combined", "a.npy", {"join": True}, "only a table"),
    ],
)
def test_a_bad_request_writes_nothing(molecules, tmp_path, what, name, options, message):
    with pytest.raises(graphgram.InputError, match=message):
        molecules.export(what, tmp_path / name, **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out"]
    assert (tmp_path / "in.csv").read_text() == TABLE


def test_the_command_takes_its_ids_from_a_file(molecules, tmp_path):
    (tmp_path / "ids").write_text("+c\r\n\r\na\r\n", "utf-8-sig")
    done = cli("export", "out", "combined", "--out", "k.npy", "--ids", "ids", cwd=tmp_path)
    assert done.returncode == 0
    np.testing.assert_array_equal(
        np.load(tmp_path / "k.npy"), molecules.kernel("combined")[[2, 0], [2, 0]]
    )
