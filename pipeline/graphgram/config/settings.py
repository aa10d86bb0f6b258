"""A run's settings: from a YAML file, with overrides, checked before any work starts."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ByteSize, Field, PositiveInt

from graphgram.compute.settings import ComputeSettings
from graphgram.config.parsing import parse_override, read_config_file, set_dotted
from graphgram.config.recipes import RECIPES, Profile, RecipeName, choose_recipe
from graphgram.errors import InputError
from graphgram.kernels.registry import expand
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.neighbors.nearest import NeighborSettings
from graphgram.learn.weights.combine import CombineSettings
from graphgram.readers import SourceSettings
from graphgram.support.remote import refuse_credentials
from graphgram.support.settings import Bytes, Settings

Overrides = Sequence[str] | Mapping[str, Any]
LEARNING = ("recipe", "kernels", "gram", "combine", "cluster", "neighbors", "seed")
"""The settings that decide what is learned from the graphs."""


class GramSettings(Settings):
    """Whether the Gram matrices are stored exactly or at low rank, and in what tiles."""

    mode: Literal["auto", "exact", "lowrank"] = "auto"
    budget: Bytes = ByteSize(32_000_000_000)
    tile: Annotated[int, Field(ge=1, le=8192)] | Literal["auto"] = "auto"
    landmarks: PositiveInt = 1024


class Config(Settings):
    """Every setting of a run, in the sections that a YAML config has."""

    source: SourceSettings = SourceSettings()
    store: str | None = None
    recipe: RecipeName | None = None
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
        return f"{_name_of_source(self.source.paths[0])}.graphgram"

    @property
    def execution_settings(self) -> dict[str, Any]:
        """The settings that have no bearing on what a store holds."""
        return {"compute": self.compute, "report": self.report}

    def learning(self) -> dict[str, Any]:
        """Return the settings in `LEARNING`, in the form in which a store records them."""
        return self.model_dump(mode="json", include=set(LEARNING))

    def over(self, recorded: Mapping[str, Any]) -> "Config":
        """Return the settings given here, and for the rest those that a store recorded."""
        given = self.model_dump(mode="json", exclude_unset=True)
        sections = {
            key: recorded[key] | part
            for key, part in given.items()
            if isinstance(recorded.get(key), dict)
        }
        return Config.parse({**recorded, **given, **sections})

    def given(self) -> dict[str, Any]:
        """Return only those settings in `LEARNING` that were set, and not left to a default."""
        return self.model_dump(mode="json", include=set(LEARNING), exclude_unset=True)

    def with_recipe(self, built_with: RecipeName | None = None) -> "Config":
        """Return these settings with the recipe decided, and its settings where these are silent.

        `built_with` is the recipe of the store, if it exists and has the same sources.
        """
        name = self._recipe_name(built_with)
        update: dict[str, Any] = {"recipe": name}
        defaults = dict(RECIPES[name].settings)
        if self.cluster.method == "threshold":
            # This calibration leaves a similarity, such as Tanimoto's, on its own scale.
            defaults["combine"] = {"calibrate": "variance", **defaults.get("combine", {})}
        for key, silent in defaults.items():
            section = getattr(self, key)
            update[key] = section.parse({**silent, **section.model_dump(exclude_unset=True)}, key)
        return self.model_copy(update=update)

    def stack(self, profile: Profile) -> list[Any]:
        """Return the entries of the kernels that were asked for, or else those of the recipe."""
        return self.kernels or RECIPES[self._recipe_name(None)].stack(profile)

    def _recipe_name(self, built_with: RecipeName | None) -> RecipeName:
        return choose_recipe(self.recipe, built_with, names_kernels=self.kernels is not None)


def _name_of_source(source: str) -> str:
    """Return a source's name up to any suffix or wildcard, or else that of the nearest folder."""
    if source == "-":
        return "graphs"
    path = Path(source.removeprefix("tu:")).resolve()
    for candidate in (path, *path.parents):
        name = re.split(r"[.*?[]", candidate.name)[0].rstrip("-_")
        if name:
            return name
    return "graphs"


def load_config(
    sources: Sequence[str] = (),
    store: str | None = None,
    file: str | None = None,
    overrides: Overrides = (),
    needs_source: bool = True,
) -> Config:
    """Read and check a run's settings.

    The overrides take precedence over the file, and `sources` and `store` over both.
    """
    written = read_config_file(file) if file else {}
    # A section with everything commented out is empty, not wrong.
    values = {
        key: value
        for key, value in written.items()
        if value is not None or key not in Config.model_fields
    }
    pairs = overrides.items() if isinstance(overrides, Mapping) else map(parse_override, overrides)
    for key, value in pairs:
        set_dotted(values, key, value)
    if sources:
        set_dotted(values, "source.paths", list(sources))
    if store:
        values["store"] = store
    try:
        config = Config.parse(values)
        expand(config.kernels or [])  # This checks the settings of each kernel.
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
