"""What a store holds, what it was made from, and how much of it is finished."""

from typing import Any, ClassVar, Self, cast

from pydantic import BaseModel

from graphgram.errors import StoreError
from graphgram.store.objects import Objects
from graphgram.store.records import (
    Approximation,
    ClusterResult,
    CombineResult,
    Dataset,
    KeptClustering,
    LastRun,
    Layer,
    NeighborResult,
    Network,
    Plan,
    Previous,
    StoredFile,
)

FORMAT = "graphgram"
FORMAT_VERSION = 2
STAGES = ("ingest", "train", "encode", "gram", "combine", "cluster", "neighbors")


class Manifest(BaseModel, frozen=True):
    """A stage leaves `finished` before its files change, and joins it only once they are whole."""

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    finished: list[str] = []
    repairing: bool = False  # Whether a repair, under `settings`, has left the store incomplete.
    provisional: bool = True  # Whether no run has yet finished with these graphs.
    last_run: LastRun | None = None
    dataset: Dataset | None = None
    networks: dict[str, Network] = {}  # These are by the name of the member.
    plan: Plan | None = None
    combination: CombineResult | None = None
    approximation: Approximation | None = None
    layers: list[Layer] = []
    clustering: ClusterResult | None = None
    neighbors: NeighborResult | None = None
    kept: list[KeptClustering] = []  # The oldest comes first.
    settings: dict[str, Any] = {}  # Those of the last finished run, which an append starts from.
    given: dict[str, Any] | None = None  # Those of them that came from the user, not the recipe.
    stack: list[Any] | None = None  # The entries of `kernels` that the recipe chose, if it did.
    working_folder: str | None = None  # Where the relative paths in the kernels' settings start.
    previous: Previous | None = None

    @property
    def complete(self) -> bool:
        return tuple(self.finished) == STAGES

    @property
    def recipe(self) -> str:
        """The name of the store's recipe. A store from before there was a choice has `classic`."""
        return self.settings.get("recipe") or "classic"

    @property
    def has_backups(self) -> bool:
        """Whether the store should hold second copies. One of format 1 gains them when written."""
        return self.format_version > 1 and self.dataset is not None

    def updated(self, **parts: Any) -> "Manifest":
        return Manifest.model_construct(**(dict(self) | parts))

    def files(self) -> list[StoredFile]:
        """Return every file whose checksum is recorded here."""
        return [file for files in self._files_by_stage().values() for file in files]

    def finished_files(self) -> list[StoredFile]:
        """Return the recorded files of the finished stages. Others may be half replaced."""
        by_stage = self._files_by_stage()
        return list(dict.fromkeys(file for stage in self.finished for file in by_stage[stage]))

    def irreplaceable_files(self) -> list[StoredFile]:
        """Return the small files that the stored graphs may not be enough to compute again."""
        by_stage = self._files_by_stage()
        files = [*by_stage["train"], *by_stage["combine"], *self._kept_files()]
        if self.dataset:
            files += self.dataset.reject_lists
        if self.clustering:
            files += self.clustering.learned_files
        if self.clustering and self.dataset and self.dataset.removed_from_fit:
            files += self.clustering.clusters  # The model alone might now place a graph elsewhere.
        return files

    def _kept_files(self) -> list[StoredFile]:
        return [part for clustering in self.kept for part in clustering.parts]

    def _files_by_stage(self) -> dict[str, list[StoredFile]]:
        files: dict[str, list[StoredFile]] = {stage: [] for stage in STAGES}
        if self.dataset:
            files["ingest"] = [
                *self.dataset.shards,
                *self.dataset.reject_lists,
                *self._kept_files(),
            ]
        for network in self.networks.values():
            files["train"] += network.files
        if self.approximation:
            files["combine"] = self.approximation.files
        if self.clustering:
            files["cluster"] = self.clustering.files
        if self.neighbors:
            files["neighbors"] = self.neighbors.files
        return files


class IngestedManifest(Manifest, frozen=True):
    """A manifest that is known to have graphs. Its subclasses are known to have more."""

    needs: ClassVar[tuple[str, ...]] = ("ingest",)
    dataset: Dataset

    @classmethod
    def of(cls, objects: Objects, manifest: Manifest) -> Self:
        """Return `manifest` as this type, or raise a `StoreError` if no run has got so far."""
        required = [name for name, field in cls.model_fields.items() if field.is_required()]
        has_parts = all(getattr(manifest, name) for name in required)
        if not (has_parts and set(cls.needs) <= set(manifest.finished)):
            raise incomplete(objects)
        return cast(Self, cls.model_construct(**dict(manifest)))


class PlannedManifest(IngestedManifest, frozen=True):
    plan: Plan


class CombinedManifest(PlannedManifest, frozen=True):
    needs: ClassVar[tuple[str, ...]] = ("combine",)
    combination: CombineResult


class CompleteManifest(CombinedManifest, frozen=True):
    needs: ClassVar[tuple[str, ...]] = STAGES
    clustering: ClusterResult
    neighbors: NeighborResult


def incomplete(objects: Objects) -> StoreError:
    return StoreError(
        f"{objects.root} is incomplete: no run has got far enough to give this. "
        "Repeat the run, or wait for it to end, and open the store again."
    )
