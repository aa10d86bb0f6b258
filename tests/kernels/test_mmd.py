import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

import graphgram
import oracles
from builders import make_graphs, random_graphs, renumbered
from graphgram.kernels.mmd import bounds, cpu, direct, gpu, repeats
from graphgram.kernels.mmd.kernel import MMD
from graphgram.kernels.mmd.vectors import dense_clouds
from graphgram.support.interruption import cancel_on

no_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
every_back_end = pytest.mark.parametrize(
    "torch_device",
    [None, "cpu", pytest.param("cuda", marks=no_gpu)],
    ids=["numba", "torch-cpu", "torch-cuda"],
)


def d2(graphs, torch_device=None, **settings):
    kernel = MMD.parse(settings).fit([graphs])
    features = kernel.encode(graphs)
    return kernel.squared_distances(features, features, torch_device)


def assert_matches_float64(graphs, torch_device=None, **settings):
    expected = oracles.mmd_d2(graphs, **settings)
    np.testing.assert_allclose(d2(graphs, torch_device, **settings), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("reduce", "first", "mean"), [("max", 0.878889, 0.852835), ("mean", 0.942123, 0.930161)]
)
def test_reference_values(mutag, reduce, first, mean):
    matrix = graphgram.MMDKernel(levels=2, features="labels", reduce=reduce).fit_transform(mutag)
    assert (matrix[0, 1], matrix.mean(dtype=float)) == pytest.approx((first, mean), abs=1e-6)


@every_back_end
@pytest.mark.parametrize("features", ["labels", "attributes", "both"])
@pytest.mark.parametrize(
    "settings",
    [
        {"levels": 0},
        {"levels": 3, "reduce": "mean", "standardize": True},
        {"levels": 1, "bandwidths": [1e-4, 3]},
    ],
)
def test_every_option_matches_float64(features, settings, torch_device, monkeypatch):
    monkeypatch.setattr(gpu, "BLOCK_NODES", 50)  # So that graphs straddle blocks.
    assert_matches_float64(
        random_graphs(1, count=20, most_nodes=40), torch_device, features=features, **settings
    )


@every_back_end
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("PROTEINS_full", {"features": "attributes", "levels": 1}),
        ("PROTEINS_full", {"features": "both", "levels": 4}),
        ("PROTEINS_full", {"features": "attributes", "standardize": True}),
        ("BZR", {"features": "attributes"}),
        ("IMDB-BINARY", {"features": "labels"}),
    ],
)
@pytest.mark.slow
def test_real_data_matches_float64(data, name, settings, torch_device):
    assert_matches_float64(
        graphgram.read_graphs(data / f"tu/{name}.zip")[::25], torch_device, **settings
    )


@every_back_end
@pytest.mark.parametrize("offset", [12, 1e3, 1e7])
def test_near_nodes_far_from_the_origin_match_float64(offset, torch_device):
    attributes = offset + np.random.default_rng(0).normal(0, 0.05, (40, 2))
    graphs = make_graphs([(1, [])] * 40, node_attributes=attributes)
    assert_matches_float64(graphs, torch_device, features="attributes")


@pytest.mark.slow
def test_the_largest_protein_matches_float64(data):
    graphs = graphgram.read_graphs(data / "tu/DD.zip")
    assert graphs.node_counts.max() == 5748
    assert_matches_float64(
        graphs[[graphs.node_counts.argmax(), 0]], features="labels", levels=1, bandwidths=[0.1, 100]
    )


@pytest.mark.parametrize("reduce", ["max", "mean"])
def test_the_repeated_vector_shortcut_changes_no_bit(mutag, reduce, monkeypatch):
    monkeypatch.setattr(repeats, "_MOST_BYTES", 1)
    # A long unlabelled path overflows the 32-bit sums unless they are emptied in time.
    path = make_graphs([(700, [(n, n + 1) for n in range(699)]), (300, [])])
    for graphs in (mutag, path):
        routes = []
        for shortcut in (True, False):
            monkeypatch.setattr(repeats, "is_quicker", lambda *_, shortcut=shortcut: shortcut)
            routes.append(d2(graphs, reduce=reduce))
        np.testing.assert_array_equal(*routes)
    np.testing.assert_allclose(routes[0], oracles.mmd_d2(path, reduce=reduce), atol=1e-6)


