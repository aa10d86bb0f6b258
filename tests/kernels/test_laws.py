"""What every kernel must obey for tiling and resuming to be sound."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import random_graphs, renumbered
from graphgram.kernels.registry import KINDS, expand

ENTRIES = [
    {"kind": "mmd", "features": "labels", "gamma": [0.1, 10]},
    {"kind": "mmd", "features": "attributes", "reduce": "mean", "levels": 1},
    {"kind": "mmd", "features": "both", "reduce": "mean", "standardize": True, "distance": "root"},
    {"kind": "wl", "iterations": [3, 0, 1]},
    {"kind": "wl-oa", "iterations": [1, 4], "edge_labels": True},
]

every_kernel = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["kind"])
seeds = given(seed=st.integers(0, 10_000))
few = settings(max_examples=10)


def fitted(entry, graphs):
    return expand([entry])[0].kernel.fit([graphs])


def whole(kernel, graphs):
    features = kernel.encode(graphs)
    return kernel.compare(features, features)


def test_every_kind_is_held_to_the_laws():
    assert {entry["kind"] for entry in ENTRIES} == set(KINDS)


@every_kernel
@few
@seeds
def test_features_do_not_depend_on_the_batch(entry, seed):
    graphs = random_graphs(seed)
    kernel = fitted(entry, graphs)
    assert pa.concat_tables([kernel.encode(graph) for graph in graphs]).equals(kernel.encode(graphs))


@every_kernel
@few
@seeds
def test_a_block_is_a_slice_of_the_whole(entry, seed):
    graphs = random_graphs(seed)
    kernel = fitted(entry, graphs)
    features = kernel.encode(graphs)
    block = kernel.compare(features[2:7], features[5:])
    assert block.dtype == np.float32
    np.testing.assert_allclose(block, whole(kernel, graphs)[:, 2:7, 5:], rtol=0, atol=1e-6)


@every_kernel
@few
@seeds
def test_symmetric_with_a_unit_diagonal_and_semidefinite(entry, seed):
    graphs = random_graphs(seed, count=20)
    for matrix in whole(fitted(entry, graphs), graphs):
        np.testing.assert_array_equal(matrix, matrix.T)
        np.testing.assert_array_equal(matrix.diagonal(), 1)
        if entry["kind"] != "mmd" or entry.get("reduce") == "mean":
            assert np.linalg.eigvalsh(matrix.astype(float))[0] > -1e-5


@every_kernel
@few
@seeds
def test_node_order_does_not_matter(entry, seed):
    graphs = random_graphs(seed)
    kernel = fitted(entry, graphs)
    across = kernel.compare(kernel.encode(graphs), kernel.encode(renumbered(graphs, seed)))
    np.testing.assert_allclose(across, whole(kernel, graphs), rtol=0, atol=1e-6)


@every_kernel
def test_each_member_alone_gives_its_plane_from_the_shared_features(entry):
    graphs = random_graphs(0)
    kernel = pickle.loads(pickle.dumps(fitted(entry, graphs)))
    features = kernel.encode(graphs)
    for member, plane in zip(kernel.members(), whole(kernel, graphs), strict=True):
        np.testing.assert_array_equal(member.compare(features, features), [plane])
        np.testing.assert_array_equal(whole(member, graphs), [plane])
    assert len({member.key for member in kernel.members()}) == len(kernel.members())
