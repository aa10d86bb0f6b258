"""A run on other sources replaces a store's collection, but never loses it unawares."""

import os
import pty
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import graphgram
from builders import write_named
from graphgram.runner.replacement import asking
from graphgram.store.objects import Objects
from graphgram.store.tiles import TiledMatrix
from running import (
    COMMAND,
    QUICK,
    append,
    cli,
    everything,
    flags,
    gc,
    restore,
    run,
    snapshot,
    verify,
)


@pytest.fixture
def large(graphs, tmp_path):
    return write_named(tmp_path / "large.parquet", graphs[:35])


@pytest.fixture
def small(graphs, tmp_path):
    return write_named(tmp_path / "small.parquet", graphs[35:])


def interrupted_run(source, out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(TiledMatrix, "write", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run(source, out)


@pytest.mark.slow
def test_a_replacement_warns_with_both_counts_and_can_be_undone(large, small, out, mode, caplog):
    before = everything(run(large, out, mode))
    after = everything(run(small, out, mode))
    assert "replaces the 35 graphs" in caplog.text
    assert "with 5, which lack 35 of them" in caplog.text
    assert graphgram.open(out).summary()["previous"] == {"graphs": 35, "sources": [str(large)]}

    large.unlink()
    assert (everything(restore(out)), verify(out)) == (before, {})
    assert (everything(restore(out)), verify(out)) == (after, {})


@pytest.mark.slow
def test_restore_keeps_the_clusters_of_appended_graphs(graphs, large, small, out, mode, tmp_path):
    run(large, out, mode)
    before = everything(append(small, out))
    run(write_named(tmp_path / "reversed.parquet", graphs[::-1]), out, mode | {"cluster.k": 2})
    store = restore(out)
    assert everything(store) == before
    assert store.summary()["appended_since_fit"] == 5
    assert store.assign(small)["cluster"].to_pylist() == before[2][0]["cluster"][35:]


def test_one_generation_is_kept_until_gc(graphs, large, small, out, tmp_path):
    run(large, out)
    run(small, out)
    run(small, out, {"cluster.k": 3, "source.shard_size": 2})
    assert graphgram.open(out).summary()["previous"]["graphs"] == 35
    run(write_named(tmp_path / "third.parquet", graphs[:9]), out)
    assert len(list((out / "previous").iterdir())) == 1
    assert gc(out, dry_run=True).removed_previous.graphs == 5
    assert len(restore(out)) == 5

    gc(out)
    assert not (out / "previous").exists()
    with pytest.raises(graphgram.InputError, match="no collection to bring back"):
        restore(out)


def test_a_run_that_drops_no_graph_warns_of_the_larger_collection_that_it_pushes_out(
    graphs, large, small, out, tmp_path, caplog
):
    run(large, out)
    run(small, out)
    run(write_named(tmp_path / "grown.parquet", graphs[30:]), out)
    assert "no longer brings back the 35 graphs" in caplog.text


def test_an_unfinished_replacement_does_not_push_out_the_old(
    graphs, large, small, out, tmp_path, monkeypatch
):
    before = everything(run(large, out))
    interrupted_run(small, out, monkeypatch)
    assert gc(out).spared_previous.graphs == 35
    run(write_named(tmp_path / "third.parquet", graphs[:9]), out)
    assert everything(restore(out)) == before


def test_a_damaged_previous_collection_is_named_and_the_store_stays(large, small, out):
    run(large, out)
    run(small, out)
    (out / "previous/1/graphs/part-00000000.parquet").write_bytes(b"")
    before = snapshot(out)
    with pytest.raises(graphgram.StoreError, match=r"previous/1/graphs/part-00000000\.parquet is"):
        restore(out)
    assert before.items() <= snapshot(out).items()


@pytest.mark.parametrize(("kept", "is_asked"), [(17, True), (18, False)])
def test_it_asks_only_when_most_graphs_would_go(graphs, large, out, tmp_path, kept, is_asked):
    run(large, out)
    before = snapshot(out)
    fewer = write_named(tmp_path / "fewer.parquet", graphs[:kept])
    with asking(lambda question: False):
        if is_asked:
            with pytest.raises(graphgram.InputError, match="is left as it was"):
                run(fewer, out)
            assert snapshot(out) == before
        else:
            assert len(run(fewer, out)) == kept


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "more", "code", "graphs_left"),
    [(b"\n", [], 2, 35), (b"y\n", [], 0, 5), (b"", ["--yes"], 0, 5)],
    ids=["enter", "yes", "flag"],
)
def test_a_terminal_is_asked(large, small, out, typed, more, code, graphs_left):
    run(large, out)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    command = [*COMMAND, "run", small, "--store", out, *flags(QUICK), *more]
    with subprocess.Popen(command, stdin=terminal, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError, match="Input/output error"):  # noqa: PT012
            while True:  # This is how a terminal says that its last user has gone.
                shown += os.read(keyboard, 4096)
    os.close(keyboard)
    assert (process.returncode, len(graphgram.open(out))) == (code, graphs_left)
    assert (b"Replace the collection? [y/N]" in shown) == (not more)


