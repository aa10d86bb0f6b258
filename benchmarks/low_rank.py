"""Low rank against exact, on 20,000 molecules drawn from all the SMILES, with the default recipe. Fails on a miss."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import graphgram
from graphgram.graphs import concatenate
from graphgram.readers import SourceSettings, open_sources
from graphgram.store.objects import Objects
from graphgram.store.shards import write_graphs
from graphgram.support.arrays import spans
from harness import SMILES, Targets, command, compare_plan, dataset

GRAPHS, OTHERS, CLUSTERS, TIED = 20_000, 1000, 10, 1e-6


def draw(folder: Path) -> tuple[Path, graphgram.Graphs]:
    """The collection as a file, and some other molecules. Records come in seeded runs of eight."""
    sources = open_sources(SourceSettings(paths=[dataset(f"smiles/{name}") for name in SMILES]))
    rng = np.random.default_rng(0)
    jobs = (job for source in sources.sources for job in source.split(8))
    graphs = concatenate([job().graphs for job in jobs if rng.random() < 0.026])
    graphs = graphs[rng.permutation(len(graphs))]
    write_graphs(Objects(folder), "molecules.parquet", graphs[:GRAPHS])
    return folder / "molecules.parquet", graphs[GRAPHS : GRAPHS + OTHERS]


def error_and_cuts(
    exact: graphgram.Collection, low: graphgram.Collection
) -> tuple[float, list[float]]:
    """Over every entry. Both cuts are those of the exact kernel."""
    members = [np.eye(CLUSTERS)[store.clusters["cluster"].to_numpy()] for store in (exact, low)]
    squares, within, volumes = np.zeros(2), np.zeros((2, CLUSTERS)), np.zeros((2, CLUSTERS))
    for rows in spans(GRAPHS, 1024):
        block = exact.kernel("combined")[rows].astype(float)
        squares += np.square(block - low.kernel("combined")[rows]).sum(), np.square(block).sum()
        np.fill_diagonal(block[:, rows], 0)
        for which, member in enumerate(members):
            within[which] += (block @ member * member[rows]).sum(axis=0)
            volumes[which] += block.sum(axis=1) @ member[rows]
    return float(np.sqrt(squares[0] / squares[1])), (1 - within / volumes).sum(axis=1).tolist()


def recall(found: pa.Table, truth: pa.Table) -> float:
    """A neighbour that ties with the tenth counts."""
    ours, best = (table["similarity"].to_numpy().reshape(-1, 10) for table in (found, truth))
    return float(np.mean(ours >= best[:, -1:] - TIED))


def main(folder: Path) -> bool:
    targets, (source, others) = Targets(), draw(folder)
    for mode in ("lowrank", "exact"):
        arguments = (source, "--store", folder / mode, "--clusters", CLUSTERS)
        planned = json.loads(
            command("plan", *arguments, "--json", gram__mode=mode, compute__workers=2).output
        )
        ran = command("run", *arguments, gram__mode=mode, compute__workers=2)
        print(f"{ran.output}{ran.seconds:,.0f} s", flush=True)
        compare_plan(planned, ran, folder / mode, targets)

    exact, low = (graphgram.open(folder / mode) for mode in ("exact", "lowrank"))
    error, cuts = error_and_cuts(exact, low)
    targets.at_most(
        f"Frobenius error (the run said {low.summary()['low_rank']['error']:.2%})",
        error,
        0.05,
        ".2%",
    )
    targets.at_most(
        f"Cut of {cuts[1]:.4f} against {cuts[0]:.4f}", abs(cuts[1] / cuts[0] - 1), 0.01, ".3%"
    )
    targets.at_least(
        "Recall of the stored lists", recall(low.neighbor_lists, exact.neighbor_lists), 0.95
    )
    targets.at_least(
        "Recall for other molecules", recall(low.neighbors(others), exact.neighbors(others)), 0.95
    )
    for store in (folder / "lowrank", folder / "exact"):
        command(
            "assign",
            source,
            "--store",
            store,
            "--out",
            folder / "assigned.parquet",
            compute__workers=2,
        )
        kept = np.equal(
            pq.read_table(folder / "assigned.parquet")["cluster"],
            graphgram.open(store).clusters["cluster"],
        )
        targets.at_least(
            f"Stored graphs that assign puts in their cluster, {store.name}",
            kept.mean(),
            0.99,
            ".2%",
        )
    return targets.missed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
