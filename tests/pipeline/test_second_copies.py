"""No single lost file costs a store its clusters."""

import json
import shutil

import pytest

import graphgram
from builders import write_named
from running import MODES, append, everything, run, verify


@pytest.fixture
def appended(graphs, out, tmp_path, mode):
    run(write_named(tmp_path / "old.parquet", graphs[:18]), out, mode)
    return everything(append(write_named(tmp_path / "new.parquet", graphs[18:]), out))


@pytest.mark.slow
def test_the_whole_model_comes_back_from_its_copy(appended, out):
    shutil.rmtree(out / "model")
    assert "model/clusters.npz" in verify(out, repair=True)
    assert (everything(graphgram.open(out))[2][:3], verify(out)) == (appended[2][:3], {})


@pytest.mark.slow
def test_what_can_be_derived_needs_no_copy(appended, out):
    for name in ("representatives.parquet", "landmarks.parquet", "projection.npz"):
        for path in out.rglob(name):
            path.unlink()
    verify(out, repair=True)
    clusters, _, representatives, _ = everything(graphgram.open(out))[2]
    assert clusters == appended[2][0]
    assert representatives["id"] == appended[2][2]["id"]
    assert verify(out) == {}


@pytest.mark.slow
def test_a_model_that_is_lost_twice_is_learned_again_with_a_warning(appended, out, caplog):
    for path in out.rglob("clusters.npz"):
        path.unlink()
    verify(out, repair=True)
    assert "some graphs will move" in caplog.text
    assert verify(out) == {}


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_text(path.read_text().replace('"graphs": 40', '"graphs": 41')),
    ],
    ids=["deleted", "emptied", "still JSON"],
)
def test_a_lost_manifest_is_named_and_brought_back(source, out, damage):
    before = everything(run(source, out))
    damage(out / "manifest.json")
    with pytest.raises(graphgram.StoreError, match=r"manifest\.json is .*verify .* --repair"):
        graphgram.open(out)
    assert list(verify(out)) == list(verify(out, repair=True)) == ["manifest.json"]
    assert (everything(graphgram.open(out)), verify(out)) == (before, {})
    damage(out / "manifest.json")
    assert everything(run(source, out)) == before


def test_a_manifest_may_be_reformatted(source, out):
    before = everything(run(source, out))
    fields = json.loads((out / "manifest.json").read_text())
    (out / "manifest.json").write_text(json.dumps(fields, sort_keys=True))
    assert everything(graphgram.open(out)) == before


def test_the_numbers_of_a_refit_survive_the_loss_of_the_clusters(graphs, out, tmp_path):
    run(write_named(tmp_path / "old.parquet", graphs[:12]), out, {"cluster.k": 4})
    before = append(write_named(tmp_path / "new.parquet", graphs[12:]), out, refit=True).clusters
    assert json.loads((out / "manifest.json").read_text())["clustering"]["numbers"] != [0, 1, 2, 3]
    (out / "results/clusters.parquet").unlink()
    verify(out, repair=True)
    assert graphgram.open(out).clusters == before


@pytest.mark.parametrize("how", ["exact", "lowrank"])
@pytest.mark.usefixtures("beside_arrays")
def test_a_repair_finds_sources_and_kernel_files_from_another_folder(
    graphs, out, tmp_path, monkeypatch, how
):
    home = tmp_path / "project [2026]"
    home.mkdir()
    for name in ("vectors.npy", "ids.txt"):
        shutil.copy(name, home)
    monkeypatch.chdir(home)
    write_named(home / "graphs.parquet", graphs)
    kernels = ["wl", {"kind": "vectors", "path": "vectors.npy", "ids": "ids.txt"}]
    before = everything(run("graph*.parquet", out, MODES[how] | {"kernels": kernels}))
    monkeypatch.chdir(tmp_path)
    (out / "graphs/part-00000000.parquet").unlink()
    verify(out, repair=True)
    assert everything(graphgram.open(out)) == before


def test_a_repair_reads_an_appended_file_with_the_settings_that_it_was_given(out, tmp_path):
    (tmp_path / "a.csv").write_text("n,smiles\n1,CC\n2,CO\n3,CN")
    (tmp_path / "b.csv").write_text("key,smiles\n4,CCO\n5,CCN")
    run(tmp_path / "a.csv", out, {"source.id_column": "n"})
    append(tmp_path / "b.csv", out, {"source.id_column": "key"})
    (out / "graphs/part-00000001.parquet").unlink()
    verify(out, repair=True)
    assert graphgram.open(out).ids == list("12345")
