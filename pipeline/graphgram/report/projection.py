"""Points in the plane for some graphs, placed so that similar graphs lie together."""

import numpy as np

from graphgram.learn.clustering.eigensolver import dense_eigenpairs
from graphgram.matrix.views import squared_distances
from graphgram.report import tsne
from graphgram.support.arrays import Floats, with_fixed_signs

_PERPLEXITY = 20
_FEWEST_FOR_TSNE = 8
_NOISE = 1e-9  # This is a share of the median squared distance.


def project(similarities: Floats) -> Floats:
    """Return t-SNE's points, started from kernel PCA's."""
    similarities = similarities.astype(np.float64)
    start = _principal_components(similarities)
    if len(start) < _FEWEST_FOR_TSNE or not start.any():
        return start
    perplexity = min(_PERPLEXITY, (len(start) - 1) / 3)
    return tsne.descend(tsne.affinities(_untied_distances(similarities), perplexity), start)


def _untied_distances(similarities: Floats) -> Floats:
    """Return the squared distances with a little noise.

    Tied graphs, such as copies, would otherwise all choose the same few neighbours and pile up.
    """
    own = similarities.diagonal()
    distances = squared_distances(similarities, own, own)
    typical = np.median(distances[distances > 0]) if distances.any() else 1
    noise = np.random.default_rng(0).random(distances.shape)
    return distances + _NOISE * typical * (noise + noise.T)


def _principal_components(similarities: Floats) -> Floats:
    centred = similarities - similarities.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values, vectors = dense_eigenpairs(centred, 2)
    return with_fixed_signs(vectors) * np.sqrt(np.maximum(values, 0))
