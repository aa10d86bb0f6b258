"""Kernels from other packages, starting with the manual's own example."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphgram
from builders import random_graphs, write_tu
from running import cli, run, tiles

BLOCKS = dict(
    re.findall(
        r"```(\w+)\n(.*?)```", (Path(__file__).parents[1] / "docs/plugins.md").read_text(), re.S
    )
)


@pytest.mark.slow
def test_the_example_installs_and_runs_on_workers(tmp_path):
    package, site = tmp_path / "package", tmp_path / "site"
    package.mkdir()
    (package / "density_kernel.py").write_text(BLOCKS["python"])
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
    """Make an edited copy of the example importable and registered."""

    def register(old="", new=""):
        (tmp_path / "density_kernel.py").write_text(BLOCKS["python"].replace(old, new))
        (info := tmp_path / "density_kernel-1.0.dist-info").mkdir(exist_ok=True)
        (info / "METADATA").write_text("Name: density-kernel\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(
            "[graphgram.kernels]\ndensity = density_kernel:Density\n"
        )
        sys.modules.pop("density_kernel", None)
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
