"""What holds for every format of graphs."""

import bz2
import gzip
import lzma
import pickle
import re
import shutil
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import writers
from builders import random_graphs
from graphgram import GraphgramWarning, InputError, read_graphs
from graphgram.packing import concatenate
from graphgram.readers import SourceSettings, open_sources

# These formats give the nodes labels or attributes, but not both.
ONE_MATRIX = (writers.jsonl, writers.parquet, writers.ogb)
NAMELESS = (writers.tu, writers.gin, writers.ogb, writers.graph6)
CLASSLESS = (writers.graph6, writers.npy)
BARE = (writers.karateclub, *CLASSLESS)
WITHOUT_ATTRIBUTES = (*BARE, writers.edge_lists, writers.gspan)
BINARY = (writers.parquet, writers.shards, writers.parquet_tables, writers.workbook, writers.npy)
TEXT = [write for write in writers.WRITERS if write not in BINARY]

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}

every_format = pytest.mark.parametrize("write", writers.WRITERS, ids=lambda write: write.__name__)
text_formats = pytest.mark.parametrize("write", TEXT, ids=lambda write: write.__name__)


def collection(seed, attributes=2, count=12):
    graphs = random_graphs(seed, count=count, attributes=attributes)
    return replace(graphs, ids=np.array(["007", "7", "8é", *map(str, range(9, 6 + count))], object))


def as_written(write, graphs):
    if write in BARE:
        return replace(graphs, node_labels=None, node_attributes=None, edge_labels=None)
    if write is writers.edge_lists:
        return replace(graphs, node_labels=None, node_attributes=None)
    if write is writers.gspan:
        return replace(graphs, node_attributes=None)
    if write in ONE_MATRIX and graphs.node_attributes is not None:
        return replace(graphs, node_labels=None)
    return replace(graphs, edge_labels=None) if write is writers.gin else graphs


