"""What a user waits for with a small collection: whole processes, warm, as medians. Fails on a miss."""

import sys
from statistics import median
from tempfile import TemporaryDirectory

from harness import Targets, command, dataset

if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as folder:
        runs = [
            command("run", dataset("tu/MUTAG.zip"), "--store", f"{folder}/{n}").seconds
            for n in range(6)
        ]
        targets.at_most("Seconds to run MUTAG", median(runs[1:]), 5)
        targets.at_most(
            "To inspect it", median(command("inspect", f"{folder}/0").seconds for _ in range(5)), 2
        )
    targets.at_most("For --help", median(command("--help").seconds for _ in range(5)), 0.5)
    sys.exit(targets.missed)
