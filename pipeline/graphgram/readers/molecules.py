"""Molecules as graphs. RDKit is imported on first use, as it is optional and slow to load."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Contents
from graphgram.readers.records import BadRecord, ParsedGraph
from graphgram.readers.structures import atom_codes, canonical_smiles, has_stereo
from graphgram.support.arrays import Ints

MOLECULE = Contents(node_labels=True, node_attributes=0, edge_labels=True)
_GRAPH_NOTE = "atoms by element, bonds by type, hydrogens implicit, salts kept"
MOLECULE_NOTE = f"{_GRAPH_NOTE}; for fingerprints only: charges, isotopes, stereochemistry"
SDF_NOTE = f"{MOLECULE_NOTE}; not used: coordinates"
NOTES_WITHOUT_STRUCTURES = {
    MOLECULE_NOTE: f"{_GRAPH_NOTE}; not used: charges, isotopes, stereochemistry",
    SDF_NOTE: f"{_GRAPH_NOTE}; not used: charges, isotopes, stereochemistry, coordinates",
}
LONGEST_SMILES = 20_000  # RDKit's ring perception takes minutes beyond this, or exhausts its stack.

_MOST_USES_OF_A_NAME = 5
_CHARACTERS_IN_A_GROUP = 3000
# RDKit's number for each type of bond, indexed by twice the bond's order.
_BOND_TYPES = np.array([0, 0, 1, 12, 2, 0, 3, 0, 4])
# The matrix of bond orders grows with the square of the atoms.
_MOST_ATOMS_FOR_MATRIX = 200
_NEEDS_FULL_PARSE = re.compile(r"\[\d*(H|#1)|[| ]")
_ATOM = re.compile(r"\[[^\]]*\]|Cl|Br|[A-Za-z*]")
_LOG_NOISE = re.compile(r"^\[[\d:]+\] (SMILES Parse Error: )?| (while parsing|for input):.*")


def require_rdkit(file: str) -> None:
    if find_spec("rdkit") is None:
        raise InputError(
            f"{file}: reading molecules needs RDKit. Install graphgram's 'chem' extra, "
            "or: pip install rdkit"
        )


def look_like_names(fields: int, distinct: int) -> bool:
    """Return whether so many fields repeat seldom enough to be names, and not classes."""
    return fields <= _MOST_USES_OF_A_NAME * distinct


def parse_smiles(texts: Iterable[str]) -> Iterator[ParsedGraph | BadRecord]:
    """Yield each molecule's graph, or a `BadRecord` with the reason that it has none.

    Each step runs over a group of molecules before the next begins. That is quicker than taking
    one molecule through them all, since RDKit's code for one step stays in the processor's cache.
    """
    from rdkit import rdBase

    for written in _in_groups(texts):
        group = _each(_as_smiles, written)
        molecules = _each(_read_smiles, group)
        with rdBase.BlockLogs():
            elements = _each(_elements_of_smiles, molecules, group)
            bonds = _each(_bonds, molecules)
            smiles = _each(canonical_smiles, molecules)
            codes = _each(atom_codes, molecules, smiles)
        yield from _each(_as_graph, elements, bonds, smiles, codes)


def _in_groups(texts: Iterable[str]) -> Iterator[list[str]]:
    group = []
    characters = 0
    for text in texts:
        group.append(text)
        characters += len(text)
        if characters >= _CHARACTERS_IN_A_GROUP:
            yield group
            group = []
            characters = 0
    yield group


def _each(step: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
    """Call `step` on each row of the columns. A `BadRecord`, raised or given, is passed on."""
    results = []
    for row in zip(*columns, strict=True):
        faults = [cell for cell in row if isinstance(cell, BadRecord)]
        try:
            results.append(faults[0] if faults else step(*row))
        except BadRecord as fault:
            results.append(fault)
    return results


def is_inchi(text: str) -> bool:
    return text.startswith("InChI=")


def _as_smiles(text: str) -> str:
    """Return the SMILES of an InChI, and any other text as it is."""
    if not is_inchi(text):
        return text
    from rdkit import Chem, rdBase

    if len(text) > LONGEST_SMILES or not text.isascii():
        raise BadRecord(f"the InChI is not ASCII, or has over {LONGEST_SMILES:,} characters")
    with rdBase.BlockLogs():
        molecule = Chem.MolFromInchi(text, logLevel=None)
    if molecule is None:
        raise BadRecord("the InChI does not parse")
    return str(Chem.MolToSmiles(molecule))


def _read_smiles(smiles: str) -> Any:
    from rdkit import Chem

    if not smiles:
        raise BadRecord("the SMILES is empty")
    if len(smiles) > LONGEST_SMILES:
        raise BadRecord(f"the SMILES is longer than the limit of {LONGEST_SMILES:,} characters")
    # RDKit would stop at a line break, and skip other such characters at either end.
    if not (smiles.isascii() and smiles.isprintable()):
        raise BadRecord(f"the SMILES {smiles[:60]!a} has a character that SMILES does not use")
    molecule = _parse_quickly(smiles)
    if molecule is not None:
        return molecule
    cause = "it has a space in it" if " " in smiles and "|" not in smiles else None
    read = partial(Chem.MolFromSmiles, smiles, _parser_options(sanitize=True))
    return _parse(read, "SMILES", cause)


def _elements_of_smiles(molecule: Any, smiles: str) -> list[int]:
    if _NEEDS_FULL_PARSE.search(smiles):
        return _elements(molecule)
    # With no hydrogen removed, the atoms are as written. Reading them from the text is far quicker
    # than asking RDKit.
    return list(map(_atomic_number, _ATOM.findall(smiles)))


def parse_mol_block(block: str) -> ParsedGraph:
    """Return the graph of an SDF record's connection table, or raise `BadRecord`."""
    from rdkit import Chem

    return from_molecule(_parse(partial(Chem.MolFromMolBlock, block), "connection table", None))


