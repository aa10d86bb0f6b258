"""The `source` group of settings."""

import codecs
import os
from typing import Any, Literal

from pydantic import Field, PositiveInt, field_validator

from graphgram.readers.values import DecimalMark
from graphgram.support.settings import Settings

Format = Literal[
    "shards",
    "tu",
    "ogb",
    "graphml",
    "gml",
    "gexf",
    "gxl",
    "json",
    "sdf",
    "mol2",
    "npy",
    "graph6",
    "gspan",
    "karateclub",
    "jsonl",
    "parquet",
    "gin",
    "edgelist",
    "tables",
    "smiles",
]

_COLUMN_SETTINGS = (
    "id_column",
    "class_column",
    "smiles_column",
    "node_column",
    "source_column",
    "target_column",
)
FEATURE_SETTINGS = ("node_labels", "node_attributes", "edge_labels", "edge_weights")
# Stores exist whose keys lack these settings, so each enters a key only if it is changed.
LATER_SETTINGS = ("edge_weights", "directed", "repeated_ids", "encoding")


class SourceSettings(Settings):
    """What to read. A column is given by its name, or by its number counted from 1."""

    paths: tuple[str, ...] = ()
    format: Literal["auto", Format] = "auto"
    id_column: str | None = None
    class_column: str | None = None
    smiles_column: str | None = None
    node_column: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    node_labels: tuple[str, ...] | None = None
    node_attributes: tuple[str, ...] | None = None
    edge_labels: tuple[str, ...] | None = None
    edge_weights: tuple[str, ...] | None = Field(default=None, max_length=1)
    directed: bool | None = None
    repeated_ids: Literal["auto", "number", "reject"] = "auto"
    encoding: str | None = None
    decimal: DecimalMark = "auto"
    strict: bool = False
    max_rejected: float = Field(default=0.5, ge=0, le=1)
    shard_size: PositiveInt = 1024

    @field_validator("paths", mode="before")
    @classmethod
    def _accept_one_path(cls, value: Any) -> Any:
        paths = _listed(value)
        return [os.fspath(path) if isinstance(path, os.PathLike) else path for path in paths]

    @field_validator(*_COLUMN_SETTINGS, mode="before")
    @classmethod
    def _accept_a_number(cls, value: Any) -> Any:
        return str(value) if type(value) is int else value

    @field_validator(*FEATURE_SETTINGS, mode="before")
    @classmethod
    def _accept_one_column(cls, value: Any) -> Any:
        if value is None:
            return None
        return [str(column) if type(column) is int else column for column in _listed(value)]

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "".encode(name)
        except (LookupError, ValueError):
            raise ValueError(
                f"got '{name}', which is no encoding of text. Give one such as utf-8, cp1252, gbk "
                "or shift-jis."
            ) from None
        name = codecs.lookup(name).name
        return "utf-8-sig" if name == "utf-8" else name  # This one skips a byte order mark.

    def given(self, *keys: str) -> dict[str, Any]:
        """Return the values of those `keys` that are set. By default, all that pick columns."""
        keys = keys or (*_COLUMN_SETTINGS, *FEATURE_SETTINGS)
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple | range) else [value]
