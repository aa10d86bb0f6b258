"""A join gives the same columns wherever its batches end, and cleans up after itself."""

import datetime
import resource
import tempfile
import tracemalloc
from contextlib import contextmanager

import pyarrow as pa
import pytest

from graphgram.errors import GraphgramError, InputError
from graphgram.serving.export import join
from graphgram.serving.output import write_tables

DAY = datetime.date(2020, 1, 2)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The temporary folder, which every test must leave empty."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.iterdir())


@pytest.fixture
def beside(monkeypatch):
    """Join records, in batches of `rows`, to parts that have the given ids."""

    def joined(records, parts, typed=True, rows=2):
        monkeypatch.setattr(join, "_ROWS_AT_ONCE", rows)
        monkeypatch.setattr(join, "keyed_records", lambda *_: iter(records))
        tables = (pa.table({"id": pa.array(ids, pa.string())}) for ids in parts)
        return join.InputColumns.read(None, None, [], False).beside(tables, typed)

    return joined


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("rows", [1, 2, 3, 100])
def test_each_row_gets_the_first_record_with_its_id(beside, rows):
    records = [(key, {"n": n}) for n, key in enumerate(["a", "b", "a", "7", "07", "b", "c\0d"])]
    records += [("e", {"late": "x", "id": "taken"})]
    parts = [["e", "07", "a", "a", "c"], [], ["c\0d", "b", "7"]]
    assert pa.concat_tables(beside(records, parts, rows=rows)).to_pydict() == {
        "id": [*parts[0], *parts[2]],
        "n": [None, 4, 0, 0, None, 6, 1, 3],
        "late": ["x"] + [None] * 7,
        "input_id": ["taken"] + [None] * 7,
    }


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["1", "2", "NA", None, "3"], pa.int64(), [1, 2, None, None, 3]),
        (["1", "2", "2.5"], pa.float64(), [1, 2, 2.5]),
        (["2.5", "1", "2"], pa.float64(), [2.5, 1, 2]),
        (["1", "NA", "007"], pa.string(), ["1", "NA", "007"]),
        (["NA", None, "null"], pa.string(), ["NA", None, "null"]),
        ([1, 2, 2.5], pa.float64(), [1, 2, 2.5]),
        ([1, 2, "x"], pa.string(), ["1", "2", "x"]),
        ([True, False, 3], pa.string(), ["true", "false", "3"]),
        ([None, None, DAY], pa.date32(), [None, None, DAY]),
        ([None, None, None], pa.string(), [None, None, None]),
    ],
)
def test_all_batches_decide_the_type_of_a_column(beside, cells, kind, expected):
    records = [(str(n), {"x": cell}) for n, cell in enumerate(cells)]
    pieces = list(beside(records, [[], *([key] for key, _ in records)]))
    assert {piece["x"].type for piece in pieces} == {kind}
    assert pa.concat_tables(pieces)["x"].to_pylist() == expected


def test_numbers_stay_text_unless_types_are_asked_for(beside):
    records = [("a", {"x": "1.50"}), ("b", {"x": "NA"}), ("c", {"x": 3})]
    table = pa.concat_tables(beside(records, [["a", "b", "c"]], typed=False))
    assert table["x"].to_pylist() == ["1.50", "NA", "3"]


def test_the_warning_names_the_first_ids_without_a_record(beside, caplog):
    list(beside([("a", {"x": 1})], [["a"], list("bacbdefg"), ["h"]]))
    assert caplog.text.count("such as b, c, d, e, f, are not") == 1


def test_memory_does_not_grow_with_the_records(beside):
    def peak(count):
        records = ((f"id{n}", {"x": f"{n:0200}"}) for n in range(count))
        parts = ([f"id{n}" for n in range(first, count, count // 500)] for first in range(3))
        before = pa.total_allocated_bytes()
        tracemalloc.start()
        try:
            in_arrow = max(pa.total_allocated_bytes() for _ in beside(records, parts, rows=500))
            return in_arrow - before + tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(500)  # The first join imports modules.
    assert peak(20_000) < 1.5 * peak(2_000)


@pytest.mark.parametrize(("key_length", "cell_length"), [(1, 500), (500, 1)])
def test_a_full_temporary_folder_is_explained(beside, scratch, key_length, cell_length):
    records = ((f"{n:0{key_length}}", {"x": "x" * cell_length}) for n in range(20_000))
    with pytest.raises(GraphgramError, match="TMPDIR") as caught, files_limited_to(1 << 20):
        list(beside(records, [["0"]], rows=5000))
    assert str(caught.value).startswith(f"{scratch}: ")
    assert not list(scratch.iterdir())


def test_an_output_that_fails_leaves_no_temporary_files(beside, scratch, tmp_path):
    pieces = beside([("a", {"x": 1})], [["a"]])
    with pytest.raises(InputError, match="cannot write"):
        write_tables(tmp_path / "absent/a.csv", pieces)
    assert not list(scratch.iterdir())
