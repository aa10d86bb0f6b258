"""The parts of a manifest: what each stage records about its result."""

from abc import abstractmethod
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from graphgram.graphs import Contents, EdgeCounts
from graphgram.support.hashing import digest
from graphgram.support.usage import Usage

MOST_CLASSES_COUNTED = 10_000
LOCATIONS = ("path", "ids", "train")
"""The settings in which kernels name files."""

ModeName = Literal["exact", "lowrank"]


class Dependent(Protocol):
    """A kernel or a member, which says what its features depend on besides the graphs."""

    @property
    def by_id(self) -> bool: ...

    @property
    def by_details(self) -> bool: ...


class StoredFile(BaseModel, frozen=True):
    path: str
    crc32c: int


class Part(StoredFile, frozen=True):
    """A file about some consecutive graphs."""

    graphs: int


class Shard(Part, frozen=True):
    content: str  # A digest of the graphs, without their ids and classes.
    ids: str  # A digest of their ids.
    structures: str | None = None  # A digest of the molecules' structures, if it holds them.
    edge_data: str | None = None  # A digest of the weights and directions, if it holds any.

    @property
    def details(self) -> str | None:
        """A digest of what the graphs have beyond `content`."""
        return self.structures or self.edge_data

    def key(self, kernel: Dependent) -> str:
        """Return a digest of all that a kernel's features depend on."""
        key = digest(self.content, self.ids) if kernel.by_id else self.content
        return digest(key, self.details) if kernel.by_details else key


class Input(BaseModel, frozen=True):
    """What one run or append read, so that a repair or a join can read it again."""

    settings: dict[str, Any]  # The source settings that were given, with the paths as typed.
    working_folder: str | None  # Where relative paths start. Format 1 did not record it.
    files: dict[str, str]  # The name of each file or dataset, by the digest of its content.
    rejects: StoredFile | None  # Its own rejects. Format 1 has only the collection's list.
    # The records that were given a numbered id. Its rows are those of rejects, with the new id as
    # the reason.
    renamed: StoredFile | None = None


class Dataset(BaseModel, frozen=True):
    key: str
    sources: list[str]
    inputs: list[Input]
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
    rejects: StoredFile
    warnings: list[str]
    origin: str  # The key of the sources that the run read, before any append.
    columns: dict[str, list[str]]  # The columns of labels and attributes, for later sources.
    qualified: bool  # Whether the ids of graph files start with their folder's name.
    appended: int = 0  # How many graphs, at the end, came later.
    since_fit: int = 0  # How many of those came after everything was last learned.
    removed: int = 0  # How many graphs have been removed.
    removed_from_fit: int = 0  # How many of those were there when everything was last learned.
    removed_ids: StoredFile | None = None  # This holds digests of their ids, and not the ids.
    weighted_edges: int = 0
    directed_edges: int = 0
    keeps_edge_data: bool = True  # Format 1 dropped weights and directions, and so do its appends.
    cautions: list[str] = []  # The warnings that came from reading, which a later run repeats.
    twins: str | None = None  # A note on equal graphs that have different classes.

    @property
    def edge_counts(self) -> EdgeCounts:
        return EdgeCounts(self.edges, self.weighted_edges, self.directed_edges)

    @property
    def contents(self) -> Contents:
        contents = Contents(self.node_labels, self.node_attributes, self.edge_labels)
        return contents.with_structures(self.has_structures)

    @property
    def has_structures(self) -> bool:
        """Whether every graph is a molecule whose structure is stored."""
        return all(shard.structures for shard in self.shards)

    @property
    def has_some_structures(self) -> bool:
        """Whether any structure is stored. Plain graphs may have been appended to molecules."""
        return any(shard.structures for shard in self.shards)

    @property
    def frozen(self) -> bool:
        """Whether what was learned is kept, although graphs have come or gone since."""
        return self.since_fit > 0 or self.removed_from_fit > 0

    @property
    def is_edited(self) -> bool:
        """Whether the run's sources alone would no longer give these graphs."""
        return self.appended > 0 or self.removed > 0

    @property
    def fitted(self) -> int:
        """How many graphs, at the start, were there when everything was last learned."""
        return self.graphs - self.since_fit

    @property
    def learned_on(self) -> int:
        """The number of graphs that there were when everything was last learned."""
        return self.fitted + self.removed_from_fit

    @property
    def reject_lists(self) -> list[StoredFile]:
        of_inputs = (file for entry in self.inputs for file in (entry.rejects, entry.renamed))
        return [self.rejects, *filter(None, [*of_inputs, self.removed_ids])]

    def for_refit(self) -> "Dataset":
        return self.model_copy(update={"since_fit": 0, "removed_from_fit": 0})


