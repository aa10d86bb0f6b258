import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

import graphgram
import oracles
from builders import blobs
from graphgram.learn.clustering.spectral import ClusterSettings, cluster
from graphgram.learn.evaluation.scores import cluster_scores
from graphgram.learn.weights.simplex import project_onto_simplex
from graphgram.learn.weights.umklg_loss import loss_and_gradient, strips_of
from graphgram.matrix import Dense
from graphgram.support.executors import IN_PROCESS


@pytest.fixture(scope="module")
def published(data):
    return np.load(data / "kernels/mutag-umklg-stack.npz")


@pytest.fixture(scope="module")
def wl_stack(mutag):
    return {
        f"wl{h}": graphgram.WeisfeilerLehmanKernel(iterations=h).fit_transform(mutag)
        for h in (1, 2, 3, 4)
    }


@pytest.mark.parametrize(
    ("steps", "loss", "scores"),
    [(0, 0.0027605, (0.7234, 0.1469, 0.1947)), (500, 1.687e-5, (0.7926, 0.2950, 0.3389))],
    ids=["average", "umkl-g"],
)
def test_the_published_result(published, steps, loss, scores):
    umkl = graphgram.UMKLG(power=2, calibrate=False, steps=steps)
    found = cluster(Dense(umkl.fit_transform(published["kernels"])), ClusterSettings(k=2), seed=0)
    assert umkl.loss_ == pytest.approx(loss, rel=1e-3)
    found_scores = cluster_scores(published["labels"], found.clusters)
    assert tuple(found_scores.values()) == pytest.approx(scores, abs=5e-5)


@pytest.mark.parametrize("power", [2, 3, 4])
def test_loss_and_gradient_match_autograd_across_tiles(power):
    rng = np.random.default_rng(power)
    stack = rng.random((3, 600, 600)) ** 8
    stack *= rng.random((600, 600)) < 0.9  # The zeros meet the floor.
    weights = torch.tensor([0.2, 0.5, 0.3], dtype=torch.float64, requires_grad=True)
    expected = oracles.umklg_loss(torch.tensor(stack), weights, power)
    expected.backward()

    strips = strips_of({str(m): Dense(kernel) for m, kernel in enumerate(stack)})
    loss, gradient = loss_and_gradient(strips, weights.detach().numpy(), power, IN_PROCESS)
    assert len(strips) > 1
    assert loss == pytest.approx(expected.item(), rel=1e-11)
    np.testing.assert_allclose(gradient, weights.grad, rtol=1e-9)


@pytest.mark.parametrize("calibrate", [False, True])
def test_the_optimiser_follows_torch_adam(wl_stack, calibrate):
    stack = np.array(list(wl_stack.values()), dtype=float)
    seen = torch.tensor(
        np.array([oracles.calibrated(kernel) for kernel in stack]) if calibrate else stack
    )
    weights = torch.full((4,), 0.25, dtype=torch.float64, requires_grad=True)
    adam = torch.optim.Adam([weights], lr=1e-3, weight_decay=1e-4)
    for _ in range(60):
        adam.zero_grad()
        oracles.umklg_loss(seen, weights, 2).backward()
        adam.step()
        weights.data = torch.tensor(project_onto_simplex(weights.detach().numpy()))

    umkl = graphgram.UMKLG(calibrate=calibrate, steps=60).fit(stack)
    np.testing.assert_allclose(umkl.weights_, weights.detach(), atol=1e-8)
    np.testing.assert_allclose(
        umkl.transform(stack), np.tensordot(umkl.weights_, seen.numpy(), 1), atol=1e-9
    )
    assert len(umkl.loss_curve_) == 61
    assert umkl.loss_curve_[-1] < umkl.loss_curve_[0]


