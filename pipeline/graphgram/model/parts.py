"""The files of `model/`. Each is read once in a process, since its checksum fixes its content."""

from dataclasses import asdict
from functools import lru_cache

from graphgram.graphs import Graphs
from graphgram.kernels.devices import multiply
from graphgram.learn.clustering.factor_clusters import FactorClusters
from graphgram.learn.clustering.neighbor_clusters import NeighborClusters
from graphgram.learn.clustering.spectral import Extension
from graphgram.learn.clustering.threshold import ThresholdClusters
from graphgram.learn.weights.combined_kernel import CombinedKernel, Encoded
from graphgram.model.features import encoded_shard
from graphgram.store.objects import Objects
from graphgram.store.records import Approximation, Part, Shard, StoredFile
from graphgram.store.results import MODEL
from graphgram.store.shards import write_graphs
from graphgram.store.tables import read_arrays, write_arrays
from graphgram.support.arrays import Floats

ClusterModel = Extension | FactorClusters | NeighborClusters | ThresholdClusters


def write_landmarks(objects: Objects, graphs: Graphs) -> Shard:
    return write_graphs(objects, f"{MODEL}/landmarks.parquet", graphs)


def write_exemplars(objects: Objects, graphs: Graphs) -> Shard:
    return write_graphs(objects, f"{MODEL}/representatives.parquet", graphs)


def write_projection(objects: Objects, matrix: Floats) -> StoredFile:
    return write_arrays(objects, f"{MODEL}/projection.npz", {"matrix": matrix})


def factor_rows(
    objects: Objects, approximation: Approximation, kernel: CombinedKernel, graphs: Encoded
) -> Floats:
    """Return the rows that some graphs have in the factor."""
    panel = kernel.compare(graphs, encoded_shard(objects, approximation.landmarks, kernel))
    return multiply(panel, _projection(objects, approximation.projection), kernel.device)


def write_cluster_model(objects: Objects, model: ClusterModel, graphs: int) -> list[Part]:
    """Write a model that was learned on so many graphs, as a single part."""
    return [_write_model(objects, "clusters", model, graphs)]


def write_model_part(objects: Objects, number: int, model: NeighborClusters) -> Part:
    return _write_model(objects, f"clusters-{number:05}", model, len(model))


@lru_cache(maxsize=1)
def read_factor_clusters(objects: Objects, file: StoredFile) -> FactorClusters:
    """Read the model of a store that has a factor."""
    return FactorClusters(**read_arrays(objects, file))


@lru_cache(maxsize=1)
def read_dense_model(objects: Objects, file: StoredFile) -> Extension | NeighborClusters:
    """Read the model of a dense affinity without a factor. A removal changes its kind."""
    arrays = read_arrays(objects, file)
    return (Extension if "centroids" in arrays else NeighborClusters)(**arrays)


@lru_cache(maxsize=1)
def read_threshold_clusters(objects: Objects, file: StoredFile) -> ThresholdClusters:
    return ThresholdClusters(**read_arrays(objects, file))


def _write_model(objects: Objects, name: str, model: ClusterModel, graphs: int) -> Part:
    file = write_arrays(objects, f"{MODEL}/{name}.npz", asdict(model))
    return Part(path=file.path, crc32c=file.crc32c, graphs=graphs)


@lru_cache(maxsize=1)
def _projection(objects: Objects, file: StoredFile) -> Floats:
    return read_arrays(objects, file)["matrix"]
