"""UMKL-G's objective along a path of small steps, mostly from a few rows of the sample.

The loss is a mean over rows. The gap between its value on a few rows and on all of them changes
slowly with the weights, so it is measured now and then and extrapolated in between. Each
measurement also tests the estimate, and they come as often as is needed to keep that close.
"""

from collections import deque

import numpy as np

from graphgram.learn.weights.simplex import Objective
from graphgram.support.arrays import Floats

# Adam divides each derivative by its usual size, so this is the error allowed relative to that.
_TOLERANCE = 5e-4
_LONGEST_INTERVAL = 64
_MEASUREMENTS_KEPT = 3
_LEAST_SINGULAR_SHARE = 1e-2


class Estimated:
    """An objective for one run of Adam. `on_few` is `on_all` for some of the rows."""

    def __init__(self, on_all: Objective, on_few: Objective) -> None:
        self._on_all = on_all
        self._on_few = on_few
        self._points: deque[Floats] = deque(maxlen=_MEASUREMENTS_KEPT)
        self._gaps: deque[Floats] = deque(maxlen=_MEASUREMENTS_KEPT)
        self._gradients: list[Floats] = []
        self._interval = 1.0
        self._next_measurement = 0

    def __call__(self, weights: Floats) -> tuple[float, Floats]:
        rough = np.hstack(self._on_few(weights))  # This is the loss, and then the gradient.
        values = rough + self._gap_at(weights)
        if len(self._gradients) >= self._next_measurement:
            estimate, values = values, np.hstack(self._on_all(weights))
            self._points.append(weights)
            self._gaps.append(values - rough)
            self._plan_next_measurement(estimate[1:], values[1:])
        self._gradients.append(values[1:])
        return float(values[0]), values[1:]

    def _gap_at(self, weights: Floats) -> Floats | float:
        """Extrapolate linearly, in the directions in which the latest measurements lie."""
        if not self._points:
            return 0.0
        points, gaps = np.array(self._points), np.array(self._gaps)
        moves = (points - points[-1]).T
        shares, *_ = np.linalg.lstsq(moves, weights - points[-1], _LEAST_SINGULAR_SHARE)
        return gaps[-1] + shares @ (gaps - gaps[-1])

    def _plan_next_measurement(self, estimate: Floats, gradient: Floats) -> None:
        sizes = np.sqrt(np.mean(np.square([*self._gradients, gradient]), axis=0))
        tiny = np.finfo(float).tiny
        error = np.max(np.abs(estimate - gradient) / (sizes + tiny))
        # The error grows with the square of the interval.
        growth = min(2.0, np.sqrt(_TOLERANCE / max(error, tiny)))
        self._interval = float(np.clip(self._interval * growth, 1, _LONGEST_INTERVAL))
        self._next_measurement = len(self._gradients) + int(self._interval)
