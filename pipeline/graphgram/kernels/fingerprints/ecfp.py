"""Extended-connectivity fingerprints (Rogers and Hahn 2010), as RDKit's Morgan generator has them.

Where several atoms' environments cover the same bonds, RDKit keeps the one with the least hash. So
only its own hash function gives its similarities, and that is the one used here.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import Field

from graphgram.graphs import Graphs
from graphgram.kernels.base import OneOrMore
from graphgram.kernels.fingerprints.base import Fingerprint, Molecules, neighbour_lists
from graphgram.kernels.histograms import new_buckets, tally, to_table
from graphgram.kernels.histograms.counting import find_bucket
from graphgram.kernels.mixing import mix
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.atom_codes import (
    BOND_STEREO_SHIFT,
    CENTRE_MASK,
    CENTRE_SHIFT,
    INVARIANT_MASK,
)
from graphgram.support.jit import jit

_SINGLE = 1
_DOUBLE = 2
_STEREO_DOUBLE = 120  # RDKit adds a double bond's stereo to this, to give the bond's invariant.
_HASH_BITS = 32
_NO_FEATURE = -1


class ECFP(Fingerprint):
    """The Tanimoto similarity of the atoms' environments of up to `radius` bonds."""

    kind = "ecfp"
    swept = "radius"

    radius: OneOrMore[Annotated[int, Field(ge=0, le=20)]] = (2,)
    counts: bool = False
    chirality: bool = False

    @property
    def rounds(self) -> Sequence[int]:
        return [radius + 1 for radius in self.radius]

    def encode(self, graphs: Graphs) -> pa.Table:
        molecules = self.molecules(graphs)
        rounds = max(self.rounds)
        sizes = np.zeros((len(graphs), rounds), np.int64)
        keys = np.empty(rounds * len(molecules.codes), np.int64)
        counts = np.zeros(len(keys))
        buckets = new_buckets(rounds * int(graphs.node_counts.max()))
        used = _count(molecules, self.chirality, buckets, sizes, keys, counts)
        return to_table(sizes, keys[:used], counts[:used] if self.counts else np.ones(used))


@jit()
def _count(
    molecules: Molecules, chirality: bool, buckets: Ints, sizes: Ints, keys: Ints, counts: Floats
) -> int:
    """Fill `sizes`, `keys` and `counts`, and return how many entries were used."""
    used = 0
    for number in range(len(sizes)):
        codes = molecules.codes[molecules.atom_offsets[number] : molecules.atom_offsets[number + 1]]
        bonds = slice(molecules.bond_offsets[number], molecules.bond_offsets[number + 1])
        ends, bond_types = molecules.ends[bonds], molecules.bond_types[bonds]
        features = _features(codes, ends, bond_types, sizes.shape[1], chirality)
        for radius in range(len(features)):
            first = used
            for feature in features[radius]:
                if feature != _NO_FEATURE:
                    key = radius << _HASH_BITS | feature  # No key may appear in two rounds.
                    used = tally(key, buckets, keys, counts, first, used)
            sizes[number, radius] = used - first
    return used


