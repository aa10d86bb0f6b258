"""A stored kernel is indexed as NumPy would, and makes only the positions that are asked for."""

import tracemalloc

import numpy as np
import pytest

from graphgram.matrix import Dense, KernelMatrix
from graphgram.serving.stored_kernel import StoredKernel

VALUES = np.arange(49, dtype=np.float32).reshape(7, 7)


class Sums(KernelMatrix):
    """The matrix of i + j, for a hundred million graphs."""

    shape = (10**8, 10**8)
    tile = 4

    def block(self, rows, columns):
        return np.add.outer(np.r_[rows], np.r_[columns])


@pytest.mark.parametrize(
    "index",
    [
        0,
        -7,
        np.uint8(6),
        np.array(3),
        ...,
        slice(None, None, -2),
        slice(-3, 99),
        slice(5, 2),
        [],
        [6, -1, 0],
        range(2, 5),
        np.array([-2, 1], np.int8),
        [True, False] * 3 + [True],
    ],
    ids=repr,
)
def test_each_axis_selects_what_numpy_does(index):
    kernel = StoredKernel(Dense(VALUES), list)
    np.testing.assert_array_equal(kernel[index], VALUES[index], strict=True)
    np.testing.assert_array_equal(kernel[2, index], VALUES[2][index], strict=True)


@pytest.mark.parametrize("index", [7, -8, [0, 7], [True], 1.0, [1.0], "a", None, True, [[0]]])
def test_a_bad_index_is_refused(index):
    with pytest.raises(IndexError):
        StoredKernel(Dense(VALUES), list)[0, index]


def test_a_few_entries_take_no_memory_for_the_other_graphs():
    kernel = StoredKernel(Sums(), list)
    tracemalloc.start()
    try:
        entries = [kernel[0, 0], kernel[-1, 2], *kernel[[1, -2], 5:7].ravel()]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert entries == [0, 10**8 + 1, 6, 7, 10**8 + 3, 10**8 + 4]
    assert peak < 1e6
