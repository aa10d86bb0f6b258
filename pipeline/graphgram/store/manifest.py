"""What a store holds, what it was made from, and how much of it is finished."""

import json
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from graphgram.errors import InputError, StoreError
from graphgram.graphs import Contents
from graphgram.store.objects import Objects
from graphgram.support.hashing import digest

PATH = "manifest.json"
FORMAT = "graphgram"
FORMAT_VERSION = 1
MOST_CLASSES_COUNTED = 10_000
STAGES = ("ingest", "train", "encode", "gram", "combine", "cluster", "neighbors")
LOCATIONS = ("path", "ids", "train")  # The settings in which members name files.

Mode = Literal["exact", "lowrank"]


class File(BaseModel, frozen=True):
    path: str
    crc32c: int


class Shard(File, frozen=True):
    graphs: int
    content: str  # A digest of the graphs, without their ids and classes.
    ids: str

    def key(self, by_id: bool) -> str:
        """Stands for all that a kernel's features depend on."""
        return digest(self.content, self.ids) if by_id else self.content


class Dataset(BaseModel):
    key: str
    sources: list[str]
    files: dict[
        str, str
    ]  # The name of each file or dataset that was read, by the digest of its content.
    graphs: int
    nodes: int
    edges: int
    node_labels: bool
    node_attributes: int
    edge_labels: bool
    self_loops_dropped: int
    repeats_dropped: int
    one_way_edges: int
    classes: int  # How many there are, up to MOST_CLASSES_COUNTED.
    without_class: int
    real_targets: bool  # Whether the classes are measurements, against which nothing is scored.
    formats: list[str]
    notes: list[str]
    rejected: int
    shards: list[Shard]
    rejects: File
    warnings: list[str]
    origin: str  # The key of the sources that the run read, before any append.
    columns: dict[
        str, list[str]
    ]  # With `qualified`, how those were read, for later sources to follow.
    qualified: bool
    appended: int = 0  # How many graphs, at the end, came later.
    since_fit: int = 0  # How many of those came with everything frozen.

    @property
    def contents(self) -> Contents:
        return Contents(self.node_labels, self.node_attributes, self.edge_labels)


class Network(BaseModel):
    key: str
    used_classes: bool
    graphs: int
    loss_curve: list[float]
    trained_on: File


class Member(BaseModel):
    name: str
    key: str
    kind: str
    version: int
    settings: dict[str, Any]
    features: str
    by_id: bool


class FittedKernel(BaseModel):
    """All that it takes to encode other graphs as the stored ones were."""

    names: list[str]
    key: str
    kind: str
    settings: dict[str, Any]
    state: dict[str, Any]


class Plan(BaseModel):
    mode: Mode
    tile: int
    blocks: list[str]  # A digest of the graphs in each strip of tiles.
    id_blocks: list[str]  # The same with their ids, if some member depends on those.
    members: list[Member]
    kernels: list[FittedKernel]
    fitted_on: str  # A digest of the blocks, as they were when everything was last learned.


class Values(BaseModel):
    """Of a kernel between different graphs of a sample."""

    graphs: int
    least: float
    greatest: float
    mean: float
    deviation: float
    diagonal: float  # The mean similarity of a graph to itself.


class CombineResult(BaseModel):
    key: str
    settings: dict[str, Any]
    weights: dict[str, float]
    scales: dict[str, float] | None
    values: dict[str, Values]
    loss: float
    loss_curve: list[float]
    learned_on: int
    set_aside: list[str]
    warnings: list[str]


class Approximation(BaseModel):
    key: str
    landmarks: Shard
    projection: File
    rank: int
    negative: float  # The share of the landmarks' matrix, by Frobenius norm, that lies in negative eigenvalues.
    error: float | None = None  # Relative Frobenius, estimated from held-out entries.
    error_since_fit: float | None = None  # The same among appended graphs.
    measured_at: int = 0  # The size of the collection at the time.
    warnings: list[str] = []


