"""BitBIRCH-Lean as a peer for clustering molecules, and a score that suits both its and ours.

The peer is optional: `pip install bblean`, in any environment, and put its `bb` on the PATH.
"""

import pickle
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rdkit import Chem, DataStructs, rdBase
from rdkit.Chem import rdFingerprintGenerator

PROGRAM = shutil.which("bb")
PAIRS = 20_000


class Clustering(NamedTuple):
    """The time from SMILES to clusters, and each molecule's cluster."""

    seconds: float
    clusters: np.ndarray


def cluster(smiles: list[str], folder: Path, processes: int) -> Clustering:
    """Run the peer's fingerprints and its parallel clustering, with their default settings."""
    source, fingerprints, out = folder / "all.smi", folder / "fingerprints", folder / "clusters"
    folder.mkdir()
    source.write_text("\n".join(smiles) + "\n")
    parts = ["--num-parts", 5 * processes, "--skip-invalid"]
    commands = [
        ["fps-from-smiles", source, "--out-dir", fingerprints, *parts],
        ["multiround", fingerprints, "--out-dir", out],
    ]
    started = time.perf_counter()
    for command in commands:
        # Version 0.14.0 fails after it has written its clusters, so its status says nothing.
        line = [PROGRAM, *command, "--processes", processes]
        done = subprocess.run(list(map(str, line)), capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - started
    if not (out / "clusters.pkl").exists():
        sys.exit(f"bblean wrote no clusters:\n{done.stderr}")

    # The peer offers its clusters only as a pickle, which it has just written for us.
    groups = pickle.loads((out / "clusters.pkl").read_bytes())
    if sum(map(len, groups)) != len(smiles):
        sys.exit("bblean skipped some molecules, so its clusters cannot be matched to them.")
    clusters = np.empty(len(smiles), int)
    for number, members in enumerate(groups):
        clusters[members] = number
    return Clustering(seconds, clusters)


def describe(smiles: list[str], clusters: np.ndarray) -> str:
    sizes = np.bincount(clusters)
    alone = np.count_nonzero(sizes == 1) / len(clusters)
    return (
        f"{np.count_nonzero(sizes):,} clusters, the largest of {sizes.max():,}; {alone:.1%} of "
        f"the molecules are alone; Tanimoto within clusters {mean_tanimoto(smiles, clusters):.3f}"
    )


def mean_tanimoto(smiles: list[str], clusters: np.ndarray) -> float:
    """Return the mean ECFP4 similarity of a random molecule to a random other in its cluster."""
    rng = np.random.default_rng(0)
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)
    starts = np.cumsum(sizes) - sizes
    places = rng.choice(np.flatnonzero(sizes[clusters[order]] > 1), PAIRS)
    own = clusters[order[places]]
    others = starts[own] + (places - starts[own] + rng.integers(1, sizes[own])) % sizes[own]

    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    similarities = []
    with rdBase.BlockLogs():
        for pair in zip(order[places], order[others], strict=True):
            bits = [generator.GetFingerprint(Chem.MolFromSmiles(smiles[row])) for row in pair]
            similarities.append(DataStructs.TanimotoSimilarity(*bits))
    return float(np.mean(similarities))
