"""The Zarr arrays that a manifest plans."""

from graphgram.store.chunks import ArraySpec
from graphgram.store.factor import FACTOR, StoredFactor
from graphgram.store.manifest import Manifest
from graphgram.store.objects import Objects
from graphgram.store.records import Approximation, CombineResult, Dataset, Plan
from graphgram.store.tiles import COMBINED, TiledMatrix
from graphgram.support.hashing import digest

StoredArray = TiledMatrix | StoredFactor


def member_tiles(objects: Objects, dataset: Dataset, plan: Plan) -> dict[str, TiledMatrix]:
    """Return the stored matrix of each member, by name. Only the exact mode stores any."""
    if plan.mode != "exact":
        return {}
    matrices = {}
    for member in plan.members:
        blocks = plan.blocks_for(member.by_id, member.by_details)
        matrices[member.name] = TiledMatrix(
            objects, member.name, member.key, dataset.graphs, plan.tile, blocks
        )
    return matrices


def combined_tiles(
    objects: Objects, dataset: Dataset, plan: Plan, combination: CombineResult
) -> TiledMatrix:
    blocks = plan.blocks_for(by_id=False, by_details=bool(plan.detail_blocks))
    return TiledMatrix(objects, COMBINED, combination.key, dataset.graphs, plan.tile, blocks)


def stored_factor(
    objects: Objects, dataset: Dataset, plan: Plan, approximation: Approximation
) -> StoredFactor:
    spec = ArraySpec(
        name=FACTOR,
        key=factor_key(approximation),
        shape=(dataset.graphs, approximation.rank),
        chunk=(plan.tile, approximation.rank),
        dimensions=("id", "component"),
    )
    blocks = plan.blocks_for(bool(plan.id_blocks), bool(plan.detail_blocks))
    return StoredFactor(objects, spec, blocks)


def factor_key(approximation: Approximation) -> str:
    """The key covers the projection's bytes, as another machine may give it other signs."""
    return digest(approximation.key, approximation.projection.crc32c)


def planned_arrays(objects: Objects, manifest: Manifest) -> list[StoredArray]:
    """Return the members' matrices, then `combined` and the factor once they are planned."""
    dataset, plan = manifest.dataset, manifest.plan
    if dataset is None or plan is None:
        return []
    arrays: list[StoredArray] = [*member_tiles(objects, dataset, plan).values()]
    if arrays and manifest.combination:
        arrays.append(combined_tiles(objects, dataset, plan, manifest.combination))
    if manifest.approximation:
        arrays.append(stored_factor(objects, dataset, plan, manifest.approximation))
    return arrays
