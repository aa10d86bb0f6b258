"""Deep MMD-GK with its network frozen. `learn.deep` trains it; encoding needs no torch."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)
from scipy.sparse import csr_array, hstack

from graphgram.errors import GraphgramError
from graphgram.graphs import Graphs
from graphgram.kernels.base import OneOrMore
from graphgram.kernels.mmd.kernel import MMD
from graphgram.kernels.mmd.vectors import smoothing, tabulate
from graphgram.support.arrays import Floats
from graphgram.support.hashing import digest_bytes

NEGATIVE_SLOPE = 0.01
_WIDEST_BY_DEFAULT = 128


class DeepMMD(MMD):
    """MMD between the node vectors Z_l = LeakyReLU(U Z_(l-1) W_l), for l = 1 to `levels`."""

    kind = "deep-mmd"
    swept = None  # Gamma shapes the loss, so each value has a network of its own.
    locations = ("train",)

    levels: int = Field(default=2, ge=1, le=100)
    gamma: Annotated[OneOrMore[PositiveFloat], Field(max_length=1)] = (
        10.0,
    )  # At 1, no pair can be far less alike.
    width: Annotated[int, Field(ge=1, le=4096)] | Literal["auto"] = "auto"
    loss: Literal["scl", "ucl", "kl"] = "ucl"
    alpha: NonNegativeFloat = 1.0
    share: float = Field(default=0.33, gt=0, le=0.5)
    share_of: Literal["pairs", "graphs"] = "pairs"
    reverse_kl: bool = False
    fixed_target: bool = False
    train: Annotated[float, Field(gt=0, le=1)] | str | None = Field(
        default=None, union_mode="left_to_right"
    )
    epochs: NonNegativeInt = 300
    epoch_size: PositiveInt = 8192
    batch_size: int = Field(default=128, ge=3)
    learning_rate: PositiveFloat = 0.01
    seed: NonNegativeInt = 0

    weights: bytes = Field(
        default=b"", exclude=True, repr=False
    )  # Too many for `state`, which has their digest.

    @model_validator(mode="after")
    def _can_train(self) -> Self:
        if self.uses_classes and self.train is None:
            raise ValueError(
                "the loss 'scl' learns from classes, so say which graphs it may see. Set 'train' to a share "
                "such as 0.5, to a file of ids, or to 'all', which leaves none to score it on."
            )
        if self.epoch_size < self.batch_size:
            raise ValueError(
                f"an epoch_size of {self.epoch_size} holds no batch of {self.batch_size}. Raise it."
            )
        return self

    @property
    def uses_classes(self) -> bool:
        return self.loss == "scl"

    def fit(self, batches: Iterable[Graphs]) -> Self:
        """Settles the network's input: a column for each label that occurs, then the attributes."""
        seen: set[int] = set()
        attributes = 0

        def noted() -> Iterator[Graphs]:
            nonlocal attributes
            for graphs in batches:
                seen.update(np.unique(graphs.labels_or_degrees()).tolist())
                attributes = graphs.contents.node_attributes
                yield graphs

        stream = noted()
        kernel = super().fit(stream)
        for _ in stream:
            pass
        labels = [] if kernel.features == "attributes" else sorted(seen)
        inputs = len(labels) + (0 if kernel.features == "labels" else attributes)
        return kernel.with_state(**kernel.state, labels=labels, inputs=inputs)

    def shapes(self) -> list[tuple[int, int]]:
        """Of W_1 to W_L."""
        inputs = self.state["inputs"]
        width = min(inputs, _WIDEST_BY_DEFAULT) if self.width == "auto" else self.width
        return list(pairwise([inputs, *[width] * self.levels]))

    def with_layers(self, layers: Sequence[Floats]) -> Self:
        weights = b"".join(layer.astype("<f8").tobytes() for layer in layers)
        return self.model_copy(
            update={"weights": weights, "state": self.state | {"weights": digest_bytes(weights)}}
        )

    def layers(self) -> list[Floats]:
        if not self.weights:
            raise GraphgramError(
                "A deep-mmd kernel cannot encode graphs before its network is trained."
            )
        ends = np.cumsum([rows * columns for rows, columns in self.shapes()])
        parts = np.split(np.frombuffer(self.weights, "<f8"), ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes(), strict=True)]

    def inputs(self, graphs: Graphs) -> csr_array:
        """Z_0. A label that `fit` never saw has no column, and so counts as no label."""
        parts = []
        if known := self.state["labels"]:
            labels = graphs.labels_or_degrees()
            nodes = np.flatnonzero(np.isin(labels, known))
            places = (nodes, np.searchsorted(known, labels[nodes]))
            parts.append(csr_array((np.ones(len(nodes)), places), shape=(len(labels), len(known))))
        if (attributes := self.attributes_of(graphs)) is not None:
            parts.append(csr_array(attributes))
        return hstack(parts, format="csr")

    def node_vectors(self, graphs: Graphs) -> pa.Table:
        step, vectors = smoothing(graphs), self.inputs(graphs)
        for layer in self.layers():
            # A sparse product treats each row alike, where BLAS would round it differently in another batch.
            vectors = step @ (csr_array(vectors) @ layer)
            vectors = np.maximum(vectors, NEGATIVE_SLOPE * vectors)
        return tabulate(graphs.node_offsets, vectors)
