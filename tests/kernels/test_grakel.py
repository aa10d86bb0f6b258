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
    with zipfile.ZipFile(path) as archive:
        files = {
            name.rpartition(f"{path.stem}_")[2]: np.loadtxt(
                archive.read(name).splitlines(), delimiter=","
            ).astype(int)
            for name in archive.namelist()
            if name.endswith(("_A.txt", "_labels.txt", "_indicator.txt"))
        }
    owner = dict(enumerate(files["graph_indicator.txt"] - 1, 1))
    graphs = [({}, {}, {}) for _ in files["graph_labels.txt"]]
    for node, label in enumerate(files["node_labels.txt"].tolist(), 1):
        graphs[owner[node]][0][node], graphs[owner[node]][1][node] = {}, label
    bonds = files.get("edge_labels.txt", np.zeros(len(files["A.txt"])))
    for (a, b), bond in zip(files["A.txt"].tolist(), bonds.tolist(), strict=True):
        graphs[owner[a]][0][a][b], graphs[owner[a]][2][a, b] = 1.0, bond
    return [list(graph) for graph in graphs]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        pytest.param(name, kind, marks=[pytest.mark.slow] * (name == "ENZYMES"))
        for name in ("MUTAG", "PTC_FM", "ENZYMES")
        for kind in PAIRS
        if (name, kind) != ("ENZYMES", "edge")
    ],
)
def test_agrees_with_grakel(data, name, kind):
    ours, theirs = PAIRS[kind]
    path = data / f"tu/{name}.zip"
    expected = theirs.fit_transform(for_grakel(path))
    np.testing.assert_allclose(
        ours.fit_transform(graphgram.read_graphs(path)), expected, rtol=0, atol=1e-6
    )
