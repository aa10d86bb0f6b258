"""DBLP_v1, with 41,325 node labels, through the pipeline with `mmd` on labels and `wl`. Fails above 4 GB."""

import sys
import time
from contextlib import suppress
from tempfile import TemporaryDirectory

import psutil

from harness import dataset

LIMIT = 4e9
SETTINGS = ["kernels=[{kind: mmd, features: labels}, {kind: wl}]", "compute.workers=2", "cluster.k=2"]


def main() -> None:
    with TemporaryDirectory() as store:
        command = [sys.executable, "-m", "graphgram", "run", dataset("tu/DBLP_v1.zip"), "--store", store]
        run = psutil.Popen(command + [part for setting in SETTINGS for part in ("--set", setting)])
        peak, started = 0, time.perf_counter()
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(process.memory_info().rss for process in [run, *run.children(recursive=True)]))
            time.sleep(0.1)
        print(f"{time.perf_counter() - started:.0f} s, and a peak of {peak / 1e9:.2f} GB over all processes")
    sys.exit(run.returncode or peak > LIMIT)


if __name__ == "__main__":
    main()
