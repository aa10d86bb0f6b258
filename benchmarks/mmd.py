"""Time the MMD Gram matrix beside its peers and the machine's ceiling, on one thread each.

Fails if a figure has fallen. Name cases to run only those.

Our time includes computing the node vectors, and the peers are handed theirs. A peer that would
take minutes is given only some of the graphs, and all are compared by node pairs a second.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch

import ceiling
import graphgram
from graphgram.kernels.mmd.kernel import MMD
from graphgram.support.arrays import Floats, Ints
from harness import Targets, race, read_tu, read_zinc
from mmd_peers import BANDWIDTHS, batched_torch, in_float64, keops, pair_loop, points_of, tuned_loop
from synthetic import random_graphs

BLOCKS = (8, 16, 32, 64)  # Graphs to a block. Batched torch is credited with its best.
GRAPHS_FOR_LOOPS = 150
GRAPHS_IN_FLOAT64 = 40


@dataclass
class Case:
    load: Callable[[], graphgram.Graphs]
    settings: dict[str, Any]
    targets: dict[str, float] = field(default_factory=dict)
    graphs_for_batches: int = 405
    reached: dict[str, float] = field(default_factory=dict)


ATTRIBUTE_TARGETS = {"batched torch": 10, "pair loop": 300, "ceiling": 0.6}
CASES = {
    "bzr": Case(
        partial(read_tu, "BZR"),
        {"features": "attributes"},
        ATTRIBUTE_TARGETS,
        reached={"batched torch": 9.8, "pair loop": 268, "ceiling": 0.6},
    ),
    "proteins": Case(
        partial(read_tu, "PROTEINS_full"),
        {"features": "attributes", "standardize": True},
        ATTRIBUTE_TARGETS,
        reached={"batched torch": 7.7, "pair loop": 235, "ceiling": 0.6},
    ),
    "aids": Case(
        partial(read_tu, "AIDS"),
        {"features": "attributes"},
        ATTRIBUTE_TARGETS,
        graphs_for_batches=1000,
        reached={"batched torch": 10, "ceiling": 0.6},
    ),
    "zinc": Case(
        partial(read_zinc, 8192),
        {"features": "labels"},
        {"batched torch": 60},
        graphs_for_batches=768,
        reached={"batched torch": 60},
    ),
    "paper": Case(
        partial(random_graphs, 1000, 1),
        {"levels": 5, "bandwidths": (1.0,)},
        graphs_for_batches=1000,
    ),
}


def evenly_spaced(graphs: graphgram.Graphs, count: int) -> Ints:
    """Return positions from all over a dataset, whose first graphs may be larger than the rest."""
    return np.linspace(0, len(graphs) - 1, count).astype(int)


def sample_points(graphs: graphgram.Graphs, points: Floats, count: int) -> tuple[Floats, Ints]:
    """Return the node vectors of `count` evenly spaced graphs, and those graphs' sizes."""
    chosen = evenly_spaced(graphs, count)
    offsets = graphs.node_offsets
    clouds = [points[offsets[graph] : offsets[graph + 1]] for graph in chosen]
    return np.vstack(clouds), graphs.node_counts[chosen]


def make_peers(
    case: Case, graphs: graphgram.Graphs, points: Floats, bandwidths: tuple[float, ...]
) -> dict[str, Callable[[], Floats]]:
    def on_sample(function: Callable[..., Floats], count: int) -> Callable[..., Floats]:
        vectors, sizes = sample_points(graphs, points, count)
        tensor = torch.tensor(vectors, dtype=torch.float32)
        return partial(function, tensor, torch.tensor(sizes), bandwidths)

    batched = on_sample(batched_torch, case.graphs_for_batches)
    return {
        **{f"batched torch, by {block}": partial(batched, block) for block in BLOCKS},
        "pair loop": on_sample(pair_loop, GRAPHS_FOR_LOOPS // 2),
        "tuned loop": on_sample(tuned_loop, GRAPHS_FOR_LOOPS),
        "KeOps": on_sample(keops, GRAPHS_FOR_LOOPS),
    }


def compare_with_ceiling(
    case: Case, rate: float, points: Floats, bandwidths: tuple[float, ...], targets: Targets
) -> None:
    peak = ceiling.operations_per_second()
    full_cost, cost_without_underflow = ceiling.operations_per_pair(points, bandwidths)
    most_pairs = peak / full_cost
    print(f"  {peak / 1e9:.1f} G operations a second allow {most_pairs / 1e6:,.0f} M pairs")
    least_share = case.targets.get("ceiling")
    targets.at_least(
        "  Share of that ceiling",
        rate / most_pairs,
        least_share,
        ".0%",
        case.reached.get("ceiling", np.inf),
    )
    strict_share = rate / (peak / cost_without_underflow)
    targets.at_least("  If Gaussians that underflow were free", strict_share, None, ".0%")


def compare(name: str, case: Case, targets: Targets) -> None:
    graphs = case.load()
    settings = {"levels": 2, "bandwidths": BANDWIDTHS} | case.settings
    bandwidths = settings["bandwidths"]
    points = points_of(MMD.parse(settings).fit([graphs]).node_vectors(graphs))
    peers = make_peers(case, graphs, points, bandwidths)
    ours = partial(graphgram.MMDKernel(**settings, device="cpu").fit_transform, graphs)
    timings = race({"graphgram": ours, **peers}, rounds=5)

    print(f"\n{name}: {len(graphs):,} graphs, {len(points):,} nodes, {points.shape[1]} features")
    squared_mmd = -np.log(timings["graphgram"].result, dtype=np.float64)
    rates = {}
    for contender, (seconds, megabytes, result) in timings.items():
        chosen = evenly_spaced(graphs, len(result))
        if contender in peers:  # The peers' float32 products cancel, by up to 1e-3.
            np.testing.assert_allclose(result, squared_mmd[np.ix_(chosen, chosen)], atol=2e-3)
        node_pairs = int(graphs.node_counts[chosen].sum()) ** 2 / 2
        rates[contender] = node_pairs / seconds
        print(
            f"  {contender:<21}{len(chosen):6,} graphs{seconds:8.3f} s"
            f"{rates[contender] / 1e6:9,.1f} M pairs/s{megabytes:5.0f} MB"
        )

    chosen = evenly_spaced(graphs, GRAPHS_IN_FLOAT64)
    expected = in_float64(*sample_points(graphs, points, GRAPHS_IN_FLOAT64), bandwidths)
    error = np.abs(expected - squared_mmd[np.ix_(chosen, chosen)]).max()
    targets.at_most(f"  Error in d2, among {GRAPHS_IN_FLOAT64} graphs", error, 1e-5, ".1e")

    for peer in ("batched torch", "pair loop", "tuned loop", "KeOps"):
        best_rate = max(rate for contender, rate in rates.items() if contender.startswith(peer))
        speedup = rates["graphgram"] / best_rate
        targets.at_least(
            f"  Times {peer}",
            speedup,
            case.targets.get(peer),
            ",.1f",
            case.reached.get(peer, np.inf),
        )
    if settings.get("features") != "labels":
        compare_with_ceiling(case, rates["graphgram"], points, bandwidths, targets)


def main() -> bool:
    torch.set_num_threads(1)
    targets = Targets()
    for name in sys.argv[1:] or CASES:
        compare(name, CASES[name], targets)
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
