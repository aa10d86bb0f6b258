"""The neighbour graph that a search has found, and its clusters.

The driver takes a small one whole. The workers merge a large one into supernodes, and the driver
divides those.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.clustering import choosing, supernodes
from graphgram.learn.clustering.neighbor_graph import least_similarity
from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.model.features import ComputedMatrix
from graphgram.model.neighbor_model import NeighborModel
from graphgram.modes.base import Clusters, FoundLinks
from graphgram.modes.links import HeldLinks
from graphgram.modes.low_rank.coarsening import Coarsening
from graphgram.modes.low_rank.lifting import Lifting
from graphgram.modes.low_rank.rounds import Round
from graphgram.modes.low_rank.slots import positions_of
from graphgram.store.interim import scratch
from graphgram.store.partitioned import part_spans

_SPARE_LINKS = 16  # The driver breaks ties by content, so it chooses links from longer lists.


def width_for_links(graphs: int, links: int) -> int:
    """Return how long a search's lists must be, to give each graph so many links."""
    return links + _SPARE_LINKS if links and _is_small(graphs) else links


def links_of(
    context: Context, combined: Combined[Any], final: Round, count: int, mean_diagonal: float
) -> FoundLinks:
    """Return `count` links for each graph, from the lists of a search's `final` round."""
    if not _is_small(combined.dataset.graphs):
        return _StoredLinks(final, count, least_similarity(mean_diagonal))
    exact = ComputedMatrix(combined.features)
    held = HeldLinks.empty(combined.graphs.shuffled(context), count, exact)
    for searchers in map(final.settled, final.regions):
        owners, others = positions_of(searchers.addresses), positions_of(searchers.rows)
        places = np.where(others == NOBODY, NOBODY, held.places[others])
        held.links.lists.offer(owners[:, None], places, searchers.similarities)
        held.links.diagonal[owners] = searchers.diagonal
    return held


def _is_small(graphs: int) -> bool:
    return len(part_spans(graphs)) == 1


@dataclass(frozen=True)
class _StoredLinks(FoundLinks):
    """The first `count` entries of the lists that a search has left in the store."""

    final: Round
    count: int
    least_similarity: float

    def cluster(self, context: Context, combined: Combined[Any], probes: int) -> Clusters:
        config, exact = context.config, ComputedMatrix(combined.features)
        with scratch(context.objects) as files:
            coarsening = Coarsening(files, self.final, self.count, self.least_similarity)
            nodes, levels = coarsening.run(context.executor, config.cluster.most_clusters)
            sample = _sample(context, combined)
            division, stability = supernodes.divide(
                nodes, sample, self.least_similarity, exact, config.cluster, config.seed
            )
            lifting = Lifting(coarsening, levels, probes)
            model = lifting.write_model(context, division.clusters, division.points)
        found = int(division.clusters.max(initial=0)) + 1
        return Clusters(
            model=model,
            placements=NeighborModel(context.objects, model).placements(),
            eigenvalues=division.eigenvalues,
            passes=1,
            warnings=division.warnings + config.cluster.shortfall_warnings(found),
            stability=stability,
            choice=division.choice,
        )


def _sample(context: Context, combined: Combined[Any]) -> choosing.Sample:
    positions, digests = (
        some[: choosing.GROUPS_SAMPLE] for some in combined.graphs.sample(context)
    )
    identities = combined.stack.identities(positions, digests)
    _, firsts, copies = np.unique(identities, return_index=True, return_counts=True)
    return choosing.Sample(positions[firsts], copies, is_whole=False)
