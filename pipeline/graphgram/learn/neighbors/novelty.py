"""How unlike every stored graph a new one must be, to be called novel."""

import numpy as np

from graphgram.learn.neighbors.nearest import TIED
from graphgram.support.arrays import Floats, Ints

LEAST_SIMILARITY_OF_ANALOGUES = 0.35
"""Under fingerprints, a molecule that is less similar than this to all others has no analogue."""

_USUAL_SHARE = 0.99
_MOST_BANDS = 8
_FEWEST_IN_BAND = 200

Limits = list[tuple[float, float]]
"""Some rising numbers of nodes, each with the novelty above which a graph of that size is novel."""


def usual_novelty(novelty: Floats) -> float:
    """Return the novelty that few of some graphs exceed."""
    return float(np.quantile(novelty, _USUAL_SHARE)) + TIED


def limits_by_size(novelty: Floats, nodes: Ints) -> Limits:
    """Return the usual novelty in bands of size, since under most kernels it depends on size."""
    count = int(np.clip(len(nodes) // _FEWEST_IN_BAND, 1, _MOST_BANDS))
    borders = np.quantile(nodes, np.arange(1, count) / count)
    band_of = np.searchsorted(borders, nodes)
    bands = (band_of == band for band in np.unique(band_of))
    return [(float(np.median(nodes[band])), usual_novelty(novelty[band])) for band in bands]


def limit_at(limits: Limits, nodes: Ints) -> Floats:
    sizes, novelties = np.transpose(limits)
    return np.asarray(np.interp(nodes, sizes, novelties))
