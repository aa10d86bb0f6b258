"""What every kernel must obey for tiling and resuming to be sound."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracles
from builders import graphs_for, make_graphs, renumbered
from graphgram.kernels.registry import KINDS, expand, kernel_class
from graphgram.kernels.trainable import Trainable

ENTRIES = [
    {"kind": "mmd", "features": "labels", "gamma": [0.1, 10]},
    {"kind": "mmd", "features": "attributes", "reduce": "mean", "levels": 1},
    {"kind": "mmd", "features": "both", "reduce": "mean", "standardize": True, "distance": "root"},
    {"kind": "mmd", "features": "structure", "levels": 0, "bandwidths": "auto", "gamma": "auto"},
    {"kind": "mmd", "features": "labels", "levels": 3, "embedding": 500, "gamma": ["auto", 1]},
    {"kind": "mmd", "features": "both", "reduce": "mean", "embedding": 512, "distance": "root"},
    {"kind": "mmd", "features": "structure", "reduce": "mean", "embedding": 256},
    {"kind": "deep-mmd", "features": "labels", "gamma": 1},
    {
        "kind": "deep-mmd",
        "features": "both",
        "reduce": "mean",
        "standardize": True,
        "width": 40,
        "gamma": 1,
    },
    {"kind": "wl", "iterations": [3, 0, 1]},
    {"kind": "minmax", "iterations": 1, "node_labels": False},
    {"kind": "wl-oa", "iterations": [1, 4], "edge_labels": True},
    {"kind": "vertex"},
    {"kind": "edge"},
    {"kind": "minmax", "iterations": [0, 2]},
    {"kind": "tanimoto", "iterations": [1, 2], "edge_labels": True},
    {"kind": "ecfp", "radius": [2, 0, 3]},
    {"kind": "ecfp", "counts": True, "chirality": True, "parent": False},
    {"kind": "atom-pairs"},
    {"kind": "torsions"},
    {"kind": "shortest-path"},
    {"kind": "graphlet", "size": 3},
    {"kind": "graphlet", "size": 4},
    {"kind": "graphlet", "size": 6},
    {"kind": "graphlet", "size": 5, "samples": 20},
    {"kind": "random-walk", "lambda": 0.8},
    {"kind": "random-walk", "series": "geometric", "lambda": 0.01},
    {"kind": "wwl", "features": "labels", "lambda": [1, 10]},
    {"kind": "wwl", "features": "attributes", "standardize": True, "lambda": [0.1, 1]},
    {"kind": "pyramid-match"},
    {"kind": "infograph", "features": "both", "width": 4, "gamma": 1e-3},
    {"kind": "graphcl", "features": "labels", "levels": 2, "gamma": 1e-3},
    {"kind": "propagation", "features": "labels", "iterations": [3, 0]},
    {"kind": "propagation", "features": "both", "metric": "l2", "label_width": 1},
    {"kind": "nspd"},
    {"kind": "neighborhood-hash", "iterations": [3, 1]},
    {"kind": "neighborhood-hash", "count_sensitive": True, "bits": 5},
    {"kind": "graph-hopper", "features": "labels"},
    {"kind": "graph-hopper", "features": "both", "standardize": True},
    {"kind": "graph-hopper", "features": "attributes", "node_kernel": "linear"},
    {"kind": "core"},
    {"kind": "core", "base": {"kind": "wl", "iterations": 1, "base": "shortest-path"}},
    {"kind": "wl", "iterations": [2, 0], "base": {"kind": "edge", "node_labels": True}},
    {"kind": "random-walk", "node_labels": True, "edge_labels": True},
    {"kind": "random-walk", "node_labels": True, "series": "geometric", "lambda": 0.01},
    {"kind": "gntk", "features": "labels"},
    {"kind": "gntk", "features": "both", "aggregation": "mean", "jumping_knowledge": False},
    {"kind": "precomputed", "path": "gram.npy", "ids": "ids.txt", "normalize": True},
    {"kind": "vectors", "path": "vectors.npy", "ids": "ids.txt"},
    {"kind": "vectors", "path": "vectors.npy", "ids": "ids.txt", "metric": "cosine"},
]

pytestmark = pytest.mark.usefixtures("beside_arrays")

every_kernel = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["kind"])
seeds = given(seed=st.integers(0, 10_000))
few = settings(max_examples=10)


def fitted(entry, graphs):
    kernel = expand([entry])[0].kernel.fit([graphs])
    if isinstance(kernel, Trainable):
        return kernel.with_checkpoint(kernel.first_checkpoint())
    return kernel


def is_semidefinite(entry):
    if entry["kind"] in ("mmd", "deep-mmd"):
        return entry.get("reduce") == "mean"
    return entry["kind"] != "wwl" or entry["features"] == "labels"


def takes_bare_graphs(entry):
    needs_molecules = kernel_class(entry["kind"]).by_structure
    return not needs_molecules and entry.get("features", "labels") == "labels"


def whole(kernel, graphs):
    features = kernel.encode(graphs)
    return kernel.compare(features, features)


def test_every_kind_is_held_to_the_laws():
    assert {entry["kind"] for entry in ENTRIES} == set(KINDS)


@every_kernel
@few
@seeds
def test_features_do_not_depend_on_the_batch(entry, seed):
    graphs = graphs_for(entry["kind"], seed)
    kernel = fitted(entry, graphs)
    one_by_one = pa.concat_tables([kernel.encode(graph) for graph in graphs])
    assert one_by_one.equals(kernel.encode(graphs))


@every_kernel
@few
@seeds
def test_blocks_pairs_and_the_diagonal_are_parts_of_the_whole(entry, seed):
    graphs = graphs_for(entry["kind"], seed)
    kernel = fitted(entry, graphs)
    features = kernel.encode(graphs)
    block = kernel.compare(features[2:7], features[5:])
    assert block.dtype == np.float32
    matrix = whole(kernel, graphs)
    np.testing.assert_allclose(block, matrix[:, 2:7, 5:], rtol=0, atol=1e-6)
    rows, columns = np.random.default_rng(seed).integers(len(graphs), size=(2, 40))
    pairs = kernel.compare_pairs(features.take(rows), features.take(columns))
    np.testing.assert_allclose(pairs, matrix[:, rows, columns], rtol=0, atol=1e-6)
    np.testing.assert_allclose(
        kernel.diagonal(features), np.diagonal(matrix, axis1=1, axis2=2), rtol=0, atol=1e-6
    )


@every_kernel
@few
@seeds
def test_symmetric_with_a_unit_diagonal_and_semidefinite(entry, seed):
    graphs = graphs_for(entry["kind"], seed, count=20)
    for matrix in whole(fitted(entry, graphs), graphs):
        np.testing.assert_array_equal(matrix, matrix.T)
        np.testing.assert_array_equal(matrix.diagonal(), 1)
        if is_semidefinite(entry):
            assert np.linalg.eigvalsh(matrix.astype(float))[0] > -1e-5


@pytest.mark.parametrize(
    "entry", [e for e in ENTRIES if "samples" not in e], ids=lambda entry: entry["kind"]
)
@few
@seeds
def test_node_order_does_not_matter(entry, seed):
    graphs = graphs_for(entry["kind"], seed, count=20)
    if entry["kind"] == "pyramid-match":
        graphs = graphs[[oracles.has_simple_spectrum(graph) for graph in graphs]]
    kernel = fitted(entry, graphs)
    across = kernel.compare(kernel.encode(graphs), kernel.encode(renumbered(graphs, seed)))
    # An embedding's means are rounded to 16 bits, and a sum in another order may round otherwise.
    tolerance = 1e-5 if "embedding" in entry else 1e-6
    np.testing.assert_allclose(across, whole(kernel, graphs), rtol=0, atol=tolerance)


@every_kernel
def test_each_member_alone_gives_its_plane_from_the_shared_features(entry):
    graphs = graphs_for(entry["kind"], 0)
    kernel = pickle.loads(pickle.dumps(fitted(entry, graphs)))
    features = kernel.encode(graphs)
    for member, plane in zip(kernel.members(), whole(kernel, graphs), strict=True):
        np.testing.assert_array_equal(member.compare(features, features), [plane])
        np.testing.assert_array_equal(whole(member, graphs), [plane])
    assert len({member.key for member in kernel.members()}) == len(kernel.members())


@pytest.mark.parametrize(
    "entry",
    [e for e in ENTRIES if takes_bare_graphs(e)],
    ids=lambda e: e["kind"],
)
@pytest.mark.parametrize(
    "specs", [[(1, [])], [(3, [])] * 2, [(1, []), (2, []), (4, [(0, 1)]), (4, [(0, 1), (2, 3)])]]
)
def test_awkward_graphs_with_no_labels_have_defined_values(entry, specs):
    graphs = make_graphs(specs)
    ring = make_graphs([(9, [(n, (n + 1) % 9) for n in range(9)])])
    kernel = fitted(entry, graphs)
    for matrix in whole(kernel, graphs):
        np.testing.assert_array_equal(matrix.diagonal(), 1)
    across = kernel.compare(kernel.encode(ring), kernel.encode(graphs))
    assert np.all(np.abs(across) <= 1)
    np.testing.assert_allclose(
        across.swapaxes(1, 2), kernel.compare(kernel.encode(graphs), kernel.encode(ring)), atol=1e-6
    )
