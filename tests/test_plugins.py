"""Kernels from other packages, starting with the manual's own example."""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import graphgram
from builders import random_graphs, write_tu
from graphgram.store.objects import Objects
from running import QUICK, cli, flags, matrices, run, tiles

MANUAL = (Path(__file__).parents[1] / "docs/plugins.md").read_text()
DENSITY, RELATIVE_SIZE = re.findall(r"```python\n(.*?)```", MANUAL, re.S)
BLOCKS = dict(re.findall(r"```(\w+)\n(.*?)```", MANUAL, re.S))
TRAINED = {"kernels": ["relative-size"]}


@pytest.mark.slow
def test_the_example_installs_and_runs_on_workers(tmp_path):
    package, site = tmp_path / "package", tmp_path / "site"
    package.mkdir()
    (package / "density_kernel.py").write_text(DENSITY)
    (package / "pyproject.toml").write_text(BLOCKS["toml"])
    (tmp_path / "config.yaml").write_text(BLOCKS["yaml"])
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--target", site, package], check=True
    )

    graphs = random_graphs(0, count=40)
    arguments = [
        write_tu(tmp_path / "tu", graphs),
        "--store",
        "out",
        "--config",
        "config.yaml",
        "--set",
        "gram.tile=16",
    ]
    ran = cli("run", *arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
    assert ran.returncode == 0, ran.stderr
    degrees = np.array([2 * len(graph.edges) / graph.node_counts[0] for graph in graphs])
    stored = graphgram.open(tmp_path / "out").kernel("density_width-2")
    np.testing.assert_allclose(
        stored, np.exp(-np.square(degrees[:, None] - degrees) / 4), atol=1e-6
    )


@pytest.fixture
def register(tmp_path, monkeypatch):
    """Return a function that makes edited copies of the examples importable and registered."""

    def register(old="", new=""):
        for module, source in {"density_kernel": DENSITY, "size_kernel": RELATIVE_SIZE}.items():
            (tmp_path / f"{module}.py").write_text(source.replace(old, new))
            sys.modules.pop(module, None)
        info = tmp_path / "density_kernel-1.0.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text("Name: density-kernel\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(
            "[graphgram.kernels]\n"
            "density = density_kernel:Density\n"
            "relative-size = size_kernel:RelativeSize\n"
        )
        monkeypatch.syspath_prepend(tmp_path)

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return register


def test_a_new_version_of_a_kernel_is_not_served_old_tiles(register, tmp_path):
    source = write_tu(tmp_path / "tu", random_graphs(0))
    counts = []
    for version in (1, 1, 2):
        register("version = 1", f"version = {version}")
        counts.append(tiles(run(source, tmp_path / "out", {"kernels": ["density"]})))
    assert counts == [(1, 0), (0, 1), (1, 0)]


def test_a_registered_kernel_serves_the_estimator_and_suggestions(register):
    register()
    assert list(
        graphgram.GraphClustering(2, kernels=["density"]).fit(random_graphs(0)).weights_
    ) == ["density"]
    with pytest.raises(graphgram.InputError, match="Did you mean 'density'"):
        graphgram.GraphClustering(kernels=["densty"]).fit(random_graphs(0))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import numpy", "import absent_module, numpy", "fails to load.*absent_module"),
        ('kind = "density"', 'kind = "other"', "with kind = 'density'"),
        ("def compare", "def other", "lacks compare"),
        ("** 2))[None]", "** 2))", r"returned shape \(12, 12\)"),
        ("node_counts})", "node_counts})[1:]", "12 graphs as 11 rows"),
        ("** 2))[None]", "** 2))[None] * np.nan", "no finite value"),
    ],
)
def test_a_faulty_kernel_is_named(register, tmp_path, old, new, message):
    register(old, new)
    with pytest.raises(graphgram.GraphgramError, match=message):
        run(write_tu(tmp_path / "tu", random_graphs(0)), tmp_path / "out", {"kernels": ["density"]})


