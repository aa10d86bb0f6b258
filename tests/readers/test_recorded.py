"""New sources are read by a store's recorded settings, under one rule."""

import json
import pickle

import pytest
from rdkit import Chem

from graphgram import InputError
from graphgram.readers import SourceSettings, open_sources
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.recorded import RecordedReading, open_as_recorded


def tables(folder, graph="graph_id", label="label", names=("nodes", "edges")):
    return {
        f"{folder}/{names[0]}.csv": f"{graph},node_id,{label}\n{folder},a,C\n{folder},b,O\n",
        f"{folder}/{names[1]}.csv": f"{graph},source,target\n{folder},a,b\n",
    }


FILES = {
    "store.csv": "name,mol,kind\ns,CCC,x\nt,CCCC,y\n",
    "both.csv": "kind,mol,name\nx,CCO,b\n",
    "no_class.csv": "mol,name\nCCN,n\n",
    "no_id.csv": "mol,kind\nCCS,y\n",
    "neither.csv": "mol\nCCF\n",
    "usual.csv": "smiles,name,kind\nCCBr,u,x\n",
    "usual2.csv": "smiles,name,kind\nCCI,v,y\n",
    "one.sdf": Chem.MolToMolBlock(Chem.MolFromSmiles("CO")) + "> <name>\nm\n\n$$$$\n",
    "one.jsonl": json.dumps({"edge_index": [[0], [1]], "node_feat": [[6], [8]], "id": "j"}),
    "tu/T_A.txt": "1, 2\n",
    "tu/T_graph_indicator.txt": "1\n1\n",
    "tu/T_node_labels.txt": "6\n8\n",
    "tu/T_edge_labels.txt": "1\n",
    **tables("own", graph="mol"),
    "own/graphs.csv": "mol,label\nown,x\n",
    **tables("same", graph="mol"),
    **tables("plain"),
    **tables("unnamed", names=("a", "b")),
    **tables("atoms", graph="mol", label="atom"),
}
MOLECULES = {
    "paths": "store.csv",
    "smiles_column": "mol",
    "id_column": "name",
    "class_column": "kind",
}
FORCED = {"paths": "store.csv", "format": "smiles", "id_column": "name"}
TABLES = {"paths": "own", "id_column": "mol"}
UNNAMED = "an id made from the content"


@pytest.fixture
def read(save, monkeypatch):
    """Return the ids, classes and left-out settings of new files, for a store with `stored`."""
    monkeypatch.chdir(save(FILES))

    def read(stored, paths, is_query=False, **given):
        own = open_sources(SourceSettings.parse(stored))
        reading = RecordedReading(
            "out",
            own.settings.model_dump(mode="json"),
            own.sources[0].columns,
            own.qualified,
            own.contents,
            own.formats,
            edges=sum(len(batch.graphs.edges) for batch in own.batches()),
        )
        settings = SourceSettings.parse({"paths": paths.split(), **given})
        sources, warnings = open_as_recorded(settings, reading, is_query)
        (batch,) = sources.batches()
        ids = [UNNAMED if ":" in name else name for name in batch.graphs.ids]
        classes = None if batch.graphs.classes is None else batch.graphs.classes.tolist()
        left_out = {
            key for key in SourceSettings.model_fields if f"source.{key} (" in " ".join(warnings)
        }
        return ids, classes, left_out

    return read


@pytest.mark.parametrize(
    ("stored", "paths", "ids", "classes", "left_out"),
    [
        (MOLECULES, "both.csv", ["b"], ["x"], ""),
        (MOLECULES, "no_class.csv", ["n"], None, "class_column"),
        (MOLECULES, "no_id.csv", [UNNAMED], ["y"], "id_column"),
        (MOLECULES, "neither.csv", [UNNAMED], None, "id_column class_column"),
        (MOLECULES, "usual.csv usual2.csv", ["u", "v"], ["x", "y"], "smiles_column"),
        (MOLECULES, "one.sdf", ["m"], None, "smiles_column class_column"),
        (MOLECULES, "both.csv tu", ["b", UNNAMED], ["x", None], ""),
        (FORCED, "one.sdf", ["m"], None, "format"),
        (FORCED, "no_id.csv", [UNNAMED], None, "id_column"),
        (FORCED, "tu", [UNNAMED], None, "format id_column"),
        (TABLES, "same", ["same"], None, ""),
        (TABLES, "plain", ["plain"], None, "id_column"),
        (TABLES, "unnamed", ["unnamed"], None, "id_column"),
        (TABLES, "atoms", ["atoms"], None, "node_labels node_attributes edge_labels"),
        (TABLES, "one.jsonl", ["j"], None, "id_column node_labels node_attributes edge_labels"),
        # The nodes' labels have the name of the store's classes, and stay labels.
        (TABLES | {"class_column": "label"}, "same", ["same"], None, "class_column"),
    ],
)
def test_a_setting_applies_if_the_sources_have_what_it_names(
    read, stored, paths, ids, classes, left_out
):
    assert read(stored, paths) == (ids, classes, set(left_out.split()))


@pytest.mark.parametrize(
    ("stored", "paths", "setting"),
    [
        (MOLECULES, "both.csv no_id.csv", "id_column"),
        (MOLECULES, "no_class.csv both.csv", "class_column"),
        (MOLECULES, "both.csv usual.csv", "smiles_column"),
        (TABLES, "same atoms", "node_labels"),
    ],
)
def test_sources_are_refused_if_only_some_have_it(read, stored, paths, setting):
    with pytest.raises(InputError, match=rf"source\.{setting}.*store's own.*separate commands"):
        read(stored, paths)


def test_given_settings_always_apply(read):
    assert read(MOLECULES, "both.csv", id_column="kind", class_column=None) == (["x"], None, set())
    with pytest.raises(InputError, match="no such column") as caught:
        read(MOLECULES, "no_id.csv", id_column="name")
    assert "store's own" not in str(caught.value)


def test_labels_that_the_stores_config_named_always_apply(read):
    with pytest.raises(InputError, match=r"source\.node_labels names 'label'.*store's own"):
        read(TABLES | {"node_labels": "label"}, "atoms")


def test_a_query_needs_no_classes(read):
    assert read(MOLECULES, "no_class.csv both.csv", is_query=True) == (["n", "b"], None, set())


def test_the_error_keeps_its_setting_between_processes():
    error = pickle.loads(pickle.dumps(UnmetSettingError("No such column.", "id_column")))
    assert (str(error), error.setting) == ("No such column.", "id_column")
