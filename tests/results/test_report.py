"""The report, in a real browser."""

from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from rdkit import Chem, RDConfig
from sklearn.decomposition import KernelPCA
from sklearn.metrics import confusion_matrix

import graphgram
from builders import write_named
from graphgram.config import load_config
from graphgram.graphs import without_structures
from graphgram.report import sampling
from graphgram.report.molecules import as_molecule
from graphgram.runner import run_pipeline
from graphgram.store import manifest_file
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from running import append, column, run
from services import ROOT, program

FIGURES = {
    "map-cluster",
    "combined",
    "sizes",
    "eigenvalues",
    "weights",
    "loss",
    "agreement",
    "base-0",
    "stages",
}
MARKS = ".scatterlayer .point, .scatterlayer .js-line, .barlayer .point, .heatmaplayer image"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


def opened(browser, store):
    """Open a store's report, check that it is sound, and return the page."""
    file = Path(store.summary()["store"], "report.html")
    page = browser.new_page(offline=True)
    trouble = []

    def note_error(message):
        if message.type == "error":
            trouble.append(message.text)

    def note_request(request):
        if not request.is_navigation_request():
            trouble.append(request.url)

    page.on("console", note_error)
    page.on("request", note_request)
    for event in ("pageerror", "dialog"):
        page.on(event, trouble.append)
    page.goto(file.as_uri())
    page.wait_for_function(
        "marks => [...document.querySelectorAll('.plot')].every(p => p.querySelector(marks))",
        arg=MARKS,
    )
    assert {plot.get_attribute("id") for plot in page.locator(".plot").all()} >= FIGURES
    assert [found for found in trouble if not str(found).startswith(("data:", "blob:"))] == []
    assert page.locator(".card").count() == len(store.summary()["cluster_sizes"])
    assert page.locator(".card svg:has(path)").count() == len(store.representatives)
    assert file.stat().st_size < 10e6
    return page


@pytest.mark.slow
def test_mutag(browser, data, tmp_path):
    run_pipeline(
        load_config(
            [str(data / "tu/MUTAG.zip")], str(tmp_path), None, ["cluster.k=2", "compute.workers=0"]
        )
    )
    store = graphgram.open(tmp_path)
    page = opened(browser, store)
    classes = graphgram.read_graphs(data / "tu/MUTAG.zip").classes
    expected = confusion_matrix(
        np.unique(classes, return_inverse=True)[1], column(store.clusters, "cluster")
    )
    assert page.locator("#confusion td").all_inner_texts() == [
        str(count) for count in expected.ravel()
    ]
    assert page.locator("#map-class .point").count() == 188


@pytest.mark.slow
def test_the_demo(browser, tmp_path):
    source = f"{RDConfig.RDDataDir}/NCI/first_5K.smi"
    config = str(ROOT / "configs/demo.yaml")
    run_pipeline(load_config([source], str(tmp_path), config, ["compute.workers=0"]))
    page = opened(browser, graphgram.open(tmp_path))
    assert "A sample of 2,000 of the 4,991 graphs" in page.inner_text("body")
    assert page.locator(".card svg:has(.bond-0)").count() == page.locator(".card svg").count()
    assert RDConfig.RDDataDir not in page.inner_text("body")
    assert page.locator("#rejects tr").count() == 1 + 8


@pytest.mark.slow
def test_ids_classes_and_names_stay_text(browser, store, graphs):
    page = opened(browser, store)
    assert page.inner_text("h1") == "<img src=x>"
    assert page.locator("#confusion th").all_inner_texts()[-2] == "<i>one</i>"
    assert "<i>one</i>" in page.locator("#map-class .legendtext").all_text_contents()
    hovered = page.evaluate("""() => {
        const plot = document.getElementById("map-cluster");
        return plot.data.flatMap((trace, curveNumber) => trace.x.map((_, pointNumber) => {
            Plotly.Fx.hover(plot, [{curveNumber, pointNumber}]);
            const text = plot.querySelector(".hovertext tspan").textContent;
            Plotly.Fx.unhover(plot);
            return text;
        }));
    }""")
    assert sorted(hovered) == sorted(graphs.ids)


