"""An ingest resumes from the parts that it has parsed, and gives the shards of an unbroken one."""

import json
import shutil
from dataclasses import replace
from random import Random

import numpy as np
import pyarrow.parquet as pq
import pytest

import graphgram
from builders import random_graphs, write_named
from crashing import Write, crashing
from graphgram.readers import SourceSettings, open_sources
from graphgram.readers.smiles import table as smiles_table
from graphgram.stages.ingest import rejects as reject_lists
from graphgram.store.objects import Objects
from graphgram.store.shards import path_of, write_graphs
from running import append, flags, gc, kill_midway, run, snapshot, start_cli, verify, wait_until

pytestmark = pytest.mark.slow

SIZE = 4
SETTINGS = {"kernels": ["vertex"], "gram.tile": 512, "combine.steps": 2, "source.shard_size": SIZE}
BY_ID = {"source.id_column": "id"}  # A column whose values repeat is not taken for ids unasked.


def write_molecules(path, count, prefix="m"):
    """Write SMILES, of which some are unusable, a whole part of them too, and some ids repeat."""
    random = Random(count)
    lines = ["smiles,id,class"]
    for number in range(count):
        is_bad = number // SIZE == 2 or random.random() < 0.05
        smiles = "C(" if is_bad else "".join(random.choices("CCNO", k=random.randint(1, 9)))
        name = random.randrange(number + 1) if random.random() < 0.1 else number
        lines.append(f"{smiles},{prefix}{name},{random.choice(['a', 'b', ''])}")
    path.write_text("\n".join(lines))
    return path


def dataset(store):
    return json.loads((store / "manifest.json").read_text())["dataset"]


def stored_parts(store):
    return sorted(store.glob("scratch/parsed/*/part-????????"))


@pytest.fixture
def parsed(monkeypatch):
    """The lines that are parsed in this process. Ctrl-C is pressed at the line `stop`."""

    class Lines(list):
        stop = None

    assemble, lines = smiles_table.assemble_molecules, Lines()

    def counted(records):
        if any(record.line == lines.stop for record in records):
            lines.stop = None
            lines.clear()
            raise KeyboardInterrupt
        lines.extend(record.line for record in records)
        return assemble(records)

    monkeypatch.setattr(smiles_table, "assemble_molecules", counted)
    return lines


@pytest.mark.parametrize("kind", ["molecules", "graphs"])
def test_the_shards_are_the_readers_batches_byte_for_byte(tmp_path, out, kind):
    if kind == "molecules":
        source = write_molecules(tmp_path / "a.csv", 60)
        reading = {"id_column": "id"}
    else:
        ids = np.array([f"g{number % 37}" if number != 5 else "g0" for number in range(45)], object)
        source = write_named(tmp_path / "a.parquet", replace(random_graphs(0, count=45), ids=ids))
        reading = {"repeated_ids": "reject"}
    run(source, out, SETTINGS | {f"source.{key}": value for key, value in reading.items()})
    batches = list(open_sources(SourceSettings(paths=source, shard_size=SIZE, **reading)).batches())
    graphs = [batch.graphs for batch in batches if len(batch.graphs)]
    expected = [write_graphs(Objects(tmp_path), path_of(n), some) for n, some in enumerate(graphs)]
    found = dataset(out)
    assert found["shards"] == [shard.model_dump() for shard in expected]
    assert found["nodes"] == sum(batch.node_counts.sum() for batch in graphs)
    assert found["edges"] == sum(len(batch.edges) for batch in graphs)
    rejects = [reject._asdict() for batch in batches for reject in batch.rejects]
    assert any("same id" in reject["reason"] for reject in rejects)
    assert pq.read_table(out / "results/rejects.parquet").to_pylist() == rejects


@pytest.mark.parametrize("command", ["run", "append"])
def test_killed_at_four_fifths_a_rerun_parses_only_the_rest(tmp_path, out, parsed, command):
    parts, size = 100, 6
    source = tmp_path / "new.smi"
    # Slow records leave time for the kill, and their rejection keeps the later stages quick.
    slow = "c1ccccc1" * 60 + "c1cccc1"
    usable = [f"{'C' * (1 + number % 9)}O n{number}" for number in range(parts * size)]
    lines = [line if row % size < 2 else f"{slow} n{row}" for row, line in enumerate(usable)]
    source.write_text("\n".join(lines))
    reading = {"source.shard_size": size, "source.max_rejected": 1.0}
    settings = SETTINGS | reading if command == "run" else reading
    again = run if command == "run" else append
    before = len(run(write_molecules(tmp_path / "old.csv", 20), out, SETTINGS))

    driver = start_cli(command, source, "--store", out, *flags(settings | {"compute.workers": 2}))
    wait_until(lambda: len(stored_parts(out)) >= 0.8 * parts)
    kill_midway(driver, lambda: len(stored_parts(out)) < parts, children=True)
    driver.wait()
    assert len(graphgram.open(out)) == before

    done = len(stored_parts(out))
    parsed.clear()
    finished = again(source, out, settings)
    assert len(parsed) == (parts - done) * size
    assert list(finished.ids)[-2 * parts :] == [
        f"n{n}" for n in range(parts * size) if n % size < 2
    ]
    assert verify(out) == {}
    assert not (out / "scratch").exists()


