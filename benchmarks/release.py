"""Time whole runs with the default settings beside the first release, on all cores.

It needs a git checkout. The two sides take turns, and their first turn, which compiles, is not
counted.
"""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from rdkit import RDConfig

from harness import Targets, dataset, run_command

RELEASE = "5c27ea2"
SOURCES = {
    "The demo's molecules": Path(RDConfig.RDDataDir, "NCI/first_5K.smi"),
    "NCI1": dataset("tu/NCI1.zip"),
}
REACHED = {"The demo's molecules": 0.5, "NCI1": 0.53}
ROUNDS = 3


def seconds_of_run(source: Path, checkout: Path) -> float:
    with TemporaryDirectory() as store, patch.dict(os.environ, PYTHONPATH=f"{checkout}/pipeline"):
        return run_command("run", source, "--store", store, "--set=gram.mode=exact").seconds


def main(released: Path) -> bool:
    today = Path(__file__).resolve().parents[1]
    archive = subprocess.check_output(["git", "archive", RELEASE, "pipeline"], cwd=today)
    subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
    targets = Targets()
    for name, source in SOURCES.items():
        _, *turns = (
            (seconds_of_run(source, released), seconds_of_run(source, today))
            for _ in range(1 + ROUNDS)
        )
        before, now = map(median, zip(*turns, strict=True))
        what = f"{name}: {now:.1f} s against {before:.1f} s"
        targets.at_most(what, now / before, 0.5, reached=REACHED[name])
    return targets.failed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
