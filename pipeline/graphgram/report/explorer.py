"""What the report's table of clusters and its maps show: the clusters, and some of their graphs."""

import json
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from jinja2.utils import htmlsafe_json_dumps

from graphgram.report.clusters import Clusters
from graphgram.report.drawings import rank_node_labels, sketch_graph
from graphgram.report.figures import shortened
from graphgram.report.lookup import positions_of
from graphgram.report.molecules import are_molecules, sketch_molecule
from graphgram.store.shards import read_column_at, read_graphs_at
from graphgram.support.arrays import Ints

LEADING = 24  # So many of the first clusters have a colour, a card and more of everything.

_MOST_ROWS = 20_000
_MOST_MEMBERS = 100
_MEMBERS_LISTED = 10_000
_MEMBERS_FOR_TRAITS = 3000
_REPRESENTATIVES_SKETCHED = 300
_NODES_SKETCHED = 500_000
_LONGEST_SMILES = 300
_COLUMNS = (
    *("cluster", "size", "tightness", "class", "count", "share", "enrichment", "p_value"),
    *("median", "iqr", "scaffold", "scaffold_share", "distinctive"),
)


class Explorer(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]  # A row has those columns, and then its members' positions.
    graphs: dict[int, list[Any]]  # By position: the id, class, cluster, SMILES and sketch.

    @classmethod
    def of(cls, clusters: Clusters, table: pa.Table, mapped: Ints, most_bytes: int) -> "Explorer":
        """List the clusters of `table` in its order, as far as they fit in so many bytes."""
        table = _with_traits(clusters, table[:_MOST_ROWS])
        firsts = positions_of(
            clusters.objects, clusters.manifest, table["representative"].to_pylist()
        )
        sketched = np.concatenate([firsts[:_REPRESENTATIVES_SKETCHED], mapped])
        on_map = dict(zip(mapped.tolist(), clusters.at(mapped).tolist(), strict=True))

        numbers = table["cluster"].to_pylist()
        lists = _members_to_list(clusters, numbers, firsts, on_map)
        cluster_of = on_map | {
            graph: cluster
            for cluster, members in zip(numbers, lists, strict=True)
            for graph in members
        }
        described = _describe(clusters, cluster_of, sketched)

        columns = [name for name in _COLUMNS if name in table.column_names]
        graphs = {position: described[position] for position in on_map}
        rows, size = [], len(htmlsafe_json_dumps(graphs, compact_json))
        for line, members in zip(table.select(columns).to_pylist(), lists, strict=True):
            row = [*map(_brief, line.values()), members]
            more = {position: described[position] for position in members if position not in graphs}
            size += len(htmlsafe_json_dumps([row, more], compact_json))
            if size > most_bytes:
                break
            rows.append(row)
            graphs |= more
        return cls(columns, rows, graphs)


def compact_json(value: Any, **options: Any) -> str:
    return json.dumps(value, separators=(",", ":"), **options)


def _members_to_list(
    clusters: Clusters, numbers: list[int], representatives: Ints, on_map: dict[int, int]
) -> list[list[int]]:
    """Return some members of each cluster, starting with its representative.

    A leading cluster lists more, and prefers those on the map, since they have sketches.
    """
    lists = []
    for place, cluster in enumerate(numbers):
        if place < LEADING:
            most, drawn = _MOST_MEMBERS, [graph for graph, own in on_map.items() if own == cluster]
        else:
            most, drawn = min(_MOST_MEMBERS, _MEMBERS_LISTED // len(numbers)), []
        members = [int(representatives[place]), *drawn, *clusters.members(cluster, most).tolist()]
        lists.append(list(dict.fromkeys(members))[: max(1, most)])
    return lists


def _with_traits(clusters: Clusters, table: pa.Table) -> pa.Table:
    """Add traits to only the first clusters, since looking at the graphs is slow."""
    dataset = clusters.manifest.dataset
    affordable = min(_MEMBERS_FOR_TRAITS, 1 + 2 * _NODES_SKETCHED * dataset.graphs // dataset.nodes)
    most = int(np.clip(affordable // LEADING, 1, _MOST_MEMBERS))
    looked_at = np.cumsum(np.minimum(table["size"].to_numpy(), most))
    count = max(1, np.count_nonzero(looked_at <= affordable))
    described = clusters.with_traits(table[:count], most)
    return pa.concat_tables([*described, table[count:]], promote_options="default")


def _describe(
    clusters: Clusters, cluster_of: dict[int, int], sketched: Ints
) -> dict[int, list[Any]]:
    """Return the entries of `Explorer.graphs` for the graphs in `cluster_of`."""
    objects, dataset = clusters.objects, clusters.manifest.dataset
    positions = np.array(list(cluster_of))
    ids, classes = (read_column_at(objects, dataset.shards, positions, n) for n in ("id", "class"))
    smiles = pa.nulls(len(positions))
    if dataset.has_structures:
        smiles = read_column_at(objects, dataset.shards, positions, "smiles")

    sketched = np.unique(sketched[: 1 + _NODES_SKETCHED * dataset.graphs // dataset.nodes])
    graphs = read_graphs_at(objects, dataset.shards, sketched)
    styles = rank_node_labels(graphs)
    sketches = {
        position: (are_molecules(dataset) and sketch_molecule(graph)) or sketch_graph(graph, styles)
        for position, graph in zip(sketched.tolist(), graphs, strict=True)
    }
    lines = zip(
        cluster_of.items(), *(column.to_pylist() for column in (ids, classes, smiles)), strict=True
    )
    return {
        position: [
            shortened(id),
            name and shortened(name),
            cluster,
            _brief(text),
            sketches.get(position),
        ]
        for (position, cluster), id, name, text in lines
    }


def _brief(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.4g}")
    return shortened(value, _LONGEST_SMILES) if isinstance(value, str) else value
