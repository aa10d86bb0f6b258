"""Tables of nodes and edges, each with a column that says which graph a row belongs to."""

from graphgram.readers.edge_tables.source import EdgeTables

__all__ = ["EdgeTables"]
