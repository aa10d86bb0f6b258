"""Running the pipeline from tests."""

import json
import subprocess
import sys
import time

import numpy as np
import psutil

import graphgram
from graphgram.config import load_config
from graphgram.stages import run_all

KERNELS = [{"kind": "mmd", "features": "labels", "gamma": [1, 10]}, {"kind": "wl-oa", "iterations": [1, 2]}]
QUICK = {"kernels": KERNELS, "compute.workers": 0, "combine.steps": 20, "cluster.k": 2, "gram.tile": 16}
COMMAND = [sys.executable, "-m", "graphgram"]


def run(source, store, settings=None):
    """In this process, with small tiles and few steps unless `settings` say otherwise."""
    run_all(load_config([str(source)], str(store), None, QUICK | (settings or {})))
    return graphgram.open(store)


def tiles(store):
    last_run = store.summary()["last_run"]
    return last_run["tiles_computed"], last_run["tiles_reused"]


def matrices(store):
    return np.stack([store.kernel(name)[:] for name in [*store.kernel_names, "combined"]])


def flags(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={json.dumps(value)}")]


def cli(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=500, **options)


def start_cli(*arguments):
    return psutil.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
