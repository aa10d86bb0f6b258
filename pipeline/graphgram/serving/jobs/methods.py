"""The methods of an opened store that describe, pick, split, compare and remove its graphs."""

import json
from collections.abc import Iterable
from os import PathLike, fspath
from typing import Any

import pyarrow as pa

from graphgram.serving.opened import OpenedStore, as_ids, warn
from graphgram.store import journal
from graphgram.store.manifest import CompleteManifest, IngestedManifest


class Jobs(OpenedStore):
    """Part of `Collection`, which describes the store that these examples read."""

    def describe_clusters(self) -> pa.Table:
        """Return a line for each cluster, as `graphgram export STORE summary` writes it.

        It gives the cluster's size and tightness, what sets it apart, and how its classes or its
        targets are distributed. Where there are classes, the enriched clusters come first.

        Examples
        --------
        >>> import graphgram
        >>> clusters = graphgram.open("out").describe_clusters()
        >>> sorted(zip(clusters["class"].to_pylist(), clusters["scaffold"].to_pylist()))
        [('alcohol', ''), ('aromatic', 'c1ccccc1')]
        """
        return self._make_table("summary")

    def duplicates(self) -> pa.Table:
        """Return the groups of identical molecules, or of isomorphic graphs.

        Each such graph has a line, with its `group`, that group's `size`, its `id` and `class`,
        and whether the group's `classes_differ`.

        Examples
        --------
        >>> import graphgram
        >>> len(graphgram.open("out").duplicates())
        0
        """
        return self._make_table("duplicates")

    def pick(self, n: int, *, unlike: Any = None, **settings: Any) -> pa.Table:
        """Pick a diverse subset by MaxMin: each pick is the graph least like all earlier ones.

        Parameters
        ----------
        n : int
            How many graphs to pick.
        unlike : str, path, list of those, or Graphs, optional
            Graphs that you already have, in files or in a store. They count as earlier picks.
        **settings
            How to read those files, as for `read_graphs`. By default they are read as the store's.

        Returns
        -------
        pyarrow.Table
            Each pick's `id`, `rank`, and `similarity` to the nearest earlier pick.

        Examples
        --------
        >>> import graphgram
        >>> graphgram.open("out").pick(3)["rank"].to_pylist()
        [1, 2, 3]
        """
        from graphgram.serving.jobs.pick import pick
        from graphgram.serving.query import query_about

        manifest = self._as(CompleteManifest)
        if unlike is None:
            return pick(self._objects, manifest, n)
        with query_about(self._objects, manifest, (unlike,), settings) as query:
            table = pick(self._objects, manifest, n, query.batches())
        warn(query.warnings)
        return table

    def split(
        self, test: float | None = None, *, folds: int | None = None, seed: int = 0
    ) -> pa.Table:
        """Split the graphs into a training and a test set, or folds, with similar ones together.

        Parameters
        ----------
        test : float, optional
            The share of the graphs in the test set. By default it is 0.2.
        folds : int, optional
            The number of folds to make instead.
        seed : int, default=0
            This decides which groups of similar graphs go to which part.

        Returns
        -------
        pyarrow.Table
            Each graph's `id` and `part`: "train" or "test", or the number of its fold. The
            schema's metadata has the `leakage`, as the JSON that `graphgram split --json` prints.

        Examples
        --------
        >>> import graphgram
        >>> graphgram.open("out").split(0.5)["part"].to_pylist().count("test")
        6
        """
        from graphgram.serving.jobs.split import split

        manifest = self._as(CompleteManifest)
        found = split(self._objects, manifest, test, folds, seed)
        table = pa.concat_tables(found.lines(self._objects, manifest))
        return table.replace_schema_metadata({"leakage": json.dumps(found.leakage)})

    def compare(self, other: "str | PathLike[str] | Jobs") -> dict[str, Any]:
        """Compare these clusters with others of the same graphs, or this collection with another.

        Parameters
        ----------
        other : str, path or Collection
            Another store, or the name of one of this store's earlier clusterings, which `summary`
            lists. STORE@NAME names an earlier clustering of another store.

        Returns
        -------
        dict
            What `graphgram compare --json` prints: how the `clusterings` of the shared graphs
            agree, and what is `only_in_first` and `only_in_second`. Each is None if there is none.

        Examples
        --------
        >>> import graphgram
        >>> graphgram.open("out").compare("out")["clusterings"]["ari"]
        1.0
        """
        from graphgram.serving.jobs.compare import Side, compare

        own = Side.of(self._objects, self._as(CompleteManifest))
        if isinstance(other, Jobs):
            return compare(own, Side.of(other._objects, other._as(CompleteManifest)))
        return compare(own, Side.named(fspath(other), beside=own))

    def remove(self, ids: Iterable[str]) -> None:
        """Remove graphs from the store, all or none. The others keep their clusters.

        Afterwards this object shows the changed store.

        Parameters
        ----------
        ids : iterable of str
            The graphs' ids. One that the store does not have raises `InputError`.

        Examples
        --------
        >>> import graphgram
        >>> store = graphgram.open("out")
        >>> store.remove(["ethanol", "xylene"])
        >>> len(store)
        10
        """
        from graphgram.config import Config
        from graphgram.runner import remove_graphs
        from graphgram.store.results import REPORT

        store = self._objects.committed
        settings = {"store": str(store.root), "compute": {"workers": 0}}
        remove_graphs(Config.parse(settings | {"report": store.has(REPORT)}), as_ids(ids))
        vars(self).clear()  # Some properties are cached.
        self._objects, self._manifest = journal.read(store)

    def _make_table(self, name: str) -> pa.Table:
        from graphgram.serving.export.tables import read_lines

        return pa.concat_tables(read_lines(self._objects, self._as(IngestedManifest), name))
