"""What the fingerprint kernels share."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import model_validator

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.histograms import HistogramKernel, Overlap
from graphgram.support.arrays import Ints, offsets_of
from graphgram.support.atom_codes import ABSENT, Form

MOST_ATOMS = 20_000  # Memory or time grows with the square of a molecule's atoms.


class Molecules(NamedTuple):
    """One form of a batch of molecules, laid out for compiled loops."""

    atom_offsets: Ints  # Where each molecule's atoms start.
    codes: Ints
    elements: Ints
    bond_offsets: Ints  # Where each molecule's bonds start.
    ends: Ints  # Bonds x 2, with the atoms numbered within each molecule.
    bond_types: Ints


class Fingerprint(HistogramKernel):
    """The Tanimoto similarity of fingerprints. With counts, it is their minima over maxima."""

    overlap = Overlap.RATIO
    by_structure = True

    counts: bool = False
    parent: bool = True
    neutralize: bool = False

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if self.neutralize and not self.parent:
            raise ValueError("only a parent is neutralized. Turn parent on, or neutralize off")
        return self

    def check(self, graphs: Graphs) -> None:
        self._arrays(graphs)

    def molecules(self, graphs: Graphs) -> Molecules:
        """Return the form of the molecules that the settings ask for."""
        all_codes, elements, bond_types = self._arrays(graphs)
        form = Form.PARENT if self.parent else Form.WHOLE
        codes = all_codes[:, Form.NEUTRAL if self.neutralize else form]
        has_atom = codes != ABSENT
        ends = graphs.endpoints()
        has_bond = has_atom[ends].all(axis=1)
        atoms_before = offsets_of(has_atom)
        atom_offsets = atoms_before[graphs.node_offsets]
        bond_offsets = offsets_of(has_bond)[graphs.edge_offsets]
        first_atoms = np.repeat(atom_offsets[:-1], np.diff(bond_offsets))
        return Molecules(
            atom_offsets=atom_offsets,
            codes=codes[has_atom],
            elements=elements[has_atom],
            bond_offsets=bond_offsets,
            ends=atoms_before[ends[has_bond]] - first_atoms[:, None],
            bond_types=bond_types[has_bond],
        )

    def _arrays(self, graphs: Graphs) -> tuple[Ints, Ints, Ints]:
        """Return the atoms' codes and elements and the bonds' types, or refuse the graphs."""
        if graphs.atom_codes is None or graphs.node_labels is None or graphs.edge_labels is None:
            raise InputError(
                f"{self.kind}: graph '{graphs.ids[0]}' has no molecular structure (charges, "
                "hydrogens, isotopes and stereochemistry), which fingerprints need. Read the "
                "molecules from SMILES or SDF. A store that an earlier release wrote has only "
                "elements and bonds: repeat 'graphgram run' on its SMILES or SDF files with this "
                "kernel, which adds the structures. For other graphs, use the kernel 'tanimoto'."
            )
        largest = graphs.node_counts.argmax()
        if graphs.node_counts[largest] > MOST_ATOMS:
            raise InputError(
                f"{self.kind}: molecule '{graphs.ids[largest]}' has "
                f"{graphs.node_counts[largest]:,} atoms, over the limit of {MOST_ATOMS:,}. Leave "
                "it out, or use the kernel 'tanimoto'."
            )
        return graphs.atom_codes, graphs.node_labels, graphs.edge_labels
