"""The manifest's long lists. Tiny pages make a small store a large one."""

import json

import pytest

import graphgram
from builders import random_graphs, write_named
from graphgram.store import pages
from graphgram.store.objects import Objects
from running import everything, gc, restore, run, verify

pytestmark = pytest.mark.slow

SETTINGS = {"source.shard_size": 4, "gram.tile": 8}


@pytest.fixture(autouse=True)
def tiny_pages(monkeypatch):
    monkeypatch.setattr(pages, "_ENTRIES_PER_PAGE", 3)


@pytest.fixture
def first(tmp_path):
    return write_named(tmp_path / "first.parquet", random_graphs(2, count=30))


def test_a_page_is_written_once_and_the_store_serves_as_a_source(first, out, monkeypatch):
    put, written = Objects.put, []
    monkeypatch.setattr(Objects, "put", lambda *call: written.append(call[1]) or put(*call))
    ids = run(first, out, SETTINGS).ids
    paged = [path for path in written if pages.FOLDER in path]
    assert len(paged) == len(set(paged)) == 6
    assert len(json.loads((out / "manifest.json").read_text())["dataset"]["shards"]) == 2 + 2
    assert graphgram.read_graphs(out).ids.tolist() == ids


def test_a_lost_page_comes_back_from_its_copy(first, out):
    expected = everything(run(first, out, SETTINGS))
    page = next(out.glob(f"{pages.FOLDER}/*")).relative_to(out)
    (out / page).write_text("[]")
    assert everything(graphgram.open(out)) == expected
    assert verify(out, repair=True) == {str(page): "is damaged"}
    assert verify(out) == {}

    for folder in (out, out / "backup"):
        (folder / page).unlink()
    with pytest.raises(graphgram.GraphgramError, match=f"it has lost {page}"):
        graphgram.open(out)


def test_a_replaced_collection_keeps_its_pages_and_gc_removes_unused_ones(first, out, tmp_path):
    expected = everything(run(first, out, SETTINGS))
    own = set(out.glob(f"{pages.FOLDER}/*"))
    run(write_named(tmp_path / "other.parquet", random_graphs(3, count=20)), out, SETTINGS)
    assert everything(restore(out)) == expected
    gc(out)
    assert set(out.glob(f"{pages.FOLDER}/*")) == own
    assert verify(out) == {}
