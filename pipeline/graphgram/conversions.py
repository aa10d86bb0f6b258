"""A batch of graphs as other libraries' objects."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import EdgeCounts, Graphs, edge_data


def to_networkx(graphs: Graphs) -> list[Any]:
    counts = EdgeCounts.of(graphs)
    return [_to_networkx(graph, counts.weighted > 0, counts.directed > 0) for graph in graphs]


def _to_networkx(graph: Graphs, is_weighted: bool, is_directed: bool) -> Any:
    import networkx as nx

    converted = (nx.DiGraph if is_directed else nx.Graph)(id=graph.ids[0])
    if graph.classes is not None:
        converted.graph["class"] = graph.classes.tolist()[0]
    converted.add_nodes_from(range(graph.node_counts[0]))
    for key, values in (("label", graph.node_labels), ("attributes", graph.node_attributes)):
        if values is not None:
            nx.set_node_attributes(converted, dict(enumerate(values.tolist())), key)

    weights, directions = edge_data(graph)
    for edge, way in np.argwhere(directions if is_directed else directions[:, :1]).tolist():
        data = {}
        if graph.edge_labels is not None:
            data["label"] = graph.edge_labels[edge].item()
        if is_weighted:
            data["weight"] = weights[edge, way].item()
        converted.add_edge(*graph.edges[edge, [way, 1 - way]].tolist(), **data)
    return converted


def to_rdkit(graphs: Graphs) -> list[Any]:
    if graphs.smiles is None:
        raise InputError(
            "These graphs have no molecular structures, which only SMILES, SDF files and RDKit "
            "molecules give. Use to_networkx."
        )
    if find_spec("rdkit") is None:
        raise InputError("to_rdkit needs RDKit. Install graphgram's 'chem' extra.")
    from rdkit import Chem

    molecules = []
    for name, smiles in zip(graphs.ids, graphs.smiles, strict=True):
        # RDKit writes a few SMILES that it cannot sanitize again.
        molecule = Chem.MolFromSmiles(smiles) or Chem.MolFromSmiles(smiles, sanitize=False)
        molecule.SetProp("_Name", name)
        molecules.append(molecule)
    return molecules
