"""What the fingerprint kernels share."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import model_validator

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.histograms import HistogramKernel, Overlap
from graphgram.support.arrays import Ints, offsets_of
from graphgram.support.atom_codes import ABSENT, Form
from graphgram.support.jit import jit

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

    parent: bool = True
    neutralize: bool = False

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if self.neutralize and not self.parent:
            raise ValueError("only a parent is neutralized. Turn parent on, or neutralize off")
        return self

    @property
    def form(self) -> Form:
        if self.neutralize:
            return Form.NEUTRAL
        return Form.PARENT if self.parent else Form.WHOLE

    def check(self, graphs: Graphs) -> None:
        self._arrays(graphs)

    def molecules(self, graphs: Graphs) -> Molecules:
        """Return the form of the molecules that the settings ask for."""
        all_codes, elements, bond_types = self._arrays(graphs)
        codes = all_codes[:, self.form]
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


@jit()
def neighbour_lists(atoms: int, ends: Ints) -> tuple[Ints, Ints, Ints]:
    """Return where each atom's links start, and each link's far atom and bond."""
    starts = np.zeros(atoms + 1, np.int64)
    for bond in range(len(ends)):
        starts[ends[bond, 0] + 1] += 1
        starts[ends[bond, 1] + 1] += 1
    for atom in range(atoms):
        starts[atom + 1] += starts[atom]
    free = starts.copy()
    neighbours = np.empty(2 * len(ends), np.int64)
    bonds = np.empty(2 * len(ends), np.int64)
    for bond in range(len(ends)):
        for side in range(2):
            atom = ends[bond, side]
            neighbours[free[atom]] = ends[bond, 1 - side]
            bonds[free[atom]] = bond
            free[atom] += 1
    return starts, neighbours, bonds
