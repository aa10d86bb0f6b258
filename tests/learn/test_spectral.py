import numpy as np
import pytest
from scipy.linalg import block_diag
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score

import graphgram
from builders import blobs
from graphgram.learn.clustering import eigensolver
from graphgram.learn.clustering.spectral import ClusterSettings, cluster
from graphgram.learn.evaluation.scores import cluster_scores
from graphgram.matrix import Dense


def clustered(kernel, k, seed=0):
    return cluster(Dense(kernel), ClusterSettings(k=k), seed)


# With five clusters, k-means has near ties.
@pytest.mark.parametrize(("k", "agreement"), [(2, 1), (3, 1), (5, 0.98)])
def test_agrees_with_scikit_learn(mutag, k, agreement):
    kernel = graphgram.MMDKernel().fit_transform(mutag).astype(float)
    theirs = SpectralClustering(k, affinity="precomputed", random_state=0).fit_predict(kernel)
    assert adjusted_rand_score(theirs, clustered(kernel, k).clusters) >= agreement


def test_the_reference_clustering(mutag):
    found = clustered(graphgram.MMDKernel(levels=2).fit_transform(mutag), 2)
    expected = {"acc": 0.7394, "nmi": 0.1692, "ari": 0.2242}
    assert cluster_scores(mutag.classes, found.clusters) == pytest.approx(expected, abs=5e-5)


def test_the_embedding_is_the_dense_eigensolvers():
    kernel, _ = blobs([300, 200, 150, 50], spread=0.6)
    affinity = kernel - np.eye(700)
    roots = np.sqrt(affinity.sum(axis=1))
    values, vectors = np.linalg.eigh(affinity / np.outer(roots, roots))
    found = clustered(kernel, 4)
    np.testing.assert_allclose(found.eigenvalues[:4], values[::-1][:4], atol=1e-10)
    expected = vectors[:, ::-1][:, :4] / roots[:, None]
    np.testing.assert_allclose(np.abs(found.embedding), np.abs(expected), atol=1e-6)


def test_the_solver_restarts_on_a_slowly_falling_spectrum():
    spectrum = np.linspace(1, -1, 2000)
    found = eigensolver.leading_eigenpairs(
        lambda block: spectrum[:, None] * block,
        np.ones(2000),
        3,
        lambda _: 1e-7,
        np.random.default_rng(0),
    )
    assert found.converged
    assert found.passes > 8
    np.testing.assert_allclose(found.values, spectrum[:3], atol=1e-10)


@pytest.mark.parametrize(("largest", "most_passes"), [(1, 12), (0.501, 200), (0.3, 200)])
def test_the_filter_finds_repeated_eigenvalues_on_either_side_of_its_cutoff(largest, most_passes):
    spectrum = np.concatenate([[largest] * 3, np.linspace(largest - 0.01, -1, 1000)])
    found = eigensolver.filtered_eigenpairs(
        lambda block: spectrum[:, None] * block, np.ones(1003), 8, 1e-4, np.random.default_rng(0)
    )
    assert found.converged
    assert found.passes <= most_passes
    np.testing.assert_allclose(found.values, spectrum[:8], atol=1e-5)
    residuals = (spectrum[:, None] - found.values) * found.vectors
    assert np.linalg.norm(residuals, axis=0).max() <= 1e-4


def test_a_solver_that_runs_out_of_passes_says_so(monkeypatch):
    monkeypatch.setattr(eigensolver, "MOST_PASSES", 1)
    assert "had not settled" in clustered(blobs([60, 60])[0], 2).warnings[0]


@pytest.mark.parametrize("sizes", [[40, 30], [50, 40, 30], [30, 28, 26, 24, 22, 20, 18]])
def test_the_eigengap_finds_the_groups_and_numbers_them_by_size(sizes):
    kernel, groups = blobs(sizes, spread=0.15)
    found = clustered(kernel, "auto")
    np.testing.assert_array_equal(found.clusters, groups)
    assert not found.warnings


def test_the_order_of_the_graphs_does_not_matter():
    kernel, _ = blobs([150], spread=1)  # No true clusters, so k-means has many local optima.
    order = np.random.default_rng(1).permutation(150)
    shuffled = clustered(kernel[order][:, order], 9)
    np.testing.assert_array_equal(shuffled.clusters, clustered(kernel, 9).clusters[order])


@pytest.mark.parametrize("k", [3, "auto"])
def test_disconnected_groups_become_the_clusters(k):
    found = clustered(block_diag(*(blobs([size])[0] for size in (30, 20, 10))), k)
    np.testing.assert_array_equal(found.clusters, np.repeat([0, 1, 2], [30, 20, 10]))
    assert "3 disconnected groups" in found.warnings[0]


def test_with_more_groups_than_clusters_the_large_ones_stay_whole_and_apart():
    sizes = [60, 50] + [2] * 30
    found = clustered(block_diag(*(blobs([size])[0] for size in sizes)), 2)
    assert all(len(set(group)) == 1 for group in np.split(found.clusters, np.cumsum(sizes)[:-1]))
    assert found.clusters[0] != found.clusters[60]
    assert "more than 2 disconnected groups" in found.warnings[0]


@pytest.mark.parametrize("similarity", [0, 1e-30])
def test_an_outlier_is_flagged_and_takes_no_cluster_from_the_rest(similarity):
    kernel, groups = blobs([40, 30])
    kernel = np.pad(kernel, (0, 1), constant_values=similarity)
    kernel[-1, -1] = 1
    found = clustered(kernel, 2)
    np.testing.assert_array_equal(found.clusters, [*groups, 0])
    assert np.flatnonzero(found.outliers).tolist() == [70]
    assert np.isfinite(found.embedding).all()


@pytest.mark.parametrize(
    ("kernel", "warning"), [(np.ones((9, 9)), "equally similar"), (np.eye(9), "No graph is")]
)
def test_a_kernel_with_no_structure_gives_one_cluster(kernel, warning):
    found = clustered(kernel, 3)
    assert not found.clusters.any()
    assert warning in found.warnings[0]


@pytest.mark.parametrize(("size", "k", "clusters"), [(2, "auto", 2), (3, 3, 3), (5, 1, 1)])
def test_the_smallest_problems(size, k, clusters):
    assert len(set(clustered(blobs([size])[0], k).clusters)) == clusters


def test_equal_graphs_are_never_split():
    copies = np.repeat([0, 1, 2], [16, 15, 14])
    found = clustered(blobs([1, 1, 1], gap=0.5)[0][copies][:, copies], 5)
    np.testing.assert_array_equal(found.clusters, copies)
    assert "only 3 of the 5" in found.warnings[0]


def test_accuracy_matches_clusters_to_classes_one_to_one():
    classes = np.array([-1, -1, -1, 1, 1, 1])
    clusters = np.array([2, 2, 0, 1, 1, 1])
    assert cluster_scores(classes, clusters)["acc"] == 5 / 6