@given(st.lists(st.floats(-3, 3), min_size=1, max_size=6))
def test_projection_finds_the_nearest_point_of_the_simplex(point):
    point = np.array(point)
    nearest = minimize(
        lambda w: np.square(w - point).sum(),
        np.full(len(point), 1 / len(point)),
        bounds=[(0, 1)] * len(point),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(project_onto_simplex(point), nearest.x, atol=1e-5)


def test_a_sample_gives_near_weights_and_the_true_loss(wl_stack):
    stack = np.array(list(wl_stack.values()), dtype=float)
    sampled = graphgram.UMKLG(calibrate=False, sample=90).fit(stack)
    full = graphgram.UMKLG(calibrate=False, sample="all").fit(stack)
    np.testing.assert_allclose(sampled.weights_, full.weights_, atol=0.05)
    true_loss = oracles.umklg_loss(torch.tensor(stack), torch.tensor(sampled.weights_), 2).item()
    assert sampled.loss_ == pytest.approx(true_loss, rel=1e-9)
    assert sampled.loss_curve_[-1] != pytest.approx(true_loss, rel=1e-3)


def test_transform_serves_test_by_train_blocks(wl_stack):
    stack = np.array(list(wl_stack.values()))
    umkl = graphgram.UMKLG(steps=20).fit(stack[:, :94, :94])
    np.testing.assert_array_equal(
        umkl.transform(stack[:, 94:, :94]), umkl.transform(stack)[94:, :94]
    )
    uneven = stack * np.outer(*[np.linspace(1, 2, 188)] * 2)
    with pytest.raises(graphgram.InputError, match="uneven diagonal"):
        umkl.fit(uneven[:, :94, :94]).transform(uneven[:, 94:, :94])


def noise_kernel(size, width):
    vectors = np.random.default_rng(width).normal(size=(size, width))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T


@pytest.mark.parametrize(
    ("useless", "fault"),
    [
        (np.full((188, 188), 0.7), "is constant"),
        (np.eye(188), "equally far apart"),
        (noise_kernel(188, 8), "noise"),
        (noise_kernel(188, 256), "noise"),
    ],
)
@pytest.mark.parametrize("beside", [1, 4])
def test_calibration_sets_aside_a_kernel_with_no_structure(wl_stack, useless, fault, beside):
    stack = dict(list(wl_stack.items())[:beside])
    with pytest.warns(graphgram.GraphgramWarning, match=f"'junk' .*{fault}.*set aside"):
        umkl = graphgram.UMKLG(steps=50).fit(stack | {"junk": useless})
    np.testing.assert_array_equal(
        umkl.weights_, [*graphgram.UMKLG(steps=50).fit(stack).weights_, 0]
    )


def test_unrelated_kernels_with_structure_are_both_kept():
    kernel, _ = blobs([50, 50, 50])
    order = np.random.default_rng(0).permutation(150)
    assert graphgram.UMKLG(steps=10).fit([kernel, kernel[order][:, order]]).weights_.min() > 0.4


def test_without_calibration_a_constant_kernel_is_named_and_wins(wl_stack):
    with pytest.warns(graphgram.GraphgramWarning, match="'flat' is constant"):
        umkl = graphgram.UMKLG(calibrate=False).fit(wl_stack | {"flat": np.ones((188, 188))})
    assert umkl.weights_.argmax() == 4


@pytest.mark.parametrize(
    ("stack", "message"),
    [
        ([noise_kernel(9, 3), np.eye(9)], "'0' has negative entries.*calibration on"),
        ([np.eye(3), np.eye(4)], "matrices of one size"),
        (np.eye(3), r"shape \(3,\)"),
        ([[[1, np.nan], [np.nan, 1]]], r"nan at \[0, 1\]"),
        ([[[1, 0.2], [0.7, 1]]], "not symmetric"),
        ([], "one or more"),
    ],
)
def test_a_bad_stack_is_refused(stack, message):
    with pytest.raises(graphgram.InputError, match=message):
        graphgram.UMKLG(calibrate=False).fit(stack)
