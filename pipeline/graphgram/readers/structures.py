"""What a molecule has beyond its graph: a canonical SMILES, and codes for its atoms."""

import re
from functools import cache
from typing import Any

import numpy as np

from graphgram.readers.records import BadRecord
from graphgram.support.arrays import Ints
from graphgram.support.atom_codes import ABSENT, BOND_STEREO_SHIFT, CENTRE_SHIFT, Centre, Form

_ISOTOPE = re.compile(r"\[\d")
_CHARGE = re.compile(r"[+-]\d*\]")
_NITRO = re.compile(r"\[N\+\]\(=O\)\[O-\]|O=\[N\+\]\(\[O-\]\)")  # Its charges cannot be cancelled.
_CENTRES = {"R": Centre.R, "S": Centre.S}
_POSITION = "graphgram_position"


def has_stereo(smiles: str) -> bool:
    return "@" in smiles or "/" in smiles or "\\" in smiles


def canonical_smiles(molecule: Any) -> str:
    """Return a sanitized molecule's canonical isomeric SMILES. Its atom maps are removed."""
    from rdkit import Chem

    try:
        smiles: str = Chem.MolToSmiles(molecule)
        if ":" in smiles:  # Atom maps are notes on a drawing, and no part of the molecule.
            for atom in molecule.GetAtoms():
                atom.SetAtomMapNum(0)
            _perceive_stereo(molecule)
            smiles = Chem.MolToSmiles(molecule)
    except (ValueError, RuntimeError) as error:
        raise _unusable(error) from None
    return smiles


def atom_codes(molecule: Any, smiles: str) -> Ints:
    """Return a molecule's codes as atoms x forms. The molecule may be changed.

    Most molecules are their own parent, and their canonical `smiles` shows quickly which.
    """
    try:
        return _codes_of_all_forms(molecule, smiles)
    except (ValueError, RuntimeError) as error:
        raise _unusable(error) from None


def _unusable(error: Exception) -> BadRecord:
    cause = " ".join(str(error).split())[:200]
    return BadRecord(f"RDKit cannot write the molecule's structure: {cause}")


def _codes_of_all_forms(molecule: Any, smiles: str) -> Ints:
    whole = _codes(molecule, smiles)
    codes = whole.repeat(len(Form)).reshape(-1, len(Form))
    positions: Ints | slice = slice(None)
    if "." in smiles or _ISOTOPE.search(smiles):
        molecule, positions = _parent(molecule)
        codes[:, Form.PARENT :] = ABSENT
        codes[positions, Form.PARENT :] = _codes(molecule, smiles)[:, None]
    if _CHARGE.search(_NITRO.sub("", smiles)):
        _uncharger().unchargeInPlace(molecule)
        molecule.UpdatePropertyCache(strict=False)
        if has_stereo(smiles):
            _perceive_stereo(molecule)
        codes[positions, Form.NEUTRAL] = _codes(molecule, smiles)
    return codes


def _codes(molecule: Any, smiles: str) -> Ints:
    """Return the code of each atom. Only the kinds of stereo that `smiles` has are looked for."""
    from rdkit.Chem import BondStereo, rdMolDescriptors

    codes = rdMolDescriptors.GetConnectivityInvariants(molecule)
    if "@" in smiles:
        centres = molecule.GetAtomsMatchingQuery(_centre_query())
        for atom in map(centres.__getitem__, range(len(centres))):
            label = atom.GetProp("_CIPCode") if atom.HasProp("_CIPCode") else ""
            codes[atom.GetIdx()] |= _CENTRES.get(label, Centre.UNLABELLED) << CENTRE_SHIFT
    if "/" in smiles or "\\" in smiles:
        for ends in molecule.GetSubstructMatches(_double_bond(), maxMatches=len(codes)):
            stereo = molecule.GetBondBetweenAtoms(*ends).GetStereo()
            if stereo > BondStereo.STEREOANY:
                for end in ends:
                    codes[end] |= int(stereo) << BOND_STEREO_SHIFT
    return np.array(codes, np.int64)


def _parent(molecule: Any) -> tuple[Any, Ints]:
    """Return the largest fragment without isotopes, and its atoms' positions in `molecule`."""
    from rdkit import Chem

    for atom in map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())):
        atom.SetIntProp(_POSITION, atom.GetIdx())
        atom.SetIsotope(0)
    fragments = Chem.GetMolFrags(molecule, asMols=True, sanitizeFrags=False)
    most_atoms = max(fragment.GetNumHeavyAtoms() for fragment in fragments)
    largest = [_tidied(part) for part in fragments if part.GetNumHeavyAtoms() == most_atoms]
    parent = largest[0] if len(largest) == 1 else min(largest, key=_tie_breaker)
    atoms = map(parent.GetAtomWithIdx, range(parent.GetNumAtoms()))
    return parent, np.array([atom.GetIntProp(_POSITION) for atom in atoms], np.int64)


def _tidied(fragment: Any) -> Any:
    """Return a fragment without the hydrogens and the stereo that only its isotopes gave it."""
    from rdkit import Chem

    fragment = Chem.RemoveHs(fragment, sanitize=False)
    Chem.SanitizeMol(fragment, catchErrors=True)
    _perceive_stereo(fragment)
    return fragment


def _tie_breaker(fragment: Any) -> tuple[int, str]:
    """Prefer more hydrogens, and then go by the SMILES, so that the spelling does not decide."""
    from rdkit import Chem

    return -fragment.GetNumAtoms(onlyExplicit=False), Chem.MolToSmiles(fragment)


def _perceive_stereo(molecule: Any) -> None:
    from rdkit import Chem

    Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)


@cache
def _uncharger() -> Any:
    from rdkit.Chem.MolStandardize import rdMolStandardize

    return rdMolStandardize.Uncharger()


@cache
def _centre_query() -> Any:
    from rdkit.Chem import rdqueries

    return rdqueries.HasChiralTagQueryAtom()


@cache
def _double_bond() -> Any:
    from rdkit import Chem

    return Chem.MolFromSmarts("*=*")
