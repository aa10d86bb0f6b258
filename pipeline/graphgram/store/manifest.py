"""What a store holds, what it was made from, and how much of it is finished."""

import json
from typing import Any

from pydantic import BaseModel, ValidationError

from graphgram.errors import InputError, StoreError
from graphgram.hashing import digest
from graphgram.store.objects import Objects

PATH = "manifest.json"
FORMAT = "graphgram"
FORMAT_VERSION = 1
MOST_CLASSES_COUNTED = 10_000
STAGES = ("ingest", "train", "encode", "gram", "combine", "cluster")


class File(BaseModel):
    path: str
    crc32c: int


class Shard(File):
    graphs: int
    content: str  # A digest of the graphs, without their ids and classes.
    ids: str

    def key(self, by_id: bool) -> str:
        """Stands for all that a kernel's features depend on."""
        return digest(self.content, self.ids) if by_id else self.content


class Dataset(BaseModel):
    key: str
    sources: list[str]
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
    state: dict[str, Any]
    features: str
    by_id: bool


class Plan(BaseModel):
    mode: str
    tile: int
    blocks: list[str]  # A digest of the graphs in each strip of tiles.
    id_blocks: list[str]  # The same with their ids, if some member depends on those.
    members: list[Member]


class CombineResult(BaseModel):
    key: str
    settings: dict[str, Any]
    weights: dict[str, float]
    scales: dict[str, float] | None
    loss: float
    loss_curve: list[float]
    learned_on: int
    set_aside: list[str]
    warnings: list[str]


class ClusterResult(BaseModel):
    key: str
    settings: dict[str, Any]
    sizes: list[int]
    eigenvalues: list[float]
    passes: int
    scores: dict[str, float] | None
    clusters: File
    embedding: File
    warnings: list[str]


class LastRun(BaseModel):
    started: str
    versions: dict[str, str]
    seconds: dict[str, float] = {}
    tiles_computed: int = 0
    tiles_reused: int = 0


class Manifest(BaseModel):
    """A stage records its plan here before it writes, and joins `finished` only afterwards."""

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    finished: list[str] = []
    last_run: LastRun | None = None
    dataset: Dataset | None = None
    networks: dict[str, Network] = {}  # By the name of the member.
    plan: Plan | None = None
    combination: CombineResult | None = None
    clustering: ClusterResult | None = None

    @property
    def complete(self) -> bool:
        return tuple(self.finished) == STAGES

    def save(self, objects: Objects) -> None:
        objects.put(PATH, self.model_dump_json(indent=1).encode())

    @classmethod
    def load(cls, objects: Objects) -> "Manifest":
        data = objects.find(PATH) if objects.root.is_dir() else None
        if data is None:
            raise InputError(f"{objects.root} is not a graphgram store: it has no {PATH}. Check the path.")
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
        raise InputError(f"{objects.root} is not a graphgram store: its {PATH} is not ours. Check the path.")
    if fields.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{objects.root} has store format version {fields.get('format_version')}, and this graphgram "
            f"reads version {FORMAT_VERSION}. Upgrade graphgram."
        )
