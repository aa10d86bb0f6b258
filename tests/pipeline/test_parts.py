"""Results in parts. Tiny parts make a small store a large one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import graphgram
from builders import random_graphs, write_named
from graphgram.store import partitioned, shuffle
from graphgram.store.interim import Blocks, Interim
from graphgram.store.objects import Objects
from graphgram.support.arrays import regrouped, spans
from graphgram.support.executors import IN_PROCESS
from running import MODES, append, everything, gc, restore, run, verify

TABLES = {"clusters": "clusters", "embedding": "embedding", "neighbors": "neighbor_lists"}


@pytest.fixture(scope="module")
def graphs():
    return replace(random_graphs(5, count=70), ids=np.array([f"p{n}" for n in range(70)], object))


@pytest.fixture
def sources(graphs, tmp_path):
    ranges = {"first": slice(0, 14), "second": slice(14, 50), "third": slice(50, 70)}
    return [
        write_named(tmp_path / f"{name}.parquet", graphs[rows]) for name, rows in ranges.items()
    ]


def use_tiny_parts(monkeypatch):
    monkeypatch.setattr(partitioned, "GRAPHS_PER_PART", 16)
    monkeypatch.setattr(shuffle, "_MOST_FOLDERS", 2)


def assert_plain_readers_agree(out):
    store = graphgram.open(out)
    for name, attribute in TABLES.items():
        path, expected = out / f"results/{name}.parquet", getattr(store, attribute)
        assert pq.read_table(path).to_pydict() == expected.to_pydict()
        assert pd.read_parquet(path)["id"].tolist() == expected["id"].to_pylist()
    assert verify(out) == {}


def described(store):
    summary = store.summary()
    return everything(store), summary["scores"], summary["neighbors"], summary["warnings"]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["exact", "exact-neighbors", "lowrank-kmeans"])
def test_parts_hold_what_one_file_would_through_appends(mode, sources, tmp_path, monkeypatch):
    def build(out):
        states = [described(run(sources[0], out, MODES[mode]))]
        for source in sources[1:]:
            states.append(described(append(source, out)))
            assert_plain_readers_agree(out)
        return [*states, described(append(None, out, refit=True))]

    whole = build(tmp_path / "whole")
    use_tiny_parts(monkeypatch)
    assert build(tmp_path / "parted") == whole
    assert len(list(tmp_path.glob("parted/results/neighbors.parquet/*"))) == 5
    for name in ("p3", "p69"):
        one, other = (graphgram.open(tmp_path / folder) for folder in ("whole", "parted"))
        assert one.describe_graph(name) == other.describe_graph(name)


@pytest.mark.slow
def test_an_append_writes_only_the_parts_that_change(graphs, out, tmp_path, monkeypatch):
    use_tiny_parts(monkeypatch)
    run(write_named(tmp_path / "most.parquet", graphs[:69]), out, {"neighbors.k": 1})
    before = {path: (path.stat().st_ino, path.read_bytes()) for path in out.glob("results/*/*")}
    append(write_named(tmp_path / "last.parquet", graphs[69:]), out)
    written = {path for path, (inode, _) in before.items() if path.stat().st_ino != inode}
    assert written == {path for path, (_, data) in before.items() if path.read_bytes() != data}
    assert {path.name for path in written if "neighbors" not in str(path)} == {"part-00004.parquet"}
    assert len(written) < 7


@pytest.mark.slow
def test_a_whole_file_from_an_earlier_release_is_cut_into_parts(sources, tmp_path, monkeypatch):
    for name in ("whole", "parted"):
        run(sources[1], tmp_path / name)
    expected = everything(append(sources[2], tmp_path / "whole"))
    use_tiny_parts(monkeypatch)
    assert everything(append(sources[2], tmp_path / "parted")) == expected
    assert_plain_readers_agree(tmp_path / "parted")


@pytest.mark.slow
def test_files_and_folders_take_each_others_place(sources, out, monkeypatch):
    use_tiny_parts(monkeypatch)
    large = everything(run(sources[1], out))
    small = everything(run(sources[0], out))
    assert (out / "results/clusters.parquet").is_file()
    for expected in (large, small, large):
        assert everything(restore(out)) == expected
        assert_plain_readers_agree(out)
    assert not len(run(sources[1], out, {"neighbors.k": 0}).neighbor_lists)
    assert everything(run(sources[1], out)) == large
    run(sources[2], out)
    gc(out)
    assert_plain_readers_agree(out)


@pytest.mark.slow
def test_a_lost_part_or_shard_is_repaired(sources, out, monkeypatch):
    use_tiny_parts(monkeypatch)
    expected = everything(run(sources[1], out, {"source.shard_size": 10}))
    lost = [f"results/{name}.parquet/part-00001.parquet" for name in ("clusters", "neighbors")]
    lost.append("graphs/part-00000001.parquet")
    for path in lost:
        (out / path).unlink()
    assert verify(out, repair=True).keys() == set(lost)
    assert everything(graphgram.open(out)) == expected


@pytest.mark.parametrize("graphs_in_all", [7, 8, 30, 100])
def test_a_shuffle_brings_each_line_to_its_part_through_few_folders(
    graphs_in_all, tmp_path, monkeypatch
):
    monkeypatch.setattr(shuffle, "_MOST_FOLDERS", 3)
    monkeypatch.setattr(shuffle, "_BYTES_PER_TASK", 1000)
    keys = np.random.default_rng(0).integers(graphs_in_all // 2, graphs_in_all, 200)
    table = pa.table({"key": keys, "line": np.arange(200)})
    sources = [lambda rows=rows: [table[rows]] for rows in spans(200, 30)]
    puts, put, distribute = [], Objects.put, shuffle._distribute
    monkeypatch.setattr(Objects, "put", lambda *call: puts[-1].append(call[1]) or put(*call))
    monkeypatch.setattr(shuffle, "_distribute", lambda *call: puts.append([]) or distribute(*call))
    parts = list(spans(graphs_in_all, 7))
    found = shuffle.shuffle(IN_PROCESS, Interim(Objects(tmp_path), "s"), sources, "key", parts)
    for rows, lines in zip(parts, found, strict=True):
        brought = sorted(line for some in lines() for line in some["line"].to_pylist())
        assert brought == np.flatnonzero((rows.start <= keys) & (keys < rows.stop)).tolist()
    assert max(map(len, puts), default=0) <= 3


def test_blocks_give_any_rows(tmp_path):
    values, starts = np.arange(40).reshape(20, 2), np.array([0, 7, 7, 20])
    blocks = Blocks.create(Interim(Objects(tmp_path), "b"), starts)
    for block in range(3):
        blocks.write(block, values=values[starts[block] : starts[block + 1]])
    for items in (np.array([[19, 0], [7, 6]]), np.empty(0, int)):
        np.testing.assert_array_equal(blocks.at(items, "values")[0], values[items])


def test_tables_are_cut_into_runs_of_one_size():
    table = pa.table({"n": np.arange(23)})
    runs = regrouped([table[:2], table[2:2], table[2:17], table[17:]], 5)
    found = [pa.concat_tables(pieces)["n"].to_pylist() for pieces in runs]
    assert found == [list(range(23))[rows] for rows in spans(23, 5)]


@pytest.mark.slow
def test_what_a_killed_worker_left_is_not_read_as_a_part(sources, out, monkeypatch):
    use_tiny_parts(monkeypatch)
    write = partitioned.PlannedPart.write

    def after_a_failed_attempt(plan, *arguments):
        part = write(plan, *arguments)
        (out / f"{part.path}#1").write_bytes((out / part.path).read_bytes())
        return part

    monkeypatch.setattr(partitioned.PlannedPart, "write", after_a_failed_attempt)
    run(sources[1], out)
    assert_plain_readers_agree(out)


@pytest.mark.slow
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_an_interrupted_restore_between_files_and_folders_ends(order, sources, out, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    use_tiny_parts(monkeypatch)
    expected, _ = (everything(run(sources[number], out)) for number in order)
    with monkeypatch.context() as patch:
        patch.setattr("graphgram.runner.restore.complete_store", interrupt)
        with pytest.raises(KeyboardInterrupt):
            restore(out)
    assert everything(restore(out)) == expected
    assert_plain_readers_agree(out)
