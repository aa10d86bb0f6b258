"""The files of `model/`. Each is read once in a process, since its checksum fixes its content."""

from dataclasses import asdict
from functools import lru_cache

from graphgram.graphs import Graphs
from graphgram.kernels.devices import multiply
from graphgram.learn.clustering.factor_clusters import FactorClusters
from graphgram.learn.clustering.spectral import Extension
from graphgram.learn.neighbors.index import Index
from graphgram.learn.weights.combined_kernel import CombinedKernel, Encoded
from graphgram.model.features import encoded_shard
from graphgram.store.manifest import Approximation, File, Shard
from graphgram.store.objects import Objects
from graphgram.store.shards import write_graphs
from graphgram.store.tables import read_arrays, read_file, write_arrays, write_file
from graphgram.support.arrays import Floats

FOLDER = "model"
INDEX = f"{FOLDER}/index.faiss"

ClusterModel = Extension | FactorClusters


def write_landmarks(objects: Objects, graphs: Graphs) -> Shard:
    return write_graphs(objects, f"{FOLDER}/landmarks.parquet", graphs)


def write_exemplars(objects: Objects, graphs: Graphs) -> Shard:
    return write_graphs(objects, f"{FOLDER}/representatives.parquet", graphs)


def write_projection(objects: Objects, matrix: Floats) -> File:
    return write_arrays(objects, f"{FOLDER}/projection.npz", {"matrix": matrix})


def factor_rows(
    objects: Objects, approximation: Approximation, kernel: CombinedKernel, graphs: Encoded
) -> Floats:
    panel = kernel.compare(graphs, encoded_shard(objects, approximation.landmarks, kernel))
    return multiply(panel, _projection(objects, approximation.projection), kernel.device)


def write_cluster_model(objects: Objects, model: ClusterModel) -> File:
    return write_arrays(objects, f"{FOLDER}/clusters.npz", asdict(model))


@lru_cache(maxsize=1)
def cluster_model(objects: Objects, file: File) -> ClusterModel:
    arrays = read_arrays(objects, file)
    return FactorClusters(**arrays) if "directions" in arrays else Extension(**arrays)


def write_index(objects: Objects, index: Index) -> File:
    return write_file(objects, INDEX, index.to_bytes())


def read_index(objects: Objects, file: File) -> Index:
    return Index.from_bytes(read_file(objects, file))


shared_index = lru_cache(maxsize=1)(read_index)
"""One that must not be added to."""


@lru_cache(maxsize=1)
def _projection(objects: Objects, file: File) -> Floats:
    return read_arrays(objects, file)["matrix"]
