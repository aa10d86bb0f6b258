"""A staged change that is half removed must not be resumed."""

import shutil

import pytest

from builders import random_graphs, write_named
from crashing import Write, crashing
from running import append, everything, run, verify

SETTINGS = {"kernels": ["wl"], "gram.tile": 5, "combine.steps": 2}


@pytest.mark.parametrize("share", [0.3, 0.6, 0.8])
def test_an_append_starts_anew_if_a_run_died_while_removing_its_staged_work(tmp_path, share):
    graphs = random_graphs(0, count=9)
    first = write_named(tmp_path / "first.parquet", graphs[:7])
    second = write_named(tmp_path / "second.parquet", graphs[7:])
    store = tmp_path / "store"
    run(first, store, SETTINGS)
    expected = everything(append(second, shutil.copytree(store, tmp_path / "clean")))

    with crashing(Write("put", "journal.json", 0)) as writes:
        append(second, store)
    assert writes.crashed
    staged_files = sum(path.is_file() for path in (store / "staging").rglob("*"))
    with crashing(Write("delete_all", "staging", int(share * staged_files))) as writes:
        run(first, store, SETTINGS)
    assert writes.crashed

    assert everything(append(second, store)) == expected
    assert verify(store) == {}
