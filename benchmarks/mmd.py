"""The MMD Gram matrix beside its peers and the machine's ceiling, on one thread each. Fails on a miss.

Name cases to run only those. Our time includes computing the node vectors, and the peers are handed theirs. A peer
that would take minutes is given only some of the graphs, and all are compared by node pairs a second.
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
from harness import Targets, dataset, race, zinc
from mmd_peers import BANDWIDTHS, batched_torch, in_float64, keops, pair_loop, points_of, tuned_loop
from synthetic import random_graphs

BLOCKS = (8, 16, 32)  # Graphs to a block. Batched torch is credited with its best.


@dataclass
class Case:
    load: Callable[[], graphgram.Graphs]
    settings: dict[str, Any]
    targets: dict[str, float] = field(default_factory=dict)
    for_batches: int = 405
    for_the_loop: int = 150


def tu(name: str) -> graphgram.Graphs:
    return graphgram.read_graphs(dataset(f"tu/{name}.zip"))


REAL = {"batched torch": 8, "pair loop": 300, "ceiling": 0.6}
CASES = {
    "bzr": Case(partial(tu, "BZR"), {"features": "attributes"}, REAL),
    "proteins": Case(
        partial(tu, "PROTEINS_full"), {"features": "attributes", "standardize": True}, REAL
    ),
    "zinc": Case(
        partial(zinc, 8192), {"features": "labels"}, {"batched torch": 40}, for_batches=768
    ),
    "paper": Case(
        partial(random_graphs, 1000, 1), {"levels": 5, "bandwidths": (1.0,)}, for_batches=1000
    ),
}


def spread(size: int, count: int) -> Ints:
    """A set's first graphs may be larger than the rest."""
    return np.linspace(0, size - 1, count).astype(int)


def compare(name: str, case: Case, targets: Targets) -> None:
    graphs, settings = case.load(), {"levels": 2, "bandwidths": BANDWIDTHS} | case.settings
    points, bandwidths = (
        points_of(MMD.parse(settings).fit([graphs]).node_vectors(graphs)),
        settings["bandwidths"],
    )

    def peer(function: Callable[..., Floats], count: int, *more: int) -> Callable[[], Floats]:
        chosen = spread(len(graphs), count)
        given = np.vstack(
            [points[graphs.node_offsets[n] : graphs.node_offsets[n + 1]] for n in chosen]
        )
        sizes = graphs.node_counts[chosen]
        if function is not in_float64:
            given, sizes = torch.tensor(given, dtype=torch.float32), torch.tensor(sizes)
        return partial(function, given, sizes, bandwidths, *more)

    peers = {
        f"batched torch, by {block}": peer(batched_torch, case.for_batches, block)
        for block in BLOCKS
    }
    peers |= {
        "pair loop": peer(pair_loop, case.for_the_loop // 2),
        "tuned loop": peer(tuned_loop, case.for_the_loop),
    }
    peers |= {"KeOps": peer(keops, case.for_the_loop)}
    ours = partial(graphgram.MMDKernel(**settings, device="cpu").fit_transform, graphs)
    timings = race({"graphgram": ours, **peers}, rounds=5)

    found, rates = -np.log(timings["graphgram"].result, dtype=np.float64), {}
    print(f"\n{name}: {len(graphs):,} graphs, {len(points):,} nodes, {points.shape[1]} features")
    for who, (seconds, megabytes, result) in timings.items():
        chosen = spread(len(graphs), len(result))
        if who in peers:  # The peers' float32 products cancel, by up to 1e-3.
            np.testing.assert_allclose(result, found[np.ix_(chosen, chosen)], atol=2e-3)
        rates[who] = int(graphs.node_counts[chosen].sum()) ** 2 / 2 / seconds
        print(
            f"  {who:<21}{len(chosen):6,} graphs{seconds:8.3f} s{rates[who] / 1e6:9,.1f} M pairs/s{megabytes:5.0f} MB"
        )
    error = np.abs(peer(in_float64, 40)() - found[np.ix_(*[spread(len(graphs), 40)] * 2)]).max()
    targets.at_most("  Error in d2, among 40 graphs", error, 1e-5, ".1e")

    for who in ("batched torch", "pair loop", "tuned loop", "KeOps"):
        ratio = rates["graphgram"] / max(
            rate for other, rate in rates.items() if other.startswith(who)
        )
        targets.at_least(f"  Times {who}", ratio, case.targets.get(who), ",.1f")
    if settings.get("features") != "labels":
        peak = ceiling.multiplications_a_second()
        plain, strict = (
            peak / count for count in ceiling.multiplications_a_pair(points, bandwidths)
        )
        print(f"  {peak / 1e9:.1f} G multiplications a second allow {plain / 1e6:,.0f} M pairs")
        targets.at_least(
            "  Share of that ceiling",
            rates["graphgram"] / plain,
            case.targets.get("ceiling"),
            ".0%",
        )
        targets.at_least(
            "  If Gaussians that underflow were free", rates["graphgram"] / strict, None, ".0%"
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    targets = Targets()
    for name in sys.argv[1:] or CASES:
        compare(name, CASES[name], targets)
    sys.exit(targets.missed)
