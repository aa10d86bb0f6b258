"""Representatives, neighbours and novelty: for the stored graphs, and for others."""

import csv
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

import graphgram
from builders import random_graphs, write_named
from graphgram.config import load_config
from graphgram.serving.answers import answer_to_file
from graphgram.stages.ingest import rejects as reject_lists
from running import append, cli, column, run, snapshot, true_combined

MOLECULES = ["C" * length + end for length in range(2, 12) for end in ("", "O", "N", "(C)C")]


@pytest.fixture
def molecules(tmp_path, out):
    (tmp_path / "m.csv").write_text(
        "name,smiles,kind\n" + "".join(f"m{n},{s},{n % 2}\n" for n, s in enumerate(MOLECULES))
    )
    settings = {"kernels": None, "source.id_column": "name", "source.class_column": "kind"}
    return run(tmp_path / "m.csv", out, settings)


def test_the_stored_results_follow_from_the_kernel(source, out, mode):
    store = run(source, out, mode)
    kernel, ids, clusters = (
        true_combined(store),
        np.array(store.ids),
        column(store.clusters, "cluster"),
    )
    lists, rows = store.neighbor_lists, column(store.neighbor_lists, "row", 4)
    others = kernel - 9 * np.eye(40)
    np.testing.assert_allclose(column(lists, "similarity", 4), -np.sort(-others)[:, :4], atol=1e-6)
    np.testing.assert_allclose(
        column(lists, "similarity", 4), np.take_along_axis(others, rows, 1), atol=1e-6
    )
    assert (column(lists, "neighbor", 4) == ids[rows]).all()
    assert (column(lists, "id", 4) == ids[:, None]).all()

    means = (store.kernel("combined")[:] * (clusters[:, None] == clusters)).sum(
        axis=1
    ) / np.bincount(clusters)[clusters]
    for row in store.representatives.to_pylist():
        members, own = clusters == row["cluster"], store.ids.index(row["id"])
        assert (row["size"], members[own]) == (members.sum(), True)
        assert (
            row["mean_similarity"]
            == pytest.approx(np.sort(means[members])[-row["rank"]], abs=1e-5)
            == means[own]
        )
        if row["rank"] == 1:
            np.testing.assert_allclose(
                column(store.clusters, "similarity")[members], kernel[own, members], atol=1e-6
            )


def test_stored_graphs_get_their_own_rows_back(source, out, mode):
    store = run(source, out, mode)
    before, assigned = snapshot(out), store.assign(source)
    assert assigned.select(["id", "cluster", "outlier"]) == store.clusters.drop_columns(
        "similarity"
    )
    np.testing.assert_allclose(assigned["similarity"], store.clusters["similarity"], atol=1e-6)
    assert assigned["nearest"] == assigned["id"]
    np.testing.assert_allclose(assigned["novelty"], 0, atol=1e-6)
    assert snapshot(out) == before


@pytest.mark.slow
def test_other_graphs_get_what_appending_them_would_show(graphs, out, tmp_path, mode):
    store = run(write_named(tmp_path / "old.parquet", graphs[:21]), out, mode)
    found, assigned = store.neighbors(graphs[21:], k=6), store.assign(graphs[21:])
    assert len(store.neighbors(graphs[0], k=99)) == 21
    longer = append(write_named(tmp_path / "new.parquet", graphs[21:]), out)
    cross = true_combined(longer)[21:, :21]
    np.testing.assert_allclose(column(found, "similarity", 6), -np.sort(-cross)[:, :6], atol=1e-6)
    assert column(found, "neighbor", 6)[:, 0].tolist() == graphs.ids[cross.argmax(axis=1)].tolist()
    np.testing.assert_allclose(assigned["novelty"], 1 - cross.max(axis=1), atol=1e-6)
    assert assigned["cluster"].to_pylist() == longer.clusters["cluster"][21:].to_pylist()


def test_a_stranger_is_flagged_and_a_relative_is_not(molecules, tmp_path):
    (tmp_path / "new.smi").write_text(
        "CCCCCCCCCCCCO relative\nFc1c(Br)c(I)c(Cl)s1 stranger\nC(C broken\n"
    )
    with pytest.warns(graphgram.GraphgramWarning) as caught:
        assigned = molecules.assign(tmp_path / "new.smi")
    assert assigned.select(["id", "novel"]).to_pydict() == {
        "id": ["relative", "stranger"],
        "novel": [False, True],
    }
    assert "read without the store's source.id_column (name)" in str(caught[0].message)
    assert "Left out 1 of 3 records" in str(caught[1].message)


