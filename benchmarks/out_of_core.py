"""HIV.csv with exact `mmd` and `wl-oa` matrices, on two workers of 2 GB. Fails on a miss. Takes 22 GB of disk."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Targets, command, compare_plan, dataset

SETTINGS = {
    "kernels": "[mmd, wl-oa]",
    "gram__mode": "exact",
    "compute__workers": 2,
    "compute__memory": "2GB",
}


def main(store: Path) -> bool:
    targets, arguments = Targets(), (dataset("smiles/HIV.csv"), "--store", store)
    planned = json.loads(command("plan", *arguments, "--json", **SETTINGS).output)
    ran = command("run", *arguments, **SETTINGS)
    print(f"{ran.output}{ran.seconds:,.0f} s", flush=True)
    targets.at_most("Driver, MB", ran.driver, 1500, ",.0f")
    targets.at_most("Largest worker, MB", ran.worker, 2000, ",.0f")
    passes = json.loads((store / "manifest.json").read_text())["clustering"]["passes"]
    targets.at_most("Passes of spectral clustering", passes, 30, ".0f")
    compare_plan(planned, ran, store, targets)
    return targets.missed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
