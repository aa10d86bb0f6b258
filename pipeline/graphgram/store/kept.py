"""Earlier clusterings, which are kept so that trying other settings costs none."""

from itertools import count

from graphgram.store.objects import Objects
from graphgram.store.records import ClusterResult, KeptClustering, Part
from graphgram.store.tables import find_intact

FOLDER = "clusterings"
MOST_KEPT = 8


def keep(
    objects: Objects, kept: list[KeptClustering], clustering: ClusterResult, kernels: list[str]
) -> list[KeptClustering]:
    """Copy a clustering's table, and return the latest of those kept, with this one last."""
    others = [other for other in kept if other.key != clustering.key]
    name = _free_name(clustering, {other.name for other in others})
    parts = []
    for number, part in enumerate(clustering.clusters):
        data = find_intact(objects, part)
        if data is None:
            return kept
        # The checksum in the name keeps this from overwriting a file that the manifest records.
        path = f"{FOLDER}/{name}/part-{number:05}-{part.crc32c:08x}.parquet"
        objects.put(path, data)
        parts.append(Part(path=path, crc32c=part.crc32c, graphs=part.graphs))
    latest = KeptClustering(
        name=name,
        key=clustering.key,
        settings=clustering.settings | {"kernels": kernels},
        parts=parts,
    )
    return [*others, latest][-MOST_KEPT:]


def _free_name(clustering: ClusterResult, taken: set[str]) -> str:
    """Return a name such as k8, kmeans8 or threshold0.6, with a number if that one is taken."""
    settings = clustering.settings
    if settings["method"] == "threshold":
        stem = f"threshold{settings['similarity']:g}"
    else:
        stem = ("kmeans" if settings["method"] == "kmeans" else "k") + str(len(clustering.numbers))
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)