def assert_same(found, graphs, write):
    expected = as_written(write, graphs)
    assert found.contents == expected.contents
    assert found.digests().tolist() == expected.digests().tolist()
    assert write in CLASSLESS or list(map(str, found.classes)) == graphs.classes.tolist()
    assert write in NAMELESS or found.ids.tolist() == graphs.ids.tolist()


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def content_of(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@every_format
@settings(max_examples=8)
@given(
    seed=st.integers(0, 10_000),
    attributes=st.sampled_from([0, 1, 3]),
    size=st.sampled_from([1, 5, 100]),
)
def test_a_random_collection_reads_back(write, seed, attributes, size):
    graphs = collection(seed, attributes)
    assume(len(graphs.edges))
    with tempfile.TemporaryDirectory() as folder:
        assert_same(read_graphs(write(Path(folder), graphs), shard_size=size), graphs, write)


@every_format
def test_jobs_need_no_files_and_can_run_in_any_order(write, tmp_path):
    graphs = collection(0)
    (source,) = open_sources(SourceSettings(paths=write(tmp_path, graphs))).sources
    jobs = [pickle.dumps(job) for job in source.split(5)]
    shutil.rmtree(tmp_path)
    parts = [pickle.loads(job)().graphs for job in reversed(jobs)]
    assert len(parts) == 3
    assert_same(concatenate(parts[::-1]), graphs, write)


@every_format
@pytest.mark.parametrize("how", ["zip", "tar", *COMPRESSORS, "folder", "glob", "named format"])
def test_however_it_is_packed_or_named(write, how, tmp_path):
    if write is writers.workbook and how in ("zip", "tar", *COMPRESSORS):
        write = writers.csv_tables  # A workbook is an archive itself, and is not packed again.
    graphs, folder = collection(1), tmp_path / "data set"
    folder.mkdir()
    path, given = write(folder, graphs), {}
    ids = read_graphs(path).ids
    (folder / "README.md").write_text("The SMILES of these graphs are elsewhere.")
    (folder / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    if how == "zip":
        with ZipFile(path := tmp_path / "data.zip", "w", ZIP_DEFLATED) as archive:
            for file in reversed(files_in(folder)):
                archive.write(file, file.relative_to(tmp_path))
                archive.writestr(f"__MACOSX/{file.relative_to(tmp_path)}", b"\0\5\x16\7")
    elif how == "tar":
        path = shutil.make_archive(tmp_path / "data", "gztar", tmp_path, folder.name)
    elif how in COMPRESSORS:
        for file in files_in(path := folder):
            if file.suffix != ".gz":
                Path(f"{file}.{how}").write_bytes(COMPRESSORS[how](file.read_bytes()))
                file.unlink()
    elif how == "named format":
        given = {"format": open_sources(SourceSettings(paths=path)).formats[0]}
    else:
        path = folder if how == "folder" else f"{folder}/**/*"
    assert_same(found := read_graphs(path, **given), graphs, write)
    assert found.ids.tolist() == ids.tolist()


@pytest.mark.parametrize(
    "write",
    [writers.jsonl, writers.parquet, writers.gin, writers.gspan],
    ids=lambda write: write.__name__,
)
def test_the_content_tells_the_format_whatever_the_name(write, tmp_path):
    graphs = collection(2)
    assert_same(
        read_graphs(write(tmp_path, graphs).rename(tmp_path / "download.csv")), graphs, write
    )


SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank rows at the end": lambda text: (text + "\n\n").encode(),
    "spaces at the ends of lines": lambda text: text.replace("\n", " \n").encode(),
}


@text_formats
@pytest.mark.parametrize("way", SAVED_AS)
def test_text_as_people_save_it(write, way, tmp_path):
    graphs = collection(3)
    path = write(tmp_path, graphs)
    for file in files_in(tmp_path):
        file.write_bytes(SAVED_AS[way](content_of(file).decode()))
    assert_same(read_graphs(path), graphs, write)


def decimal_commas(text, delimiter):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", re.sub(", ?", delimiter, text))


TYPED_AS = {
    "semicolons": lambda text: re.sub(", ?", ";", text),
    "tabs": lambda text: re.sub(", ?", "\t", text),
    "decimal commas": lambda text: decimal_commas(text, ";"),
    "decimal commas and tabs": lambda text: decimal_commas(text, "\t"),
    "blank rows": lambda text: text.replace("\n", "\n\n", 3),
    "labels as reals": lambda text: re.sub(
        r"(n\d+,(?:[^,\n]+,)??-?[01])\b(?![.é])(?=[,\n])", r"\1.0", text
    ),
    "a title": lambda text: f"Exported on 3 May, by the lab\n\n{text}",
    "other headers": lambda text: (
        text.replace("graph_id", " Graph ID ").replace("source", "SRC").replace("label", "Label")
    ),
}


@pytest.mark.parametrize(
    ("write", "way"),
    [(writers.csv_tables, way) for way in TYPED_AS]
    + [(writers.tu, way) for way in list(TYPED_AS)[:5]],
)
def test_tables_as_spreadsheets_save_them(write, way, tmp_path):
    graphs, changed = collection(3), False
    path = write(tmp_path, graphs)
    for file in files_in(tmp_path):
        changed |= (text := TYPED_AS[way](file.read_text())) != file.read_text()
        file.write_text(text)
    assert changed
    assert_same(read_graphs(path), graphs, write)


INSERTIONS = [
    b"-1",
    b"99999999999999999999",
    b"1e999",
    b"nan",
    b"null",
    b"0.5",
    b"[",
    b"]",
    b"{",
    b'"',
    b",",
    b"\n",
    b"\0",
    b"\xff",
    b"<",
    b" ",
]


@every_format
@settings(max_examples=60)
@given(data=st.data())
@pytest.mark.slow
def test_a_mutated_file_gives_a_result_or_a_clean_error(write, data):
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore", category=GraphgramWarning),
    ):
        path = write(
            Path(folder), collection(4, attributes=data.draw(st.sampled_from([0, 2])), count=4)
        )
        file = data.draw(st.sampled_from(files_in(Path(folder))))
        content = content_of(file)
        start = data.draw(st.integers(0, len(content)))
        stop = start + data.draw(st.sampled_from([0, 1, 3, 20, len(content)]))
        file.write_bytes(
            content[:start] + data.draw(st.sampled_from([b"", *INSERTIONS])) + content[stop:]
        )
        try:
            graphs = read_graphs(path)
        except InputError as error:
            message = str(error)
        else:
            message = folder
            assert graphs.node_counts.min() > 0
            assert len(set(graphs.ids)) == len(graphs)
            assert (
                graphs.endpoints()
                < np.repeat(graphs.node_offsets[1:], np.diff(graphs.edge_offsets))[:, None]
            ).all()
            assert graphs.node_attributes is None or np.isfinite(graphs.node_attributes).all()
        assert folder in message


@pytest.mark.parametrize(
    "write", [w for w in writers.WRITERS if w not in WITHOUT_ATTRIBUTES], ids=lambda w: w.__name__
)
def test_a_nan_attribute_is_rejected_and_the_classes_stay_aligned(write, tmp_path):
    graphs = collection(5)
    graphs.node_attributes[graphs.node_offsets[4], 1] = np.nan
    path = write(tmp_path, graphs)
    (batch,) = open_sources(SourceSettings(paths=path)).batches()
    assert_same(batch.graphs, graphs[np.arange(12) != 4], write)
    (reject,) = batch.rejects
    assert reject.file.startswith(str(tmp_path))
    assert "attribute" in reject.reason
    assert reject.id.endswith(":5" if write in NAMELESS else graphs.ids[4])
    with pytest.raises(InputError, match=rf"{reject.file}, line {reject.line}: .*source\.strict"):
        read_graphs(path, strict=True)


@every_format
@pytest.mark.parametrize("path", [".", "../set", "**/*"])
def test_relative_paths(write, path, tmp_path, monkeypatch):
    (folder := tmp_path / "set").mkdir()
    write(folder, graphs := collection(6))
    monkeypatch.chdir(folder)
    assert_same(read_graphs(path), graphs, write)
