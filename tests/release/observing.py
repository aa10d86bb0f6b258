"""Reading all that a store gives through the public interface, as plain JSON values.

The same code records what a release gave and reads what today's code gives.
"""

import json
import math
import warnings
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

import graphgram
from graphgram.cli.app import app

STORE = "store"
TABLES = ("clusters", "embedding", "representatives", "neighbor_lists", "rejects")
IN_THIS_PROCESS = ("--set", "compute.workers=0", "--set", "orchestrator=none")
NO_REPORT = ("--set", "report=false")


def command(*arguments):
    """Run a command in this process, and return what it printed. It must succeed."""
    result = CliRunner().invoke(app, [str(part) for part in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def compute(*arguments):
    """Run `run` or `append` on the store in the current folder."""
    return command(*arguments, "--store", STORE, *IN_THIS_PROCESS, *NO_REPORT)


def read_store():
    """Return every value of the store in the current folder."""
    store = graphgram.open(STORE)
    names = [*store.kernel_names, "combined"]
    described_ids = [store.ids[0], store.ids[-1], *store.rejects["id"].to_pylist()]
    values = {
        "length": len(store),
        "complete": store.complete,
        "ids": store.ids,
        "positions": store.positions(store.ids[::-5]).tolist(),
        "kernel_names": store.kernel_names,
        "kernels": {name: _short_floats(store.kernel(name)[:]) for name in names},
        "weights": store.weights,
        "loss_curve": store.loss_curve,
        "training_curves": store.training_curves,
        "tables": {name: getattr(store, name).to_pydict() for name in TABLES},
        "described_graphs": {name: store.describe_graph(name) for name in described_ids},
        "described_kernels": {name: store.describe_kernel(name) for name in names},
        "summary": store.summary(),
    }
    return _portable(values)


def read_answers(source):
    """Return what the store in the current folder says about the graphs in `source`."""
    store = graphgram.open(STORE)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", graphgram.GraphgramWarning)
        assigned = store.assign(source)
        nearest = store.neighbors(source, k=3)
    return {"assign": assigned.to_pydict(), "neighbors": nearest.to_pydict()}


def differences(old, new, tolerance=0.0, place=""):
    """Yield a line for each value that `new` has lost or changed. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from differences(value, new[key], tolerance, f"{place}/{key}")
            else:
                yield f"{place}/{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from differences(before, after, tolerance, f"{place}/{index}")
    elif not _is_same(old, new, tolerance):
        yield f"{place} was {old!r:.200}, and is {new!r:.200}"


def _is_same(old, new, tolerance):
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance)
    return type(old) is type(new) and old == new


def _short_floats(matrix):
    """Return a float32 matrix as lists, with the fewest digits that identify each value."""
    assert matrix.dtype == np.float32
    return matrix.astype(str).astype(float).tolist()


def _portable(values):
    """Return the values as JSON would hold them, with the current folder written as a dot."""
    return json.loads(json.dumps(values).replace(str(Path.cwd()), "."))
