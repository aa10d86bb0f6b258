"""Formats with a file for each graph: GraphML, GML, GEXF, GXL, JSON and edge lists."""

from graphgram.readers.graph_files.formats import (
    EdgeListFiles,
    GexfFiles,
    GmlFiles,
    GraphmlFiles,
    GxlFiles,
    JsonFiles,
    PlainEdgeLists,
)
from graphgram.readers.graph_files.source import GraphFiles

__all__ = [
    "EdgeListFiles",
    "GexfFiles",
    "GmlFiles",
    "GraphFiles",
    "GraphmlFiles",
    "GxlFiles",
    "JsonFiles",
    "PlainEdgeLists",
]
