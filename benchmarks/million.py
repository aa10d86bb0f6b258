"""All the SMILES from files to clusters, beside a tenth of them; then an append and some queries. Fails on a miss."""

import csv
import gzip
import json
import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rdkit import Chem, RDConfig, rdBase

import graphgram
from harness import SMILES, Targets, Watched, command, compare_plan, dataset

APPENDED = 5000


def tenth_of(source: Path, folder: Path) -> Path:
    """Every tenth record, after the first line, which may be a header."""
    with (gzip.open if source.suffix == ".gz" else open)(source, "rt") as lines:
        (path := folder / source.name.removesuffix(".gz")).write_text(
            "".join(islice(lines, 0, None, 10))
        )
    return path


def new_molecules() -> list[str]:
    """From NCI and BBBP, which are not among the sources."""
    smiles = (Path(RDConfig.RDDataDir) / "NCI/first_5K.smi").read_text().split()[::2]
    with dataset("smiles/BBBP.csv").open() as table:
        smiles += [row["smiles"] for row in csv.DictReader(table)]
    with rdBase.BlockLogs():
        return list(islice(filter(Chem.MolFromSmiles, smiles), APPENDED))


def build(sources: list[Path], store: Path, targets: Targets) -> Watched:
    planned = json.loads(
        command("plan", *sources, "--store", store, "--json", compute__workers=2).output
    )
    built = command("run", *sources, "--store", store, compute__workers=2)
    print(
        f"{built.output}{built.seconds:,.0f} s; {built.total:,.0f} MB over all processes",
        flush=True,
    )
    compare_plan(planned, built, store, targets)
    return built


def main(folder: Path) -> bool:
    targets, sources, store = (
        Targets(),
        [dataset(f"smiles/{name}") for name in SMILES],
        folder / "all",
    )
    tenths = [tenth_of(source, folder) for source in sources]
    command(
        "run", tenths[-1], "--store", folder / "warm-up", gram__mode="lowrank"
    )  # Compiles the kernels.
    small, large = build(tenths, folder / "tenth", targets), build(sources, store, targets)
    targets.at_most("Minutes", large.seconds / 60, 30)
    targets.at_most("GB", large.total / 1000, 6)
    targets.at_most("Time against a tenth", large.seconds / small.seconds, 12)
    targets.at_most("Memory against a tenth", large.total / small.total, 2)

    molecules = new_molecules()
    (new := folder / "new.smi").write_text("\n".join(molecules))
    appended = command("append", new, "--store", store, compute__workers=2)
    print(f"Appending {len(molecules):,}: {appended.seconds:.1f} s, {appended.total:,.0f} MB")
    targets.at_most("Against the build", appended.seconds / large.seconds, 0.05, ".1%")

    targets.at_most("Seconds to inspect", command("inspect", store).seconds, 2)
    targets.at_most("Seconds to report", command("report", store).seconds, 60)
    targets.at_most("MB of report", (store / "report.html").stat().st_size / 1e6, 10)

    opened, seconds = graphgram.open(store), []
    for smiles in molecules[::1000]:
        (one := folder / "one.smi").write_text(smiles)
        started = time.perf_counter()
        opened.neighbors(one)
        seconds.append(time.perf_counter() - started)
    targets.at_most("Seconds for the first query, imports included", seconds[0], 2)
    targets.at_most("Seconds for the slowest of the next", max(seconds[1:]), 2)

    again = graphgram.read_graphs(store / "graphs/part-00000[0-8][05]0.parquet")
    stored = dict(zip(opened.ids, opened.clusters["cluster"].to_pylist(), strict=True))
    kept = np.equal(opened.assign(again)["cluster"], [stored[name] for name in again.ids])
    targets.at_least(
        f"Share of {len(again):,} stored graphs that assign puts in their cluster",
        kept.mean(),
        0.99,
        ".2%",
    )
    return targets.missed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
