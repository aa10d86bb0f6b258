from dataclasses import replace

import numpy as np
import pytest

from builders import random_graphs, write_named
from running import MODES, SEMIDEFINITE, run

AWKWARD = ["<script>alert(1)</script>", "</script><b>bold</b>&amp;", "=1+1", "-5", "\x1b[2Jé"]


@pytest.fixture(scope="session")
def graphs():
    graphs = random_graphs(7, count=40)
    classes = np.array(["<i>one</i>", "two"] * 20, object)
    return replace(
        graphs, ids=np.array([*AWKWARD, *graphs.ids[len(AWKWARD) :]], object), classes=classes
    )


@pytest.fixture(scope="session", params=["exact", "lowrank"])
def store(request, graphs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    settings = MODES[request.param] | {
        "kernels": SEMIDEFINITE,
        "cluster.k": 8,
        "cluster.representatives": 1,
    }
    return run(
        write_named(folder / "graphs.parquet", graphs),
        folder / "<img src=x>",
        settings | {"report": True},
    )
