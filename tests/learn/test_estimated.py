"""The published optimiser on a large sample, where most of its gradients are estimated."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import graphgram
from graphgram.learn.weights import combine


@pytest.mark.parametrize("settings", [{}, {"calibrate": False, "power": 4, "start": "dirichlet"}])
def test_the_weights_are_those_of_exact_steps_from_half_the_passes(monkeypatch, settings):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1024, 6)) + 3 * rng.integers(2, size=(1024, 6))
    views = [points[:, :2], points[:, 1:4], points[:, 3:]]
    stack = [np.exp(-cdist(view, view, "sqeuclidean") / 9, dtype=np.float32) for view in views]
    passes = []
    measure = combine.loss_and_gradient

    def counted(strips, *arguments):
        passes.append(len(strips) > 1)
        return measure(strips, *arguments)

    monkeypatch.setattr(combine, "loss_and_gradient", counted)
    estimated = graphgram.UMKLG(steps=300, **settings).fit(stack)
    assert sum(passes) < 150
    monkeypatch.setattr(combine, "_FEWEST_TO_ESTIMATE", np.inf)
    exact = graphgram.UMKLG(steps=300, **settings).fit(stack)
    np.testing.assert_allclose(estimated.weights_, exact.weights_, rtol=0, atol=1e-4)
    np.testing.assert_allclose(estimated.loss_curve_, exact.loss_curve_, rtol=1e-3)
