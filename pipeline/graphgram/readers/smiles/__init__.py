"""Tables of molecules, with one SMILES or InChI in each row."""

from graphgram.readers.smiles.json_lines import SmilesLines
from graphgram.readers.smiles.table import SmilesTable

__all__ = ["SmilesLines", "SmilesTable"]
