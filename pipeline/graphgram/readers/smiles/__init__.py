"""Tables of molecules, with one SMILES in each row."""

from graphgram.readers.smiles.table import SmilesTable

__all__ = ["SmilesTable"]
