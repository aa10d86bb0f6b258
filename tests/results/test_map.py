import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist, squareform
from scipy.special import rel_entr
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness
from sklearn.manifold._t_sne import _joint_probabilities
from sklearn.metrics.pairwise import rbf_kernel

from graphgram.report import tsne
from graphgram.report.projection import project


def squared_distances(size):
    return squareform(pdist(np.random.default_rng(0).normal(size=(size, 4)), "sqeuclidean"))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_affinities_are_scikit_learns_at_any_scale(scale):
    distances = squared_distances(30)
    expected = squareform(_joint_probabilities(distances, 10, verbose=0))
    np.testing.assert_allclose(tsne.affinities(scale * distances, 10), expected, atol=1e-6)


def test_the_gradient_is_that_of_the_divergence():
    affinities = tsne.affinities(squared_distances(21), 5)
    points = np.random.default_rng(1).normal(size=(2, 21)).astype(np.float32)

    def divergence(flat):
        nearness = squareform(1 / (1 + pdist(flat.reshape(2, -1).T, "sqeuclidean")))
        return rel_entr(affinities, nearness / nearness.sum()).sum()

    expected = approx_fprime(points.ravel().astype(float), divergence)
    np.testing.assert_allclose(tsne.gradient(affinities, *points, 1.0).ravel(), expected, atol=1e-5)


def test_the_map_keeps_neighbours_as_well_as_scikit_learns():
    digits = load_digits().data[:200]
    ours = project(rbf_kernel(digits, gamma=1e-4))
    theirs = TSNE(perplexity=20, max_iter=400, random_state=0).fit_transform(digits)
    assert trustworthiness(digits, ours) > trustworthiness(digits, theirs) - 0.005


def test_equally_similar_graphs_each_get_a_point():
    for size in range(2, 50):
        points = project(np.eye(size))
        assert points.shape == (size, 2)
        assert np.isfinite(points).all()


def test_equally_similar_graphs_do_not_pile_up():
    distances = pdist(project(np.eye(300)))
    assert np.mean(distances < 0.01 * distances.max()) < 0.01


@pytest.mark.parametrize(("copies", "outlier"), [(1000, 1), (1, 1e14)])
def test_copies_or_an_outlier_leave_the_other_neighbours_alone(copies, outlier):
    digits = load_digits().data[:101]
    kernel = rbf_kernel(np.repeat(digits, [1] * 100 + [copies], axis=0), gamma=1e-4)
    kernel[-1, -1] *= outlier
    assert trustworthiness(digits[:100], project(kernel)[:100]) > 0.95


def test_two_sets_of_copies_lie_apart():
    is_first = np.arange(150) < 100
    points = project(is_first[:, None] == is_first)
    distances = squareform(pdist(points))
    assert distances[is_first][:, ~is_first].min() > distances[is_first][:, is_first].max()
