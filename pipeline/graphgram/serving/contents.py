"""Finding a store's tables and kernels by the names that users give them."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from graphgram.errors import InputError, suggest
from graphgram.matrix import KernelMatrix
from graphgram.store.manifest import (
    CombinedManifest,
    CompleteManifest,
    IngestedManifest,
    Manifest,
    PlannedManifest,
    incomplete,
)
from graphgram.store.objects import Objects
from graphgram.store.records import Part, StoredFile
from graphgram.store.tables import read_parts
from graphgram.store.tiles import COMBINED

if TYPE_CHECKING:
    from graphgram.model.features import StoredFeatures
    from graphgram.serving.classic import ClassicMember

TABLES = ("clusters", "neighbors", "embedding", "representatives", "rejects")


def read_lines(objects: Objects, manifest: Manifest, name: str) -> Iterator[pa.Table]:
    """Return the lines of one of `TABLES`, or raise a `StoreError` if its stage is unfinished."""
    files = _files_of(objects, manifest, name)
    return (lines for file in files for lines in read_parts(objects, file))


def _files_of(objects: Objects, manifest: Manifest, name: str) -> Sequence[StoredFile]:
    if name == "rejects":
        return [IngestedManifest.of(objects, manifest).dataset.rejects]
    if name == "neighbors":
        if manifest.neighbors is None or "neighbors" not in manifest.finished:
            raise incomplete(objects)
        return manifest.neighbors.lists
    if manifest.clustering is None or "cluster" not in manifest.finished:
        raise incomplete(objects)
    if name == "representatives":
        return [manifest.clustering.representatives]
    if name == "embedding" and not manifest.clustering.embedding:
        raise InputError(
            f"{objects.root} has threshold clusters, which come from no embedding. In low rank, "
            "export its 'factor' instead."
        )
    return getattr(manifest.clustering, name)


def clustering_parts(objects: Objects, manifest: Manifest, kept: str | None) -> Sequence[Part]:
    """Return the table of the earlier clustering of that name, or else of the present one."""
    if kept is None:
        return CompleteManifest.of(objects, manifest).clustering.clusters
    by_name = {clustering.name: clustering.parts for clustering in manifest.kept}
    if kept not in by_name:
        advice = suggest(kept, by_name) if by_name else "It has had only one."
        raise InputError(f"{objects.root} keeps no earlier clustering '{kept}'. {advice}")
    return by_name[kept]


def kernel_names(manifest: Manifest) -> list[str]:
    """Return the names of the base kernels. There are none until a run has planned them."""
    if manifest.plan is None:
        return []
    return [member.name for member in manifest.plan.members]


def classic_member(objects: Objects, manifest: Manifest, name: str) -> "ClassicMember | None":
    """Return the member of `classic` by this name, if the store has a default stack without it."""
    is_stored = name in (COMBINED, *TABLES, *kernel_names(manifest))
    if is_stored or manifest.plan is None or manifest.settings.get("kernels"):
        return None
    from graphgram.serving.classic import ClassicMember  # This loads the kernels.

    return ClassicMember.find(objects, PlannedManifest.of(objects, manifest), name)


def check_kernel(objects: Objects, manifest: Manifest, name: str) -> None:
    """Refuse a name that no kernel of the store has, or a combination that is not yet learned."""
    names = kernel_names(PlannedManifest.of(objects, manifest))
    if name == COMBINED:
        CombinedManifest.of(objects, manifest)
    elif name not in names:
        advice = suggest(name, [*names, COMBINED])
        raise InputError(f"{objects.root} has no kernel '{name}'. {advice}")


def open_kernel(objects: Objects, manifest: Manifest, name: str) -> KernelMatrix:
    """Return a base kernel or the combined one, without reading any of its values."""
    from graphgram.modes import matrix_of  # This loads the kernels, which `inspect` does not need.

    member = classic_member(objects, manifest, name)
    if member:
        return member.matrix()
    check_kernel(objects, manifest, name)
    return matrix_of(objects, PlannedManifest.of(objects, manifest), name)


def open_features(objects: Objects, manifest: CombinedManifest, name: str) -> "StoredFeatures":
    """Return the stored graphs as a base kernel or the combined one sees them."""
    from graphgram.model.features import member_features, stored_features  # These load kernels.

    member = classic_member(objects, manifest, name)
    if member:
        return member.matrix().features
    check_kernel(objects, manifest, name)
    if name == COMBINED:
        return stored_features(objects, manifest)
    return member_features(objects, manifest, name)
