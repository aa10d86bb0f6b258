"""The recipes: the stack, the calibration and the clustering that run where settings are silent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from graphgram.graphs import Contents, EdgeCounts, Graphs
from graphgram.readers.node_names import are_shared
from graphgram.support.arrays import owners

RecipeName = Literal["auto", "classic"]
Entry = dict[str, Any]  # One entry of the `kernels` setting.

# MMD's cost grows with the square of the graphs' size, and the counts see the labels too.
_MOST_MEAN_NODES_FOR_LABEL_MMD = 200

# An exact pair of graphs with fewer nodes than this costs no more than an embedded pair.
_FEWEST_MEAN_NODES_TO_EMBED = 25
# Exact MMD is quick if all the graphs together have no more nodes than this.
_MOST_NODES_FOR_EXACT_MMD = 15_000
_EMBEDDING_WIDTH = 2048
# Fewer weighted or directed edges than this share are more likely slips, such as a repeated row.
_LEAST_SHARE_OF_EDGES = 0.01


class Profile(NamedTuple):
    """All that a recipe is told about a collection."""

    contents: Contents
    graphs: int
    mean_nodes: float
    most_nodes: int
    edges: EdgeCounts = EdgeCounts()
    named_nodes: bool = False  # Whether the labels name the same nodes in every graph.

    @classmethod
    def of(cls, graphs: Graphs) -> Self:
        sizes = graphs.node_counts
        return cls(
            contents=graphs.contents,
            graphs=len(graphs),
            mean_nodes=float(sizes.mean()),
            most_nodes=int(sizes.max()),
            edges=EdgeCounts.of(graphs),
            named_nodes=has_named_nodes(graphs),
        )


def has_named_nodes(graphs: Graphs) -> bool:
    """Return whether the graphs share their node labels, and each has every label about once."""
    if graphs.node_labels is None:
        return False
    names, codes = np.unique(graphs.node_labels, return_inverse=True)
    distinct = len(np.unique(owners(graphs.node_offsets) * len(names) + codes))
    return distinct == len(codes) and are_shared(len(names), distinct, len(graphs))


@dataclass(frozen=True)
class Recipe:
    """A way to choose the stack, and the settings that apply unless others are given."""

    stack: Callable[[Profile], list[Entry]]
    settings: Mapping[str, Mapping[str, Any]]  # By section, as in {"cluster": {"max_k": 50}}.


def classic_stack(profile: Profile) -> list[Entry]:
    """Return the first release's stack. Stores rely on it, so it never changes.

    All are semidefinite views of a graph's parts: how many of each it has, and in what proportions.
    Min-max keeps the counts, and so the size, which a cosine throws away. No kernel looks past a
    node's neighbours, because deeper colours are nearly all unique. That makes a kernel give every
    pair about the same similarity, and UMKL-G favours such kernels.
    """
    counts = {"kind": "minmax", "iterations": [0, 1]}
    proportions = {"kind": "mmd", "reduce": "mean", "levels": 1}
    stack: list[Entry] = [counts | {"name": "shape", "node_labels": False}]
    if profile.contents.node_labels:
        stack.append(counts | {"name": "labels"})
    if profile.contents.edge_labels:
        stack.append({"kind": "wl-oa", "name": "edge-labels", "iterations": 1, "edge_labels": True})
    if profile.mean_nodes <= _MOST_MEAN_NODES_FOR_LABEL_MMD:
        stack.append(proportions | {"name": "mmd-labels", "features": "labels"})
    if profile.contents.node_attributes:
        stack.append(
            proportions | {"name": "mmd-attributes", "features": "attributes", "standardize": True}
        )
    return stack


def auto_stack(profile: Profile) -> list[Entry]:
    """Return one or more kernels for each thing that the graphs carry.

    Molecules are compared by fingerprints alone, so that a similarity reads as Tanimoto's does.
    For other graphs no kernel counts bare nodes, because clusters of such counts are size bins.
    """
    contents = profile.contents
    if contents.has_structures:
        return [{"kind": kind, "neutralize": True} for kind in ("ecfp", "torsions")]
    edge_use = _edge_use(profile.edges)
    unit = {"weight_unit": "auto"} if "weights" in edge_use else {}
    counts = {"kind": "minmax", **edge_use}
    mmd = _scaled_mmd(profile)
    stack: list[Entry] = []
    # Among named nodes, one other edge makes another colour, so the edges themselves are compared.
    if contents.node_labels and not profile.named_nodes:
        stack.append(counts | {"name": "label-counts", "iterations": [0, 1, 2]})
    if profile.named_nodes or (contents.node_labels and edge_use):
        stack.append({"kind": "edge", "name": "links", "node_labels": True, **edge_use})
    if contents.edge_labels and not profile.named_nodes:
        stack.append(counts | {"name": "edge-counts", "iterations": 1, "edge_labels": True})
    if contents.node_attributes:
        attributes = mmd | {"features": "attributes", "standardize": True}
        stack.append(attributes | {"name": "attributes", "levels": 0})
        stack.append(attributes | edge_use | unit | {"name": "nearby-attributes", "levels": 1})
    stack.append(mmd | {"name": "structure", "features": "structure"})
    if "weights" in edge_use:
        stack.append(mmd | edge_use | unit | {"name": "weights", "features": "edges"})
    if "directed" in edge_use:
        stack.append(mmd | {"name": "direction", "features": "edges", "directed": True})
    if not (contents.node_labels or contents.node_attributes):
        stack.append({"kind": "wl", "name": "degrees", "iterations": 0, "node_labels": False})
    return stack


def _edge_use(counts: EdgeCounts) -> Entry:
    """Return the settings that ask for what the edges have."""
    found = {"weights": counts.weighted, "directed": counts.directed}
    return {key: True for key in found if found[key] > _LEAST_SHARE_OF_EDGES * counts.edges}


def _scaled_mmd(profile: Profile) -> Entry:
    """Return the settings of an MMD that takes its scales from the data, and suits its size."""
    entry: Entry = {
        "kind": "mmd",
        "levels": 0,
        "reduce": "mean",
        "bandwidths": "auto",
        "gamma": "auto",
    }
    are_large = profile.mean_nodes >= _FEWEST_MEAN_NODES_TO_EMBED
    costly_nodes = profile.graphs * profile.mean_nodes if are_large else profile.most_nodes
    is_slow = costly_nodes > _MOST_NODES_FOR_EXACT_MMD
    return entry | {"embedding": _EMBEDDING_WIDTH} if is_slow else entry


_AUTO_SETTINGS: dict[str, dict[str, Any]] = {
    "combine": {"calibrate": "variance", "optimizer": "converging", "structure_weight": 0.5},
    "cluster": {"affinity": "auto"},
}

RECIPES: dict[RecipeName, Recipe] = {
    "auto": Recipe(auto_stack, _AUTO_SETTINGS),
    "classic": Recipe(classic_stack, settings={}),
}


def choose_recipe(
    asked: RecipeName | None, built_with: RecipeName | None, names_kernels: bool
) -> RecipeName:
    """Return the recipe that applies. `built_with` is that of a store that has the same sources."""
    if asked:
        return asked
    if built_with:
        return built_with
    return "classic" if names_kernels else "auto"
