"""Time the kernels on hashes, paths and frameworks beside GraKeL's, on one thread each.

GraKeL would take minutes or hours on a whole set, so it is mostly given only the first graphs while
we compute them all. Those ratios are lower bounds. Fails if one is under the target. Name cases to
run only those. The tests check that the values agree.
"""

import sys
import warnings
from functools import partial
from typing import Any, NamedTuple

import grakel

import graphgram
from harness import Targets, race, read_tu

LEAST_SPEEDUP = 20
WARM_UP_GRAPHS = 3


class Case(NamedTuple):
    dataset: str
    ours: Any
    theirs: Any
    grakel_graphs: int | None = None
    our_graphs: int | None = None


CASES = {
    "propagation": Case("NCI1", graphgram.PropagationKernel(), grakel.Propagation, 1000),
    "propagation-attributes": Case(
        "ENZYMES", graphgram.PropagationKernel(), grakel.PropagationAttr
    ),
    "nspd": Case("NCI1", graphgram.NSPDKernel(), grakel.NeighborhoodSubgraphPairwiseDistance, 1500),
    "neighborhood-hash": Case(
        "NCI1", graphgram.NeighborhoodHashKernel(), grakel.NeighborhoodHash, 1500
    ),
    "graph-hopper-linear": Case(
        "ENZYMES", graphgram.GraphHopperKernel(node_kernel="linear"), grakel.GraphHopper, 30
    ),
    "graph-hopper-gaussian": Case(
        "ENZYMES",
        graphgram.GraphHopperKernel(gamma=1),
        partial(grakel.GraphHopper, kernel_type="gaussian"),
    ),
    "core": Case("NCI1", graphgram.CoreKernel(), grakel.CoreFramework),
    # GraKeL holds a dense array of graphs x paths, which would not fit in memory for them all.
    "wl-shortest-path": Case(
        "NCI1",
        graphgram.WeisfeilerLehmanKernel(iterations=3, base="shortest-path"),
        partial(grakel.WeisfeilerLehman, n_iter=3, base_graph_kernel=grakel.ShortestPath),
        1000,
        1000,
    ),
    # Both solve a linear system for each pair, so the ratio does not depend on the graphs' number.
    "labelled-random-walk": Case(
        "NCI1",
        graphgram.RandomWalkKernel(series="geometric", lambda_=0.05, node_labels=True),
        partial(grakel.RandomWalkLabeled, lamda=0.05),
        150,
        150,
    ),
}


def to_grakel(graph: "graphgram.Graphs") -> list[Any]:
    values = graph.node_labels if graph.node_attributes is None else graph.node_attributes
    bonds = {(a, b): 0 for edge in graph.edges.tolist() for a, b in (edge, edge[::-1])}
    return [graph.adjacency().toarray(), dict(enumerate(values.tolist())), bonds]


def compare(name: str, case: Case, targets: Targets) -> None:
    graphs = read_tu(case.dataset)
    mine = graphs[: case.our_graphs]
    given = list(graphs[: case.grakel_graphs])
    if isinstance(case.ours, graphgram.GraphHopperKernel):  # GraKeL's fails on an isolated node.
        given = [graph for graph in given if graph.adjacency().sum(axis=1).all()]
    lists = list(map(to_grakel, given))
    ours = race({name: partial(case.ours.fit_transform, mine)}, rounds=3)[name].seconds
    with warnings.catch_warnings(action="ignore"):
        theirs = race(
            {name: lambda: case.theirs(normalize=True).fit_transform(lists)},
            rounds=1,
            warm_up=lambda: case.theirs(normalize=True).fit_transform(lists[:WARM_UP_GRAPHS]),
        )[name].seconds
    times = f"{ours:.2f} s for {len(mine):,} graphs against {theirs:.1f} s for {len(lists):,}"
    targets.at_least(f"{name} on {case.dataset}, {times}", theirs / ours, LEAST_SPEEDUP, ".0f")


def main() -> bool:
    targets = Targets()
    for name in sys.argv[1:] or CASES:
        compare(name, CASES[name], targets)
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
