"""t-SNE (van der Maaten and Hinton 2008) with the exact gradient, for the report's map.

A map has so few points that one compiled pass over every pair is several times quicker than the
tree of scikit-learn's approximation, which would be the slowest step of a small run.
"""

import numpy as np

from graphgram.support.arrays import Floats
from graphgram.support.jit import jit

_NEIGHBORS_PER_PERPLEXITY = 3
_HALVINGS = 25
_LOG_RATE_REACH = 50.0  # A rate is sought within e^±50 of one over its row's largest distance.
_LEARNING_RATE = 50
_LEAST_GAIN = 0.01
# Each phase is its steps, its exaggeration and its momentum. Groups form in the first.
_PHASES = ((250, 12.0, 0.5), (250, 1.0, 0.8))


def affinities(squared_distances: Floats, perplexity: float) -> Floats:
    """Return how likely each pair of points is to be drawn as neighbours. The whole sums to 1."""
    size = len(squared_distances)
    count = min(size - 1, int(_NEIGHBORS_PER_PERPLEXITY * perplexity) + 1)
    to_others = squared_distances + np.diag(np.full(size, np.inf))
    nearest = np.argpartition(to_others, count - 1)[:, :count]
    chances = _chances(np.take_along_axis(to_others, nearest, axis=1), perplexity)
    by_row = np.zeros((size, size), np.float32)
    np.put_along_axis(by_row, nearest, chances, axis=1)
    return (by_row + by_row.T) / (2 * size)


def descend(affinities: Floats, start: Floats) -> Floats:
    """Move points in the plane from `start` until their neighbours match the affinities."""
    points = np.ascontiguousarray(1e-4 * start.T / start.std(), np.float32)
    for steps, exaggeration, momentum in _PHASES:
        velocity, gains = np.zeros_like(points), np.ones_like(points)
        for _ in range(steps):
            slope = gradient(affinities, points[0], points[1], exaggeration)
            # A coordinate speeds up for as long as it keeps going downhill (Jacobs 1988).
            gains = np.where(velocity * slope < 0, gains + 0.2, gains * 0.8).clip(_LEAST_GAIN)
            velocity = momentum * velocity - _LEARNING_RATE * gains * slope
            points += velocity
    return points.T


@jit(reorder_sums=True)
def gradient(affinities: Floats, x: Floats, y: Floats, exaggeration: float) -> Floats:
    """Return the gradient of t-SNE's loss, with a row for x and a row for y."""
    pulls, pushes = np.empty((2, len(x)), np.float32), np.empty((2, len(x)), np.float32)
    one, total = np.float32(1), np.float64(0)
    for row in range(len(x)):
        pull_x = pull_y = push_x = push_y = row_total = np.float32(0)
        for other in range(len(x)):
            affinity = affinities[row, other]
            dx, dy = x[row] - x[other], y[row] - y[other]
            nearness = one / (one + dx * dx + dy * dy)
            row_total += nearness
            pull_x += affinity * nearness * dx
            pull_y += affinity * nearness * dy
            push_x += nearness * nearness * dx
            push_y += nearness * nearness * dy
        pulls[0, row], pulls[1, row] = pull_x, pull_y
        pushes[0, row], pushes[1, row] = push_x, push_y
        total += row_total - 1  # A point's nearness to itself does not count.
    return np.float32(4 * exaggeration) * pulls - np.float32(4 / total) * pushes


def _chances(squared_distances: Floats, perplexity: float) -> Floats:
    """Return for each row a Gaussian's shares, with its width bisected to give this perplexity."""
    excess = squared_distances - squared_distances.min(axis=1, keepdims=True)
    largest = excess.max(axis=1, keepdims=True)
    excess /= np.where(largest, largest, 1)
    log_rates = np.zeros((len(excess), 1))
    for halving in range(1, _HALVINGS + 1):
        exponents = excess * np.exp(log_rates)
        weights = np.exp(-exponents)
        totals = weights.sum(axis=1, keepdims=True)
        entropies = np.log(totals) + (weights * exponents).sum(axis=1, keepdims=True) / totals
        log_rates += np.sign(entropies - np.log(perplexity)) * _LOG_RATE_REACH / 2**halving
    return weights / totals