def test_sums_past_32_bits_over_a_graph_of_many_equal_nodes():
    graphs = make_graphs([(70_000, []), (3, [(0, 1)])], node_labels=[0] * 70_001 + [1, 1])
    few = make_graphs([(1, []), (3, [(0, 1)])], node_labels=[0, 0, 1, 1])
    kernel = MMD().fit([graphs])
    own = kernel.encode(few)["own"]  # The same, and far quicker to compute.
    features = kernel.node_vectors(graphs).append_column("own", own)
    found = kernel.squared_distances(features, features)
    np.testing.assert_allclose(found, oracles.mmd_d2(few), atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_a_graph_that_spans_over_a_thousand_groups_overflows_nothing():
    clouds = dense_clouds(np.array([0, 40, 40_040]), np.zeros((40_040, 1)))
    np.testing.assert_allclose(cpu.cross_means(clouds, np.ones(127), planes=1), 1)


@pytest.mark.parametrize("shortcut", [True, False])
def test_either_route_stops_in_a_cancelled_thread(shortcut, monkeypatch):
    graphs = random_graphs(0)
    kernel = MMD().fit([graphs])
    features = kernel.encode(graphs)
    monkeypatch.setattr(repeats, "is_quicker", lambda *_: shortcut)
    cancelled = threading.Event()
    cancelled.set()
    with ThreadPoolExecutor(1, initializer=cancel_on, initargs=(cancelled,)) as pool:
        error = pool.submit(kernel.squared_distances, features, features).exception()
    assert isinstance(error, CancelledError)


def test_the_bounds_distances_are_rounded_up_for_large_graphs_far_from_the_origin():
    for value in np.random.default_rng(0).uniform(1e9, 2e9, 20):
        clouds = dense_clouds(np.array([0, 99_999]), np.full((99_999, 1), value))
        assert bounds.mean_squared_distances(clouds, clouds) >= 0


def test_nodes_with_hundreds_of_attributes_are_not_sorted(monkeypatch):
    monkeypatch.setattr(direct, "_FEWEST_ROWS_TO_SORT", 0)
    monkeypatch.setattr("scipy.spatial.KDTree", tree := Mock())
    assert_matches_float64(random_graphs(0, attributes=300), features="attributes")
    assert not tree.called


def scattered_graphs(offset):
    """Return tight clouds of 1 to 300 nodes, with a few copies and a few far from the rest."""
    rng = np.random.default_rng(0)
    sizes = [*rng.integers(1, 12, 196), 140, 300]
    clouds = [rng.normal(size=3) * 0.3 + rng.normal(size=(size, 3)) * 0.2 for size in sizes]
    clouds[3] = np.repeat(rng.normal(size=(40, 3)), 2, axis=0) + 9
    clouds[5] = rng.normal(size=(80, 3)) - 9
    clouds += clouds[:2]
    shapes = [(len(cloud), []) for cloud in clouds]
    return make_graphs(shapes, node_attributes=offset + np.vstack(clouds))


@pytest.mark.parametrize("offset", [0, 1e4, 1e9])
@pytest.mark.parametrize("reduce", ["max", "mean"])
def test_skipping_far_nodes_and_wide_bandwidths_changes_no_bit(offset, reduce, monkeypatch):
    graphs = scattered_graphs(offset)
    kernel = MMD(reduce=reduce).fit([graphs])
    features = kernel.encode(graphs)
    sides = [(features, features), (features, features[1:]), (features, features[195:])]
    monkeypatch.setattr(direct, "_FEWEST_ROWS_TO_SORT", 0)
    monkeypatch.setattr(cpu, "_MOST_IN_DOUBT", 0.5)
    quick = [kernel.squared_distances(*pair) for pair in sides]
    monkeypatch.setattr(direct, "_FEWEST_ROWS_TO_SORT", np.inf)
    monkeypatch.setattr(bounds, "MOST_FEATURES", 0)
    plain = kernel.squared_distances(features, features)
    for found, first in zip(quick, (0, 1, 195), strict=True):
        np.testing.assert_array_equal(found, plain[:, first:])
    some = [0, 3, 5, 7, 196, 197, 198]
    expected = oracles.mmd_d2(graphs[some], "attributes", reduce=reduce)
    np.testing.assert_allclose(plain[np.ix_(some, some)], expected, atol=1e-5)


def test_bounds_leave_a_wide_bandwidth_to_the_few_pairs_where_it_may_win(monkeypatch):
    graphs = scattered_graphs(0)
    narrow = d2(graphs, bandwidths=[0.01, 0.1, 1, 10])
    monkeypatch.setattr(cpu, "_MOST_IN_DOUBT", 0.05)
    monkeypatch.setattr(direct, "sum_gaussians", route := Mock(wraps=direct.sum_gaussians))
    whole = d2(graphs)
    assert whole[3, 5] > narrow[3, 5] + 0.1
    assert len(route.call_args.args[3]) < 5


def test_the_shortcut_is_taken_for_labels_and_not_for_attributes(mutag, monkeypatch):
    shortcut = Mock(wraps=repeats.sum_gaussians)
    monkeypatch.setattr(repeats, "sum_gaussians", shortcut)
    d2(random_graphs(0, count=100), features="attributes")
    assert not shortcut.called
    d2(mutag)
    assert shortcut.called


@every_back_end
def test_equal_graphs_are_at_distance_exactly_zero(torch_device):
    graphs = random_graphs(2, most_nodes=60)
    kernel = MMD(features="both").fit([graphs])
    across = kernel.squared_distances(
        kernel.encode(graphs), kernel.encode(renumbered(graphs, 0)), torch_device
    )
    np.testing.assert_array_equal(across.diagonal(), 0)


@pytest.mark.parametrize(("distance", "form"), [("squared", np.abs), ("root", np.sqrt)])
def test_distance_and_gamma(distance, form):
    graphs = random_graphs(3)
    matrix = graphgram.MMDKernel(distance=distance, gamma=0.3).fit_transform(graphs)
    expected = np.exp(-0.3 * form(oracles.mmd_d2(graphs, "attributes").clip(0)))
    np.testing.assert_allclose(matrix, expected, atol=1e-6)


@pytest.mark.parametrize("offset", [0, 30, 1e5])
def test_float32_distances_give_way_pair_by_pair(offset):
    """The graphs are single nodes, so no error averages out. They range from far apart to near."""
    rng = np.random.default_rng(0)
    centres = np.repeat(offset + rng.normal(size=(10, 5)), 8, axis=0)
    graphs = make_graphs(
        [(1, [])] * 80,
        node_attributes=centres + rng.normal(size=(80, 5)) * np.logspace(-4, 0, 80)[:, None],
    )
    settings = {"bandwidths": [1e-6, 1e-4, 0.01, 1]}
    whole = d2(graphs, **settings)
    np.testing.assert_allclose(whole, oracles.mmd_d2(graphs, "attributes", **settings), atol=3e-6)
    order = rng.permutation(80)
    np.testing.assert_array_equal(d2(graphs[order], **settings), whole[np.ix_(order, order)])


def test_thousands_of_labels():
    assert_matches_float64(
        random_graphs(4, count=15, most_nodes=80, labels=3000), features="labels"
    )


def test_a_constant_attribute_standardises_to_nothing():
    graphs = random_graphs(5)
    padded = replace(
        graphs,
        node_attributes=np.pad(graphs.node_attributes, ((0, 0), (0, 1)), constant_values=0.1),
    )
    np.testing.assert_allclose(
        d2(padded, standardize=True), d2(graphs, standardize=True), atol=1e-6
    )


@pytest.mark.parametrize("standardize", [False, True])
def test_attributes_that_would_overflow_are_refused(standardize):
    with pytest.raises(graphgram.InputError, match=r"'g1' has a node attribute beyond 1e\+100"):
        graphgram.MMDKernel(standardize=standardize).fit(
            make_graphs([(1, [])] * 2, node_attributes=[[1], [1e160]])
        )


def test_missing_attributes_are_refused():
    with pytest.raises(
        graphgram.InputError, match=r"needs node attributes, but graph 'g0'.*features: labels"
    ):
        d2(random_graphs(0, attributes=0), features="attributes")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_an_absent_gpu_is_an_error():
    with pytest.raises(graphgram.InputError, match="no usable GPU"):
        graphgram.MMDKernel(device="cuda").fit(random_graphs(0))
