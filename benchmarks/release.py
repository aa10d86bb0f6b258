"""Time whole runs with the default settings beside the first release, on all cores.

It needs a git checkout. Each side runs once to compile, on MUTAG and on a few molecules.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from rdkit import RDConfig

from harness import Targets, dataset, run_command, write_zinc

RELEASE = "5c27ea2"
SOURCES = {
    "The demo's molecules": Path(RDConfig.RDDataDir, "NCI/first_5K.smi"),
    "NCI1": dataset("tu/NCI1.zip"),
}
REACHED = {"The demo's molecules": 0.5, "NCI1": 0.58}


def seconds_by_source(folder: Path) -> dict[str, float]:
    warm_up = {"molecules": write_zinc(folder, 200), "MUTAG": dataset("tu/MUTAG.zip")}
    runs = {
        name: run_command("run", source, "--store", folder / name, "--set=gram.mode=exact")
        for name, source in (warm_up | SOURCES).items()
    }
    return {name: runs[name].seconds for name in SOURCES}


def main(folder: Path) -> bool:
    old, new = folder / "old", folder / "new"
    old.mkdir()
    new.mkdir()
    command = ["git", "archive", RELEASE, "pipeline"]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
    with patch.dict(os.environ, PYTHONPATH=str(old / "pipeline")):
        before = seconds_by_source(old)
    targets = Targets()
    for name, seconds in seconds_by_source(new).items():
        what = f"{name}: {seconds:.1f} s against {before[name]:.1f} s"
        targets.at_most(what, seconds / before[name], 0.5, reached=REACHED[name])
    return targets.failed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
