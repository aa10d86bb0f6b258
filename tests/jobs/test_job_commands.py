"""The jobs from the command line, and the structures in what is written."""

import csv
import json

import pytest
from rdkit import Chem

from builders import random_graphs, write_named, write_tu
from graphgram import GraphgramWarning, InputError
from running import cli, run

QUERY = "c1(C)ccc(cc1)S(=O)(=O)Nc1nccc(n1)C"


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def succeeds(*arguments):
    ran = cli(*arguments)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@pytest.mark.slow
@pytest.mark.parametrize("of_molecules", ["lowrank"], indirect=True)
def test_the_commands(screened, screen, tmp_path):
    store, file = screened.summary()["store"], tmp_path / "table.csv"
    assert "7 picked" in succeeds("pick", store, "-n", 7, "--out", file)
    assert [row["id"] for row in rows_of(file)] == screened.pick(7)["id"].to_pylist()

    leakage = json.loads(succeeds("split", store, "--test", 0.25, "--out", file, "--json"))
    assert [row["part"] for row in rows_of(file)].count("test") == leakage["sizes"]["test"]
    assert "ARI of 1.000" in succeeds("compare", store, store)

    _, first, _ = succeeds(
        "neighbors", "--smiles", QUERY, "--store", store, "-k", 2, "--join"
    ).splitlines()
    assert {"s0-0", "1.000", Chem.CanonSmiles(QUERY), "inactive"} <= set(first.split())

    for arguments, message in [
        (["neighbors", "--smiles", "C1CC", "--store", store], "'C1CC' gives no molecule"),
        (["pick", store, "-n", 3, "--out", screen], "over a source"),
    ]:
        ran = cli(*arguments)
        assert (ran.returncode, message in ran.stderr, "Traceback" in ran.stderr) == (
            2,
            True,
            False,
        )


@pytest.mark.slow
def test_exports_carry_each_molecules_structure(screened, screen, tmp_path):
    given = {row["name"]: row["smiles"] for row in rows_of(screen)}
    for what in ("clusters", "representatives", "neighbors"):
        screened.export(what, tmp_path / "table.csv")
        rows = rows_of(tmp_path / "table.csv")
        assert [row["smiles"] for row in rows] == [Chem.CanonSmiles(given[r["id"]]) for r in rows]
    assert all(row["neighbor_smiles"] == Chem.CanonSmiles(given[row["neighbor"]]) for row in rows)

    screened.export("clusters", tmp_path / "table.csv", join=True)
    assert {row["id"]: row["smiles"] for row in rows_of(tmp_path / "table.csv")} == given

    screened.export("clusters", tmp_path / "table.sdf", join=True)
    read = list(Chem.SDMolSupplier(tmp_path / "table.sdf"))
    assert [molecule.GetProp("_Name") for molecule in read] == screened.ids
    assert list(map(Chem.MolToSmiles, read)) == list(map(Chem.CanonSmiles, given.values()))
    assert [m.GetIntProp("cluster") for m in read] == screened.clusters["cluster"].to_pylist()
    assert read[1].GetProp("outcome") == "active"

    screened.export("neighbors", tmp_path / "table.sdf", ids=["s0-1"], join=True)
    for molecule in list(Chem.SDMolSupplier(tmp_path / "table.sdf")):
        assert Chem.MolToSmiles(molecule) == Chem.CanonSmiles(given["s0-1"])


def test_text_cannot_end_an_sdf_record_and_stereo_survives(tmp_path, out):
    smiles = ["C[C@H](N)C(=O)O", "C/C=C\\Cl", "CC=CCl"]
    with (tmp_path / "m.csv").open("w") as file:
        rows = zip(["$$$$", "M  END", "c"], smiles, ["a\n\n$$$$\nb", "> <x>", ""], strict=True)
        csv.writer(file).writerows([["name", "smiles", "note"], *rows])
    store = run(tmp_path / "m.csv", out, {"source.id_column": "name"})
    store.export("clusters", tmp_path / "m.sdf", join=True)
    read = list(Chem.SDMolSupplier(tmp_path / "m.sdf"))
    assert list(map(Chem.MolToSmiles, read)) == list(map(Chem.CanonSmiles, smiles))
    assert read[0].GetProp("note") == "a  $$$$ b"


def test_other_graphs_cannot_be_sdf(tmp_path, out):
    store = run(write_named(tmp_path / "g.parquet", random_graphs(0)), out)
    with pytest.raises(InputError, match="no structures"):
        store.export("clusters", tmp_path / "g.sdf")
    assert not (tmp_path / "g.sdf").exists()


def test_a_molecule_draws_a_warning_from_a_store_of_other_graphs(tmp_path, out):
    store = run(write_tu(tmp_path / "graphs", random_graphs(0, attributes=0)), out)
    with pytest.warns(GraphgramWarning, match="labelled by element"):
        store.neighbors(smiles="CCO")
