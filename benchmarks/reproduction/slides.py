"""The comparison table of Sun and Kok (2025), and their held-out and noise checks.

Nothing is chosen with the classes.
"""

from collections.abc import Iterator, Sequence

import numpy as np

import graphgram
from reproduction.jobs import Job, Row
from reproduction.markdown import by_dataset, table
from reproduction.scoring import clustering_scores, stack_of

DATASETS = ("BZR", "COX2", "DD", "DHFR", "ENZYMES", "IMDB-BINARY", "MUTAG", "PTC_FM")
STACK = [
    {"kind": "graphlet", "size": [4, 5, 6, 7, 8]},
    {"kind": "wl", "iterations": list(range(1, 11))},
    {"kind": "wl-oa", "iterations": list(range(1, 11))},
    {"kind": "random-walk", "lambda": [0.1, 0.5, 0.8]},
    "shortest-path",
    "vertex",
]
METHODS = {
    "Average": graphgram.AverageMKL(calibrate=False),
    "UMKL": graphgram.UMKL(calibrate=False),
    **{
        f"sparse-UMKL, k {k}": graphgram.SparseUMKL(calibrate=False, neighbors=k)
        for k in (10, 50, 100)
    },
    "UMKL-G": graphgram.UMKLG(calibrate=False),
    "UMKL-G, converged": graphgram.UMKLG(calibrate=False, optimizer="converging"),
    "UMKL-G, calibrated": graphgram.UMKLG(),
}
# In the stack that the authors published, the WL-OA matrices are copies of the WL ones.
WITH_COPIES = {f"{method}, WL in WL-OA's place": method for method in ("Average", "UMKL-G")}
TRAINING_SHARE = 0.8
HELD_OUT = "Weights from 80%, the other 20% clustered"
ALL_WITH_HELD_OUT = "Weights from 80%, all clustered"
NOISES = {f"Noise of {deviation}": deviation for deviation in (0.01, 0.001)}

PUBLISHED = {
    "nmi": {
        "Average": (0.0041, 0.0000, 0.0060, 0.0000, 0.0539, 0.0152, 0.1468, 0.0208),
        "UMKL": (0.0041, 0.0000, 0.0060, 0.0000, 0.0517, 0.0152, 0.1469, 0.0208),
        "sparse-UMKL, k 10": (0.0040, 0.0001, 0.0059, 0.0001, 0.0520, 0.0153, 0.1475, 0.0210),
        "sparse-UMKL, k 50": (0.0042, 0.0000, 0.0061, 0.0000, 0.0518, 0.0154, 0.1470, 0.0211),
        "sparse-UMKL, k 100": (0.0041, 0.0000, 0.0060, 0.0000, 0.0521, 0.0151, 0.1468, 0.0209),
        "UMKL-G": (0.0279, 0.0045, 0.0098, 0.0111, 0.0648, 0.0159, 0.2950, 0.0394),
    },
    "ari": {
        "Average": (0.0307, -0.0016, 0.0172, -0.0021, 0.0220, 0.0083, 0.1946, 0.0343),
        "UMKL": (0.0307, -0.0016, 0.0172, -0.0021, 0.0199, 0.0083, 0.1947, 0.0343),
        "sparse-UMKL, k 10": (0.0299, -0.0010, 0.0170, -0.0020, 0.0201, 0.0084, 0.1950, 0.0345),
        "sparse-UMKL, k 50": (0.0305, -0.0015, 0.0175, -0.0022, 0.0200, 0.0085, 0.1948, 0.0344),
        "sparse-UMKL, k 100": (0.0306, -0.0016, 0.0172, -0.0021, 0.0198, 0.0082, 0.1946, 0.0342),
        "UMKL-G": (0.0812, 0.0247, 0.0224, 0.0180, 0.0399, 0.0132, 0.3389, 0.0637),
    },
    "acc": {
        "Average": (0.7341, 0.6167, 0.5764, 0.6495, 0.2617, 0.5470, 0.5585, 0.8825),
        "UMKL-G": (0.9432, 0.8009, 0.5815, 0.6984, 0.2983, 0.5590, 0.8455, 0.8825),
    },
}
PUBLISHED_CHECKS = {
    HELD_OUT: {"BZR": 0.0329, "COX2": 0.0048, "DD": 0.0076},
    "Noise of 0.01": {"DD": 0.0100},
    "Noise of 0.001": {"DD": 0.0099},
}


def jobs() -> Iterator[Job]:
    for dataset in DATASETS:
        checks = {
            "held_out": dataset in PUBLISHED_CHECKS[HELD_OUT],
            "noisy": dataset in ("DD", "MUTAG"),
        }
        yield Job(comparison, dataset, {"entries": STACK} | checks)


def comparison(
    graphs: "graphgram.Graphs", entries: list[Row], held_out: bool, noisy: bool
) -> Iterator[Row]:
    """Score each method of combining the stack, and then make the checks that are asked for."""
    by_name = stack_of(graphs, entries)
    stack = np.array(list(by_name.values()))
    for method, model in METHODS.items():
        fit_arguments = {"vectors": graphs} if method == "UMKL" else {}
        scores = clustering_scores(model.fit_transform(stack, **fit_arguments), graphs)
        weights = dict(zip(by_name, model.weights_.tolist(), strict=True))
        yield {"method": method, "weights": weights} | scores

    with_copies = [by_name[name.replace("wl-oa", "wl")] for name in by_name]
    for variant, method in WITH_COPIES.items():
        combined = METHODS[method].fit_transform(with_copies)
        yield {"method": variant} | clustering_scores(combined, graphs)

    model = METHODS["UMKL-G"]
    rng = np.random.default_rng(0)
    if held_out:
        train, test = np.split(rng.permutation(len(graphs)), [round(TRAINING_SHARE * len(graphs))])
        combined = model.fit(stack[:, train][:, :, train]).transform(stack)
        yield {"method": HELD_OUT} | clustering_scores(combined[np.ix_(test, test)], graphs[test])
        yield {"method": ALL_WITH_HELD_OUT} | clustering_scores(combined, graphs)
    if noisy:
        for method, deviation in NOISES.items():
            noise = np.triu(rng.standard_normal(stack.shape, np.float32), 1) * deviation
            combined = model.fit_transform((stack + noise + noise.mT).clip(min=0))
            yield {"method": method} | clustering_scores(combined, graphs)


def tables(rows: Sequence[Row]) -> Iterator[str]:
    for measure, values in PUBLISHED.items():
        methods = [*METHODS, *WITH_COPIES] if measure == "nmi" else list(values)
        published = by_dataset(DATASETS, values)
        yield table(measure.upper(), rows, measure, methods, published, with_mean=True)
    checks = [HELD_OUT, ALL_WITH_HELD_OUT, *NOISES]
    yield table("NMI of UMKL-G", rows, "nmi", checks, PUBLISHED_CHECKS)


def missed_targets(rows: Sequence[Row]) -> list[str]:
    return []  # The tests hold UMKL-G to the figures that can be met exactly.
