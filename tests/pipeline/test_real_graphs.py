"""Weights, direction and repeated ids, through a store."""

import csv
import json
import re
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import normalized_mutual_info_score

import graphgram
import planted
from graphgram.readers.surveyed import SurveyedSource
from running import COMMAND, append, everything, run, tiles, verify

AUTO = {"kernels": None, "gram.tile": "auto"}
WEIGHTED = {"kernels": [{"kind": "minmax", "iterations": 1, "weights": True}]}


def nmi(clusters):
    return normalized_mutual_info_score(np.arange(len(clusters)) % 2, clusters)


@pytest.mark.parametrize("draw", planted.ALL, ids=lambda draw: draw.__name__)
def test_classes_that_differ_only_in_their_edges_data_are_found(tmp_path, draw):
    path = planted.write_table(tmp_path / "edges.csv", draw)
    settings = {"source.directed": True} if draw in planted.DIRECTED else {}
    store = run(path, tmp_path / "out", AUTO | settings)
    assert nmi(store.clusters["cluster"].to_pylist()) >= 0.9
    assert not any("kernel" in text and "not used" in text for text in store.summary()["warnings"])

    graphs = graphgram.read_graphs(path, directed=draw in planted.DIRECTED)
    with warnings.catch_warnings(action="ignore"):  # Complete graphs all have one structure.
        model = graphgram.GraphClustering(2).fit(graphs)
    assert list(model.weights_) == store.kernel_names
    assert nmi(model.labels_) >= 0.9


@pytest.mark.parametrize("mode", ["exact", "lowrank"])
def test_graphs_that_differ_only_in_weights_are_appended_queried_and_repaired(tmp_path, mode):
    path = planted.write_table(tmp_path / "edges.csv", planted.other_modules, count=40)
    later = planted.write_table(tmp_path / "later.csv", planted.other_modules, 10, seed=1, first=40)
    settings = AUTO | {"gram.mode": mode, "gram.landmarks": 24, "source.shard_size": 16}
    store = run(path, out := tmp_path / "out", settings)
    assert nmi(store.assign(later)["cluster"].to_pylist()) == 1

    before = everything(append(later, out))
    assert nmi(graphgram.open(out).clusters["cluster"].to_pylist()) == 1
    (out / "graphs/part-00000001.parquet").unlink()
    verify(out, repair=True)
    assert not verify(out)
    assert everything(graphgram.open(out)) == before

    assert append(later, out).summary()["graphs"] == 50
    planted.write_table(later, planted.other_modules, 10, seed=2, first=40)
    with pytest.raises(graphgram.InputError, match="different graph under the ids g40"):
        append(later, out)


def test_changed_weights_recompute_only_the_kernels_that_use_them(tmp_path):
    path = planted.write_table(tmp_path / "edges.csv", planted.heavier, count=16)
    settings = {"kernels": [*WEIGHTED["kernels"], "wl"]}
    before = run(path, tmp_path / "out", settings).kernel("minmax")[:]
    path.write_text(re.sub(r"(?m)^(g0,.*),.*$", r"\1,99", path.read_text()))
    store = run(path, tmp_path / "out", settings)
    assert tiles(store) == (1, 1)
    assert (store.kernel("minmax")[:] != before).any()


def test_a_shard_may_join_parts_with_and_without_parallel_edges(tmp_path):
    for name, ends in {"a": [[0], [1]], "b": [[0, 0, 1], [1, 1, 2]]}.items():
        rows = (
            {"id": f"{name}{n}", "edge_index": ends, "num_nodes": 3 + n, "y": n} for n in range(3)
        )
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    store = run(tmp_path / "*.jsonl", tmp_path / "out", WEIGHTED)
    table = pq.read_table(tmp_path / "out/graphs").to_pydict()
    assert table["edge_weights"][2:4] == [[[1, 1]], [[2, 2], [1, 1]]]
    assert table["class"] == list("012012")
    assert store.summary()["input"]["weighted_edges"] == 3


