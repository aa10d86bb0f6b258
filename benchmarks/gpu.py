"""The MMD tile on a GPU: its values against float64, and its speed beside batched torch. Fails on a miss.

It runs from a bare checkout, with only torch, Triton, numba, NumPy, SciPy, scikit-learn and pyarrow. With `--interpret`
it needs no GPU, and only checks the values, in Triton's interpreter.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

INTERPRET = "--interpret" in sys.argv
os.environ["TRITON_INTERPRET"] = str(int(INTERPRET))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "pipeline"))

import numpy as np  # noqa: E402
import pyarrow as pa  # noqa: E402
import torch  # noqa: E402

from graphgram.graphs import Graphs, concatenate  # noqa: E402
from graphgram.kernels.mmd import cpu, fused, gpu  # noqa: E402
from graphgram.kernels.mmd.resident import resident  # noqa: E402
from graphgram.kernels.mmd.vectors import propagate  # noqa: E402
from graphgram.support.arrays import Floats, Ints  # noqa: E402
from mmd_peers import BANDWIDTHS, batched_torch, in_float64, points_of  # noqa: E402
from synthetic import random_graphs  # noqa: E402

DEVICE = "cpu" if INTERPRET else "cuda"
LEAST_RATE, LEAST_RATIO, MOST_ERROR = 2e11, 10, 1e-5
BLOCKS = (64, 128, 256)  # Graphs to a block. Batched torch is credited with its best.


def encode(graphs: Graphs, bandwidths: Floats) -> pa.Table:
    vectors = propagate(graphs, graphs.node_labels, graphs.node_attributes, 2)
    return cpu.with_own_means(vectors, bandwidths, len(bandwidths))


def check_values() -> bool:
    """On and off the diagonal."""
    small = partial(random_graphs, 9 if INTERPRET else 60, nodes=(1, 30))
    near = small(2)
    cases = {
        "attributes": (small(3), BANDWIDTHS),
        "labels and attributes": (small(2, labels=11), BANDWIDTHS),
        "near nodes far from the origin": (
            replace(near, node_attributes=1e5 + near.node_attributes / 10),
            BANDWIDTHS,
        ),
        "a graph of several runs and blocks": (
            concatenate([near, random_graphs(1, 2, (300, 300))]),
            (1e4,),
        ),
        "forty features": (small(40), (10.0, 100.0)),
        "ten bandwidths": (small(1), tuple(np.logspace(-1, 2, 10))),
    }
    missed = False
    for name, (graphs, bandwidths) in cases.items():
        features, planes = encode(graphs, widths := np.array(bandwidths)), len(bandwidths)
        expected = in_float64(points_of(features), graphs.node_counts, bandwidths)
        whole = gpu.squared_distances(features, features, widths, planes, DEVICE)
        corner = gpu.squared_distances(features[5:], features[:7], widths, planes, DEVICE)
        error = max(np.abs(whole - expected).max(), np.abs(corner - expected[5:, :7]).max())
        missed |= not (
            good := error <= MOST_ERROR
            and fused.can_serve(*[resident(features, DEVICE)] * 2, widths)
        )
        print(f"{name}: d2 is within {error:.1e} of float64{'' if good else ' MISSED'}")
    return missed


def seconds_of(work: Callable[[], object]) -> float:
    """The median of five, after a warm-up. The result reaches the host, so the device has finished."""
    taken = []
    for _ in range(6):
        started = time.perf_counter()
        work()
        taken.append(time.perf_counter() - started)
    return statistics.median(taken[1:])


def pairs_in_blocks(sizes: Ints, block: int) -> float:
    """The peer does both halves of a block on the diagonal, and is credited with them."""
    nodes = np.add.reduceat(sizes, np.arange(0, len(sizes), block), dtype=float)
    return (nodes.sum() ** 2 + nodes @ nodes) / 2


def check_speed() -> bool:
    """A whole tile, from features in Arrow to d2 on the host."""
    missed, widths = False, np.array(BANDWIDTHS)
    for width in (3, 8, 16):
        graphs = random_graphs(2048, width, nodes=(30, 50))
        features, middle = encode(graphs, widths), graphs.node_offsets[1024]
        ours = partial(
            gpu.squared_distances, features[:1024], features[1024:], widths, len(widths), DEVICE
        )
        points = torch.tensor(points_of(features), dtype=torch.float32, device=DEVICE)
        sizes = torch.tensor(graphs.node_counts)
        peers = {size: partial(batched_torch, points, sizes, BANDWIDTHS, size) for size in BLOCKS}
        np.testing.assert_allclose(ours(), peers[BLOCKS[0]]()[:1024, 1024:], atol=2e-3)
        torch.cuda.reset_peak_memory_stats()
        rate, peak = (
            middle * (len(points) - middle) / seconds_of(ours),
            torch.cuda.max_memory_allocated() / 1e6,
        )
        ratio = rate / max(
            pairs_in_blocks(graphs.node_counts, size) / seconds_of(peer)
            for size, peer in peers.items()
        )
        missed |= not (good := rate >= LEAST_RATE and ratio >= LEAST_RATIO)
        print(
            f"{width} features: {rate:.2e} node pairs a second, {ratio:.1f}x batched torch, {peak:,.0f} MB",
            end="",
        )
        print(f" (at least {LEAST_RATE:.0e} and {LEAST_RATIO}x){'' if good else ' MISSED'}")
    return missed


if __name__ == "__main__":
    if not (INTERPRET or torch.cuda.is_available()):
        sys.exit("There is no CUDA GPU. --interpret checks the values without one.")
    print("Triton's interpreter" if INTERPRET else torch.cuda.get_device_name())
    fused.try_out(DEVICE)
    gpu.fuses_on = lambda device: True  # A fallback must not pass for the kernel.
    sys.exit(check_values() | (not INTERPRET and check_speed()))
