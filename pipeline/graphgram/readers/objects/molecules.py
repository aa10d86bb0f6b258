"""RDKit molecules as graphs."""

from collections.abc import Sequence
from typing import Any

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.readers.molecules import MOLECULE, from_molecule
from graphgram.readers.records import BadRecord, ParsedGraph, Record, assemble


def from_rdkit(molecules: Sequence[Any], ids: Sequence[str]) -> Graphs:
    """Return the graphs that the molecules' SMILES would give. The molecules are not changed."""
    records = (Record("", 0, *pair) for pair in zip(ids, molecules, strict=True))
    part = assemble(records, _parse, MOLECULE)
    if part.rejects:
        first = part.rejects[0]
        raise InputError(f"Molecule '{first.id}': {first.reason}. Correct it, or leave it out.")
    return part.graphs


def _parse(record: Record) -> ParsedGraph:
    from rdkit import Chem, rdBase

    try:
        with rdBase.BlockLogs():
            molecule = Chem.RemoveHs(record.content)
    except Chem.MolSanitizeException as error:
        raise BadRecord(f"RDKit cannot sanitize it ({str(error).strip()})") from None
    Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
    return from_molecule(molecule)
