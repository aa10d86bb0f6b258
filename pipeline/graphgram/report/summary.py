"""What `graphgram inspect --json` prints. It reads no data, so it is quick on any store."""

from math import ceil
from typing import Any

from graphgram.report.findings import warnings_of
from graphgram.store import lease
from graphgram.store.arrays import planned_arrays
from graphgram.store.chunks import GROUP, ArraySpec
from graphgram.store.factor import FACTOR
from graphgram.store.manifest import STAGES, Manifest
from graphgram.store.objects import Objects
from graphgram.store.records import (
    Approximation,
    ClusterResult,
    CombineResult,
    Member,
    NeighborResult,
)
from graphgram.store.tiles import COMBINED

_INPUT_FIELDS = {
    "formats",
    "nodes",
    "edges",
    "node_labels",
    "node_attributes",
    "edge_labels",
    "notes",
    "classes",
    "without_class",
    "real_targets",
    "weighted_edges",
    "directed_edges",
    "twins",
    "one_way_edges",
    "self_loops_dropped",
    "repeats_dropped",
}


def summarise(objects: Objects, manifest: Manifest) -> dict[str, Any]:
    dataset, plan, finished = manifest.dataset, manifest.plan, manifest.finished
    combination = manifest.combination if "combine" in finished else None
    approximation = manifest.approximation if "combine" in finished else None
    clustering = manifest.clustering if "cluster" in finished else None
    neighbors = manifest.neighbors if "neighbors" in finished else None
    members = plan.members if plan else []
    errors = plan.embedding_errors if plan else {}
    sizes = {array.spec.name: _bytes_of(array.spec) for array in planned_arrays(objects, manifest)}
    running, heartbeat = lease.status(objects)
    previous = manifest.previous
    return {
        "store": str(objects.root),
        "complete": manifest.complete,
        "running": running,
        "heartbeat": heartbeat,
        "finished": list(finished),
        "stages": _stage_states(finished, running),
        "sources": dataset.sources if dataset else [],
        "graphs": dataset.graphs if dataset else 0,
        "appended_since_fit": dataset.since_fit if dataset else 0,
        "removed": dataset.removed if dataset else 0,
        "rejected": dataset.rejected if dataset else 0,
        "input": dataset.model_dump(include=_INPUT_FIELDS) if dataset else None,
        "recipe": manifest.recipe if dataset else None,
        "mode": plan.mode if plan else None,
        "tile": plan.tile if plan else None,
        "kernels": [member.name for member in members],
        "members": {
            member.name: _describe_member(member, combination, sizes.get(member.name, 0))
            | {"embedding_error": errors.get(member.name)}
            for member in members
        },
        "array_bytes": sizes,
        "used_classes": [name for name, net in manifest.networks.items() if net.used_classes],
        "weights": dict(combination.weights) if combination else None,
        "loss": combination.loss if combination else None,
        "low_rank": _describe_factor(approximation) if approximation else None,
        "neighbors": _describe_neighbors(neighbors) if neighbors else None,
        "cluster_sizes": list(clustering.sizes) if clustering else None,
        "clustering": _describe_clustering(clustering) if clustering else None,
        "earlier_clusterings": {kept.name: kept.settings for kept in manifest.kept},
        "scores": clustering.scores if clustering else None,
        "warnings": _lost_file_warnings(objects, manifest) + warnings_of(manifest),
        "last_run": manifest.last_run.model_dump() if manifest.last_run else None,
        "previous": previous.model_dump(include={"graphs", "sources"}) if previous else None,
    }


def describe_kernel(summary: dict[str, Any], manifest: Manifest, name: str) -> dict[str, Any]:
    combination = manifest.combination
    if name == COMBINED and combination:
        return {
            "name": name,
            "kind": "weighted sum",
            "settings": combination.settings,
            "weights": summary["weights"],
            "bytes": summary["array_bytes"].get(COMBINED) or summary["array_bytes"][FACTOR],
            "warnings": combination.warnings,
        }
    warnings = [warning for warning in summary["warnings"] if f"'{name}'" in warning]
    return {"name": name, **summary["members"][name], "warnings": warnings}


def _describe_member(
    member: Member, combination: CombineResult | None, size: int
) -> dict[str, Any]:
    learned: dict[str, Any] = {"weight": None, "values": None, "scale": None}
    if combination:
        learned = {
            "weight": combination.weights[member.name],
            "values": combination.values[member.name].model_dump(),
            "scale": (combination.scales or {}).get(member.name),
        }
    return member.model_dump(include={"kind", "version", "settings"}) | learned | {"bytes": size}


def _describe_factor(approximation: Approximation) -> dict[str, Any]:
    quality = approximation.model_dump(include={"rank", "error", "error_since_fit", "negative"})
    return {"landmarks": approximation.landmarks.graphs, **quality}


def _describe_clustering(clustering: ClusterResult) -> dict[str, Any]:
    facts = clustering.model_dump(include={"affinity", "size_explained", "stability", "recall"})
    facts["similarity"] = clustering.settings.get("similarity")
    choice = clustering.choice
    return facts | (choice.model_dump() if choice else {"case": None, "other_k": []})


def _describe_neighbors(neighbors: NeighborResult) -> dict[str, Any]:
    return neighbors.settings | neighbors.model_dump(
        include={"recall", "recall_old", "recall_new", "novel_above"}
    )


def _lost_file_warnings(objects: Objects, manifest: Manifest) -> list[str]:
    """Look for two files that every complete store has, in case it was copied only in part."""
    if not (manifest.complete and manifest.clustering):
        return []
    paths = (f"{GROUP}/zarr.json", manifest.clustering.clusters[-1].path)
    lost = [path for path in paths if not objects.has(path)]
    if not lost:
        return []
    names = " and ".join(lost)
    return [f"The store has lost {names}. 'graphgram verify --repair' rebuilds what is bad."]


def _stage_states(finished: list[str], running: bool) -> dict[str, str]:
    states = {stage: "done" if stage in finished else "waiting" for stage in STAGES}
    current = next((stage for stage in STAGES if stage not in finished), None)
    if current:
        states[current] = "running" if running else "stopped"
    return states


def _bytes_of(spec: ArraySpec) -> int:
    chunks = ceil(spec.shape[0] / spec.chunk[0]) * ceil(spec.shape[1] / spec.chunk[1])
    return chunks * spec.chunk_bytes
