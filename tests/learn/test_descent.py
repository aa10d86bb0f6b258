"""The candidates of a refining round, against their definition in sets."""

import numpy as np
import pytest

from graphgram.learn.neighbors.descent import Leads, Lists, new_entries
from graphgram.learn.neighbors.nearest import NOBODY


def random_lists(rng, graphs, width):
    lists = np.full((graphs, width), NOBODY, np.int32)
    for owner, length in enumerate(rng.integers(0, width + 1, graphs)):
        lists[owner, :length] = rng.permutation(np.delete(np.arange(graphs), owner))[:length]
    return lists


@pytest.mark.parametrize("earlier_width", [0, 20])
def test_candidates_are_the_unmet_graphs_at_the_end_of_a_new_path(earlier_width):
    rng = np.random.default_rng(earlier_width)
    lists, earlier = random_lists(rng, 40, 6), random_lists(rng, 40, earlier_width)
    cells, visited = np.arange(40) // 5, rng.integers(0, 8, (40, 2), np.int32)
    owners, is_new = rng.permutation(40)[:30], new_entries(lists, earlier)
    near, met_from = Lists(lists[owners], is_new[owners]), 5 * visited[owners]
    leads = Leads(owners, near, Lists(lists, is_new), near.neighbors, met_from, met_from + 5)
    counts, found = leads.candidates()

    listed = [set(row) - {NOBODY} for row in lists.tolist()]
    assert len(found) > 30
    for owner, candidates in zip(owners, np.split(found, np.cumsum(counts)[:-1]), strict=True):
        expected = {
            other
            for neighbor in listed[owner]
            for other in listed[neighbor] - listed[owner] - {owner}
            if neighbor not in earlier[owner] or other not in earlier[neighbor]
            if cells[other] not in visited[owner]
        }
        assert sorted(candidates) == sorted(expected)