def parse_mol2_block(block: str) -> ParsedGraph:
    from rdkit import Chem

    if not block.isascii():
        block = block.encode("ascii", "replace").decode()
    try:
        return from_molecule(_parse(partial(Chem.MolFromMol2Block, block), "MOL2 record", None))
    except RuntimeError as error:  # RDKit raises this for an element that it does not know.
        cause = " ".join(str(error).split())[:80]
        raise BadRecord(f"the MOL2 record does not parse: {cause}") from None


def is_smiles(text: str) -> bool:
    """Return whether `text` has the syntax of a SMILES, whatever its chemistry, or of an InChI."""
    from rdkit import Chem, rdBase

    if is_inchi(text):
        return len(text.split()) == 1
    if not (text and text.isascii()) or len(text) > LONGEST_SMILES:
        return False
    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(text, _parser_options(sanitize=False)) is not None


@cache
def _parser_options(sanitize: bool) -> Any:
    from rdkit import Chem

    options = Chem.SmilesParserParams()
    options.sanitize = sanitize
    options.removeHs = sanitize
    options.parseName = False  # Otherwise "CC O" would be ethane, named O.
    return options


def _parse(read: Callable[[], Any], what: str, known_cause: str | None) -> Any:
    from rdkit import rdBase

    with rdBase.BlockLogs():
        molecule = read()
    if molecule is None:
        raise BadRecord(f"the {what} does not parse: {known_cause or _cause_of_failure(read)}")
    return molecule


def from_molecule(molecule: Any) -> ParsedGraph:
    """Return the graph of a sanitized RDKit molecule, which may be changed on the way."""
    from rdkit import rdBase

    elements = _elements(molecule)
    bonds = _bonds(molecule)
    with rdBase.BlockLogs():
        smiles = canonical_smiles(molecule)
        return _as_graph(elements, bonds, smiles, atom_codes(molecule, smiles))


def _elements(molecule: Any) -> list[int]:
    # Indexing is several times faster than the GetAtoms and GetBonds iterators.
    atoms = map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
    return [atom.GetAtomicNum() for atom in atoms]


def _parse_quickly(smiles: str) -> Any:
    """Parse quickly, by skipping the steps whose results are not used.

    Return None if that fails, or if the molecule may have hydrogens to remove.
    """
    from rdkit import Chem, rdBase

    if _NEEDS_FULL_PARSE.search(smiles):
        return None
    with rdBase.BlockLogs():
        if has_stereo(smiles):
            return Chem.MolFromSmiles(smiles, _parser_options(sanitize=True))
        molecule = Chem.MolFromSmiles(smiles, _parser_options(sanitize=False))
        failed = molecule is None or Chem.SanitizeMol(molecule, _graph_checks(), catchErrors=True)
    return None if failed else molecule


@cache
def _graph_checks() -> int:
    """Return the flags of those steps of sanitizing that can change or refuse a graph."""
    from rdkit import Chem

    unused = (
        Chem.SANITIZE_SETCONJUGATION
        | Chem.SANITIZE_SETHYBRIDIZATION
        | Chem.SANITIZE_CLEANUPCHIRALITY
    )
    return int(Chem.SANITIZE_ALL ^ unused)


@lru_cache(maxsize=4096)
def _atomic_number(atom: str) -> int:
    from rdkit import Chem

    return int(Chem.AtomFromSmiles(atom).GetAtomicNum())


def _as_graph(
    elements: list[int], bonds: tuple[Ints, Ints], smiles: str, codes: Ints
) -> ParsedGraph:
    ends, types = bonds
    return ParsedGraph(
        len(elements), ends, elements, edge_labels=types, smiles=smiles, atom_codes=codes
    )


def _bonds(molecule: Any) -> tuple[Ints, Ints]:
    """Return each bond's ends and type, once in each direction."""
    from rdkit import Chem

    count = molecule.GetNumBonds()
    if 0 < molecule.GetNumAtoms() <= _MOST_ATOMS_FOR_MATRIX:
        # This is one call for all bonds, in place of four calls for each.
        orders = Chem.GetAdjacencyMatrix(molecule, useBO=True)
        ends = orders.nonzero()
        # Dative and unspecified bonds have no order at one end or both, so they show as missing.
        if len(ends[0]) == 2 * count:
            return np.array(ends).T, _BOND_TYPES[(2 * orders[ends]).astype(np.intp)]
    bonds = map(molecule.GetBondWithIdx, range(count))
    rows = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType()) for bond in bonds]
    table = np.array(rows + [(b, a, kind) for a, b, kind in rows], np.int64).reshape(-1, 3)
    return table[:, :2], table[:, 2]


def _cause_of_failure(read: Callable[[], Any]) -> str:
    """Parse again with RDKit's log captured, and return the cause that it gives."""
    from rdkit import rdBase

    with rdBase.BlockLogs(), rdBase.CaptureErrorLog() as log:
        read()
    try:
        messages = log.messages.strip()
    except UnicodeError:  # RDKit quotes columns of bytes, which may split a character.
        messages = ""
    first_message = _LOG_NOISE.sub("", messages.partition("\n")[0])
    cause = " ".join(first_message.split()) or "syntax error"
    position = re.search(r"around position \d+", messages)
    return f"{cause} {position[0]}" if position else cause
