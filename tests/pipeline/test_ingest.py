"""What a run does with the readers' findings."""

import json
from dataclasses import replace

import numpy as np
import pytest

import graphgram
import writers
from builders import write_tu
from graphgram.config import load_config
from graphgram.report.terminal import store_rows
from running import QUICK, cli, flags, matrices, run, tiles


def test_inspect_shows_what_was_found_changed_and_not_used(tmp_path, out):
    rows = [
        {
            "edge_index": [[0, 1, 1, 1], [1, 1, 2, 2]],
            "node_feat": [n, 1, 1],
            "y": n or None,
            "smiles": "C",
        }
        for n in range(3)
    ]
    (tmp_path / "g.jsonl").write_text("\n".join(map(json.dumps, rows)))
    text = str(store_rows(run(tmp_path / "g.jsonl", out).summary()))
    for expected in (
        "jsonl: 9 nodes, 6 edges (3 weighted); node labels, no node attributes, no edge labels",
        "2 classes; 1 graphs have none",
        "6 edges listed in one direction",
        "3 self loops dropped",
        "3 parallel edges merged",
        "node labels from column 1",
        "not used, of the graphs: smiles",
    ):
        assert expected in text


def test_real_targets_are_stored_and_are_no_classes(graphs, tmp_path, out):
    store = run(write_tu(tmp_path / "real", replace(graphs, classes=np.arange(40) / 8)), out)
    assert store.summary()["scores"] is None
    assert "real-valued targets" in str(store_rows(store.summary()))
    assert graphgram.read_graphs(out).classes[1] == "0.125"


def test_a_store_is_a_source_and_is_no_part_of_the_folder_that_holds_it(source, out):
    first = run(source, source / "inner")
    assert tiles(run(source, source / "inner")) == (0, 24)
    second = run(source / "inner", out)
    assert (second.ids, second.summary()["scores"]) == (first.ids, first.summary()["scores"])
    np.testing.assert_array_equal(matrices(second), matrices(first))
    next(out.glob("graphs/*")).unlink()
    with pytest.raises(graphgram.InputError, match="lacks some or all of its graphs"):
        graphgram.read_graphs(out)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"source.strict": True}, r"m\.smi, line 2: .*strict"),
        ({"source.max_rejected": 0.1}, "1 of 4 records"),
    ],
)
def test_rejects_can_stop_a_run_even_over_stored_graphs(tmp_path, out, settings, message):
    (tmp_path / "m.smi").write_text("C\nC(\nCC\nCCO\n")
    with pytest.raises(graphgram.InputError, match=message):
        run(tmp_path / "m.smi", out, settings)
    before = run(tmp_path / "m.smi", out).summary()
    with pytest.raises(graphgram.InputError, match=message):
        run(tmp_path / "m.smi", out, settings)
    assert graphgram.open(out).summary() == before


def test_a_setting_that_changes_the_meaning_reads_again(graphs, tmp_path, out):
    source = writers.jsonl(tmp_path, replace(graphs, node_attributes=None))
    assert run(source, out).summary()["input"]["node_labels"]
    assert (
        run(source, out, {"source.node_attributes": 1}).summary()["input"]["node_attributes"] == 1
    )


@pytest.mark.parametrize(
    ("path", "store"),
    [("data/a.b.csv", "a"), ("data/part-*.smi", "part"), ("data/**/*.gml", "data")],
)
def test_the_default_store_is_named_after_the_source(path, store):
    assert load_config([path]).store_uri == f"{store}.graphgram"


@pytest.mark.slow
def test_damage_that_a_worker_finds_exits_2_and_leaves_the_store(graphs, tmp_path, out):
    source = writers.jsonl(tmp_path, graphs)
    before = run(source, out).summary()
    source.write_text(
        source.read_text()
        + '{"id": "x", "edge_index": [[0], [1]], "node_feat": [[1, 2]], "edge_attr": [1]}'
    )
    result = cli(
        "run",
        source,
        "--store",
        out,
        *flags(QUICK | {"compute.workers": 2, "source.shard_size": 4}),
    )
    assert result.returncode == 2
    assert "starting 2 local Dask workers" in result.stderr
    assert result.stderr.splitlines()[-1].startswith(
        f"error: {source}, line 41: the edge 0, 1 has a node out of range"
    )
    assert "Traceback" not in result.stderr
    assert graphgram.open(out).summary() == before
