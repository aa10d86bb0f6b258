"""What a user could do in a few lines without graphgram."""

from collections.abc import Sequence

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from rdkit.ML.Cluster import Butina
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import pairwise_distances

import graphgram
from graphgram.support.arrays import Array, Floats, Ints, owners
from panel_parts.sets import Row, Sample

SIZE = "Size alone"
HISTOGRAMS = "Histograms"
WARD = "ECFP4, Ward"
BUTINA = "ECFP4, Butina"

MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
_BUTINA_DISTANCE = 0.6
_BIN_EDGES = [*range(1, 11), 12, 16, 24, 32, 64, 128]


def score(sample: Sample) -> Row:
    graphs, k = sample.graphs, sample.true_k
    row = {
        SIZE: sample.nmi(_kmeans(np.log(graphs.node_counts)[:, None], k)),
        HISTOGRAMS: sample.nmi(_kmeans(histograms(graphs), k)),
    }
    if sample.whole_smiles:
        bits = _fingerprints([sample.whole_smiles[position] for position in sample.positions])
        row[WARD] = sample.nmi(AgglomerativeClustering(k, linkage="ward").fit_predict(bits))
        row[BUTINA] = sample.nmi(_butina(bits))
    return row


def histograms(graphs: "graphgram.Graphs") -> Floats:
    """Return the shares of each graph's nodes by degree and by triangles, under a square root.

    The root makes k-means use Hellinger's distance, and the wider bins at the top pool the hubs.
    """
    adjacency = graphs.adjacency()
    degrees = adjacency.sum(axis=1)
    triangles = ((adjacency @ adjacency) * adjacency).sum(axis=1) / 2
    counts = np.zeros((len(graphs), 2, len(_BIN_EDGES) + 1))
    for part, values in enumerate([degrees, triangles]):
        np.add.at(counts, (owners(graphs.node_offsets), part, np.digitize(values, _BIN_EDGES)), 1)
    return np.sqrt(counts.reshape(len(graphs), -1) / graphs.node_counts[:, None])


def _kmeans(points: Floats, k: int) -> Ints:
    distinct = len(np.unique(points, axis=0))
    return KMeans(min(k, distinct), n_init=10, random_state=0).fit_predict(points)


def _fingerprints(smiles: Sequence[str]) -> Array:
    return np.array([MORGAN.GetFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in smiles])


def _butina(bits: Array) -> Ints:
    """Cluster by Butina's method, which takes a distance and not a number of clusters."""
    distances = pairwise_distances(bits.astype(bool), metric="jaccard")
    groups = Butina.ClusterData(distances, len(bits), _BUTINA_DISTANCE, isDistData=True)
    clusters = np.empty(len(bits), int)
    for number, members in enumerate(groups):
        clusters[list(members)] = number
    return clusters