def test_what_is_read_and_not_used_is_named_by_every_run(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("graphgram.runner.run._BYTES_WORTH_WORKERS", 0)
    rows = (f"g{n},{u},{u + 1},{n + 0.5},{u / 3}\n" for n in range(9) for u in range(2 + n))
    (path := tmp_path / "edges.csv").write_text("graph,source,target,amount,time\n" + "".join(rows))
    for _ in range(2):
        caplog.clear()
        store = run(path, tmp_path / "out", {"source.directed": True})
        for expected in ("column time is not", "weights are not used", "direction is not used"):
            assert expected in caplog.text
            assert expected in " ".join(store.summary()["warnings"])
        monkeypatch.setattr(SurveyedSource, "groups", None)  # The second run reads nothing.


def test_a_run_that_was_cut_short_does_not_survey_again(tmp_path, monkeypatch):
    monkeypatch.setattr("graphgram.runner.run._BYTES_WORTH_WORKERS", 0)
    path = planted.write_table(tmp_path / "edges.csv", planted.heavier, count=16)
    with monkeypatch.context() as patch:
        patch.setattr("graphgram.stages.ingest.writing.write_shards", None)
        with pytest.raises(TypeError):
            run(path, tmp_path / "out", WEIGHTED)
    monkeypatch.setattr(SurveyedSource, "_summarise", None)
    assert run(path, tmp_path / "out", WEIGHTED).summary()["input"]["weighted_edges"] > 0


def test_a_released_store_is_read_again_for_weights_unless_it_was_appended_to(
    tmp_path, monkeypatch
):
    for name, is_read_again in (("exact", True), ("exact-appended", False)):
        shutil.unpack_archive(
            Path(__file__).parents[1] / f"release/format-1/{name}.zip", tmp_path / name
        )
        monkeypatch.chdir(tmp_path / name)
        (manifest,) = Path().glob("*/manifest.json")
        recorded = json.loads(manifest.read_text())
        source = {f"source.{key}": value for key, value in recorded["settings"]["source"].items()}
        store = run(recorded["dataset"]["sources"][0], manifest.parent, WEIGHTED | source)
        assert ("dropped those" in " ".join(store.summary()["warnings"])) != is_read_again


def graphgram_command(*arguments, **options):
    arguments = [*COMMAND, *map(str, arguments)]
    return subprocess.run(arguments, capture_output=True, text=True, check=False, **options)


@pytest.mark.slow
def test_numbered_ids_and_twins_are_noted_and_joined_with_their_own_rows(tmp_path):
    rows = ["a,CCO,0", "b,OCC,1", "a,CCN,0", "c,C(,1", "a,CCCl,1", "d,c1ccccc1,0", "e,CCCC,1"]
    (path := tmp_path / "m.csv").write_text("\n".join(["id,smiles,y", *rows]))
    settings = "source={id_column: id, class_column: y, repeated_ids: number, shard_size: 2}"
    common = ["--set", settings, "--set", "compute.workers=0", "--set", "cluster.k=2"]
    output = graphgram_command(
        "run", "-", "--store", tmp_path / "out", *common, input=path.read_text()
    )
    assert "'a' and 'b' are duplicates of one graph, with different classes" in output.stdout
    assert "id repeats: 2, such as a#2" in output.stdout

    export = ["export", tmp_path / "out", "clusters", "--join", "--out", tmp_path / "joined.csv"]
    assert "standard input, which cannot be read again" in graphgram_command(*export).stderr
    assert graphgram_command(*export, "--source", path).returncode == 0
    with (tmp_path / "joined.csv").open() as file:
        joined = {row["id"]: row["smiles"] for row in csv.DictReader(file)}
    assert [joined[name] for name in ("a", "a#2", "a#3")] == ["CCO", "CCN", "CCCl"]


@pytest.mark.slow
def test_workers_survey_the_columns(tmp_path, monkeypatch):
    monkeypatch.setattr("graphgram.runner.run._BYTES_WORTH_WORKERS", 0)
    path = planted.write_table(tmp_path / "edges.csv", planted.other_modules)
    settings = WEIGHTED | {"source.shard_size": 4}
    on_workers = run(path, tmp_path / "workers", settings | {"compute.workers": 2})
    here = run(path, tmp_path / "here", settings)
    assert on_workers.summary()["input"] == here.summary()["input"]
    np.testing.assert_array_equal(on_workers.kernel("minmax")[:], here.kernel("minmax")[:])
