"""Grouping similar graphs, and finding the groups in which a graph's neighbours may be.

Both go by points, which are the leading columns of the factor. The points only choose whom to
compare. Every similarity comes from the exact kernel.
"""

import numpy as np

from graphgram.support.arrays import Floats, Ints, by_group, spans

COLUMNS = 256

_KMEANS_STEPS = 8
_SCORES_AT_ONCE = 1 << 21


def as_cell_points(factor_rows: Floats) -> Floats:
    """Return the graphs' points. Half precision is enough to choose cells, and halves the bytes."""
    return _unit(factor_rows[:, :COLUMNS]).astype(np.float16)


def find_centres(points: Floats, count: int, seed: int) -> Floats:
    """Return up to `count` centres of the points, by spherical k-means."""
    import faiss

    kmeans = faiss.Kmeans(
        points.shape[1],
        min(count, len(points)),
        niter=_KMEANS_STEPS,
        spherical=True,
        seed=seed % 2**31,
        min_points_per_centroid=1,
    )
    kmeans.train(points.astype(np.float32))
    return np.nan_to_num(kmeans.centroids)


def nearest_centres(points: Floats, centres: Floats, count: int) -> Ints:
    """Return the numbers of each point's `count` nearest centres, with the nearest first."""
    count = min(count, len(centres))
    nearest = np.empty((len(points), count), np.int32)
    for rows in spans(len(points), max(1, _SCORES_AT_ONCE // len(centres))):
        distances = -(points[rows].astype(np.float32) @ centres.T)
        if count == 1:
            nearest[rows, 0] = distances.argmin(axis=1)
            continue
        chosen = np.argpartition(distances, count - 1, axis=1)[:, :count]
        order = np.argsort(np.take_along_axis(distances, chosen, axis=1), axis=1)
        nearest[rows] = np.take_along_axis(chosen, order, axis=1)
    return nearest


def divide(points: Floats, size: int, seed: int) -> list[Ints]:
    """Divide points into cells of about `size`, and at most twice that. Return each one's rows."""
    rows = np.arange(len(points))
    if len(points) <= size:
        return [rows]
    centres = find_centres(points, -(-len(points) // size), seed)
    groups = [group for _, group in by_group(nearest_centres(points, centres, 1)[:, 0])]
    cells = []
    for group in groups:
        if len(group) <= 2 * size:
            cells.append(group)
        elif 10 * len(group) > 9 * len(points):  # Most of these points are equal.
            cells += [group[span] for span in spans(len(group), size)]
        else:
            cells += [group[cell] for cell in divide(points[group], size, seed)]
    return cells


def centre_of(points: Floats) -> Floats:
    return np.asarray(_unit(points.sum(axis=0, dtype=np.float32, keepdims=True))[0])


def _unit(rows: Floats) -> Floats:
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return (rows / np.where(norms > 0, norms, 1)).astype(np.float32)
