"""Atom pairs (Carhart et al. 1985) and topological torsions (Nilakantan et al. 1987).

Both describe an atom by its element, its number of neighbours and its number of pi electrons.
"""

from abc import abstractmethod

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.fingerprints.base import Fingerprint, Molecules, neighbour_lists
from graphgram.kernels.histograms import count_keys
from graphgram.kernels.mixing import mix
from graphgram.support.arrays import Ints, offsets_of, owners, spans
from graphgram.support.atom_codes import INVARIANT_MASK
from graphgram.support.jit import jit

_DOUBLE = 2
_TRIPLE = 3
_AROMATIC = 12
_NEON = 10
_FARTHEST = 30  # Atoms more bonds apart than this make no pair.
_MOLECULES_AT_ONCE = 256  # Their pairs are all listed before they are counted.


class _PathFingerprint(Fingerprint):
    counts: bool = True

    def encode(self, graphs: Graphs) -> pa.Table:
        tables = []
        for rows in spans(len(graphs), _MOLECULES_AT_ONCE):
            molecules = self.molecules(graphs[rows])
            first_atoms = molecules.atom_offsets[owners(molecules.bond_offsets)]
            ends = molecules.ends + first_atoms[:, None]
            starts, neighbours, _ = neighbour_lists(len(molecules.codes), ends)
            types = _atom_types(molecules, ends, np.diff(starts))
            # The first pass only counts, so that the second has an array of the right size.
            per_atom = self._list_keys(types, starts, neighbours, np.empty(0, np.int64))
            keys = np.empty(per_atom.sum(), np.int64)
            self._list_keys(types, starts, neighbours, keys)
            offsets = offsets_of(per_atom)[molecules.atom_offsets]
            bounds, filled = _with_a_key_for_each(molecules, offsets, keys)
            tables.append(count_keys(bounds, filled[None], count_once=not self.counts))
        return pa.concat_tables(tables).combine_chunks()

    @staticmethod
    @abstractmethod
    def _list_keys(types: Ints, starts: Ints, neighbours: Ints, keys: Ints) -> Ints:
        """Fill `keys` atom by atom, unless it is empty. Return how many each atom has."""


class AtomPairs(_PathFingerprint):
    """The Tanimoto similarity of the pairs of atoms, each with the number of bonds between them."""

    kind = "atom-pairs"

    @staticmethod
    def _list_keys(types: Ints, starts: Ints, neighbours: Ints, keys: Ints) -> Ints:
        return _list_pairs(types, starts, neighbours, keys)


class Torsions(_PathFingerprint):
    """The Tanimoto similarity of the paths of four atoms."""

    kind = "torsions"

    @staticmethod
    def _list_keys(types: Ints, starts: Ints, neighbours: Ints, keys: Ints) -> Ints:
        return _list_torsions(types, starts, neighbours, keys)


def _with_a_key_for_each(molecules: Molecules, offsets: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Give a molecule that is too small for any path one key, which stands for all its atoms.

    Otherwise methane and water would be alike in having none.
    """
    sizes = np.diff(offsets)
    empty = np.flatnonzero(sizes == 0)
    if not len(empty):
        return offsets, keys
    sums = np.diff(offsets_of(molecules.codes & INVARIANT_MASK)[molecules.atom_offsets])
    return offsets_of(np.maximum(sizes, 1)), np.insert(keys, offsets[empty], sums[empty])


def _atom_types(molecules: Molecules, ends: Ints, degrees: Ints) -> Ints:
    """Return a number for each atom, made of its element, its degree and its pi electrons."""

    def bonds_of_type(bond_type: int) -> Ints:
        return np.bincount(ends[molecules.bond_types == bond_type].ravel(), minlength=len(degrees))

    pi_electrons = bonds_of_type(_DOUBLE) + 2 * bonds_of_type(_TRIPLE)
    # A sulfoxide, a sulfone or a phosphate is tetrahedral, though it is drawn with double bonds.
    pi_electrons[(molecules.elements > _NEON) & (degrees > 2)] = 0
    pi_electrons[bonds_of_type(_AROMATIC) > 0] = 1
    return np.asarray(degrees << 16 | pi_electrons << 8 | molecules.elements)


@jit()
def _list_pairs(types: Ints, starts: Ints, neighbours: Ints, keys: Ints) -> Ints:
    per_atom = np.zeros(len(types), np.int64)
    reached_from = np.full(len(types), -1, np.int64)
    distances = np.empty(len(types), np.int64)
    queue = np.empty(len(types), np.int64)
    used = 0
    for source in range(len(types)):
        reached_from[source] = source
        distances[source] = 0
        queue[0] = source
        head = 0
        tail = 1
        while head < tail and distances[queue[head]] < _FARTHEST:
            atom = queue[head]
            head += 1
            for other in neighbours[starts[atom] : starts[atom + 1]]:
                if reached_from[other] == source:
                    continue
                reached_from[other] = source
                distances[other] = distances[atom] + 1
                queue[tail] = other
                tail += 1
                if other > source:
                    if len(keys):
                        distance = distances[other]
                        keys[used] = _either_way(distance, types[source], distance, types[other])
                    used += 1
                    per_atom[source] += 1
    return per_atom


@jit()
def _list_torsions(types: Ints, starts: Ints, neighbours: Ints, keys: Ints) -> Ints:
    per_atom = np.zeros(len(types), np.int64)
    used = 0
    for second in range(len(types)):
        around = neighbours[starts[second] : starts[second + 1]]
        for third in around:
            if third < second:
                continue
            for first in around:
                for last in neighbours[starts[third] : starts[third + 1]]:
                    if first == third or last in (first, second):
                        continue
                    if len(keys):
                        keys[used] = _either_way(
                            types[second], types[first], types[third], types[last]
                        )
                    used += 1
                    per_atom[second] += 1
    return per_atom


@jit(allocates=False)
def _either_way(inner: int, outer: int, other_inner: int, other_outer: int) -> np.int64:
    """Hash the two halves of a path, so that it does not matter which comes first."""
    half = mix(np.uint64(inner), np.uint64(outer))
    other_half = mix(np.uint64(other_inner), np.uint64(other_outer))
    return np.int64(mix(min(half, other_half), max(half, other_half)))
