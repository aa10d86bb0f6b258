"""Calibration to equal variance."""

import warnings

import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.metrics.pairwise import rbf_kernel

import graphgram
from builders import random_graphs, write_named
from running import MODES, run

POINTS = np.random.default_rng(0).normal(size=(120, 4))
VIEWS = {
    "first": rbf_kernel(POINTS[:, :1]),
    "overlapping": rbf_kernel(POINTS[:, :2]),
    "third": rbf_kernel(POINTS[:, 2:3]),
}


def fit(stack, **settings):
    return graphgram.UMKLG(calibrate="variance", optimizer="converging", **settings).fit(stack)


def centred(kernel):
    others = kernel[~np.eye(len(kernel), dtype=bool)].reshape(len(kernel), -1)
    return (others - others.mean(axis=1, keepdims=True)).ravel()


def shares(stack, weights):
    variation = weights * [centred(kernel).std() for kernel in stack.values()]
    return variation / variation.sum()


@pytest.mark.parametrize("sample", [2048, "all"])
def test_the_shares_minimise_the_variance_of_the_standardised_sum(sample):
    correlations = np.corrcoef([centred(kernel) for kernel in VIEWS.values()])
    root = np.linalg.cholesky(correlations)
    best = nnls(root.T, np.linalg.solve(root, np.ones(3)))[0]
    found = shares(VIEWS, fit(VIEWS, sample=sample).weights_)
    np.testing.assert_allclose(found, best / best.sum(), atol=0.02)


def test_the_combined_kernel_is_a_plain_weighted_mean_of_similarities():
    model = fit(VIEWS)
    expected = np.tensordot(model.weights_, list(VIEWS.values()), 1)
    np.testing.assert_allclose(model.transform(VIEWS), expected, atol=1e-6)
    np.testing.assert_allclose(expected.diagonal(), 1)


def test_a_kernel_gains_nothing_by_being_flat():
    flattened = VIEWS | {"third": 0.99 + 0.01 * VIEWS["third"]}
    expected = shares(VIEWS, fit(VIEWS).weights_)
    np.testing.assert_allclose(shares(flattened, fit(flattened).weights_), expected, atol=0.01)
    published = graphgram.UMKLG(calibrate=False, optimizer="converging").fit(flattened)
    assert published.weights_[2] > 0.99


@pytest.mark.parametrize(
    "extra",
    [np.ones((120, 120)), np.eye(120), rbf_kernel(np.random.default_rng(1).normal(size=(120, 16)))],
    ids=["constant", "identity", "noise"],
)
def test_a_kernel_that_sees_nothing_is_set_aside(extra):
    with pytest.warns(graphgram.GraphgramWarning, match="'extra' .* set aside"):
        weights = fit(VIEWS | {"extra": extra}).weights_
    np.testing.assert_allclose(weights, [*fit(VIEWS).weights_, 0], atol=1e-6)


def test_a_duplicate_splits_the_weight_of_its_twin():
    weights = fit(VIEWS | {"twin": VIEWS["first"]}).weights_
    merged = [weights[0] + weights[3], *weights[1:3]]
    np.testing.assert_allclose(merged, fit(VIEWS).weights_, atol=1e-3)


def test_a_kernel_that_is_no_similarity_is_made_one():
    stack = VIEWS | {"linear": 50 * POINTS @ POINTS.T}
    combined = fit(stack).transform(stack)
    assert combined.min() >= 0
    np.testing.assert_allclose(combined.diagonal(), 1, atol=1e-6)


@pytest.mark.parametrize("size", [2, 3, 10])
def test_a_few_graphs_get_finite_weights(size):
    stack = {name: kernel[:size, :size] for name, kernel in VIEWS.items()} | {"eye": np.eye(size)}
    with warnings.catch_warnings(action="ignore", category=graphgram.GraphgramWarning):
        weights = fit(stack).weights_
    assert weights.sum() == pytest.approx(1)
    assert size == 2 or weights[-1] == 0


@pytest.mark.parametrize("mode", ["exact", "lowrank"])
def test_structure_weight_scales_only_the_structural_kernels(tmp_path, mode):
    source = write_named(tmp_path / "graphs.parquet", random_graphs(0, count=40))
    kernels = [{"kind": "minmax", "name": "shape", "node_labels": False}, "mmd"]
    settings = MODES[mode] | {"kernels": kernels, "combine.calibrate": "variance"}
    plain = run(source, tmp_path / "out", settings).weights
    halved = run(source, tmp_path / "out", settings | {"combine.structure_weight": 0.5}).weights
    assert halved["shape"] / halved["mmd"] == pytest.approx(plain["shape"] / plain["mmd"] / 2)
