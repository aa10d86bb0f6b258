"""Tables in text or Parquet, as rows that know their lines."""

from graphgram.readers.tables.rows import Row
from graphgram.readers.tables.table import InputTable, WantedColumn, find_by_header, open_table

__all__ = ["InputTable", "Row", "WantedColumn", "find_by_header", "open_table"]