@pytest.mark.slow
def test_a_script_is_warned_and_not_asked_even_under_the_default_store(graphs, tmp_path):
    for year, part in (("2024", graphs[:35]), ("2025", graphs[35:])):
        (tmp_path / year).mkdir()
        write_named(tmp_path / year / "data.parquet", part)
        ran = cli("run", f"{year}/data.parquet", *flags(QUICK), cwd=tmp_path, input="")
    assert ran.returncode == 0
    assert "replaces the 35 graphs" in ran.stderr
    assert "replaced  35 graphs from 2024/data.parquet" in ran.stdout
    assert "35 kept" in cli("restore", "data.graphgram", cwd=tmp_path).stdout


class Killed(BaseException):
    pass


@pytest.mark.slow
def test_a_store_that_is_its_own_source_survives_a_kill_at_every_move(
    graphs, large, small, tmp_path, monkeypatch
):
    settings = {"kernels": ["wl"], "combine.steps": 0, "source.shard_size": 20}
    run(large, tmp_path / "whole", settings)
    append(small, tmp_path / "whole")
    move, moves_left = Objects.move, [np.inf]

    def move_or_die(*arguments):
        moves_left[0] -= 1
        if moves_left[0] < 0:
            raise Killed
        move(*arguments)

    monkeypatch.setattr(Objects, "move", move_or_die)
    for moves in range(100):
        store = shutil.copytree(tmp_path / "whole", tmp_path / f"killed{moves}")
        moves_left[0] = moves
        try:
            run(store, store, settings)
            break
        except Killed:
            moves_left[0] = np.inf
        if moves % 2:
            verify(store, repair=True)
        assert graphgram.open(store).ids == graphs.ids.tolist()
        assert run(store, store, settings).ids == graphs.ids.tolist()
    assert 20 < moves < 99


def test_an_appended_copy_under_another_id_is_not_dropped(graphs, large, out, tmp_path):
    run(large, out)
    twin = replace(graphs[:1], ids=np.array(["twin"], object))
    append(write_named(tmp_path / "twin.parquet", twin), out)
    before = snapshot(out)
    with pytest.raises(graphgram.InputError, match=r"lack 1 graphs .* such as 'twin'"):
        run(write_named(tmp_path / "all.parquet", graphs), out)
    assert snapshot(out) == before


def test_generated_ids_may_change_if_every_copy_is_there(out, tmp_path):
    def smiles(name, lines):
        (tmp_path / name).write_text("\n".join(lines.split()))
        return tmp_path / name

    settings = {"kernels": ["wl"]}
    run(smiles("first.smi", "CC CCO CCN"), out, settings)
    append(smiles("later.smi", "CCO CCCC"), out)
    with pytest.raises(graphgram.InputError, match="lack 1 graphs that were appended"):
        run(smiles("one_copy.smi", "CC CCO CCN CCCC"), out, settings)
    assert len(run(smiles("joined.smi", "CC CCO CCN CCO CCCC"), out, settings)) == 5


def test_learning_again_on_appended_graphs_is_all_or_nothing(large, small, out, monkeypatch):
    run(large, out)
    before = everything(append(small, out))
    with monkeypatch.context() as patch:
        patch.setattr("graphgram.stages.neighbors.fit", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run(large, out, {"seed": 3})
    assert everything(graphgram.open(out)) == before
    assert run(large, out, {"seed": 3}).summary()["appended_since_fit"] == 0
