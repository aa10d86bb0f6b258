"""Reading a store."""

import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import pyarrow as pa

from graphgram.errors import GraphgramWarning, InputError, suggest
from graphgram.graphs import Graphs
from graphgram.matrix import KernelMatrix
from graphgram.report import terminal
from graphgram.report.summary import describe_kernel, summarise
from graphgram.serving.stored_kernel import StoredKernel
from graphgram.store import journal
from graphgram.store.manifest import (
    CombinedManifest,
    CompleteManifest,
    IngestedManifest,
    PlannedManifest,
    incomplete,
)
from graphgram.store.objects import Objects
from graphgram.store.records import StoredFile
from graphgram.store.results import REPORT
from graphgram.store.shards import read_column
from graphgram.store.tables import read_table
from graphgram.store.tiles import COMBINED
from graphgram.support.arrays import Ints

if TYPE_CHECKING:
    import xarray

_Part = TypeVar("_Part")
_Manifest = TypeVar("_Manifest", bound=IngestedManifest)
_Path = str | PathLike[str]
_TABLES = ("clusters", "neighbors", "embedding", "representatives", "rejects")


def open(store: _Path) -> "Collection":
    """Open a store, lazily and read-only."""
    return Collection(store)


class Collection:
    """A store as it stood when opened. Whatever is unfinished, damaged or since replaced raises `StoreError`."""

    def __init__(self, store: _Path) -> None:
        self._objects, self._manifest = journal.read(Objects.at(store))

    def __len__(self) -> int:
        return self._manifest.dataset.graphs if self._manifest.dataset else 0

    def __repr__(self) -> str:
        plan, clustering = self._manifest.plan, self._manifest.clustering
        facts = [
            f"{len(self):,} graphs",
            f"{len(self.kernel_names)} kernels",
            *([plan.mode] if plan else []),
        ]
        facts += (
            [f"{len(clustering.numbers):,} clusters", "complete"]
            if clustering and self.complete
            else ["incomplete"]
        )
        return f"<Collection {self._objects.root}: {', '.join(facts)}>"

    def _repr_html_(self) -> str:
        from graphgram.report.page import render_rows

        return render_rows(terminal.store_rows(self.summary()))

    @property
    def complete(self) -> bool:
        return self._manifest.complete

    @cached_property
    def ids(self) -> list[str]:
        """The graphs' ids, in the order of every matrix and table."""
        shards = self._from_stage("ingest", self._manifest.dataset).shards
        return [
            name for part in read_column(self._objects, shards, "id") for name in part.to_pylist()
        ]

    @property
    def kernel_names(self) -> list[str]:
        """The base kernels. `kernel` also takes "combined"."""
        return (
            [member.name for member in self._manifest.plan.members] if self._manifest.plan else []
        )

    @property
    def weights(self) -> dict[str, float]:
        return dict(self._from_stage("combine", self._manifest.combination).weights)

    @property
    def loss_curve(self) -> list[float]:
        """The objective of the method that learned the weights, at the start and after each step."""
        return list(self._from_stage("combine", self._manifest.combination).loss_curve)

    @property
    def training_curves(self) -> dict[str, list[float]]:
        """Each `deep-mmd` member's mean loss in each epoch."""
        networks = self._from_stage("train", self._manifest.networks)
        return {name: list(network.loss_curve) for name, network in networks.items()}

    @property
    def clusters(self) -> pa.Table:
        """Columns `id`, `cluster`, `outlier`, and `similarity` to the cluster's first representative."""
        return read_table(self._objects, self._table("clusters"))

    @property
    def embedding(self) -> pa.Table:
        """Columns `id` and `embedding`: the spectral coordinates, or for k-means the factor's first columns."""
        return read_table(self._objects, self._table("embedding"))

    @property
    def representatives(self) -> pa.Table:
        """Columns `cluster`, `size`, `rank`, `id`, and `mean_similarity` to the cluster."""
        return read_table(self._objects, self._table("representatives"))

    @property
    def neighbor_lists(self) -> pa.Table:
        """Each graph's nearest others: columns `id`, `rank`, `neighbor`, `similarity`, and the neighbour's `row`."""
        return read_table(self._objects, self._table("neighbors"))

    @property
    def rejects(self) -> pa.Table:
        """Columns `file`, `line`, `id` and `reason`."""
        return read_table(self._objects, self._table("rejects"))

    def kernel(self, name: str) -> StoredKernel:
        """A base kernel or "combined", to be indexed like a NumPy array, or through `loc` by ids."""
        return StoredKernel(self._matrix(name), self.positions)

    def positions(self, ids: Iterable[str]) -> Ints:
        """The rows that some graphs have in every matrix, and in `clusters` and `embedding`."""
        from graphgram.report.lookup import positions_of

        return positions_of(self._objects, self._as(IngestedManifest), _as_ids(ids))

    def describe_graph(self, id: str) -> dict[str, Any]:
        """What `graphgram inspect --graph ID --json` prints."""
        from graphgram.report.lookup import describe_graph

        return describe_graph(self._objects, self._as(IngestedManifest), str(id))

    def describe_kernel(self, name: str) -> dict[str, Any]:
        """What `graphgram inspect --kernel NAME --json` prints."""
        self._check_kernel(name)
        return describe_kernel(self.summary(), self._manifest, name)

    def to_xarray(self) -> "xarray.Dataset":
        """Every kernel over `id` and `other_id`, backed by Dask, with each graph's `cluster` as a coordinate."""
        from graphgram.modes.factor import open_factor
        from graphgram.serving.export.arrays import as_dataset

        matrices = {name: self._matrix(name) for name in [*self.kernel_names, COMBINED]}
        clusters = (
            self.clusters["cluster"].to_numpy() if "cluster" in self._manifest.finished else None
        )
        manifest = self._as(CombinedManifest)
        factor = open_factor(self._objects, manifest.dataset, manifest.plan, manifest.approximation)
        return as_dataset(
            matrices, factor.rows if factor else None, self.ids, clusters, {"weights": self.weights}
        )

    def export(
        self,
        what: str,
        out: _Path,
        *,
        ids: Sequence[str] | None = None,
        columns: Sequence[str] | None = None,
        join: bool | Sequence[_Path] = False,
    ) -> None:
        """Write a table or a kernel as `graphgram export` does. `join` may list where the sources are now."""
        from graphgram.serving.export.choice import export_kernel, export_table

        ids, columns = (None if given is None else _as_ids(given) for given in (ids, columns))
        if what in (*self.kernel_names, COMBINED):
            if join:
                raise InputError(
                    f"'{what}' is a kernel, and only a table can be joined. Leave out --join."
                )
            export_kernel(
                self._objects,
                self._as(IngestedManifest),
                self._matrix(what),
                fspath(out),
                ids,
                columns,
            )
        elif what not in _TABLES:
            advice = suggest(what, [*_TABLES, COMBINED, *self.kernel_names])
            raise InputError(f"{self._objects.root} has no table or kernel '{what}'. {advice}")
        elif columns is not None:
            raise InputError(f"'{what}' is a table, and --columns is for a kernel. Leave it out.")
        else:
            paths = (
                []
                if isinstance(join, bool)
                else [join]
                if isinstance(join, str | PathLike)
                else join
            )
            sources = [fspath(path) for path in paths] if join else None
            export_table(
                self._objects,
                self._as(IngestedManifest),
                self._table(what),
                fspath(out),
                ids,
                sources,
            )

    def report(self, out: _Path | None = None) -> str:
        """Write the HTML report, by default into the store, and return where it is."""
        from graphgram.report.page import render
        from graphgram.serving.output import check_output, whole_file

        manifest = self._as(CompleteManifest)
        store = Objects(self._objects.root)
        place = check_output(fspath(out), [], store.root, (".html", ".htm")) if out else None
        page = render(self._objects, manifest)
        if place is None:
            store.put(REPORT, page)
        else:
            with whole_file(place) as path:
                path.write_bytes(page)
        return str(place or store.root / REPORT)

    def assign(self, *sources: Any, **settings: Any) -> pa.Table:
        """Clusters for other graphs, given as to `read_graphs` or as one `Graphs`.

        The columns of `clusters`, then the `nearest` stored graph, the `novelty`, and whether that makes it `novel`.
        """
        return self._ask("assign", sources, settings, {})

    def neighbors(self, *sources: Any, k: int | None = None, **settings: Any) -> pa.Table:
        """The `k` nearest stored graphs to each of some others, in the columns of `neighbor_lists`."""
        return self._ask("neighbors", sources, settings, {} if k is None else {"k": k})

    def evaluate(self, *, seeds: int = 5, repeats: int = 3, sample: int = 2048) -> dict[str, Any]:
        """What `graphgram evaluate --json` prints: scores against the classes, beside baselines."""
        from graphgram.serving.evaluate import EvaluateSettings, evaluate

        settings = EvaluateSettings.parse({"seeds": seeds, "repeats": repeats, "sample": sample})
        return evaluate(self._objects, self._as(CombinedManifest), settings)

    def summary(self) -> dict[str, Any]:
        """What `graphgram inspect --json` prints, from the manifest alone."""
        return summarise(self._objects, self._manifest)

    def _table(self, name: str) -> StoredFile:
        if name == "rejects":
            return self._from_stage("ingest", self._manifest.dataset).rejects
        if name == "neighbors":
            return self._from_stage("neighbors", self._manifest.neighbors).lists
        return getattr(self._from_stage("cluster", self._manifest.clustering), name)

    def _matrix(self, name: str) -> KernelMatrix:
        from graphgram.modes import matrix_of

        self._check_kernel(name)
        return matrix_of(self._objects, self._as(PlannedManifest), name)

    def _check_kernel(self, name: str) -> None:
        self._from_stage("ingest", self._manifest.plan)
        if name == COMBINED:
            self._from_stage("combine", self._manifest.combination)
        elif name not in self.kernel_names:
            advice = suggest(name, [*self.kernel_names, COMBINED])
            raise InputError(f"{self._objects.root} has no kernel '{name}'. {advice}")

    def _ask(
        self,
        question: Literal["assign", "neighbors"],
        given: tuple[Any, ...],
        source: dict[str, Any],
        neighbors: dict[str, int],
    ) -> pa.Table:
        from graphgram.config import Config
        from graphgram.readers.in_memory import as_paths, describe_left_out
        from graphgram.serving.query import Query

        graphs = given[0] if len(given) == 1 and isinstance(given[0], Graphs) else None
        source = source | {"paths": as_paths(given) if graphs is None else []}
        config = Config.parse({"source": source, "neighbors": neighbors, "compute": {"workers": 0}})
        query = Query(self._objects, self._as(CompleteManifest), config, graphs)
        answers = pa.concat_tables(query.answers(question))
        for message in query.warnings + describe_left_out(query.rejects, query.answered):
            warnings.warn(message, GraphgramWarning, stacklevel=3)
        return answers

    def _as(self, kind: type[_Manifest]) -> _Manifest:
        return kind.of(self._objects, self._manifest)

    def _from_stage(self, stage: str, part: _Part | None) -> _Part:
        if part is None or stage not in self._manifest.finished:
            raise incomplete(self._objects)
        return part


def _as_ids(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]