class Network(BaseModel, frozen=True):
    key: str
    used_classes: bool
    graphs: int
    loss_curve: list[float]
    trained_on: StoredFile
    checkpoint: StoredFile | None = None  # Format 1 did not record its checksum.

    @property
    def files(self) -> list[StoredFile]:
        return [self.trained_on, self.checkpoint] if self.checkpoint else [self.trained_on]


class Member(BaseModel, frozen=True):
    """One matrix of the stack. A kernel with a swept setting has several members."""

    name: str
    key: str
    kind: str
    version: int
    settings: dict[str, Any]
    features: str  # The key of the kernel whose features it compares.
    by_id: bool
    by_details: bool = False
    uses_weights: bool = False
    uses_direction: bool = False


class KernelRecord(BaseModel, frozen=True):
    """All that it takes to encode other graphs as the stored ones were."""

    names: list[str]
    key: str
    kind: str
    settings: dict[str, Any]
    state: dict[str, Any]


class Plan(BaseModel, frozen=True):
    mode: ModeName
    tile: int
    blocks: list[str]  # A digest of the graphs in each strip of tiles.
    id_blocks: list[str]  # The same with their ids, if some member depends on those.
    members: list[Member]
    kernels: list[KernelRecord]
    fitted_on: str  # A digest of the blocks, as they were when everything was last learned.
    # A digest of the graphs' details in each strip, if some member depends on those.
    detail_blocks: list[str] = []

    def blocks_for(self, by_id: bool, by_details: bool) -> tuple[str, ...]:
        """Return, for each strip, a digest of all that some values depend on."""
        blocks = self.id_blocks if by_id else self.blocks
        if not by_details:
            return tuple(blocks)
        return tuple(digest(*pair) for pair in zip(blocks, self.detail_blocks, strict=True))

    @property
    def embedding_errors(self) -> dict[str, float]:
        """The relative error in d2 that `fit` measured, for each member that has an embedding."""
        embedded = [kernel for kernel in self.kernels if "embedding_error" in kernel.state]
        return {
            name: kernel.state["embedding_error"] for kernel in embedded for name in kernel.names
        }


class ValueStatistics(BaseModel, frozen=True):
    """The spread of a kernel's values between different graphs of a sample."""

    graphs: int
    least: float
    greatest: float
    mean: float
    deviation: float
    diagonal: float  # The mean similarity of a graph to itself.


class CombineResult(BaseModel, frozen=True):
    key: str
    settings: dict[str, Any]
    weights: dict[str, float]
    scales: dict[str, float] | None
    values: dict[str, ValueStatistics]
    loss: float
    loss_curve: list[float]
    learned_on: int
    set_aside: list[str]
    warnings: list[str]


class Approximation(BaseModel, frozen=True):
    """The landmarks and the projection that give the factor of the combined kernel."""

    key: str
    landmarks: Shard
    projection: StoredFile
    rank: int
    negative: float  # The share of the landmarks' matrix, by norm, in negative eigenvalues.
    error: float | None = None  # The relative Frobenius error, estimated from held-out entries.
    error_since_fit: float | None = None  # The same among appended graphs.
    measured_at: int = 0  # The size of the collection when the errors were measured.
    warnings: list[str] = []

    @property
    def files(self) -> list[StoredFile]:
        return [self.landmarks, self.projection]


