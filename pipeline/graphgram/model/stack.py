"""The fitted kernels, to the manifest and back."""

from collections.abc import Sequence
from zipfile import BadZipFile

from graphgram.errors import InputError
from graphgram.kernels.base import Device
from graphgram.kernels.registry import NamedKernel, kernel_class
from graphgram.kernels.trainable import Checkpoint, Trainable
from graphgram.learn.weights.combined_kernel import CombinedKernel
from graphgram.store.manifest import FittedKernel, Manifest
from graphgram.store.networks import checkpoint_path
from graphgram.store.objects import Objects


def record_stack(stack: Sequence[NamedKernel]) -> list[FittedKernel]:
    return [
        FittedKernel(
            names=list(names),
            key=kernel.key,
            kind=kernel.kind,
            settings=kernel.model_dump(mode="json"),
            state=kernel.state,
        )
        for names, kernel in stack
    ]


def restore_stack(objects: Objects, manifest: Manifest) -> list[NamedKernel]:
    assert manifest.plan, "encode comes first"
    stack = []
    for record in manifest.plan.kernels:
        where = f"{objects.root}, kernel '{record.names[0]}'"
        kernel = (
            kernel_class(record.kind, where)
            .parse(record.settings, where)
            .with_state(**record.state)
        )
        if isinstance(kernel, Trainable):
            checkpoint = read_checkpoint(objects, manifest.networks[record.names[0]].key)
            kernel = kernel.with_checkpoint(checkpoint)
        if kernel.key != record.key:
            raise InputError(
                f"{where} was computed by another version of '{record.kind}', so new values would not match the "
                "stored ones. Bring the store up to date with 'graphgram append --refit'."
            )
        stack.append(NamedKernel(tuple(record.names), kernel))
    return stack


def combined_kernel(
    stack: Sequence[NamedKernel], manifest: Manifest, device: Device
) -> CombinedKernel:
    assert manifest.combination, "combine comes first"
    # It also runs on the driver, and on workers that have no GPU.
    wherever: Device = "auto" if device == "cuda" else device
    return CombinedKernel.of(
        stack, manifest.combination.weights, manifest.combination.scales, wherever
    )


def read_checkpoint(objects: Objects, key: str) -> Checkpoint:
    data = objects.get(path := checkpoint_path(key))
    try:
        return Checkpoint.from_npz(data)
    except (BadZipFile, EOFError, KeyError, OSError, ValueError):
        raise objects.damaged(path) from None
