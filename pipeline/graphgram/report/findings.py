"""What deserves a second look in a store, judged from its manifest."""

from graphgram.store.manifest import ClusterResult, CombineResult, Manifest

_COLLAPSED, _GIANT, _FLAT = 0.99, 0.9, 1e-3


def warnings_of(manifest: Manifest) -> list[str]:
    """The stages' own warnings, and then the doubts."""
    stages = ("ingest", "combine", "combine", "cluster", "neighbors")
    parts = (
        manifest.dataset,
        manifest.combination,
        manifest.approximation,
        manifest.clustering,
        manifest.neighbors,
    )
    finished = (
        part
        for stage, part in zip(stages, parts, strict=True)
        if part and stage in manifest.finished
    )
    return [text for part in finished for text in part.warnings] + doubts(manifest)


def doubts(manifest: Manifest) -> list[str]:
    """Outcomes that are no fault of a stage, but seldom what was hoped for."""
    found = []
    if manifest.combination and "combine" in manifest.finished:
        found += _flat_kernels(manifest.combination) + _collapsed_weights(manifest.combination)
    if manifest.clustering and "cluster" in manifest.finished:
        found += _giant_cluster(manifest.clustering)
    return found


def _flat_kernels(combination: CombineResult) -> list[str]:
    return [
        f"Kernel '{name}' is flat: different graphs have similarity {values.mean:.4g}, give or take "
        f"{values.deviation:.1g}, so it hardly tells them apart. Try other settings for it."
        for name, values in combination.values.items()
        if values.deviation < _FLAT * values.diagonal
        and not any(f"'{name}'" in text for text in combination.warnings)
    ]


def _collapsed_weights(combination: CombineResult) -> list[str]:
    weights = combination.weights
    heaviest = max(weights, key=weights.__getitem__)
    if len(weights) - len(combination.set_aside) < 2 or weights[heaviest] < _COLLAPSED:
        return []
    return [
        f"The weights have collapsed onto '{heaviest}', so the clusters come from that kernel alone. To use every "
        "kernel, set combine.method to average."
    ]


def _giant_cluster(clustering: ClusterResult) -> list[str]:
    sizes = [size for size in clustering.sizes if size]
    if len(sizes) < 2 or (share := max(sizes) / sum(sizes)) < _GIANT:
        return []
    return [
        f"One giant cluster holds {share:.1%} of the graphs, so the others may be only odd ones. "
        "Ask for more clusters, or try other kernels."
    ]
