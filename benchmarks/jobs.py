"""Picks, splits, novelty and threshold clusters beside RDKit's, all judged by ECFP4 Tanimoto.

Fails if a target is missed.
"""

import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rdkit import Chem, DataStructs, rdBase
from rdkit.Chem import rdFingerprintGenerator
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from rdkit.ML.Cluster import Butina
from rdkit.SimDivFilters import MaxMinPicker

import graphgram
from harness import Targets, dataset, fresh_processes, peak_megabytes, run_command

SOURCES = ("panel/chembl-targets.csv", "smiles/HIV.csv")
PICKS = 500
THRESHOLD = 0.6
LOW_RANK = {"gram.mode": "lowrank", "compute.workers": 2}


def fingerprints(smiles: list[str]) -> list:
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    return [generator.GetFingerprint(Chem.MolFromSmiles(text)) for text in smiles]


def nearest(prints: list, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return each row's greatest similarity to any of the others, itself left out."""
    against = [prints[other] for other in others]
    found = (np.array(DataStructs.BulkTanimotoSimilarity(prints[row], against)) for row in rows)
    return np.array([own[others != row].max() for row, own in zip(rows, found, strict=True)])


def report(name: str, what: str, share: float, targets: Targets) -> None:
    if name == "graphgram":
        targets.at_most(what, share, 0.02, ".1%")
    else:
        print(f"{what}: {share:.1%}")


def check_picks(store: graphgram.Collection, prints: list, targets: Targets) -> None:
    started = time.perf_counter()
    picks = {"graphgram": store.positions(store.pick(PICKS)["id"].to_pylist())}
    print(f"{PICKS} picks took {time.perf_counter() - started:.1f} s")
    picks["RDKit"] = np.array(MaxMinPicker().LazyBitVectorPick(prints, len(prints), PICKS, seed=0))
    for name, rows in picks.items():
        similarities = nearest(prints, rows, rows)
        what = f"{name}: median {np.median(similarities):.3f}; picks with another at 0.5"
        report(name, what, np.mean(similarities >= 0.5), targets)


def scaffold_split(smiles: list[str]) -> np.ndarray:
    """Return whether each molecule is in the test set, which takes whole scaffolds at random."""
    series = defaultdict(list)
    for row, text in enumerate(smiles):
        series[MurckoScaffoldSmiles(text)].append(row)
    groups, is_test = list(series.values()), np.zeros(len(smiles), bool)
    for group in np.random.default_rng(0).permutation(len(groups)):
        is_test[groups[group]] = is_test.sum() + len(groups[group]) <= 0.2 * len(smiles)
    return is_test


def check_split(
    store: graphgram.Collection, smiles: list[str], prints: list, targets: Targets
) -> None:
    ours = np.array(store.split(0.2)["part"].to_pylist()) == "test"
    for name, is_test in [("graphgram", ours), ("scaffolds", scaffold_split(smiles))]:
        similarities = nearest(prints, np.flatnonzero(is_test), np.flatnonzero(~is_test))
        what = f"{name}: {is_test.mean():.1%} tested; with a training neighbour at 0.6"
        report(name, what, np.mean(similarities >= 0.6), targets)


def describe_novelty(store: graphgram.Collection, prints: list) -> None:
    """Ask about BBBP's drugs. One has no analogue if nothing stored is 0.35 similar to it."""
    drugs = graphgram.read_graphs(dataset("smiles/BBBP.csv"))
    is_flagged = np.array(store.assign(drugs)["novel"].to_pylist())
    rows = len(prints) + np.arange(len(drugs))
    similarities = nearest(prints + fingerprints(list(drugs.smiles)), rows, np.arange(len(prints)))
    is_large = drugs.node_counts > np.median(drugs.node_counts)
    for name, chosen in [
        ("small, with no analogue", (similarities < 0.35) & ~is_large),
        ("large, with no analogue", (similarities < 0.35) & is_large),
        ("with a neighbour at 0.5", similarities >= 0.5),
    ]:
        print(f"Called novel, {name}: {is_flagged[chosen].sum():,} of {chosen.sum():,}")


def butina(smiles: list[str]) -> tuple[float, float, int]:
    """Return the seconds, the MB and the number of clusters. The distances are held as float32."""
    started = time.perf_counter()
    prints = fingerprints(smiles)
    distances = np.empty((len(prints), len(prints)), np.float32)
    for row, one in enumerate(prints):
        lower = DataStructs.BulkTanimotoSimilarity(one, prints[: row + 1], returnDistance=True)
        distances[row, : row + 1] = distances[: row + 1, row] = lower
    clusters = Butina.ClusterData(distances, len(prints), 1 - THRESHOLD + 1e-6, isDistData=True)
    return time.perf_counter() - started, peak_megabytes(), len(clusters)


def check_threshold(source: Path, smiles: list[str], folder: Path, targets: Targets) -> None:
    with fresh_processes(1) as process:
        seconds, megabytes, count = process.submit(butina, smiles).result()
    print(f"RDKit's Butina: {seconds:.0f} s, {megabytes:,.0f} MB, {count:,} clusters")
    settings = LOW_RANK | {"kernels": "[ecfp]", "cluster.method": "threshold", "report": "false"}
    ours = run_command("run", source, "--store", folder / "threshold", settings=settings)
    print(f"{ours.output}graphgram: {ours.seconds:.0f} s, {ours.total_megabytes:,.0f} MB")
    targets.at_least("Speed against Butina", seconds / ours.seconds, 5, ".1f")


def main(folder: Path) -> bool:
    targets = Targets()
    rdBase.DisableLog("rdApp.*")
    for source in map(dataset, SOURCES):
        print(source.name)
        run_command("run", source, "--store", folder / source.stem, settings=LOW_RANK)
        store = graphgram.open(folder / source.stem)
        smiles = list(graphgram.read_graphs(folder / source.stem).smiles)
        prints = fingerprints(smiles)
        check_picks(store, prints, targets)
        check_split(store, smiles, prints, targets)
        describe_novelty(store, prints)
    check_threshold(source, smiles, folder, targets)
    return targets.failed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
