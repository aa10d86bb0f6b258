"""Write the tiny stores that pin a release's format, one zip each.

Run this from the repository's root, with a checkout of the release first on the path:

    export RELEASE=$PWD/../release && git worktree add $RELEASE COMMIT
    PYTHONPATH=$RELEASE/pipeline:tests python -m release.write_stores tests/release/format-1

Once committed, a format's zips are never written again. A new format gets a folder of its own.

A zip holds the `store`, its source files, `settings.json`, the `later` graphs to query and append,
and `expected.json`. That has the `files` to use, and what the release gave:

| Key | The release's values |
|---|---|
| `opened` | On opening the store |
| `answers` | From `assign` and `neighbors`, for the later graphs |
| `appended` | After appending the later graphs |
| `refitted` | After appending them with `--refit` instead |
"""

import contextlib
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import networkx as nx
import numpy as np

from release.observing import STORE, compute, read_answers, read_store

KILLED = 137
MOVES_BEFORE_THE_KILL = 20

KERNELS = [
    {"kind": "mmd", "features": "both", "reduce": "mean", "standardize": True},
    {"kind": "wl-oa", "iterations": [1, 2]},
]
COMMON = {"cluster": {"k": 3}, "neighbors": {"k": 3}, "combine": {"steps": 20}}
SOURCE = {"shard_size": 11, "node_labels": [1], "node_attributes": [2, 3]}
EXACT = COMMON | {"kernels": KERNELS, "gram": {"tile": 16}, "source": SOURCE}
LOW_RANK = EXACT | {
    "gram": {"mode": "lowrank", "tile": 16, "landmarks": 12},
    "neighbors": {"k": 3, "candidates": 12},
}
KMEANS = EXACT | {"cluster": {"k": 3, "method": "kmeans"}, "gram": {"tile": 16, "landmarks": 12}}
NETWORK = KERNELS[0] | {"kind": "deep-mmd", "epochs": 3, "width": 4, "gamma": 1}
DEEP = EXACT | {"kernels": [NETWORK, KERNELS[1]]}

MOLECULES = """\
CCCC butane
Cc1ccccc1 toluene
OCCO glycol
CCCCC pentane
CCc1ccccc1 ethylbenzene
OCC(O)CO glycerol
CCCCCCC heptane
c1ccc2ccccc2c1 naphthalene
OCC(O)C(O)CO erythritol
C1CC unclosed-ring
CCC(C)CC methylpentane
Cc1ccc(C)cc1 xylene
OCC(O)C(O)C(O)CO xylitol
"""
LATER_MOLECULES = """\
CCCCCC hexane
Cc1ccc2ccccc2c1 methylnaphthalene
OCC(O)C(O)C(O)C(O)CO sorbitol
"""


class Case(NamedTuple):
    settings: dict
    appended: bool = False
    killed: bool = False
    molecules: bool = False


CASES = {
    "exact": Case(EXACT),
    "low-rank": Case(LOW_RANK),
    "kmeans": Case(KMEANS),
    "deep": Case(DEEP),
    "exact-appended": Case(EXACT, appended=True),
    "low-rank-appended": Case(LOW_RANK, appended=True),
    "killed": Case(EXACT, appended=True, killed=True),
    "molecules": Case({"cluster": {"k": 3}, "neighbors": {"k": 3}}, molecules=True),
}


def planted_record(number):
    """Return a ring, a star or a clique, whose labels and attributes also give its group away."""
    rng = np.random.default_rng(number)
    group = (0, 1, 2, 0, 1, 0)[number % 6]  # The sizes differ, so the clusters have one order.
    shape = (nx.cycle_graph, nx.star_graph, nx.complete_graph)[group]
    graph = shape(int(rng.integers(5, 9)))
    labels = 2 * group + (rng.random(len(graph)) < 0.2)
    attributes = rng.normal(3 * group, 0.7, (len(graph), 2)).round(3)
    return {
        "id": f"g{number}",
        "num_nodes": len(graph),
        "edge_index": np.array(graph.edges).T.tolist(),
        "node_feat": [
            [label, *row] for label, row in zip(labels.tolist(), attributes.tolist(), strict=True)
        ],
        "y": [group],
    }


def write_records(name, numbers, with_reject=False):
    records = [planted_record(number) for number in numbers]
    if with_reject:
        no_nodes = {"num_nodes": 0, "edge_index": [[], []], "node_feat": [], "y": [0]}
        records.insert(2, {"id": f"empty-{numbers[0]}"} | no_nodes)
    Path(name).write_text("".join(f"{json.dumps(record)}\n" for record in records))


def write_sources(case):
    """Write the case's input into the current folder, and return the files' names."""
    Path("settings.json").write_text(json.dumps(case.settings, indent=2))
    if case.molecules:
        Path("first.smi").write_text(MOLECULES)
        Path("later.smi").write_text(LATER_MOLECULES)
        return {"first": "first.smi", "later": "later.smi"}
    write_records("first.jsonl", range(24), with_reject=True)
    write_records("later.jsonl", range(30, 36))
    if case.appended:
        write_records("second.jsonl", range(24, 30), with_reject=True)
    return {"first": "first.jsonl", "later": "later.jsonl"}


def append_and_die():
    """Append, and die with the journal written and only some of the staged files in place."""
    from graphgram.store.objects import Objects  # No public call stops at so exact a moment.

    move = Objects.move
    moved = []

    def move_or_die(objects, source, target):
        if Path(STORE, "journal.json").exists():
            if len(moved) == MOVES_BEFORE_THE_KILL:
                os._exit(KILLED)
            moved.append(target)
        move(objects, source, target)

    with mock.patch.object(Objects, "move", move_or_die):
        compute("append", "second.jsonl")


def write_store(case, files):
    compute("run", files["first"], "--config", "settings.json")
    if case.killed:
        victim = multiprocessing.get_context("spawn").Process(target=append_and_die)
        victim.start()
        victim.join()
        assert victim.exitcode == KILLED, "the append ended before it could be killed"
        # The dead run's lease names this machine. On any other, each test would wait it out.
        Path(STORE, "lease").write_bytes(b"")
    elif case.appended:
        compute("append", "second.jsonl")


def read_copy_after(*arguments):
    """Return the values that a copy of the store has after a command."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(".", folder, dirs_exist_ok=True)
        with contextlib.chdir(folder):
            compute(*arguments)
            return read_store()


def write_case(case, archive):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        files = write_sources(case)
        write_store(case, files)
        expected = {
            "files": files,
            "opened": read_store(),
            "answers": read_answers(files["later"]),
            "appended": read_copy_after("append", files["later"]),
            "refitted": read_copy_after("append", files["later"], "--refit"),
        }
        Path("expected.json").write_text(json.dumps(expected))
        shutil.make_archive(str(archive), "zip")


if __name__ == "__main__":
    destination = Path(sys.argv[1]).resolve()
    for case_name in sys.argv[2:] or CASES:
        write_case(CASES[case_name], destination / case_name)
