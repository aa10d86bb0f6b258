import gzip
import pickle
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem, RDConfig, rdBase

from graphgram.errors import GraphgramWarning, InputError
from graphgram.readers import SourceSettings, open_sources, read_graphs

TABLE = 'name,smiles,activity\n007,CCO,1\nCafé,C=O,0\n"1,2-diol",OCCO,3\n'
ATOMS = [[6, 6, 8], [6, 8], [8, 6, 6, 8]]
NCI = Path(RDConfig.RDDataDir, "NCI/first_5K.smi")


@pytest.fixture
def read(tmp_path):
    """Return a function that saves text or bytes under a name, and reads its one batch."""

    def read(content, name="table.csv", **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        [batch] = open_sources(SourceSettings(paths=path, **settings)).batches()
        return batch

    return read


def atoms(batch):
    return [graph.node_labels.tolist() for graph in batch.graphs]


def bonds(graph):
    return dict(zip(map(tuple, graph.edges.tolist()), graph.edge_labels.tolist(), strict=True))


@pytest.mark.parametrize(
    ("smiles", "numbers", "types"),
    [
        ("C", [6], {}),
        ("[H]OC=C", [8, 6, 6], {(0, 1): 1, (1, 2): 2}),
        ("[2H]C#N", [1, 6, 7], {(0, 1): 1, (1, 2): 3}),
        ("C1=COC=C1", [6, 6, 8, 6, 6], dict.fromkeys([(0, 1), (1, 2), (2, 3), (3, 4), (0, 4)], 12)),
        ("[Na+].C[O-]", [11, 6, 8], {(1, 2): 1}),
        ("[Mo]$[Mo]", [42, 42], {(0, 1): 4}),
        ("CN->[Pt]", [6, 7, 78], {(0, 1): 1, (1, 2): 17}),
        ("*~C", [0, 6], {(0, 1): 0}),
        ("C" * 300, [6] * 300, {(atom, atom + 1): 1 for atom in range(299)}),
    ],
)
def test_atoms_and_bonds(read, smiles, numbers, types):
    batch = read(f"smiles\n{smiles}\n")
    assert batch.graphs.node_labels.tolist() == numbers
    assert bonds(batch.graphs) == types
    assert not any(batch.dropped)


def test_nci_molecules_match_a_plain_walk_with_rdkit():
    with pytest.warns(GraphgramWarning, match="of 4,999 records"):
        graphs = read_graphs(NCI)
    smiles = {name: text for text, name in map(str.split, NCI.read_text().splitlines())}
    assert len(graphs) > 4980
    for graph in graphs[::5]:
        with rdBase.BlockLogs():
            molecule = Chem.MolFromSmiles(smiles[graph.ids[0]])
        assert graph.node_labels.tolist() == [atom.GetAtomicNum() for atom in molecule.GetAtoms()]
        assert bonds(graph) == {
            tuple(sorted([bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()])): int(bond.GetBondType())
            for bond in molecule.GetBonds()
        }


@pytest.mark.parametrize(
    ("smiles", "cause"),
    [
        ("CN(C)(C)(C)C", "Explicit valence for atom # 1 N"),
        ("c1cccc1", "Can't kekulize"),
        ("C1CC", "unclosed ring"),
        ("CC?C", "syntax error"),
        ("CC O", "a space"),
        ("CCé", "a character that SMILES does not use"),
        ('"CC\nO"', "a character that SMILES does not use"),
        ("", "the SMILES is empty"),
    ],
)
def test_a_bad_smiles_is_rejected_quietly_with_its_cause(read, capfd, smiles, cause):
    batch = read(
        f"id,smiles,y\na,C,1\n\nb,{smiles},2\nc,[H+].[H-],3\n", id_column="id", class_column="y"
    )
    [reject] = batch.rejects
    assert (Path(reject.file).name, reject.line, reject.id) == ("table.csv", 4, "b")
    assert cause in reject.reason
    assert (batch.graphs.ids.tolist(), batch.graphs.classes.tolist()) == (["a", "c"], ["1", "3"])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.rstrip(),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace("\n", "\n,,\n\n"),
        TABLE.replace("\n", ",,\n"),
        TABLE.replace("name,smiles,activity", " Name , SMILES ,ACTIVITY"),
        TABLE.replace("smiles", "Canonical SMILES"),
        TABLE.replace("smiles", "structure"),
        "Screen 4, plate B\n\n" + TABLE,
        "sep=;\nname;smiles;activity\n007;CCO;1,0\nCafé;C=O;0\n1,2-diol;OCCO;3.0\n",
        "activity\tname\tsmiles\n1\t007\tCCO\n0\tCafé\tC=O\n3\t1,2-diol\tOCCO\n",
        "name|smiles|activity\n007|CCO|1\nCafé|C=O|0\n1,2-diol|OCCO|3\n",
        "name  smiles activity\n007  CCO 1\nCafé C=O 0\n1,2-diol OCCO 3\n",
        *(
            TABLE.encode(name)
            for name in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
        ),
        gzip.compress(TABLE.encode(), mtime=0),
    ],
    ids=lambda content: "",
)
def test_tables_as_people_save_them(read, content):
    batch = read(content, id_column="name", class_column="activity")
    assert atoms(batch) == ATOMS
    assert batch.graphs.ids.tolist() == ["007", "Café", "1,2-diol"]
    assert batch.graphs.classes.tolist() == ["1", "0", "3"]
    assert batch.rejects == []


