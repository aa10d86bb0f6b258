"""Take ten million generated graphs through every stage, beside a million and ten thousand.

The number of families is not given. Fails if a target is missed.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from harness import CommandResult, Targets, json_of, run_command
from spiders import write_spiders

SETTINGS = {
    "recipe": "auto",
    # The recipe's own stack has an embedding of 4 kB a graph, which would be stored three times.
    "kernels": "[{kind: minmax, iterations: [0, 1]}]",
    "gram.mode": "lowrank",
    "gram.landmarks": 128,
    "compute.workers": 2,
    "compute.memory": "1.5GB",
}


class Measured(NamedTuple):
    run: CommandResult
    recall: float
    nmi: float


def measure(folder: Path, graphs: int) -> Measured:
    source, store = write_spiders(folder / f"source-{graphs}", graphs), folder / f"store-{graphs}"
    run = run_command("run", source, "--store", store, settings=SETTINGS)
    summary = json_of("inspect", store)
    gigabytes = sum(path.stat().st_size for path in store.rglob("*") if path.is_file()) / 1e9
    print(
        f"{run.output}{graphs:,} graphs: {run.seconds:,.0f} s, a store of {gigabytes:.1f} GB; "
        f"{run.driver_megabytes:,.0f} MB in the driver, {run.worker_megabytes:,.0f} in a worker, "
        f"{run.total_megabytes:,.0f} in all",
        flush=True,
    )
    shutil.rmtree(store)
    return Measured(run, summary["neighbors"]["recall"], summary["scores"]["nmi"])


def main(folder: Path) -> bool:
    few, million, many = (measure(folder, graphs) for graphs in (10**4, 10**6, 10**7))
    targets = Targets()
    targets.at_most("MB in the driver", many.run.driver_megabytes, 1500, ",.0f")
    targets.at_most("MB in a worker", many.run.worker_megabytes, 1500, ",.0f")
    growth = many.run.total_megabytes / million.run.total_megabytes
    targets.at_most("Memory against a million", growth, 1.3)
    targets.at_most("Time against a million", many.run.seconds / million.run.seconds, 13)
    targets.at_least("Recall", many.recall, 0.95)
    targets.at_least("NMI with the families, against that at 10,000", many.nmi, round(few.nmi, 3))
    return targets.failed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
