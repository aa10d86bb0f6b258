"""A stored molecule as an SVG drawing of its structure. No text of the user's goes into it.

Format 1 kept only elements and bonds, so there charges and the hydrogens of rings are inferred.
"""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import combinations, islice
from typing import Any

from graphgram.graphs import Graphs
from graphgram.report.drawings import HEIGHT, MOST_NODES, WIDTH, Sketch, fit_to_canvas
from graphgram.store.records import Dataset

_MOST_GUESSES = 64
_CARBON = 6
_NITROGEN = 7
_OXYGEN = 8
_HALOGENS = (9, 17, 35, 53)
# Both tables identify an atom by its atomic number and the sum of its bonds' orders.
_CHARGES: dict[tuple[int, float], int] = {
    (5, 4): -1,
    (7, 4): 1,
    (8, 3): 1,
    (15, 4): 1,
    (15, 6): -1,
    (16, 3): 1,
}
_ANIONS = ((_OXYGEN, 1), (_NITROGEN, 2))


def are_molecules(dataset: Dataset) -> bool:
    """Tell whether the graphs can be drawn as molecules, which takes RDKit."""
    is_chemical = dataset.has_structures or set(dataset.formats) <= {"smiles", "sdf"}
    return is_chemical and find_spec("rdkit") is not None


def draw_molecule(graph: Graphs) -> str:
    """Draw a graph that is labelled with atomic numbers and bond types."""
    from rdkit import rdBase
    from rdkit.Chem.Draw import rdMolDraw2D

    with rdBase.BlockLogs():
        molecule, valid = as_molecule(graph)
        prepared = rdMolDraw2D.PrepareMolForDrawing(molecule, kekulize=valid, addChiralHs=False)
        canvas = rdMolDraw2D.MolDraw2DSVG(WIDTH, HEIGHT)
        canvas.drawOptions().prepareMolsBeforeDrawing = False
        canvas.DrawMolecule(prepared)
    canvas.FinishDrawing()
    return "<svg" + str(canvas.GetDrawingText()).partition("<svg")[2]


def sketch_molecule(graph: Graphs) -> Sketch | None:
    """Return a plainer drawing, without stereochemistry, or None if the molecule is too large."""
    from rdkit import Chem, rdBase
    from rdkit.Chem import rdDepictor

    if graph.node_counts[0] > MOST_NODES:
        return None
    with rdBase.BlockLogs():
        molecule, valid = as_molecule(graph)
        if valid:
            Chem.KekulizeIfPossible(molecule, clearAromaticFlags=True)
        rdDepictor.Compute2DCoords(molecule)
    points = fit_to_canvas(molecule.GetConformer().GetPositions()[:, :2] * [1, -1])
    edges = []
    for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())):
        order = max(1, int(bond.GetBondTypeAsDouble()))
        edges += [bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), order]
    labels = enumerate(map(_atom_label, map(molecule.GetAtomWithIdx, range(len(points)))))
    return {
        "points": points.round().astype(int).ravel().tolist(),
        "edges": edges,
        "labels": {atom: label for atom, label in labels if label},
    }


def _atom_label(atom: Any) -> str:
    """Return a label such as NH3+, or none for a carbon that has nothing to show."""
    charge, isotope = atom.GetFormalCharge(), atom.GetIsotope()
    if atom.GetAtomicNum() == _CARBON and atom.GetDegree() and not charge and not isotope:
        return ""
    count = atom.GetTotalNumHs()
    hydrogens = "" if not count else "H" if count == 1 else f"H{count}"
    return f"{isotope or ''}{atom.GetSymbol()}{hydrogens}{'+' * charge}{'-' * -charge}"