def test_an_interrupted_run_parses_only_missing_and_damaged_parts(tmp_path, out, parsed):
    source = write_molecules(tmp_path / "a.csv", 40)
    run(source, tmp_path / "clean", SETTINGS)
    parsed.stop = 34
    with pytest.raises(KeyboardInterrupt):
        run(source, out, SETTINGS)
    first, second, *_ = stored_parts(out)
    first.write_bytes(first.read_bytes()[:-20])
    second.write_bytes(b"")
    run(source, out, SETTINGS)
    assert parsed == [*range(2, 10), *range(34, 42)]
    assert dataset(out) == dataset(tmp_path / "clean")


@pytest.mark.parametrize("change", ["content", "name", "shard size"])
def test_parts_serve_only_the_same_reading_of_the_same_files(tmp_path, out, parsed, change):
    source, settings = write_molecules(tmp_path / "a.csv", 40), SETTINGS
    parsed.stop = 34
    with pytest.raises(KeyboardInterrupt):
        run(source, out, settings)
    if change == "content":
        source.write_text(source.read_text().replace("N", "S"))
    elif change == "name":
        source = source.rename(tmp_path / "b.csv")
    else:
        settings = settings | {"source.shard_size": SIZE + 1}
    run(source, out, settings)
    assert parsed == list(range(2, 42))


def test_an_append_that_dies_after_its_ingest_parses_nothing_again(tmp_path, out, parsed):
    run(write_molecules(tmp_path / "a.csv", 30), out, SETTINGS)
    source = write_molecules(tmp_path / "b.csv", 40, prefix="n")
    append(source, shutil.copytree(out, tmp_path / "clean"))
    with crashing(Write("put", "journal.json", 0)):
        append(source, out)
    parsed.clear()
    append(source, out)
    assert parsed == []
    assert dataset(out) == dataset(tmp_path / "clean")


@pytest.mark.parametrize("is_new", [True, False])
def test_gc_removes_what_an_abandoned_ingest_left(tmp_path, out, is_new):
    if not is_new:
        run(write_molecules(tmp_path / "old.csv", 20), out, SETTINGS)
    with crashing(Write("put", "journal.json", 0)):
        run(write_molecules(tmp_path / "a.csv", 40), out, SETTINGS)
    left = [path for path in snapshot(out) if {"scratch", "staging"} & set(path.parts)]
    assert len(stored_parts(out)) == 10
    collected = gc(out)
    assert (collected.files, collected.spared_change) == (len(left), False)
    assert not [*out.glob("scratch"), *out.glob("staging")]


def test_rejects_that_pass_through_a_file_are_listed_as_if_held_whole(tmp_path, monkeypatch):
    first = write_molecules(tmp_path / "a.csv", 60)
    second = tmp_path / "b.csv"
    second.write_text(first.read_text() + "\nC(,x,\nCC,y,\nCCCCCCCCCCCS,m0,")
    found = []
    for rows in (1000, 3):
        monkeypatch.setattr(reject_lists, "_ROWS_AT_ONCE", rows)
        monkeypatch.setattr(reject_lists, "_BYTES_HELD", rows)
        store = tmp_path / f"store{rows}"
        run(first, store, SETTINGS | BY_ID)
        before = dataset(store)["rejected"]
        append(second, store)
        assert dataset(store)["rejected"] == before + 2
        files = [store / "results/rejects.parquet", *sorted(store.glob("inputs/*"))]
        assert (pq.ParquetFile(files[0]).num_row_groups > 1) == (rows == 3)
        found.append(([pq.read_table(file) for file in files], dataset(store)["warnings"]))
    assert found[0] == found[1]


def test_bad_input_leaves_no_parts(tmp_path, out):
    source = write_molecules(tmp_path / "a.csv", 40)
    with pytest.raises(graphgram.InputError, match="max_rejected"):
        run(source, out, SETTINGS | {"source.max_rejected": 0.01})
    assert not (out / "scratch").exists()
