"""Formats with a file for each graph: GraphML and GML."""

from graphgram.readers.graph_files.source import GmlFiles, GraphmlFiles

__all__ = ["GmlFiles", "GraphmlFiles"]
