"""A run's settings: from a YAML file, with overrides, checked before any work starts."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ByteSize, Field, PositiveInt

from graphgram.compute.settings import ComputeSettings
from graphgram.config.parsing import assign, read_file, split
from graphgram.errors import InputError
from graphgram.graphs import Contents
from graphgram.kernels.recipe import default_kernels
from graphgram.kernels.registry import NamedKernel, expand
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.neighbors.nearest import NeighborSettings
from graphgram.learn.weights.combine import CombineSettings
from graphgram.readers import SourceSettings
from graphgram.support.remote import refuse_credentials
from graphgram.support.settings import Bytes, Settings

Overrides = Sequence[str] | Mapping[str, Any]
LEARNING = ("kernels", "gram", "combine", "cluster", "neighbors", "seed")
"""The settings that decide what is learned from the graphs."""


class GramSettings(Settings):
    mode: Literal["auto", "exact", "lowrank"] = "auto"
    budget: Bytes = ByteSize(32_000_000_000)
    tile: Annotated[int, Field(ge=1, le=8192)] | Literal["auto"] = "auto"
    landmarks: PositiveInt = 1024


class Config(Settings):
    source: SourceSettings = SourceSettings()
    store: str | None = None
    kernels: list[Any] | None = Field(default=None, min_length=1)
    gram: GramSettings = GramSettings()
    combine: CombineSettings = CombineSettings()
    cluster: ClusterSettings = ClusterSettings()
    neighbors: NeighborSettings = NeighborSettings()
    compute: ComputeSettings = ComputeSettings()
    orchestrator: Literal["auto", "prefect", "none"] = "auto"
    report: bool = True
    seed: int = Field(default=0, ge=0, lt=2**32)

    @property
    def store_uri(self) -> str:
        """The store, which by default is named after the first source."""
        if self.store:
            return self.store
        if not self.source.paths:
            raise InputError(
                "There is no store. Name it with --store, or set 'store' in the config."
            )
        first = Path(self.source.paths[0].removeprefix("tu:")).resolve()
        names = (re.split(r"[.*?[]", path.name)[0].rstrip("-_") for path in (first, *first.parents))
        return f"{next(filter(None, names), 'graphs')}.graphgram"

    @property
    def execution_settings(self) -> dict[str, Any]:
        """The settings that have no bearing on what a store holds."""
        return {"compute": self.compute, "report": self.report}

    def learning(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(LEARNING))

    def over(self, recorded: Mapping[str, Any]) -> "Config":
        """The settings that were given here, and for the rest those that a store recorded."""
        given = self.model_dump(mode="json", exclude_unset=True)
        sections = {
            key: recorded[key] | part
            for key, part in given.items()
            if isinstance(recorded.get(key), dict)
        }
        return Config.parse({**recorded, **given, **sections})

    def stack(self, contents: Contents, mean_nodes: float) -> list[NamedKernel]:
        return expand(self.kernels or default_kernels(contents, mean_nodes))


def load_config(
    sources: Sequence[str] = (),
    store: str | None = None,
    file: str | None = None,
    overrides: Overrides = (),
    needs_source: bool = True,
) -> Config:
    """The file's settings, then the overrides, then the sources and the store."""
    written = read_file(file) if file else {}
    # A section with everything commented out is empty, not wrong.
    values = {
        key: value
        for key, value in written.items()
        if value is not None or key not in Config.model_fields
    }
    for key, value in (
        overrides.items() if isinstance(overrides, Mapping) else map(split, overrides)
    ):
        assign(values, key, value)
    if sources:
        assign(values, "source.paths", list(sources))
    if store:
        values["store"] = store
    try:
        config = Config.parse(values)
        expand(config.kernels or [])
    except InputError as error:
        origin = " or ".join(filter(None, [file, "the overrides" if overrides else None]))
        raise InputError(f"Bad settings in {origin}:\n{error}") from None
    for address in (*config.source.paths, config.store or ""):
        refuse_credentials(address)
    if needs_source and not config.source.paths:
        raise InputError(
            "There is nothing to read. Name a source, or set source.paths in the config."
        )
    return config
