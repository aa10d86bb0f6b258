"""A store knows a molecule by its structure."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import graphgram
from builders import molecules, random_smiles, write_named
from graphgram import InputError, StoreError
from graphgram.graphs import without_structures
from running import MODES, append, run, snapshot, tiles, verify

ECFP = {"kernels": [{"kind": "ecfp", "chirality": True}], "source.shard_size": 7}
LENIENT = {"source.max_rejected": 1}
ALANINE, RESPELLED, MIRRORED = "C[C@H](N)C(=O)O", "OC(=O)[C@@H](N)C", "C[C@@H](N)C(=O)O"
SOME = {f"m{n}": smiles for n, smiles in enumerate(random_smiles(0, 20))}


def write(path, smiles_by_id):
    rows = [f"{smiles} {name}" for name, smiles in smiles_by_id.items()]
    path.write_text("\n".join(rows))
    return path


def expected(*paths):
    smiles = [text for path in paths for text in graphgram.read_graphs(path).smiles]
    return graphgram.ECFPKernel(chirality=True).fit_transform(molecules(smiles))


def counts(store):
    appended = store.summary()["last_run"]["appended"]
    return appended["added"], appended["known"], appended["conflicts"]


@pytest.fixture
def first(tmp_path):
    return write(tmp_path / "first.smi", SOME | {"ala": ALANINE})


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Work beside a store of molecules that format 1 wrote, and return the store."""
    shutil.unpack_archive(Path(__file__).parents[1] / "release/format-1/molecules.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    return Path("store")


@pytest.mark.parametrize("mode", ["exact", "lowrank"])
def test_nothing_is_reused_for_a_mirror_image(tmp_path, out, mode):
    settings = ECFP | MODES[mode]
    for last in (ALANINE, MIRRORED):
        source = write(tmp_path / "source.smi", SOME | {"ala": ALANINE, "last": last})
        store = run(source, out, settings)
        np.testing.assert_allclose(store.kernel("ecfp")[:], expected(source), atol=1e-6)
    fresh = run(source, tmp_path / "fresh", settings)
    np.testing.assert_allclose(store.kernel("combined")[:], fresh.kernel("combined")[:], atol=1e-5)
    assert store.kernel("combined")[:][-1, -2] < 0.9
    assert tiles(run(source, out, settings))[0] == 0


def test_the_order_of_stereoisomers_does_not_choose_the_landmarks(tmp_path):
    centres = ["[C@H](F)", "[C@@H](F)", "C(F)"]
    isomers = [f"C{a}N{b}O{c}Cl" for a in centres for b in centres for c in centres]
    rows = [(f"m{n}", smiles) for n, smiles in enumerate(isomers)]
    settings = ECFP | {"gram.mode": "lowrank", "gram.landmarks": 8}
    forward = run(write(tmp_path / "a.smi", dict(rows)), tmp_path / "a", settings)
    backward = run(write(tmp_path / "b.smi", dict(rows[::-1])), tmp_path / "b", settings)
    np.testing.assert_allclose(
        forward.kernel("combined")[:], backward.kernel("combined")[:][::-1, ::-1], atol=1e-5
    )


@pytest.mark.parametrize("settings", [{}, ECFP], ids=["released kernels", "ecfp"])
def test_another_spelling_is_known_and_a_mirror_image_is_not(tmp_path, first, out, settings):
    run(first, out, settings)
    respelled = write(tmp_path / "a.smi", {"ala": RESPELLED, "a": "CO"})
    assert counts(append(respelled, out)) == (1, 1, 0)
    mirrored = write(tmp_path / "b.smi", {"ala": MIRRORED, "b": "CN"})
    assert counts(append(mirrored, out, LENIENT)) == (1, 0, 1)


def test_a_run_may_respell_an_appended_molecule_but_not_mirror_it(tmp_path, out):
    run(write(tmp_path / "first.smi", SOME), out)
    append(write(tmp_path / "later.smi", {"ala": ALANINE}), out)
    with pytest.raises(InputError, match="lack 1 graphs that were appended"):
        run(write(tmp_path / "all.smi", SOME | {"ala": MIRRORED}), out)
    assert run(write(tmp_path / "all.smi", SOME | {"ala": RESPELLED}), out).ids[-1] == "ala"


def test_a_repair_takes_another_spelling_but_not_a_mirror_image(first, out):
    before = run(first, out, ECFP).kernel("ecfp")[:]
    (out / "graphs/part-00000002.parquet").unlink()
    write(first, SOME | {"ala": MIRRORED})
    with pytest.raises(StoreError, match="cannot be rebuilt"):
        verify(out, repair=True)
    write(first, SOME | {"ala": RESPELLED})
    verify(out, repair=True)
    assert not verify(out)
    np.testing.assert_array_equal(graphgram.open(out).kernel("ecfp")[:], before)


def test_shards_as_a_source_keep_their_structures(tmp_path, first, out):
    run(first, out, {"source.shard_size": 7})
    store = run(out, tmp_path / "again", ECFP)
    np.testing.assert_allclose(store.kernel("ecfp")[:], expected(first), atol=1e-6)


def test_plain_graphs_join_molecules_unless_a_kernel_needs_structures(tmp_path, first, out):
    plain = write_named(tmp_path / "plain.parquet", without_structures(molecules(["CCO", "CCN"])))
    run(first, out)
    assert counts(append(plain, out)) == (2, 0, 0)
    respelled = write(tmp_path / "a.smi", {"ala": RESPELLED, "a": "CO"})
    assert counts(append(respelled, out)) == (1, 1, 0)
    for shard in (out / "graphs").iterdir():
        shard.unlink()
    verify(out, repair=True)
    assert not verify(out)

    store = run(first, tmp_path / "strict", ECFP)
    with pytest.raises(InputError, match="'g0' has no molecular structure"):
        append(plain, tmp_path / "strict")
    with pytest.raises(InputError, match="'g0' has no molecular structure"):
        store.assign(graphgram.read_graphs(plain))


@pytest.mark.filterwarnings("ignore:Left out 1 of")
@pytest.mark.parametrize("appended", [[], ["later.smi"]])
def test_a_released_store_says_what_it_lacks_and_the_remedy_works(released, appended, caplog):
    for path in appended:
        append(path, released)
    ids = graphgram.open(released).ids
    kernels = {"kernels": ECFP["kernels"]}
    with pytest.raises(InputError, match=r"no molecular structure.*repeat 'graphgram run'"):
        append(None, released, kernels, refit=True)
    store = run("first.smi", released, kernels)
    assert store.ids == ids
    np.testing.assert_allclose(store.kernel("ecfp")[:], expected("first.smi", *appended), atol=1e-6)
    assert "replaces" not in caplog.text
    assert not (released / "previous").exists()
    assert not verify(released)
    assert tiles(run("first.smi", released, kernels))[0] == 0


def test_a_released_store_warns_of_what_it_cannot_do_without_structures(released, caplog):
    append("later.smi", released)
    assert "lacks its molecules' structures" not in caplog.text
    append("later.smi", released)
    assert "compared by their atoms as written" in caplog.text
    append(None, released, {"recipe": "auto", "kernels": None}, refit=True)
    assert "the recipe cannot use fingerprints" in caplog.text


def test_queries_are_compared_by_structure(tmp_path, first, out):
    store = run(first, out, ECFP)
    smiles = [RESPELLED, f"Cl.{ALANINE}", MIRRORED]
    file = write(tmp_path / "queries.smi", dict(zip("abc", smiles, strict=True)))
    for queries in (file, molecules(smiles)):
        nearest = store.neighbors(queries, k=1).to_pydict()
        assert nearest["neighbor"] == ["ala"] * 3
        assert nearest["similarity"][:2] == pytest.approx([1, 1])
        assert nearest["similarity"][2] < 0.9
        assert store.assign(queries)["novelty"][0].as_py() == pytest.approx(0, abs=1e-6)


def test_a_released_store_is_left_as_it_was_if_an_appended_file_is_gone(released):
    append("later.smi", released)
    Path("later.smi").unlink()
    before = snapshot(released / "graphs")
    with pytest.raises(InputError, match="is not among the SMILES or SDF records"):
        run("first.smi", released, {"kernels": ["ecfp"]})
    assert snapshot(released / "graphs") == before
    assert not verify(released)
