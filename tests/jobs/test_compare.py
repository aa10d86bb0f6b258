"""Comparing clusterings and collections, and what counts as novel."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import adjusted_rand_score

from graphgram import InputError
from graphgram.learn.neighbors.novelty import limit_at, limits_by_size
from running import THRESHOLD, column, gc, run, verify


@pytest.mark.slow
def test_another_k_keeps_the_earlier_clustering(screen, of_molecules, out, tmp_path):
    coarse = run(screen, out, of_molecules | {"cluster.k": 2}).clusters
    store = run(screen, out, of_molecules)
    gc(out)
    assert list(store.summary()["earlier_clusterings"]) == ["k2"]
    store.export("clusters@k2", tmp_path / "k2.parquet")
    assert pq.read_table(tmp_path / "k2.parquet").drop_columns("smiles") == coarse

    found = store.compare("k2")["clusterings"]
    ours, theirs = column(store.clusters, "cluster"), column(coarse, "cluster")
    assert found["ari"] == pytest.approx(adjusted_rand_score(ours, theirs))
    assert (found["merged"], found["clusters"]) == (0, [2, 4])
    assert found["splits"]
    for split in found["splits"]:
        for piece in split["pieces"]:
            shared = (ours == piece["cluster"]) & (theirs == split["cluster"])
            assert piece["graphs"] == shared.sum()
    with pytest.raises(InputError, match="earlier clusterings are: k2"):
        store.compare("k3")
    assert verify(out) == {}


@pytest.mark.slow
def test_a_cluster_that_falls_into_singletons_has_split(screen, screened, of_molecules, out):
    fine = {"cluster.similarity": 1.0, "cluster.affinity": "dense"}
    found = screened.compare(run(screen, out, of_molecules | THRESHOLD | fine))["clusterings"]
    assert (found["split"], found["merged"]) == (4, 0)
    assert all(split["other_pieces"] > 10 for split in found["splits"])


@pytest.mark.slow
def test_what_each_collection_has_that_the_other_lacks(screen, screened, of_molecules, out):
    header, *lines = screen.read_text().splitlines()
    ethers = [f"ether{n},{'OCC' * n},inactive" for n in (4, 5)]
    other = out.parent / "other.csv"
    other.write_text("\n".join([header, *lines[5:90], *lines[120:], *ethers]))

    found = screened.compare(run(other, out, of_molecules | {"cluster.k": 3}))

    first, second = found["only_in_first"], found["only_in_second"]
    assert (first["graphs"], first["novel"], second["graphs"], second["novel"]) == (35, 30, 2, 2)
    assert all(row["id"].startswith("s3-") for row in first["most_novel"])
    assert found["clusterings"]["graphs"] == 88


def test_row_numbers_do_not_make_two_collections_the_same(tmp_path):
    stores = []
    for name, atom in [("first", "C"), ("second", "CO")]:
        (tmp_path / f"{name}.smi").write_text("".join(f"C{atom * n} {n}\n" for n in range(1, 9)))
        stores.append(run(tmp_path / f"{name}.smi", tmp_path / name))
    assert stores[0].compare(stores[1])["clusterings"] is None


def test_large_and_small_molecules_without_an_analogue_are_novel(screened, tmp_path):
    new = ["BrBr", "NC(CS)C(=O)" * 8 + "O", "CCCc1ccc(cc1)S(=O)(=O)Nc1nccc(n1)C", "FC(F)(F)I"]
    (tmp_path / "new.csv").write_text(
        "name,smiles,outcome\n" + "".join(f"n{n},{text},\n" for n, text in enumerate(new))
    )
    assert screened.assign(tmp_path / "new.csv")["novel"].to_pylist() == [True, True, False, False]


def test_the_limit_of_novelty_flags_every_size_alike():
    rng = np.random.default_rng(0)
    nodes = rng.integers(5, 60, 40_000)
    novelty = rng.normal(0.6 - nodes / 200, 0.08)
    flagged = novelty > limit_at(limits_by_size(novelty, nodes), nodes)
    assert 0.5 < flagged[nodes < 32].mean() / flagged[nodes >= 32].mean() < 2
