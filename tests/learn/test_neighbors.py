import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from graphgram.learn.clustering.clusters import match_numbers
from graphgram.learn.neighbors.nearest import NeighborLists
from graphgram.support.arrays import spans


@given(seed=st.integers(0, 10_000), k=st.integers(1, 11), step=st.integers(1, 12))
def test_lists_are_those_of_a_stable_sort_however_the_entries_arrive(seed, k, step):
    rng = np.random.default_rng(seed)
    values = rng.integers(4, size=(12, 12)).astype(np.float32)
    nearest = NeighborLists.empty(12, k)
    for columns in rng.permutation(2 * list(spans(12, step))):
        nearest.offer_block(values[:, columns], columns.start, own=np.arange(12))
    np.fill_diagonal(values, -1)
    np.testing.assert_array_equal(nearest.rows, np.argsort(-values, axis=1, kind="stable")[:, :k])


def test_an_index_with_cells_gives_as_many_as_are_asked_for():
    rows = np.random.default_rng(0).normal(size=(9000, 5)).astype(np.float32)
    index = NeighborIndex.train(rows[: NeighborIndex.sample_size(9000)], 9000)
    index.add(rows)
    (found,) = NeighborIndex.from_bytes(index.to_bytes()).search(rows[:1], 9000)
    np.testing.assert_array_equal(np.sort(found), np.arange(9000))


def test_matched_numbers_with_more_or_fewer_clusters():
    assert match_numbers(np.array([1, 1, 0, 0, 2, 2]), np.array([0, 0, 1, 1])).tolist() == [1, 0, 2]
    assert match_numbers(np.array([0, 0, 0, 1]), np.array([2, 2, 1, 0])).tolist() == [2, 0]
