"""`inspect`, and an opened store."""

import shutil
from pathlib import Path

import dask.array
import numpy as np
import pytest

import graphgram
from running import cli, run


def test_one_screen_from_the_manifest_alone(store, tmp_path):
    folder = Path(store.summary()["store"])
    shutil.copy(folder / "manifest.json", tmp_path)
    lines = cli("inspect", tmp_path).stdout.splitlines()
    assert len(lines) <= 24
    assert any("has lost kernels.zarr" in line for line in lines)
    labels = {line[:10].strip() for line in lines}
    assert {"graphs", "stages", "kernels", "clusters", "scores"} <= labels
    for name, member in store.summary()["members"].items():
        between = store.kernel(name)[:][~np.eye(len(store), dtype=bool)]
        assert [member["values"][key] for key in ("least", "greatest", "mean")] == pytest.approx(
            [between.min(), between.max(), between.mean()]
        )
        assert member["bytes"] == sum(
            path.stat().st_size for path in folder.glob(f"kernels.zarr/{name}/c/*/*")
        )
        assert any(line.split()[:2] == [name, f"{store.weights[name]:.3f}"] for line in lines)


def test_one_kernel_and_one_graph(store, graphs):
    folder = store.summary()["store"]
    name = graphs.ids[4]
    assert "reduce: mean" in cli("inspect", folder, "--kernel", "mmd").stdout
    assert store.describe_kernel("combined")["weights"] == store.weights
    shown = cli("inspect", folder, "--graph", name).stdout
    assert shown.startswith(
        rf"graph     \x1b[2Jé (row 4): {graphs.node_counts[4]} nodes, {len(graphs[4].edges)} edges"
    )
    found = store.describe_graph(name)
    assert found["cluster"] == store.clusters["cluster"][4].as_py()
    listed = store.neighbor_lists["neighbor"][40:50].to_pylist()
    assert [near["id"] for near in found["neighbors"]] == listed
    with pytest.raises(graphgram.InputError, match="no graph with the id 'nobody'"):
        store.describe_graph("nobody")


def test_a_rejected_record_and_a_run_that_stopped(tmp_path, monkeypatch):
    (tmp_path / "in.smi").write_text("CC a\nC(C b\nCO c\nCN d")
    monkeypatch.setattr("graphgram.stages.gram._compute_tiles", lambda *_: 1 / 0)
    out = tmp_path / "out"
    with pytest.raises(ZeroDivisionError):
        run(tmp_path / "in.smi", out)
    shown = cli("inspect", out)
    assert shown.returncode == 3
    assert "gram stopped, combine waiting" in shown.stdout
    assert "in.smi, line 2: the SMILES does not parse" in cli("inspect", out, "--graph", "b").stdout
    assert graphgram.open(out).describe_graph("c")["cluster"] is None
    with pytest.raises(graphgram.StoreError, match="incomplete"):
        graphgram.open(out).report()


def test_selecting_by_id(store):
    ids = store.ids
    kernel = store.kernel("combined")
    assert store.positions([ids[30], ids[2], ids[30]]).tolist() == [30, 2, 30]
    np.testing.assert_array_equal(kernel.loc[[ids[30], ids[2]], :], kernel[[30, 2]])
    assert kernel.loc[ids[3], ids[20]] == kernel[3, 20]


def test_xarray_is_lazy_and_equals_the_store(store):
    dataset = store.to_xarray()
    ids = store.ids
    assert dataset["cluster"].values.tolist() == store.clusters["cluster"].to_pylist()
    for name in [*store.kernel_names, "combined"]:
        array = dataset[name]
        whole = store.kernel(name)[:]
        assert isinstance(array.data, dask.array.Array)
        np.testing.assert_allclose(array, whole, atol=1e-6)
        np.testing.assert_allclose(
            array.sel(id=ids[17], other_id=[ids[39], ids[1]]), whole[17, [39, 1]], atol=1e-6
        )
        np.testing.assert_allclose(array[3:30:4, 5], whole[3:30:4, 5], atol=1e-6)
    assert ("factor" in dataset) == (store.summary()["mode"] == "lowrank")


def test_the_notebook_view_escapes_its_text(store):
    assert "40 graphs, 3 kernels" in repr(store)
    assert "&lt;img src=x&gt;" in store._repr_html_()