class Layer(BaseModel, frozen=True):
    """Consecutive graphs that were grouped into cells together."""

    key: str
    start: int
    graphs: int
    cells: int
    directory: StoredFile


class RowResult(BaseModel, frozen=True):
    """A result that has a row for each graph, and that an append extends."""

    key: str
    settings: dict[str, Any]
    dataset: str
    graphs: int
    warnings: list[str]

    @property
    @abstractmethod
    def files(self) -> list[StoredFile]: ...


class ChoiceOfK(BaseModel, frozen=True):
    """What `k: auto` met in the neighbour graph."""

    case: Literal["groups", "continuum"]
    other_k: list[int]


class ClusterResult(RowResult, frozen=True):
    sizes: list[int]
    numbers: list[int]  # The number of each of the model's clusters: 0, 1, ... until a refit.
    eigenvalues: list[float]
    passes: int
    notes: list[str]  # The warnings that came from learning, which an append keeps.
    scores: dict[str, float] | None
    affinity: Literal["dense", "neighbors", "threshold"] = "dense"  # What the settings came to.
    numbers_used: int = 0  # After a removal, no new cluster takes a number under this.
    recall: float | None = None  # In low rank, the share of the pairs within the threshold found.
    choice: ChoiceOfK | None = None
    # A store of format 1 lacks these two, which describe the graphs that were clustered.
    size_explained: float | None = None
    stability: float | None = None
    clusters: list[Part]
    embedding: list[Part]  # Threshold clusters have none, and no exemplars.
    representatives: StoredFile
    exemplars: Shard | None  # The first representative of each of the model's clusters.
    model: list[Part]  # Only the model of a large neighbour graph has several parts.

    @property
    def files(self) -> list[StoredFile]:
        return [*self.clusters, *self.embedding, *self.learned_files]

    @property
    def learned_files(self) -> list[StoredFile]:
        """The files from which the other tables can be computed."""
        return [*self.model, *filter(None, [self.exemplars]), self.representatives]

    @property
    def first_free_number(self) -> int:
        return max(self.numbers_used, max(self.numbers) + 1)


class KeptClustering(BaseModel, frozen=True):
    """The table of a clustering that other settings have replaced."""

    name: str
    key: str
    settings: dict[str, Any]
    parts: list[Part]


class NeighborResult(RowResult, frozen=True):
    lists: list[Part]
    index: StoredFile | None = None  # Only format 1 has this Faiss index, and nothing reads it.
    probes: int | None = None  # How many cells of each layer a later graph visits.
    recall: float | None
    recall_old: float | None = None  # These two are for the graphs before and in the last append.
    recall_new: float | None = None
    novel_above: float
    novel_by_size: list[tuple[float, float]] = []  # Without these, `novel_above` holds for all.

    @property
    def files(self) -> list[StoredFile]:
        return [*self.lists, self.index] if self.index else [*self.lists]

    @property
    def quality(self) -> str:
        """How good the lists are, in words."""
        if self.recall is None:
            return "exact"
        text = f"with a recall of {self.recall:.3f}"
        if self.recall_old is None or self.recall_new is None:
            return text
        return (
            f"{text} ({self.recall_new:.3f} for the new graphs, {self.recall_old:.3f} for the old)"
        )


class Appended(BaseModel, frozen=True):
    """What became of the records of an append."""

    added: int = 0
    known: int = 0  # These were in the store already, under the same id.
    conflicts: int = 0  # These have the id of another graph, and count among the rejected too.
    rejected: int = 0
    refit: bool = False


class LastRun(BaseModel, frozen=True):
    started: str
    versions: dict[str, str]
    seconds: dict[str, float] = {}
    usage: dict[str, Usage] = {}
    tiles_computed: int = 0
    tiles_reused: int = 0
    appended: Appended | None = None


class Previous(BaseModel, frozen=True):
    """The collection that the present one replaced."""

    generation: int  # The name of its folder.
    graphs: int
    sources: list[str]
