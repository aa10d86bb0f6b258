"""Each cluster with its representatives drawn, for as many clusters as fit in a page."""

from collections.abc import Mapping
from typing import NamedTuple

import pyarrow.compute as pc

from graphgram.graphs import Graphs
from graphgram.report.drawings import MOST_NODES, draw_graph, rank_node_labels
from graphgram.report.lookup import positions_of
from graphgram.report.molecules import are_molecules, draw_molecule
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.shards import read_graphs_at
from graphgram.store.tables import read_table

_MOST_DRAWINGS_PER_CLUSTER = 3


class Drawing(NamedTuple):
    id: str
    svg: str
    nodes: int
    cut: bool  # Whether the graph is too large to be drawn whole.


class Card(NamedTuple):
    cluster: int
    size: int
    drawings: list[Drawing]


class Gallery(NamedTuple):
    cards: list[Card]
    molecules: bool
    has_structures: bool  # Without them, a molecule's charges are inferred.

    @classmethod
    def of(
        cls, objects: Objects, manifest: CompleteManifest, leading: list[int], most_bytes: int
    ) -> "Gallery":
        """Draw some clusters' representatives, in at most `most_bytes` of SVG."""
        dataset, clustering = manifest.dataset, manifest.clustering
        shown = pc.field("cluster").isin(leading) & (pc.field("rank") <= _MOST_DRAWINGS_PER_CLUSTER)
        table = read_table(objects, clustering.representatives).filter(shown)
        positions = positions_of(objects, manifest, table["id"].to_pylist())
        graphs = read_graphs_at(objects, dataset.shards, positions)

        molecules = are_molecules(dataset)
        styles = rank_node_labels(graphs)
        cards = []
        bytes_used = 0
        for cluster in leading:
            representatives = graphs[table["cluster"].to_numpy() == cluster]
            drawings = [_draw(graph, styles, molecules) for graph in representatives]
            bytes_used += sum(len(drawing.svg) for drawing in drawings)
            if bytes_used > most_bytes:
                break
            if drawings:
                cards.append(Card(cluster, clustering.sizes[cluster], drawings))
        return cls(cards, molecules, graphs.has_structures)


def _draw(graph: Graphs, styles: Mapping[int, int], is_molecule: bool) -> Drawing:
    nodes = int(graph.node_counts[0])
    cut = nodes > MOST_NODES
    svg = draw_molecule(graph) if is_molecule and not cut else draw_graph(graph, styles)
    return Drawing(graph.ids[0], svg, nodes, cut)