def test_a_trainable_kernel_serves_the_pipeline_and_the_estimator_alike(register, tmp_path):
    register()
    graphs = random_graphs(0, count=40)
    store = run(write_tu(tmp_path / "tu", graphs), tmp_path / "out", TRAINED)

    # Each of the six epochs halves the distance from 1 to the mean size.
    mean = graphs.node_counts.mean()
    sizes = graphs.node_counts / (mean + (1 - mean) / 2**6)
    expected = np.exp(-np.abs(sizes[:, None] - sizes))
    np.testing.assert_allclose(store.kernel("relative-size")[:], expected, atol=1e-6)
    assert len(store.training_curves["relative-size"]) == 6

    model = graphgram.GraphClustering(2, **TRAINED).fit(graphs)
    assert model.labels_.tolist() == store.clusters["cluster"].to_pylist()
    new = random_graphs(1, count=20)
    assigned = store.assign(new)["cluster"].to_pylist()
    assert model.predict(new).tolist() == assigned
    assert set(assigned) == {0, 1}


def test_a_trainable_kernel_resumes_from_its_checkpoint(register, tmp_path, monkeypatch, caplog):
    register()
    source = write_tu(tmp_path / "tu", random_graphs(0, count=40))
    clean = run(source, tmp_path / "clean", TRAINED)
    put = Objects.put

    def stop_at_the_third_epoch(objects, path, data):
        if path.endswith("checkpoint.npz") and graphgram.Checkpoint.from_npz(data).epochs == 3:
            raise KeyboardInterrupt
        put(objects, path, data)

    with monkeypatch.context() as patch:
        patch.setattr(import_module("graphgram.stages.train"), "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(Objects, "put", stop_at_the_third_epoch)
        with pytest.raises(KeyboardInterrupt):
            run(source, tmp_path / "out", TRAINED)
    caplog.set_level("INFO", "graphgram")
    resumed = run(source, tmp_path / "out", TRAINED)
    assert "4 epochs trained, 2 reused" in caplog.text
    np.testing.assert_array_equal(matrices(resumed), matrices(clean))
    assert resumed.training_curves == clean.training_curves


def test_a_trainable_kernel_that_uses_classes_is_kept_from_the_scores(register, tmp_path):
    register("epochs: int = 6", "epochs: int = 6\n    uses_classes = property(lambda self: True)")
    graphs = random_graphs(0, count=40)
    summary = run(write_tu(tmp_path / "tu", graphs), tmp_path / "out", TRAINED).summary()
    assert summary["used_classes"] == ["relative-size"]
    assert summary["scores"] is None
    with pytest.raises(graphgram.InputError, match="never uses classes, so give relative-size"):
        graphgram.GraphClustering(2, **TRAINED).fit(graphs)


@pytest.mark.slow
def test_a_trainable_kernel_is_planned_run_and_verified_without_torch(register, tmp_path):
    register()
    (tmp_path / "torch.py").write_text("raise ImportError('torch must not be needed')")
    source = write_tu(tmp_path / "tu", random_graphs(0, count=40))
    settings = flags(QUICK | TRAINED | {"compute.device": "cpu"})
    path = os.pathsep.join([str(tmp_path), *sys.path])
    for arguments in (
        ["plan", source, *settings],
        ["run", source, "--store", "out", *settings],
        ["verify", "out"],
    ):
        ran = cli(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path})
        assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def first_checkpoint", "def other", "lacks first_checkpoint"),
        ("self.epochs):", "self.epochs - 1):", "no checkpoint for epoch 6"),
        ("size}, losses)", "size})", "no checkpoint for epoch 1"),
        ("return self.with_state(", "return self or dict(", "left the kernel's state as it was"),
        ('{"size": np.array', '{"loss_curve": np.array', "cannot be named 'loss_curve'"),
    ],
)
def test_a_faulty_trainable_kernel_is_named(register, tmp_path, old, new, message):
    register(old, new)
    with pytest.raises(graphgram.GraphgramError, match=message):
        run(write_tu(tmp_path / "tu", random_graphs(0)), tmp_path / "out", TRAINED)
