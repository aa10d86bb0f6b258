"""Compute exact matrices of HIV.csv on two workers of 2 GB. Fails if a target is missed.

It takes 22 GB of disk.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Targets, compare_plan, dataset, json_of, run_command

SETTINGS = {
    "kernels": "[mmd, wl-oa]",
    "gram.mode": "exact",
    "compute.workers": 2,
    "compute.memory": "2GB",
}


def main(store: Path) -> bool:
    arguments = (dataset("smiles/HIV.csv"), "--store", store)
    plan = json_of("plan", *arguments, settings=SETTINGS)
    run = run_command("run", *arguments, settings=SETTINGS)
    print(f"{run.output}{run.seconds:,.0f} s", flush=True)

    targets = Targets()
    targets.at_most("Driver, MB", run.driver_megabytes, 1500, ",.0f")
    targets.at_most("Largest worker, MB", run.worker_megabytes, 2000, ",.0f")
    passes = json.loads((store / "manifest.json").read_text())["clustering"]["passes"]
    targets.at_most("Passes of spectral clustering", passes, 30, ".0f")
    compare_plan(plan, run, store, targets)
    return targets.failed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
