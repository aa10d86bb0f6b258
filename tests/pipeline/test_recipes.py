"""Which recipe applies, what a store keeps of it, and the members of `classic` on demand.

`auto` is replaced by a small recipe that differs from `classic` in its stack and its settings.
"""

import json
import shutil
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import graphgram
from builders import random_graphs, write_tu
from graphgram.config import load_config
from graphgram.config.recipes import RECIPES, Profile, Recipe
from graphgram.graphs import Contents
from graphgram.kernels.registry import expand
from graphgram.planning.forecast import forecast
from graphgram.report import terminal
from graphgram.runner import run_pipeline
from graphgram.store.results import CLUSTERS
from running import MODES, QUICK, append, everything, restore, run, snapshot, tiles, verify

DEFAULT = {"kernels": None, "gram.tile": 32, "source.shard_size": 11}
OWN = {"kernels": ["vertex"]}
SILENT = {"combine": {"power": 3, "calibrate": "variance"}, "cluster": {"representatives": 1}}
CLASSIC_NAMES = [
    *("shape_iterations-0", "shape_iterations-1", "labels_iterations-0", "labels_iterations-1"),
    *("edge-labels", "mmd-labels", "mmd-attributes"),
]


@pytest.fixture
def profiles(monkeypatch):
    """Replace `auto`, and return a list of what its stack function is told."""
    told = []

    def stack(profile):
        told.append(profile)
        return ["wl", "edge"]

    monkeypatch.setitem(RECIPES, "auto", Recipe(stack, SILENT))
    return told


@pytest.fixture
def other(tmp_path):
    return write_tu(tmp_path / "other", random_graphs(8, count=9))


def state(store):
    """Return the recipe, the members, and a setting on which the two recipes differ."""
    power = store.describe_kernel("combined")["settings"]["power"]
    return store.summary()["recipe"], store.kernel_names, power


AUTO = ("auto", ["wl", "edge"], 3)
CLASSIC = ("classic", CLASSIC_NAMES, 2)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (None, {}, AUTO),
        (None, {"recipe": "classic"}, CLASSIC),
        (None, OWN, ("classic", ["vertex"], 2)),
        (None, OWN | {"recipe": "auto"}, ("auto", ["vertex"], 3)),
        (None, {"combine.power": 2}, ("auto", ["wl", "edge"], 2)),
        (OWN, {}, CLASSIC),
        (OWN, {"recipe": "auto"}, AUTO),
        ({}, OWN, ("auto", ["vertex"], 3)),
    ],
)
@pytest.mark.slow
def test_a_run_and_its_plan_follow_the_table(profiles, source, out, first, second, expected):
    if first is not None:
        run(source, out, DEFAULT | first)
    assert state(run(source, out, DEFAULT | second)) == expected
    if first == OWN:
        planned = forecast(load_config([str(source)], str(out), None, QUICK | DEFAULT))
        assert (planned["recipe"], planned["kernels"]) == expected[:2]


def test_the_stack_is_chosen_from_the_whole_collection(profiles, graphs, source, out):
    store = run(source, out, DEFAULT | {"report": True})
    sizes = graphs.node_counts
    mean, edges = pytest.approx(sizes.mean()), (len(graphs.edges), 0, 0)
    assert profiles == [(graphs.contents, 40, mean, sizes.max(), edges, False)]
    assert ("recipe", "auto") in terminal.store_rows(store.summary())
    assert "recipe <b>auto</b>" in (out / "report.html").read_text()


@pytest.mark.slow
def test_other_sources_get_auto_and_a_restore_brings_classic_back(profiles, source, other, out):
    before = everything(run(source, out, DEFAULT | {"recipe": "classic"}))
    assert state(run(other, out, DEFAULT)) == AUTO
    restored = restore(out)
    assert (state(restored), everything(restored)) == (CLASSIC, before)


@pytest.mark.slow
def test_sources_that_have_moved_or_been_edited_are_the_same(profiles, source, out, tmp_path):
    run(source, out, DEFAULT | {"recipe": "classic"})
    moved = source.rename(tmp_path / "moved")
    assert state(run(moved, out, DEFAULT)) == CLASSIC
    shutil.rmtree(moved)
    edited = run(write_tu(moved, random_graphs(8, count=9)), out, DEFAULT)
    assert (len(edited), state(edited)) == (9, CLASSIC)


@pytest.mark.slow
def test_a_refit_switches_fully_and_keeps_what_the_user_gave(profiles, source, other, out, caplog):
    def combining(store):
        settings = store.describe_kernel("combined")["settings"]
        return settings["calibrate"], settings["steps"]

    run(source, out, DEFAULT | {"recipe": "classic", "combine.calibrate": True})
    assert state(append(other, out, {"recipe": "auto"})) == CLASSIC
    assert "used for recipe" in caplog.text
    assert state(append(None, out, refit=True)) == CLASSIC

    store = append(None, out, {"recipe": "auto"}, refit=True)
    assert (state(store), combining(store)) == (AUTO, (True, 20))
    assert state(append(None, out, refit=True)) == AUTO
    store = append(None, out, {"recipe": "classic"}, refit=True)
    assert (state(store), combining(store)) == (CLASSIC, (True, 20))
    assert len(store.representatives) == 6


@pytest.mark.slow
def test_a_first_run_that_was_cut_short_resumes_under_its_recipe(profiles, source, out):
    def stop_at_gram(stage, work):
        if stage == "gram":
            raise KeyboardInterrupt
        return work()

    def start(store, settings):
        config = load_config([str(source)], str(store), None, QUICK | DEFAULT | settings)
        with pytest.raises(KeyboardInterrupt):
            run_pipeline(config, stop_at_gram)

    start(out / "a", {"recipe": "classic"})
    assert state(run(source, out / "a", DEFAULT)) == CLASSIC
    start(out / "b", {})
    assert state(run(source, out / "b", OWN)) == ("classic", ["vertex"], 2)


