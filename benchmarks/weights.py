"""Learn weights by the published optimiser, beside the same steps with every gradient exact.

Both run on one thread, on 2,048 graphs, with the screening and the calibration included.
"""

import sys
from functools import partial
from unittest.mock import patch

import numpy as np

import graphgram
from graphgram.learn.weights import combine
from graphgram.support.arrays import Floats
from harness import Targets, race, read_tu, read_zinc

GRAPHS = 2048
CASES = {
    "ZINC, three kernels": (
        partial(read_zinc, GRAPHS),
        [graphgram.ECFPKernel(), graphgram.TorsionKernel(), graphgram.MinMaxKernel(iterations=0)],
        {},
    ),
    "NCI1, five kernels": (
        partial(read_tu, "NCI1"),
        [
            *(graphgram.MinMaxKernel(iterations=depth) for depth in (0, 1)),
            graphgram.WeisfeilerLehmanOAKernel(iterations=1, edge_labels=False),
            graphgram.ShortestPathKernel(),
            graphgram.MMDKernel(levels=1, reduce="mean"),
        ],
        {},
    ),
    "NCI1, uncalibrated, power 4": (
        partial(read_tu, "NCI1"),
        [graphgram.WeisfeilerLehmanKernel(iterations=depth) for depth in (1, 3, 5)],
        {"calibrate": False, "power": 4},
    ),
}


def learn(stack: list[Floats], settings: dict[str, object]) -> Floats:
    return graphgram.UMKLG(**settings).fit(stack).weights_


def learn_exactly(stack: list[Floats], settings: dict[str, object]) -> Floats:
    with patch.object(combine, "_FEWEST_TO_ESTIMATE", np.inf):
        return learn(stack, settings)


def main() -> bool:
    targets = Targets()
    for name, (load, kernels, settings) in CASES.items():
        graphs = load()
        graphs = graphs[np.random.default_rng(0).permutation(len(graphs))[:GRAPHS]]
        stack = [kernel.fit_transform(graphs) for kernel in kernels]
        contenders = {way.__name__: partial(way, stack, settings) for way in (learn, learn_exactly)}
        warm_up = partial(learn, [matrix[:64, :64] for matrix in stack], settings)
        ours, exact = race(contenders, rounds=3, warm_up=warm_up).values()
        print(f"{name}: {ours.seconds:.1f} s against {exact.seconds:.1f} s")
        targets.at_least("  Speed-up", exact.seconds / ours.seconds, 5, ".1f", reached=5.6)
        targets.at_most("  Difference", np.abs(ours.result - exact.result).max(), 1e-4, ".1e")
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
