"""SMILES to atoms and bonds. RDKit is imported on first use, as it is optional and slow to load."""

import re
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from graphgram.arrays import Ints

# RDKit's number for each type of bond, indexed by twice the bond's order.
_BOND_TYPES = np.array([0, 0, 1, 12, 2, 0, 3, 0, 4])
# The matrix of bond orders grows with the square of the atoms.
_MOST_ATOMS_FOR_MATRIX = 200
_LOG_NOISE = re.compile(r"^\[[\d:]+\] (SMILES Parse Error: )?| (while parsing|for input):.*")


class Molecule(NamedTuple):
    """A bond may be listed in one direction or in both."""

    atomic_numbers: list[int]
    sources: Ints
    targets: Ints
    bond_types: Ints


class BadSmiles(ValueError):
    """The message is the reason for rejecting the record."""


def parse_smiles(smiles: str) -> Molecule:
    from rdkit import Chem, rdBase

    if not smiles:
        raise BadSmiles("the SMILES is empty")
    # RDKit would stop at a line break, and skip other such characters at either end.
    if not (smiles.isascii() and smiles.isprintable()):
        raise BadSmiles(f"the SMILES {smiles[:60]!a} has a character that SMILES does not use")
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles, _parser_options(sanitize=True))
    if molecule is None:
        raise BadSmiles(f"the SMILES does not parse: {_cause_of_failure(smiles)}")
    # Indexing is several times faster than the GetAtoms and GetBonds iterators.
    atoms = map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
    return Molecule(list(map(Chem.Atom.GetAtomicNum, atoms)), *_bonds(molecule))


def is_smiles(text: str) -> bool:
    """Whether `text` has the syntax of a SMILES, whatever its chemistry."""
    from rdkit import Chem, rdBase

    if not (text and text.isascii()):
        return False
    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(text, _parser_options(sanitize=False)) is not None


@cache
def _parser_options(sanitize: bool) -> Any:
    from rdkit import Chem

    options = Chem.SmilesParserParams()
    options.sanitize = options.removeHs = sanitize
    options.parseName = False  # or else "CC O" would be ethane, named O
    return options


def _bonds(molecule: Any) -> tuple[Ints, Ints, Ints]:
    from rdkit import Chem

    count = molecule.GetNumBonds()
    if molecule.GetNumAtoms() <= _MOST_ATOMS_FOR_MATRIX:
        # One call for all bonds, in place of four calls for each.
        orders = Chem.GetAdjacencyMatrix(molecule, useBO=True)
        sources, targets = orders.nonzero()
        # Dative and unspecified bonds have no order at one end or both, so they show as missing.
        if len(sources) == 2 * count:
            return sources, targets, _BOND_TYPES[(2 * orders[sources, targets]).astype(np.intp)]
    bonds = map(molecule.GetBondWithIdx, range(count))
    rows = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType()) for bond in bonds]
    sources, targets, types = np.array(rows, np.int64).reshape(-1, 3).T
    return sources, targets, types


def _cause_of_failure(smiles: str) -> str:
    from rdkit import Chem, rdBase

    if " " in smiles and "|" not in smiles:
        return "it has a space in it"
    with rdBase.BlockLogs(), rdBase.CaptureErrorLog() as log:
        Chem.MolFromSmiles(smiles, _parser_options(sanitize=True))
    cause = " ".join(_LOG_NOISE.sub("", log.messages.partition("\n")[0]).split()) or "syntax error"
    position = re.search(r"around position \d+", log.messages)
    return f"{cause} {position[0]}" if position else cause
