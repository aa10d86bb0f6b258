"""Take all the SMILES from files to clusters, beside a tenth of them; then use the store.

The time and the clusters are compared with those of bblean, if that is installed. Fails if a
target is missed.
"""

import csv
import gzip
import sys
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
from rdkit import Chem, RDConfig, rdBase

import bitbirch
import graphgram
from harness import CommandResult, Targets, all_smiles, compare_plan, dataset, json_of, run_command

APPENDED = 5000
COUNTED = 256
TIE = 1e-6
TWO_WORKERS = {"compute.workers": 2}


def write_tenth(source: Path, folder: Path) -> Path:
    """Copy the first line, which may be a header, and every tenth after it into `folder`."""
    path = folder / source.name.removesuffix(".gz")
    open_source = gzip.open if source.suffix == ".gz" else open
    with open_source(source, "rt") as lines:
        path.write_text("".join(islice(lines, 0, None, 10)))
    return path


def new_molecules() -> list[str]:
    """Return valid SMILES from NCI and BBBP, which are not among the sources."""
    smiles = (Path(RDConfig.RDDataDir) / "NCI/first_5K.smi").read_text().split()[::2]
    with dataset("smiles/BBBP.csv").open() as table:
        smiles += [row["smiles"] for row in csv.DictReader(table)]
    with rdBase.BlockLogs():
        return list(islice(filter(Chem.MolFromSmiles, smiles), APPENDED))


def build(sources: list[Path], store: Path, targets: Targets) -> CommandResult:
    plan = json_of("plan", *sources, "--store", store, settings=TWO_WORKERS)
    run = run_command("run", *sources, "--store", store, settings=TWO_WORKERS)
    print(
        f"{run.output}{run.seconds:,.0f} s; {run.total_megabytes:,.0f} MB over all processes",
        flush=True,
    )
    compare_plan(plan, run, store, targets)
    return run


def check_recall(store: Path, targets: Targets) -> None:
    """Compare some molecules with every other, and count how many of their nearest are listed."""
    collection = graphgram.open(store)
    count = len(collection.ids)
    sample = np.random.default_rng(1).choice(count, COUNTED, replace=False)
    listed = collection.neighbor_lists["row"].to_numpy().reshape(count, -1)[sample]
    # Under the default recipe a molecule's similarities are the weighted mean of the members'.
    exact = np.zeros((COUNTED, count), np.float32)
    for name, weight in collection.weights.items():
        exact += weight * collection.kernel(name)[sample]
    exact[np.arange(COUNTED), sample] = -np.inf
    last_true = np.partition(exact, -listed.shape[1], axis=1)[:, [-listed.shape[1]]]
    is_true = np.take_along_axis(exact, listed, axis=1) >= last_true - TIE
    targets.at_least(f"Recall among {COUNTED} molecules, by an exact count", is_true.mean(), 0.95)


def check_against_peer(store: Path, build_seconds: float, targets: Targets) -> None:
    smiles = pq.read_table(store / "graphs", columns=["smiles"])["smiles"].to_pylist()
    clusters = graphgram.open(store).clusters["cluster"].to_numpy()
    print(f"graphgram: {bitbirch.describe(smiles, clusters)}")
    if not bitbirch.PROGRAM:
        print("bblean is not installed, so there is no peer to compare with.")
        return
    peer = bitbirch.cluster(smiles, store.with_name("bblean"), processes=2)
    print(f"bblean, in {peer.seconds:,.0f} s: {bitbirch.describe(smiles, peer.clusters)}")
    targets.at_most("Time against bblean", build_seconds / peer.seconds, 2, reached=5.6)


