"""A search for analogues, scored by BEDROC(20) (Truchon and Bayly 2007).

Five of a target's actives are the queries. Its other actives and the decoys are ranked by their
greatest similarity to a query, as in Riniker and Landrum (2013), and the actives should come first.
The score is the mean over the targets, and over several seeded draws of the queries.
"""

from collections.abc import Callable

import numpy as np
from rdkit import Chem, DataStructs
from rdkit.ML.Scoring.Scoring import CalcBEDROC

import graphgram
from graphgram.support.arrays import Floats, Ints
from panel_parts.baselines import MORGAN
from panel_parts.recipes import AUTO, CLASSIC
from panel_parts.sets import Row, Sample

FOLDED = "ECFP4, 2,048 bits"
UNFOLDED = "ECFP4, unfolded"

_QUERIES = 5
_DRAWS = 5
_ALPHA = 20

Search = Callable[[Ints], Floats]  # From the queries' positions to queries x molecules.


def auto(sample: Sample) -> Row:
    return {AUTO: bedroc(sample, _recipe_search(AUTO, sample))}


def classic(sample: Sample) -> Row:
    return {CLASSIC: bedroc(sample, _recipe_search(CLASSIC, sample))}


def ecfp4(sample: Sample) -> Row:
    molecules = [Chem.MolFromSmiles(text) for text in sample.whole_smiles]
    return {
        FOLDED: bedroc(sample, _tanimoto_search(MORGAN.GetFingerprints(molecules))),
        UNFOLDED: bedroc(sample, _tanimoto_search(MORGAN.GetSparseFingerprints(molecules))),
    }


def bedroc(sample: Sample, search: Search) -> float:
    return float(bedroc_by_target(sample, search).mean())


def bedroc_by_target(sample: Sample, search: Search) -> Floats:
    targets = sample.whole.classes
    rng = np.random.default_rng(0)
    scores = []
    for target in sorted(set(targets) - {"decoy"}):
        is_active = targets == target
        pool = np.flatnonzero(is_active | (targets == "decoy"))
        for _ in range(_DRAWS):
            queries = rng.choice(np.flatnonzero(is_active), _QUERIES, replace=False)
            # The shuffle keeps the file's order from breaking ties.
            others = rng.permutation(np.setdiff1d(pool, queries))
            similarity = search(queries).max(axis=0)
            ranked = others[np.argsort(-similarity[others], kind="stable")]
            scores.append(CalcBEDROC(is_active[ranked, None].tolist(), 0, _ALPHA))
    return np.reshape(scores, (-1, _DRAWS)).mean(axis=1)


def _recipe_search(recipe: str, sample: Sample) -> Search:
    """Learn the combined kernel on the sample, and search the whole file with it."""
    kernel = graphgram.GraphClustering(2, recipe=recipe).fit(sample.graphs)._combined
    encoded = kernel.encode(sample.whole)
    return lambda queries: kernel.compare(encoded.take(queries), encoded)


def _tanimoto_search(fingerprints: tuple[object, ...]) -> Search:
    def search(queries: Ints) -> Floats:
        rows = [DataStructs.BulkTanimotoSimilarity(fingerprints[q], fingerprints) for q in queries]
        return np.array(rows)

    return search
