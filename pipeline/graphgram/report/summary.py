"""What `graphgram inspect --json` prints. It reads no data, so the size of the store does not matter."""

from typing import Any

from graphgram.report.findings import warnings_of
from graphgram.store import lease
from graphgram.store.chunks import GROUP, ArraySpec
from graphgram.store.factor import FACTOR, stored_factor
from graphgram.store.journal import Staged
from graphgram.store.manifest import STAGES, Manifest
from graphgram.store.objects import Objects
from graphgram.store.results import CLUSTERS
from graphgram.store.tiles import COMBINED, stored_matrices

_OF_THE_INPUT = {
    "formats",
    "nodes",
    "edges",
    "node_labels",
    "node_attributes",
    "edge_labels",
    "notes",
}
_OF_THE_INPUT |= {
    "classes",
    "without_class",
    "real_targets",
    "one_way_edges",
    "self_loops_dropped",
    "repeats_dropped",
}
_OF_THE_APPROXIMATION = {"rank", "error", "error_since_fit", "negative"}


def summarise(objects: Objects, manifest: Manifest) -> dict[str, Any]:
    dataset, plan, finished = manifest.dataset, manifest.plan, manifest.finished
    combination = manifest.combination if "combine" in finished else None
    approximation = manifest.approximation if "combine" in finished else None
    clustering = manifest.clustering if "cluster" in finished else None
    search = manifest.neighbors if "neighbors" in finished else None
    running, heartbeat = lease.status(objects)
    arrays = [*stored_matrices(objects, manifest).values(), stored_factor(objects, manifest)]
    sizes = {array.spec.name: _bytes_of(array.spec) for array in arrays if array}
    return {
        "store": str(objects.root),
        "complete": manifest.complete,
        "running": running,
        "heartbeat": heartbeat,
        "finished": list(finished),
        "stages": _states(finished, running),
        "sources": dataset.sources if dataset else [],
        "graphs": dataset.graphs if dataset else 0,
        "appended_since_fit": dataset.since_fit if dataset else 0,
        "rejected": dataset.rejected if dataset else 0,
        "input": dataset and dataset.model_dump(include=_OF_THE_INPUT),
        "mode": plan and plan.mode,
        "tile": plan and plan.tile,
        "kernels": [member.name for member in plan.members] if plan else [],
        "members": {
            member.name: {
                "kind": member.kind,
                "version": member.version,
                "settings": member.settings,
                "weight": combination and combination.weights[member.name],
                "values": combination and combination.values[member.name].model_dump(),
                "scale": combination and (combination.scales or {}).get(member.name),
                "bytes": sizes.get(member.name, 0),
            }
            for member in (plan.members if plan else ())
        },
        "array_bytes": sizes,
        "used_classes": [
            name for name, network in manifest.networks.items() if network.used_classes
        ],
        "weights": combination and dict(combination.weights),
        "loss": combination and combination.loss,
        "low_rank": approximation
        and {
            "landmarks": approximation.landmarks.graphs,
            **approximation.model_dump(include=_OF_THE_APPROXIMATION),
        },
        "neighbors": search
        and search.settings | search.model_dump(include={"recall", "novel_above"}),
        "cluster_sizes": clustering and list(clustering.sizes),
        "scores": clustering and clustering.scores,
        "warnings": _losses(objects, manifest) + warnings_of(manifest),
        "last_run": manifest.last_run and manifest.last_run.model_dump(),
    }


def describe_kernel(summary: dict[str, Any], manifest: Manifest, name: str) -> dict[str, Any]:
    if name == COMBINED and (combination := manifest.combination):
        size = summary["array_bytes"].get(COMBINED) or summary["array_bytes"][FACTOR]
        found = {
            "kind": "weighted sum",
            "settings": combination.settings,
            "weights": summary["weights"],
            "bytes": size,
        }
        return {"name": name, **found, "warnings": combination.warnings}
    return {
        "name": name,
        **summary["members"][name],
        "warnings": [w for w in summary["warnings"] if f"'{name}'" in w],
    }


def _losses(objects: Objects, manifest: Manifest) -> list[str]:
    expected = (
        (f"{GROUP}/zarr.json", CLUSTERS)
        if manifest.complete and not isinstance(objects, Staged)
        else ()
    )
    lost = [path for path in expected if not objects.has(path)]
    return [
        f"The store has lost {' and '.join(lost)}. 'graphgram verify --repair' rebuilds what is bad."
    ] * bool(lost)


def _states(finished: list[str], running: bool) -> dict[str, str]:
    states = {stage: "done" if stage in finished else "waiting" for stage in STAGES}
    if current := next((stage for stage in STAGES if stage not in finished), None):
        states[current] = "running" if running else "stopped"
    return states


def _bytes_of(spec: ArraySpec) -> int:
    rows, columns = (
        -(-length // side) for length, side in zip(spec.shape, spec.chunk, strict=True)
    )
    return rows * columns * spec.chunk_bytes