@pytest.mark.slow
def test_the_commands_write_files_that_a_spreadsheet_can_open(molecules, out, tmp_path):
    (tmp_path / "new.csv").write_text('smiles,name\nCCO,=1+1\nCCN,-5\nC(C,bad\nCC,"a,""b"\n')
    ran = cli("assign", "new.csv", "--store", out, "--out", "a.csv", cwd=tmp_path)
    assert ran.stdout == "a.csv: 3 assigned, 0 of them novel; 1 rejected\n"
    with (tmp_path / "a.csv").open() as table:
        assert [(row["id"], row["nearest"]) for row in csv.DictReader(table)] == [
            ("'=1+1", "m1"),
            ("-5", "m2"),
            ('a,"b', "m0"),
        ]
    assert ",4,bad," in (tmp_path / "a.rejects.csv").read_text()

    assert (
        cli(
            "neighbors", "new.csv", "--store", out, "--out", "n.parquet", "-k", 2, cwd=tmp_path
        ).returncode
        == 0
    )
    assert pq.read_table(tmp_path / "n.parquet")["id"].to_pylist()[:3] == ["=1+1", "=1+1", "-5"]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("CCO", "a.txt", "must end in .csv or .parquet"),
        ("CCO", "absent/a.csv", "there is no folder"),
        ("CCO", "new.csv", "over a source or into the store"),
        ("CCO", "out/results/clusters.parquet", "over a source or into the store"),
        ("C(C", "a.csv", "give no usable graph"),
    ],
)
def test_a_refused_query_writes_nothing(molecules, out, tmp_path, text, name, message):
    (source := tmp_path / "new.csv").write_text(f"name,smiles\na,{text}\n")
    before = snapshot(tmp_path)
    with pytest.raises(graphgram.InputError, match=message):
        answer_to_file(
            "assign",
            load_config([str(source)], str(out), None, ["compute.workers=0"]),
            str(tmp_path / name),
        )
    assert snapshot(tmp_path) == before


def test_a_query_passes_many_rejects_through_a_file(molecules, out, tmp_path, monkeypatch):
    monkeypatch.setattr(reject_lists, "_ROWS_AT_ONCE", 3)
    monkeypatch.setattr(reject_lists, "_BYTES_HELD", 1)
    rows = "".join(f"good{n},CCO\nbad{n},C(C\n" for n in range(10))
    (source := tmp_path / "new.csv").write_text(f"name,smiles\n{rows}")
    settings = ["compute.workers=0", "source.max_rejected=1", "source.shard_size=2"]
    config = load_config([str(source)], str(out), None, settings)
    counts = answer_to_file("assign", config, str(tmp_path / "a.parquet"))
    assert (counts["graphs"], counts["rejected"]) == (10, 10)
    assert "10 records were rejected, first at" in counts["warnings"][-1]
    listed = pq.ParquetFile(tmp_path / "a.rejects.parquet")
    assert listed.num_row_groups > 1
    assert listed.read()["id"].to_pylist() == [f"bad{n}" for n in range(10)]


def test_graphs_of_another_kind_are_refused(molecules, source):
    for others in (source, replace(random_graphs(0, attributes=0), node_labels=None)):
        with pytest.raises(graphgram.InputError, match="cannot be compared"):
            molecules.neighbors(others)


@pytest.mark.slow
def test_with_no_lists_a_store_still_clusters_grows_and_answers(graphs, mode, out, tmp_path):
    first = write_named(tmp_path / "first.parquet", graphs[:30])
    later = write_named(tmp_path / "later.parquet", graphs[30:])
    listed = run(first, tmp_path / "listed", mode)
    store = run(first, out, mode | {"neighbors.k": 0})
    assert (len(store.neighbor_lists), store.clusters) == (0, listed.clusters)
    assert store.assign(later) == listed.assign(later)
    assert store.neighbors(later, k=4) == listed.neighbors(later)
    assert store.describe_graph(store.ids[0])["neighbors"] == []
    grown = append(later, out, {"report": True})
    assert (len(grown), len(grown.neighbor_lists)) == (40, 0)
