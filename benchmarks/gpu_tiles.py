"""Time tiles of mean embeddings and of histograms on a GPU, beside one CPU core.

Fails if the two differ, or if the GPU is not the quicker.
"""

import sys
from functools import partial

import numpy as np
import torch

from graphgram.kernels.registry import expand
from harness import Targets, race
from synthetic import random_graphs

TILE = 1024
MOST_DIFFERENCE = 1e-6
EMBEDDED = {"kind": "mmd", "embedding": 2048, "bandwidths": "auto", "gamma": "auto"}
KERNELS = {
    "embedding of 2048": EMBEDDED | {"features": "attributes", "reduce": "mean"},
    "embedding of 8192, five planes": EMBEDDED | {"features": "both", "embedding": 8192},
    "minmax, three members": {"kind": "minmax", "iterations": [0, 1, 2]},
    "wl": {"kind": "wl"},
    "shortest-path": {"kind": "shortest-path"},
}


def main() -> bool:
    if not torch.cuda.is_available():
        sys.exit("There is no CUDA GPU.")
    print(torch.cuda.get_device_name())
    targets = Targets()
    graphs = random_graphs(2 * TILE, 8, nodes=(30, 50), labels=8)
    for name, entry in KERNELS.items():
        ((_, kernel),) = expand([entry])
        kernel = kernel.fit([graphs])
        features = kernel.encode(graphs)
        compare = partial(kernel.compare, features[:TILE], features[TILE:])
        contenders = {device: partial(compare, device) for device in ("cpu", "cuda")}
        contenders["encoding"] = partial(kernel.encode, graphs[:TILE])
        cpu, gpu, encoding = race(contenders, rounds=5).values()
        print(
            f"{name}: {1e3 * gpu.seconds:.1f} ms a tile, {1e3 * cpu.seconds:.1f} ms on a core, "
            f"which encodes a strip in {1e3 * encoding.seconds:.1f} ms"
        )
        targets.at_least("  Speed-up", cpu.seconds / gpu.seconds, 1, ".1f")
        difference = np.abs(cpu.result - gpu.result).max()
        targets.at_most("  Difference", difference, MOST_DIFFERENCE, ".1e")
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
