"""The network and its optimiser between two epochs, and their names in a checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from graphgram.kernels.trainable import Checkpoint
from graphgram.support.arrays import Array, Floats


@dataclass(frozen=True)
class TrainingState:
    layers: list[Floats]
    means: list[Floats]  # Adam's running mean of each layer's gradient.
    squares: list[Floats]  # Adam's running mean of the gradient's square.
    steps: int
    loss_curve: list[float]  # Each finished epoch's mean loss over its batches.

    @classmethod
    def initial(cls, shapes: Sequence[tuple[int, int]], seed: int) -> Self:
        rng = np.random.default_rng(seed)
        return cls.starting_from([random_layer(rng, shape) for shape in shapes])

    @classmethod
    def starting_from(cls, layers: list[Floats]) -> Self:
        zeros = [np.zeros_like(layer) for layer in layers]
        return cls(layers, means=zeros, squares=zeros, steps=0, loss_curve=[])

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> Self:
        levels = sum(name.startswith("layers_") for name in checkpoint.arrays)

        def by_level(name: str) -> list[Floats]:
            return [checkpoint.arrays[f"{name}_{level}"] for level in range(1, levels + 1)]

        return cls(
            layers=by_level("layers"),
            means=by_level("means"),
            squares=by_level("squares"),
            steps=int(checkpoint.arrays["steps"]),
            loss_curve=list(checkpoint.loss_curve),
        )

    def to_checkpoint(self) -> Checkpoint:
        arrays: dict[str, Array] = {"steps": np.array(self.steps)}
        groups = {"layers": self.layers, "means": self.means, "squares": self.squares}
        for name, group in groups.items():
            for level, array in enumerate(group, start=1):
                arrays[f"{name}_{level}"] = array
        return Checkpoint(arrays, self.loss_curve)


def random_layer(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """Return uniform weights with Glorot and Bengio's (2010) variance."""
    return rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))