@jit()
def _features(codes: Ints, ends: Ints, bond_types: Ints, rounds: int, chirality: bool) -> Ints:
    """Return one molecule's hashes as radii x atoms, with `_NO_FEATURE` where an atom adds none."""
    atoms = len(codes)
    starts, neighbours, bonds = neighbour_lists(atoms, ends)
    bond_invariants = _with_stereo(codes, ends, bond_types) if chirality else bond_types
    features = np.full((rounds, atoms), _NO_FEATURE, np.int64)
    hashes = codes & INVARIANT_MASK
    features[0] = hashes
    is_growing = starts[1:] > starts[:-1]
    is_chiral = np.zeros(atoms, np.bool_)
    covered = np.zeros((atoms, len(ends) // 64 + 1), np.uint64)  # A bit for each bond.
    around = np.empty(len(neighbours), np.int64)

    # These make a table of the sets of bonds met so far, and of the atom that stands for each.
    set_hashes = np.empty(rounds * atoms, np.int64)
    set_atoms = np.empty(rounds * atoms, np.int64)
    capacity = 2
    while capacity < 2 * len(set_hashes):
        capacity *= 2
    buckets = np.full(capacity, -1, np.int32)
    sets = 0

    for radius in range(1, rounds):
        earlier_hashes, earlier_covered, earlier_sets = hashes, covered, sets
        hashes = np.zeros(atoms, np.int64)
        covered = covered.copy()
        for atom in range(atoms):
            if not is_growing[atom]:
                continue
            for link in range(starts[atom], starts[atom + 1]):
                bond, neighbour = bonds[link], neighbours[link]
                around[link] = bond_invariants[bond] << _HASH_BITS | earlier_hashes[neighbour]
                covered[atom, bond // 64] |= np.uint64(1) << np.uint64(bond % 64)
                for word in range(covered.shape[1]):
                    covered[atom, word] |= earlier_covered[neighbour, word]
            own = around[starts[atom] : starts[atom + 1]]
            _sort_few(own)
            hashes[atom] = _hash_environment(radius, earlier_hashes[atom], own)
            centre = codes[atom] >> CENTRE_SHIFT & CENTRE_MASK
            if chirality and centre and (is_chiral[atom] or _look_different(own)):
                is_chiral[atom] = True
                hashes[atom] = _combine(hashes[atom], centre)

            set_hash = _hash_words(covered[atom])
            bucket = find_bucket(set_hash, buckets, set_hashes, 0)
            known = buckets[bucket]
            if known < 0:
                buckets[bucket] = sets
                set_hashes[sets] = set_hash
                set_atoms[sets] = atom
                sets += 1
            elif known >= earlier_sets and hashes[atom] < hashes[set_atoms[known]]:
                is_growing[set_atoms[known]] = False
                set_atoms[known] = atom
            else:
                is_growing[atom] = False
        for atom in set_atoms[earlier_sets:sets]:
            features[radius, atom] = hashes[atom]
    return features


@jit()
def _with_stereo(codes: Ints, ends: Ints, bond_types: Ints) -> Ints:
    """Return the bonds' types, with a type of their own for E and for Z double bonds."""
    invariants = bond_types.copy()
    for bond in range(len(ends)):
        stereo = min(codes[ends[bond, 0]], codes[ends[bond, 1]]) >> BOND_STEREO_SHIFT
        if stereo and bond_types[bond] == _DOUBLE:
            invariants[bond] = _STEREO_DOUBLE + stereo
    return invariants


@jit(allocates=False)
def _sort_few(values: Ints) -> None:
    """Sort by insertion, which for an atom's neighbours is quicker than the library's sort."""
    for last in range(1, len(values)):
        place = last
        while place and values[place - 1] > values[place]:
            values[place - 1], values[place] = values[place], values[place - 1]
            place -= 1


@jit(allocates=False)
def _hash_environment(radius: int, own_hash: int, around: Ints) -> int:
    """Hash an atom with its sorted neighbours, each a bond's invariant above an atom's hash."""
    state = _combine(radius - 1, own_hash)
    for neighbour in around:
        pair = _combine(_combine(0, neighbour >> _HASH_BITS), neighbour & INVARIANT_MASK)
        state = _combine(state, pair)
    return state


@jit(allocates=False)
def _look_different(around: Ints) -> bool:
    """Return whether an atom's sorted neighbours all differ, and are held by single bonds."""
    for place in range(len(around)):
        if around[place] >> _HASH_BITS != _SINGLE or (place and around[place] == around[place - 1]):
            return False
    return True


@jit(allocates=False)
def _hash_words(words: Array) -> np.int64:
    state = np.uint64(0)
    for word in words:
        state = mix(state, word)
    return np.int64(state)


@jit(allocates=False)
def _combine(state: int, value: int) -> int:
    """Fold `value` into `state` as Boost's `hash_combine` does, in 32 bits."""
    return (state ^ (value + 0x9E3779B9 + (state << 6) + (state >> 2))) & INVARIANT_MASK
