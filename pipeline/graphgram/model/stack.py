"""The fitted kernels, to the manifest and back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from zipfile import BadZipFile

from graphgram.errors import InputError
from graphgram.kernels.base import Device
from graphgram.kernels.registry import NamedKernel, kernel_class
from graphgram.kernels.trainable import Checkpoint, Trainable
from graphgram.learn.weights.combined_kernel import CombinedKernel
from graphgram.store.networks import checkpoint_path
from graphgram.store.objects import Objects
from graphgram.store.records import CombineResult, KernelRecord, Member, Network, Plan
from graphgram.support.hashing import digest


def record_kernels(kernels: Sequence[NamedKernel]) -> list[KernelRecord]:
    return [
        KernelRecord(
            names=list(names),
            key=kernel.key,
            kind=kernel.kind,
            settings=kernel.model_dump(mode="json"),
            state=kernel.state,
        )
        for names, kernel in kernels
    ]


def record_members(kernels: Sequence[NamedKernel], tile: int) -> list[Member]:
    members = []
    repeats = Counter[str]()  # One kernel may be in the stack twice, and each array needs a key.
    for names, kernel in kernels:
        for name, member in zip(names, kernel.members(), strict=True):
            members.append(
                Member(
                    name=name,
                    key=digest(member.key, tile, repeats[member.key]),
                    kind=member.kind,
                    version=member.version,
                    settings=member.model_dump(mode="json"),
                    features=kernel.key,
                    by_id=kernel.by_id,
                    by_details=kernel.by_details,
                    uses_weights=kernel.uses_weights,
                    uses_direction=kernel.uses_direction,
                )
            )
            repeats[member.key] += 1
    return members


def load_kernels(
    objects: Objects, plan: Plan, networks: Mapping[str, Network]
) -> list[NamedKernel]:
    """Return the kernels as they were fitted and trained."""
    kernels = []
    for record in plan.kernels:
        where = f"{objects.root}, kernel '{record.names[0]}'"
        unfitted = kernel_class(record.kind, where).parse(record.settings, where)
        kernel = unfitted.with_state(**record.state)
        if isinstance(kernel, Trainable):
            kernel = kernel.with_checkpoint(read_checkpoint(objects, networks[record.names[0]].key))
        if kernel.key != record.key:
            raise InputError(
                f"{where} was computed by another version of '{record.kind}', so new values would "
                "not match the stored ones. Bring the store up to date with "
                "'graphgram append --refit'."
            )
        kernels.append(NamedKernel(tuple(record.names), kernel))
    return kernels


def combined_kernel(
    kernels: Sequence[NamedKernel], combination: CombineResult, device: Device
) -> CombinedKernel:
    # It also runs on the driver, and on workers that have no GPU.
    anywhere: Device = "auto" if device == "cuda" else device
    return CombinedKernel.of(kernels, combination.weights, combination.scales, anywhere)


def read_checkpoint(objects: Objects, key: str) -> Checkpoint:
    path = checkpoint_path(key)
    data = objects.get(path)
    try:
        return Checkpoint.from_npz(data)
    except (BadZipFile, EOFError, KeyError, OSError, ValueError):
        raise objects.damaged(path) from None
