import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from graphgram.learn.clustering.clusters import match_numbers
from graphgram.learn.clustering.neighbor_graph import NeighborGraph
from graphgram.learn.clustering.partition import spectrum_of
from graphgram.learn.neighbors import cells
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


@given(seed=st.integers(0, 10_000), k=st.integers(1, 11))
def test_blocks_of_any_rows_and_columns_give_the_same_lists(seed, k):
    rng = np.random.default_rng(seed)
    values = rng.integers(4, size=(12, 12)).astype(np.float32)
    nearest = NeighborLists.empty(12, k)
    for rows in np.array_split(rng.permutation(12), 2):
        for columns in 2 * np.array_split(rng.permutation(12), 3):
            nearest.offer_all(rows, columns, values[np.ix_(rows, columns)], own=np.arange(12))
    np.fill_diagonal(values, -1)
    np.testing.assert_array_equal(nearest.rows, np.argsort(-values, axis=1, kind="stable")[:, :k])


@pytest.mark.parametrize("copies", [0, 300, 500])
def test_cells_hold_each_point_once_and_stay_small_among_copies(copies):
    rows = np.random.default_rng(0).normal(size=(500, 6))
    rows[:copies] = rows[0]
    divided = cells.divide(cells.as_cell_points(rows), 20, seed=0)
    np.testing.assert_array_equal(np.sort(np.concatenate(divided)), np.arange(500))
    assert max(map(len, divided)) <= 40


def test_the_nearest_centres_are_those_of_a_full_sort():
    points, centres = np.split(np.random.default_rng(0).normal(size=(90, 6)).astype("f4"), [50])
    expected = np.argsort(-points @ centres.T, axis=1)
    for count in (1, 7, 100):
        found = cells.nearest_centres(points, centres, count)
        np.testing.assert_array_equal(found, expected[:, :count])


def test_matched_numbers_with_more_or_fewer_clusters():
    assert match_numbers(np.array([1, 1, 0, 0, 2, 2]), np.array([0, 0, 1, 1])).tolist() == [1, 0, 2]
    assert match_numbers(np.array([0, 0, 0, 1]), np.array([2, 2, 1, 0])).tolist() == [2, 0]


def test_lists_of_no_length_touch_no_memory_beside_them():
    rows, similarities = np.full((3, 2), -1, np.int32), np.full((3, 2), -np.inf, np.float32)
    NeighborLists(rows[:, 1:1], similarities[:, 1:1]).offer_block(np.ones((3, 4)), 0)
    assert (rows == -1).all()


@pytest.mark.parametrize("count", [2, 5, 11])
def test_a_clique_has_as_many_eigenpairs_as_are_asked_for(count):
    for size in range(15, 35):
        weights = csr_array(1 - np.eye(size, dtype=np.float32))
        vectors = spectrum_of(NeighborGraph(weights, np.ones(size, int)), count, seed=0).vectors
        np.testing.assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-6)
