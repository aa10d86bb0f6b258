"""MMD's embedding and fitted scales through runs, queries, appends and plans."""

import sys
from dataclasses import replace

import numpy as np
import pytest

import graphgram
from builders import random_graphs, wheel, write_named
from graphgram.config import load_config
from graphgram.packing import concatenate
from graphgram.planning.forecast import forecast
from graphgram.report.terminal import kernel_rows, store_rows
from running import MODES, QUICK, append, flags, run, tiles
from services import execute

SETTINGS = {
    "features": "structure",
    "levels": 0,
    "bandwidths": "auto",
    "gamma": "auto",
    "reduce": "mean",
}
EXACT = {"kind": "mmd", "name": "exact"} | SETTINGS
EMBEDDED = {"kind": "mmd", "name": "embedded", "embedding": 1024} | SETTINGS

# This runs a command, and then prints its process's peak of memory in kB.
MEASURED = """
import atexit, re, runpy
atexit.register(lambda: print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]))
runpy.run_module("graphgram", run_name="__main__")
"""


@pytest.fixture
def with_a_giant(tmp_path):
    small = random_graphs(0, count=20, labels=0, attributes=0)
    small = replace(small, edge_labels=None)
    return write_named(tmp_path / "giant.parquet", concatenate([small, wheel(300_000)]))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["exact", "lowrank"])
def test_queries_and_appends_reuse_what_the_run_fitted(tmp_path, out, name):
    graphs = random_graphs(7, count=50, most_nodes=14)
    old, new = graphs[:40], graphs[40:]
    settings = MODES[name] | {"kernels": [EXACT, EMBEDDED], "source.shard_size": 11}
    source = write_named(tmp_path / "old.parquet", old)
    run(source, out, settings)
    store = run(source, out, settings)
    assert tiles(store)[0] == 0
    error = store.summary()["members"]["embedded"]["embedding_error"]

    estimators = {
        "exact": graphgram.MMDKernel(**SETTINGS).fit(old),
        "embedded": graphgram.MMDKernel(**SETTINGS, embedding=1024).fit(old),
    }
    assert error == estimators["embedded"].embedding_error_
    combined = sum(
        member["weight"] * np.exp(-2 * (1 - estimators[key].transform(new)) / member["scale"])
        for key, member in store.summary()["members"].items()
    )
    nearest = store.neighbors(new, k=1)["similarity"]
    np.testing.assert_allclose(nearest, combined.max(axis=1), atol=1e-5)

    store = append(write_named(tmp_path / "new.parquet", new), out)
    assert store.summary()["appended_since_fit"] > 0
    assert store.summary()["members"]["embedded"]["embedding_error"] == error
    stored = graphs[[list(graphs.ids).index(graph) for graph in store.ids]]
    for member, estimator in estimators.items():
        np.testing.assert_allclose(store.kernel(member)[:][:, :40], estimator.transform(stored))


@pytest.mark.slow
def test_inspect_shows_the_error_and_warns_of_a_large_one(source, out, caplog):
    coarse = EMBEDDED | {"name": "coarse", "embedding": 10}
    store = run(source, out, {"kernels": [EXACT, EMBEDDED, coarse]})
    summary = store.summary()
    errors = {name: member["embedding_error"] for name, member in summary["members"].items()}
    assert errors["exact"] is None
    assert 0 < errors["embedded"] < 0.15 < errors["coarse"]

    line = f"error {errors['embedded']:.1%} in d2, against the exact kernel on a sample"
    assert ("embedded", f"embedded: {line}") in store_rows(summary)
    assert ("embedded", line) in kernel_rows(store.describe_kernel("embedded"))
    warnings = [warning for warning in summary["warnings"] if "Raise its 'embedding'" in warning]
    assert len(warnings) == 1
    assert warnings[0].startswith("Kernel 'coarse' is coarse")
    assert warnings[0] in caplog.text


@pytest.mark.slow
def test_a_graph_of_300_000_nodes_is_planned_and_run_in_bounded_memory(with_a_giant, out):
    """Its nodes' features, if held all at once, would take 2.5 GB."""
    kernels = [EMBEDDED | {"embedding": 2048}, {"kind": "mmd", "embedding": 256}]
    arguments = [with_a_giant, "--store", out, *flags(QUICK | {"kernels": kernels})]
    for command in ("plan", "run"):
        printed = execute(sys.executable, "-c", MEASURED, command, *arguments)
        kilobytes = int(printed.split()[-1])
        assert kilobytes < 1e6
    similarities = graphgram.open(out).kernel("embedded")[:][-1]
    assert len(similarities) == 21
    assert similarities[-1] == 1
    assert 0 < similarities[:-1].max() < 0.9


@pytest.mark.slow
def test_the_exact_kernel_refuses_it_in_a_plan_and_in_a_run(with_a_giant, out):
    refusal = "mmd: graph 'wheel' has 300,000 nodes, over the limit.*'embedding: 2048'"
    settings = QUICK | {"kernels": [EXACT]}
    with pytest.raises(graphgram.InputError, match=refusal):
        forecast(load_config([str(with_a_giant)], str(out), None, settings))
    with pytest.raises(graphgram.InputError, match=refusal):
        run(with_a_giant, out, settings)


@pytest.mark.slow
def test_a_plan_counts_the_embeddings_disk(tmp_path, out):
    source = write_named(tmp_path / "graphs.parquet", random_graphs(0, count=64, most_nodes=30))
    settings = QUICK | {"kernels": [EMBEDDED | {"embedding": 16_000}], "gram.tile": 32}
    plan = forecast(load_config([str(source)], str(out), None, settings))
    run(source, out, settings)
    used = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    assert plan["disk_bytes"] == pytest.approx(used, rel=0.25)
