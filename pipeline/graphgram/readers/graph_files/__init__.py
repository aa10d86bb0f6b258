"""Formats with a file for each graph: GraphML and GML."""

from graphgram.readers.graph_files.source import GmlFiles, GraphFiles, GraphmlFiles

__all__ = ["GmlFiles", "GraphFiles", "GraphmlFiles"]