@pytest.mark.parametrize(
    "content",
    [
        "CCO\nC=O\nOCCO\n",
        "molecule\nCCO\nC=O\nOCCO\n",
        'Canonical SMILES\n"CCO"\n"C=O"\n"OCCO"\n',
        "a,CCO,1\nb,C=O,0\nc,OCCO,1\n",
        "No,Structure,Toxic\n1,CCO,N\n2,C=O,N\n3,OCCO,P\n",
        "Results,,\nid,mol,note\na,CCO,x\nb,C=O,y\nc,OCCO,z\n",
        "smiles_length,isomeric_smiles\n3,CCO\n3,C=O\n4,OCCO\n",
        "smiles,name\nCCO,a\nC=O,b\nOCCO,1,2-diol\n",
    ],
)
def test_only_the_smiles_column_is_guessed(read, content):
    batch = read(content)
    assert atoms(batch) == ATOMS
    assert [name.split(":")[1] for name in batch.graphs.ids] == ["1", "2", "3"]
    assert (batch.graphs.classes, batch.rejects) == (None, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "C1CC,ring\nCCO,ethanol\n"),
        ("a.csv", "unknown,1\nCCO,2\n"),
        ("a.csv", ",blank\nCCO,ethanol\n"),
        ("a.smi", "not_a_smiles first\nCCO ethanol\n"),
    ],
)
def test_a_bad_first_record_is_not_taken_for_a_header(read, name, content):
    batch = read(content, name)
    assert (atoms(batch), [reject.line for reject in batch.rejects]) == ([[6, 6, 8]], [1])


def test_a_class_may_have_the_name_of_its_column(read):
    batch = read("mol,active\nCCO,active\nCC,inactive\n", class_column="active")
    assert batch.graphs.classes.tolist() == ["active", "inactive"]


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("CCO 007\nC=O é\n", ["007", "é"]),
        ("# a comment\nSMILES Name\nCCO a\nC=O b\n", ["a", "b"]),
        ("CCO ethyl alcohol\nC=O N,N-nothing\n", ["ethyl alcohol", "N,N-nothing"]),
        ("CCO\tethyl alcohol\t1\nC=O\tvitamin C\t0\n", ["ethyl alcohol", "vitamin C"]),
        ("CCO a 1.5\nC=O b 2.5\n", ["a", "b"]),
        ("CCO |$;;R$| a\nC=O |$R;$| b\n", ["a", "b"]),
    ],
)
def test_the_second_field_of_a_smi_line_is_the_id(read, content, ids):
    batch = read(content, "a.smi")
    assert (atoms(batch), batch.graphs.ids.tolist(), batch.rejects) == (ATOMS[:2], ids, [])


def test_names_that_read_as_smiles_stay_names(read):
    assert atoms(read("C CO\nN NO\n", "a.smi")) == [[6], [7]]


def test_a_smi_line_without_a_name_gets_its_record_number(read):
    first, second = read("CCO a\n\nC=O\n", "a.smi").graphs.ids
    assert (first, second.split(":")[1]) == ("a", "2")


def test_classes_in_the_place_of_names_need_the_setting(read):
    content = "CCO 1\nCCN 0\n" * 10
    with pytest.raises(InputError, match=r"keeps repeating \(1, 0\).*source\.class_column to 2"):
        read(content, "a.smi")
    assert read(content, "a.smi", class_column=2).graphs.classes.tolist() == ["1", "0"] * 10


def test_columns_by_number_and_numbers_as_names(read):
    assert read("a,CCO,x\nb,CC,y\n", id_column=1, class_column=3).graphs.classes.tolist() == [
        "x",
        "y",
    ]
    assert read("smiles,3,1\nCCO,x,y\n", class_column=1).graphs.classes.tolist() == ["y"]


