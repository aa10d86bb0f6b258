"""Clusters of the neighbour graph, against scikit-learn, NetworkX and planted groups."""

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.sparse.csgraph import laplacian
from sklearn.cluster import SpectralClustering
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import graphgram
from builders import blobs
from graphgram.learn.clustering import choosing, neighbor_graph, partition
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.clustering.diagnostics import size_explained, size_moments
from graphgram.learn.clustering.neighbor_clusters import cluster_matrix
from graphgram.matrix import Dense


def fit(kernel, seed=0, **settings):
    return cluster_matrix(Dense(kernel), ClusterSettings(affinity="neighbors", **settings), seed)


def graph_of(kernel, count):
    each = np.arange(len(kernel))
    links = neighbor_graph.scan_links(Dense(kernel), count, each)
    nodes = neighbor_graph.find_nodes(links, Dense(kernel), each)
    return neighbor_graph.build_graph(links, nodes, count)


def uniform_points(count, columns=2, seed=0):
    return np.random.default_rng(seed).random((count, columns))


def true_weights(kernel, count):
    nearest = NearestNeighbors(n_neighbors=count, metric="precomputed").fit(1 - kernel)
    weights = np.zeros_like(kernel)
    ranks = np.arange(1, count + 1)
    np.put_along_axis(weights, nearest.kneighbors(return_distance=False), 1 / ranks, axis=1)
    return weights + weights.T


def test_links_are_the_nearest_neighbours_weighted_by_rank():
    kernel = rbf_kernel(uniform_points(60, 5))
    assert graph_of(kernel, 7).weights.toarray() == pytest.approx(true_weights(kernel, 7), abs=1e-6)


@pytest.mark.parametrize("most_dense", [1200, 10], ids=["dense", "lanczos"])
def test_the_eigenvalues_are_those_of_the_normalised_laplacian(monkeypatch, most_dense):
    monkeypatch.setattr(partition, "_MOST_NODES_DENSE", most_dense)
    graph = graph_of(rbf_kernel(uniform_points(150), gamma=10), 8)
    weights = graph.weights.toarray().astype(float)
    weights += neighbor_graph.UNIFORM_SHARE * weights.mean()
    expected = 1 - np.linalg.eigvalsh(laplacian(weights, normed=True))[:6]
    # SciPy ignores the uniform weight on the diagonal.
    assert partition.spectrum_of(graph, 6, 0).values == pytest.approx(expected, abs=1e-3)


def test_a_given_k_agrees_with_scikit_learn_on_the_same_graph():
    kernel, _ = blobs([60, 60, 60], spread=0.65)
    weights = true_weights(kernel, neighbor_graph.link_count(180, 3))
    expected = SpectralClustering(3, affinity="precomputed", random_state=0).fit_predict(weights)
    assert adjusted_rand_score(fit(kernel, k=3).model.clusters, expected) > 0.9


@pytest.mark.parametrize("k", ["auto", "given"])
@pytest.mark.parametrize("sizes", [[14, 12, 10], [50, 50], [200, 60, 20, 12], [20] * 9], ids=str)
def test_distinct_groups_are_found(sizes, k):
    kernel, groups = blobs(sizes, spread=0.2)
    found = fit(kernel, k=len(sizes) if k == "given" else k)
    assert (adjusted_rand_score(found.model.clusters, groups), found.stability) == (1, 1)
    assert (found.choice and found.choice.case) == ("groups" if k == "auto" else None)


def test_nested_groups_give_the_other_level_as_another_k():
    centres = np.array([[0, 0], [0, 3], [20, 0], [20, 3], [0, 20], [0, 23]])
    points = np.repeat(centres, 20, axis=0) + np.random.default_rng(0).normal(0, 0.3, (120, 2))
    found = fit(rbf_kernel(points, gamma=0.01))
    assert {found.model.clusters.max() + 1, found.choice.other_k[0]} == {3, 6}


def test_more_groups_than_max_k_are_still_found():
    kernel, groups = blobs([10] * 25, spread=0.1)
    found = fit(kernel)
    assert (adjusted_rand_score(found.model.clusters, groups), found.choice.case) == (1, "groups")


@pytest.mark.parametrize("columns", [1, 2, 8])
def test_a_continuum_is_cut_into_series_unless_max_k_is_fewer(columns):
    kernel = rbf_kernel(uniform_points(300, columns), gamma=5)
    found, limited = fit(kernel), fit(kernel, max_k=4)
    count = found.model.clusters.max() + 1
    assert (found.choice.case, 8 <= count <= 30) == ("continuum", True)
    assert (limited.model.clusters.max() + 1, limited.choice.other_k[0]) == (4, count)


@pytest.mark.parametrize("length", [40, 80, 200])
def test_a_chain_is_no_groups(length):
    assert fit(rbf_kernel(np.linspace(0, 1, length)[:, None], gamma=5)).choice.case == "continuum"


def test_graphs_whose_only_links_are_to_their_copies_are_series_of_their_own():
    points = np.vstack([uniform_points(100, 3), np.repeat(5 + uniform_points(2, 3), 20, axis=0)])
    series = partition.series_of(graph_of(rbf_kernel(points), 8), 0)
    assert sorted(np.bincount(series))[:2] == [1, 1]


