"""Tables in text or Parquet, as rows that know their lines."""

from graphgram.readers.tables.rows import Row
from graphgram.readers.tables.table import Table, Wanted

__all__ = ["Row", "Table", "Wanted"]
