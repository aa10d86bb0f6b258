"""Numbering ids by their hashes."""

from random import Random

import numpy as np
import pytest

from graphgram.readers.ids import IdIndex


@pytest.mark.parametrize("seed", range(3))
def test_ids_get_the_numbers_that_a_dictionary_gives(seed):
    random = Random(seed)
    index, expected = IdIndex(), {}
    for _ in range(100):
        ids = [f"g{random.randrange(3000)}" for _ in range(random.choice([0, 1, 5, 40, 200]))]
        numbers = [expected.setdefault(name, len(expected)) for name in ids]
        assert (index.number(ids).tolist(), len(index)) == (numbers, len(expected))


def test_the_values_that_are_moved_grow_as_n_log_n(monkeypatch):
    insert, moved = np.insert, []

    def counted(values, places, others):
        moved.append(len(values) + len(others))
        return insert(values, places, others)

    monkeypatch.setattr(np, "insert", counted)
    index, parts = IdIndex(), 1024
    for part in range(parts):
        index.number([f"{part}-{row}" for row in range(8)])
    # One sorted array would move each hash and its number about `parts` times in all.
    assert 0 < sum(moved) / len(index) < 6 * np.log2(parts)
