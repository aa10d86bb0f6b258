"""DBLP_v1, with 41,325 node labels, through the pipeline with `mmd` on labels and `wl`. Fails above 4 GB."""

import sys
from tempfile import TemporaryDirectory

from harness import Targets, command, dataset

SETTINGS = {
    "kernels": "[{kind: mmd, features: labels}, {kind: wl}]",
    "compute__workers": 2,
    "cluster__k": 2,
}

if __name__ == "__main__":
    with TemporaryDirectory() as store:
        ran, targets = (
            command("run", dataset("tu/DBLP_v1.zip"), "--store", store, **SETTINGS),
            Targets(),
        )
    targets.at_most(f"{ran.seconds:.0f} s. GB over all processes", ran.total / 1000, 4)
    sys.exit(targets.missed)
