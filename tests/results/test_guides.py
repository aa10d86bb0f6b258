"""The guides and the store's page, run as they are written.

A line below a command must be in its output.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from services import ROOT, execute


def blocks_of(page):
    return re.findall(
        r"```(console|python)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL
    )


@pytest.mark.slow
@pytest.mark.parametrize("guide", ["molecules", "benchmark", "inspect"])
def test_a_guide(guide, data, tmp_path, monkeypatch):
    for name in ("smiles/HIV.csv", "tu/MUTAG.zip"):
        shutil.copy(data / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    checked = 0
    for language, code in blocks_of(f"guides/{guide}.md"):
        if language == "python":
            exec(code, names)
        for command, *shown in map(str.splitlines, re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]):
            output = execute("bash", "-c", command)
            assert [
                line for line in shown if line.removesuffix("...").removeprefix("...") not in output
            ] == []
            checked += len(shown)
    assert checked


def test_a_store_reads_with_zarr_and_pyarrow_alone(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").symlink_to(store.summary()["store"])
    _, code = blocks_of("store.md")[0]
    names = {}
    exec(code, names)
    np.testing.assert_allclose(names["corner"], store.kernel("combined")[:10, :10], atol=1e-6)
    assert names["ids"].tolist() == names["graphs"]["id"].to_pylist() == store.ids
    assert (names["weights"], names["clusters"]) == (store.weights, store.clusters)
