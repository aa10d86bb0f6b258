"""A network and its optimiser between two epochs, as plain arrays."""

import io
from dataclasses import dataclass

import numpy as np

from graphgram.kernels.mmd.deep import DeepMMD
from graphgram.support.arrays import Floats

_BY_LAYER = ("layers", "means", "squares")


@dataclass(frozen=True)
class Checkpoint:
    layers: list[Floats]
    means: list[Floats]  # Adam's running means of each layer's gradient, and of its square.
    squares: list[Floats]
    steps: int
    loss_curve: list[float]  # Each finished epoch's mean over its batches.

    @classmethod
    def first(cls, kernel: DeepMMD) -> "Checkpoint":
        """Seeded, uniform weights with Glorot and Bengio's (2010) variance."""
        rng = np.random.default_rng(kernel.seed)
        layers = [rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)) for shape in kernel.shapes()]
        zeros = [np.zeros_like(layer) for layer in layers]
        return cls(layers, zeros, zeros, 0, [])

    @property
    def epochs(self) -> int:
        return len(self.loss_curve)

    def to_npz(self) -> bytes:
        arrays = {
            f"{part}_{n}": array
            for part in _BY_LAYER
            for n, array in enumerate(getattr(self, part), 1)
        }
        buffer = io.BytesIO()
        np.savez(buffer, steps=self.steps, loss_curve=self.loss_curve, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_npz(cls, data: bytes, levels: int) -> "Checkpoint":
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            layers, means, squares = (
                [arrays[f"{part}_{n + 1}"] for n in range(levels)] for part in _BY_LAYER
            )
            return cls(layers, means, squares, int(arrays["steps"]), arrays["loss_curve"].tolist())
