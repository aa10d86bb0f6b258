"""Molecular fingerprints, computed from the atom codes that the readers stored."""
