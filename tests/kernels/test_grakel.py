"""Agreement with GraKeL, which is given the dataset's files as parsed here, not by our reader."""

import zipfile

import grakel
import numpy as np
import pytest

import graphgram

PAIRS = {
    "vertex": (graphgram.VertexHistogramKernel(), grakel.VertexHistogram(normalize=True)),
    "edge": (graphgram.EdgeHistogramKernel(), grakel.EdgeHistogram(normalize=True)),
    "wl": (
        graphgram.WeisfeilerLehmanKernel(iterations=5),
        grakel.WeisfeilerLehman(n_iter=5, normalize=True),
    ),
    "wl-oa": (
        graphgram.WeisfeilerLehmanOAKernel(iterations=3),
        grakel.WeisfeilerLehmanOptimalAssignment(n_iter=3, normalize=True),
    ),
    "shortest-path": (graphgram.ShortestPathKernel(), grakel.ShortestPath(normalize=True)),
}


def for_grakel(path):
    """Read a zipped TU dataset as GraKeL's [adjacency, node labels, edge labels] for each graph."""
    files = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith(("_A.txt", "_labels.txt", "_indicator.txt")):
                short_name = name.rpartition(f"{path.stem}_")[2]
                lines = archive.read(name).splitlines()
                files[short_name] = np.loadtxt(lines, delimiter=",").astype(int)

    graphs = [[{}, {}, {}] for _ in files["graph_labels.txt"]]
    graph_of = {node: graphs[n - 1] for node, n in enumerate(files["graph_indicator.txt"], 1)}
    for node, label in enumerate(files["node_labels.txt"].tolist(), 1):
        adjacency, node_labels, _ = graph_of[node]
        adjacency[node] = {}
        node_labels[node] = label
    bonds = files.get("edge_labels.txt", np.zeros(len(files["A.txt"])))
    for (a, b), bond in zip(files["A.txt"].tolist(), bonds.tolist(), strict=True):
        adjacency, _, edge_labels = graph_of[a]
        adjacency[a][b] = 1.0
        edge_labels[a, b] = bond
    return graphs


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *[(name, kind) for name in ("MUTAG", "PTC_FM") for kind in PAIRS],
        *[
            pytest.param("ENZYMES", kind, marks=pytest.mark.slow)
            for kind in PAIRS
            if kind != "edge"
        ],
    ],
)
def test_agrees_with_grakel(data, name, kind):
    ours, theirs = PAIRS[kind]
    path = data / f"tu/{name}.zip"
    expected = theirs.fit_transform(for_grakel(path))
    np.testing.assert_allclose(
        ours.fit_transform(graphgram.read_graphs(path)), expected, rtol=0, atol=1e-6
    )
