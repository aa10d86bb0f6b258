"""Files in, batches of graphs out. Each format is one `Source`, listed in `discovery.FORMATS`."""

from graphgram.readers.batches import Batch
from graphgram.readers.in_memory import read_graphs
from graphgram.readers.objects import as_graphs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Reject
from graphgram.readers.sources import Sources, open_sources

__all__ = [
    "Batch",
    "Reject",
    "SourceSettings",
    "Sources",
    "as_graphs",
    "open_sources",
    "read_graphs",
]
