"""A task carries the addresses of what it reads, and none of the others."""

import pickle
from collections import Counter
from functools import partial
from operator import call

import numpy as np
import pytest

from builders import random_graphs, write_named
from graphgram.store.records import Shard
from graphgram.store.shard_index import ShardIndex
from graphgram.support.executors import Executor
from running import MODES, run, verify

SMALL_PARTS = {"gram.tile": 4, "source.shard_size": 4, "combine.sample": 8, "gram.landmarks": 8}


def largest_tasks(monkeypatch, folder, count):
    """Run and verify a store in low rank, and return the most bytes of each kind of task."""
    sizes = Counter()

    def measured(function, item):
        called = item if function is call else function
        name = getattr(called, "func", called).__name__
        sizes[name] = max(sizes[name], len(pickle.dumps((function, item))))
        return function(item)

    def in_order(self, function, items):
        return map(partial(measured, function), items)

    def unordered(self, function, items, on_gpu=None):
        return enumerate(in_order(self, function, items))

    monkeypatch.setattr(Executor, "in_order", in_order)
    monkeypatch.setattr(Executor, "map", unordered)
    source = write_named(folder / f"{count}.parquet", random_graphs(3, count=count))
    run(source, folder / str(count), MODES["lowrank"] | SMALL_PARTS)
    assert not verify(folder / str(count))
    return sizes


@pytest.mark.slow
def test_the_tasks_of_a_low_rank_run_do_not_grow_with_the_shards(monkeypatch, tmp_path):
    # Tasks grow up to these limits, which a small collection would not reach.
    monkeypatch.setattr("graphgram.matrix.low_rank._ROWS_PER_TASK", 4)
    monkeypatch.setattr("graphgram.store.partitioned.GRAPHS_PER_PART", 8)
    monkeypatch.setattr("graphgram.modes.factor._MOST_STRIPS_PER_TASK", 1)
    few, many = (largest_tasks(monkeypatch, tmp_path, count) for count in (32, 256))
    for name in (
        "_write_strips",
        "_sweep",
        "_total",
        "_rows_at",
        "_write_part",
        "_tally_part",
        "check_strip",
    ):
        # One more digest would take over 16 bytes. Larger numbers take a few.
        assert 0 < many[name] <= few[name] + 16, name


@pytest.mark.parametrize("seed", range(5))
def test_a_part_of_the_shards_locates_its_own_graphs_and_no_others(seed):
    random = np.random.default_rng(seed)
    counts = random.integers(1, 6, size=20).tolist()
    shards = [
        Shard(path=str(number), crc32c=0, graphs=count, content="", ids="")
        for number, count in enumerate(counts)
    ]
    places = [(shard.path, row) for shard in shards for row in range(shard.graphs)]
    start, stop = sorted(random.choice(np.arange(6, len(places) - 6), 2, replace=False))
    part = ShardIndex.of(shards).within(slice(start, stop))

    located = part.locate(np.arange(start, stop))
    assert [(shard.path, row) for shard, rows in located for row in rows] == places[start:stop]
    assert {shard.path for shard in part.shards} == {path for path, _ in places[start:stop]}
    for outside in (0, len(places) - 1):
        with pytest.raises(IndexError, match="hold only the graphs from"):
            list(part.locate(np.array([outside])))