def test_spellings_of_classes(read):
    spellings = {
        "3.0": "3",
        "+3": "3",
        "-1.0e+00": "-1",
        "2.5": "2.5",
        "1E3": "1E3",
        "": None,
        "NA": None,
    }
    content = "smiles,y\n" + "".join(f"C,{text}\n" for text in spellings)
    assert read(content, class_column="y").graphs.classes.tolist() == list(spellings.values())


@pytest.mark.parametrize(
    ("content", "settings", "reason"),
    [
        ("id,y,smiles\na,1,C\n1,2-diol,0,OCCO\n", {}, "has 4 cells but the table has 3 columns"),
        ("C a 1\nC b 1\nCCO ethyl alcohol 0\n", {"class_column": 3}, "has 4 cells"),
        ("id,smiles\na,C\n,CC\n", {"id_column": "id"}, "the id is empty"),
        ("id,y,smiles\na,1,C\nb\n", {}, "the SMILES is empty"),
    ],
)
def test_a_row_that_does_not_fit_is_rejected(read, content, settings, reason):
    [reject] = read(content, **settings).rejects
    assert reject.line == 3
    assert reason in reject.reason


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (
            TABLE,
            {"class_column": "activty"},
            "source.class_column is 'activty'.*Did you mean 'activity'",
        ),
        ("CCO,a\n", {"id_column": "name"}, "No header was found.*from 1 to 2"),
        ("CCO,a\n", {"id_column": 3}, "no such column"),
        ("reactant,product\nCCO,CC=O\n", {}, "1 'reactant', 2 'product'. Set source.smiles_column"),
        ("smiles,y,y\nC,1,2\n", {"class_column": "y"}, "several columns are named 'y'"),
        ("name,toxic\nwater,N\n", {}, "no column is named SMILES"),
        ('smiles,name\nC,a\nCC,"b\nCCC,c\n', {}, "line 3: a quoted cell is not closed"),
        ("smiles\n", {}, "no molecules"),
        ("", {}, "no molecules"),
        (b"\1\0\0\0\2", {}, "not a text file"),
        (gzip.compress(TABLE.encode(), mtime=0)[:-9], {}, "damaged or cut off"),
        (TABLE.encode("utf-16")[:-1], {}, r"not utf-16 text.*source\.encoding"),
    ],
    ids=lambda value: "",
)
def test_tables_that_cannot_be_read(read, content, settings, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read(content, **settings)


def test_the_setting_settles_which_column_holds_the_smiles(read):
    assert atoms(read("reactant,product\nCCO,C=O\n", smiles_column="product")) == [[6, 8]]


@given(st.text('CON=(1, \t;"#\né\0', max_size=30), st.sampled_from(["a.csv", "a.smi"]))
def test_any_text_gives_a_result_or_a_clean_error(text, name):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(text, encoding="utf-8")
        try:
            [batch] = open_sources(SourceSettings(paths=Path(folder, name))).batches()
        except InputError:
            return
    assert 1 <= len(batch.graphs) + len(batch.rejects) <= text.count("\n") + 1
    assert (batch.graphs.node_counts > 0).all()


def test_jobs_can_be_sent_to_other_processes(tmp_path):
    (tmp_path / "a.csv").write_text(TABLE, encoding="utf-8")
    [source] = open_sources(SourceSettings(paths=tmp_path / "a.csv")).sources
    jobs = pickle.loads(pickle.dumps(list(source.split(1))))
    assert [job().graphs.node_labels.tolist() for job in reversed(jobs)] == ATOMS[::-1]


def test_bbbp_accounts_for_every_row(data):
    settings = SourceSettings(paths=data / "smiles/BBBP.csv", id_column="num", class_column="p_np")
    batches = list(open_sources(settings).batches())
    rejects = [reject for batch in batches for reject in batch.rejects]
    assert sum(len(batch.graphs) for batch in batches) + len(rejects) == 2050
    assert (rejects[0].line, rejects[0].id) == (61, "60")
    assert all("valence" in reject.reason for reject in rejects)


@pytest.mark.parametrize(
    ("name", "first_atoms"),
    [
        ("HIV.csv", 19),
        ("chembl_5thresh.csv.gz", 35),
        ("moses_test.csv.gz", 22),
        ("moses_test_scaffolds.csv.gz", 24),
        ("muv.csv.gz", 26),
        ("qm9.csv.gz", 1),
        ("zinc250k.smi.gz", 24),
    ],
)
def test_public_tables_start_at_their_first_molecule(data, name, first_atoms):
    batch = next(
        open_sources(SourceSettings(paths=data / "smiles" / name, shard_size=100)).batches()
    )
    assert (len(batch.graphs), batch.rejects) == (100, [])
    assert batch.graphs.node_counts[0] == first_atoms