def test_an_island_does_not_make_a_continuum_two_groups():
    points = np.vstack([uniform_points(280, 6), 2 + uniform_points(12, 6) / 10])
    found = fit(rbf_kernel(points))
    clusters = found.model.clusters
    assert found.choice.case == "continuum"
    assert set(clusters[280:]).isdisjoint(clusters[:280])


def test_a_given_k_finds_a_rare_group():
    points = np.vstack([uniform_points(480, 6), 1.2 + uniform_points(20, 6) / 10])
    clusters = fit(rbf_kernel(points), k=2).model.clusters
    assert clusters.tolist() == [0] * 480 + [1] * 20


def test_series_have_the_modularity_that_networkx_reaches():
    graph = graph_of(rbf_kernel(uniform_points(300, 4), gamma=5), 8)
    series, network = partition.series_of(graph, 0), nx.from_scipy_sparse_array(graph.weights)
    ours = [np.flatnonzero(series == number) for number in np.unique(series)]
    theirs = nx.community.louvain_communities(network, seed=0)
    assert nx.community.modularity(network, ours) > nx.community.modularity(network, theirs) - 0.01


@pytest.mark.parametrize("k", ["auto", 4])
def test_a_large_collection_is_sampled_and_coarsened(monkeypatch, k):
    monkeypatch.setattr(choosing, "GROUPS_SAMPLE", 150)
    monkeypatch.setattr(partition, "MOST_NODES_SOLVED", 200)
    monkeypatch.setattr(partition, "_MOST_NODES_REFINED", 200)
    kernel, groups = blobs([200, 150, 100, 80], spread=0.2)
    assert adjusted_rand_score(fit(kernel, k=k).model.clusters, groups) == 1


def test_the_series_of_a_large_collection_have_points(monkeypatch):
    monkeypatch.setattr(partition, "MOST_NODES_SOLVED", 100)
    model = fit(rbf_kernel(uniform_points(300, 3), gamma=5)).model
    nearest = KNeighborsClassifier(1).fit(model.embedding[::2], model.clusters[::2])
    assert nearest.score(model.embedding[1::2], model.clusters[1::2]) > 0.9


@pytest.mark.parametrize("k", ["auto", 5])
def test_the_order_of_the_input_does_not_matter(k):
    kernel = rbf_kernel(uniform_points(120, 3), gamma=5)
    order = np.random.default_rng(1).permutation(120)
    shuffled = fit(kernel[np.ix_(order, order)], k=k).model.clusters
    np.testing.assert_array_equal(shuffled, fit(kernel, k=k).model.clusters[order])


@pytest.mark.parametrize(("distinct", "copies"), [(2, 30), (3, 40), (5, 1), (3, 1), (40, 3)])
def test_copies_stay_together_in_collections_of_any_size(distinct, copies):
    points = np.repeat(uniform_points(distinct, 3), copies, axis=0)
    clusters = fit(rbf_kernel(points, gamma=3)).model.clusters.reshape(distinct, copies)
    assert (clusters == clusters[:, :1]).all()
    assert copies < 30 or len(np.unique(clusters)) == distinct


@pytest.mark.parametrize(
    ("kernel", "warning"),
    [(np.eye(40), "No graph is similar"), (np.eye(40) / 2 + 0.5, "equally similar")],
    ids=["identity", "flat"],
)
def test_a_kernel_that_shows_nothing_gives_one_cluster(kernel, warning):
    found = fit(kernel)
    assert (found.model.clusters.any(), warning in found.warnings[0]) == (False, True)


def test_an_outlier_is_marked_and_shapes_nothing():
    kernel, groups = blobs([30, 20])
    model = fit(block_diag(kernel, 1)).model
    assert np.flatnonzero(model.outliers).tolist() == [50]
    np.testing.assert_array_equal(model.clusters, [*groups, 0])


def test_predict_is_a_vote_of_the_nearest_neighbours():
    points = uniform_points(260, 4)
    train, test = points[:200], points[200:]
    model = graphgram.SpectralClustering(5, affinity="neighbors").fit(rbf_kernel(train))

    def by_rank(distances):
        return np.ones_like(distances) / np.arange(1, 9)

    vote = KNeighborsClassifier(8, weights=by_rank).fit(train, model.labels_)
    np.testing.assert_array_equal(model.predict(rbf_kernel(test, train)), vote.predict(test))
    np.testing.assert_array_equal(model.predict(rbf_kernel(train)), model.labels_)


def test_the_estimator_says_what_it_met():
    model = graphgram.SpectralClustering(affinity="auto").fit(blobs([30, 30, 30])[0])
    assert (model.n_clusters_, model.case_, model.stability_) == (3, "groups", 1)
    assert model.fit(blobs([10, 10])[0]).case_ is None  # So few graphs take the dense affinity.


def test_size_explained_is_the_adjusted_r_squared():
    rng = np.random.default_rng(0)
    clusters = rng.integers(5, size=200)
    nodes = 5 + 4 * clusters + rng.integers(20, size=200)
    columns, sizes = np.eye(5)[clusters], np.log(nodes)
    r_squared = LinearRegression().fit(columns, sizes).score(columns, sizes)
    expected = 1 - (1 - r_squared) * 199 / 195
    assert size_explained(size_moments(clusters, nodes)) == pytest.approx(expected, abs=1e-6)
