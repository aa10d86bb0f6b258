"""Reading files and other libraries' objects as batches of graphs.

`open_sources` lists the files (`listing`) and opens each with the `Source` of its format
(`discovery.FORMATS`). Where the columns could mean anything, it surveys them first (`surveyed`). A
source splits into jobs, which parse records into parts on any worker (`records`). The parts are
checked and cut into batches of one size (`batches`). Sources for an existing store are opened by
`recorded`, and objects in memory are converted by `objects`.
"""

from graphgram.readers.batches import Batch
from graphgram.readers.in_memory import read_graphs
from graphgram.readers.objects import as_graphs
from graphgram.readers.parts import Reject
from graphgram.readers.settings import SourceSettings
from graphgram.readers.sources import Sources, find_sources, open_sources

__all__ = [
    "Batch",
    "Reject",
    "SourceSettings",
    "Sources",
    "as_graphs",
    "find_sources",
    "open_sources",
    "read_graphs",
]
