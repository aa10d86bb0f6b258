"""The guides and the store's page, run as they are written.

A line below a command must be in its output.
"""

import inspect
import os
import re
import shutil
import sys
from pathlib import Path

import grakel
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import graphgram
from builders import for_grakel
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


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::graphgram.GraphgramWarning")
def test_the_guide_to_models_prints_about_what_it_says(data, tmp_path, monkeypatch):
    shutil.copy(data / "smiles/HIV.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    for _, code in blocks_of("guides/models.md"):
        exec(code, names)
    page = (ROOT / "docs/guides/models.md").read_text()
    stated = re.search(r"about `ROC AUC (.+), R² (.+?)`", page).groups()
    assert [names["auc"], names["r_squared"]] == pytest.approx(list(map(float, stated)), abs=0.02)


@pytest.mark.slow
def test_the_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(ROOT / "docs/guides/notebook.ipynb", as_version=4)
    client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}})
    messages = []
    process_message = client.process_message
    client.process_message = lambda *given: messages.append(given[0]) or process_message(*given)
    client.execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    shown = "".join(str(message["content"]) for message in messages)
    assert "<progress value=" in shown
    assert "the cluster has 2 worker threads" in shown
    assert float(re.search(r"Accuracy on new graphs: ([\d.]+)", shown)[1]) > 0.9
    assert len(graphgram.open(tmp_path / "models.graphgram")) == 700


def test_the_script_ported_from_grakel_gives_the_same_results(data, mutag):
    results = []
    for _, code in blocks_of("grakel.md"):
        results.append(
            {"graphs": for_grakel(data / "tu/MUTAG.zip")[:100], "classes": mutag.classes[:100]}
        )
        exec(code, results[-1])
    before, after = results
    for name in ("K_train", "K_test", "accuracy"):
        np.testing.assert_allclose(after[name], before[name], rtol=0, atol=1e-6)


def test_the_page_on_grakel_places_each_of_its_classes_and_arguments():
    page = (ROOT / "docs/grakel.md").read_text()
    assert [name for name in grakel.__all__ if f"`{name}`" not in page] == []
    rows = re.findall(r"^\| `(\w+)` \| `(\w+Kernel\(.*?\))` \|(.*)\|$", page, re.MULTILINE)
    assert len(rows) == 15
    for theirs, ours, arguments in rows:
        assert eval(
            ours, {name: getattr(graphgram, name) for name in graphgram.__all__}
        ).get_params()
        named = {
            *re.findall(r"`(\w+)`", arguments),
            "n_jobs",
            "verbose",
            "normalize",
            "random_state",
        }
        assert set(inspect.signature(getattr(grakel, theirs)).parameters) <= named
