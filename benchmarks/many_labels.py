"""Run DBLP_v1, with its 41,325 node labels, through the pipeline. Fails above 4 GB."""

import sys
from tempfile import TemporaryDirectory

from harness import Targets, dataset, run_command

SETTINGS = {
    "kernels": "[{kind: mmd, features: labels}, {kind: wl}]",
    "compute.workers": 2,
    "cluster.k": 2,
}


def main() -> bool:
    with TemporaryDirectory() as store:
        run = run_command("run", dataset("tu/DBLP_v1.zip"), "--store", store, settings=SETTINGS)
    targets = Targets()
    targets.at_most(f"{run.seconds:.0f} s. GB over all processes", run.total_megabytes / 1000, 4)
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