@pytest.mark.slow
def test_a_later_recipe_changes_no_repair_restore_or_append(
    profiles, monkeypatch, source, other, out, caplog
):
    before = everything(run(source, out, DEFAULT))
    later = Recipe(lambda profile: ["vertex"], {"combine": {"power": 4}})
    monkeypatch.setitem(RECIPES, "auto", later)

    (out / CLUSTERS).unlink()
    assert verify(out, repair=True)
    assert everything(graphgram.open(out)) == before
    assert state(run(other, out, DEFAULT)) == ("auto", ["vertex"], 4)
    assert everything(restore(out)) == before
    assert state(append(other, out)) == AUTO
    assert "own settings" not in caplog.text


@pytest.mark.slow
def test_a_store_of_format_1_is_classic_until_it_is_switched(profiles, tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "release/format-1/kmeans.zip") as archive:
        archive.extractall(tmp_path)
    manifest = next(tmp_path.rglob("manifest.json"))
    store = manifest.parent
    released = json.loads(manifest.read_text())["settings"]
    assert graphgram.open(store).summary()["recipe"] == "classic"
    assert state(append(None, store, refit=True))[::2] == ("classic", 2)

    assert state(append(None, store, {"recipe": "auto", "kernels": None}, refit=True)) == AUTO
    switched = json.loads(manifest.read_text())["settings"]
    assert switched["cluster"]["method"] == released["cluster"]["method"] == "kmeans"


@pytest.mark.parametrize(
    "given",
    [
        {"combine.calibrate": False},
        {"combine.calibrate": True, "combine.method": "sparse-umkl"},
        {"combine.sample": "all", "combine.start": "eigengap"},
        {"cluster.method": "kmeans", "gram.landmarks": 24},
        {"gram.mode": "lowrank", "gram.landmarks": 24},
    ],
)
@pytest.mark.slow
def test_released_settings_are_valid_under_the_real_auto(source, out, given):
    assert run(source, out, DEFAULT | given).summary()["recipe"] == "auto"
    assert tiles(run(source, out, DEFAULT | given))[0] == 0


@pytest.mark.slow
def test_the_estimator_takes_a_recipe(profiles, graphs, source, out):
    def weights(**parameters):
        return graphgram.GraphClustering(2, **parameters).fit(graphs).weights_

    stored = run(source, out, DEFAULT | {"combine.steps": 500}).weights
    assert weights() == pytest.approx(stored, abs=1e-5)
    assert list(weights(recipe="classic")) == CLASSIC_NAMES
    assert weights(kernels=["wl", "edge"], recipe="auto") == weights()
    own = weights(kernels=["wl", "edge"])
    assert own == weights(kernels=["wl", "edge"], recipe="classic") != weights()
    assert weights(power=4) != weights()
    with pytest.raises(graphgram.InputError, match="recipe: got 'best'"):
        weights(recipe="best")


@pytest.mark.parametrize("mode", [{}, pytest.param(MODES["lowrank"], marks=pytest.mark.slow)])
def test_classic_members_are_computed_on_demand(profiles, source, other, out, tmp_path, mode):
    run(source, tmp_path / "classic", DEFAULT | {"recipe": "classic"})
    classic = append(other, tmp_path / "classic")
    run(source, out, DEFAULT | mode)
    store = append(other, out)
    files = snapshot(out)

    rows, columns = [48, 3, 3, 20], [45, 0, 17]
    for name in CLASSIC_NAMES:
        expected = classic.kernel(name)[:]
        assert store.kernel(name)[rows, columns] == pytest.approx(expected[np.ix_(rows, columns)])
    store.export(name, tmp_path / "kernel.npy")
    assert np.load(tmp_path / "kernel.npy") == pytest.approx(expected, abs=1e-6)

    described, released = store.describe_kernel(name), classic.describe_kernel(name)
    assert described.keys() == released.keys()
    assert (described["settings"], described["weight"]) == (released["settings"], 0)
    assert described["values"] == pytest.approx(released["values"], abs=1e-6)
    assert described["scale"] == pytest.approx(released["scale"], abs=1e-6)
    assert terminal.kernel_rows(described)[0] == ("kernel", "mmd-attributes: mmd")
    assert snapshot(out) == files


def test_only_members_that_classic_would_have_are_offered(profiles, source, out, tmp_path):
    plain = write_tu(tmp_path / "plain", random_graphs(0, attributes=0))
    with pytest.raises(graphgram.InputError, match="no kernel 'mmd-attributes'"):
        run(plain, out, DEFAULT).kernel("mmd-attributes")
    shutil.rmtree(out)
    with pytest.raises(graphgram.InputError, match="no kernel 'edge-labels'"):
        run(source, out, OWN).kernel("edge-labels")


def test_the_real_auto_gives_no_name_of_classic_to_another_kernel():
    def keys(recipe, profile):
        return {
            name: member.key
            for names, kernel in expand(RECIPES[recipe].stack(profile))
            for name, member in zip(names, kernel.members(), strict=True)
        }

    for *carried, nodes in product([False, True], repeat=len(Contents._fields) + 1):
        profile = Profile(Contents(*carried), 1000, 1000 if nodes else 20, 2000 if nodes else 40)
        auto, classic = keys("auto", profile), keys("classic", profile)
        assert {name: auto.get(name, key) for name, key in classic.items()} == classic