class Result(BaseModel):
    """What holds a row for each graph, and is extended by an append."""

    key: str
    settings: dict[str, Any]
    dataset: str
    graphs: int
    warnings: list[str]

    @property
    def files(self) -> list[File]:
        return [value for _, value in self if isinstance(value, File)]


class ClusterResult(Result):
    sizes: list[int]
    numbers: list[
        int
    ]  # The number of each of the model's clusters. Only a refit makes them other than 0, 1, ...
    eigenvalues: list[float]
    passes: int
    notes: list[str]  # Those warnings that came from learning, which an append keeps.
    scores: dict[str, float] | None
    clusters: File
    embedding: File
    representatives: File
    exemplars: Shard  # The first representative of each of the model's clusters.
    model: File


class NeighborResult(Result):
    lists: File
    index: File | None
    recall: float | None
    novel_above: float


class Appended(BaseModel):
    """What became of the records of an append."""

    added: int = 0
    known: int = 0  # In the store already, under the same id.
    conflicts: int = 0  # Under an id that another graph has. They count among the rejected too.
    rejected: int = 0
    refit: bool = False


class LastRun(BaseModel):
    started: str
    versions: dict[str, str]
    seconds: dict[str, float] = {}
    tiles_computed: int = 0
    tiles_reused: int = 0
    appended: Appended | None = None


class Manifest(BaseModel):
    """A stage records its plan here before it writes, and joins `finished` only afterwards."""

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    finished: list[str] = []
    repairing: bool = (
        False  # Whether it is a repair, under `settings`, that has left it incomplete.
    )
    last_run: LastRun | None = None
    dataset: Dataset | None = None
    networks: dict[str, Network] = {}  # By the name of the member.
    plan: Plan | None = None
    combination: CombineResult | None = None
    approximation: Approximation | None = None
    clustering: ClusterResult | None = None
    neighbors: NeighborResult | None = None
    settings: dict[str, Any] = {}  # Those of the last finished run, which an append starts from.

    @property
    def complete(self) -> bool:
        return tuple(self.finished) == STAGES

    def files(self) -> list[File]:
        """All that the finished stages vouch for by a checksum here."""
        approximation, dataset = self.approximation, self.dataset
        by_stage = {
            "ingest": [*dataset.shards, dataset.rejects] if dataset else [],
            "train": [network.trained_on for network in self.networks.values()],
            "combine": [approximation.landmarks, approximation.projection] if approximation else [],
            "cluster": self.clustering.files if self.clustering else [],
            "neighbors": self.neighbors.files if self.neighbors else [],
        }
        return list(
            dict.fromkeys(file for stage in self.finished for file in by_stage.get(stage, []))
        )

    def forget_learning(self) -> None:
        self.combination = self.approximation = self.clustering = self.neighbors = None

    def save(self, objects: Objects) -> None:
        objects.put(PATH, self.model_dump_json(indent=1).encode())

    @classmethod
    def load(cls, objects: Objects) -> "Manifest":
        data = objects.find(PATH) if objects.exists else None
        if data is None:
            raise InputError(
                f"{objects.root} is not a graphgram store: it has no {PATH}. Check the path."
            )
        try:
            _check_format(json.loads(data), objects)
            return cls.model_validate_json(data)
        except (json.JSONDecodeError, UnicodeDecodeError, ValidationError) as error:
            raise StoreError(
                f"{objects.root / PATH} is damaged ({str(error).splitlines()[0]}). "
                "Restore it from a backup, or run into a new store."
            ) from None


def _check_format(fields: Any, objects: Objects) -> None:
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InputError(
            f"{objects.root} is not a graphgram store: its {PATH} is not ours. Check the path."
        )
    if fields.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{objects.root} has store format version {fields.get('format_version')}, and this graphgram "
            f"reads version {FORMAT_VERSION}. Upgrade graphgram."
        )
