"""NCI1's Gram matrix beside GraKeL, on one thread each. Fails if a target for speed or memory is missed.

Each contender has a process of its own, so that its peak memory is its own.
Name kinds to run only those.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import graphgram
from harness import dataset, peak_megabytes, race

ROUNDS = 5
# Each kind's least speed-up, and how many graphs GraKeL is given. We always compute the whole matrix.
TARGETS = {"wl": (20, None), "shortest-path": (20, None), "wl-oa": (100, 1500)}


def ours(kind: str, count: int | None) -> tuple[Callable[[Any], Any], Any]:
    estimator = {
        "wl": graphgram.WeisfeilerLehmanKernel(iterations=ROUNDS),
        "wl-oa": graphgram.WeisfeilerLehmanOAKernel(iterations=ROUNDS),
        "shortest-path": graphgram.ShortestPathKernel(),
    }[kind]
    return estimator.fit_transform, graphgram.read_graphs(dataset("tu/NCI1.zip"))[:count]


def theirs(kind: str, graphs: list[Any]) -> tuple[Callable[[Any], Any], Any]:
    import grakel

    make = {
        "wl": lambda: grakel.WeisfeilerLehman(n_iter=ROUNDS, normalize=True),
        "wl-oa": lambda: grakel.WeisfeilerLehmanOptimalAssignment(n_iter=ROUNDS, normalize=True),
        "shortest-path": lambda: grakel.ShortestPath(normalize=True),
    }[kind]
    return lambda some: make().fit_transform(some), graphs


def for_grakel(graphs: "graphgram.Graphs") -> list[Any]:
    converted = []
    for graph in graphs:
        labels = dict(enumerate(graph.node_labels.tolist()))
        neighbours: dict[int, dict[int, float]] = {node: {} for node in labels}
        for a, b in graph.edges.tolist():
            neighbours[a][b] = neighbours[b][a] = 1.0
        converted.append([neighbours, labels])
    return converted


def measure(
    prepare: Callable[..., Any], kind: str, given: Any, rounds: int, result: Path
) -> tuple[float, float]:
    """Median seconds, and the process's peak megabytes, imports and input included."""
    compute, graphs = prepare(kind, given)
    timing = race({kind: lambda: compute(graphs)}, rounds, warm_up=lambda: compute(graphs[:20]))[
        kind
    ]
    peak = peak_megabytes()
    np.save(result, timing.result)
    return timing.seconds, peak


def in_new_process(*arguments: Any) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def main() -> None:
    graphs, missed = for_grakel(graphgram.read_graphs(dataset("tu/NCI1.zip"))), False
    for kind, (target, count) in TARGETS.items():
        if sys.argv[1:] and kind not in sys.argv:
            continue
        with TemporaryDirectory() as folder:
            mine, peers = Path(folder) / "ours.npy", Path(folder) / "theirs.npy"
            in_new_process(ours, kind, 20, 1, mine)  # Fills the cache of compiled code.
            seconds, memory = in_new_process(ours, kind, None, 7, mine)
            peer_seconds, peer_memory = in_new_process(
                theirs, kind, graphs[:count], 1 if count else 3, peers
            )
            np.testing.assert_allclose(
                np.load(mine)[:count, :count], np.load(peers), rtol=0, atol=1e-6
            )
        print(
            f"{kind:<14}{seconds:.3f} s against {peer_seconds:.1f} s for {len(graphs[:count]):,} graphs, "
            f"{peer_seconds / seconds:.0f}x (target {target}x); {memory:,.0f} MB against {peer_memory:,.0f} MB, "
            f"{memory / peer_memory:.2f} (target 0.5)",
            flush=True,
        )
        missed |= peer_seconds < target * seconds or memory > peer_memory / 2
    sys.exit(missed)


if __name__ == "__main__":
    main()
