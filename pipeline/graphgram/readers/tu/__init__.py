"""The TUDataset format: a folder or zip of text files, with a line for each node, edge or graph."""

from graphgram.readers.tu.dataset import TUDataset

__all__ = ["TUDataset"]
