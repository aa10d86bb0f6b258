"""Check the GPU's values against float64 or the CPU, and time them. Fails if a target is missed.

It takes exact MMD, then tiles of embeddings and histograms, and then the search of each low-rank
store whose path is given. With `--interpret` it needs no GPU, and only checks exact MMD's values,
in Triton's interpreter.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

INTERPRET = "--interpret" in sys.argv
os.environ["TRITON_INTERPRET"] = str(int(INTERPRET))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "pipeline"))

import numpy as np  # noqa: E402
import pyarrow as pa  # noqa: E402
import torch  # noqa: E402

from graphgram.graphs import Graphs  # noqa: E402
from graphgram.kernels.mmd import cpu, fused, gpu  # noqa: E402
from graphgram.kernels.mmd.resident import resident  # noqa: E402
from graphgram.kernels.mmd.vectors import propagate  # noqa: E402
from graphgram.packing import concatenate  # noqa: E402
from graphgram.support.arrays import Floats, Ints  # noqa: E402
from mmd_peers import BANDWIDTHS, batched_torch, in_float64, points_of  # noqa: E402
from synthetic import random_graphs  # noqa: E402

DEVICE = "cpu" if INTERPRET else "cuda"
LEAST_PAIRS_PER_SECOND = 2e11
LEAST_SPEEDUP = 10
MOST_ERROR = 1e-5
TILE = 1024
BLOCKS = (64, 128, 256)  # Graphs to a block. Batched torch is credited with its best.


def encode(graphs: Graphs, bandwidths: Floats) -> pa.Table:
    vectors = propagate(graphs, graphs.node_labels, graphs.node_attributes, 2)
    return cpu.with_own_means(vectors, bandwidths, len(bandwidths))


def report(line: str, met: bool) -> None:
    print(line if met else f"{line} MISSED")


def check_values() -> bool:
    """Check tiles on and off the diagonal, and return whether one was wrong."""
    small_graphs = partial(random_graphs, 9 if INTERPRET else 60, nodes=(1, 30))
    plain = small_graphs(2)
    far_away = replace(plain, node_attributes=1e5 + plain.node_attributes / 10)
    with_a_large_one = concatenate([plain, random_graphs(1, 2, (300, 300))])
    cases = {
        "attributes": (small_graphs(3), BANDWIDTHS),
        "labels and attributes": (small_graphs(2, labels=11), BANDWIDTHS),
        "near nodes far from the origin": (far_away, BANDWIDTHS),
        "a graph of several runs and blocks": (with_a_large_one, (1e4,)),
        "forty features": (small_graphs(40), (10.0, 100.0)),
        "ten bandwidths": (small_graphs(1), tuple(np.logspace(-1, 2, 10))),
    }
    missed = False
    for name, (graphs, bandwidths) in cases.items():
        widths = np.array(bandwidths)
        features = encode(graphs, widths)
        expected = in_float64(points_of(features), graphs.node_counts, bandwidths)
        whole = gpu.squared_distances(features, features, widths, len(widths), DEVICE)
        corner = gpu.squared_distances(features[5:], features[:7], widths, len(widths), DEVICE)
        error = max(np.abs(whole - expected).max(), np.abs(corner - expected[5:, :7]).max())
        on_device = resident(features, DEVICE)
        met = error <= MOST_ERROR and fused.can_serve(on_device, on_device, widths)
        report(f"{name}: d2 is within {error:.1e} of float64", met)
        missed |= not met
    return missed


def median_seconds(work: Callable[[], object]) -> float:
    """Return the median of five timings, after a warm-up."""
    work()
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        work()  # Its result reaches the host, so the device has finished.
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def pairs_in_blocks(sizes: Ints, block: int) -> float:
    """Count the peer's node pairs. It does both halves of a diagonal block, and gets the credit."""
    nodes = np.add.reduceat(sizes, np.arange(0, len(sizes), block), dtype=float)
    return (nodes.sum() ** 2 + nodes @ nodes) / 2


def check_speed() -> bool:
    """Time a whole tile, from features in Arrow to d2 on the host. Return whether it was slow."""
    widths = np.array(BANDWIDTHS)
    missed = False
    for feature_count in (3, 8, 16):
        graphs = random_graphs(2 * TILE, feature_count, nodes=(30, 50))
        features = encode(graphs, widths)
        rows, columns = features[:TILE], features[TILE:]
        ours = partial(gpu.squared_distances, rows, columns, widths, len(widths), DEVICE)
        points = torch.tensor(points_of(features), dtype=torch.float32, device=DEVICE)
        sizes = torch.tensor(graphs.node_counts)
        peers = {size: partial(batched_torch, points, sizes, BANDWIDTHS, size) for size in BLOCKS}
        np.testing.assert_allclose(ours(), peers[BLOCKS[0]]()[:TILE, TILE:], atol=2e-3)

        torch.cuda.reset_peak_memory_stats()
        row_nodes = graphs.node_offsets[TILE]
        rate = row_nodes * (len(points) - row_nodes) / median_seconds(ours)
        megabytes = torch.cuda.max_memory_allocated() / 1e6
        peer_rate = max(
            pairs_in_blocks(graphs.node_counts, size) / median_seconds(peer)
            for size, peer in peers.items()
        )
        speedup = rate / peer_rate
        met = rate >= LEAST_PAIRS_PER_SECOND and speedup >= LEAST_SPEEDUP
        report(
            f"{feature_count} features: {rate:.2e} node pairs a second, "
            f"{speedup:.1f}x batched torch, {megabytes:,.0f} MB "
            f"(at least {LEAST_PAIRS_PER_SECOND:.0e} and {LEAST_SPEEDUP}x)",
            met,
        )
        missed |= not met
    return missed


def main() -> bool:
    if not (INTERPRET or torch.cuda.is_available()):
        sys.exit("There is no CUDA GPU. --interpret checks the values without one.")
    print("Triton's interpreter" if INTERPRET else torch.cuda.get_device_name())
    fused.try_out(DEVICE)
    gpu.fused_kernel_works = lambda device: True  # A fallback must not pass for the kernel.
    missed = check_values()
    if INTERPRET:
        return missed
    missed |= check_speed()
    missed |= import_module("gpu_tiles").main()
    if stores := sys.argv[1:]:
        missed |= import_module("gpu_search").main(stores)
    return missed


if __name__ == "__main__":
    sys.exit(main())
