"""The fingerprints against RDKit's own."""

import csv
import gzip
from itertools import islice

import numpy as np
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator as generators
from rdkit.Chem.MolStandardize import rdMolStandardize

import graphgram
from builders import molecules, random_graphs, random_smiles
from graphgram import AtomPairKernel, ECFPKernel, TorsionKernel

AWKWARD = [
    "C",
    "[Na+].[Cl-]",
    "[H][H]",
    "[2H]O[2H]",
    "[2H][C@H](C)O",
    "[13CH3][C@H](C)N",
    "C[C@H]1CC[C@@H](C)CC1",
    "C[S@](=O)c1ccccc1",
    "[H]/N=C(/C)CC",
    "C/C=C/C=C\\C",
    "C[N+](C)(C)CC(=O)[O-]",
    "O=[N+]([O-])c1cc[nH+]cc1.[Br-]",
    "Cc1ccc([N+](=O)[O-])cc1",
    "N->[Pt](<-N)(Cl)Cl",
    "CCO.COC",
    "COC.CCO",
    "C12C3C4C1C5C2C3C45",
    "C1" + "C" * 80 + "C1",
]
SETTINGS = [
    {},
    {"radius": 3, "counts": True, "parent": False},
    {"counts": True, "chirality": True},
    {"chirality": True, "parent": False},
    {"chirality": True, "neutralize": True},
]


def read(folder, smiles):
    path = folder / "molecules.smi"
    path.write_text("\n".join(smiles))
    return graphgram.read_graphs(path)


def parent_of(molecule):
    """Take the slow way, through the text of each fragment."""
    for atom in molecule.GetAtoms():
        atom.SetIsotope(0)
    fragments = map(Chem.MolFromSmiles, Chem.MolToSmiles(molecule).split("."))
    return min(
        fragments,
        key=lambda m: (-m.GetNumHeavyAtoms(), -Chem.AddHs(m).GetNumAtoms(), Chem.MolToSmiles(m)),
    )


def rdkit_similarities(smiles, generator, counts=False, parent=True, neutralize=False):
    fingerprints = []
    for molecule in map(Chem.MolFromSmiles, smiles):
        if parent:
            molecule = parent_of(molecule)
        if neutralize:
            molecule = rdMolStandardize.Uncharger().uncharge(molecule)
            Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
        make = generator.GetSparseCountFingerprint if counts else generator.GetSparseFingerprint
        fingerprints.append(make(molecule))
    return np.array([DataStructs.BulkTanimotoSimilarity(f, fingerprints) for f in fingerprints])


def morgan_similarities(smiles, radius=2, chirality=False, **settings):
    generator = generators.GetMorganGenerator(radius=radius, includeChirality=chirality)
    return rdkit_similarities(smiles, generator, **settings)


def public_smiles(data, hiv_step, zinc):
    with (data / "smiles/HIV.csv").open() as file:
        smiles = [row["smiles"] for row in csv.DictReader(file)][::hiv_step]
    with gzip.open(data / "smiles/zinc250k.smi.gz", "rt") as file:
        smiles += [line.split()[0] for line in islice(file, zinc)]
    return [text for text in smiles if Chem.MolFromSmiles(text)]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_ecfp_is_rdkits_morgan_tanimoto(tmp_path, settings):
    smiles = AWKWARD + random_smiles(0, 60)
    found = ECFPKernel(**settings).fit_transform(read(tmp_path, smiles))
    np.testing.assert_allclose(found, morgan_similarities(smiles, **settings), rtol=0, atol=1e-6)


