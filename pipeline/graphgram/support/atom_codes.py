"""The layout of `Graphs.atom_codes`, which readers write and fingerprints read.

An atom has a code in each form of its molecule. The low 32 bits are RDKit's connectivity invariant:
a hash of the element, degree, hydrogens, charge, isotope and ring membership. The next two are its
`Centre`. The rest are RDKit's number for the stereo of its double bond, or 0 if it has none.
"""

from enum import IntEnum

ABSENT = -1  # The code of an atom that a form leaves out.
INVARIANT_MASK = 0xFFFFFFFF
CENTRE_SHIFT = 32
CENTRE_MASK = 3
BOND_STEREO_SHIFT = 34


class Form(IntEnum):
    """The columns of the codes."""

    WHOLE = 0  # The molecule as it was given.
    PARENT = 1  # Its largest fragment, with no isotopes.
    NEUTRAL = 2  # The parent, with protons added or removed to cancel its charges.


class Centre(IntEnum):
    """The kinds of stereocentre, numbered as RDKit's Morgan fingerprint hashes them."""

    NONE = 0
    UNLABELLED = 1  # It has a configuration, but is neither R nor S.
    S = 2
    R = 3
