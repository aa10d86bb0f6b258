"""Small graphs and datasets for tests."""

import zipfile
from dataclasses import replace

import networkx as nx
import numpy as np
from rdkit import Chem

import graphgram
from graphgram.graphs import edge_data
from graphgram.kernels.registry import kernel_class
from graphgram.packing import pack
from graphgram.store.objects import Objects
from graphgram.store.shards import write_graphs


def make_graphs(specs, **columns):
    """Build graphs from (node count, edge list) pairs. Their ids are g0, g1 and so on."""
    ids = [f"g{n}" for n in range(len(specs))]
    node_counts = [nodes for nodes, _ in specs]
    owners = [graph for graph, (_, edges) in enumerate(specs) for _ in edges]
    ends = [edge for _, edges in specs for edge in edges]
    graphs, _ = pack(ids, node_counts, owners, ends, **columns)
    return graphs


def random_graphs(seed, count=12, most_nodes=9, labels=3, attributes=2):
    """Draw graphs, some of them single nodes, edgeless, disconnected or with isolated nodes."""
    rng = np.random.default_rng(seed)
    specs = []
    for nodes in rng.integers(1, most_nodes + 1, count):
        draws = rng.random((nodes, nodes))
        mean_degree = rng.choice([0, 2, 3, 5])
        linked = np.triu(draws < mean_degree / nodes, 1)
        specs.append((nodes, np.argwhere(linked).tolist()))
    nodes = sum(node_count for node_count, _ in specs)
    edges = sum(len(edge_list) for _, edge_list in specs)
    return make_graphs(
        specs,
        node_labels=rng.integers(-1, labels - 1, nodes) if labels else None,
        node_attributes=rng.normal(size=(nodes, attributes)) if attributes else None,
        edge_labels=rng.integers(0, 2, edges),
        classes=[str(label) for label in rng.integers(0, 2, count)],
    )


def weighted_graphs(seed, count=12, signed=True, **options):
    """Draw graphs as `random_graphs` does, with edges that run one way or both, and weights."""
    graphs = random_graphs(seed, count, **options)
    rng = np.random.default_rng(seed)
    directions = np.array([[1, 0], [0, 1], [1, 1]], bool)[rng.integers(3, size=len(graphs.edges))]
    weights = rng.lognormal(size=directions.shape) * directions
    if signed:
        weights *= rng.choice([1, 1, -1], (len(weights), 1))
    return replace(graphs, edge_weights=weights + 0.0, edge_directions=directions)


def bare(graphs):
    return replace(graphs, node_labels=None, node_attributes=None, edge_labels=None)


def of_distinct_shapes(graphs):
    """Return graphs that all enter MMD's sample, which drops copies, even with labels ignored."""
    _, distinct = np.unique(bare(graphs).digests(), return_index=True)
    return graphs[distinct]


def wheel(nodes):
    """Return one graph, named "wheel": a ring of nodes that are all linked to a hub."""
    rim = np.arange(1, nodes)
    ends = np.column_stack([np.tile(rim, 2), np.concatenate([np.roll(rim, 1), 0 * rim])])
    return pack(["wheel"], [nodes], np.zeros(len(ends), int), ends)[0]


def random_smiles(seed, count=12):
    """Draw chains of groups, with rings, charges, isotopes, stereo and salts among them."""
    groups = ["C", "N", "O", "C(=O)", "c1ccc(cc1)", "C1CC1", "[C@H](F)", "[C@@H](F)", "[NH2+]"]
    groups += ["C/C=C/C", "C/C=C\\C", "C([2H])", "S(=O)(=O)"]
    endings = ["", "", "C", "C(=O)[O-].[Na+]", "C.Cl"]
    rng = np.random.default_rng(seed)
    chains = ("".join(rng.choice(groups, rng.integers(0, 5))) for _ in range(count))
    return [f"C{chain}C{rng.choice(endings)}" for chain in chains]


def molecules(smiles):
    """Build graphs with structures from some SMILES. Their ids are g0, g1 and so on."""
    parsed = [Chem.MolFromSmiles(text) for text in smiles]
    return graphgram.as_graphs(parsed, ids=[f"g{n}" for n in range(len(parsed))])


def graphs_for(kind, seed, count=12, **options):
    """Draw graphs that a kind of kernel takes. The `options` are those of `random_graphs`."""
    if kernel_class(kind).by_structure:
        return molecules(random_smiles(seed, count))
    return random_graphs(seed, count, **options)


