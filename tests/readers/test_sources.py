import gzip
import os
import subprocess
import sys

import numpy as np
import pytest

from graphgram.errors import GraphgramWarning, InputError
from graphgram.readers import SourceSettings, open_sources, read_graphs


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def tu(tmp_path):
    folder = tmp_path / "PAIR"
    folder.mkdir()
    (folder / "PAIR_A.txt").write_text("1, 2\n")
    (folder / "PAIR_graph_indicator.txt").write_text("1\n1\n")
    return folder


def opened(*paths, **settings):
    return open_sources(SourceSettings(paths=paths, **settings))


def test_settings_take_one_path_and_numbers_for_columns():
    settings = SourceSettings.parse({"paths": "a.csv", "class_column": 2020})
    assert (settings.paths, settings.class_column) == (("a.csv",), "2020")


def test_batches_are_full_across_rejects_and_files(save):
    first = save("first.smi", "C a\nC( x\nCC b\nCCC c\n")
    second = save("second.smi", "N d\nN( y\nNN e\n")
    batches = list(opened(first, second, shard_size=2).batches())
    assert [batch.graphs.ids.tolist() for batch in batches] == [["a", "b"], ["c", "d"], ["e"]]
    assert [reject.id for batch in batches for reject in batch.rejects] == ["x", "y"]


def test_a_last_batch_may_carry_only_rejects(save):
    batches = list(opened(save("a.smi", "C a\nCC b\nC( x\n"), shard_size=2).batches())
    assert [(len(batch.graphs), len(batch.rejects)) for batch in batches] == [(2, 0), (0, 1)]


@pytest.mark.parametrize("shard_size", [1, 2, 100])
def test_a_repeated_id_can_be_rejected_within_and_across_files(save, shard_size):
    first, second = save("first.smi", "C 7\nN 007\nO 7\n"), save("second.smi", "S 8\nP 007\n")
    batches = list(opened(first, second, shard_size=shard_size, repeated_ids="reject").batches())
    assert [label for batch in batches for label in batch.graphs.node_labels] == [6, 7, 16]
    assert [reject for batch in batches for reject in batch.rejects] == [
        (str(first), 3, "7", "an earlier graph has the same id"),
        (str(second), 2, "007", "an earlier graph has the same id"),
    ]


def test_key_and_ids_ignore_names_compression_and_shard_size(save, tmp_path):
    plain = save("a.csv", "smiles\nCCO\n")
    packed = tmp_path / "b.csv.gz"
    packed.write_bytes(gzip.compress(plain.read_bytes()))
    assert opened(plain).key == opened(packed, shard_size=7, format="smiles").key
    assert read_graphs(plain).ids.tolist() == read_graphs(packed).ids.tolist()


def test_key_follows_content_order_and_how_the_content_is_read(save):
    a, b = save("a.smi", "CCO x\n"), save("b.smi", "CCN x\n")
    nameless = save("a.txt", "CCO x\n")
    every = [
        opened(a),
        opened(b),
        opened(a, b),
        opened(b, a),
        opened(a, class_column=2),
        opened(nameless),
    ]
    assert len({sources.key for sources in every}) == len(every)


def test_mistakes_show_on_opening(save, tu, tmp_path):
    table = save("table.csv", "smiles\nC\n")
    os.mkfifo(tmp_path / "pipe.csv")
    for paths, settings, message in [
        ([], {}, "nothing to read"),
        ([tmp_path / "tabel.csv"], {}, "no such file or folder. Did you mean 'table.csv'"),
        ([""], {}, "no such file or folder"),
        ([tmp_path / "pipe.csv"], {}, "a pipe"),
        ([save("a.dat", "C\n")], {}, "set source.format"),
        ([tu], {"id_column": "name"}, "source.id_column is set, but .* is a TU dataset"),
        (
            [table, save("copy.csv", "smiles\nC\n")],
            {},
            "table.csv and .*copy.csv have the same content",
        ),
        ([tu, table], {}, "PAIR has no node labels.*table.csv has node labels"),
    ]:
        with pytest.raises(InputError, match=message):
            opened(*paths, **settings)


def test_format_overrides_the_name(save):
    assert read_graphs(save("a.dat", "CO\n"), format="smiles").node_labels.tolist() == [6, 8]


def test_without_rdkit_tu_reads_and_smiles_names_the_extra(save, tu):
    script = (
        "import sys; sys.modules['rdkit'] = None; from graphgram.readers import read_graphs;"
        "print(len(read_graphs(sys.argv[1]))); read_graphs(sys.argv[2])"
    )
    command = [sys.executable, "-c", script, tu, save("a.smi", "C\n")]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.stdout == "1\n"
    assert "'chem' extra" in result.stderr


def test_read_graphs_takes_paths_singly_or_in_a_list(save):
    a, b = save("a.smi", "C a\n"), save("b.smi", "N b\n")
    assert read_graphs(a, str(b)).ids.tolist() == read_graphs([a, b]).ids.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("cells", "classes", "dtype"),
    [
        (["3.0", "-1"], [3, -1], np.int64),
        (["3", ""], ["3", None], object),
        (["3", "high"], ["3", "high"], object),
        (["1_2", "12"], ["1_2", "12"], object),
    ],
)
def test_classes_are_integers_only_when_all_are_whole(save, cells, classes, dtype):
    path = save("a.csv", "smiles,y\n" + "".join(f"C,{cell}\n" for cell in cells))
    found = read_graphs(path, class_column="y").classes
    assert (found.tolist(), found.dtype) == (classes, dtype)


def test_a_blank_class_column_gives_no_classes(save):
    assert read_graphs(save("a.csv", "smiles,y\nC,\n"), class_column="y").classes is None


def test_rejects_give_one_warning(save):
    with pytest.warns(
        GraphgramWarning, match=r"(?s)5 of 6 records.*line 2: .*ring.*and 2 more"
    ) as caught:
        assert len(read_graphs(save("a.smi", "C\n" + "C1\n" * 5), max_rejected=0.9)) == 1
    assert [warning.filename for warning in caught] == [__file__]


def test_no_usable_graph_is_an_error(save):
    with pytest.raises(InputError, match=r"(?s)no usable graph.*line 1: .*unclosed ring"):
        read_graphs(save("a.smi", "C1\n"))
