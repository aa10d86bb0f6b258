"""What deserves a second look in a store, judged from its manifest."""

from graphgram.kernels.edge_use import unused_edge_warnings
from graphgram.learn.clustering.diagnostics import size_warnings, stability_warnings
from graphgram.store.manifest import Manifest
from graphgram.store.records import ClusterResult, CombineResult, Dataset, Plan

_COLLAPSED_WEIGHT = 0.99
_GIANT_SHARE = 0.9
_LARGE_EMBEDDING_ERROR = 0.15
_FLAT_DEVIATION = 1e-3  # As a share of the kernel's diagonal.


def warnings_of(manifest: Manifest) -> list[str]:
    """Return the finished stages' own warnings, and then the doubts."""
    results = (
        ("ingest", manifest.dataset),
        ("combine", manifest.combination),
        ("combine", manifest.approximation),
        ("cluster", manifest.clustering),
        ("neighbors", manifest.neighbors),
    )
    warnings: list[str] = []
    for stage, result in results:
        if result and stage in manifest.finished:
            warnings += result.warnings
    return warnings + doubts(manifest)


def doubts(manifest: Manifest) -> list[str]:
    """Describe the outcomes that are no fault of a stage, but are seldom what was hoped for."""
    messages = _coarse_embeddings(manifest.plan) if manifest.plan else []
    if manifest.plan and manifest.dataset:
        messages += _unused_edge_data(manifest.dataset, manifest.plan)
    if manifest.combination and "combine" in manifest.finished:
        messages += _flat_kernels(manifest.combination)
        messages += _collapsed_weights(manifest.combination)
    if manifest.clustering and "cluster" in manifest.finished:
        messages += _giant_cluster(manifest.clustering)
        messages += size_warnings(manifest.clustering.size_explained)
        messages += stability_warnings(manifest.clustering.stability)
    return messages


def _unused_edge_data(dataset: Dataset, plan: Plan) -> list[str]:
    uses_weights = any(member.uses_weights for member in plan.members)
    uses_direction = any(member.uses_direction for member in plan.members)
    if (uses_weights or uses_direction) and not dataset.keeps_edge_data:
        return [
            "The kernels ask for weights or direction, but the store was made by a release that "
            "dropped those. To use them, run all its sources into a new store."
        ]
    if all(member.by_id for member in plan.members):
        return []  # The user has compared the graphs elsewhere.
    return unused_edge_warnings(dataset.edge_counts, uses_weights, uses_direction)


def _coarse_embeddings(plan: Plan) -> list[str]:
    return [
        f"Kernel '{name}' is coarse: on a sample, its embedding is off by {error:.0%} in the "
        "squared distances between graphs. Raise its 'embedding': four times the width halves "
        "the error."
        for name, error in plan.embedding_errors.items()
        if error > _LARGE_EMBEDDING_ERROR
    ]


def _flat_kernels(combination: CombineResult) -> list[str]:
    messages = []
    for name, values in combination.values.items():
        already_warned = any(f"'{name}'" in warning for warning in combination.warnings)
        if values.deviation < _FLAT_DEVIATION * values.diagonal and not already_warned:
            messages.append(
                f"Kernel '{name}' is flat: different graphs have similarity {values.mean:.4g}, "
                f"give or take {values.deviation:.1g}, so it hardly tells them apart. "
                "Try other settings for it."
            )
    return messages


def _collapsed_weights(combination: CombineResult) -> list[str]:
    weights = combination.weights
    heaviest = max(weights, key=weights.__getitem__)
    kernels_in_use = len(weights) - len(combination.set_aside)
    if kernels_in_use < 2 or weights[heaviest] < _COLLAPSED_WEIGHT:
        return []
    return [
        f"The weights have collapsed onto '{heaviest}', so the clusters come from that kernel "
        "alone. To use every kernel, set combine.method to average."
    ]


def _giant_cluster(clustering: ClusterResult) -> list[str]:
    sizes = [size for size in clustering.sizes if size]
    if len(sizes) < 2:
        return []
    share = max(sizes) / sum(sizes)
    if share < _GIANT_SHARE:
        return []
    remedy = (
        "Raise cluster.similarity"
        if clustering.affinity == "threshold"
        else "Ask for more clusters"
    )
    return [
        f"One giant cluster holds {share:.1%} of the graphs, so the other clusters may hold only a "
        f"few unusual ones. {remedy}, or try other kernels."
    ]
