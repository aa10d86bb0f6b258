"""RDKit molecules as graphs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.readers.molecules import MOLECULE, from_molecule
from graphgram.readers.objects.common import positional_id
from graphgram.readers.records import BadRecord, ParsedGraph, Record, assemble


def from_rdkit(molecules: Sequence[Any], ids: Sequence[str], start: int) -> Graphs:
    """Return the graphs that the molecules' SMILES would give. The molecules are not changed."""
    names = (name or positional_id(n) for n, name in enumerate(ids, start))
    records = (Record("", 0, *pair) for pair in zip(names, molecules, strict=True))
    part = assemble(records, _parse, MOLECULE)
    if part.rejects:
        first = part.rejects[0]
        raise InputError(f"Molecule '{first.id}': {first.reason}. Correct it, or leave it out.")
    return replace(part.graphs, ids=np.array(ids, object))


def _parse(record: Record) -> ParsedGraph:
    from rdkit import Chem, rdBase

    try:
        with rdBase.BlockLogs():
            molecule = Chem.RemoveHs(record.content)
    except Chem.MolSanitizeException as error:
        raise BadRecord(f"RDKit cannot sanitize it ({str(error).strip()})") from None
    Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
    return from_molecule(molecule)
