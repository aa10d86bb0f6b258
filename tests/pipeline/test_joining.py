"""`export --join` gives each row the data of its own record, or none."""

import csv
import json
import shutil

import pytest

import graphgram
from graphgram.serving.export import join as joining
from graphgram.serving.export import rejects
from running import append, run

SETTINGS = {"kernels": ["wl"], "source.id_column": "id"}
FIRST = "id,smiles,note\n1,CC,one\n2,CO,two\n3,CN,three\n"
# Each has a reject, on the line where the other has a graph. The id 5 stands for two molecules.
MONDAY = "id,smiles,note\n4,C(C,broken\n5,CCO,five\n6,CCN,six\n"
TUESDAY = "id,smiles,note\n4,CCC,four\n5,CCCl,impostor\n7,CCF,seven\n"
NOTES = dict(zip("1235647", ["one", "two", "three", "five", "six", "four", "seven"], strict=True))


def joined(store, what, tmp_path, join=True):
    graphgram.open(store).export(what, tmp_path / "joined.csv", join=join)
    with (tmp_path / "joined.csv").open(encoding="utf-8-sig") as file:
        return [(row["id"], row["note"]) for row in csv.DictReader(file)]


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def in_three_folders(out, tmp_path, monkeypatch):
    """A store of three files that were each called new.csv, and named from their own folder."""
    for day, text in {"first": FIRST, "monday": MONDAY, "tuesday": TUESDAY}.items():
        monkeypatch.chdir(write(tmp_path / day / "new.csv", text).parent)
        if day == "first":
            run("new.csv", out, SETTINGS)
        else:
            append("new.csv", out)
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("in_three_folders")
def test_files_of_one_name_are_told_apart_from_any_folder(out, tmp_path):
    assert dict(joined(out, "clusters", tmp_path)) == NOTES
    assert joined(out, "rejects", tmp_path) == [("4", "broken"), ("5", "impostor")]


@pytest.mark.usefixtures("in_three_folders")
def test_moved_files_are_known_by_their_content_in_any_order(out, tmp_path):
    days = ("tuesday", "monday", "first")
    moved = [shutil.move(tmp_path / day / "new.csv", tmp_path / f"{day}.csv") for day in days]
    with pytest.raises(graphgram.InputError, match="--source says where it is now"):
        joined(out, "clusters", tmp_path)
    assert dict(joined(out, "clusters", tmp_path, moved)) == NOTES
    assert joined(out, "rejects", tmp_path, moved) == [("4", "broken"), ("5", "impostor")]


def test_a_join_in_small_batches_tells_rejects_from_graphs(out, tmp_path, monkeypatch):
    monkeypatch.setattr(joining, "_ROWS_AT_ONCE", 2)
    monkeypatch.setattr(rejects, "_ROWS_AT_ONCE", 2)
    rows = "id,smiles,note\n" + "".join(
        f"{n},C(,bad{n}\n{n},{'C' * n}O,ok{n}\n" for n in range(1, 6)
    )
    source = write(tmp_path / "a.csv", rows + "6,CN,ok6\n")
    run(source, out, SETTINGS | {"source.max_rejected": 1})
    assert joined(out, "clusters", tmp_path) == [(str(n), f"ok{n}") for n in range(1, 7)]
    assert joined(out, "rejects", tmp_path) == [(str(n), f"bad{n}") for n in range(1, 6)]

    write(source, rows + "6,CN,edited\n")
    assert [note for _, note in joined(out, "clusters", tmp_path)] == [""] * 5 + ["edited"]


def test_a_file_that_was_written_over_leaves_its_rows_empty(out, tmp_path, caplog):
    run(write(tmp_path / "first.csv", FIRST), out, SETTINGS)
    append(write(tmp_path / "new.csv", MONDAY), out)
    append(write(tmp_path / "new.csv", TUESDAY), out)
    assert dict(joined(out, "clusters", tmp_path)) == NOTES | {"5": "", "6": ""}
    assert "such as 5, 6, are not in those sources" in caplog.text
    assert joined(out, "rejects", tmp_path) == [("4", ""), ("5", "impostor")]


def test_format_1_cannot_tell_the_rejects_of_one_name_apart_and_says_so(out, tmp_path, caplog):
    run(write(tmp_path / "first.csv", FIRST), out, SETTINGS)
    append(write(tmp_path / "new.csv", MONDAY), out)
    append(write(tmp_path / "new.csv", TUESDAY), out)
    joined(out, "rejects", tmp_path)
    assert "Several files" not in caplog.text

    fields = json.loads((out / "manifest.json").read_text()) | {"format_version": 1}
    del fields["checksum"]
    fields["dataset"]["files"] = {
        digest: name
        for entry in fields["dataset"].pop("inputs")
        for digest, name in entry["files"].items()
    }
    for section, table in [
        ("clustering", "clusters"),
        ("clustering", "embedding"),
        ("clustering", "model"),
        ("neighbors", "lists"),
    ]:
        (fields[section][table],) = fields[section][table]
    (out / "manifest.json").write_text(json.dumps(fields))
    joined(out, "rejects", tmp_path)
    assert "Several files were read under the name" in caplog.text


def test_a_file_that_has_grown_gives_its_earlier_rows_too(out, tmp_path):
    run(write(tmp_path / "all.csv", FIRST), out, SETTINGS)
    append(write(tmp_path / "all.csv", FIRST + "4,CCC,four\n"), out)
    assert dict(joined(out, "clusters", tmp_path)) == {key: NOTES[key] for key in "1234"}


def test_a_store_that_moved_with_its_sources_finds_them(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "here/first.csv", FIRST).parent)
    run("first.csv", "out", SETTINGS)
    monkeypatch.chdir(shutil.copytree(tmp_path / "here", tmp_path / "there"))
    write(tmp_path / "here/first.csv", FIRST.replace("one", "edited"))
    assert dict(joined("out", "clusters", tmp_path))["1"] == "one"
