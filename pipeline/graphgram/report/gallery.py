"""Each cluster with its representatives drawn, for as many as fit in a page."""

from collections import Counter
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from graphgram.report.drawings import MOST_NODES, draw_graph, draw_molecule
from graphgram.report.lookup import positions_of
from graphgram.store.manifest import Manifest
from graphgram.store.objects import Objects
from graphgram.store.shards import read_graphs_at
from graphgram.store.tables import read_table

_MOST_CLUSTERS, _MOST_DRAWN = 48, 3


class Drawing(NamedTuple):
    id: str
    svg: str
    nodes: int
    cut: bool


class Card(NamedTuple):
    cluster: int
    size: int
    drawings: list[Drawing]


class Gallery(NamedTuple):
    cards: list[Card]  # From the largest cluster down.
    molecules: bool

    @classmethod
    def of(cls, objects: Objects, manifest: Manifest, room: int) -> "Gallery":
        """In at most `room` bytes."""
        dataset, clustering = manifest.dataset, manifest.clustering
        assert dataset and clustering, "the store is complete"  # noqa: PT018
        largest = np.argsort(np.negative(clustering.sizes), kind="stable")[:_MOST_CLUSTERS].tolist()
        table = read_table(objects, clustering.representatives)
        table = table.filter(pc.field("cluster").isin(largest) & (pc.field("rank") <= _MOST_DRAWN))
        graphs = read_graphs_at(
            objects, dataset.shards, positions_of(objects, manifest, table["id"].to_pylist())
        )

        molecules = set(dataset.formats) <= {"smiles", "sdf"} and find_spec("rdkit") is not None
        labels = Counter([] if graphs.node_labels is None else graphs.node_labels.tolist())
        as_graph = partial(
            draw_graph, styles={label: n for n, (label, _) in enumerate(labels.most_common())}
        )
        cards = []
        for cluster in largest:
            drawings = []
            for graph in graphs[table["cluster"].to_numpy() == cluster]:
                cut = (nodes := int(graph.node_counts[0])) > MOST_NODES
                svg = draw_molecule(graph) if molecules and not cut else as_graph(graph)
                drawings.append(Drawing(graph.ids[0], svg, nodes, cut))
            if (room := room - sum(len(drawing.svg) for drawing in drawings)) < 0:
                break
            cards += [Card(cluster, clustering.sizes[cluster], drawings)] * bool(drawings)
        return cls(cards, molecules)
