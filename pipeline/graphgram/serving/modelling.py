"""The methods of an opened store that serve a model: its graphs, its classes and their features."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from graphgram.serving import contents
from graphgram.serving.opened import OpenedStore, warn
from graphgram.store.manifest import CombinedManifest, CompleteManifest, IngestedManifest
from graphgram.store.tiles import COMBINED
from graphgram.support.arrays import Array, Floats, spans

if TYPE_CHECKING:  # These load the readers and the kernels, which `inspect` does not need.
    from graphgram.serving.factor import Factor, FactorRows
    from graphgram.serving.stored_graphs import StoredGraphs


class Modelling(OpenedStore):
    """Part of `Collection`, which describes the store that these examples read."""

    @property
    def graphs(self) -> "StoredGraphs":
        """The stored graphs, to index by position or by id.

        Examples
        --------
        >>> import graphgram
        >>> ethanol, benzene = graphgram.open("out").graphs[["ethanol", "benzene"]].to_networkx()
        >>> benzene.graph, benzene.number_of_edges()
        ({'id': 'benzene', 'class': 'aromatic'}, 6)
        """
        from graphgram.serving.stored_graphs import StoredGraphs

        dataset = self._as(IngestedManifest).dataset
        return StoredGraphs(self._objects, dataset, self.positions, lambda: self.classes)

    @cached_property
    def classes(self) -> Array | None:
        """Each graph's class or target, in the order of `ids`, or None if no graph has one.

        They are integers if every graph has a whole number. Other numbers are floats, with NaN
        where one is missing. Anything else is text, with None where it is missing.
        """
        from graphgram.serving.stored_graphs import read_classes

        return read_classes(self._objects, self._as(IngestedManifest).dataset)

    @property
    def factor(self) -> "FactorRows":
        """A row of numbers for each graph, whose dot products approximate the combined kernel.

        A linear model on these rows is a kernel model. A low-rank store holds them, and any other
        computes them as they are read.
        """
        from graphgram.serving.factor import FactorRows

        return FactorRows(self._factor.matrix)

    def embed(self, *sources: Any, **settings: Any) -> Floats:
        """Return the rows that other graphs would have in `factor`. The store is not changed.

        Parameters
        ----------
        *sources : paths, graphs or tables
            Files of graphs, or anything else that `graphgram.run` takes. A record that gives no
            graph is an error, so that each row belongs to the record in its place.
        **settings
            How to read them, as for `graphgram.run`. By default files are read as the store's.

        Returns
        -------
        ndarray of float32, shape (number of graphs, rank)

        Examples
        --------
        >>> import graphgram, numpy
        >>> from rdkit import Chem
        >>> store = graphgram.open("out")
        >>> rows = store.embed([Chem.MolFromSmiles("OCC")])
        >>> numpy.allclose(rows, store.factor[store.positions(["ethanol"])], atol=1e-4)
        True
        """
        factor = self._factor
        with self._query(sources, settings) as query:
            rows = [
                factor.rows_of(strip)
                for graphs in query.batches()
                for strip in factor.kernel.encode_new(graphs).in_strips(factor.matrix.tile)
            ]
        warn(query.warnings)
        return np.vstack(rows)

    def similarities(
        self,
        *sources: Any,
        kernel: str = COMBINED,
        columns: Iterable[str] | None = None,
        **settings: Any,
    ) -> Floats:
        """Return the similarities of other graphs to the stored ones. The store is not changed.

        The values are exact, also in a low-rank store.

        Parameters
        ----------
        *sources : paths, graphs or tables
            As for `embed`.
        kernel : str, default="combined"
            Any name that the method `kernel` takes.
        columns : iterable of str, optional
            The ids of the stored graphs to compare with. By default all are.
        **settings
            As for `embed`.

        Returns
        -------
        ndarray of float32, shape (number of graphs, number of stored graphs)

        Examples
        --------
        >>> import graphgram
        >>> from rdkit import Chem
        >>> store = graphgram.open("out")
        >>> values = store.similarities([Chem.MolFromSmiles("OCC")])
        >>> values.shape, store.ids[values.argmax()]
        ((1, 12), 'ethanol')
        """
        features = contents.open_features(self._objects, self._as(CombinedManifest), kernel)
        positions = np.arange(features.size) if columns is None else self.positions(columns)
        with self._query(sources, settings) as query:
            batches = [features.kernel.encode_new(graphs) for graphs in query.batches()]
        warn(query.warnings)

        strips = [strip for batch in batches for strip in batch.in_strips(features.tile)]
        values = np.empty((query.answered, len(positions)), np.float32)
        in_stored_order = np.argsort(positions)
        for span in spans(len(positions), features.tile):
            some = in_stored_order[span]
            stored = features.at(positions[some])
            values[:, some] = np.vstack([features.kernel.compare(new, stored) for new in strips])
        return values

    @cached_property
    def _factor(self) -> "Factor":
        from graphgram.serving.factor import Factor

        return Factor.of(self._objects, self._as(CombinedManifest))

    def _query(self, sources: tuple[Any, ...], settings: dict[str, Any]) -> Any:
        from graphgram.serving.query import query_about

        manifest = self._as(CompleteManifest)
        row_for_each = {"strict": True, "repeated_ids": "number"}
        return query_about(self._objects, manifest, sources, row_for_each | settings)