def as_molecule(graph: Graphs) -> tuple[Any, bool]:
    """Return an RDKit molecule, and whether it is chemically valid.

    Without a stored SMILES, it has the fewest charges and ring hydrogens that make it valid.
    """
    from rdkit import Chem

    stored = None if graph.smiles is None else Chem.MolFromSmiles(graph.smiles[0])
    if stored is not None:
        return stored, True

    molecule = _skeleton(graph)
    for atom in molecule.GetAtoms():
        element = atom.GetAtomicNum()
        forms_hydride = element in (_CARBON, _NITROGEN, _OXYGEN, *_HALOGENS)
        atom.SetNoImplicit(atom.GetDegree() == 0 and not forms_hydride)
        valence = sum(bond.GetValenceContrib(atom) for bond in atom.GetBonds())
        if element in _HALOGENS and valence > 1:
            _set_charge(atom, int(valence) - 1)
        elif not atom.GetIsAromatic() and (element, valence) in _CHARGES:
            _set_charge(atom, _CHARGES[element, valence])

    for guess in islice(_aromatic_guesses(molecule), _MOST_GUESSES):
        failed_step = Chem.SanitizeMol(guess, catchErrors=True)
        if not failed_step:
            return guess, True

    for atom in molecule.GetAtoms():
        atom.SetNoImplicit(True)
    molecule.UpdatePropertyCache(strict=False)
    Chem.GetSymmSSSR(molecule)
    return molecule, False


def _skeleton(graph: Graphs) -> Any:
    """Return an editable molecule with the graph's atoms and bonds, and nothing else."""
    from rdkit import Chem

    elements = graph.node_labels
    bond_types = graph.edge_labels
    if elements is None or bond_types is None:
        raise ValueError("A molecule needs both node labels and edge labels.")
    molecule = Chem.RWMol()
    for element in elements.tolist():
        molecule.AddAtom(Chem.Atom(element))
    for (first, second), bond_type in zip(graph.edges.tolist(), bond_types.tolist(), strict=True):
        if elements[first] > elements[second]:  # A dative bond points to the heavier atom.
            first, second = second, first
        molecule.AddBond(first, second, Chem.BondType.values[bond_type])
    return molecule


def _aromatic_guesses(molecule: Any) -> Iterator[Any]:
    """Yield copies in which more and more aromatic heteroatoms take a hydrogen or a charge."""
    heteroatoms = [
        atom
        for atom in molecule.GetAtoms()
        if atom.GetIsAromatic() and atom.GetAtomicNum() != _CARBON
    ]
    heteroatoms.sort(key=lambda atom: (atom.GetAtomicNum() != _NITROGEN, atom.GetDegree()))
    # N-oxides are likelier than hydroxylamines, so they are tried first.
    oxides = tuple(atom for atom in heteroatoms if _possible_anions_on(atom))
    starts = [oxides, ()] if oxides else [()]
    for count in range(len(heteroatoms) + 1):
        for start in starts:
            for more in combinations(heteroatoms, count):
                yield _with_hydrogen_or_charge(molecule, start + more)


def _with_hydrogen_or_charge(molecule: Any, atoms: tuple[Any, ...]) -> Any:
    from rdkit import Chem

    copy = Chem.RWMol(molecule)
    for original in atoms:
        atom = copy.GetAtomWithIdx(original.GetIdx())
        if atom.GetAtomicNum() == _NITROGEN and atom.GetDegree() == 2:
            atom.SetNumExplicitHs(1)
        else:
            _set_charge(atom, 1)
    return copy


def _set_charge(atom: Any, charge: int) -> None:
    """Charge an atom. Its terminal neighbours balance a cation, as in a nitro group or an azide."""
    atom.SetFormalCharge(charge)
    if charge > 0:
        for neighbor in _possible_anions_on(atom)[:charge]:
            neighbor.SetFormalCharge(-1)


def _possible_anions_on(atom: Any) -> list[Any]:
    """Return the atom's terminal neighbours that could carry a negative charge."""
    anions = []
    for bond in atom.GetBonds():
        neighbor = bond.GetOtherAtom(atom)
        kind = (neighbor.GetAtomicNum(), bond.GetBondTypeAsDouble())
        if neighbor.GetDegree() == 1 and kind in _ANIONS:
            anions.append(neighbor)
    return anions
