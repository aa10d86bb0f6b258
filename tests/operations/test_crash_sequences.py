"""Random sequences of commands and crashes, held to a model of what the store must hold.

Each command is first rehearsed on a copy of the store. That lists its writes, one of which is then
chosen for the crash, and shows what the command gives when nothing interrupts it.

GRAPHGRAM_CRASHES is the number of crashes: 1,000 in `make faults`. A failure prints the commands
that led to it, and repeats when its seed is run alone, with the same number.
"""

import os
import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from random import Random
from typing import NamedTuple

import numpy as np
import pytest

import graphgram
import oracles
from builders import random_graphs, write_named
from crashing import crashing
from graphgram import InputError, StoreError
from graphgram.store import journal, manifest_file, previous
from graphgram.store.objects import Objects
from graphgram.store.shards import read_shard
from running import EVERY_WAY, append, gc, remove, restore, run, verify

pytestmark = pytest.mark.slow

CRASHES_PER_SEED = 20
SEEDS = -(-int(os.environ.get("GRAPHGRAM_CRASHES", "40")) // CRASHES_PER_SEED)
DEPTHS = (0, 1, 2)
TABLES = ("clusters", "embedding", "neighbor_lists", "representatives")

POOL = random_graphs(0, count=40, attributes=0)
# A graph is known by its position in the pool, or by that of the first one that equals it.
POSITIONS = {bytes(digest): n for n, digest in reversed(list(enumerate(POOL.digests())))}
DISTINCT = sorted(POSITIONS.values())


# The model. It knows the rules, and nothing of how a store keeps them.


@dataclass(frozen=True)
class Collection:
    graphs: dict  # The position in the pool, by id.
    origin: tuple  # The content of the files that the run read.
    source: object  # The path that the run was given.
    appended: frozenset = frozenset()
    finished: bool = False  # Whether it has ever been complete.
    results: dict | None = None  # What it served when complete, unless a run has changed it since.


class State(NamedTuple):
    current: Collection | None = None
    previous: Collection | None = None

    @property
    def graphs(self):
        return [list(held.graphs.items()) if held else None for held in self]


def after_run(state, new):
    """Return the next state, or None if the command must be refused. So do the next four."""
    current = state.current
    if current is None:
        return State(new)
    if current.origin == new.origin:
        return state
    if any(new.graphs.get(name) != current.graphs[name] for name in current.appended):
        return None
    if state.previous and not current.finished:
        return State(new, state.previous)
    return State(new, current)


def after_append(state, graphs, strict):
    current = state.current
    if strict and any(current.graphs.get(name, graph) != graph for name, graph in graphs.items()):
        return None
    added = {name: graph for name, graph in graphs.items() if name not in current.graphs}
    longer = replace(current, graphs=current.graphs | added, appended=current.appended | set(added))
    return State(longer, state.previous)


def after_remove(state, ids):
    current = state.current
    if not ids <= current.graphs.keys():
        return None
    graphs = {name: graph for name, graph in current.graphs.items() if name not in ids}
    return State(replace(current, graphs=graphs, appended=current.appended - ids), state.previous)


def after_restore(state):
    return State(state.previous, state.current) if state.previous else None


def after_gc(state):
    return State(state.current) if state.current.finished else state


@cache
def true_kernel(depth):
    return oracles.normalised([oracles.wl_counts(graph, depth) for graph in POOL], oracles.dot)


# Looking at a store.


def held_graphs(store):
    """Return the graphs of the store and of the collection before it, as `State.graphs` does."""
    if not (store / manifest_file.PATH).exists() and not (store / "backup").exists():
        return [None, None]
    objects, manifest = journal.read(Objects.at(store))
    held = [graphs_in(objects, manifest, ""), None]
    if manifest.previous:
        folder = f"{previous.folder_of(manifest.previous)}/"
        kept = type(manifest).model_validate_json(objects.get(folder + manifest_file.PATH))
        held[1] = graphs_in(objects, kept, folder)
    return held


def graphs_in(objects, manifest, folder):
    if manifest.dataset is None:
        return None
    found = []
    for shard in manifest.dataset.shards:
        if objects.has(folder + shard.path):
            graphs = read_shard(objects, shard.model_copy(update={"path": folder + shard.path}))
        else:  # A commit that was cut short has yet to move it.
            assert journal.pending(objects.committed)
            graphs = read_shard(objects.committed, shard)
        positions = [POSITIONS[bytes(digest)] for digest in graphs.digests()]
        found += zip(graphs.ids, positions, strict=True)
    return found


def identity(store):
    """Return something that changes whenever one collection takes the place of another."""
    _, manifest = journal.read(Objects.at(store))
    return manifest.dataset.origin, manifest.previous


def served(store, damaged=False):
    """Return all that the store serves. Only an incomplete or damaged one may refuse anything."""
    results = {}
    excused = [StoreError] if damaged else []
    with suppress(*excused):
        opened = graphgram.open(store)
        if not opened.complete:
            excused = [StoreError]
        for name in [*opened.kernel_names, "combined"]:
            with suppress(*excused):
                results[name] = opened.kernel(name)[:]
        for name in TABLES:
            # Threshold clusters have no embedding.
            with suppress(*excused, *([InputError] if name == "embedding" else [])):
                results[name] = getattr(opened, name).to_pydict()
    return results


def check_served(store, results, graphs, depths=None):
    """Hold the results to a direct computation. Without `depths`, a kernel may have any one."""
    pairs = np.ix_(*[list(graphs.values())] * 2)
    members = {name: results[name] for name in ("first", "second") if name in results}
    for name, values in members.items():
        allowed = [depths[name]] if depths else DEPTHS
        assert any(np.allclose(values, true_kernel(d)[pairs], atol=1e-6) for d in allowed), name
    if "combined" in results and len(members) == 2:
        _, manifest = journal.read(Objects.at(store))
        if manifest.plan.mode == "exact":
            learned = manifest.combination
            expected = oracles.combined(members, learned.weights, learned.scales)
            np.testing.assert_allclose(results["combined"], expected, atol=1e-4)
    for name in ("clusters", "embedding"):
        if name in results:
            assert results[name]["id"] == list(graphs)


def differences(results, expected):
    """Name the kernels and the clusters that are not as expected."""
    names = [
        name
        for name in ("first", "second", "combined")
        if results[name].shape != expected[name].shape
        or not np.allclose(results[name], expected[name], atol=1e-5)
    ]
    if results["clusters"]["cluster"] != expected["clusters"]["cluster"]:
        names.append("clusters")
    return names


def renumbered(results):
    """Number the clusters in the order in which they appear."""
    labels = results["clusters"]["cluster"]
    return results | {"clusters": {"cluster": [labels.index(label) for label in labels]}}


# Driving a store.


@dataclass(frozen=True)
class Command:
    name: str
    call: Callable  # This takes the store's path.
    predict: Callable  # This takes the state, and returns the next, or None for a refusal.
    detail: object = ""
    depths: dict | None = None  # Those that the kernels must have afterwards.


class Sequence:
    """One store, the model of it, and the random commands that are given to both."""

    def __init__(self, folder, seed):
        self.random = Random(seed)
        self.folder = folder
        self.store = folder / "store"
        self.state = State()
        self.complete = False
        self.damaged = False
        self.crashes = Counter()
        self.mode = list(EVERY_WAY)[seed % len(EVERY_WAY)]
        self.settings = self.draw_settings()
        self.sources = {}  # The graphs of each source file, by its path.

    def step(self):
        if self.state.current is None:
            self.give(self.run_on_other_sources())
            return
        weights = {
            self.run_again: 1 if self.complete else 5,
            self.run_with_other_settings: 2,
            self.run_on_other_sources: 4,
            self.run_on_the_store: 1,
            self.append: 4 if self.complete else 0.5,
            self.refit: 2 if self.complete else 0.2,
            self.remove: 4 if self.complete and len(self.removable()) > 4 else 0,
            self.restore: 4 if self.state.previous else 0.3,
            self.gc: 1.5,
            self.damage_and_repair: 3 if self.complete else 0,
        }
        [draw] = self.random.choices(list(weights), list(weights.values()))
        self.give(draw())

    def give(self, command):
        """Give a command, and after a crash perhaps give it again. Damage must be repaired."""
        expected = self.attempt(command, may_crash=self.random.random() < 0.85)
        while expected is not None and (self.damaged or self.random.random() < 0.5):
            if self.random.random() < 0.3:
                expected = self.attempt(command, may_crash=True)
                continue
            self.attempt(command, may_crash=False)
            # A restore that took effect is undone by another.
            if command.name != "restore" and expected and self.complete:
                results = renumbered(self.state.current.results)
                assert differences(results, renumbered(expected)) == []
            return

    def attempt(self, command, may_crash):
        """Return None if the command ended, or else the results that it would have given."""
        print(command.name, command.detail)
        old = self.state
        new = command.predict(old)
        if new is None:
            with pytest.raises((InputError, StoreError)):
                command.call(self.store)
            self.check([old], unchanged=True)
            return None

        writes, expected = self.rehearse(command) if may_crash else ([], None)
        if not writes:
            command.call(self.store)
            self.damaged = False
            self.check([new], command.name in ("restore", "gc", "repair"), command.depths)
            if command.name == "restore":
                assert self.complete == new.current.finished
            elif command.name not in ("gc", "repair"):
                assert self.complete
            return None

        # Each kind of write is as likely as another, so that the many tiles do not hide the rest.
        kind = self.random.choice(sorted({write[:2] for write in writes}))
        fatal = self.random.choice([write for write in writes if write[:2] == kind])
        moment = self.random.choice(["before", "during", "after"])
        print("    crashes", moment, fatal)
        old_identity = None if self.damaged or not old.current else identity(self.store)
        with crashing(fatal, moment) as seen:
            command.call(self.store)
        assert seen.crashed
        self.crashes[command.name] += 1
        self.check_crash(command, old, new, old_identity, expected)
        return expected

    def rehearse(self, command):
        """Return the command's writes, and its results if it leaves a complete store."""
        copy = self.folder / "rehearsal"
        shutil.rmtree(copy, ignore_errors=True)
        if self.store.exists():
            shutil.copytree(self.store, copy)
        with crashing() as writes:
            command.call(copy)
        return writes.seen, served(copy) if graphgram.open(copy).complete else {}

    def check_crash(self, command, old, new, old_identity, expected):
        if command.name == "repair":
            self.damaged = bool(verify(self.store))
        if self.damaged:
            check_served(self.store, served(self.store, damaged=True), old.current.graphs)
            return
        candidates = [old, new]
        if old.graphs == new.graphs:
            # The graphs cannot tell the two states apart, so the store is asked which it is in.
            candidates = [old if identity(self.store) == old_identity else new]
        self.check(candidates, unchanged=command.name in ("restore", "gc", "repair"))
        if command.name in ("append", "refit", "remove"):
            results = self.state.current.results
            assert self.complete
            assert [] in (differences(results, old.current.results), differences(results, expected))

    def check(self, candidates, unchanged, depths=None):
        """Find the one of the `candidates` that the store is in, and check all that it serves."""
        held = held_graphs(self.store)
        assert held in [state.graphs for state in candidates]
        self.state = next(state for state in candidates if state.graphs == held)
        current = self.state.current
        if current is None:
            return
        results = served(self.store)
        check_served(self.store, results, current.graphs, depths)
        self.complete = graphgram.open(self.store).complete
        if self.complete:
            assert verify(self.store) == {}
            if unchanged and current.results:
                assert differences(results, current.results) == []
            current = replace(current, finished=True, results=results)
        elif not unchanged:
            current = replace(current, results=None)
        self.state = State(current, self.state.previous)

    # The commands.

    def run_again(self):
        return self.run("run again", self.state.current.source)

    def run_with_other_settings(self):
        self.settings = self.draw_settings()
        return self.run("run with other settings", self.state.current.source)

    def run_on_other_sources(self):
        current = self.state.current
        if self.sources and self.random.random() < 0.2:
            large = [path for path, graphs in self.sources.items() if len(graphs) >= 6]
            return self.run("run on other sources", self.random.choice(large))
        graphs = {f"g{n}": self.random.choice(DISTINCT) for n in self.random.sample(range(12), 6)}
        if current and self.random.random() < 0.7:
            graphs |= {name: current.graphs[name] for name in sorted(current.appended)}
        if current and current.appended and self.random.random() < 0.2:
            name = min(current.appended)
            graphs.pop(name, None)
            graphs[f"{name}-renamed"] = current.graphs[name]
        return self.run("run on other sources", self.write_source(graphs))

    def run_on_the_store(self):
        return self.run("run on the store", self.store)

    def run(self, name, source):
        settings = self.settings

        def call(store):
            run(store if source == self.store else source, store, settings)

        def predict(state):
            if source != self.store:
                new = Collection(self.sources[source], (source.read_bytes(),), source)
                return after_run(state, new)
            objects, manifest = journal.read(Objects.at(self.store))
            origin = tuple(objects.get(shard.path) for shard in manifest.dataset.shards)
            return after_run(state, Collection(state.current.graphs, origin, source))

        depths = {kernel["name"]: kernel["iterations"] for kernel in settings["kernels"]}
        others = [value for key, value in settings.items() if key != "kernels"]
        return Command(name, call, predict, (source.name, depths, others), depths)

    def append(self, refit=False):
        stored = self.state.current.graphs
        known, conflicting, copied = self.random.sample(list(stored), 3)
        fresh = f"a{len(self.sources)}"
        choices = [
            (f"{fresh}-new", self.random.choice(DISTINCT)),
            (f"{fresh}-other", self.random.choice(DISTINCT)),
            (f"{fresh}-copy", stored[copied]),
            (known, stored[known]),
            (conflicting, self.random.choice(DISTINCT)),
        ]
        graphs = dict(self.random.sample(choices, self.random.randint(1, 4)))
        strict = self.random.random() < 0.2
        settings = {"source.strict": True} if strict else {"source.max_rejected": 1.0}
        if refit:
            settings |= {"seed": self.random.choice([0, 1])}
            if "threshold" not in self.mode:
                settings |= {"cluster.k": self.random.choice([2, 3]), "cluster.method": "spectral"}
        call = partial(append, self.write_source(graphs), settings=settings, refit=refit)

        def predict(state):
            return after_append(state, graphs, strict) if self.complete else None

        return Command("refit" if refit else "append", call, predict, (graphs, settings))

    def refit(self):
        return self.append(refit=True)

    def removable(self):
        """Return the graphs of the run. Enough of them must stay for any number of clusters."""
        return sorted(self.state.current.graphs.keys() - self.state.current.appended)

    def remove(self):
        ids = {self.random.choice(self.removable()), *sorted(self.state.current.appended)[:1]}
        if self.random.random() < 0.1:
            ids.add("absent")
        return Command("remove", partial(remove, sorted(ids)), partial(after_remove, ids=ids), ids)

    def restore(self):
        return Command("restore", restore, after_restore)

    def gc(self):
        return Command("gc", gc, after_gc)

    def damage_and_repair(self):
        file = self.random.choice(self.random.choice(self.files_to_damage()))
        content = file.read_bytes()
        how = self.random.choice(["deleted", "cut short", "changed"])
        if how == "deleted":
            file.unlink()
        elif how == "cut short":
            file.write_bytes(content[: len(content) // 2])
        else:
            file.write_bytes(bytes(byte ^ 1 for byte in content))
        self.damaged = True
        check_served(self.store, served(self.store, damaged=True), self.state.current.graphs)
        call = partial(verify, repair=True)
        return Command("repair", call, lambda state: state, (file.relative_to(self.store), how))

    def files_to_damage(self):
        """Return the files that a repair can bring back, grouped by their top folder."""
        # A commit that was cut short is finished first, as the next command would do.
        journal.finish_pending(Objects.at(self.store))
        spared = {"lease", "previous", "staging"}
        if self.state.current.source == self.store:
            spared.add("graphs")  # These have no other source.
        manifests = [self.store / manifest_file.PATH, self.store / manifest_file.COPY]
        if manifests[0].read_bytes() != manifests[1].read_bytes():
            spared.add(manifest_file.PATH)  # A crash has left its copy one step ahead.
        groups = [
            [path for path in [top, *sorted(top.rglob("*"))] if path.is_file()]
            for top in sorted(self.store.iterdir())
            if top.name not in spared
        ]
        return [group for group in groups if group]

    def draw_settings(self):
        if self.random.random() < 0.3:
            self.mode = self.random.choice(list(EVERY_WAY))
        first, second = self.random.sample(DEPTHS, 2)
        settings = {
            "kernels": [
                {"kind": "wl", "name": "first", "iterations": first},
                {"kind": "wl", "name": "second", "iterations": second},
            ],
            "cluster.k": self.random.choice([2, 3]),
            "combine.steps": 2,
            "gram.tile": self.random.choice([5, 5, 8]),
            "neighbors.k": self.random.choice([2, 3]),
            "source.shard_size": self.random.choice([4, 4, 5]),
        }
        return settings | EVERY_WAY[self.mode] | {"gram.landmarks": 5}

    def write_source(self, graphs):
        named = replace(POOL[list(graphs.values())], ids=np.array(list(graphs), object))
        path = write_named(self.folder / f"source{len(self.sources)}.parquet", named)
        self.sources[path] = graphs
        return path


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_sequence_of_commands_and_crashes_loses_or_mixes_graphs(seed, tmp_path):
    sequence = Sequence(tmp_path, seed)
    for _ in range(10 * CRASHES_PER_SEED):
        sequence.step()
        if sequence.crashes.total() >= CRASHES_PER_SEED:
            break
    print("crashes:", dict(sequence.crashes))
    assert sequence.crashes.total() >= CRASHES_PER_SEED
