import csv

import numpy as np
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator
from rdkit.ML.Cluster import Butina
from sklearn.metrics import adjusted_rand_score

from builders import random_graphs, write_named
from graphgram import InputError
from graphgram.stages.cluster import threshold
from running import MODES, SEMIDEFINITE, append, column, everything, run, true_combined, verify

THRESHOLD = {"cluster.method": "threshold", "cluster.k": "auto", "cluster.affinity": "dense"}


def centres_of(store):
    """Return the row of each graph's centre."""
    table = store.representatives
    rows = dict(zip(column(table, "cluster"), store.positions(column(table, "id")), strict=True))
    return np.array([rows[cluster] for cluster in column(store.clusters, "cluster")])


def check_threshold(store, similarities, least):
    centres = centres_of(store)
    to_centre = similarities[np.arange(len(store)), centres]
    assert to_centre.min() >= least - 1e-6
    np.testing.assert_allclose(column(store.clusters, "similarity"), to_centre, atol=1e-5)
    distinct = np.unique(centres)
    assert np.triu(similarities[np.ix_(distinct, distinct)], 1).max() < least


@pytest.mark.slow
def test_it_is_rdkits_butina_but_for_ties(data, tmp_path, out):
    with (data / "panel/chembl-targets.csv").open() as file:
        smiles = [row["smiles"] for row in csv.DictReader(file) if "." not in row["smiles"]][:600]
    (tmp_path / "some.smi").write_text("\n".join(smiles))
    settings = THRESHOLD | {"kernels": ["ecfp"], "gram.tile": 256, "cluster.similarity": 0.55}
    store = run(tmp_path / "some.smi", out, settings)

    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    prints = [generator.GetSparseFingerprint(Chem.MolFromSmiles(text)) for text in smiles]
    tanimoto = np.array([DataStructs.BulkTanimotoSimilarity(one, prints) for one in prints])
    check_threshold(store, tanimoto, 0.55)

    # Among graphs with equally many neighbours RDKit takes the last, so ours are put there.
    centres = centres_of(store)
    made = np.load(out / "model/clusters.npz")["centres"]
    order = np.concatenate([np.setdiff1d(np.arange(len(smiles)), made), made[::-1]])
    distances = 1 - tanimoto[np.ix_(order, order)]
    theirs = Butina.ClusterData(distances, len(order), 0.45 + 1e-9, isDistData=True)
    assert {order[cluster[0]]: sorted(order[list(cluster)]) for cluster in theirs} == {
        centre: np.flatnonzero(centres == centre).tolist() for centre in made
    }
    assert 20 < len(theirs) < 400


@pytest.mark.slow
def test_singletons_stay_single_and_new_molecules_are_placed(screen, of_molecules, out, tmp_path):
    store = run(screen, out, of_molecules | THRESHOLD | {"cluster.similarity": 0.5})
    check_threshold(store, store.kernel("ecfp")[:], 0.5)
    before = column(store.clusters, "cluster")
    assert np.bincount(before)[before[-3:]].tolist() == [1, 1, 1]
    assert store.assign(screen)["cluster"].to_pylist() == before.tolist()

    new = tmp_path / "new.csv"
    analogue = "CCCc1ccc(cc1)S(=O)(=O)Nc1nccc(n1)C"
    new.write_text(f"name,smiles,outcome\nnear,{analogue},\nfar,{'OCC' * 5},\nfar2,{'OCC' * 6},\n")
    answers = store.assign(new).to_pydict()
    assert (answers["cluster"][1:], answers["outlier"]) == ([-1, -1], [False, True, True])

    store = append(new, out)
    *kept, near, far, far2 = column(store.clusters, "cluster")
    assert kept == before.tolist()
    assert near == answers["cluster"][0]
    assert near in before[:30]
    assert far == far2 == before.max() + 1
    check_threshold(store, store.kernel("ecfp")[:], 0.5)

    expected = everything(store)
    (out / "results/clusters.parquet").unlink()
    verify(out, repair=True)
    assert everything(append(new, out)) == expected

    store.remove(["far", "far2"])
    assert column(append(new, out).clusters, "cluster")[-1] == far + 1


@pytest.mark.slow
def test_any_graphs_and_both_modes_give_the_same_clusters(tmp_path):
    source = write_named(tmp_path / "graphs.parquet", random_graphs(3, count=60))
    settings = THRESHOLD | {"kernels": SEMIDEFINITE, "combine.calibrate": True}
    settings |= {"cluster.similarity": 0.5, "combine.method": "average"}
    stores = [run(source, tmp_path / name, settings | MODES[name]) for name in ("exact", "lowrank")]
    check_threshold(stores[0], true_combined(stores[0]), 0.5)
    exact, low_rank = (column(store.clusters, "cluster") for store in stores)
    assert adjusted_rand_score(exact, low_rank) == 1
    assert 1 < exact.max() < 55


def test_a_threshold_that_links_too_much_is_refused(screen, out, monkeypatch):
    monkeypatch.setattr(threshold, "MOST_CLOSE_GRAPHS", 20)
    with pytest.raises(InputError, match=r"cluster\.similarity: at 0\.01.*Raise it"):
        run(screen, out, THRESHOLD | {"kernels": ["ecfp"], "cluster.similarity": 0.01})
