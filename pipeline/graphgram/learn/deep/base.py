"""What the kernels share whose graph network is trained in torch, and encodes without it."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from scipy.sparse import csr_array, hstack

from graphgram.errors import GraphgramError, InputError
from graphgram.graphs import Graphs
from graphgram.kernels.attributes import NodeFeatureKernel
from graphgram.kernels.mmd import structure
from graphgram.kernels.trainable import Trainable
from graphgram.support.arrays import Floats
from graphgram.support.hashing import digest_bytes


class NetworkKernel(Trainable, NodeFeatureKernel):
    """A kernel on the output of a network, whose input has a column for each label."""

    epoch_size: PositiveInt = 8192
    batch_size: int = Field(default=128, ge=3)
    learning_rate: PositiveFloat = 0.01
    seed: NonNegativeInt = 0

    # The trained weights are too many for `state`, which holds their digest.
    parameters: bytes = Field(default=b"", exclude=True, repr=False)

    @model_validator(mode="after")
    def _check_epoch_size(self) -> Self:
        if self.epoch_size < self.batch_size:
            raise ValueError(
                f"an epoch_size of {self.epoch_size} holds no batch of {self.batch_size}. Raise it."
            )
        return self

    def fit(self, batches: Iterable[Graphs]) -> Self:
        """Settle the network's input: a column for each label that occurs, then the attributes."""
        seen_labels: set[int] = set()
        attribute_count = 0

        def recording_batches() -> Iterator[Graphs]:
            nonlocal attribute_count
            for graphs in batches:
                seen_labels.update(np.unique(graphs.labels_or_degrees()).tolist())
                attribute_count = graphs.contents.node_attributes
                yield graphs

        # The batches can be read only once, and the other fit may stop before the last.
        stream = recording_batches()
        kernel = super().fit(stream)
        for _ in stream:
            pass

        labels = sorted(seen_labels) if kernel.features in ("labels", "both") else []
        inputs = len(labels)
        if kernel.features == "structure":
            inputs += len(structure.FEATURES)
        elif kernel.features != "labels":
            inputs += attribute_count
        return kernel.with_state(**kernel.state, labels=labels, inputs=inputs)

    def check_can_train(self) -> None:
        if find_spec("torch") is None:
            raise InputError(
                f"{self.kind} trains in torch, which is not installed. "
                "Install graphgram's 'torch' extra."
            )

    def graphs_per_epoch(self, count: int) -> int:
        return min(count, self.epoch_size)

    def inputs(self, graphs: Graphs) -> csr_array:
        """Return Z_0. A label that `fit` never saw has no column, and so counts as no label."""
        parts = []
        known_labels = self.state["labels"]
        if known_labels:
            labels = graphs.labels_or_degrees()
            nodes = np.flatnonzero(np.isin(labels, known_labels))
            columns = np.searchsorted(known_labels, labels[nodes])
            shape = (len(labels), len(known_labels))
            parts.append(csr_array((np.ones(len(nodes)), (nodes, columns)), shape=shape))
        attributes = self.attributes_of(graphs)
        if attributes is not None:
            parts.append(csr_array(attributes))
        return hstack(parts, format="csr")

    def _with_weights(self, arrays: Iterable[Floats]) -> Self:
        weights = b"".join(array.astype("<f8").tobytes() for array in arrays)
        state = self.state | {"weights": digest_bytes(weights)}
        return self.model_copy(update={"parameters": weights, "state": state})

    def _weights(self, shapes: Sequence[tuple[int, int]]) -> list[Floats]:
        """Return the arrays that `_with_weights` was given."""
        if not self.parameters:
            raise GraphgramError(
                f"A {self.kind} kernel cannot encode graphs before its network is trained."
            )
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        parts = np.split(np.frombuffer(self.parameters, "<f8"), ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
