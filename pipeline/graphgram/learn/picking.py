"""A diverse subset by MaxMin: each pick is the graph least like all the earlier ones.

A graph's closeness is its greatest similarity to any pick, and only rises. So a graph that is known
to be closer than some others need not be compared with later picks until those have caught up.
"""

from collections.abc import Iterator

import numpy as np

from graphgram.learn.weights.combined_kernel import CombinedKernel, Encoded
from graphgram.learn.weights.held import hold
from graphgram.support.arrays import Floats, Ints, spans

_SHORTLIST = 512


def closeness_to(kernel: CombinedKernel, graphs: Encoded, picks: Encoded) -> Floats:
    """Return each graph's greatest similarity to any of the picks."""
    held = hold(kernel, graphs, len(graphs) * len(picks))
    compare = held.against(picks)
    runs = spans(len(graphs), held.rows_at_once)
    return np.concatenate([compare(np.r_[rows]).max(axis=1) for rows in runs])


def pick_from(
    kernel: CombinedKernel, pool: Encoded, closeness: Floats, limit: float, most: int
) -> Iterator[tuple[Ints, Floats]]:
    """Yield runs of picks, as rows of the pool and their closeness, while that is within `limit`.

    `closeness` is kept up to date in place, at least until it passes the limit.
    """
    held = hold(kernel, pool, len(pool) * most)
    while most:
        open_rows = np.flatnonzero((closeness <= limit) & np.isfinite(closeness))
        if not len(open_rows):
            return
        order = open_rows[np.argsort(closeness[open_rows], kind="stable")]
        shortlist = np.sort(order[:_SHORTLIST])
        next_best = closeness[order[_SHORTLIST]] if len(order) > _SHORTLIST else limit
        listed = pool.take(shortlist)
        chosen, values = _greedy(
            kernel.compare(listed, listed), closeness[shortlist], next_best, most
        )

        compare = held.against(listed.take(chosen))
        for span in spans(len(open_rows), held.rows_at_once):
            rows = open_rows[span]
            closeness[rows] = np.maximum(closeness[rows], compare(rows).max(axis=1))
        closeness[shortlist[chosen]] = np.inf
        most -= len(chosen)
        yield shortlist[chosen], values


def _greedy(among: Floats, closeness: Floats, limit: float, most: int) -> tuple[Ints, Floats]:
    chosen: list[int] = []
    values = []
    while len(chosen) < min(most, len(among)) and closeness.min() <= limit:
        chosen.append(int(closeness.argmin()))
        values.append(closeness[chosen[-1]])
        closeness = np.maximum(closeness, among[chosen[-1]])
        closeness[chosen[-1]] = np.inf
    return np.array(chosen), np.array(values, np.float32)