@pytest.mark.slow
def test_ecfp_is_rdkits_on_salts_metals_and_stereoisomers(tmp_path, data):
    smiles = public_smiles(data, hiv_step=100, zinc=200)
    assert sum("." in text for text in smiles) > 15
    graphs = read(tmp_path, smiles)
    for settings in SETTINGS[0], SETTINGS[1], SETTINGS[4]:
        expected = morgan_similarities(smiles, **settings)
        assert np.abs(ECFPKernel(**settings).fit_transform(graphs) - expected).max() < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "make_generator"),
    [
        (AtomPairKernel, generators.GetAtomPairGenerator),
        (TorsionKernel, generators.GetTopologicalTorsionGenerator),
    ],
)
def test_pairs_and_torsions_are_rdkits_on_drug_like_molecules(data, kernel, make_generator):
    smiles = [*public_smiles(data, hiv_step=10**6, zinc=280)[1:], "C" * 40, "CCCCN.OC(=O)C"]
    if kernel is TorsionKernel:
        # RDKit also counts a walk around a ring of three, from whichever atom is written first.
        triangle = Chem.MolFromSmarts("[r3]")
        smiles = [s for s in smiles if not Chem.MolFromSmiles(s).HasSubstructMatch(triangle)]
    expected = rdkit_similarities(smiles, make_generator(countSimulation=False), counts=True)
    assert np.abs(kernel().fit_transform(molecules(smiles)) - expected).max() < 1e-6


@pytest.mark.parametrize(
    ("pair", "alike", "apart"),
    [
        (["CN(C)CCc1ccccc1", "Cl.c1ccccc1CCN(C)C"], {}, {"parent": False}),
        (["CC(=O)Nc1ccccc1", "[2H]C([2H])([2H])[14C](=O)Nc1ccccc1"], {}, {"parent": False}),
        (["OC(=O)c1ccccc1", "[Na+].[O-]C(=O)c1ccccc1"], {"neutralize": True}, {}),
        (["CCNCC", "CC[NH2+]CC.[Cl-]"], {"neutralize": True}, {}),
        (["C[C@H](N)CO", "C[C@@H](N)CO"], {}, {"chirality": True}),
        (["C/C=C/CO", "C/C=C\\CO"], {}, {"chirality": True}),
        (["C1CCCCC1", "C1CCCCCC1"], {}, {"counts": True}),
    ],
)
def test_each_setting_decides_whether_a_pair_is_the_same(tmp_path, pair, alike, apart):
    graphs = read(tmp_path, pair)
    assert ECFPKernel(**alike).fit_transform(graphs)[0, 1] == 1
    assert ECFPKernel(**apart).fit_transform(graphs)[0, 1] < 0.99


def test_smiles_sdf_and_rdkit_objects_give_the_same_molecules(tmp_path):
    smiles = ["C[C@H](N)C(=O)[O-].[Na+]", "C/C=C\\CO", "[13CH3]c1cc[nH]c1", "C[C@@H](O)CC"]
    with_hydrogens = [Chem.AddHs(Chem.MolFromSmiles(text)) for text in smiles]
    with Chem.SDWriter(tmp_path / "some.sdf") as writer:
        for molecule in with_hydrogens:
            writer.write(molecule)
    respelled = [
        "[Na+].[O-]C(=O)[C@@H](N)C",
        "OC/C=C\\C",
        "N1C=CC([13CH3])=C1",
        "[CH3:1][C@@H](O)CC",
    ]
    expected = read(tmp_path, smiles)
    kernel = ECFPKernel(counts=True, chirality=True, parent=False).fit(expected)
    for graphs in (
        graphgram.read_graphs(tmp_path / "some.sdf"),
        graphgram.as_graphs(with_hydrogens),
        read(tmp_path, respelled),
    ):
        assert graphs.smiles.tolist() == [Chem.CanonSmiles(text) for text in smiles]
        assert kernel.transform(graphs).diagonal().tolist() == [1] * 4
    assert with_hydrogens[2].GetAtomWithIdx(0).GetIsotope() == 13


def test_what_cannot_be_done_is_refused():
    with pytest.raises(graphgram.InputError, match=r"'g0' has no molecular structure.*SMILES"):
        ECFPKernel().fit(random_graphs(0))
    with pytest.raises(graphgram.InputError, match="only a parent is neutralized"):
        ECFPKernel(parent=False, neutralize=True).fit(molecules(["CC"]))
    with pytest.raises(graphgram.InputError, match="'#1' is None"):
        graphgram.as_graphs([Chem.MolFromSmiles("CC"), None])
    with pytest.raises(graphgram.InputError, match="'#0': RDKit cannot sanitize"):
        graphgram.as_graphs([Chem.MolFromSmiles("FF(F)F", sanitize=False)])
