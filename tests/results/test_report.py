"""The report, in a real browser."""

from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from rdkit import Chem, RDConfig
from sklearn.decomposition import KernelPCA
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import graphgram
from builders import blobs, molecules, write_named
from graphgram.config import load_config
from graphgram.graphs import without_structures
from graphgram.report import sampling
from graphgram.report.clusters import Clusters
from graphgram.report.molecules import as_molecule, sketch_molecule
from graphgram.report.projection import project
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


def cells(page, number):
    """Return a column of the table of clusters, counting from 1."""
    return page.locator(f"#clusters td:nth-child({number})").all_inner_texts()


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
    clusters = store.describe_clusters()["cluster"].to_pylist()
    assert cells(page, 1) == list(map(str, clusters))
    drawn = np.isin(column(store.representatives, "cluster"), clusters[:24])
    assert page.locator(".card svg:has(path)").count() == drawn.sum()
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
    assert page.locator("#eigenvalues").is_visible()


@pytest.mark.slow
def test_the_demo(browser, tmp_path):
    source = f"{RDConfig.RDDataDir}/NCI/first_5K.smi"
    config = str(ROOT / "configs/demo.yaml")
    run_pipeline(load_config([source], str(tmp_path), config, ["compute.workers=0"]))
    page = opened(browser, graphgram.open(tmp_path))
    assert "A sample of 1,200 of the 4,991 graphs" in page.inner_text("body")
    assert page.locator(".card svg:has(.bond-0)").count() == page.locator(".card svg").count()
    assert RDConfig.RDDataDir not in page.inner_text("body")
    assert page.locator("#rejects tr").count() == 1 + 8


@pytest.mark.slow
def test_ids_classes_and_names_stay_text(browser, store, graphs):
    page = opened(browser, store)
    assert page.inner_text("h1") == "<img src=x>"
    assert page.locator("#confusion th").all_inner_texts()[-2] == "<i>one</i>"
    assert "<i>one</i>" in page.locator("#map-class .legendtext").all_text_contents()
    for name in graphs.ids[:4]:
        page.fill("#search", name)
        cluster = store.describe_graph(name)["cluster"]
        page.locator("#clusters tbody tr").nth(cells(page, 1).index(str(cluster))).click()
        assert name in page.locator("#members figcaption > b").all_text_contents()


@pytest.mark.slow
def test_findings_lead_and_the_table_and_the_map_respond(browser, data, tmp_path):
    settings = ["compute.workers=0", "source.class_column=p_np", "source.id_column=num"]
    run_pipeline(load_config([str(data / "smiles/BBBP.csv")], str(tmp_path), None, settings))
    store = graphgram.open(tmp_path)
    page, summary = opened(browser, store), store.describe_clusters().to_pylist()
    assert f"Cluster {summary[0]['cluster']}: {summary[0]['count']} of" in page.inner_text(
        "#findings"
    )
    assert page.locator("h2").all_inner_texts()[::6] == ["The clusters", "Diagnostics"]

    sizes = sorted(row["size"] for row in summary)
    for expected in (sizes[::-1], sizes):
        page.get_by_role("button", name="Size").click()
        assert cells(page, 2) == list(map(str, expected))

    page.fill("#search", summary[0]["scaffold"])
    assert str(summary[0]["cluster"]) in cells(page, 1)
    assert len(cells(page, 1)) < len(summary) / 2
    page.locator("#clusters tbody tr").first.click()
    members = page.locator("#members figcaption > b").all_text_contents()
    clusters = column(store.clusters, "cluster")[store.positions(members)]
    assert len(members) > 5
    assert set(map(str, clusters)) == {cells(page, 1)[0]}
    page.fill("#search", "no such thing")
    assert (cells(page, 1), page.inner_text("#matches")) == ([], "0 found")

    page.locator("#map-cluster .scatterlayer .point").last.hover(force=True)
    page.wait_for_selector("#tooltip svg path")
    graph = store.describe_graph(page.inner_text("#tooltip b"))
    assert f"cluster {graph['cluster']}" in page.inner_text("#tooltip")
    assert page.inner_text("#tooltip code") in graphgram.read_graphs(tmp_path).smiles


def report_sample(store):
    objects = Objects.at(store.summary()["store"])
    manifest = CompleteManifest.of(objects, manifest_file.load(objects))
    return sampling.ReportSample.of(Clusters.read(objects, manifest), leading=[0])


def test_the_map_shows_more_groups_than_it_has_axes():
    kernel, groups = blobs([15] * 10)
    on_map, by_pca = (
        cross_val_score(KNeighborsClassifier(), points, groups).mean()
        for points in (project(kernel), KernelPCA(2, kernel="precomputed").fit_transform(kernel))
    )
    assert on_map > 0.95 > by_pca


def test_the_heat_map_is_in_order_of_cluster(store):
    sample = report_sample(store)
    rows = sample.in_heat_map
    np.testing.assert_allclose(sample.combined, store.kernel("combined")[rows, rows], atol=1e-6)
    clusters = column(store.clusters, "cluster")
    assert clusters[rows].tolist() == sorted(clusters)


def test_what_is_read_is_bounded(store, monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_STRIPS", 2)
    assert report_sample(store).mapped.tolist() == [*range(16), *range(32, 40)]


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


def test_salts_keep_their_charges_on_the_map():
    choline, acetate = map(sketch_molecule, molecules(["C[N+](C)(C)CCO.[Cl-]", "CC(=O)[O-].[Na+]"]))
    assert sorted(choline["labels"].values()) == ["Cl-", "N+", "OH"]
    assert sorted(acetate["labels"].values()) == ["Na+", "O", "O-"]
