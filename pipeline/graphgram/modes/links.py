"""Clustering a neighbour graph that is small enough for the driver, in either mode."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphgram.context import Combined, Context, Shuffled
from graphgram.learn.clustering import neighbor_clusters
from graphgram.learn.clustering.neighbor_graph import Links, places_in
from graphgram.learn.neighbors.nearest import NeighborLists
from graphgram.matrix import KernelMatrix
from graphgram.model import parts
from graphgram.modes.base import Clusters, FoundLinks
from graphgram.support.arrays import Ints


@dataclass(frozen=True)
class HeldLinks(FoundLinks):
    """Every graph's links, in this process."""

    links: Links
    places: Ints  # This gives the place in `links.order` of each position.
    shuffled: Shuffled
    exact: KernelMatrix

    @classmethod
    def empty(cls, shuffled: Shuffled, count: int, exact: KernelMatrix) -> "HeldLinks":
        """Return empty lists of `count` links for each graph, and a diagonal to fill in."""
        order = shuffled.positions
        lists, diagonal = NeighborLists.empty(len(order), count), np.empty(len(order), np.float32)
        return cls(Links(lists, order, diagonal), places_in(order), shuffled, exact)

    def cluster(self, context: Context, combined: Combined[Any], probes: int) -> Clusters:
        config = context.config
        identities = combined.stack.identities(*self.shuffled)[self.places]
        fitted = neighbor_clusters.cluster(
            self.links, self.exact, identities, config.cluster, config.seed
        )
        model = replace(fitted.model, probes=probes)
        return Clusters(
            model=parts.write_cluster_model(context.objects, model, len(model)),
            placements=model.placements(),
            eigenvalues=fitted.eigenvalues,
            passes=1,
            warnings=fitted.warnings,
            stability=fitted.stability,
            choice=fitted.choice,
        )
