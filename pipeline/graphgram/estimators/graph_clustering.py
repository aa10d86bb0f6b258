"""The whole pipeline in memory, as an estimator."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.utils.validation import check_is_fitted

from graphgram.config.recipes import RECIPES, Profile, Recipe, RecipeName, choose_recipe
from graphgram.errors import InputError
from graphgram.estimators.base import GraphKernel, as_config_entries
from graphgram.estimators.clustering import SpectralEstimator, warn_of
from graphgram.estimators.fitted import FittedKernel, warn_of_unused_edges
from graphgram.estimators.parameters import cluster_settings, seed_of
from graphgram.estimators.threads import threads_for
from graphgram.graphs import Graphs
from graphgram.identities import detail_digests, joined_digests
from graphgram.kernels.registry import NamedKernel, expand, structural_members
from graphgram.kernels.trainable import Trainable
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.clustering.diagnostics import size_explained, size_moments
from graphgram.learn.weights.combine import (
    Combination,
    CombineSettings,
    LearningInputs,
    combined_matrix,
    learn_weights,
    shuffle_by_content,
)
from graphgram.learn.weights.combined_kernel import CombinedKernel, Encoded
from graphgram.matrix import Dense
from graphgram.readers.objects import as_graphs, as_graphs_like
from graphgram.support.arrays import Ints

_FittedStack = dict[tuple[str, ...], FittedKernel]  # By the names of each kernel's members.


class GraphClustering(SpectralEstimator):
    """The whole pipeline in memory: kernels, their weights, and spectral clusters.

    It computes each kernel's Gram matrix on the CPU, learns their weights by UMKL-G (Sun and Kok
    2025), and clusters the combined kernel as `SpectralClustering` does. It never uses classes.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        The number of clusters. In the neighbour graph, "auto" counts the distinct groups, or cuts
        a continuum into series. With the dense affinity it takes the widest gap between
        eigenvalues, which is usually 2 where the graphs form no distinct groups.
    kernels : list, optional
        The stack. Each entry is a kernel estimator, the name of a kind, or a mapping of settings as
        in a config. By default it is the recipe's stack, which adapts to the graphs.
    recipe : {"auto", "classic"}, optional
        Decides the stack, the calibration and the clustering wherever the other parameters are
        left at their defaults. It is "classic" if `kernels` is given, and otherwise "auto".
    power : {2, 3, 4}, default=2
        The power with which UMKL-G sharpens each row.
    calibrate : bool, default=True
        Bring the kernels to a common scale before they are weighted, in the recipe's way.
    affinity : {"dense", "neighbors", "auto"}, optional
        What is clustered, as in `SpectralClustering`. By default it is the recipe's choice.
    max_clusters : int, default=20
        The most clusters that "auto" may choose. Left at 20, it does not limit series.
    random_state : int, RandomState or None, default=0
        Seeds every random choice.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Attributes
    ----------
    weights_ : dict of str to float
        Each kernel's weight, by its name.
    labels_ : ndarray of shape (N,)
        Each graph's cluster. Clusters are numbered from the largest down.
    n_clusters_ : int
        The number of clusters found.
    embedding_ : ndarray with N rows
        The spectral embedding, in which k-means found the clusters.
    eigenvalues_ : ndarray
        The leading eigenvalues of the normalised kernel.
    outliers_ : ndarray of bool, of shape (N,)
        Which graphs are similar to no other. They shape nothing, and go to cluster 0.
    stability_ : float
        The adjusted Rand index between these clusters and those of another seed.
    case_ : {"groups", "continuum"} or None
        What "auto" met in the neighbour graph: distinct groups, or a continuum that it cut into
        series. It is None if the number was given, or the affinity is dense.
    other_n_clusters_ : list of int
        Other numbers of clusters that "auto" found to suit the neighbour graph.
    size_explained_ : float
        The share of the variance in log node count that lies between the clusters.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.cycle_graph(n) for n in (5, 6, 7, 8)] + [nx.star_graph(n) for n in (5, 6, 7)]
    >>> kernels = [graphgram.MMDKernel(), {"kind": "wl", "iterations": [1, 2]}]
    >>> model = graphgram.GraphClustering(2, kernels=kernels).fit(graphs)
    >>> model.labels_.tolist()
    [0, 0, 0, 0, 1, 1, 1]
    >>> list(model.weights_)
    ['mmd', 'wl_iterations-1', 'wl_iterations-2']
    >>> model.predict([nx.cycle_graph(12)]).tolist()
    [0]
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        kernels: Sequence[GraphKernel | Mapping[str, Any] | str] | None = None,
        recipe: RecipeName | None = None,
        power: int = 2,
        calibrate: bool = True,
        affinity: str | None = None,
        max_clusters: int = 20,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernels = kernels
        self.recipe = recipe
        self.power = power
        self.calibrate = calibrate
        self.affinity = affinity
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Compute the kernels, learn their weights, and cluster the graphs.

        Parameters
        ----------
        X : Graphs or sequence of graphs
            Anything that `as_graphs` takes.
        y : ignored
            No classes are used.

        Returns
        -------
        self
        """
        graphs = as_graphs(X)
        clustering = self._cluster_settings()
        seed = seed_of(self.random_state)
        combining = self._combine_settings()
        clustering.check_size(len(graphs))

        fitted = self._fit_kernels(graphs)
        warn_of_unused_edges(graphs, [term.kernel for term in fitted.values()])
        inputs = self._learning_inputs(fitted, graphs, seed)
        learned, combined = self._combine(self._gram_matrices(fitted), combining, inputs)
        warn_of(learned.warnings)
        self.weights_ = learned.weights

        # `predict` needs only the kernels that have weight, which become the combined one's terms.
        weighted = [names for names in fitted if any(learned.weights[name] for name in names)]
        self._fitted_terms = [fitted[names] for names in weighted]
        stack = [NamedKernel(names, fitted[names].kernel) for names in weighted]
        self._combined = CombinedKernel.of(stack, learned.weights, learned.scales, "cpu")
        self._fitted_tiles = self._as_tiles([term.features for term in self._fitted_terms])

        digests = graphs.digests()
        if any(kernel.uses_weights or kernel.uses_direction for _, kernel in stack):
            digests = joined_digests(digests, detail_digests(graphs))
        self._cluster(combined, clustering, seed, graphs.ids, digests)
        self.size_explained_ = size_explained(size_moments(self.labels_, graphs.node_counts))
        return self

    def predict(self, X: Any) -> Ints:
        """Return the clusters of other graphs, with the kernels, weights and centroids as fitted.

        These are the clusters that a store's `assign` would give.

        Parameters
        ----------
        X : Graphs or sequence of graphs
            Graphs with the same kinds of labels and attributes as the fitted ones.

        Returns
        -------
        ndarray of int
        """
        check_is_fitted(self)
        graphs = as_graphs_like(X, self._fitted_terms[0].labels)
        features = [term.encode(graphs, self.n_jobs) for term in self._fitted_terms]
        clusters = []
        with threads_for(self.n_jobs) as threads:
            for tile in self._as_tiles(features):
                blocks = threads.gather(partial(self._combined.compare, tile), self._fitted_tiles)
                clusters.append(self._model.place(blocks).clusters)
        return np.concatenate(clusters)

    def _chosen_recipe(self) -> Recipe:
        if self.recipe not in (None, *RECIPES):
            raise InputError(f"recipe: got {self.recipe!r}, but it should be 'auto' or 'classic'.")
        return RECIPES[choose_recipe(self.recipe, None, names_kernels=self.kernels is not None)]

    def _combine_settings(self) -> CombineSettings:
        given = CombineSettings.parse({"power": self.power, "calibrate": self.calibrate})
        silent = self._chosen_recipe().settings.get("combine", {})
        return given.parse({**silent, **given.model_dump(exclude_defaults=True)})

    def _cluster_settings(self) -> ClusterSettings:
        given = cluster_settings(self.n_clusters, self.max_clusters, self.affinity)
        silent = self._chosen_recipe().settings.get("cluster", {})
        return given.parse({**silent, **given.model_dump(exclude_unset=True)})

    def _fit_kernels(self, graphs: Graphs) -> _FittedStack:
        return {
            names: FittedKernel(kernel, graphs, "cpu", self.n_jobs)
            for names, kernel in self._stack_for(graphs)
        }

    def _gram_matrices(self, fitted: _FittedStack) -> dict[str, Dense]:
        return {
            name: Dense(values)
            for names, kernel in fitted.items()
            for name, values in zip(names, kernel.gram(self.n_jobs), strict=True)
        }

    def _learning_inputs(self, fitted: _FittedStack, graphs: Graphs, seed: int) -> LearningInputs:
        stack = [NamedKernel(names, kernel.kernel) for names, kernel in fitted.items()]
        digests = graphs.digests()
        if any(kernel.by_details for _, kernel in stack):
            digests = joined_digests(digests, detail_digests(graphs))
        shuffled = shuffle_by_content(digests, seed)
        return LearningInputs(shuffled, structural=structural_members(stack))

    def _combine(
        self, matrices: dict[str, Dense], settings: CombineSettings, inputs: LearningInputs
    ) -> tuple[Combination, Dense]:
        """Learn the weights, and return them with the combined kernel."""
        with threads_for(self.n_jobs) as threads:
            learned = learn_weights(matrices, settings, inputs, threads, threads)
        everything = slice(0, len(inputs.shuffled))
        combined = combined_matrix(matrices, learned.weights, learned.scales)
        return learned, Dense(combined.block(everything, everything))

    def _stack_for(self, graphs: Graphs) -> list[NamedKernel]:
        if self.kernels is None:
            stack = expand(self._chosen_recipe().stack(Profile.of(graphs)))
        else:
            stack = expand(as_config_entries(self.kernels))
        for _, kernel in stack:
            if isinstance(kernel, Trainable) and kernel.uses_classes:
                raise InputError(
                    f"GraphClustering never uses classes, so give {kernel.kind} "
                    f"{kernel.unsupervised_settings}."
                )
        return stack

    def _as_tiles(self, features_by_term: list[list[pa.Table]]) -> list[Encoded]:
        """Regroup each term's tiles of features as tiles of graphs for the combined kernel."""
        return [self._combined.adopt(list(tile)) for tile in zip(*features_by_term, strict=True)]
