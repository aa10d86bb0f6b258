"""Stores that a release wrote still open, answer and grow as they did. See write_stores.py."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import graphgram
from release.observing import (
    IN_THIS_PROCESS,
    NO_REPORT,
    STORE,
    command,
    compute,
    differences,
    read_answers,
    read_store,
)
from running import snapshot

ARCHIVES = [
    pytest.param(
        path,
        id=f"{path.parent.name}-{path.stem}",
        marks=[pytest.mark.slow] if path.stem == "deep" else [],
    )
    for path in sorted(Path(__file__).parent.glob("format-*/*.zip"))
]
ROUNDING = 1e-4  # Another processor rounds otherwise, and learning magnifies that.


@pytest.fixture(params=ARCHIVES)
def release(request, tmp_path, monkeypatch):
    """Work beside a fresh copy of a release's store, and return what the release gave."""
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


def assert_kept(old, new, tolerance=0.0):
    found = list(differences(old, new, tolerance))
    assert not found, "\n".join([f"{len(found)} differences:", *found[:20]])


def without(mapping, *keys):
    return {key: value for key, value in mapping.items() if key not in keys}


def assert_same_store(old, ignoring=()):
    """Check that every stored value is exactly as it was, but for some keys of the summary."""
    new = read_store()
    assert_kept(without(old, "kernels", "summary"), new)
    assert_kept(without(old["summary"], *ignoring), new["summary"])
    # In low rank a kernel's values are computed on demand, and so are subject to rounding.
    is_stored = old["summary"]["mode"] == "exact"
    assert_kept(old["kernels"], new["kernels"], 0.0 if is_stored else 1e-5)


def repeatable(values):
    """Return the values less whatever differs each time that they are computed."""
    # An embedding is fixed only up to a rotation, which leaves its inner products alone.
    embedding = values["tables"]["embedding"]
    coordinates = np.array(embedding["embedding"])
    embedding = embedding | {"embedding": (coordinates @ coordinates.T).tolist()}
    last_run = without(values["summary"]["last_run"], "started", "seconds", "usage", "versions")
    return values | {
        "tables": values["tables"] | {"embedding": embedding},
        "summary": values["summary"] | {"last_run": last_run},
    }


def assert_computed_alike(old):
    """Check a store that today's code has grown. It may list neighbours that were missed."""
    old, new = repeatable(old), repeatable(read_store())
    if old["summary"]["mode"] == "lowrank":
        before, after = (values["tables"]["neighbor_lists"] for values in (old, new))
        gains = np.subtract(after["similarity"], before["similarity"])
        assert gains.min() > -ROUNDING
        for row in np.flatnonzero(gains > ROUNDING):
            for column in ("neighbor", "similarity", "row"):
                before[column][row] = after[column][row]
        del old["summary"]["neighbors"]["recall"]  # After an append, the release's was stale.
    assert_kept(old, new, ROUNDING)


def assert_sound():
    assert "every file is sound" in command("verify", STORE, *IN_THIS_PROCESS)


def test_the_stores_are_there():
    assert len(ARCHIVES) >= 8


def test_reading_gives_the_release_s_values_and_changes_no_byte(release):
    before = snapshot(Path(STORE))
    assert_same_store(release["opened"])
    assert_kept(release["answers"], read_answers(release["files"]["later"]), ROUNDING)
    assert_sound()
    assert snapshot(Path(STORE)) == before


@pytest.mark.slow
def test_append_gives_what_the_release_gave(release):
    compute("append", release["files"]["later"])
    assert_computed_alike(release["appended"])
    assert_sound()


@pytest.mark.slow
def test_refit_gives_what_the_release_gave(release):
    compute("append", release["files"]["later"], "--refit")
    assert_computed_alike(release["refitted"])
    assert_sound()


def test_repeating_the_run_computes_no_tile_and_keeps_every_value(release):
    compute("run", release["files"]["first"], "--config", "settings.json")
    assert graphgram.open(STORE).summary()["last_run"]["tiles_computed"] == 0
    assert_same_store(release["opened"], ignoring=["last_run"])
    assert_sound()


@pytest.mark.parametrize(
    "arguments",
    [("gc", STORE), ("verify", STORE, "--repair", *IN_THIS_PROCESS, *NO_REPORT)],
    ids=["gc", "repair"],
)
def test_maintenance_keeps_every_value(release, arguments):
    command(*arguments)
    assert_same_store(release["opened"])
    assert_kept(release["answers"], read_answers(release["files"]["later"]), ROUNDING)
    assert_sound()


@pytest.mark.slow
def test_a_replaced_store_comes_back_with_every_value(release):
    sources = sorted(path.name for path in Path().iterdir() if path.suffix in (".jsonl", ".smi"))
    compute("run", *sources, "--config", "settings.json")
    command("restore", STORE, *IN_THIS_PROCESS, *NO_REPORT)
    assert_kept(release["opened"]["tables"], read_store()["tables"])
    assert_sound()


def test_gc_spares_the_networks_of_a_collection_that_it_spares(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).parent / "format-1/deep.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    networks = snapshot(Path(STORE, "networks"))
    monkeypatch.setattr("graphgram.stages.gram.extend", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        compute("run", "later.jsonl", "--set", 'kernels=["wl"]')
    assert "are kept until" in command("gc", STORE)
    assert snapshot(Path(STORE, "networks")) == networks != {}


def test_only_added_keys_and_rounding_pass_the_comparison():
    old = {"ids": ["a", "b"], "weights": {"wl": 0.5}, "complete": True}
    assert not list(differences(old, old | {"weights": {"wl": 0.50001}, "new": 1}, ROUNDING))
    for change in ({"ids": ["a"]}, {"ids": ["b", "a"]}, {"weights": {}}, {"complete": 1}):
        assert list(differences(old, old | change, ROUNDING))
    assert list(differences(old, old | {"weights": {"wl": 0.501}}, ROUNDING))
