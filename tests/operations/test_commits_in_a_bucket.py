"""A commit in a real S3 server handles several files at once."""

import threading

import pytest

from graphgram import GraphgramError
from graphgram.store import journal
from graphgram.store.objects import Objects

pytestmark = pytest.mark.slow

FILES = 20


def stage(store):
    """Stage a change that sets half the files aside, deletes the rest and writes them all anew."""
    for number in range(FILES):
        store.put(f"graphs/{number}", b"old")
    change = journal.begin(store, "key")
    change.delete_all("graphs")
    for number in range(FILES):
        if number % 2:
            change.set_aside(f"graphs/{number}", f"previous/{number}")
        change.put(f"graphs/{number}", b"new")
    return change


def check_committed(store):
    assert store.names() == {"graphs", "previous"}
    found = {
        folder: {int(path): store.get(f"{folder}/{path}") for path, _ in store.list(folder)}
        for folder in store.names()
    }
    assert found["graphs"] == dict.fromkeys(range(FILES), b"new")
    assert found["previous"] == dict.fromkeys(range(1, FILES, 2), b"old")


def test_moves_overlap(minio, monkeypatch):
    store, move, pair = Objects.at(minio.place()), Objects.move, threading.Barrier(2, timeout=60)

    def move_in_pairs(*arguments):
        pair.wait()
        move(*arguments)

    monkeypatch.setattr(Objects, "move", move_in_pairs)
    stage(store).commit()
    check_committed(store)


@pytest.mark.parametrize("target", ["previous/7", "graphs/7"])
def test_a_commit_in_which_one_move_fails_is_finished_later(minio, monkeypatch, target):
    store, move = Objects.at(minio.place()), Objects.move

    def move_all_but_one(objects, source, destination, size):
        if destination == target:
            raise GraphgramError("no answer")
        move(objects, source, destination, size)

    with monkeypatch.context() as patch:
        patch.setattr(Objects, "move", move_all_but_one)
        with pytest.raises(GraphgramError, match="no answer"):
            stage(store).commit()
    assert {journal.view(store).get(f"graphs/{number}") for number in range(FILES)} == {b"new"}
    journal.finish_pending(store)
    check_committed(store)
