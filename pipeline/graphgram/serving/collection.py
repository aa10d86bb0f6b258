"""An opened store, through which users read its results and ask about other graphs."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from graphgram.errors import InputError
from graphgram.report import terminal
from graphgram.report.summary import describe_kernel, summarise
from graphgram.serving import contents
from graphgram.serving.jobs.methods import Jobs
from graphgram.serving.modelling import Modelling
from graphgram.serving.opened import as_ids, warn
from graphgram.serving.stored_kernel import StoredKernel
from graphgram.store.manifest import (
    CombinedManifest,
    CompleteManifest,
    IngestedManifest,
    incomplete,
)
from graphgram.store.shards import read_column

if TYPE_CHECKING:
    import xarray

_Path = str | PathLike[str]


def open(store: _Path) -> "Collection":
    """Open a store for reading. Tables and kernels are read only when they are asked for.

    Parameters
    ----------
    store : str or path
        A folder that `graphgram run` wrote, or an s3://, gs:// or az:// address.

    Returns
    -------
    Collection
        The store as it stands now.

    Examples
    --------
    This opens the store of a dozen molecules that `Collection` describes.

    >>> import graphgram
    >>> graphgram.open("out")
    <Collection ...out: 12 graphs, ... kernels, exact, 2 clusters, complete>
    """
    return Collection(store)


class Collection(Jobs, Modelling):
    """The graphs, kernels, weights and clusters of a store, as it stood when it was opened.

    Get one from `graphgram.open` or `graphgram.run`. Its length is the number of graphs, and its
    tables are `pyarrow.Table` objects. Asking for anything that is unfinished, damaged or since
    replaced raises `StoreError`.

    Examples
    --------
    The examples of this class read a store of six alcohols and six aromatic molecules, made from a
    table with the columns `id`, `smiles` and `class`::

        graphgram run molecules.csv --store out --clusters 2 \\
            --set source.id_column=id --set source.class_column=class

    >>> import graphgram
    >>> store = graphgram.open("out")
    >>> len(store), store.ids[:3]
    (12, ['ethanol', 'propanol', 'butanol'])
    >>> store.clusters.column_names
    ['id', 'cluster', 'outlier', 'similarity']
    >>> round(sum(store.weights.values()), 3)
    1.0
    """

    def __len__(self) -> int:
        return self._manifest.dataset.graphs if self._manifest.dataset else 0

    def __repr__(self) -> str:
        facts = [f"{len(self):,} graphs", f"{len(self.kernel_names)} kernels"]
        if self._manifest.plan:
            facts.append(self._manifest.plan.mode)
        if self._manifest.clustering and self.complete:
            facts += [f"{len(self._manifest.clustering.numbers):,} clusters", "complete"]
        else:
            facts.append("incomplete")
        return f"<Collection {self._objects.root}: {', '.join(facts)}>"

    def _repr_html_(self) -> str:
        from graphgram.report.page import render_rows

        return render_rows(terminal.store_rows(self.summary()))

    @property
    def complete(self) -> bool:
        """Whether every stage has finished. If not, the finished stages can still be read."""
        return self._manifest.complete

    @cached_property
    def ids(self) -> list[str]:
        """The graphs' ids, in the order of every matrix and table."""
        parts = read_column(self._objects, self._as(IngestedManifest).dataset.shards, "id")
        return [name for part in parts for name in part.to_pylist()]

    @property
    def kernel_names(self) -> list[str]:
        """The names of the base kernels. `kernel` takes these, and also "combined"."""
        return contents.kernel_names(self._manifest)

    @property
    def weights(self) -> dict[str, float]:
        """The weight that each base kernel has in the combined kernel, by name."""
        return dict(self._as(CombinedManifest).combination.weights)

    @property
    def loss_curve(self) -> list[float]:
        """The objective that the weights were learned by, at the start and after each step."""
        return list(self._as(CombinedManifest).combination.loss_curve)

    @property
    def training_curves(self) -> dict[str, list[float]]:
        """The mean loss in each epoch of each trained kernel, such as `deep-mmd`, by name."""
        if "train" not in self._manifest.finished:
            raise incomplete(self._objects)
        networks = self._manifest.networks
        return {name: list(network.loss_curve) for name, network in networks.items()}

    @property
    def clusters(self) -> pa.Table:
        """A table of each graph's cluster.

        The columns are `id`, `cluster`, `outlier`, and the graph's `similarity` to its cluster's
        first representative.
        """
        return self._read_table("clusters")

    @property
    def embedding(self) -> pa.Table:
        """A table of each graph's coordinates, in the columns `id` and `embedding`.

        They are the spectral coordinates or, after k-means, the first columns of the factor.
        """
        return self._read_table("embedding")

    @property
    def representatives(self) -> pa.Table:
        """A table of each cluster's most central graphs.

        The columns are `cluster`, its `size`, and the graph's `rank`, `id`, and `mean_similarity`
        to the cluster.
        """
        return self._read_table("representatives")

    @property
    def neighbor_lists(self) -> pa.Table:
        """A table of each graph's most similar others, with a row for each neighbour.

        The columns are `id`, `rank`, `neighbor`, `similarity`, and the neighbour's `row`.
        """
        return self._read_table("neighbors")

    @property
    def rejects(self) -> pa.Table:
        """A table of the records that gave no graph, by `file`, `line`, `id` and `reason`."""
        return self._read_table("rejects")

    def kernel(self, name: str) -> StoredKernel:
        """Return a kernel's Gram matrix, which is read only as far as it is indexed.

        Parameters
        ----------
        name : str
            One of `kernel_names`, or "combined". A store that was given no `kernels` also computes
            any member of the `classic` recipe on demand.

        Returns
        -------
        StoredKernel
            A matrix to index like a NumPy array, or by ids through its `loc`.

        Examples
        --------
        >>> import graphgram
        >>> graphgram.open("out").kernel("combined")[:3, :5].shape
        (3, 5)
        """
        matrix = contents.open_kernel(self._objects, self._manifest, name)
        return StoredKernel(matrix, self.positions)

    def describe_graph(self, id: str) -> dict[str, Any]:
        """Return a graph's size, class, cluster and neighbours, as `inspect --graph` shows them.

        Parameters
        ----------
        id : str
            The graph's id. The id of a rejected record gives its `reject`, which says why.

        Examples
        --------
        >>> import graphgram
        >>> benzene = graphgram.open("out").describe_graph("benzene")
        >>> benzene["nodes"], benzene["edges"]
        (6, 6)
        """
        from graphgram.report.lookup import describe_graph

        return describe_graph(self._objects, self._as(IngestedManifest), str(id))

    def describe_kernel(self, name: str) -> dict[str, Any]:
        """Return what the store records of a kernel, as `inspect --kernel` shows it.

        Parameters
        ----------
        name : str
            One of `kernel_names`, or "combined". A store that was given no `kernels` also computes
            any member of the `classic` recipe on demand.

        Examples
        --------
        >>> import graphgram
        >>> store = graphgram.open("out")
        >>> store.describe_kernel("combined")["weights"] == store.weights
        True
        """
        member = contents.classic_member(self._objects, self._manifest, name)
        if member:
            return member.describe()
        contents.check_kernel(self._objects, self._manifest, name)
        return describe_kernel(self.summary(), self._manifest, name)

    def to_xarray(self) -> "xarray.Dataset":
        """Return every kernel as a lazy array, backed by Dask, over `id` and `other_id`.

        Each graph's `cluster` is a coordinate. A low-rank store also gives its `factor`.

        Examples
        --------
        >>> import graphgram
        >>> graphgram.open("out").to_xarray()["combined"].sel(id="ethanol").shape
        (12,)
        """
        from graphgram.serving.export.arrays import as_dataset

        return as_dataset(self._objects, self._as(CombinedManifest), self.ids)

    def export(
        self,
        what: str,
        out: _Path,
        *,
        ids: Sequence[str] | None = None,
        columns: Sequence[str] | None = None,
        join: bool | Sequence[_Path] = False,
    ) -> None:
        """Write a table or a kernel to a file, as `graphgram export` does.

        Parameters
        ----------
        what : str
            "clusters", "neighbors", "embedding", "representatives", "rejects", "summary",
            "duplicates", "factor", "clusters@NAME" for an earlier clustering, or a kernel's name.
        out : str or path
            The file to write: .csv, .parquet or .sdf for a table, and .npy or .libsvm for a
            kernel. The ids of a kernel's rows go beside it, to a file that ends in .ids.txt.
        ids : sequence of str, optional
            The graphs to write. By default all are written.
        columns : sequence of str, optional
            The graphs of a kernel's columns. By default they are those of its rows.
        join : bool or sequence of paths, default=False
            Whether to add the input's other columns to a table. If the sources have moved, list
            where they are now.

        Examples
        --------
        >>> import graphgram, numpy
        >>> graphgram.open("out").export("combined", "gram.npy", ids=["ethanol", "benzene"])
        >>> numpy.load("gram.npy").shape
        (2, 2)
        """
        from graphgram.serving.export.choice import export

        row_ids = None if ids is None else as_ids(ids)
        column_ids = None if columns is None else as_ids(columns)
        export(self._objects, self._manifest, what, fspath(out), row_ids, column_ids, join)

    def report(self, out: _Path | None = None) -> str:
        """Write the HTML report, which needs no network to be read, and return where it is.

        Parameters
        ----------
        out : str or path, optional
            The .html file to write. By default it is report.html in the store.

        Examples
        --------
        >>> import graphgram
        >>> graphgram.open("out").report("shared.html")
        '...shared.html'
        """
        from graphgram.serving.export.page import write_report

        return write_report(self._objects, self._as(CompleteManifest), fspath(out) if out else None)

    def assign(self, *sources: Any, **settings: Any) -> pa.Table:
        """Give other graphs their clusters, and say how novel each is. The store is not changed.

        Parameters
        ----------
        *sources : paths, graphs or tables
            Files of graphs, or anything else that `graphgram.run` takes.
        **settings
            How to read them, as for `graphgram.run`. By default files are read as the store's.

        Returns
        -------
        pyarrow.Table
            The columns of `clusters`, then the `nearest` stored graph, the `novelty`, and whether
            that makes the graph `novel`.

        Examples
        --------
        >>> import graphgram, pathlib
        >>> _ = pathlib.Path("new.csv").write_text("id,smiles\\nspirit,OCC")
        >>> graphgram.open("out").assign("new.csv").select(["id", "nearest"]).to_pylist()
        [{'id': 'spirit', 'nearest': 'ethanol'}]
        """
        from graphgram.serving.query import query_about

        with query_about(self._objects, self._as(CompleteManifest), sources, settings) as query:
            table = pa.concat_tables(query.answers("assign"))
        warn(query.warnings)
        return table

    def neighbors(
        self,
        *sources: Any,
        k: int | None = None,
        smiles: str | Sequence[str] = (),
        join: bool = False,
        **settings: Any,
    ) -> pa.Table:
        """Find the stored graphs that are most similar to others. The store is not changed.

        Parameters
        ----------
        *sources : paths, graphs or tables
            Files of graphs, or anything else that `graphgram.run` takes.
        k : int, optional
            How many to find for each graph. By default it is the store's `neighbors.k`.
        smiles : str or sequence of str, optional
            Molecules to ask about, in place of any sources. Each has its SMILES as its id.
        join : bool, default=False
            Whether to add each neighbour's structure, and its other columns in the store's input.
        **settings
            How to read them, as for `graphgram.run`. By default files are read as the store's.

        Returns
        -------
        pyarrow.Table
            A row for each neighbour, in the columns of `neighbor_lists`.

        Examples
        --------
        >>> import graphgram
        >>> graphgram.open("out").neighbors(smiles="OCC", k=1)["neighbor"].to_pylist()
        ['ethanol']
        """
        from graphgram.serving.query import from_smiles, query_about, with_neighbors_columns

        if len(smiles):
            if sources:
                raise InputError("Give either sources or SMILES, and not both.")
            sources = (from_smiles(as_ids(smiles)),)
        manifest = self._as(CompleteManifest)
        with query_about(self._objects, manifest, sources, settings, k) as query:
            answers = query.answers("neighbors")
            if join:
                answers = with_neighbors_columns(self._objects, manifest, answers, typed=True)
            table = pa.concat_tables(answers)
        warn(query.warnings)
        return table

    def evaluate(self, *, seeds: int = 5, repeats: int = 3, sample: int = 2048) -> dict[str, Any]:
        """Score each kernel and each way to combine them against the graphs' classes.

        Parameters
        ----------
        seeds : int, default=5
            How many times each kernel is clustered.
        repeats : int, default=3
            How many times an SVM is cross-validated on each kernel. 0 skips the SVM.
        sample : int, default=2048
            The most graphs to use. Their kernels are held in memory.

        Returns
        -------
        dict
            What `graphgram evaluate --json` prints: the scores of the `kernels`, `combinations`
            and `baselines`, and `notes` on how to read them. A real-valued target is scored by
            regression.

        Examples
        --------
        >>> import graphgram
        >>> evaluation = graphgram.open("out").evaluate(seeds=1, repeats=0)
        >>> majority = evaluation["baselines"][0]
        >>> majority["name"], majority["acc"]["mean"]
        ('majority class', 0.5)
        """
        from graphgram.serving.evaluate import EvaluateSettings, evaluate

        settings = EvaluateSettings.parse({"seeds": seeds, "repeats": repeats, "sample": sample})
        return evaluate(self._objects, self._as(CombinedManifest), settings)

    def summary(self) -> dict[str, Any]:
        """Return what `graphgram inspect --json` prints. It comes from the manifest alone.

        Examples
        --------
        >>> import graphgram
        >>> summary = graphgram.open("out").summary()
        >>> summary["graphs"], summary["mode"]
        (12, 'exact')
        """
        return summarise(self._objects, self._manifest)

    def _read_table(self, name: str) -> pa.Table:
        return pa.concat_tables(contents.read_lines(self._objects, self._manifest, name))