def report_sample(store):
    objects = Objects.at(store.summary()["store"])
    manifest = CompleteManifest.of(objects, manifest_file.load(objects))
    return sampling.ReportSample.of(objects, manifest)


def test_the_map_is_kernel_pca_and_the_heat_map_is_in_order_of_cluster(store):
    sample = report_sample(store)
    expected = KernelPCA(2, kernel="precomputed").fit_transform(
        store.kernel("combined")[:].astype(float)
    )
    np.testing.assert_allclose(np.abs(sample.points), np.abs(expected), atol=1e-4)
    ids = sample.in_heat_map["id"].to_pylist()
    np.testing.assert_allclose(sample.combined, store.kernel("combined").loc[ids, ids], atol=1e-6)
    in_order = sorted(store.clusters["cluster"].to_pylist())
    assert sample.in_heat_map["cluster"].to_pylist() == in_order


def test_what_is_read_is_bounded(store, monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_STRIPS", 2)
    assert report_sample(store).mapped["id"].to_pylist() == store.ids[:16] + store.ids[32:]


def test_warnings_come_first_and_an_append_renews_the_report(graphs, tmp_path):
    kernels = [{"kind": "mmd", "name": "wide", "bandwidths": 1e5}, "wl"]
    settings = {
        "kernels": kernels,
        "combine.calibrate": False,
        "combine.optimizer": "converging",
        "report": True,
    }
    out = tmp_path / "out"
    run(write_named(tmp_path / "old.parquet", graphs[:30]), out, settings)
    append(write_named(tmp_path / "new.parquet", graphs[30:]), out, {"report": True})
    warnings, _, rest = (out / "report.html").read_text().partition('id="summary"')
    assert "is flat" in warnings
    assert "collapsed onto" in warnings
    assert "40 graphs fall" in rest
    run(tmp_path / "old.parquet", out, {"cluster.k": 3})
    assert not (out / "report.html").exists()


def test_a_giant_cluster_is_a_warning(tmp_path):
    source = tmp_path / "chains.smi"
    source.write_text("\n".join(["C" * n for n in range(20, 39)] + ["[Na+].[Cl-]", "Cl"]))
    store = run(source, tmp_path / "out", {"kernels": ["vertex"], "combine.calibrate": False})
    assert any(
        "One giant cluster holds 90.5%" in warning for warning in store.summary()["warnings"]
    )


@pytest.mark.parametrize(
    "smiles",
    [
        "c1ccc2[nH]ccc2c1",
        "O=[N+]([O-])c1ccccc1O",
        "C[n+]1ccccc1",
        "C[N+](C)(C)C",
        "O=c1cc[nH]c(=O)[nH]1",
        "[O-][n+]1ccccc1",
        "[O-][n+]1onc2ccccc12",
        "CN=[N+]=[N-]",
        "C[S+](C)C",
        "O=Cl(=O)(=O)O",
        "N->[Pt](<-N)(Cl)Cl",
    ],
)
def test_charges_are_inferred_where_a_store_has_no_structures(tmp_path, smiles):
    (tmp_path / "one.smi").write_text(smiles)
    molecule, sound = as_molecule(without_structures(graphgram.read_graphs(tmp_path / "one.smi")))
    assert Chem.MolToSmiles(molecule) == Chem.CanonSmiles(smiles)
    assert sound is True


@pytest.mark.parametrize(
    "smiles", ["C[C@H]([NH3+])C(=O)[O-]", "C/C=C\\Cl", "[13CH3]O", "Cc1c[nH]cn1", "CC[O-].[Na+]"]
)
def test_a_molecule_is_drawn_as_it_was_given(tmp_path, smiles):
    (tmp_path / "one.smi").write_text(smiles)
    molecule, _ = as_molecule(graphgram.read_graphs(tmp_path / "one.smi"))
    assert Chem.MolToSmiles(molecule) == Chem.CanonSmiles(smiles)
