"""UMKL-G's starts and optimisers, the claims that Sun and Kok make for it, and the baselines."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.base import clone

import graphgram
import oracles
from builders import random_graphs
from graphgram.learn.weights.baselines import LocalReconstruction
from graphgram.learn.weights.graph_vectors import mean_feature_products

seeds_and_powers = given(seed=st.integers(0, 10_000), power=st.sampled_from([2, 3, 4]))
few = settings(max_examples=10)
GRID = np.array([(a, b, 50 - a - b) for a, b in product(range(51), repeat=2) if a + b <= 50]) / 50


def views(seed, size=24):
    """Points, and a Gaussian kernel on each of three overlapping pairs of their coordinates."""
    points = np.random.default_rng(seed).normal(size=(size, 3))
    pairs = [points[:, [n, n - 1]] for n in range(3)]
    return points, np.array(
        [np.exp(-cdist(p, p, "sqeuclidean") / h) for p, h in zip(pairs, (3, 4, 5), strict=True)]
    )


def rows_and_targets(seed, power):
    """q and p of the learned kernel, checked against the loss that the product reports."""
    model = graphgram.UMKLG(power=power, calibrate=False, steps=50)
    kernel = model.fit_transform(views(seed)[1])
    q, p = (values / values.sum(axis=1, keepdims=True) for values in (kernel, kernel**power))
    assert model.loss_ == pytest.approx(entropy(q, p, axis=1).mean())
    return kernel, q, p


@few
@seeds_and_powers
def test_order_is_preserved(seed, power):
    kernel, _, p = rows_and_targets(seed, power)
    np.testing.assert_array_equal(p.argsort(axis=1), kernel.argsort(axis=1))
    stack = views(seed)[1]
    every_kernel_agrees = (stack[:, :, :, None] > stack[:, :, None]).all(axis=0)
    calibrated = graphgram.UMKLG(power=power, steps=50).fit_transform(stack)
    assert every_kernel_agrees.any()
    assert (calibrated[:, :, None] > calibrated[:, None])[every_kernel_agrees].all()


@few
@seeds_and_powers
def test_entropy_falls(seed, power):
    _, q, p = rows_and_targets(seed, power)
    assert (entropy(p, axis=1) < entropy(q, axis=1)).all()


@few
@seeds_and_powers
@pytest.mark.parametrize("calibrate", [False, True])
def test_small_noise_moves_the_weights_little(calibrate, seed, power):
    stack, model = views(seed)[1], graphgram.UMKLG(power=power, calibrate=calibrate)
    noise = np.triu(np.random.default_rng(seed).normal(0, 1e-4, stack.shape), 1)
    weights = model.fit(stack).weights_
    assert np.abs(weights - 1 / 3).max() > 0.006
    np.testing.assert_allclose(
        model.fit((stack + noise + noise.mT).clip(min=0)).weights_, weights, atol=0.003
    )


@pytest.mark.parametrize("k", [2, 4])
def test_the_eigengap_starts(k):
    stack = views(0)[1]
    gaps = np.array(
        [np.diff(np.linalg.eigvalsh(laplacian(kernel, normed=True)))[k - 1] for kernel in stack]
    )
    for start, shares in {"eigengap": gaps, "inverse-eigengap": gaps.sum() - gaps}.items():
        model = graphgram.UMKLG(start=start, n_clusters=k, steps=0, calibrate=False).fit(stack)
        np.testing.assert_allclose(model.weights_, shares / shares.sum())


def test_the_dirichlet_start_is_seeded_and_uniform_on_the_simplex():
    stack, model = views(0, 6)[1], graphgram.UMKLG(start="dirichlet", steps=0)
    starts = np.array(
        [model.set_params(random_state=seed).fit(stack).weights_ for seed in [*range(200), 0]]
    )
    np.testing.assert_array_equal(starts[0], starts[-1])
    np.testing.assert_allclose(starts.sum(axis=1), 1)
    np.testing.assert_allclose(starts.std(axis=0), np.sqrt(1 / 18), rtol=0.15)


@pytest.mark.parametrize("power", [2, 3, 4])
@pytest.mark.parametrize("start", ["uniform", "dirichlet", "eigengap", "inverse-eigengap"])
def test_the_converging_optimiser_finds_the_minimum_from_every_start(start, power):
    stack = views(1)[1]
    model = graphgram.UMKLG(optimizer="converging", start=start, power=power, calibrate=False).fit(
        stack
    )
    assert model.loss_ <= min(
        oracles.umklg_loss(torch.tensor(stack), torch.tensor(w), power) for w in GRID
    )
    assert model.loss_curve_[-1] == pytest.approx(model.loss_)
    assert len(model.loss_curve_) < 50


def test_converged_on_raw_kernels_the_flattest_take_all(data):
    stack = np.load(data / "kernels/mutag-umklg-stack.npz")["kernels"]
    converged = graphgram.UMKLG(optimizer="converging", calibrate=False).fit(stack)
    assert converged.weights_[stack.std(axis=(1, 2)).argsort()[:2]].sum() > 0.99
    assert converged.loss_ <= min(
        oracles.umklg_loss(torch.tensor(stack), alone, 2) for alone in torch.eye(30).double()
    )


@pytest.mark.parametrize("neighbors", [3, 10, 100])
def test_sparse_umkl_minimises_its_sum_over_common_neighbours(neighbors):
    stack = views(2)[1]
    nearest = [[set(np.argsort(-row)[1 : neighbors + 1]) for row in kernel] for kernel in stack]
    votes = np.array(
        [
            [sum(j in near[i] and i in near[j] for near in nearest) for j in range(24)]
            for i in range(24)
        ]
    )

    def objective(weights):
        kernel = np.tensordot(weights, stack, 1)
        return np.sum(votes * cdist(kernel, kernel, "sqeuclidean"))

    model = graphgram.SparseUMKL(neighbors=neighbors, calibrate=False).fit(stack)
    assert model.loss_curve_[-1] == pytest.approx(objective(model.weights_))
    assert objective(model.weights_) <= min(map(objective, GRID)) * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_umkl_lowers_its_objective_to_the_best_weights_for_its_mask(seed):
    points, stack = views(seed)
    points /= np.sqrt(np.square(points).sum(axis=1).mean())
    problem = LocalReconstruction(stack, points @ points.T, locality=0.5, sparsity=0.01)
    weights, curve = problem.fit(neighbors=3)

    def objective(weights):
        shares = np.tensordot(weights, stack, 1) * problem.mask
        rebuilding = np.square(points - shares @ points).sum() / 2
        return (
            rebuilding
            + 0.5 * np.sum(shares * cdist(points, points, "sqeuclidean"))
            + 0.01 * problem.mask.sum()
        )

    assert curve[-1] == pytest.approx(objective(weights))
    assert curve[-1] <= min(map(objective, GRID)) * (1 + 1e-9)
    assert curve[-1] < len(points) / 2 * 0.7  # An empty mask would leave every vector whole.
    assert np.all(np.diff(curve) <= 1e-12)
    assert problem.mask.sum(axis=1).max() <= 3
    assert not problem.mask.diagonal().any()
    model = graphgram.UMKL(calibrate=False, neighbors=3, locality=0.5, sparsity=0.01)
    np.testing.assert_allclose(model.fit(stack, vectors=7 * points).weights_, weights, atol=1e-5)


def test_umkls_vectors_are_mean_propagated_features():
    graphs = random_graphs(0)
    vectors = np.array(
        [cloud.mean(axis=0) for cloud in oracles.node_vectors(graphs, "both", 2, standardize=True)]
    )
    np.testing.assert_allclose(mean_feature_products(graphs), vectors @ vectors.T, atol=1e-12)


def test_the_average_is_the_mean():
    stack = views(0)[1]
    np.testing.assert_allclose(
        graphgram.AverageMKL(calibrate=False).fit_transform(stack), stack.mean(axis=0)
    )


@pytest.mark.parametrize(
    "model",
    [
        graphgram.UMKLG(optimizer="converging", start="eigengap"),
        graphgram.UMKL(),
        graphgram.SparseUMKL(),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "stack", [views(0)[1][:1], views(0)[1][[1, 1]], views(0, 2)[1]], ids=["one", "twins", "pair"]
)
def test_awkward_stacks_get_weights_on_the_simplex(model, stack):
    weights = clone(model).fit(stack).weights_
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (graphgram.UMKL(sample="all"), {}, "'sample' must be a number"),
        (graphgram.UMKL(), {"vectors": np.ones((3, 2))}, "there are 3, but the kernels have 24"),
        (graphgram.UMKLG(start="random"), {}, "start: got 'random'"),
        (graphgram.UMKLG(n_clusters=0), {}, "n_clusters: got 0"),
    ],
)
def test_bad_settings_are_refused(model, given, message):
    with pytest.raises(graphgram.InputError, match=message):
        model.fit(views(0)[1], **given)


every_combiner = pytest.mark.parametrize(
    "model",
    [graphgram.UMKLG(steps=5), graphgram.AverageMKL(), graphgram.SparseUMKL(), graphgram.UMKL()],
    ids=lambda model: type(model).__name__,
)
TRAIN = slice(0, 8)


def unnormalised(stack):
    lengths = np.linspace(1, 2, stack.shape[1])
    return stack * np.outer(lengths, lengths)


def with_copies(stack, similarity):
    """Add a copy of each graph, whose similarities to the originals are scaled down."""
    return np.array([np.kron([[1, similarity], [similarity, 1]], kernel) for kernel in stack])


def expected_combination(model, stack):
    """Return the combined kernel of a whole stack, calibrated by its training graphs."""
    diagonals = stack.diagonal(axis1=1, axis2=2)
    distances = diagonals[:, :, None] + diagonals[:, None] - 2 * stack
    scales = [np.median(r[r > 1e-9]) for r in distances[:, TRAIN, TRAIN]]
    return np.tensordot(model.weights_, np.exp(-distances / np.reshape(scales, (-1, 1, 1))), 1)


@every_combiner
@pytest.mark.parametrize("similarity", [0, 0.5])
def test_a_symmetric_test_by_train_block_is_not_taken_for_a_gram_matrix(model, similarity):
    stack = with_copies(views(0, 8)[1], similarity)
    model = clone(model).fit(stack[:, TRAIN, TRAIN])
    expected = expected_combination(model, stack)
    np.testing.assert_allclose(model.transform(stack[:, 8:, TRAIN]), expected[8:, TRAIN])
    np.testing.assert_allclose(model.transform(stack[:, 8:9, :1]), expected[8:9, :1])


@every_combiner
def test_a_block_of_zeros_has_the_same_values_whatever_its_shape(model):
    model = clone(model).fit(views(0, 8)[1])
    (row,) = model.transform(np.zeros((3, 1, 8)))
    assert row.max() < 0.5
    for size in (1, 3, 8, 9):
        np.testing.assert_allclose(model.transform(np.zeros((3, size, size))), row[0])


@every_combiner
@pytest.mark.parametrize("change", [np.asarray, unnormalised])
def test_gram_matrices_are_calibrated_by_their_own_diagonals(model, change):
    stack = change(views(0, 13)[1])
    model = clone(model).fit(stack[:, TRAIN, TRAIN])
    expected = expected_combination(model, stack)
    for graphs in (np.arange(8), np.arange(8)[::-1], np.arange(13)[::-1], np.arange(8, 13)):
        gram = stack[:, graphs][:, :, graphs]
        np.testing.assert_allclose(model.transform(gram), expected[np.ix_(graphs, graphs)])


@pytest.mark.parametrize("others", [5, 8], ids=["fewer", "as many"])
@pytest.mark.parametrize(
    "lengths",
    [np.linspace(1, 2, 16), np.r_[np.ones(9), 0, np.ones(6)], np.r_[np.ones(8), np.arange(1, 9)]],
    ids=["uneven", "one without features", "even by chance"],
)
def test_the_gram_matrix_of_other_graphs_needs_no_diagonals(lengths, others):
    stack = views(0, 16)[1] * np.outer(lengths, lengths)
    model = graphgram.AverageMKL().fit(stack[:, TRAIN, TRAIN])
    test = slice(8, 8 + others)
    expected = expected_combination(model, stack)[test, test]
    np.testing.assert_allclose(model.transform(stack[:, test, test]), expected, atol=1e-12)


def test_the_matrix_of_all_the_graphs_may_add_new_values_to_the_diagonal():
    stack = views(0, 10)[1]
    stack[:, 9] = stack[:, :, 9] = 0  # A graph with no features, as some libraries normalise it.
    model = graphgram.AverageMKL().fit(stack[:, TRAIN, TRAIN])
    np.testing.assert_allclose(model.transform(stack), expected_combination(model, stack))


@every_combiner
@pytest.mark.parametrize("similarity", [0, 0.5])
def test_an_ambiguous_block_is_refused_until_its_diagonals_are_given(model, similarity):
    stack = with_copies(unnormalised(views(0, 8)[1]), similarity)
    diagonals = stack.diagonal(axis1=1, axis2=2)
    model = clone(model).fit(stack[:, TRAIN, TRAIN])
    expected = expected_combination(model, stack)
    for block in (stack[:, 8:, TRAIN], stack[:, 8:9, :1]):
        with pytest.raises(graphgram.InputError, match="could be a Gram matrix or"):
            model.transform(block)

    found = model.transform(stack[:, 10:, TRAIN], row_diagonals=diagonals[:, 10:])
    np.testing.assert_allclose(found, expected[10:, TRAIN])
    found = model.transform(
        stack[:, 9:10, :1], row_diagonals=diagonals[:, 9:10], column_diagonals=diagonals[:, :1]
    )
    np.testing.assert_allclose(found, expected[9:10, :1])


def test_a_symmetric_block_that_a_normalised_kernel_cannot_give_is_refused():
    stack = views(0, 8)[1]
    with pytest.raises(graphgram.InputError, match="could be a Gram matrix or"):
        graphgram.AverageMKL().fit(stack).transform(2 * stack)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"row_diagonals": np.ones((2, 4))}, "but row_diagonals has"),
        ({"row_diagonals": np.ones((3, 5))}, "one for each of the 4 graphs"),
        ({"row_diagonals": [1, 1, np.nan]}, "must be finite"),
        ({"column_diagonals": np.ones((3, 8))}, "needs row_diagonals"),
    ],
)
def test_bad_diagonals_are_refused(given, message):
    stack = views(0, 8)[1]
    with pytest.raises(graphgram.InputError, match=message):
        graphgram.AverageMKL().fit(stack).transform(stack[:, :4], **given)
