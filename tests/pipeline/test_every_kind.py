"""Kernels with unusual features or diagonals keep their values through a store, in either mode."""

import numpy as np
import pytest

import graphgram
from builders import random_graphs, write_named
from graphgram.report.terminal import describe_settings
from running import MODES, append, run, tiles

ESTIMATORS = {
    "propagation": graphgram.PropagationKernel(features="both"),
    "nspd": graphgram.NSPDKernel(),
    "hash": graphgram.NeighborhoodHashKernel(),
    "hopper": graphgram.GraphHopperKernel(standardize=True),
    "core": graphgram.CoreKernel(base=graphgram.MMDKernel(standardize=True, embedding=64)),
    "framework": graphgram.WeisfeilerLehmanKernel(iterations=1, base="shortest-path"),
    "walks": graphgram.RandomWalkKernel(node_labels=True),
    "raw": graphgram.WeisfeilerLehmanKernel(normalize=False),
    "gntk": graphgram.GNTKKernel(normalize=False),
    "infograph": graphgram.InfoGraphKernel(epochs=2, width=4),
    "graphcl": graphgram.GraphCLKernel(epochs=2, width=4),
}
ENTRIES = [{"kind": e._kind, "name": name, **e._settings()} for name, e in ESTIMATORS.items()]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["exact", "lowrank-neighbors"])
def test_a_run_a_query_and_an_append_give_the_estimators_values(tmp_path, out, mode):
    graphs = random_graphs(3, count=50)
    old, new = graphs[:40], graphs[40:]
    settings = MODES[mode] | {"kernels": ENTRIES, "source.shard_size": 11}
    source = write_named(tmp_path / "old.parquet", old)
    run(source, out, settings)
    store = run(source, out, settings)
    assert tiles(store)[0] == 0
    assert store.neighbors(old[:5], k=1)["similarity"].to_pylist() == pytest.approx(
        [1] * 5, abs=1e-4
    )

    store = append(write_named(tmp_path / "new.parquet", new), out)
    for name, estimator in ESTIMATORS.items():
        expected = estimator.fit(old).transform(graphs)
        np.testing.assert_allclose(
            store.kernel(name)[:, :40], expected, rtol=1e-5, atol=1e-5, err_msg=name
        )


def test_a_frameworks_base_is_described_like_any_kernel():
    base = {"kind": "wl", "iterations": 2, "normalize": False}
    described = describe_settings({"kind": "core", "settings": {"base": base}})
    assert described == "core base=(wl iterations=2)"
