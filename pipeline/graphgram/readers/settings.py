"""The `source` group of settings."""

import os
from typing import Any, Literal

from pydantic import PositiveInt, field_validator

from graphgram.settings import Settings

COLUMN_SETTINGS = ("smiles_column", "id_column", "class_column")


class SourceSettings(Settings):
    """What to read. A column is given by its name, or by its number counted from 1."""

    paths: tuple[str, ...] = ()
    format: Literal["auto", "tu", "smiles"] = "auto"
    id_column: str | None = None
    class_column: str | None = None
    smiles_column: str | None = None
    shard_size: PositiveInt = 1024

    @field_validator("paths", mode="before")
    @classmethod
    def _accept_one_path(cls, value: Any) -> Any:
        paths = value if isinstance(value, list | tuple) else [value]
        return [os.fspath(path) if isinstance(path, os.PathLike) else path for path in paths]

    @field_validator(*COLUMN_SETTINGS, mode="before")
    @classmethod
    def _accept_numbers(cls, value: Any) -> Any:
        return str(value) if type(value) is int else value

    @property
    def columns(self) -> dict[str, str]:
        """The column settings that were given."""
        return {key: getattr(self, key) for key in COLUMN_SETTINGS if getattr(self, key) is not None}
