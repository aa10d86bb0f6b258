"""An opened store's graphs, classes, factor, and similarities for other graphs."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import graphgram
from builders import random_graphs, write_named
from running import MODES, QUICK, SEMIDEFINITE, snapshot, true_combined

pytestmark = pytest.mark.filterwarnings("ignore::graphgram.GraphgramWarning")
GRAPHS = random_graphs(5, 50)
OLD, NEW = GRAPHS[:40], GRAPHS[40:]
QUIET = {"compute": {"workers": 0}, "report": False}


def build(folder, mode, **settings):
    settings = QUICK | MODES[mode] | {"kernels": SEMIDEFINITE, "shard_size": 11} | settings
    return graphgram.run(OLD, folder, **settings)


@pytest.fixture(scope="module", params=["exact", "lowrank"])
def store(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("store"), request.param)


@pytest.mark.parametrize(
    ("index", "positions"),
    [
        (-1, [39]),
        (np.int64(3), [3]),
        (slice(8, 30, 7), [8, 15, 22, 29]),
        ([30, 2, 30], [30, 2, 30]),
        (np.arange(40) % 19 == 0, [0, 19, 38]),
        ("g12", [12]),
        (np.array(["g33", "g1"]), [33, 1]),
        (pd.Series(["g33", "g1"]), [33, 1]),
        ([], []),
    ],
)
def test_graphs_come_back_by_position_or_id(store, index, positions):
    found, expected = store.graphs[index], OLD[np.array(positions, int)]
    assert found.ids.tolist() == expected.ids.tolist()
    assert found.digests().tolist() == expected.digests().tolist()
    assert found.classes.tolist() == expected.classes.astype(int).tolist()


def test_graphs_that_are_not_there_are_refused(store):
    with pytest.raises(IndexError):
        store.graphs[40]
    with pytest.raises(graphgram.InputError, match="g99"):
        store.graphs["g99"]
    with pytest.raises(graphgram.InputError, match="no molecular structures"):
        store.graphs[0].to_rdkit()


def test_a_stores_graphs_serve_an_estimator(store):
    kernel = graphgram.WeisfeilerLehmanKernel()
    np.testing.assert_array_equal(kernel.fit_transform(store.graphs), kernel.fit_transform(OLD))
    assert (
        store.graphs[store.representatives["id"]].ids.tolist()
        == store.representatives["id"].to_pylist()
    )


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (None, None),
        ([1.0, -2.0, 3.0], np.array([1, -2, 3])),
        ([0.5, 1e-7, 3], np.array([0.5, 1e-7, 3])),
        ([1, None, np.nan], np.array([1, np.nan, np.nan])),
        (["a", None, 3], np.array(["a", None, "3"], object)),
    ],
)
def test_classes_keep_their_type(tmp_path, classes, expected):
    graphs = map(nx.path_graph, (2, 3, 4))
    found = graphgram.run(graphs, tmp_path, classes=classes, **QUICK).classes
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("mode", ["exact", "lowrank"])
def test_new_graphs_get_the_values_that_an_append_gives_them(tmp_path, mode):
    store = build(tmp_path / "out", mode, **{"gram.landmarks": 24})
    before = snapshot(tmp_path / "out")
    names = [*store.kernel_names, "combined"]
    similarities = {name: store.similarities(NEW.to_networkx(), kernel=name) for name in names}
    rows = np.vstack([store.factor, store.embed(write_named(tmp_path / "new.parquet", NEW))])
    some = store.similarities(NEW, columns=["g35", "g0", "g20"])
    np.testing.assert_allclose(some, similarities["combined"][:, [35, 0, 20]], atol=1e-6)
    assert snapshot(tmp_path / "out") == before

    longer = graphgram.append(NEW, tmp_path / "out", **QUIET)
    for name, found in similarities.items():
        whole = true_combined(longer) if name == "combined" else longer.kernel(name)[:]
        np.testing.assert_allclose(found, whole[40:, :40], atol=1e-5)
    np.testing.assert_allclose(longer.factor, rows, atol=1e-5)


@pytest.mark.parametrize("mode", ["exact", "lowrank"])
def test_with_every_graph_a_landmark_the_factor_gives_the_kernel(tmp_path, mode):
    store = build(tmp_path / "out", mode, **{"gram.landmarks": 40})
    factor = np.asarray(store.factor)
    np.testing.assert_allclose(factor @ factor.T, true_combined(store), atol=1e-4)
    np.testing.assert_allclose(store.embed(NEW) @ factor.T, store.similarities(NEW), atol=1e-4)
    np.testing.assert_allclose(store.factor[[30, 2], 1:3], factor[[30, 2], 1:3], atol=1e-6)
    assert (store.factor[5].shape, store.factor[:0].shape) == (factor[5].shape, factor[:0].shape)
    store.export("factor", tmp_path / "factor.parquet")
    exported = pq.read_table(tmp_path / "factor.parquet")
    np.testing.assert_allclose(exported["factor"].to_pylist(), factor, atol=1e-6)


def test_a_member_of_classic_is_compared_on_demand(tmp_path):
    plain = replace(GRAPHS, node_attributes=None)
    store = graphgram.run(plain[:40], tmp_path, **QUIET)
    name = "mmd-labels"
    assert name not in store.kernel_names
    expected = store.kernel(name)[:5]
    np.testing.assert_allclose(store.similarities(plain[:5], kernel=name), expected, atol=1e-6)
    with pytest.raises(graphgram.InputError, match="no kernel 'nothing'"):
        store.similarities(plain, kernel="nothing")


def test_a_record_that_gives_no_graph_cannot_shift_the_rows(tmp_path):
    smiles = pd.Series(["CCO", "CCN", "CCC", "c1ccccc1"])
    store = graphgram.run(smiles, tmp_path, **QUICK | {"kernels": ["ecfp"]})
    np.testing.assert_allclose(store.similarities(smiles), true_combined(store), atol=1e-6)
    with pytest.raises(graphgram.InputError, match="line 2"):
        store.embed(pd.Series(["CCO", "C1CC", "CCC"]))
    assert store.assign(smiles[:2])["nearest"].to_pylist() == store.ids[:2]


def test_one_new_graph_with_named_nodes_is_read_as_the_stores_were(tmp_path):
    regions = ["north", "east", "south", "west", "middle"]
    graphs = [
        nx.relabel_nodes(nx.gnm_random_graph(5, 6, seed), dict(enumerate(regions)))
        for seed in range(9)
    ]
    store = graphgram.run(graphs, tmp_path, **QUICK)
    assert store.similarities(graphs[3:4]).argmax() == 3


def test_a_removal_refreshes_the_classes(tmp_path):
    store = build(tmp_path, "exact")
    assert (len(store.classes), len(store.factor)) == (40, 40)
    store.remove(["g0"])
    assert store.classes.tolist() == OLD.classes[1:].astype(int).tolist()
    assert len(store.factor) == len(store.graphs) == 39
