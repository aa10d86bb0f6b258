"""Formats with a graph in each line or row: Hugging Face's schema, and our own shards."""

from graphgram.readers.graph_rows.hugging_face import JsonLines, ParquetGraphs
from graphgram.readers.graph_rows.shards import Shards

__all__ = ["JsonLines", "ParquetGraphs", "Shards"]
