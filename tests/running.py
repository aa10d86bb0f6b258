"""Running the pipeline from tests."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import graphgram
import oracles
from graphgram.config import load_config
from graphgram.runner import (
    append_graphs,
    collect_garbage,
    remove_graphs,
    repair_store,
    restore_previous,
    run_pipeline,
    verify_store,
)
from graphgram.store.objects import Objects

KERNELS = [
    {"kind": "mmd", "features": "labels", "gamma": [1, 10]},
    {"kind": "wl-oa", "iterations": [1, 2]},
]
QUICK = {
    "kernels": KERNELS,
    "compute.workers": 0,
    "combine.steps": 20,
    "cluster.k": 2,
    "gram.tile": 16,
}
QUICK["report"] = False
SEMIDEFINITE = [{"kind": "mmd", "features": "both", "reduce": "mean"}, KERNELS[1]]
MODES = {
    "exact": {},
    "lowrank": {"gram.mode": "lowrank", "gram.landmarks": 24},
    "exact-kmeans": {"cluster.method": "kmeans", "gram.landmarks": 24},
    "lowrank-kmeans": {"gram.mode": "lowrank", "cluster.method": "kmeans", "gram.landmarks": 24},
    "exact-neighbors": {"cluster.affinity": "neighbors"},
    "lowrank-neighbors": {
        "gram.mode": "lowrank",
        "cluster.affinity": "neighbors",
        "gram.landmarks": 24,
    },
}
THRESHOLD = {"cluster.method": "threshold", "cluster.k": "auto"}
EVERY_WAY = MODES | {
    f"{mode}-threshold": MODES[mode] | THRESHOLD | {"combine.calibrate": True}
    for mode in ("exact", "lowrank")
}
COMMAND = [sys.executable, "-m", "graphgram"]


def run(source, store, settings=None):
    """In this process, with small tiles and few steps unless `settings` say otherwise."""
    run_pipeline(load_config([str(source)], str(store), None, QUICK | (settings or {})))
    return graphgram.open(store)


def append(source, store, settings=None, refit=False):
    config = load_config(
        [str(source)] if source else [],
        str(store),
        None,
        {"compute.workers": 0, "report": False} | (settings or {}),
        False,
    )
    append_graphs(config, refit)
    return graphgram.open(store)


def _upkeep_config(store):
    return load_config([], str(store), None, {"compute.workers": 0, "report": False}, False)


def verify(store, repair=False):
    """Return the problem of each bad file, by its path."""
    return dict((repair_store if repair else verify_store)(_upkeep_config(store)))


def remove(ids, store):
    remove_graphs(_upkeep_config(store), ids)


def restore(store):
    restore_previous(_upkeep_config(store))
    return graphgram.open(store)


def gc(store, dry_run=False):
    return collect_garbage(Objects.at(store), dry_run)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def tiles(store):
    last_run = store.summary()["last_run"]
    return last_run["tiles_computed"], last_run["tiles_reused"]


def matrices(store):
    return np.stack([store.kernel(name)[:] for name in [*store.kernel_names, "combined"]])


def everything(store):
    tables = [store.clusters, store.representatives, store.neighbor_lists]
    if store.summary()["clustering"]["affinity"] != "threshold":
        tables.insert(1, store.embedding)
    return store.ids, matrices(store).tolist(), [table.to_pydict() for table in tables]


def true_combined(store):
    """From the base kernels, which are exact in either mode."""
    scales = json.loads((Path(store.summary()["store"]) / "manifest.json").read_text())[
        "combination"
    ]["scales"]
    return oracles.combined(
        {name: store.kernel(name)[:] for name in store.kernel_names}, store.weights, scales
    )


def column(table, name, width=None):
    values = np.array(table[name].to_pylist())
    return values if width is None else values.reshape(-1, width)


def flags(settings):
    return [
        part for key, value in settings.items() for part in ("--set", f"{key}={json.dumps(value)}")
    ]


def cli(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=500, **options
    )


def start_cli(*arguments):
    return psutil.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def kill_midway(victim, is_unfinished, how=signal.SIGKILL, group=False, children=False):
    """Signal a process, and fail unless it was alive and its work was still unfinished.

    With `group` the signal goes to the process group that it leads, and with `children` to all the
    processes below it as well.
    """
    process = psutil.Process(victim.pid)
    others = process.children(recursive=True) if children else []
    assert process.status() != psutil.STATUS_ZOMBIE, "the victim had already ended"
    if group:
        os.killpg(process.pid, how)
    else:
        process.send_signal(how)
    for other in others:
        with suppress(psutil.NoSuchProcess):
            other.send_signal(how)
    # Asking before the signal would leave time for the work to end.
    assert is_unfinished(), "the work had already ended"


def is_incomplete(store):
    return not graphgram.open(store).complete


def all_gone(processes):
    try:
        return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
