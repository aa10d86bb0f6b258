"""What sets a cluster apart: its molecules' common scaffold, or its graphs' labels and shape."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from graphgram.graphs import Graphs
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset
from graphgram.store.shards import read_column_at, read_graphs_at
from graphgram.support.arrays import Floats, Ints, by_group, offsets_of, owners, spread_sample

_NODES_AT_ONCE = 1 << 20
_GRAPHS_IN_BASELINE = 1000
_MOST_TRAITS = 3
_LEAST_DEVIATIONS = 0.5  # A trait lies this many of the collection's deviations from its mean.
_MOST_COLUMNS = 256  # Only so many of the commonest labels, and of the attributes, are considered.
_PATHS_AT_ONCE = 1 << 23
_LARGEST_PLAIN_LABEL = 1 << 32  # A larger one is the hash of a text.


def describe_traits(
    objects: Objects, dataset: Dataset, clusters: Iterable[Ints]
) -> Iterator[pa.Table]:
    """Yield a line for each cluster, which is given by its members, with the most central first."""
    graphs_at_once = max(1, _NODES_AT_ONCE * dataset.graphs // dataset.nodes)
    if dataset.has_structures and find_spec("rdkit"):
        describe = partial(_scaffolds, objects, dataset)
    else:
        count = min(_GRAPHS_IN_BASELINE, max(graphs_at_once, 8))
        sample = spread_sample(slice(0, dataset.graphs), count, seed=0)
        baseline = _Baseline.of(read_graphs_at(objects, dataset.shards, sample))
        describe = partial(_distinctions, objects, dataset, baseline)

    batch, waiting = [], 0
    for members in clusters:
        batch.append(members)
        waiting += len(members)
        if waiting >= graphs_at_once:
            yield describe(batch)
            batch, waiting = [], 0
    if batch:
        yield describe(batch)


def _runs(clusters: list[Ints]) -> Iterator[slice]:
    offsets = offsets_of([len(members) for members in clusters]).tolist()
    return map(slice, offsets, offsets[1:])


def _scaffolds(objects: Objects, dataset: Dataset, clusters: list[Ints]) -> pa.Table:
    """The scaffold is that of Bemis and Murcko (1996). A molecule without rings has none."""
    smiles = read_column_at(objects, dataset.shards, np.concatenate(clusters), "smiles").to_pylist()
    scaffolds, shares = [], []
    for run in _runs(clusters):
        ((scaffold, count),) = Counter(map(_scaffold_of, smiles[run])).most_common(1)
        scaffolds.append(scaffold)
        shares.append(count / (run.stop - run.start))
    return pa.table({"scaffold": pa.array(scaffolds, pa.string()), "scaffold_share": shares})


def _scaffold_of(smiles: str) -> str:
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles)
        if molecule is None:
            return ""
        return str(Chem.MolToSmiles(Chem.MurckoDecompose(molecule), isomericSmiles=False))


class _Baseline(NamedTuple):
    """The measures of a sample of the whole collection."""

    labels: Ints
    names: list[str]
    means: Floats
    deviations: Floats

    @classmethod
    def of(cls, graphs: Graphs) -> "_Baseline":
        labels: Ints = np.empty(0, np.int64)
        names = []
        if graphs.node_labels is not None:
            distinct, firsts, counts = np.unique(
                graphs.node_labels, return_index=True, return_counts=True
            )
            commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_COLUMNS])
            labels, names = distinct[commonest], [_label_name(graphs, n) for n in firsts[commonest]]
        measures = _measures(graphs)
        values = np.column_stack([*measures.values(), _label_shares(graphs, labels)])
        return cls(labels, [*measures, *names], values.mean(axis=0), values.std(axis=0))


def _label_name(graphs: Graphs, node: int) -> str:
    """A store keeps only the hash of a label that is text, so an example must name it."""
    label = 0 if graphs.node_labels is None else int(graphs.node_labels[node])
    if abs(label) < _LARGEST_PLAIN_LABEL:
        return f"share of label {label}"
    graph = np.searchsorted(graphs.node_offsets, node, "right") - 1
    return f"share of the label of node {node - graphs.node_offsets[graph]} in {graphs.ids[graph]}"


def _distinctions(
    objects: Objects, dataset: Dataset, baseline: _Baseline, clusters: list[Ints]
) -> pa.Table:
    graphs = read_graphs_at(objects, dataset.shards, np.concatenate(clusters))
    values = np.column_stack([*_measures(graphs).values(), _label_shares(graphs, baseline.labels)])
    varies = baseline.deviations > 1e-9 * np.abs(baseline.means)
    texts = []
    for run in _runs(clusters):
        means = values[run].mean(axis=0)
        gaps = np.abs(means - baseline.means) / np.where(varies, baseline.deviations, np.inf)
        largest = np.argsort(-gaps, kind="stable")[:_MOST_TRAITS]
        traits = [
            f"{baseline.names[n]}: {_number(means[n])} against {_number(baseline.means[n])}"
            for n in largest[gaps[largest] >= _LEAST_DEVIATIONS]
        ]
        texts.append("; ".join(traits))
    return pa.table({"distinctive": pa.array(texts, pa.string())})


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _measures(graphs: Graphs) -> dict[str, Floats]:
    """Return some measures of each graph, under names that a reader knows."""
    from scipy.sparse.csgraph import connected_components

    starts, nodes, edges = (
        graphs.node_offsets[:-1],
        graphs.node_counts,
        np.diff(graphs.edge_offsets),
    )
    adjacency = graphs.adjacency()
    degrees = adjacency.sum(axis=1)
    _, firsts = np.unique(connected_components(adjacency, directed=False)[1], return_index=True)
    components = np.bincount(owners(graphs.node_offsets)[firsts])
    strengths = graphs.adjacency(weights=True).sum(axis=1)
    arcs = np.add.reduceat(graphs.adjacency(directed=True).sum(axis=1), starts)
    measures = {
        "nodes": nodes,
        "mean degree": 2 * edges / nodes,
        "greatest degree": np.maximum.reduceat(degrees, starts),
        "share of leaves": np.add.reduceat(degrees == 1, starts) / nodes,
        "components": components,
        "cycles": edges - nodes + components,
        "transitivity": _transitivity(adjacency, starts),
        "mean weight": np.add.reduceat(strengths - degrees, starts) / np.maximum(2 * edges, 1) + 1,
        "share of one-way edges": (2 * edges - arcs) / np.maximum(edges, 1),
    }
    if graphs.node_attributes is not None:
        means = np.add.reduceat(graphs.node_attributes[:, :_MOST_COLUMNS], starts) / nodes[:, None]
        measures |= {f"mean of attribute {n + 1}": column for n, column in enumerate(means.T)}
    return measures


def _transitivity(adjacency: csr_array, starts: Ints) -> Floats:
    """Return, for each graph, the share of its paths of two edges that a third edge closes."""
    paths = adjacency @ (adjacency.sum(axis=1) - 1)
    closed = np.zeros(len(paths))
    for _, nodes in by_group(np.cumsum(paths).astype(np.int64) // _PATHS_AT_ONCE):
        closed[nodes] = (adjacency[nodes] @ adjacency).multiply(adjacency[nodes]).sum(axis=1)
    return np.add.reduceat(closed, starts) / np.maximum(np.add.reduceat(paths, starts), 1)


def _label_shares(graphs: Graphs, labels: Ints) -> Floats:
    """Return the share of each graph's nodes that has each of some rising labels."""
    shares = np.zeros((len(graphs), len(labels)))
    if graphs.node_labels is not None:
        listed = np.isin(graphs.node_labels, labels)
        columns = np.searchsorted(labels, graphs.node_labels[listed])
        np.add.at(shares, (owners(graphs.node_offsets)[listed], columns), 1)
    return shares / graphs.node_counts[:, None]
