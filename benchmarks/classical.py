"""Compute NCI1's Gram matrix beside GraKeL, on one thread each. Fails if a figure has fallen.

Each contender has a process of its own, so that its peak memory is its own.
Name kinds to run only those.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

import graphgram
from harness import Targets, fresh_processes, peak_megabytes, race, read_tu

ITERATIONS = 5
WARM_UP_GRAPHS = 20

# A function that computes a Gram matrix, and the graphs to give it.
Contender = tuple[Callable[[Any], Any], Any]


class Target(NamedTuple):
    speedup: int
    grakel_graphs: int | None = None  # GraKeL may be given only some. We always compute them all.


MEMORY_REACHED = {"shortest-path": 0.55}
TARGETS = {"wl": Target(20), "shortest-path": Target(20), "wl-oa": Target(100, grakel_graphs=1500)}


def prepare_graphgram(kind: str, count: int | None) -> Contender:
    estimators = {
        "wl": graphgram.WeisfeilerLehmanKernel(iterations=ITERATIONS),
        "wl-oa": graphgram.WeisfeilerLehmanOAKernel(iterations=ITERATIONS),
        "shortest-path": graphgram.ShortestPathKernel(),
    }
    return estimators[kind].fit_transform, read_tu("NCI1")[:count]


def prepare_grakel(kind: str, graphs: list[Any]) -> Contender:
    import grakel

    estimator, settings = {
        "wl": (grakel.WeisfeilerLehman, {"n_iter": ITERATIONS}),
        "wl-oa": (grakel.WeisfeilerLehmanOptimalAssignment, {"n_iter": ITERATIONS}),
        "shortest-path": (grakel.ShortestPath, {}),
    }[kind]

    def compute(some_graphs: list[Any]) -> Any:
        return estimator(normalize=True, **settings).fit_transform(some_graphs)

    return compute, graphs


def to_grakel(graphs: "graphgram.Graphs") -> list[Any]:
    converted = []
    for graph in graphs:
        labels = dict(enumerate(graph.node_labels.tolist()))
        neighbours: dict[int, dict[int, float]] = {node: {} for node in labels}
        for a, b in graph.edges.tolist():
            neighbours[a][b] = neighbours[b][a] = 1.0
        converted.append([neighbours, labels])
    return converted


def measure(
    prepare: Callable[..., Contender], kind: str, given: Any, rounds: int, matrix_file: Path
) -> tuple[float, float]:
    """Save a contender's matrix, and return its median seconds and the process's peak megabytes.

    The peak includes the imports and the input.
    """
    compute, graphs = prepare(kind, given)
    timings = race(
        {kind: lambda: compute(graphs)}, rounds, warm_up=lambda: compute(graphs[:WARM_UP_GRAPHS])
    )
    peak = peak_megabytes()
    np.save(matrix_file, timings[kind].result)
    return timings[kind].seconds, peak


def measure_in_new_process(*arguments: Any) -> tuple[float, float]:
    with fresh_processes(1) as pool:
        return pool.submit(measure, *arguments).result()


def compare(kind: str, grakel_graphs: list[Any], targets: Targets) -> None:
    target, count = TARGETS[kind]
    grakel_graphs = grakel_graphs[:count]
    grakel_rounds = 3 if count is None else 1
    with TemporaryDirectory() as folder:
        our_file = Path(folder, "graphgram.npy")
        peer_file = Path(folder, "grakel.npy")
        # The first process only fills the cache of compiled code.
        measure_in_new_process(prepare_graphgram, kind, WARM_UP_GRAPHS, 1, our_file)
        seconds, megabytes = measure_in_new_process(prepare_graphgram, kind, None, 7, our_file)
        peer_seconds, peer_megabytes = measure_in_new_process(
            prepare_grakel, kind, grakel_graphs, grakel_rounds, peer_file
        )
        shared_corner = np.load(our_file)[:count, :count]
        np.testing.assert_allclose(shared_corner, np.load(peer_file), rtol=0, atol=1e-6)
    print(f"{kind}: {seconds:.3f} s against {peer_seconds:.1f} s for {len(grakel_graphs):,} graphs")
    targets.at_least("  Speed-up", peer_seconds / seconds, target, ".0f")
    memory = f"  {megabytes:,.0f} MB against {peer_megabytes:,.0f} MB"
    targets.at_most(memory, megabytes / peer_megabytes, 0.5, reached=MEMORY_REACHED.get(kind, 0))


def main() -> bool:
    grakel_graphs = to_grakel(read_tu("NCI1"))
    targets = Targets()
    for kind in sys.argv[1:] or TARGETS:
        compare(kind, grakel_graphs, targets)
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
