"""Time the search by cells on a GPU, beside one CPU core, in the low-rank stores that are named.

The graphs of a store's largest region visit their nearest cells. The time covers reading the cells
and bringing every block to the host. Fails if the values differ, or if the GPU is not the quicker.
"""

import sys
from collections import deque
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from graphgram.learn.neighbors.cells import nearest_centres
from graphgram.model.cells import Cells, Members
from graphgram.model.stack import combined_kernel, load_kernels
from graphgram.store import manifest_file
from graphgram.store.objects import Objects
from harness import Targets, race

PROBES = 16
MOST_DIFFERENCE = 1e-6
MOST_DIFFERENCE_OF_EXACT_MMD = 1e-5  # The two devices round its Gaussians differently.


def open_cells(store: Path) -> Cells:
    objects = Objects.at(store)
    manifest = manifest_file.load(objects)
    kernels = load_kernels(objects, manifest.plan, manifest.networks)
    return Cells(objects, manifest.layers[0], combined_kernel(kernels, manifest.combination, "cpu"))


def check_search(store: Path, targets: Targets) -> None:
    on_cpu = open_cells(store)
    on_gpu = replace(on_cpu, kernel=replace(on_cpu.kernel, device="auto"))
    directory = on_cpu.directory
    names, regions = np.unique(directory.regions, return_inverse=True)
    largest = names[np.bincount(regions, directory.sizes).argmax()]
    home = np.flatnonzero(directory.regions == largest)
    members = Members.joined([on_cpu.read(cell) for cell in home])
    chosen = nearest_centres(members.points, directory.centres, PROBES)
    visitors = np.arange(len(members)).repeat(chosen.shape[1])
    visits = members.encoded, visitors, chosen.ravel()

    def search(cells: Cells) -> None:
        deque(cells.compare(*visits), maxlen=0)

    # The devices cut blocks differently, but their rows come in the same order.
    rows = ((row for b in c.compare(*visits) for row in b.similarities) for c in (on_cpu, on_gpu))
    difference = max(np.abs(a - b).max() for a, b in zip(*rows, strict=True))
    torch.cuda.reset_peak_memory_stats()
    cpu = race({"cpu": partial(search, on_cpu)}, rounds=1, warm_up=lambda: None)["cpu"]
    gpu = race({"gpu": partial(search, on_gpu)}, rounds=3, warm_up=lambda: None)["gpu"]
    print(
        f"{store.name}: {len(members):,} graphs visit {len(np.unique(chosen)):,} cells, at "
        f"{1e6 * gpu.seconds / len(visitors):.2f} µs a visit in "
        f"{torch.cuda.max_memory_allocated() / 1e6:,.0f} MB, and "
        f"{1e6 * cpu.seconds / len(visitors):.2f} µs on a core"
    )
    targets.at_least("  Speed-up", cpu.seconds / gpu.seconds, 1, ".1f")
    limit = MOST_DIFFERENCE_OF_EXACT_MMD if on_cpu.kernel.runs_on_gpu else MOST_DIFFERENCE
    targets.at_most("  Difference", difference, limit, ".1e")


def main(stores: list[str]) -> bool:
    if not (stores and torch.cuda.is_available()):
        sys.exit("This needs a CUDA GPU, and the path of at least one low-rank store.")
    print(torch.cuda.get_device_name())
    targets = Targets()
    for store in stores:
        check_search(Path(store), targets)
    return targets.failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
