"""Compare low rank with exact, on 20,000 molecules from all the SMILES, with the classic recipe.

Fails if a target is missed.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import graphgram
from graphgram.packing import concatenate
from graphgram.readers import SourceSettings, open_sources
from graphgram.store.objects import Objects
from graphgram.store.shards import write_graphs
from graphgram.support.arrays import spans
from harness import Targets, all_smiles, compare_plan, json_of, run_command

GRAPHS = 20_000
QUERIES = 1000
CLUSTERS = 10
NEIGHBORS = 10
TIE = 1e-6
SHARE_DRAWN = 0.026  # This gives a few more than GRAPHS + QUERIES.
TWO_WORKERS = {"compute.workers": 2}


def draw_molecules(folder: Path) -> tuple[Path, graphgram.Graphs]:
    """Return a file with the collection, and some other molecules to query it with.

    Records are drawn in seeded runs of eight.
    """
    sources = open_sources(SourceSettings(paths=all_smiles()))
    rng = np.random.default_rng(0)
    jobs = (job for source in sources.sources for job in source.split(8))
    graphs = concatenate([job().graphs for job in jobs if rng.random() < SHARE_DRAWN])
    graphs = graphs[rng.permutation(len(graphs))]
    write_graphs(Objects(folder), "molecules.parquet", graphs[:GRAPHS])
    return folder / "molecules.parquet", graphs[GRAPHS : GRAPHS + QUERIES]


def frobenius_error(exact: graphgram.Collection, low_rank: graphgram.Collection) -> float:
    """Return the relative error of the low-rank combined kernel, over every entry."""
    squared_error = squared_norm = 0.0
    for rows in spans(GRAPHS, 1024):
        block = exact.kernel("combined")[rows].astype(float)
        squared_error += np.square(block - low_rank.kernel("combined")[rows]).sum()
        squared_norm += np.square(block).sum()
    return float(np.sqrt(squared_error / squared_norm))


def normalised_cut(exact: graphgram.Collection, clusters: pa.Table) -> float:
    """Return the normalised cut of some clusters, under the exact combined kernel."""
    membership = np.eye(CLUSTERS)[clusters["cluster"].to_numpy()]
    within = np.zeros(CLUSTERS)
    volumes = np.zeros(CLUSTERS)
    for rows in spans(GRAPHS, 1024):
        block = exact.kernel("combined")[rows].astype(float)
        np.fill_diagonal(block[:, rows], 0)
        within += (block @ membership * membership[rows]).sum(axis=0)
        volumes += block.sum(axis=1) @ membership[rows]
    return float((1 - within / volumes).sum())


def recall(found: pa.Table, truth: pa.Table) -> float:
    """Return the share of found neighbours that are true. One that ties with the tenth counts."""
    similarities = found["similarity"].to_numpy().reshape(-1, NEIGHBORS)
    tenth_best = truth["similarity"].to_numpy().reshape(-1, NEIGHBORS)[:, -1:]
    return float(np.mean(similarities >= tenth_best - TIE))


def share_assigned_back(source: Path, store: Path) -> float:
    """Return the share of a store's own graphs that `assign` puts in their cluster."""
    out = store.with_name("assigned.parquet")
    run_command("assign", source, "--store", store, "--out", out, settings=TWO_WORKERS)
    stored = graphgram.open(store).clusters["cluster"]
    return np.equal(pq.read_table(out)["cluster"], stored).mean()


def main(folder: Path) -> bool:
    targets = Targets()
    source, queries = draw_molecules(folder)
    for mode in ("lowrank", "exact"):
        arguments = (source, "--store", folder / mode, "--clusters", CLUSTERS)
        settings = {"recipe": "classic", "gram.mode": mode} | TWO_WORKERS
        plan = json_of("plan", *arguments, settings=settings)
        run = run_command("run", *arguments, settings=settings)
        print(f"{run.output}{run.seconds:,.0f} s", flush=True)
        compare_plan(plan, run, folder / mode, targets)

    exact = graphgram.open(folder / "exact")
    low_rank = graphgram.open(folder / "lowrank")
    estimate = low_rank.summary()["low_rank"]["error"]
    error = frobenius_error(exact, low_rank)
    targets.at_most(f"Frobenius error (the run said {estimate:.2%})", error, 0.05, ".2%")

    exact_cut = normalised_cut(exact, exact.clusters)
    low_rank_cut = normalised_cut(exact, low_rank.clusters)
    gap = abs(low_rank_cut / exact_cut - 1)
    targets.at_most(f"Cut of {low_rank_cut:.4f} against {exact_cut:.4f}", gap, 0.01, ".3%")

    stored_recall = recall(low_rank.neighbor_lists, exact.neighbor_lists)
    targets.at_least("Recall of the stored lists", stored_recall, 0.95)
    query_recall = recall(low_rank.neighbors(queries), exact.neighbors(queries))
    targets.at_least("Recall for other molecules", query_recall, 0.95)

    for mode in ("lowrank", "exact"):
        what = f"Stored graphs that assign puts in their cluster, {mode}"
        targets.at_least(what, share_assigned_back(source, folder / mode), 0.99, ".2%")
    return targets.failed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
