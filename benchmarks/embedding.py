"""Time MMD's embedding beside the exact kernel on all of DD, and measure its error.

Fails if a figure has fallen. Name cases to run only those. The case `sizes` times a pair of graphs
on other collections, to show from what size an embedding pays.

Both sides go from the graphs to the whole matrix, so the embedding's time includes fitting and
encoding. Times are CPU seconds on one thread. The exact kernel takes minutes, so it is run once.
"""

import statistics
import sys
import time
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import graphgram
from graphgram.kernels.mmd.kernel import MMD
from graphgram.support.arrays import Floats, Ints
from harness import Targets, read_tu

SCALED = {"bandwidths": "auto", "reduce": "mean"}
CASES = {
    "labels": SCALED | {"features": "labels", "levels": 2},
    "structure": SCALED | {"features": "structure", "levels": 0},
}
WIDTHS = (512, 2048, 8192)
TARGET_WIDTH = 2048
LEAST_SPEEDUP = 50
MOST_ERROR = 0.05
ROUNDS = 3
NEIGHBOURS = 10
GRAPHS_TO_WARM_UP = 16
BY_SIZE = ("Letter-low", "IMDB-BINARY", "PROTEINS", "MSRC_21")
GRAPHS_BY_SIZE = 512


class Matrix(NamedTuple):
    seconds: float
    d2: Floats
    recorded_error: float | None


def compute(graphs: graphgram.Graphs, **settings: Any) -> Matrix:
    kernel = graphgram.MMDKernel(**settings, gamma=1, device="cpu")
    started = time.process_time()
    similarities = kernel.fit_transform(graphs)
    seconds = time.process_time() - started
    return Matrix(seconds, -np.log(similarities, dtype=np.float64), kernel.embedding_error_)


def relative_error(found: Floats, exact: Floats) -> float:
    return np.abs(found - exact).sum() / exact.sum()


def nearest(d2: Floats) -> Ints:
    to_others = d2 + np.diag(np.full(len(d2), np.inf))
    return np.argsort(to_others, axis=1)[:, :NEIGHBOURS]


def recall(found: Floats, exact: Floats) -> float:
    """Return the share of each graph's nearest neighbours that the embedding finds too."""
    return (nearest(found)[:, :, None] == nearest(exact)[:, None, :]).any(axis=2).mean()


def compare(graphs: graphgram.Graphs, name: str, targets: Targets) -> None:
    settings = CASES[name]
    for width in (None, TARGET_WIDTH):
        compute(graphs[:GRAPHS_TO_WARM_UP], **settings, embedding=width)
    exact = compute(graphs, **settings)
    print(f"\n{name}: the exact kernel takes {exact.seconds:.1f} s")

    for width in WIDTHS:
        rounds = [compute(graphs, **settings, embedding=width) for _ in range(ROUNDS)]
        seconds = statistics.median(matrix.seconds for matrix in rounds)
        speedup = exact.seconds / seconds
        embedded = rounds[0]
        error = relative_error(embedded.d2, exact.d2)
        print(
            f"  Width {width:5,}{seconds:7.2f} s{speedup:5.0f}x  error {error:.1%}"
            f"  recorded {embedded.recorded_error:.1%}"
            f"  nearest {NEIGHBOURS} found {recall(embedded.d2, exact.d2):.2f}"
        )
        if width == TARGET_WIDTH:
            targets.at_least(
                "    Times the exact kernel", speedup, LEAST_SPEEDUP, ".0f", reached=44
            )
            targets.at_most("    Error in d2", error, MOST_ERROR, ".1%")


def seconds_per_pair(graphs: graphgram.Graphs, **settings: Any) -> float:
    kernel = MMD.parse(settings).fit([graphs])
    features = kernel.encode(graphs)
    kernel.compare(features[:GRAPHS_TO_WARM_UP], features[:GRAPHS_TO_WARM_UP])
    started = time.process_time()
    kernel.compare(features, features[:])  # A copy makes it compute both triangles.
    return (time.process_time() - started) / len(graphs) ** 2


def compare_sizes() -> None:
    print(f"\nMicroseconds for a pair of graphs, by structure, exact and at width {TARGET_WIDTH:,}")
    for name in BY_SIZE:
        graphs = read_tu(name)
        graphs = graphs[np.random.default_rng(0).permutation(len(graphs))[:GRAPHS_BY_SIZE]]
        exact, embedded = (
            1e6 * seconds_per_pair(graphs, **CASES["structure"], embedding=width)
            for width in (None, TARGET_WIDTH)
        )
        print(f"  {name:<12}{graphs.node_counts.mean():4.0f} nodes{exact:7.2f}{embedded:7.2f}")


def main() -> bool:
    graphs = read_tu("DD")
    print(f"DD: {len(graphs):,} graphs, {graphs.node_counts.sum():,} nodes")
    targets = Targets()
    with threadpool_limits(1):
        for name in sys.argv[1:] or [*CASES, "sizes"]:
            if name == "sizes":
                compare_sizes()
            else:
                compare(graphs, name, targets)
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
