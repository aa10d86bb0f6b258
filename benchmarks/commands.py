"""Time what a user waits for with a small collection. Fails if a target is missed.

Each figure is the median of five whole processes, with warm caches.
"""

import sys
from statistics import median
from tempfile import TemporaryDirectory

from harness import Targets, dataset, run_command

ROUNDS = 5


def median_seconds(*arguments: object) -> float:
    return median(run_command(*arguments).seconds for _ in range(ROUNDS))


def main() -> bool:
    targets = Targets()
    source = dataset("tu/MUTAG.zip")
    with TemporaryDirectory() as folder:
        run_command("run", source, "--store", f"{folder}/warm-up")
        runs = [run_command("run", source, "--store", f"{folder}/{n}") for n in range(ROUNDS)]
        targets.at_most("Seconds to run MUTAG", median(run.seconds for run in runs), 5)
        targets.at_most("To inspect it", median_seconds("inspect", f"{folder}/0"), 2)
    targets.at_most("For --help", median_seconds("--help"), 0.5)
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