def renumbered(graphs, seed):
    """Return the same graphs with their nodes in another order."""
    rng = np.random.default_rng(seed)
    new = np.concatenate([rng.permutation(nodes) for nodes in graphs.node_counts])
    old = np.argsort(new + np.repeat(graphs.node_offsets[:-1], graphs.node_counts))
    weights, directions = edge_data(graphs)
    edges, ends = directions.nonzero()[0], new[graphs.endpoints()]
    return pack(
        graphs.ids,
        graphs.node_counts,
        np.repeat(np.arange(len(graphs)), np.diff(graphs.edge_offsets))[edges],
        np.column_stack([ends[directions], ends[:, ::-1][directions]]),
        edge_weights=weights[directions],
        directed=True,
        node_labels=None if graphs.node_labels is None else graphs.node_labels[old],
        node_attributes=None if graphs.node_attributes is None else graphs.node_attributes[old],
        edge_labels=None if graphs.edge_labels is None else graphs.edge_labels[edges],
        smiles=graphs.smiles,
        atom_codes=None if graphs.atom_codes is None else graphs.atom_codes[old],
    )[0]


def to_networkx(graphs):
    return [_one_to_networkx(graph) for graph in graphs]


def _one_to_networkx(graph):
    edges = [tuple(edge) for edge in graph.edges.tolist()]
    converted = nx.Graph()
    converted.add_nodes_from(range(graph.node_counts[0]))
    converted.add_edges_from(edges)
    for key, values in (("label", graph.node_labels), ("attributes", graph.node_attributes)):
        if values is not None:
            nx.set_node_attributes(converted, dict(enumerate(values.tolist())), key)
    if graph.edge_labels is not None:
        labels = dict(zip(edges, graph.edge_labels.tolist(), strict=True))
        nx.set_edge_attributes(converted, labels, "label")
    return converted


def for_grakel(path, attributes=False):
    """Read a zipped TU dataset as GraKeL's [adjacency, node labels, edge labels] for each graph."""
    files = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith(("_A.txt", "_labels.txt", "_indicator.txt", "node_attributes.txt")):
                short_name = name.rpartition(f"{path.stem}_")[2]
                lines = archive.read(name).splitlines()
                files[short_name] = np.loadtxt(lines, delimiter=",")
    values = files["node_attributes.txt" if attributes else "node_labels.txt"]
    files = {name: numbers.astype(int) for name, numbers in files.items()}

    graphs = [[{}, {}, {}] for _ in files["graph_labels.txt"]]
    graph_of = {node: graphs[n - 1] for node, n in enumerate(files["graph_indicator.txt"], 1)}
    for node, label in enumerate(values.tolist(), 1):
        adjacency, node_labels, _ = graph_of[node]
        adjacency[node] = {}
        node_labels[node] = label
    bonds = files.get("edge_labels.txt", np.zeros(len(files["A.txt"])))
    for (a, b), bond in zip(files["A.txt"].tolist(), bonds.tolist(), strict=True):
        adjacency, _, edge_labels = graph_of[a]
        adjacency[a][b] = 1.0
        edge_labels[a, b] = bond
    return graphs


def write_tu(folder, graphs):
    """Write the graphs as a TU dataset, and return its folder."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {
        "A": graphs.endpoints() + 1,
        "graph_indicator": np.repeat(np.arange(len(graphs)), graphs.node_counts) + 1,
        "graph_labels": graphs.classes,
        "node_labels": graphs.node_labels,
        "node_attributes": graphs.node_attributes,
        "edge_labels": graphs.edge_labels,
    }
    for name, values in files.items():
        if values is not None:
            np.savetxt(folder / f"DS_{name}.txt", values, fmt="%s", delimiter=", ")
    return folder


def write_named(path, graphs):
    """Write the graphs as a Parquet shard, which keeps their ids, and return its path."""
    write_graphs(Objects(path.parent), path.name, graphs)
    return path


def blobs(sizes, seed=0, spread=0.3, gap=2.0):
    """Return a Gaussian kernel on well separated groups of points, and each point's group."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    centres = gap * np.eye(len(sizes))[groups]
    points = centres + np.random.default_rng(seed).normal(0, spread, centres.shape)
    return np.exp(-np.square(points[:, None] - points).sum(axis=2)), groups