def check_append(molecules: list[str], store: Path, build_seconds: float, targets: Targets) -> None:
    source = store.with_name("new.smi")
    source.write_text("\n".join(molecules))
    started = time.time()
    append = run_command("append", source, "--store", store, settings=TWO_WORKERS)
    print(f"Appending {len(molecules):,}: {append.seconds:.1f} s, {append.total_megabytes:,.0f} MB")
    targets.at_most("Against the build", append.seconds / build_seconds, 0.03, ".1%", reached=0.058)
    written: Counter[str] = Counter()
    for path in filter(Path.is_file, store.rglob("*")):
        if path.stat().st_mtime >= started:
            place = path.relative_to(store).parts
            written[place[1] if place[0] == "results" else place[0]] += path.stat().st_size
    largest = ", ".join(f"{name} {size / 1e6:.1f}" for name, size in written.most_common(6))
    whole = sum(path.stat().st_size for path in store.rglob("*"))
    print(f"It left {written.total() / 1e6:.0f} MB of new files in {whole / 1e6:,.0f}: {largest}")


def check_queries(molecules: list[str], store: Path, targets: Targets) -> None:
    collection = graphgram.open(store)
    query = store.with_name("one.smi")
    seconds = []
    for smiles in molecules:
        query.write_text(smiles)
        started = time.perf_counter()
        collection.neighbors(query)
        seconds.append(time.perf_counter() - started)
    targets.at_most("Seconds for the first query, imports included", seconds[0], 2)
    targets.at_most("Seconds for the slowest of the next", max(seconds[1:]), 0.2, reached=0.77)
    answers = store.with_name("answers.csv")
    command = run_command("neighbors", query, "--store", store, "--out", answers)
    targets.at_most("Seconds for a query from the command line", command.seconds, 2, reached=2.8)

    # Every fiftieth shard makes a sample of the stored graphs.
    sample = graphgram.read_graphs(store / "graphs/part-00000[0-8][05]0.parquet")
    clusters = dict(zip(collection.ids, collection.clusters["cluster"].to_pylist(), strict=True))
    kept = np.equal(collection.assign(sample)["cluster"], [clusters[name] for name in sample.ids])
    what = f"Share of {len(sample):,} stored graphs that assign puts in their cluster"
    targets.at_least(what, kept.mean(), 0.99, ".2%")


def check_jobs(store: Path, build_seconds: float, targets: Targets) -> None:
    ids, out = store.with_name("ids.txt"), store.with_name("job.csv")
    every_id = graphgram.open(store).ids
    ids.write_text("\n".join(every_id[:: len(every_id) // 1000][:1000]))
    jobs = {
        "pick 10,000": ["pick", store, "-n", 10_000, "--out", out],
        "split": ["split", store, "--out", out],
        "remove 1,000": ["remove", "--store", store, "--ids", ids, "--set", "compute.workers=2"],
    }
    for name, arguments in jobs.items():
        job = run_command(*arguments)
        print(f"{job.output}{name}: {job.seconds:.0f} s, {job.total_megabytes:,.0f} MB")
        targets.at_most("Against the build", job.seconds / build_seconds, 0.2, ".1%")


def main(folder: Path) -> bool:
    targets = Targets()
    sources = all_smiles()
    tenths = [write_tenth(source, folder) for source in sources]
    # A first run compiles the kernels.
    run_command("run", tenths[-1], "--store", folder / "warm-up", settings={"gram.mode": "lowrank"})

    store = folder / "all"
    small = build(tenths, folder / "tenth", targets)
    large = build(sources, store, targets)
    targets.at_most("Minutes", large.seconds / 60, 30)
    targets.at_most("GB", large.total_megabytes / 1000, 6)
    targets.at_most("Time against a tenth", large.seconds / small.seconds, 12, reached=12.7)
    targets.at_most("Memory against a tenth", large.total_megabytes / small.total_megabytes, 2)

    check_recall(store, targets)
    check_against_peer(store, large.seconds, targets)

    molecules = new_molecules()
    check_append(molecules, store, large.seconds, targets)
    targets.at_most("Seconds to inspect", run_command("inspect", store).seconds, 2)
    targets.at_most("Seconds to report", run_command("report", store).seconds, 60)
    targets.at_most("MB of report", (store / "report.html").stat().st_size / 1e6, 10)
    check_queries(molecules[::1000], store, targets)
    check_jobs(store, large.seconds, targets)
    return targets.failed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
